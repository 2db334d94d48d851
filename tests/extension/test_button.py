"""The toolbar button, its real panel, and the address bar's keyword."""

import os
from unittest import mock
from urllib.parse import urlsplit

import pytest

from revoir.api.library import Library
from revoir.home.extension_hosts import HostFiles
from revoir.home.managers import running_manager
from revoir.hosting.extension.folder import BrowserFamily
from tests.support.archives import record_page
from tests.support.browsers.everyday import EVERYDAY
from tests.support.browsers.screen import Screen, needs_screen
from tests.support.browsers.toolbar import toolbar_of
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

pytestmark = needs_screen
AS_CONTENT_SCRIPT = """chrome.tabs.query({active: true, currentWindow: true}).then(([{id: tabId}]) =>
  chrome.scripting.executeScript({target: {tabId}, func: () => new Promise((done) => {
    const port = chrome.runtime.connect({name: "panel"});
    port.onMessage.addListener(() => done("served"));
    port.onDisconnect.addListener(() => done("refused"));
    port.postMessage({ticket: 1, action: "pause", values: {is_on: true}});
  })})).then(([{result}]) => result)"""
NOT_RECORDED = ["Revoir: This page is not recorded", ""]


@pytest.fixture(scope="module")
def screen():
    with Screen() as shown, mock.patch.dict(os.environ, DISPLAY=shown.display):
        yield shown


@pytest.fixture(scope="module", params=EVERYDAY)
def everyday(request, tmp_path_factory, screen):
    with EVERYDAY[request.param](tmp_path_factory.mktemp(request.param), headless=False) as browser:
        yield browser


@pytest.fixture
def toolbar(browser):
    return toolbar_of(browser)


@pytest.fixture
def library(browser):
    with Library(browser.user) as opened:
        yield opened


def stored_earlier(browser, url, html, seen):
    return browser.archive.visits.by_uid(record_page(browser.user, url, html, seen, rendering=html).uid)


def test_it_counts_the_copies_and_opens_what_changed_signed_in_and_unrecorded(browser, toolbar, site):
    first = stored_earlier(browser, site.url(), "<p>High water at nine", "2025-03-01")
    last = stored_earlier(browser, site.url(), "<p>High water at &lt;b>ten", "2025-04-01")
    site["/"] = "<p>High water at noon"
    now = browser.visit(site.url(), "noon")
    wait_for(lambda: toolbar.look() == ["Revoir: Recording this page (3 copies)", "3"])
    with toolbar.panel() as panel:
        for text in ("Recording this page", "3 copies", "You last read it 1 Apr 2025", "<b>ten"):
            panel.shows(text)
        panel.click("#changes")
        assert toolbar.take_tab("/compare")[0].endswith(f"/compare?old={last.id}&new={now.id}")
    with toolbar.panel() as panel:
        panel.click("#versions li:last-child button")
        manager = urlsplit(toolbar.take_tab(f"/visits/{first.id}")[0])
    assert manager.port == running_manager(browser.user).port
    assert browser.evaluate("document.documentElement.outerHTML") == (
        "<html><head></head><body><p>High water at noon</p></body></html>"
    )
    browser.go(f"http://{manager.netloc}/")
    wait_for(lambda: toolbar.look() == NOT_RECORDED)
    with toolbar.panel() as panel:
        panel.shows("Revoir's own page")
    assert not [page for page in browser.archive.pages.list() if manager.netloc in page.url]


def test_a_page_that_fails_is_offered_its_copy(browser, toolbar, site):
    with Site("down.localhost") as down:
        unreachable = down.url()
    site["/gone"] = Answer("<p>No such page", status=404)
    for url, words in ((site.url("/gone"), "error 404"), (unreachable, "did not load")):
        copy = stored_earlier(browser, url, "<p>It was here", "2025-03-01")
        browser.go(url)
        wait_for(lambda: toolbar.look() == ["Revoir: This page failed, but you have a copy", "↺"])
        with toolbar.panel() as panel:
            panel.shows(words, "#offer")
            panel.click("#open-copy")
            toolbar.take_tab(f"/visits/{copy.id}")


def test_a_pause_holds_at_once_and_a_page_opened_in_it_needs_a_reload(browser, toolbar, site):
    site["/private"] = "<p>Seen in a pause"
    browser.go("about:blank")
    with toolbar.panel() as panel:
        panel.shows("Not a web page")
        panel.click("#pause")
        panel.shows("Paused")
    browser.go(site.url("/private"))
    wait_for(lambda: toolbar.look() == ["Revoir: Recording is paused", ""])
    with toolbar.panel() as panel:
        panel.click("#pause")
        panel.shows("Not recorded")
        wait_for(lambda: toolbar.look() == NOT_RECORDED)
        assert browser.visits(site.url("/private")) == []
        panel.click("#reload")
        browser.stored(site.url("/private"), "Seen in a pause")


def test_a_site_is_excluded_forgotten_after_a_preview_and_recorded_again(browser, toolbar, library, other_site):
    other_site["/"] = "<p>A statement"
    browser.visit(other_site.url(), "A statement")
    with toolbar.panel() as panel:
        panel.click("#exclude")
        panel.shows("Never recorded")
        assert "other.localhost" in library.exclusions()
        wait_for(lambda: toolbar.look() == NOT_RECORDED)
        panel.click("#forget-site")
        panel.shows(other_site.url(), "#urls")
        assert browser.visits(other_site.url())
        panel.click("#forget")
        panel.shows("Forgotten.")
        assert browser.visits(other_site.url()) == []
        panel.click("#include")
        panel.shows("Reload to record it")
    assert "other.localhost" not in library.exclusions()


@pytest.mark.parametrize("everyday", ["chromium"], indirect=True)
def test_the_page_and_the_last_hour_are_forgotten_only_as_previewed(browser, toolbar, site):
    stored_earlier(browser, site.url("/old"), "<p>From last year", "2025-03-01")
    site["/"], site["/a/*"] = "<p>Front page", "<p>A star"
    browser.visit(site.url(), "Front page")
    browser.visit(site.url("/a/*"), "A star")
    with toolbar.panel() as panel:
        panel.click("#forget-hour")
        panel.shows(site.url("/a/*"), "#urls")
        panel.click("#keep")
        panel.click("#forget-page")
        panel.shows("1 page entirely")
        panel.click("#forget")
        panel.shows("You had this visit forgotten.")
        assert browser.visits(site.url()) and not browser.visits(site.url("/a/*"))
        panel.click("#forget-hour")
        panel.click("#forget")
        wait_for(lambda: not browser.visits(site.url()))
    assert browser.visits(site.url("/old"))


def test_nothing_typed_is_lost_to_closing_or_to_the_manager(browser, toolbar, library, site):
    site["/"], url = "<p>Tide tables<img data-src=chart.gif>", site.url()
    site["/chart.gif"] = b"GIF89a"
    browser.visit(url, "Tide tables")
    with toolbar.panel() as panel:
        panel.click("#pin")
        panel.shows("1 picture from")
        assert not site.hits("/chart.gif")
        panel.click("#fetch-pictures")
        panel.shows("Fetched 1 picture.")
        panel.type("#tag", "Tides, <i>")
        panel.evaluate("document.getElementById('tagging').requestSubmit()")
        panel.shows("<i>", "#tags")
        panel.click("#tags button")
        wait_for(lambda: library.tags_of(url) == ["tides"])
        panel.shows("Pinned")
        panel.type("#tag", "harb")
        panel.type("#note", "Check in spring")
    wait_for(lambda: library.note(url).note == "Check in spring")
    with toolbar.panel() as panel:
        assert (panel.value("#tag"), panel.value("#note")) == ("harb", "Check in spring")
        library.write_note(url, "Written in the manager", replace=True)
        panel.type("#note", " and autumn")
        panel.shows("both texts")
        assert panel.value("#note") == library.note(url).note
    assert all(text in library.note(url).note for text in ("Check in spring and autumn", "Written in the manager"))


def test_only_chromium_has_the_switch_for_recording_everything(browser, toolbar, library, site):
    site["/"] = "<p>An application"
    browser.visit(site.url(), "An application")
    with toolbar.panel() as panel:
        if browser.family is BrowserFamily.FIREFOX:
            assert "Record everything" not in panel.text()
            return
        panel.click("#everything-site")
        wait_for(lambda: library.config("record_everything") == ("page.localhost",))
        panel.click("#everything-all")
        wait_for(lambda: library.config("record_everything") == ("all", "page.localhost"))
        wait_for(lambda: panel.evaluate("document.getElementById('everything-site').disabled"))  # It has looked again.
        panel.click("#everything-all")
        wait_for(lambda: library.config("record_everything") == ("page.localhost",))
    library.change_settings({"record_everything": []})


def test_the_keyword_suggests_pages_whatever_their_text(browser, toolbar, screen, site):
    title = "Kittiwake <url>& </match> co"
    visit = record_page(browser.user, site.url("/bird"), "<p>A kittiwake &lt;dim>", "2025-03-01", title=title)
    stored, site["/"] = browser.archive.visits.by_uid(visit.uid), "<title>In front</title><p>In front"
    browser.visit(site.url(), "In front")
    window = screen.windows("In front")[-1]

    def picks_the_suggestion():
        """Until suggestions have come, the keys search for the words instead."""
        screen.click(window, 500, 62)
        screen.xdotool("key", "ctrl+a")
        screen.xdotool("type", "--delay", 60, "rv kittiwake")
        screen.xdotool("sleep", 0.5, "key", "Down", "alt+Return")
        return f"/visits/{stored.id}/" in toolbar.take_tab("kittiwake")[0]

    wait_for(picks_the_suggestion, 60)


def test_a_content_script_is_not_served(browser, toolbar, site):
    site["/"] = "<p>Any page"
    browser.visit(site.url(), "Any page")
    with toolbar.panel() as panel:
        assert panel.evaluate(AS_CONTENT_SCRIPT) == "refused"
    assert not browser.user.settings().paused


def test_a_host_that_has_gone_shows_and_the_panel_brings_it_back(browser, toolbar, site):
    site["/"] = "<p>Tide tables"
    browser.visit(site.url(), "Tide tables")
    launcher = HostFiles(browser.user).launcher
    away = launcher.rename(launcher.with_name("away"))
    browser.host().kill()
    wait_for(lambda: toolbar.look() == ["Revoir: Not recording: Revoir is not running", ""])
    with toolbar.panel() as panel:
        panel.shows("revoir extension install")
        away.rename(launcher)
        panel.evaluate("document.getElementById('retry').click()")
        panel.shows("Recording this page")
