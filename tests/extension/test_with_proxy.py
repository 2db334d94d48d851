"""A browser that has the extension, and goes through Revoir's proxy as well."""

from collections import Counter
from contextlib import ExitStack
from unittest import mock
from urllib.parse import quote

import pytest

from revoir.archive.check.verify import verify
from revoir.home.mode import Modes
from revoir.home.user import User
from revoir.hosting.extension.folder import BrowserFamily
from revoir.model.addresses.commands import Snapshot
from revoir.model.moments import Moment, now
from revoir.model.values import Via
from tests.extension.test_survival import turned_off
from tests.support.browsers.browser import TEST_FLAGS
from tests.support.browsers.everyday import EVERYDAY, FIREFOX_PREFERENCES
from tests.support.browsers.rendered import png
from tests.support.command import wait_for
from tests.support.servers.proxy import Proxied
from tests.support.servers.site import Answer, Site

NO_STORE = {"Cache-Control": "no-store"}


@pytest.fixture(scope="module", params=EVERYDAY)
def everyday(request, tmp_path_factory):
    """Only what is for 127.0.0.1 goes to the proxy. Nobody is there to answer the browser's request for a login."""
    folder = tmp_path_factory.mktemp(request.param)
    user = User(folder / "home")
    user.change_settings(introduced=True)
    with ExitStack() as stack:
        proxy = stack.enter_context(Proxied(user))
        [login], address = proxy.login().values(), f"127.0.0.1:{proxy.port}"
        stack.enter_context(mock.patch("revoir.proxy.front._credential", lambda _: login))
        flags = [flag for flag in TEST_FLAGS if flag != "--no-proxy-server"]
        flags += [f"--proxy-server={address}", "--proxy-bypass-list=*;<-loopback>"]
        script = (
            f'function FindProxyForURL(_, to) {{ return "PROXY " + (to == "127.0.0.1" ? "{address}" : "127.0.0.1:9") }}'
        )
        browser = EVERYDAY[request.param](folder)
        browser.preferences = FIREFOX_PREFERENCES | {
            "network.proxy.type": 2,
            "network.proxy.autoconfig_url": f"data:text/javascript,{quote(script)}",
            "network.proxy.allow_hijacking_localhost": True,
            "network.proxy.failover_direct": False,
        }
        with mock.patch("tests.support.browsers.browser.TEST_FLAGS", flags):
            stack.enter_context(browser)
        browser.proxy = proxy
        yield browser


@pytest.fixture
def site():
    with Site() as served:
        yield served


def united(browser, url, count=1):
    """Once the proxy's own have gone."""
    browser.proxy.flush()
    return wait_for(
        lambda: [one.via for one in browser.visits(url)] == [Via.EXTENSION] * count and browser.visits(url), 20
    )


def test_a_page_is_one_visit_with_its_rendering_and_exact_bodies(browser, site):
    served = {
        "/": (
            b"<link rel=stylesheet href=a.css><script src=a.js></script><img src=a.png><a href=next>On</a>",
            "text/html",
        ),
        "/a.css": (b"a { color: RED }", "text/css"),
        "/a.js": (b"fetch('data').then(got => got.text()).then(text => document.body.append(text))", "text/javascript"),
        "/a.png": (png("red"), "image/png"),
        "/data": (b"From the server", "text/plain"),
    }
    for path, (body, media_type) in served.items():
        site[path] = Answer(body, media_type, headers=NO_STORE)
    site["/next"] = Answer("<p>The next page", headers=NO_STORE)
    browser.go(site.url())
    [visit] = united(browser, site.url())
    browser.stored(site.url(), "From the server")
    browser.click("a")
    [following] = united(browser, site.url("/next"))

    def stored():
        rows = browser.archive.database.run("SELECT exchanges.id FROM exchanges JOIN urls ON urls.id = url_id")
        found = (browser.archive.exchanges.get(exchange_id) for (exchange_id,) in rows)
        return Counter(
            (one.url, browser.body(one), one.error) for one in found if one and one.url in map(site.url, served)
        )

    # Firefox asks twice for a sheet that it may not keep.
    expected = {(site.url(path), body, None): site.hits(path) for path, (body, _) in served.items()}
    wait_for(lambda: stored() == expected, 20)
    assert browser.exchanges(visit, "source", "component").keys() == set(map(site.url, served))
    assert following.led_by == visit.id
    assert list(verify(browser.archive)) == []


def test_two_quick_reloads_are_two_visits_each_with_its_own_source(browser, site):
    site["/"] = lambda _: Answer(f"<p>Edition {site.hits('/')}", headers=NO_STORE)
    browser.go(site.url())
    browser.go(site.url())
    visits = united(browser, site.url(), 2)
    assert [browser.body(browser.archive.visits.source(one.id)) for one in visits] == [b"<p>Edition 1", b"<p>Edition 2"]


def test_the_past_is_not_recorded_again(browser, site):
    site["/"], site["/live"] = Answer("<p>Then", headers=NO_STORE), "<p>Live"
    browser.go(site.url())
    united(browser, site.url())
    modes = Modes(browser.user)
    modes.enter("127.0.0.1", Snapshot(Moment(now())))
    try:
        browser.go(site.url())
        wait_for(lambda: "Then" in browser.evaluate("document.body.innerText"))
        browser.go(site.url("/never"))
        if browser.family is BrowserFamily.FIREFOX:
            with turned_off(browser):
                browser.go(site.url())
    finally:
        modes.go_live("127.0.0.1")
    with browser.new_tab():
        browser.visit(site.url("/live"), "Live")
    assert (site.hits("/"), len(browser.visits(site.url())), browser.visits(site.url("/never"))) == (1, 1, [])
