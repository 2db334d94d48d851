"""The tables of pages and sites, in real Chromium."""

from playwright.sync_api import expect

from revoir.web.pages import tables
from tests.support.archives import record_page
from tests.support.browsers.chromium import chromium

MARKUP = "\"'></textarea><img id=injected src=x>"


def test_filtering_selecting_and_annotating(user, manager, archive, monkeypatch):
    monkeypatch.setattr(tables, "ROWS", 4)
    for year in range(2001, 2006):
        record_page(user, f"https://a.test/{year}", seen=f"{year}0615", title=str(year))
    record_page(user, f"https://b.test/2003?{MARKUP}", seen="2000", title=MARKUP)
    with chromium() as browser:
        tab = browser.new_page()
        for steps in (build_and_save_a_filter, select_in_bulk, annotate_a_page, browse_by_site):
            tab.goto(manager.link())
            steps(tab, tab.locator(".listing .title"))
            assert tab.locator("#injected").count() == 0
    assert archive.annotations.tag_counts() == {"run": 3, MARKUP: 1}


def build_and_save_a_filter(tab, titles):
    tab.click("#build")
    tab.fill("[name=value]", "2003")
    tab.click("#add-row")
    row = tab.locator(".builder-row").last
    row.locator("[name=field]").select_option("last_visit")
    assert "contains" not in row.locator("[name=test] option").all_inner_texts()
    row.locator("[name=test]").select_option("after")
    row.locator("[name=value]").fill("June 2002")
    tab.click("text=Apply")
    expect(titles).to_have_text(["2003"])
    box = tab.locator(".filter-box [name=where]")
    expect(box).to_have_value("url contains 2003 and last_visit after June 2002")
    tab.fill(".save-filter [name=name]", MARKUP)
    tab.keyboard.press("Enter")
    expect(tab.locator(".saved [aria-current]")).to_have_text(MARKUP)
    box.fill("pinned or titel is x")
    box.press("Enter")
    expect(tab.locator("#filter-problem")).to_contain_text("column 11")
    tab.click(".saved a")
    expect(titles).to_have_text(["2003"])
    tab.click(".saved button")
    expect(tab.locator(".saved")).to_have_count(0)


def select_in_bulk(tab, titles):
    boxes = tab.locator("[name=page]")
    boxes.nth(0).click()
    boxes.nth(2).click(modifiers=["Shift"])
    expect(tab.locator("#selected")).to_have_text("3 selected")
    tab.fill("[name=tags]", "Run")
    tab.keyboard.press("Enter")
    expect(tab.locator(".listed-marks a")).to_have_text(["#run"] * 3)
    tab.fill(".filter-box [name=where]", "site is a.test")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    tab.check("#select-shown")
    tab.check("[name=all_matching]")
    expect(tab.locator("#selected")).to_have_text("5 selected")
    tab.click("[value=pin]")
    expect(tab.locator(".pinned")).to_have_count(4)
    tab.click(".chip >> text=Pinned")
    tab.click("[rel=next]")
    expect(titles).to_have_text(["2001"])


def annotate_a_page(tab, titles):
    tab.click("th >> text=Last visit")
    expect(titles.first).to_have_text(MARKUP)
    tab.locator(".listing").get_by_text("Details", exact=True).nth(1).click()
    tab.fill("[name=note]", MARKUP)
    with tab.expect_navigation():
        tab.click("text=Save note")
    expect(tab.locator("[name=note]")).to_have_value(MARKUP)
    tab.click("text=☆ Pin")
    expect(tab.get_by_text("★ Unpin")).to_be_visible()
    tab.fill("[name=add]", MARKUP)
    tab.keyboard.press("Enter")
    tab.click(".annotations .chip a")
    expect(tab.locator(".excerpt")).to_have_text(MARKUP)


def browse_by_site(tab, titles):
    tab.click("nav >> text=Sites")
    expect(titles).to_have_text(["a.test", "b.test"])
    titles.last.click()
    expect(titles).to_have_text([MARKUP])
    tab.go_back()
    titles.first.click()
    tab.wait_for_url("**a.test*")
    tab.locator(".listed .thumbnail").first.click()
    expect(tab.frame_locator("#page").locator("p")).to_have_text("Hello")


def test_bad_forms_are_refused(user, client):
    record_page(user, "https://a.test/")
    for address, body in [
        ("/selection", "action=pin"),
        ("/selection", "action=pin&page=x"),
        ("/selection", "action=pin&all_matching=on"),
        ("/selection", "action=tag&page=1&tags=,"),
        ("/filters", "name=x&where="),
        ("/pages/1/note", b"note=\xff"),
        ("/pages/1/note", "note=" + "x" * 50_001),
    ]:
        assert client.post(address, body).status == 400, body
    for address in ("/?sort=id", "/sites?where=(", "/filter?field=url", "/filter?field=x&test=is&value=&other="):
        assert client.get(address).status == 400, address


def test_the_table_and_the_page_count_what_scripts_drew(user, client):
    for day, text in enumerate(("Open", "Closed", "Sold"), 1):
        record_page(user, "https://a.test/app", "<script></script>", f"2026010{day}", rendering=f"<p>{text}")
    assert '"Compare the last two">3</a>' in client.get("/").text
    assert "<dt>Versions</dt><dd>3</dd>" in client.get("/pages/1").text
