"""Visits: how they begin, what led to them, how long they last, and when they make a version."""

import itertools
import time

import pytest

from revoir.archive.read import trails
from revoir.archive.read.failures import failures
from revoir.model.moments import Moment, now
from revoir.model.trails import lines, walk
from revoir.model.values import Role
from tests.support.command import wait_for
from tests.support.servers.site import Answer


def test_links_and_popups_lead_but_typing_does_not(browser, site):
    site["/"] = "<title>Start</title><a href=/moved>On</a>"
    site["/moved"] = Answer(status=301, headers={"Location": "/linked"})
    site["/linked"] = site["/popup"] = site["/typed"] = "<title>Other</title>"
    tab = browser.open(site.url())
    browser.act(tab, "document.links[0].click()", site.url("/linked"))
    browser.act(tab, "window.kept = true; history.back()", site.url())
    browser.close(browser.act(tab, "open('/popup', '_blank', 'noopener')", site.url("/popup")))
    browser.go(tab, site.url("/typed"))

    first, returned = browser.visits(site.url())
    assert [browser.visits(site.url(path))[0].led_by for path in ("/linked", "/popup", "/typed")] == [
        first.id,
        returned.id,
        None,
    ]
    assert (first.led_by, returned.led_by, returned.title) == (None, first.id, "Start")
    assert site.hits("/") == 1, "Back was served by the back-forward cache"
    assert returned.version_id == first.version_id is not None
    assert first.window.width > 100 and first.window.height > 100
    [redirect] = browser.components(site.url("/linked"), site.url("/moved"))
    assert (redirect.exchange.status, redirect.role) == (301, Role.EXTRA)
    assert browser.page(site.url("/moved")) is None


def test_back_twice_and_a_link_make_a_branch_of_the_trail(browser, site):
    # A page is evicted from the back-forward cache when another asks for its lock.
    locking = "<script>navigator.locks.request('held', () => new Promise(() => {}))</script>"
    for name, following in (("a", "bd"), ("b", "c"), ("c", ""), ("d", "")):
        links = "".join(f"<a href={one}>On</a>" for one in following)
        site[f"/{name}"] = f"<title>Page {name}</title>{links}{locking if name in 'ac' else ''}"
    tab = browser.open(site.url("/a"))
    for name in "bc":
        browser.act(tab, "document.links[0].click()", site.url(f"/{name}"))
    for name in "ba":
        browser.act(tab, "history.back()", site.url(f"/{name}"))
    assert browser.evaluate(tab.session, "performance.getEntriesByType('navigation')[0].type") == "back_forward"
    browser.act(tab, "document.links[1].click()", site.url("/d"))

    [trail] = lines(trails.during(browser.archive, Moment(now(), browser.visits(site.url("/a"))[0].started)))
    steps = [(step.title, depth) for step, depth, _ in walk(trail)]
    assert steps == [("Page a", 0), ("Page a", 1), ("Page d", 1), ("Page b", 0), ("Page c", 1), ("Page b", 0)]


def test_an_answer_with_no_content_is_a_failed_visit_unless_it_is_to_a_form(browser, site):
    site["/"] = "<a href=/report>Report</a><form method=post action=/vote></form>"
    site["/report"] = "<p>All is well"
    tab = browser.open(site.url("/report"))
    browser.go(tab, site.url())
    site["/report"] = site["/vote"] = Answer(status=204)
    browser.evaluate(tab.session, "document.forms[0].submit()")
    wait_for(lambda: site.hits("/vote"))
    browser.evaluate(tab.session, "document.links[0].click()")
    page = browser.page(site.url("/report"))
    [failure] = wait_for(lambda: failures(browser.archive, page.id))
    assert (failure.cause, browser.source(page.url).status) == ("an empty answer", 204)
    assert browser.visits(page.url)[-1].led_by == browser.visits(site.url())[0].id
    assert (browser.page(page.url).versions, browser.page(site.url("/vote"))) == (1, None)
    assert tab.document.visit.visit.url == site.url()


def test_a_link_opened_from_its_menu_leads_even_through_a_redirect(browser, site):
    site["/"] = "<a href=/moved>On</a>"
    site["/moved"] = Answer(status=302, headers={"Location": "/linked"})
    site["/linked"] = "<p>Here"
    tab = browser.open(site.url())
    browser.quiet(tab)
    browser.evaluate(tab.session, "document.links[0].dispatchEvent(new MouseEvent('contextmenu'))")
    browser.call("Target.createTarget", url=site.url("/moved"), background=True)
    browser.tab_at(site.url("/linked"))
    [linked] = wait_for(lambda: browser.visits(site.url("/linked")))
    assert linked.led_by == browser.visits(site.url())[0].id


def test_routes_are_visits_but_churn_is_not(browser, site):
    site["/"] = "<title>App</title><script>history.pushState(0, '', '/early')</script>"
    site["/data"] = "[1]"
    tab = browser.open(site.url())
    assert browser.body(browser.source(site.url("/early"))) == site.routes["/"].body.encode()
    push = "history.pushState(0, '', '/inbox'); document.title = 'Inbox'; fetch('/data').then(answer => answer.text())"
    browser.act(tab, push, site.url("/inbox"))
    browser.evaluate(tab.session, "for (let x = 0; x < 50; x++) history.replaceState(0, '', '/inbox?q=' + x)")
    browser.evaluate(tab.session, "location.hash = 'anchor'")
    browser.act(tab, "location.hash = '!/sent'", site.url("/inbox?q=49#!/sent"))
    browser.act(tab, "history.replaceState(0, '', '/drafts')", site.url("/drafts"))

    pages = [page for page in browser.archive.pages.list() if page.url.startswith(site.origin)]
    assert {page.url.removeprefix(site.origin): page.visits for page in pages} == dict.fromkeys(
        ["/", "/early", "/inbox", "/inbox?q=49#!/sent", "/drafts"], 1
    )
    [early], [inbox] = browser.visits(site.url("/early")), browser.visits(site.url("/inbox"))
    assert (early.title, inbox.title, inbox.led_by) == ("App", "Inbox", early.id)
    assert browser.source(site.url("/inbox")).url == site.url()
    assert browser.components(site.url("/inbox"), site.url("/data"))[0].role is Role.COMPONENT


def test_only_a_changed_component_makes_a_version(browser, site):
    counter = itertools.count()
    site["/"] = """<link rel=stylesheet href=/a.css><img src=/a.svg><script>
        fetch("/data?_=" + Date.now()).then(answer => answer.text());
        navigator.sendBeacon("/count?" + Math.random());
        const poll = () => fetch("/clock?t=" + Date.now())
            .then(answer => answer.text()).then(() => setTimeout(poll, 50));
        poll()</script>"""
    cached = {"Cache-Control": "max-age=600"}
    site["/a.css"] = Answer("body { background: url(b.svg) }", "text/css", headers=cached)
    site["/a.svg"] = site["/b.svg"] = Answer(
        "<svg xmlns='http://www.w3.org/2000/svg'/>", "image/svg+xml", headers=cached
    )
    site["/clock"] = site["/count"] = site["/favicon.ico"] = lambda _: Answer(str(next(counter)))
    tab = browser.open("about:blank")
    for data in "AABA":
        site["/data"] = data
        browser.go(tab, site.url())
    browser.close(tab)
    first, warm, changed, changed_back = (visit.version_id for visit in browser.visits(site.url()))
    assert first == warm == changed_back != changed
    assert {one.role for one in browser.components(site.url()) if "/clock" in one.exchange.url} == {Role.EXTRA}


def test_dwell_counts_only_in_front(browser, site):
    site["/back"] = site["/front"] = "<p>Read me"
    behind = browser.open(site.url("/back"))
    began = time.monotonic()
    front = browser.open(site.url("/front"))
    wait_for(lambda: not behind.attention.visible)
    before = behind.document.visit.visit.dwell_seconds
    wait_for(lambda: browser.visits(site.url("/front"))[0].dwell_seconds > 0.5)  # Stored while the tab is open.
    browser.close(behind)
    browser.close(front)
    assert browser.visits(site.url("/back"))[0].dwell_seconds == pytest.approx(before, abs=0.002)
    assert browser.visits(site.url("/front"))[0].dwell_seconds < time.monotonic() - began + 3


def test_failed_navigations_are_visits_with_their_cause(browser, site):
    site["/empty"] = Answer(status=503)
    tab = browser.open("http://nowhere.invalid/")
    assert "NAME_NOT_RESOLVED" in browser.page("http://nowhere.invalid/").problem
    assert browser.source("http://nowhere.invalid/").body is None
    browser.close(browser.go(tab, site.url("/empty")))
    assert browser.page(site.url("/empty")).problem == "HTTP 503"
    assert browser.body(browser.source(site.url("/empty"))) == b""


def test_a_page_loaded_ahead_is_recorded_only_when_shown(browser, site):
    site["/"] = '<script type=speculationrules>{"prerender": [{"urls": ["/ahead"]}]}</script>'
    site["/ahead"] = "<title>Ahead</title>"
    tab = browser.open(site.url())
    wait_for(lambda: site.hits("/ahead"))
    assert browser.page(site.url("/ahead")) is None
    assert browser.components(site.url(), site.url("/ahead")) == []
    browser.act(tab, "location = '/ahead'", site.url("/ahead"))
    assert browser.body(browser.source(site.url("/ahead"))) == b"<title>Ahead</title>"


def test_a_crashed_tab_harms_nothing_and_can_be_used_again(browser, site):
    site["/"] = site["/after"] = "<title>Alive</title>"
    tab = browser.open(site.url())
    tab.session.send("Page.crash")
    wait_for(lambda: tab.crashed)
    browser.go(tab, site.url("/after"))
    wait_for(lambda: not tab.crashed)
    browser.quiet(tab)
    for path in ("/", "/after"):
        assert (browser.page(site.url(path)).title, browser.source(site.url(path)).problem) == ("Alive", None)
