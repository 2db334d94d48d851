"""From a hand-kept site to one rule that is discovered, watched live, dated, and fixed in the site's files."""

import json
from queue import Queue

from playwright.sync_api import expect

from revoir.home.watching import change_watch_settings
from revoir.model.moments import now, rfc3339
from revoir.web.server import Manager
from tests.support.browsers.chromium import chromium
from tests.support.command import Revoir
from tests.support.servers.lab_site import PAPERS
from tests.support.servers.site import Answer, Site

PATIENCE = 60_000
MEMBERS = {"a": "Mara Quill", "b": "Tomas Reyes", "c": "Lena Brandt"}
PHONES = {"a": "020 7946 0101", "b": "020 7946 0102", "c": "020 7946 0104"}
NEW_PAPER = "Mara Quill. <b>Sketching Large Graphs in One Pass</b>. VLDB (2021)"


def write_site(folder):
    """The front page repeats each member's contact line and reading, in a style of its own."""
    (folder / "people").mkdir(parents=True)
    front = ["<title>Example Lab</title><h1>Example Lab</h1>\n<div id=members>"]
    for letter, name in MEMBERS.items():
        papers = PAPERS[letter][:4]
        own = [f"<LI>{' and '.join(one.authors)}. <b>{one.title}</b>. {one.venue} ({one.year})" for one in papers]
        lines = [f"<title>{name}</title><a href=../index.html>Home</a><h1>{name}</h1>", "<UL>"]
        lines += [f"<LI>{name}, tel. {PHONES[letter]}", *own, "</UL>", f"<p>{name} joined us for the tea."]
        (folder / f"people/{letter}.html").write_text("\r\n".join(lines), "utf-8")
        front += [f"<h2><a href=people/{letter}.html>{name}</a></h2>", "<ul>", f"  <li>{name}, tel. {PHONES[letter]}"]
        front += [f'  <li>{", ".join(one.authors)}: "{one.title}", <i>{one.venue}</i>, {one.year}.' for one in papers]
        front.append("</ul>")
    (folder / "index.html").write_text("\n".join([*front, "</div>\n"]), "utf-8")


def publish(folder, site):
    for path in folder.rglob("*.html"):
        site[f"/{path.relative_to(folder).as_posix()}"] = lambda _, path=path: Answer(path.read_bytes())
    site["/"] = site.routes["/index.html"]


def change(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def press(tab, name, within="main"):
    with tab.expect_navigation():
        tab.locator(within).get_by_role("button", name=name, exact=True).click()


def discover_and_accept(tab, manager, site, folder):
    """Returns the path of the rule's page."""
    tab.goto(manager.link("/rules"))
    tab.get_by_label("Site", exact=True).fill(site.url())
    tab.get_by_role("button", name="Discover").click()
    expect(tab.locator("#candidate-1")).to_contain_text("people/*.html in ", timeout=PATIENCE)
    expect(tab.locator("#candidate-1")).to_contain_text("15 items matched on 3 pages")
    press(tab, "Accept", "#candidate-1")
    tab.get_by_text("Edit the rule…").click()
    tab.get_by_label("comes from this folder").fill(str(folder))
    press(tab, "Save")
    expect(tab.locator("#state")).to_contain_text("holds")
    return tab.evaluate("location.pathname + location.search")


def test_one_rule_does_the_whole_job(user, tmp_path):
    write_site(folder := tmp_path / "public")
    alerts = Queue()
    with Site() as site, Site() as hook, chromium() as browser:
        publish(folder, site)
        hook["/"] = lambda received: alerts.put(json.loads(received.body)) or Answer("ok")
        change_watch_settings(user, webhook=hook.url())
        tab = browser.new_page()
        tab.set_default_timeout(PATIENCE)
        with Manager(user, port=0) as manager:  # It does not watch, so no check can fall between the two changes.
            rule_page = discover_and_accept(tab, manager, site, folder)

        changed = rfc3339(now())
        change(folder / "people/a.html", "</UL>", f"<LI>{NEW_PAPER}\r\n</UL>")
        change(folder / "people/c.html", "0104", "0999")
        with Manager(user, port=0, everyone=True) as manager:
            alert = alerts.get(timeout=PATIENCE / 1000)
            paper, phone = alert["faults"]
            assert (alert["event"], paper["page"]) == ("violated", site.url("/people/a.html"))
            assert "Sketching Large Graphs" in paper["text"] and "differs_from" not in paper
            assert "0999" in phone["text"] and "0104" in phone["differs_from"]
            assert changed <= alert["since"]["time"] <= alert["time"] and alert["since"]["before"]
            tab.goto(manager.link(rule_page))
            for found in ("#missing", "#differs"):
                expect(tab.locator(found).get_by_role("link", name="before")).to_be_visible()

            said = Revoir(user.home)("rules", "fix", "--apply", expect=1).stderr.decode()
            assert "Added 1 item" in said and "conflict" in said.lower() and "0999" in said
            front = (folder / "index.html").read_text("utf-8")
            assert [front.count(text) for text in ("Sketching Large Graphs", "0104", "0999")] == [1, 1, 0]

            alert = alerts.get(timeout=PATIENCE / 1000)
            assert (alert["event"], alert["faults"], alert["left"]) == ("repaired", [paper], [phone])
            tab.reload()
            expect(tab.locator("#missing")).to_have_count(0)
            expect(tab.locator("#differs mark")).to_contain_text(["0999", "0104"])
        assert alerts.empty()
