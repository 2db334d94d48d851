"""A rule's page and its preview show what the check finds, and what the user decides there can be undone."""

from dataclasses import replace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from revoir.consistency.rules import Rule, RuleSide, Same, archive_file, default_file
from revoir.consistency.watching.watched import Watched
from tests.support.archives import record_page
from tests.support.command import Revoir
from tests.support.servers.lab_site import PAPERS
from tests.support.servers.site import Site
from tests.web.test_accessibility import findings

HOSTILE = 'Samovar <img src=x> & "tray"'
SHOP = {
    "shop/all.html": "<li>Green tea, 4.50 €<li>BLACK TEA, 3.00 €<li>Tea urn<li>Oolong, 6.00 €",
    "shop/a.html": "<li>Green tea, 5.50 €<li>Black tea, 3.00 €",
    "shop/b.html": f"<li>Oolong, 6.00 €<li>{HOSTILE.replace('<', '&lt;')}<li>Gift card",
}


def texts(reply, selector):
    return [" ".join(node.text().split()) for node in LexborHTMLParser(reply.text).css(selector)]


def sides(dependent, referenced, wrapper="li"):
    return {"dependent": dependent, "dependent_wrapper": wrapper, "referenced": referenced, "referenced_wrapper": "li"}


def press(tab, within, name):
    with tab.expect_navigation():
        tab.locator(within).get_by_text(name, exact=True).first.click()


@pytest.fixture
def shop(user, tmp_path):
    (tmp_path / "shop").mkdir()
    for name, html in SHOP.items():
        (tmp_path / name).write_text(html, "utf-8")
    rule = Rule("teas", RuleSide(str(tmp_path / "shop/*.html"), "li"), RuleSide(str(tmp_path / "shop/all.html"), "li"))
    user.folder.mkdir(parents=True, exist_ok=True)
    default_file(user).add(rule)
    return Watched(default_file(user), rule, False)


@pytest.fixture
def tab(browser, manager, shop):
    with browser.new_context() as context:
        opened = context.new_page()
        opened.goto(manager.link(f"/rules/history?rule={shop.key}"))
        yield opened


def test_verdicts_take_a_click_and_are_undone(tab, shop):
    written = shop.file.path.read_bytes()
    press(tab, "main", "Check now")
    expect(tab.locator("#differs mark")).to_contain_text(["5.50", "4.50"])
    expect(tab.locator("#differs")).to_contain_text("On a.html, since")
    expect(tab.locator("#missing bdi")).to_have_text([HOSTILE, "Gift card"])
    expect(tab.locator("#variants bdi")).to_have_text(["Black tea, 3.00 €", "BLACK TEA, 3.00 €"])
    expect(tab.locator("#pages a")).to_have_text(["a.html", "b.html"])
    assert findings(tab, tab.url) == []

    press(tab, "#differs", "These are the same")
    press(tab, "#missing", "These are the same…")
    assert findings(tab, tab.url) == []
    expect(tab.locator("#choices")).not_to_contain_text("Oolong")
    press(tab, "#choices li:has-text('Tea urn')", "These are the same")
    press(tab, "#missing", "Make an exception")
    expect(tab.locator("#state")).to_contain_text("holds")
    expect(tab.locator("#exceptions li")).to_contain_text(["Gift card"])
    expect(tab.locator("#same small").last).to_have_text("b.html")
    [rule] = shop.file.read()
    assert rule.same == (Same("Green tea, 5.50 €", "Green tea, 4.50 €"), Same(HOSTILE, "Tea urn"))
    press(tab, "main", "See the pages")
    expect(tab.locator("#verdict")).to_have_text("The rule holds")
    tab.go_back()

    for within in ("#same", "#same", "#exceptions"):
        press(tab, within, "Undo")
    expect(tab.locator("#differs > li, #missing > li")).to_have_count(3)
    assert shop.file.path.read_bytes() == written


def test_an_edit_loses_neither_what_was_typed_nor_another_edit(tab, shop):
    path, every, wrapper = shop.file.path, tab.get_by_label("Check every"), tab.get_by_label("Its wrapper").first
    tab.get_by_text("Edit the rule…").click()
    every.fill("3h")
    wrapper.fill("td")
    path.write_text(path.read_text() + 'every = "2h"  # mine\ntolerance = 0.5\n')
    press(tab, "main", "Save")
    expect(tab.get_by_role("alert")).to_contain_text("it is now “2h”")
    press(tab, "main", "Save")
    expect(tab.get_by_role("alert")).to_contain_text("'td' finds no text")
    expect(every).to_have_value("3h")
    assert shop.file.read()[0].every == "2h"
    press(tab, "main", "Save it anyway")
    expect(tab.locator("#state")).to_contain_text("broken")
    assert 'wrapper = "td"' in path.read_text() and 'every = "3h"  # mine\ntolerance = 0.5\n' in path.read_text()


def test_a_rules_page_names_the_pages_that_it_skips(client, shop):
    skipping = replace(shop.rule, dependent=RuleSide(shop.rule.dependent.page, 'li | skip("b.html")'))
    shop.file.edit(shop.rule, skipping)
    shown = client.get(f"/rules/history?rule={Watched(shop.file, skipping, False).key}")
    assert texts(shown, "#pages li:last-child > *") == ["b.html", "Not checked: the wrapper skips it"]


def test_the_preview_has_every_page_of_a_pattern(client, shop):
    query = sides(shop.rule.dependent.page, shop.rule.referenced.page)
    first = client.get(f"/rules/try?{urlencode(query)}")
    assert texts(first, ".pattern a") == ["a.html violated", "b.html violated"]
    frames = [client.get(each.attributes["src"]) for each in LexborHTMLParser(first.text).css("iframe")]
    assert [texts(frame, "[data-revoir-mark=differs]") for frame in frames] == [
        ["Green tea, 5.50 €"],
        ["Green tea, 4.50 €"],
    ]
    second = client.get(LexborHTMLParser(first.text).css(".pattern a")[1].attributes["href"])
    assert texts(second, "li:has(.rule-missing) bdi") == [HOSTILE, "Gift card"]


@pytest.mark.parametrize("is_paused", [False, True])
def test_the_preview_reads_the_page_that_the_check_will(client, user, is_paused):
    with Site() as site:
        site["/all"], site["/mine"] = "<li>Ferns", "<li>Mosses"
        for path in ("/all", "/mine"):
            record_page(user, site.url(path), "<li>Ferns", rendering="<li>Ferns")
        query = urlencode(sides(site.url("/mine"), site.url("/all")))
        stored = client.get(f"/rules/try?{query}&stored=1")
        assert texts(stored, "#verdict") == ["The rule holds"] and "from the archive" in texts(stored, ".source")[0]
        user.change_settings(paused=is_paused)
        for address in (f"/rules/try?{query}&again=1", f"/rules/try?{query}&again=1"):
            live = client.get(address)
            assert texts(live, "#verdict") == ["The rule is violated"] and "live" in texts(live, ".source")[0]
        assert "Mosses" in client.get(f"/rules/marked?{query}&side=dependent").text
        assert site.hits("/mine") == 1
        site["/mine"] = "<li>Ferns"
        assert texts(client.get(f"/rules/try?{query}"), "#verdict") == ["The rule holds"]


def test_a_wrapper_that_finds_nothing_is_saved_only_on_request(tab, shop, manager):
    query = sides(shop.rule.dependent.page, shop.rule.referenced.page, "td")
    tab.goto(manager.link(f"/rules/try?{urlencode(query)}"))
    press(tab, "main", "Accept as a rule")
    expect(tab.get_by_role("alert")).to_contain_text("'td' finds no text")
    assert len(shop.file.read()) == 1
    press(tab, "main", "Save it anyway")
    expect(tab.locator("#state")).to_contain_text("broken")


def test_a_folder_is_set_moved_and_taken_back_only_at_the_server(client, user, tmp_path, monkeypatch):
    with Site() as site:
        rule = Rule("live", RuleSide(site.url("/lab/a"), "li"), RuleSide(site.url("/lab/b"), "li"))
        own, confined = Watched(default_file(user), rule, False), Watched(archive_file(user), rule, True)

        def edit(watched, **fields):
            status = client.post("/rules/edit", urlencode({"rule": watched.key, **fields})).status
            return status, [(folder.url, folder.path) for folder in watched.file.folders()]

        for watched in (own, confined):
            watched.file.add(rule)
        assert edit(own, folder=tmp_path / "none") == (400, [])
        assert edit(own, folder=tmp_path) == (303, [(site.url("/lab/"), str(tmp_path))])
        assert edit(own, site=site.url("/")) == (303, [(site.url("/"), str(tmp_path))])
        assert edit(own, folder="") == (303, [])
        assert edit(confined, folder=tmp_path, fix="yes") == (303, [])
        assert edit(confined, dependent=tmp_path, anyway=1) == (400, [])
        monkeypatch.setattr("revoir.web.guard.access.is_local_client", lambda _: False)
        assert edit(own, folder=tmp_path) == (400, [])
        assert own.file.read() == confined.file.read() == [rule]


def test_a_renamed_rule_keeps_its_history(client, shop):
    shop.file.add(replace(shop.rule, name="taken"))
    client.post("/rules/check", f"rule={shop.key}")
    assert "another rule is named" in client.post("/rules/edit", f"rule={shop.key}&name=taken").text
    page = client.get(client.post("/rules/edit", f"rule={shop.key}&name=Prices").headers["Location"])
    assert texts(page, "h1") == ["Prices"] and len(texts(page, "#history > li > p > strong")) == 1
    assert len(texts(client.get("/rules"), "li > p > strong")) == 1


def test_what_is_forgotten_leaves_the_rule_pages(client, user):
    for name in ("a", "b"):
        record_page(user, f"https://a.test/{name}.html", "".join(f"<li>{one.title}" for one in PAPERS["a"]) + name)
    client.post("/rules/discover", "site=https://a.test/&stored=1")
    query = urlencode(sides("https://a.test/a.html", "https://a.test/b.html") | {"stored": 1})
    views = ["/rules", client.post("/rules/accept", query).headers["Location"]]
    assert "Relational Model" in client.get(views[0]).text and texts(client.get(views[1]), "#pages")
    Revoir(user.home)("forget", "https://a.test/a.html", "--yes")
    assert "Relational Model" not in client.get(views[0]).text and not texts(client.get(views[1]), "#pages")


def test_only_free_entries_of_a_list_can_be_chosen_as_the_same(client, tmp_path):
    (mine := tmp_path / "mine.html").write_text("<li>Oolong<li>Samovar<li>Gift card")
    (full := tmp_path / "all.html").write_text("<ul><li>Oolong<li>Tea urn<li>Voucher</ul>")
    query = urlencode(sides(mine, full) | {"referenced_wrapper": "ul"})
    rule = client.post("/rules/accept", query).headers["Location"].partition("?")[2]
    client.post("/rules/same", f"{rule}&item=Samovar&other=Tea+urn")
    choosing = client.get(f"/rules/same?{rule}&{urlencode({'page': mine, 'item': 'Gift card'})}")
    assert texts(choosing, "#choices bdi") == ["Voucher"]


def test_a_file_whose_name_is_not_utf8_is_shown(client, shop, tmp_path):
    (tmp_path / "shop/z\udcff.html").write_text("<li>Mosses")
    link = LexborHTMLParser(client.get(f"/rules/history?rule={shop.key}").text).css("#pages a")[-1]
    frame = LexborHTMLParser(client.get(link.attributes["href"]).text).css_first("iframe")
    assert texts(client.get(frame.attributes["src"]), "[data-revoir-mark=missing]") == ["Mosses"]
