"""Recording goes on when the browser suspends the extension, when a process dies, and for pages that came unseen."""

from contextlib import contextmanager

import pytest

from revoir.hosting.extension.folder import BrowserFamily, extension_id
from revoir.model.gaps import Cause
from tests.support.browsers.everyday import EverydayChromium
from tests.support.browsers.rendered import png
from tests.support.command import wait_for
from tests.support.servers.service import signal_service
from tests.support.servers.site import Answer

PAGE = "<title>Harbour</title><img src=/a.png><p id=news>Calm"
SUSPEND = (
    "return WebExtensionPolicy.getByID(arguments[0]).extension.terminateBackground({disableResetIdleForTest: true})"
)


@pytest.fixture
def site(site):
    site["/"], site["/next"], site["/a.png"] = PAGE, PAGE, png("red")
    return site


def suspend(browser):
    if browser.family is BrowserFamily.FIREFOX:
        browser.driver.in_chrome(SUSPEND, extension_id(browser.family))
    else:
        browser.driven.call("Target.closeTarget", targetId=browser.background()["targetId"])


@contextmanager
def turned_off(firefox):
    script = "return AddonManager.getAddonByID(arguments[0]).then((addon) => addon[arguments[1]]())"
    firefox.driver.in_chrome(script, extension_id(firefox.family), "disable")
    yield
    firefox.driver.in_chrome(script, extension_id(firefox.family), "enable")


def assert_whole(browser, visit, site):
    assert browser.body(browser.archive.visits.source(visit.id)) == PAGE.encode()
    assert browser.body(browser.exchange(visit, site.url("/a.png"))) == png("red")
    wait_for(lambda: browser.visits(visit.url)[-1].title == "Harbour")


@pytest.mark.parametrize("harm", [suspend, lambda browser: browser.host().kill()], ids=["suspended", "host killed"])
def test_an_open_page_stays_one_visit_and_the_next_is_whole(browser, site, harm):
    visit, host = browser.visit(site.url(), "Calm"), browser.host()
    harm(browser)
    wait_for(lambda: browser.host() != host)
    browser.evaluate("news.textContent = 'Gale'")
    browser.stored(site.url(), "Gale")
    assert [one.id for one in browser.visits(site.url())] == [visit.id]
    assert "Calm" in browser.states(visit)[0]
    assert_whole(browser, browser.visit(site.url("/next"), "Calm"), site)


def test_the_page_that_wakes_the_extension_is_whole(browser, site):
    host = browser.host()
    suspend(browser)
    wait_for(lambda: browser.host() != host)
    assert_whole(browser, browser.visit(site.url(), "Calm"), site)
    assert (len(browser.visits(site.url())), site.hits("/"), site.hits("/a.png")) == (1, 1, 1)


def test_a_page_of_revoirs_own_that_came_with_no_host_is_not_recorded_by_the_next(browser, site):
    site["/own"] = Answer("<p>An archived page", headers={"X-Revoir": "1"})
    (host := browser.host()).suspend()
    browser.go(site.url("/own"))
    host.kill()
    with browser.new_tab():
        browser.visit(site.url(), "Calm")
    assert browser.visits(site.url("/own")) == []


def test_nothing_is_lost_when_the_service_is_killed(browser, site):
    browser.visit(site.url(), "Calm")
    signal_service(browser.user.home)
    assert_whole(browser, browser.visit(site.url("/next"), "Calm"), site)


def test_a_prerendered_page_is_recorded_only_once_it_is_shown(tmp_path, site):
    """No test may be attached to the tab, since Chromium then prerenders nothing."""
    rules = '{"prerender": [{"urls": ["/next", "/unseen"]}]}'
    site["/"] = f"""<script type=speculationrules>{rules}</script><p>Waiting<script type=module>
    while (!(await fetch("/go")).ok) await new Promise(done => setTimeout(done, 100));
    location = "/next"</script>"""
    site["/next"] = page = (
        PAGE + """<script>document.addEventListener("prerenderingchange", () => news.prepend("Now "))</script>"""
    )
    site["/unseen"], site["/b.png"] = "<img src=/b.png><p>Never looked at", png("blue")
    with EverydayChromium(tmp_path) as browser:
        browser.driven.call("Target.createTarget", url=site.url())
        wait_for(lambda: site.hits("/a.png") and site.hits("/b.png"))
        browser.stored(site.url(), "Waiting")
        assert browser.visits(site.url("/next")) == []
        site["/go"] = Answer(status=204)
        visit = browser.stored(site.url("/next"), "Now Calm")
        assert browser.body(browser.archive.visits.source(visit.id)) == page.encode()
        assert browser.body(browser.exchange(visit, site.url("/a.png"))) == png("red")
        wait_for(lambda: browser.visits(visit.url)[0].title == "Harbour")
        stored = [url for (url,) in browser.archive.database.run("SELECT url FROM urls UNION SELECT url FROM pages")]
        assert not {site.url("/unseen"), site.url("/b.png")} & set(stored)
        assert (site.hits("/next"), browser.faults()) == (1, [])


def test_a_tab_that_chromium_restores_as_it_starts_is_recorded(tmp_path, site):
    with EverydayChromium(tmp_path, extension=False) as browser:
        browser.go(site.url())
        site["/past"] = Answer("<p>Then", headers={"X-Revoir": "proxy", "Server-Timing": "revoir"})
        browser.driven.call("Target.createTarget", url=site.url("/past"), background=True)
        wait_for(lambda: site.hits("/past"))
    with EverydayChromium(tmp_path, "--restore-last-session") as browser:
        assert_whole(browser, browser.stored(site.url(), "Calm"), site)
        assert (len(browser.visits(site.url())), browser.visits(site.url("/past")), browser.faults()) == (1, [], [])


@pytest.mark.parametrize("everyday", ["firefox"], indirect=True)
def test_a_tab_that_was_open_before_the_extension_came_is_recorded(browser, site):
    with turned_off(browser):
        browser.go(site.url())
    visit = browser.stored(site.url(), "Calm")
    assert browser.exchange(visit, site.url("/a.png")).error.cause is Cause.MISSED, "The page's policy is not known."
    assert (site.hits("/"), site.hits("/a.png")) == (1, 1)


@pytest.mark.parametrize("everyday", ["firefox"], indirect=True)
def test_a_page_opened_in_a_pause_stays_out_when_the_extension_is_loaded_anew(browser, site):
    with turned_off(browser):
        browser.user.change_settings(paused=True)
        browser.go(site.url())
        browser.user.change_settings(paused=False)
    with browser.new_tab():
        browser.visit(site.url("/next"), "Calm")
    assert browser.visits(site.url()) == []
