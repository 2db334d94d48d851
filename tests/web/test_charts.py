"""Trails and statistics in real Chromium."""

from itertools import combinations

import pytest

from revoir.model.moments import DAY, SECOND, local_day, now
from revoir.model.values import Provenance, Via, Visit
from tests.support.archives import at, record_page

HTML = "<img src=x id=injected>\"'</title></svg>"
VIEWS = ("/trails", "/statistics", "/statistics/space")


@pytest.fixture
def tab(browser, manager, client):
    with browser.new_context(base_url=client.origin, viewport={"width": 380, "height": 700}) as context:
        page = context.new_page()
        page.goto(manager.link())
        yield page


def show(tab, address):
    assert tab.goto(address).status == 200
    assert not tab.locator("#injected").count()
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def chart(tab, title):
    return tab.locator("figure", has=tab.get_by_role("heading", name=title))


def test_empty_views_say_what_to_do_and_bad_input_is_named(client):
    for address in VIEWS:
        assert "Run <code>revoir</code>" in client.navigate(address).text
    for address in ("/trails?during=soon", "/statistics?during=soon", "/trails?start=-1"):
        assert client.navigate(address).status == 400
    assert client.navigate("/visits/7/trail").status == 404


def test_the_charts_show_the_figures(user, tab):
    start = at("2026-01-05 12:00")
    for days, seconds, person in ((0, 60, "me"), (0, 15, HTML), (2, 3700, "me")):
        fields = {"dwell_seconds": seconds, "provenance": Provenance(person, "desk")}
        record_page(user, "https://a.test/", seen=start + days * DAY, **fields)
    show(tab, "/statistics")
    visits = chart(tab, "Visits by day")
    assert visits.locator("g title").all_text_contents() == [
        "Mon 5 Jan 2026: 2 visits",
        "Tue 6 Jan 2026: 0 visits",
        "Wed 7 Jan 2026: 1 visit",
    ]
    heights = visits.locator(".chart-mark").evaluate_all("marks => marks.map(mark => mark.getBBox().height)")
    assert heights == [144, 0, 72]
    assert "12:00 to 12:59: 1:02:55" in chart(tab, "Time by hour").locator("g title").all_text_contents()
    assert chart(tab, "Visits by person").locator("th").all_text_contents() == ["me", HTML]
    assert not chart(tab, "by machine").count()
    visits.locator("summary").click()
    visits.get_by_role("link", name="Mon 5 Jan").click()
    assert tab.locator("#tree h2").text_content() == "2 visits"


def test_growth_is_projected_only_with_enough_history(user, tab):
    record_page(user, "https://a.test/", "new", now())
    show(tab, "/statistics/space")
    assert "at least 7 days" in tab.text_content("#basis")
    assert not tab.locator(".chart-plot .chart-faint").count()
    record_page(user, "https://a.test/", "old", now() - 200 * DAY)
    show(tab, "/statistics/space")
    assert "last 90 days" in tab.text_content("#basis")
    assert tab.locator(".chart-plot .chart-faint").count() in (52, 53)


def test_a_long_trail_over_many_sites_stays_readable(archive, tab):
    start, leader = at("2026-01-05 12:00"), None
    with archive.write() as writer:
        for number in range(1000):
            url = f"https://{'long-' * 8}{number % 23}.test/?{'x' * 400}"
            visit = Visit(url, start + number * SECOND, Via.IMPORT, HTML * (number % 9), led_by=leader)
            writer.visit(visit)
            leader = visit.uid
    show(tab, "/trails")
    assert tab.input_value("[name=during]") == str(local_day(start))
    assert (tab.locator(".trail-step").count(), tab.locator(".trail-line").count()) == (300, 1)
    assert tab.locator(".trail-map:visible circle").count() == 16
    boxes = tab.locator(".trail-map:visible g:has(circle)").evaluate_all(
        "all => all.map(g => g.getBoundingClientRect())"
    )
    for one, other in combinations(boxes, 2):
        assert (
            one["right"] < other["left"] or other["right"] < one["left"] or abs(one["y"] - other["y"]) > one["height"]
        )
    tab.click("[rel=next]")
    tab.get_by_text("Continues an earlier trail").click()
    tab.wait_for_url("**/visits/301/trail#here")
    assert [tab.locator(f"{part} .trail-step").count() for part in ("#before", "#after")] == [201, 200]
    show(tab, "/visits/2/trail")
    assert tab.text_content("#here .trail-title") == HTML
    show(tab, "/statistics")
    bars = chart(tab, "Visits by site").locator("td:last-child").all_text_contents()
    assert (len(bars), sum(map(int, bars))) == (13, 1000)
