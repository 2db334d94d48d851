"""A page's own view and comparisons, in real Chromium."""

import pytest
from playwright.sync_api import expect

from revoir.web.views import page
from tests.support.archives import record_page
from tests.support.chromium import chromium

MARKUP = "<img src=x id=injected>"
URL = f"https://a.test/?{MARKUP}"
FILLER = "".join(f"<p>Paragraph {number} stays as it is." for number in range(80))


@pytest.fixture
def tab(manager):
    with chromium() as browser:
        opened = browser.new_page()
        opened.goto(manager.link())
        yield opened


def test_from_the_time_line_to_each_kind_of_comparison(user, client, tab, monkeypatch):
    monkeypatch.setattr(page, "_SECONDS_BEFORE_ANSWERING", 0)
    for day in range(1, 7):
        html = f"<p>{day * 7} readers<p>&lt;img src=x id=injected> is {'free' if day < 5 else 'dear'}{FILLER}"
        components = {"https://a.test/a.css": f"/* {day} */"}
        record_page(user, URL, html, f"2026010{day}", rendering=html, title=MARKUP, components=components)

    tab.goto(f"{client.origin}/pages/1")
    expect(tab.locator(".timeline > li")).to_have_count(2)
    expect(tab.locator("h1")).to_have_text(MARKUP)
    expect(tab.locator(".timeline-edit")).to_have_text(f"{MARKUP} is freedear")
    assert tab.locator("#injected").count() == 0
    tab.keyboard.press("ArrowLeft")
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator(":focus")).to_have_attribute("href", "/visits/4")

    tab.locator(".timeline summary").last.click()
    tab.get_by_label("Compare from version 2").check()
    tab.get_by_role("button", name="Compare").click()
    expect(tab.locator(".compare-text del")).to_have_text(["14", "free"])
    expect(tab.locator(".compare-text ins")).to_have_text(["42", "dear"])
    expect(tab.get_by_text("Paragraph 50")).to_be_hidden()
    assert tab.locator("#injected").count() == 0
    tab.wait_for_load_state()
    tab.keyboard.press("ArrowLeft")
    expect(tab.locator(".compare-text ins")).to_have_text(["14"])

    tab.get_by_role("link", name="Side by side").click()
    expect(tab.locator("iframe[data-ready]")).to_have_count(2)
    before, after = (tab.frame_locator("iframe").nth(side) for side in (0, 1))
    expect(before.locator("p").first).to_have_text("7 readers")
    expect(after.locator("p").first).to_have_text("14 readers")
    before.get_by_text("Paragraph 79").scroll_into_view_if_needed()
    expect(after.get_by_text("Paragraph 79")).to_be_in_viewport()

    tab.get_by_role("link", name="Components (2)").click()
    expect(tab.locator("tbody tr").last).to_contain_text("https://a.test/a.css")
    assert tab.locator("#injected").count() == 0


def test_addresses_that_name_nothing(user, client):
    record_page(user, "https://a.test/")
    record_page(user, "https://empty.test/", None)
    expected = {
        "/pages/1?start=999": 200,
        "/pages/2": 200,
        "/pages/3": 404,
        "/pages/1?start=-1": 400,
        "/compare?page=1": 404,
        "/compare?old=1&new=2": 200,
        "/compare?old=1&new=9": 404,
        "/compare?old=1&new=x": 400,
        "/compare?old=1&new=1&show=x": 400,
    }
    assert {address: client.navigate(address).status for address in expected} == expected
