"""Promise 4: what was seen in a pause leaves no trace."""

import json
import threading
from contextlib import contextmanager

import pytest

from tests.record.rendering.test_pauses import MAIL
from tests.record.tap.test_passwords import PAGE
from tests.record.tap.test_pause import COUNTER
from tests.support.browsers.rendered import png
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site


@contextmanager
def told(browser):
    browser.set(paused=True)
    yield
    browser.set(paused=False)


@contextmanager
def untold(browser):
    """The host is frozen all through it, so the extension goes on sending."""
    (host := browser.host()).suspend()
    try:
        browser.user.change_settings(paused=True)
        yield
        browser.evaluate("new Promise((done) => setTimeout(done, 100))")  # The page's last reports are on their way.
        browser.user.change_settings(paused=False)
    finally:
        host.resume()


def has_caught_up(browser, word):
    told = [str(message) for message in browser.port.messages() if word in str(message)]
    return any('"snapshot"' in one for one in told) and any("'title'" in one or '"title"' in one for one in told)


def test_a_page_opened_in_a_pause_stays_out_and_is_not_named_by_what_follows_it(browser, site):
    with Site("zqxpaused.localhost") as unseen:
        unseen["/"] = f"""<title>zqxpaused</title><a href={site.url("/linked")}>zqxpaused</a>
            <script>onpageshow = (event) => event.persisted && fetch('/restored')</script>"""
        site["/linked"] = f"<p>Arrived{COUNTER}"
        with browser.new_tab():
            with told(browser):
                browser.go(unseen.url())
            browser.evaluate("document.title += '!'; fetch('/later').then(() => true)")
            browser.click("a")
            browser.stored(site.url("/linked"), "Arrived")
            browser.back()
            wait_for(lambda: unseen.hits("/restored"))
            assert browser.traces(b"zqxpaused") == []
    assert any("zqxpaused" in request.path for request in site.received)


@pytest.mark.parametrize("is_host_replaced", [False, True], ids=["frozen", "killed"])
def test_nor_is_a_page_kept_when_no_host_was_listening(browser, site, is_host_replaced):
    site["/zqxunheard"] = "<title>zqxunheard</title><p>zqxunheard"
    with browser.new_tab():
        with untold(browser):
            browser.go(site.url("/zqxunheard"))
            host = browser.host()
        if is_host_replaced:
            host.kill()
            browser.await_state("gone")
            browser.await_state("recording")
        with browser.new_tab():
            browser.flush()
    assert b"zqxunheard" not in browser.stored_bytes()


@pytest.mark.parametrize(
    ("pause", "word", "route"),
    [
        (told, "diagnosis", "0"),
        (told, "prognosis", "history.pushState(0, '', '/prognosis')"),
        (untold, "biopsy", "0"),
    ],
    ids=["in place", "as a route", "host frozen"],
)
def test_a_message_opened_in_a_pause_is_absent_though_it_stays_on_the_screen(browser, site, pause, word, route):
    site["/"], site[f"/{word}.png"] = MAIL, png("red") + word.encode()
    browser.visit(site.url(), "Inbox")
    wait_for(lambda: next(page for page in browser.archive.pages.list() if page.url == site.url()).thumbnail_id)
    thumbnails = "SELECT count(thumbnail_id) FROM renderings"
    before, url = browser.archive.database.value(thumbnails), site.url("/" if route == "0" else "/next")
    with pause(browser):
        browser.evaluate(f"{route}; count.after(Object.assign(new Image(), {{src: '/{word}.png'}})); show('{word}', 1)")
    # What a page draws before the host has seen how the pause left it is taken to be from the pause.
    wait_for(lambda: has_caught_up(browser, word), 30)
    if route != "0":
        browser.evaluate("history.pushState(0, '', '/next')")
    browser.evaluate(f"count.append(' has news'); show('{word}', 2)")
    browser.stored(url, "Inbox has news")
    assert browser.archive.database.value(thumbnails) == before
    browser.evaluate("show('gardens', 3)")
    browser.stored(url, "Framed gardens")
    browser.flush()
    assert word.encode() not in browser.stored_bytes()


@pytest.mark.parametrize(("pause", "word"), [(told, b"zqxtold"), (untold, b"zqxuntold")], ids=["told", "host frozen"])
def test_requests_and_streams_that_outlast_a_pause_stay_out(browser, site, pause, word):
    paused, resumed = threading.Event(), threading.Event()

    def pieces():
        yield b"before "
        paused.wait(60)
        yield word
        resumed.wait(60)

    site["/"] = "<p id=p>Open<script type=module>window.stream = (await fetch('/stream')).body.getReader()</script>"
    site["/stream"] = lambda _: Answer(pieces(), "text/plain")
    site["/slow"] = lambda _: resumed.wait(60) and Answer(png("red") + word, "image/png")
    browser.visit(site.url(), "Open")
    wait_for(lambda: browser.evaluate("window.stream?.read().then(() => true)"))
    with pause(browser):
        paused.set()
        browser.evaluate(f"""window.slow = fetch("/slow?{word.decode()}").then((answer) => answer.blob());
            new Image().src = "/slow?picture-{word.decode()}"; stream.read().then(() => true)""")
        wait_for(lambda: sum(one.path.startswith("/slow") for one in site.received) == 2)
    resumed.set()
    browser.evaluate("Promise.all([slow, stream.read()]).then(() => p.append(' and done'))")
    browser.stored(site.url(), "and done")
    assert [place for place, _ in browser.traces(word) if pause is told or place != "port"] == []


def test_a_password_typed_in_a_pause_is_learnt_though_its_tab_closes(browser, site):
    site["/"], site["/enter"] = PAGE, Answer(json.dumps({"problem": "None"}), "application/json")
    site["/later"] = "<p>It was Shag4-p4cing-by"
    with browser.new_tab():
        browser.visit(site.url(), "Go")
        browser.set(paused=True)
        browser.type("#field", "Shag4-p4cing-by")
        browser.click("#send")
        wait_for(lambda: site.hits("/enter"))
    browser.set(paused=False)
    browser.visit(site.url("/later"), "It was redacted-password")
    assert b"p4cing" not in browser.stored_bytes()
