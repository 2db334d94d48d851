import pytest

from revoir.formats.exporting.selection import Selection
from revoir.model.http.headers import header
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

LINK = "<a href=/link style='display: block; height: 200px'>Open</a>"


def click(browser, tab, **how):
    browser.call("Page.bringToFront", tab.session)
    browser.evaluate(tab.session, "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    for step in ("mousePressed", "mouseReleased"):
        browser.call("Input.dispatchMouseEvent", tab.session, type=step, x=50, y=50, clickCount=1, **how)


def middle_click(browser, tab):
    click(browser, tab, button="middle")


WAYS = {
    "middle click": middle_click,
    "ctrl-click": lambda browser, tab: click(browser, tab, button="left", modifiers=2),
    "shift-click": lambda browser, tab: click(browser, tab, button="left", modifiers=8),
    "target": lambda browser, tab: browser.evaluate(
        tab.session, "(a = document.links[0]).target = '_blank'; a.click()"
    ),
    "window.open": lambda browser, tab: browser.evaluate(tab.session, "void open('/link')"),
}


def is_signed_in(browser, url):
    return bool(Selection(page_ids=[browser.page(url).id]).choose(browser.archive).signed_in)


def redirect(location, **headers):
    return Answer(status=302, headers={"Location": location, **headers})


@pytest.mark.parametrize("way", WAYS)
def test_a_link_opened_in_a_new_tab_has_its_headers_and_redirects(browser, way):
    with Site(f"{list(WAYS).index(way)}.signed-in.test") as site:
        site["/"] = Answer(LINK, headers={"Set-Cookie": "session=1"})
        site["/link"], site["/hop"], site["/inbox"] = redirect("/hop"), redirect("/inbox"), "<p>Privé"
        WAYS[way](browser, browser.open(site.url()))
        browser.quiet(browser.tab_at(inbox := site.url("/inbox")))
        for path, status in (("/link", 302), ("/hop", 302), ("/inbox", 200)):
            stored = browser.exchange(inbox, site.url(path))
            assert (stored.status, stored.error, site.hits(path)) == (status, None, 1)
            assert header(stored.request_headers, "cookie")
            assert header(stored.request_headers, "referer") == site.url()
        assert browser.body(browser.source(inbox)) == "<p>Privé".encode()
        assert browser.visits(inbox)[0].led_by == browser.visits(site.url())[0].id
        assert is_signed_in(browser, inbox)


def guarded(html, has_login=True):
    challenge = Answer("Who?", status=401, headers={"WWW-Authenticate": "Basic"})
    return lambda request: challenge if has_login and not request.headers["Authorization"] else Answer(html)


@pytest.mark.parametrize("has_login", [False, True])
def test_a_page_with_no_cookie_is_public_unless_its_site_has_an_http_login(browser, has_login):
    with Site("public.test") as site:
        site["/"], site["/link"] = guarded(LINK, has_login), guarded("<p>Read me", has_login)
        middle_click(browser, browser.open(site.url().replace("//", "//ann:pw@" if has_login else "//")))
        wait_for(lambda: (page := browser.page(site.url("/link"))) and page.versions)
        assert is_signed_in(browser, site.url("/link")) == has_login


def test_a_link_that_holds_its_own_login_is_signed_in(browser, site):
    with Site("intranet.test") as intranet:
        intranet["/pay"] = guarded("<p>Salaries")
        site["/"] = LINK.replace("/link", intranet.url("/pay").replace("//", "//ann:pw@"))
        middle_click(browser, browser.open(site.url()))
        wait_for(lambda: (page := browser.page(intranet.url("/pay"))) and page.versions)
        assert is_signed_in(browser, intranet.url("/pay"))


def test_a_link_that_fails_in_a_new_tab_has_its_cause(browser, site):
    site["/"] = LINK.replace("/link", unknown := "http://nowhere.invalid/")
    middle_click(browser, browser.open(site.url()))
    browser.quiet(browser.tab_at(unknown))
    assert "NAME_NOT_RESOLVED" in str(browser.source(unknown).error)
