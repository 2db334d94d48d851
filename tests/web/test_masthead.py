"""The search box, the status and the settings, in real Chromium."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from revoir.home.mode import THIS_COMPUTER, Modes
from revoir.model.addresses.commands import Snapshot
from revoir.model.moments.parsing import parse_moment
from revoir.record.recorder import Recorder
from revoir.web.server import Manager
from tests.support.archives import record_page
from tests.support.servers.service import stopped_source

HTML = "</textarea><b id=injected>bold</b>"


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.mark.parametrize(
    ("typed", "opens"),
    [
        ("os.path", "/search?q=os.path"),
        ("site:a.test two words", "/search?q=site%3Aa.test+two+words"),
        ("#hashtag", "/search?q=%23hashtag"),
        ("a.test", "/web/last/https://a.test/"),
        ("https://b.test/", "/web/last/https://b.test/"),
        ("#first#a.test", "/web/first/https://a.test/"),
    ],
)
def test_the_box_tells_words_from_addresses(user, client, typed, opens):
    record_page(user, "https://a.test/")
    assert client.get(f"/go?{urlencode({'q': typed})}").headers["Location"] == opens


def test_a_stop_is_told_with_its_cause(user, client):
    with stopped_source(user, f"the disk is full{HTML}"):
        page = client.navigate("/sites").text
    assert "<strong>Recording has stopped:</strong> the disk is full&lt;" in page and HTML not in page
    assert client.get("/status", {"Accept": "application/json"}).text.startswith('{"state": "no-recorder"')


def test_slash_reaches_the_search_from_every_view(user, manager, tab):
    record_page(user, "https://a.test/")
    tab.goto(manager.link("/status"))
    tab.keyboard.type("/a.test/\n")
    tab.wait_for_selector("body.viewer[data-ready]")
    tab.keyboard.press("/")
    expect(tab).to_have_url(re.compile("/search$"))


def test_the_status_follows_what_happens_elsewhere(user, tab):
    record_page(user, "https://a.test/")
    status = tab.locator("#status")
    with Manager(user, port=0) as manager:
        tab.goto(manager.link("/visits/1"))
        expect(status).to_contain_text("No recorder running")
        with Recorder(user) as recorder:
            recorder.report_error(HTML)
            Modes(user).enter(THIS_COMPUTER, Snapshot(parse_moment("1996-06-15")))
            expect(status).to_contain_text(re.compile(r"Recording\s+Pause\s+1 error\s+Proxy: 1996-06-15"))
            tab.get_by_role("button", name="Pause").press("Enter")
            expect(tab.get_by_role("button", name="Resume")).to_be_focused()
            assert not recorder.allows("https://a.test/")
            tab.keyboard.press("Enter")
            expect(status).not_to_contain_text("Paused")
            assert recorder.allows("https://a.test/")
        tab.get_by_role("link", name="1 error").click()
        expect(tab.locator("main")).to_contain_text(HTML)
        tab.get_by_role("button", name="Clear the list").click()
        expect(tab.locator("main")).to_contain_text("None in the last")
    expect(status).to_have_text("No answer from Revoir")


def test_settings_are_edited_and_a_mistake_keeps_what_was_typed(user, manager, tab):
    tab.goto(manager.link("/settings"))
    tab.get_by_label("Pause recording").check()
    tab.get_by_label("Clock").select_option("published")
    tab.get_by_label("Excluded sites").fill(HTML)
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("alert")).to_contain_text("Nothing was saved")
    expect(tab.get_by_label("Excluded sites")).to_have_value(HTML)
    assert tab.locator("#injected").count() == 0
    tab.get_by_label("Excluded sites").fill("bank.test")
    tab.get_by_role("button", name="Save").click()
    expect(tab.get_by_role("status")).to_have_text("Saved.")
    settings = user.settings()
    assert (settings.paused, settings.clock, settings.excluded) == (True, "published", ("bank.test",))
    tab.get_by_role("button", name="Resume").click()
    expect(tab.get_by_label("Pause recording")).not_to_be_checked()
