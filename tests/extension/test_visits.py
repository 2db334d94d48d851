"""What a person does in their own browser becomes visits, states and trails."""

import threading

from revoir.model.http.sharing import is_anonymous, was_seen
from revoir.model.outcomes import Outcome
from revoir.model.values import Role, Via
from tests.support.browsers.rendered import png
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

APP = """<title>Inbox</title><main>The inbox is empty</main>
<button onclick="history.pushState(0, '', '/sent'); document.title = 'Sent';
  document.querySelector('main').textContent = 'Nothing was sent'">Sent</button>"""


def leader(browser, visit):
    return browser.archive.database.value(
        "SELECT id FROM visits WHERE uid = (SELECT led_by FROM visits WHERE id = ?)", (visit.id,)
    )


def test_a_page_becomes_a_visit_with_its_title_time_window_and_thumbnail(browser, site):
    site["/"] = "<title>Tide tables</title><p>High water at noon"
    browser.visit(site.url(), "High water at noon")
    [visit] = wait_for(lambda: [one for one in browser.visits(site.url()) if one.dwell_seconds > 0.5 and one.window])
    assert (visit.title, visit.via, visit.outcome) == ("Tide tables", Via.EXTENSION, Outcome.GOOD)
    assert browser.body(browser.archive.visits.source(visit.id)) == b"<title>Tide tables</title><p>High water at noon"
    wait_for(lambda: next(page for page in browser.archive.pages.list() if page.url == site.url()).thumbnail_id)
    assert site.hits("/") == 1


def test_a_link_makes_a_trail_and_a_typed_address_does_not(browser, site):
    site["/"] = '<a href="/moved">On</a>'
    site["/moved"] = Answer(status=302, headers={"Location": "/second"})
    site["/second"], site["/third"] = "<p>Second page", "<p>Third page"
    first = browser.visit(site.url(), "On")
    browser.click("a")
    second = browser.stored(site.url("/second"), "Second page")
    assert leader(browser, second) == first.id
    assert browser.exchanges(second, Role.EXTRA)[site.url("/moved")].status == 302
    assert leader(browser, browser.visit(site.url("/third"), "Third page")) is None


def test_a_middle_click_is_recorded_in_the_background_and_gets_its_thumbnail_once_it_is_shown(browser, site):
    site["/"], site["/later"] = '<a href="/later">Later</a>', "<title>Later</title><p>Read this later"
    first = browser.visit(site.url(), "Later")
    browser.click("a", "middle")
    later = browser.stored(site.url("/later"), "Read this later")
    wait_for(lambda: browser.visits(site.url())[0].dwell_seconds > 2)
    assert (leader(browser, later), browser.visits(later.url)[0].dwell_seconds) == (first.id, 0)
    assert site.hits("/later") == 1
    with browser.in_front(later.url):
        wait_for(lambda: next(page for page in browser.archive.pages.list() if page.url == later.url).thumbnail_id)


def test_a_window_that_a_page_opens_on_its_own_site_is_recorded(browser, site):
    site["/"], site["/opened"] = (
        "<button onclick=\"self.opened = window.open('/opened')\">Open</button>",
        "<p>Opened page",
    )
    first = browser.visit(site.url(), "Open")
    browser.click("button")
    opened = browser.stored(site.url("/opened"), "Opened page")
    browser.evaluate("opened.close()")
    assert (leader(browser, opened), site.hits("/opened")) == (first.id, 1)
    assert browser.body(browser.archive.visits.source(opened.id)) == b"<p>Opened page"


def test_a_route_is_a_visit_of_its_own(browser, site):
    site["/"] = APP
    inbox = browser.visit(site.url(), "The inbox is empty")
    browser.click("button")
    sent = browser.stored(site.url("/sent"), "Nothing was sent")
    assert leader(browser, sent) == inbox.id
    assert not any("Nothing was sent</main>" in state for state in browser.states(inbox))
    wait_for(lambda: browser.visits(sent.url)[0].title == "Sent")


def test_back_through_the_cache_is_a_second_visit_with_the_same_source(browser, site):
    site["/"] = (
        "<title>First</title><p>First page<script>onpageshow = (event) => (window.kept = event.persisted)</script>"
    )
    site["/second"] = "<p>Second page"
    first = browser.visit(site.url(), "First page")
    browser.visit(site.url("/second"), "Second page")
    browser.back()
    again = browser.stored(site.url(), "First page", {first.id})
    assert browser.evaluate("window.kept")
    assert browser.archive.visits.source(again.id).id == browser.archive.visits.source(first.id).id
    wait_for(lambda: browser.visits(site.url())[-1].title == "First")


def test_what_was_typed_is_kept_as_the_page_is_left_and_as_its_tab_is_closed(browser, site):
    site["/"] = site["/closed"] = "<p>Vessel <input id=vessel>"
    site["/next"] = "<p>Next page"
    left = browser.visit(site.url(), "Vessel")
    browser.type("#vessel", "Kittiwake")
    browser.go(site.url("/next"))
    wait_for(lambda: "Kittiwake" in browser.states(left)[-1])
    with browser.new_tab():
        closed = browser.visit(site.url("/closed"), "Vessel")
        browser.type("#vessel", "Fulmar")
    wait_for(lambda: "Fulmar" in browser.states(closed)[-1])


def test_frames_and_closed_roots_are_in_the_rendering(browser, site, other_site):
    other_site["/far"], other_site["/shadowed"] = "<p>Far frame", "<p>Shadowed frame"
    site["/"] = f"""<iframe srcdoc="<p>Near frame"></iframe><iframe src="{other_site.url("/far")}"></iframe><div></div>
    <script>document.querySelector("div").attachShadow({{mode: "closed"}}).innerHTML =
      '<b>Closed ' + 'root</b><iframe src="{other_site.url("/shadowed")}"></iframe>'</script>"""
    visit = browser.visit(site.url())
    texts = ("Near frame", "Far frame", "<b>Closed root", "Shadowed frame")
    wait_for(lambda: all(text in browser.states(visit)[-1] for text in texts))
    state = browser.states(visit)[-1]
    assert sorted(texts, key=state.index) == list(texts)


def test_text_that_the_page_drops_is_kept(browser, site):
    site["/"] = "<p id=post>A post that will be deleted</p><p>The rest"
    visit = browser.visit(site.url(), "The rest")
    browser.evaluate("new Promise(done => setTimeout(() => done(post.remove()), 300))")
    wait_for(
        lambda: ["A post that will be deleted"] in [one.lines for one in browser.archive.visits.dropped_text(visit.id)]
    )


def test_a_site_that_is_down_is_a_failed_visit(browser):
    with Site("down.localhost") as down:
        url = down.url()
    browser.go(url)
    [visit] = wait_for(lambda: [one for one in browser.visits(url) if one.outcome is Outcome.NO_ANSWER])
    assert "REFUSED" in str(browser.archive.visits.source(visit.id).error)
    assert browser.states(visit) == []


def test_a_page_that_never_finishes_loading_is_recorded_as_it_stands(browser, site):
    ended = threading.Event()
    site["/"], site["/first"] = "<p>Still loading<img src=/slow.png>", "<p>First"
    site["/slow.png"] = lambda _: ended.wait(60) and Answer(status=404)
    browser.go(site.url("/first"))
    browser.evaluate("void setTimeout(() => (location = '/'))")
    try:
        browser.stored(site.url(), "Still loading")
    finally:
        ended.set()


def test_revoirs_own_pages_are_not_recorded(browser, site):
    site["/own"], site["/after"] = Answer("<p>An archived page", headers={"X-Revoir": "1"}), "<p>After"
    browser.go(site.url("/own"))
    browser.visit(site.url("/after"), "After")
    assert browser.visits(site.url("/own")) == []


def test_an_answer_from_the_cache_does_not_vouch_for_its_request(browser, site):
    site["/"], site["/between"] = Answer("<p>Kept", headers={"Cache-Control": "max-age=600"}), "<p>Between"
    first = browser.visit(site.url(), "Kept")
    browser.visit(site.url("/between"), "Between")
    second = browser.visit(site.url(), "Kept")
    sources = [browser.archive.visits.source(one.id) for one in (first, second)]
    assert [was_seen(one.request_headers, first.via) for one in sources] == [True, False]
    assert (site.hits("/"), second.version_id) == (1, browser.visits(site.url())[0].version_id)


def test_a_picture_that_was_sent_for_a_cookie_does_not_pass_for_a_public_one(browser, site):
    site["/"], site["/mine.png"] = "<script>document.cookie = 'id=1; path=/mine.png'</script><p>Mine", png("red")
    visit = browser.visit(site.url(), "Mine")
    browser.evaluate("void document.body.append(Object.assign(new Image(), {src: '/mine.png'}))")
    picture = browser.exchange(visit, site.url("/mine.png"))
    assert [one.headers["Cookie"] for one in site.received if one.path == "/mine.png"] == ["id=1"]
    assert not is_anonymous(picture.url, picture.request_headers, visit.via)
