"""What people do all day: they click on at once, reopen tabs and read a PDF."""

from contextlib import closing

import pytest

from revoir.hosting.extension.panel import PanelActions
from revoir.model.addresses.urls import port_of
from tests.support.command import wait_for
from tests.support.pdf import pdf_with
from tests.support.servers.site import Answer

FRESH = {"Cache-Control": "max-age=600"}


def test_a_page_that_is_left_at_once_gets_its_files_from_the_cache(browser, site):
    page = b"<link rel=stylesheet href=/quick.css><script>onload = () => setTimeout(() => location = '/on')</script>"
    site["/quick"] = Answer(page, headers=FRESH)
    site["/quick.css"] = Answer(b"p { color: RED }", "text/css", headers=FRESH)
    site["/on"] = "<script>setTimeout(() => location = '/next')</script>"
    site["/next"] = "<p>Next"
    browser.visit(site.url("/next"), "Next")
    browser.evaluate("void (location = '/quick')")
    [visit] = wait_for(lambda: browser.visits(site.url("/quick")))
    found = [browser.exchange(visit, site.url(path)) for path in ("/quick", "/quick.css")]
    assert [browser.body(one) for one in found] == [page, b"p { color: RED }"]
    assert site.hits("/quick") == site.hits("/quick.css") == 1


@pytest.mark.parametrize("everyday", ["firefox"], indirect=True)
def test_a_restored_tab_is_one_visit(browser, site):
    site["/"] = "<title>Kept</title><p>Kept"
    first = browser.visit(site.url(), "Kept")
    browser.driver.in_chrome("gBrowser.selectedTab = gBrowser.duplicateTab(gBrowser.selectedTab)")
    try:
        browser.stored(site.url(), "Kept", {first.id})
    finally:
        browser.driver.in_chrome("gBrowser.removeCurrentTab()")
    assert len(browser.visits(site.url())) == 2


def test_the_time_spent_on_a_pdf_counts(browser, site):
    site["/"] = "<p>Index"
    site["/report.pdf"] = Answer(pdf_with("Marmalade"), "application/pdf")
    browser.visit(site.url(), "Index")
    browser.evaluate("void (location = '/report.pdf')")
    assert wait_for(lambda: any(visit.dwell_seconds > 0.5 for visit in browser.visits(site.url("/report.pdf"))), 15)


def test_a_tab_of_an_earlier_hosts_manager_is_not_recorded_and_keeps_its_address(browser, site):
    def served_port():
        with closing(PanelActions(browser.user, lambda: None)) as actions:
            return port_of(actions.do("link", {"path": "/"}))

    port, host = served_port(), browser.host()
    assert served_port() == port
    host.kill()
    wait_for(lambda: browser.host() not in (host, None))
    site["/"] = "<p>Elsewhere"
    browser.visit(site.url(), "Elsewhere")
    browser.go(dead := f"http://127.0.0.1:{port}/search?q=private")
    browser.visit(site.url(), "Elsewhere")
    assert browser.visits(dead) == []
