"""Stored pages, run in real Chromium."""

import select
import socket

from playwright.sync_api import expect

from revoir.api.library import Library
from revoir.home.user import User
from revoir.model.moments import SECOND
from revoir.model.values import Kind, Request, Via, Window
from revoir.record.open_socket import OpenSocket
from revoir.record.privacy.referrers import Referrers
from revoir.record.recorder import Recorder
from revoir.web.server import Manager
from tests.support.archives import exchange, record_page
from tests.support.browsers.chromium import chromium
from tests.support.command import wait_for
from tests.support.servers.service import background_work, pace_chores

URL = "https://a.test/"
APP = """<!doctype html><title>Ferns</title><div id=root>Loading</div><script>
    fetch("/data.json").then((answer) => answer.json()).then(({ name }) => {
      root.textContent = `${[...name].reverse().join("")} in ${new Date().getFullYear()}`;
    })</script>"""
DATA = {URL + "data.json": '{"name": "nekcarb"}'}


def test_what_scripts_draw_is_shown_and_found_but_is_never_what_was_seen(user, revoir, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as live:
        origin = f"127.0.0.1:{live.getsockname()[1]}"
        extras = f"""<p style="height: 4000px"></p><p id=end></p><script>alert(1); new WebSocket("ws://{origin}");
            fetch("http://{origin}/"); setTimeout(() => location = "http://{origin}/away", 100);
            new IntersectionObserver(([one]) => one.isIntersecting && end.append("at " + innerWidth)).observe(end)
            </script>"""
        extras += """<script>new WebSocket("/feed").onmessage = ({ data }) => document.body.append(data)</script>"""
        visit = record_page(user, URL, APP + extras, "2021", components=DATA, via=Via.PROXY)
        with Recorder(user) as recorder:
            feed = OpenSocket(recorder, Referrers(), Request(URL + "feed"), (), visit, visit.started)
            feed.message(b"Pushed", visit, visit.started + 2 * SECOND, is_sent=False, is_text=True)
            feed.end()
        record_page(user, URL + "wall", "<p>Orders<script>location = '/login'</script>", via=Via.PROXY)
        record_page(
            user,
            URL + "lost",
            "<p>A long and true story<script>document.write()</script>",
            rendering="<p>Seen",
            window=Window(0, 0, 1000, 700),
        )
        record_page(user, URL + "text", exchange(URL + "text", "Words", content_type="text/plain", kind=Kind.DOCUMENT))
        before = revoir.json("timeline", URL)

        assert revoir.json("render", URL + "lost") == []
        results = {one["url"]: one["shortfall"] for one in revoir.json("render", URL, URL + "wall", URL + "text")}

        assert select.select([live], [], [], 0)[0] == []
    assert results == {URL: None, URL + "wall": "it asked to sign in"}
    printed = revoir("cat", URL, "--rendered")
    assert b"bracken in 2021" in printed.stdout and b">at 1000<" in printed.stdout
    assert b"Pushed" in printed.stdout and b"may differ from what was seen" in printed.stderr
    assert b"tried, but it asked to sign in" in revoir("cat", URL + "wall", "--rendered", expect=1).stderr
    assert [(hit["url"], hit["place"], hit["at"][:4]) for hit in revoir.json("search", "bracken")] == [
        (URL, "later", "2021")
    ]
    assert (revoir.json("timeline", URL), revoir.json("show", URL)["renderings"]) == (before, [])
    assert revoir.json("render") == []
    with Library(user) as library:
        assert library.thumbnail(1).startswith(b"\xff\xd8")
        library.export(tmp_path / "out.warc", without_signed_in=False)
        assert b"bracken" not in (tmp_path / "out.warc").read_bytes()
        library.export(tmp_path / "out.html", URL, without_signed_in=False)
        assert all(text in (tmp_path / "out.html").read_text() for text in ("bracken", "revoir-made-later"))
        assert library.verify().damage == []


def test_the_service_renders_what_the_proxy_saw_and_leaves_imports_until_they_are_opened(
    user, archive, monkeypatch, tmp_path
):
    record_page(user, URL, APP, "2021", components=DATA, via=Via.PROXY)
    record_page(sender := User(tmp_path / "other"), URL + "theirs", APP, "2022", components=DATA, via=Via.PROXY)
    with Library(sender) as theirs, Library(user) as ours:
        theirs.export(tmp_path / "sent.zip", without_signed_in=False)
        ours.import_files(tmp_path / "sent.zip")
    pace_chores(monkeypatch, 0.1, renders=True)
    with background_work(user):
        wait_for(lambda: archive.later_renderings.of(1))
        assert archive.later_renderings.next_queued(0, 0) is None and archive.later_renderings.of(2) is None

    with Manager(user, port=0) as manager, chromium() as browser:
        tab = browser.new_page()
        tab.goto(manager.link("/visits/2"))
        expect(tab.frame_locator("#page").locator("#root")).to_have_text("bracken in 2022", timeout=60_000)
        expect(tab.locator("summary").first).to_have_text("Made later")
