"""Search in real Chromium."""

from html import escape

from playwright.sync_api import expect

from revoir.model.values import DroppedText
from revoir.record.recorder import Recorder
from tests.support.archives import record_page
from tests.support.browsers.chromium import chromium

MARKUP = "<img src=x onerror=alert(1)>"
FILLER = "<p>Some filler." * 300
IN_VIEW = """[...CSS.highlights.get("revoir-match")]
    .filter((range) => (({ top }) => top >= 0 && top < innerHeight)(range.getBoundingClientRect())).map(String)"""


def test_from_typing_to_the_highlighted_match(user, archive, manager, client):
    url = "https://a.test/?q=<b>"
    old = f"<p>Insécurité{FILLER}<details><p>La sé<i>cu</i>rité {escape(MARKUP)}</details>{FILLER}"
    record_page(user, url, old, "202601", title=MARKUP)
    visit = record_page(user, url, "<p>Rewritten", "202602", title=MARKUP)
    shadow = f'<div><template shadowrootmode="open">{FILLER}<p>東京都の設定</p></template></div>'
    record_page(user, "https://b.test/", rendering=f'<html data-revoir-scroll="0,20"><!doctype html>{shadow}')
    with Recorder(user) as recorder:
        recorder.dropped_text(DroppedText("line\n" * 300 + "fleeting", visit.started + 1), visit)
    archive.annotations.write_note(1, f"securite {MARKUP}")

    with chromium() as it:
        tab = it.new_page()
        tab.goto(manager.link("/search"))

        def look_for(text):
            while "Still indexing" in client.get("/search").text:
                pass
            tab.goto(f"{client.origin}/search")
            tab.locator("[name=q]").press_sequentially(text)
            tab.wait_for_selector(f"#search-results[data-query='{text}']")
            expect(tab.locator(".search-list li")).to_have_count(1)

        def open_first():
            tab.keyboard.press("ArrowDown")
            tab.keyboard.press("Enter")
            tab.wait_for_selector("body[data-ready]")
            return tab.query_selector("#page").content_frame()

        look_for("securite")
        assert tab.locator(".search-list .title").inner_text() == MARKUP
        assert MARKUP in tab.locator(".search-note").inner_text()
        assert tab.locator("main img, main b").count() == 0
        look_for("onerror filler securi")
        assert "q=onerror+filler+securi" in tab.url
        assert "sécurité" in open_first().evaluate(IN_VIEW)
        look_for("京都")
        assert open_first().evaluate(IN_VIEW) == ["京都"]
        look_for("fleeting")
        tab.locator(".search-list .title").click()
        tab.wait_for_url("**/dropped-text?*")
        assert tab.evaluate(IN_VIEW) == ["fleeting"]


def test_results_come_in_pages_and_odd_values_do_no_harm(user, client, revoir):
    for number in range(21):
        record_page(user, f"https://a.test/{number}", "<p>common")
    revoir("reindex")
    assert client.get("/search?q=common").text.count("<li>") == 20
    assert client.get("/search?q=common&start=20").text.count("<li>") == 1
    reply = client.get("/search?q=common%00%ff%22&start=-1&at=never&clock=x")
    assert reply.status == 200 and "is not a moment" in reply.text
