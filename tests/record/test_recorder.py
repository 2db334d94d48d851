import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.model import limits
from revoir.model.values import Kind, Request, Role, Via, Visit
from revoir.protocol.control import user_status
from revoir.record.intake import writer_thread
from revoir.record.recorder import Recorder
from tests.support.archives import everything_stored, exchange, record_exchanges, record_page
from tests.support.command import wait_for

URL = "https://a.test/"
MARKER = "MARKERmarker0123456789"


def exchanges_of_first_visit(archive):
    return [component.exchange for component in archive.visits.components(1)][1:]


def test_credentials_are_nowhere_on_disk(user):
    page = f"{URL}?token={MARKER}"
    headers = (("Cookie", MARKER), ("Authorization", f"Bearer {MARKER}"), ("Referer", page))
    login = Request(URL + "login", "POST", headers, f"user=ann&password={MARKER}".encode())
    tokens = json.dumps({"access_token": MARKER, "token_type": "bearer"})
    components = {
        1: exchange(login.url, "welcome", request=login, headers={"Set-Cookie": MARKER, "Location": page}),
        2: exchange(URL + "oauth", tokens, request=Request(URL + "oauth", "POST")),
        3: exchange(URL + "form", f"access_token={MARKER}&scope=a", request=Request(URL + "form", "POST")),
    }
    record_page(user, page, components=components, title=page, rendering=f'<base href="{page}">kept')
    stored = everything_stored(user)
    assert b"welcome" in stored
    assert b'">kept' in stored
    assert MARKER.encode() not in stored


def test_a_page_about_tokens_is_kept(user):
    record_page(user, URL, '<pre>{"access_token": "example", "token_type": "bearer"}')
    assert b'"example"' in everything_stored(user)


def test_excluded_sites_leave_no_trace(user, archive):
    user.change_settings(excluded=[*user.settings().excluded, "Bank.test"])
    bank = record_page(user, "https://my.bank.test/", components={"https://cdn.test/bank-logo.png": b"1"}, title="bank")
    source = exchange(URL, request=Request(URL, headers=(("Referer", "https://my.bank.test/"),)))
    record_page(user, URL, source, components={"https://bank.test/pixel.png": b"2"}, led_by=bank.uid)
    record_page(user, "https://vault.bitwarden.com/")
    assert [page.url for page in archive.pages.list()] == [URL]
    assert b"bank" not in everything_stored(user)


def test_pause_acts_at_once_on_a_running_recorder(user, archive, revoir):
    with Recorder(user) as recorder:
        revoir("pause")
        recorder.visit(Visit(URL + "paused", 1, Via.BROWSER))
        revoir("resume")
        recorder.visit(Visit(URL, 2, Via.BROWSER))
    assert [page.url for page in archive.pages.list()] == [URL]


def test_broken_settings_stop_recording_and_say_so(user):
    told = []
    with Recorder(user, told.append) as recorder:
        (user.folder / "settings.toml").write_text("excluded = [")
        assert not recorder.allows(URL)
        assert "settings.toml" in wait_for(lambda: told)[0]


def test_a_304_gets_the_copy_that_it_confirmed(user, archive):
    for seen, tag in (("2024", "a"), ("2025", "b")):
        record_exchanges(user, exchange(URL + "a.js", tag, seen, headers={"ETag": tag}))
    revalidated = {tag: exchange(URL + "a.js", None, "2027", status=304, headers={"ETag": tag}) for tag in "ac"}
    record_page(user, URL, components=revalidated)
    known, unknown = exchanges_of_first_visit(archive)
    assert (known.status, archive.bodies.read(known.body.id)) == (200, b"a")
    assert (unknown.body, unknown.problem) == (None, "not modified, and the archive has no earlier copy")


@pytest.mark.parametrize(("limit", "kept"), [("10 B", [True, False]), ("1 kB", [True, True])])
def test_media_past_the_limit_is_a_gap(user, archive, limit, kept):
    user.change_settings(media_limits={"a.test": limit})
    record_page(user, URL, components={f"{URL}{name}.mp4": name.encode() * 6 for name in "ab"})
    assert [(one.body is not None, one.error is None) for one in exchanges_of_first_visit(archive)] == [
        (k, k) for k in kept
    ]


def test_polling_adds_rows_only_when_the_answer_changes(user, archive):
    visit = record_page(user, URL)
    polls = [exchange(f"{URL}poll?_={n}", "ab"[n // 50], visit.started + 1 + n, kind=Kind.API) for n in range(100)]
    record_exchanges(user, *polls, visit=visit)
    assert len(exchanges_of_first_visit(archive)) == 2


def test_a_locked_archive_is_reported_and_nothing_is_lost(user, archive):
    told = []
    with Recorder(user, told.append) as recorder:
        with archive.database.transaction():
            recorder.visit(Visit(URL, 1, Via.BROWSER))
            wait_for(lambda: told)
            assert "locked" in user_status(user).problem
        wait_for(lambda: len(told) == 2)
        assert user_status(user).problem is None
    assert told == ["Recording has stopped: the archive is locked by another program.", "Recording has resumed."]
    assert archive.pages.count() == 1


def test_the_queue_is_bounded(user, archive, monkeypatch):
    monkeypatch.setattr(limits, "QUEUED_BYTES", 100_000)
    with Recorder(user) as recorder, archive.database.transaction():
        for number in range(10):
            recorder.exchange(exchange(f"{URL}{number}", b"x" * 30_000))
        assert recorder.lost == 6


def test_a_fault_in_one_value_loses_that_value_alone(user, archive):
    told = []
    with Recorder(user, told.append) as recorder:
        visit = Visit(URL, 1, Via.BROWSER)
        recorder.visit(visit)
        recorder.exchange(exchange(URL + "bad", status="not a number"), visit)
        recorder.exchange(exchange(URL), visit, Role.SOURCE)
    stored = [(one.exchange.url, one.exchange.problem) for one in archive.visits.components(1)]
    assert stored == [(URL + "bad", "not kept: a fault in Revoir"), (URL, None)]
    assert "fault in Revoir" in told[0]


RECORD_FOR_EVER = """
import itertools, os, sys, time
from pathlib import Path
from revoir.home.user import User
from revoir.model.values import *
from revoir.record.recorder import Recorder
from tests.support.archives import exchange
with Recorder(User(Path(sys.argv[1]))) as recorder:
    for number in itertools.count():
        visit = Visit(f"https://a.test/{os.getpid()}/{number}", number, Via.BROWSER)
        recorder.visit(visit)
        recorder.exchange(exchange(visit.url, os.urandom(9_000_000 if number % 5 == 4 else 999)), visit, Role.SOURCE)
        if number % 5 == 3:
            recorder.flush()
            print(visit.url, flush=True)
"""


def test_kill_9_leaves_a_whole_archive(user, pytestconfig):
    for lines in (1, 2, 3):
        command = [sys.executable, "-c", RECORD_FOR_EVER, user.home]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=pytestconfig.rootpath) as process:
            stored = {process.stdout.readline().strip() for _ in range(lines)}
            process.kill()
        with Archive.open(user.archive_path) as archive:
            assert not list(verify(archive))
            assert stored <= {page.url for page in archive.pages.list()}


@pytest.mark.parametrize(
    "markup",
    [
        f'<base href="https://ann:{MARKER}@a.test/">',
        f'<base href="{URL}?a=1&amp;b=2#access_token={MARKER}">',
        f'<a title="a > b" href="/never-followed?a=1&amp;api_key={MARKER}">',
        f'<form action="/x;jsessionid={MARKER}?a=1">',
        f'<img src="/i/eyJhbGciOiJIUzI1NiJ9.eyJ{MARKER}.c2ln">',
        f'<iframe srcdoc="<a href=&quot;/?a=1&amp;amp;token={MARKER}&quot;>">',
    ],
)
def test_a_rendering_loses_secrets_that_no_request_carried(user, markup):
    shown = '<code>&lt;img src="/map?api_key=YOUR_KEY"&gt;</code><a href="/?q=it\'s&amp;b=2">'
    record_page(user, URL, rendering=markup + shown)
    stored = everything_stored(user)
    assert shown.encode() in stored
    assert MARKER.encode() not in stored


def test_routes_inherit_a_large_script_that_is_still_being_stored(user, archive):
    page = Visit(URL, 1, Via.BROWSER)
    route = Visit(URL + "inbox", 2, Via.BROWSER, continues=page.uid)
    onward = Visit(URL + "sent", 3, Via.BROWSER, continues=route.uid)
    with Recorder(user) as recorder, archive.database.transaction():  # The lock keeps the script waiting.
        recorder.visit(page)
        recorder.exchange(exchange(URL, "<p>"), page, Role.SOURCE)
        recorder.exchange(exchange(URL + "app.js", bytes(5 * limits.MIB)), page, Role.COMPONENT)
        recorder.visit(route)
        recorder.visit(onward)
    for visit_id in (1, 2, 3):
        held = {one.exchange.url: one.role for one in archive.visits.components(visit_id)}
        assert held == {URL: Role.SOURCE, URL + "app.js": Role.COMPONENT}


def test_closing_does_not_outlast_the_lock_of_another_program(user, archive, monkeypatch):
    monkeypatch.setattr(writer_thread, "_CLOSING_SECONDS", 0)
    recorder = Recorder(user)
    with ThreadPoolExecutor(1) as thread, archive.write():
        recorder.visit(Visit(URL, 1, Via.BROWSER))
        closing = thread.submit(recorder.close)
        wait_for(lambda: closing.done() or recorder._refusals > 2)
    closing.result()
    assert (recorder.lost, len(list(archive.pages.list()))) == (1, 0)
