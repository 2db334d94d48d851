"""A chat is recorded by a real browser, its servers stop, and it is used again in the replay window."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.home.user import User
from revoir.model.http.socket_log import SocketClosed
from revoir.model.moments import rfc3339
from tests.support.archives import everything_stored
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.browsers.replayed import ReplayWindow
from tests.support.command import Revoir, wait_for
from tests.support.servers.site import Answer, Site
from tests.support.servers.socket_site import received, socket_site, stored_events, stored_parts

CHAT = Path(__file__).with_name("chat.js").read_text()
PAGE = """<p>Chat<script src=/chat.js></script><script>
    const chat = connect("%(url)s/page"), told = [];
    onmessage = new Worker("/worker.js").onmessage = ({data}) => told.push(data);
    new SharedWorker("/shared.js").port.onmessage = onmessage;
    </script><iframe src=%(far)s/frame></iframe>"""
FRAME = "<script src=%s/chat.js></script><script>connect('%s').ask('%s').then((a) => top.postMessage(a, '*'))</script>"
ADD_FRAME = "document.body.append(Object.assign(document.createElement('iframe'), {src: '%s'}))"
ELSEWHERE = ["FRAME", "SHARED", "WORKER"]


def talk(connection):
    connection.send(json.dumps({"answer": "Welcome"}))
    connection.send(b"\0\xff")
    for message in map(json.loads, connection):
        connection.send(json.dumps({"id": message["id"], "answer": message["question"].upper()}))
        if message["question"] == "bye":
            return


@pytest.fixture(scope="module")
def chat(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"))
    user.change_settings(excluded="vault.chat.localhost bank.localhost")
    with (
        Site("chat.localhost") as site,
        Site("far.localhost") as far,
        socket_site(talk, subprotocols=["chat"]) as url,
        RecordedBrowser(user) as live,
    ):
        policy = {"Content-Security-Policy": "connect-src ws:"}
        site["/"], site["/chat.js"] = Answer(PAGE % {"url": url, "far": far.origin}, headers=policy), CHAT
        site["/worker.js"] = f"{CHAT}; connect('{url}/worker').ask('worker').then(postMessage)"
        site["/shared.js"] = (
            f"{CHAT}; onconnect = (e) => connect('{url}/shared').ask('shared').then((a) => e.ports[0].postMessage(a))"
        )
        far["/frame"] = FRAME % (site.origin, f"{url}/frame", "frame")
        site["/hidden"] = FRAME % ("", f"{url}/hidden", "balance")
        tab = live.open(site.url())
        wait_for(lambda: live.evaluate(tab.session, "told.length") == 3)
        assert live.evaluate(tab.session, "chat.ask('first')") == "FIRST"
        for host in ("vault.chat", "bank"):  # One shares the page's process.
            live.evaluate(tab.session, ADD_FRAME % f"http://{host}.localhost:{site.port}/hidden")
        wait_for(lambda: live.evaluate(tab.session, "told.length") == 5)
        live.act(tab, "history.pushState(0, '', '/room')", site.url("/room"))
        for question in ("confidential", "bye"):
            live.evaluate(tab.session, f"chat.ask('{question}')")
        wait_for(lambda: isinstance(stored_events(live.archive, "/page")[-1], SocketClosed))
    return SimpleNamespace(user=user, site=site, url=url)


def test_it_plays_in_pages_frames_and_workers_and_across_routes(chat):
    with ReplayWindow(chat.user, chat.site.url()) as window:
        assert window.until("told.length === 3 && chat.heard.length === 2 && told.sort()") == ELSEWHERE
        assert window.ask("[chat.heard, chat.socket.protocol]") == [["Welcome", [0, 255]], "chat"]
        assert [window.ask("chat.ask('any')") for _ in range(3)] == ["FIRST", "CONFIDENTIAL", "BYE"]
        assert window.until("chat.heard[2]") == "closed"
        assert {label for label, url in window.gaps if "/page" in url} == {"inexact"}
        for path in ("/other", "/page"):
            window.ask(f"globalThis.other = connect('{chat.url}{path}'), 0")
            assert window.until("other.heard[0]") == "failed"
        assert any(label == "missing" and "/other" in url for label, url in window.gaps)
        window.go(chat.site.url())
        assert window.until("globalThis.other === undefined && chat.ask('any')") == "FIRST"


def test_an_excluded_frames_socket_leaves_no_trace(chat):
    stored = everything_stored(chat.user)
    assert b"FRAME" in stored and b"BALANCE" not in stored and b"/hidden?" not in stored


def test_only_the_exchange_file_holds_messages(chat, tmp_path):
    revoir, other = Revoir(chat.user.home), User(tmp_path / "other")
    assert b"left out WebSocket messages" in revoir("export", tmp_path / "all.warc", "--with-signed-in").stderr
    assert b"CONFIDENTIAL" not in (tmp_path / "all.warc").read_bytes()
    revoir("export", tmp_path / "all.zip")
    Revoir(other.home)("import", tmp_path / "all.zip")
    with Archive.open(chat.user.archive_path) as first, Archive.open(other.archive_path) as second:
        assert stored_events(second) == stored_events(first)


def test_forgetting_a_time_takes_its_messages_and_leaves_the_others(chat):
    with Archive.open(chat.user.archive_path) as archive:
        first = next(one for one in stored_events(archive, "/page") if b"FIRST" in getattr(one, "data", b""))
        Revoir(chat.user.home)("forget", chat.site.url("/room"), "--yes")
        assert "FIRST" in str(received(archive)) and b"CONFIDENTIAL" not in everything_stored(chat.user)
        Revoir(chat.user.home)("forget", "--during", f"{rfc3339(first.at)}..now", "--yes")
        assert b"FIRST" not in everything_stored(chat.user) and not list(verify(archive))
        assert all(part.seen < first.at for part in stored_parts(archive))
