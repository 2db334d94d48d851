"""A page's own view and comparisons, in real Chromium."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from revoir.api.pages import changes, finding
from tests.support.archives import record_page
from tests.support.browsers.chromium import chromium
from tests.support.command import Revoir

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
    monkeypatch.setattr(changes, "_SECONDS_BEFORE_ANSWERING", 0)
    for day in range(1, 7):
        html = f"<p>{day * 7} minutes ago<p>&lt;img src=x id=injected> is {'free' if day < 5 else 'dear'}{FILLER}"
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
    expect(before.locator("p").first).to_have_text("7 minutes ago")
    expect(after.locator("p").first).to_have_text("14 minutes ago")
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


def record_readers(user, url):
    for day in range(1, 5):
        record_page(user, url, f"<p>{day * 7} readers online<p>Price: {10 + day // 3}", f"2026010{day}")


def test_a_part_is_muted_with_a_click_and_unmuted_with_another(user, client, tab, revoir, tmp_path):
    record_readers(user, "https://a.test/one")
    record_page(user, "https://a.test/two", "<h1>Two</h1><p>5 readers online", "2025")
    record_page(user, "https://a.test/two", "<h1>Two</h1><p>6 readers online", "2026")
    rows = tab.locator("ol.timeline > li")

    def changed():
        return sorted(page["url"][-3:] for page in revoir.json("list", "--where", "changed"))

    def mute(where):
        rows.first.get_by_text("Mute…").click()
        rows.first.get_by_role("button", name=where).click()
        expect(rows).to_have_count(2)
        expect(tab.locator(".timeline-muted")).to_contain_text("2128 readers online")

    tab.goto(f"{client.origin}/pages/1")
    expect(rows).to_have_count(4)
    mute("on this page")
    assert (len(revoir.json("timeline", "https://a.test/one")), changed()) == (2, ["one", "two"])
    tab.get_by_role("button", name="Unmute").click()
    expect(rows).to_have_count(4)
    mute("on all of a.test")
    assert changed() == ["one"]
    revoir("export", tmp_path / "all.zip")
    elsewhere = Revoir(tmp_path / "elsewhere")
    elsewhere("import", tmp_path / "all.zip")
    assert len(elsewhere.json("timeline", "https://a.test/two")) == 1
    revoir("forget", "https://a.test/one", "--yes")
    assert changed() == ["two"]


@pytest.mark.parametrize(("where", "doomed"), [("changed", "drawn"), ("not changed", "restyled")])
def test_purging_all_that_match_goes_by_what_was_shown(user, client, where, doomed):
    for year in ("2025", "2026"):
        record_page(user, "https://a.test/restyled", f"<p class=c{year}>Same", year)
        record_page(user, "https://a.test/drawn", "<p>Same", year, rendering=f"<p>Drawn in {year}")
    preview = client.post("/selection", urlencode({"action": "purge", "all_matching": 1, "where": where})).text
    assert [name for name in ("restyled", "drawn") if f"a.test/{name}" in preview] == [doomed]


def test_a_list_says_how_many_pages_it_has_not_compared(user, client, monkeypatch):
    monkeypatch.setattr(finding, "_SECONDS_TO_COMPARE", 0)
    record_readers(user, "https://a.test/one")
    assert "1 page whose versions are not compared" in client.get("/?where=changed").text
    assert "a.test/one" in client.get("/?where=changed&wait=1").text


def test_mutes_that_name_nothing(user, client):
    record_page(user, "https://a.test/")
    expected = {"": 400, "page=<b>": 400, "unmute=x": 400, f"unmute={'9' * 30} a": 400, "unmute=7 a": 303}
    assert {body: client.post("/pages/1/mutes", body).status for body in expected} == expected
    assert client.post("/pages/2/mutes", f"site={'a' * 16}").status == 404
