from revoir.model.http.headers import header
from tests.support.archives import everything_stored
from tests.support.browsers.browser import wait_for
from tests.support.servers.site import Site

COUNTER = "<script>fetch('/count?from=' + encodeURIComponent(document.referrer))</script>"


def test_a_page_opened_in_a_pause_is_not_named_by_what_follows_it(browser, site):
    with Site("zqxpaused.test") as unseen:
        unseen["/zqxpath"] = (
            f"<a href={site.url('/linked')}>On</a><form method=post action={site.url('/posted')}></form>"
        )
        site["/linked"] = site["/posted"] = site["/later"] = COUNTER
        browser.user.change_settings(paused=True)
        try:
            tabs = [browser.open(unseen.url("/zqxpath")) for _ in range(3)]
        finally:
            browser.user.change_settings(paused=False)
        browser.act(tabs[0], "document.links[0].click()", site.url("/linked"))
        browser.act(tabs[1], "document.forms[0].submit()", site.url("/posted"))
        browser.act(tabs[2], "void open(document.links[0].href)", site.url("/linked"))
        browser.act(tabs[0], "location.reload()", site.url("/linked"))
        browser.act(tabs[0], "location = '/later'", site.url("/later"))
    assert any("zqxpaused" in request.path for request in site.received)
    assert b"zqxpaused" not in everything_stored(browser.user)
    assert header(browser.source(site.url("/later")).request_headers, "referer") == site.url("/linked")


def test_nor_is_a_route_that_a_recorded_page_took_in_a_pause(browser, site):
    site["/"] = site["/next"] = "<p>Mail"
    tab = browser.open(site.url())
    browser.user.change_settings(paused=True)
    try:
        browser.act(tab, "history.pushState(0, '', '/zqxmessage')", site.url("/zqxmessage"))
    finally:
        browser.user.change_settings(paused=False)
    browser.act(tab, "location = '/next'", site.url("/next"))
    assert "zqxmessage" in next(one for one in site.received if one.path == "/next").headers["Referer"]
    assert b"zqxmessage" not in everything_stored(browser.user)


def test_a_title_from_a_pause_costs_no_later_page_its_own(browser, site):
    site["/python"], site["/history"] = "<title>Python</title>", "<title>History of Python</title>"
    browser.user.change_settings(paused=True)
    try:
        tab = browser.open(site.url("/python"))
        wait_for(lambda: tab.document.titles._paused)
    finally:
        browser.user.change_settings(paused=False)
    browser.go(tab, site.url("/history"))
    assert [visit.title for visit in browser.visits(site.url("/history"))] == ["History of Python"]
