"""Every view under axe-core, in light and dark, and in a narrow window. A new view needs a line in VIEWS."""

import re
from importlib.resources import files
from unittest import mock

import pytest
from axe_playwright_python.sync_playwright import Axe

from revoir.archive.archive import Archive
from revoir.home.error_log import ErrorLog
from revoir.home.mode import THIS_COMPUTER, Modes
from revoir.home.user import User
from revoir.model.addresses.commands import Snapshot
from revoir.model.moments.parsing import parse_moment
from revoir.model.values import DroppedText
from revoir.record.recorder import Recorder
from revoir.search.indexer import catch_up
from revoir.web import responses
from revoir.web.server import Manager
from tests.support.archives import record_page
from tests.support.browsers.chromium import chromium
from tests.support.command import Revoir
from tests.support.servers.manager import Client

URL = "https://a.test/" + "a-long-address" * 12
VIEWS = [
    "/",
    "/?where=visits+more+1",
    "/?where=nonsense+(",
    "/sites",
    "/purge",
    "/purge?free=1kB",
    "/account",
    "/sign-in",
    "/forget",
    "/rules",
    "/rules/try",
    "/transfer",
    "/search",
    "/search?q=ferns",
    "/go?address=%23search=ferns%23",
    "/pages/1",
    "/compare?page=1",
    "/compare?page=1&show=seen",
    "/compare?page=1&show=components",
    "/trails?during=2026",
    "/visits/2/trail",
    "/statistics?during=2026",
    "/statistics/space",
    "/visits/1",
    "/visits/1/gaps",
    "/visits/1/dropped-text",
    f"/web/*/{URL}",
    "/web/*/*",
    "/web/last/https://absent.test/",
    "/sequence?from=2025&to=2027",
    "/past",
    "/setup",
    "/settings",
    "/status",
    "/nowhere",
]
LAYOUTS = {"component.html", "index.html"}  # Checked through the views that extend them.
ELSEWHERE = {"export.html", "no_content.html"}  # Checked in test_transfer.py, where a form and an import lead to them.
ELSEWHERE |= {"rule.html", "rule_same.html"}  # In test_rules.py.
ELSEWHERE |= {"pinned.html"}  # Only the offer of /pages/1, after a form.
ELSEWHERE |= {"unlock.html"}  # Below, since it needs a locked archive.
RULES_OF_COLOUR = ["color-contrast", "link-in-text-block"]


def fill(user):
    visit = None
    for day, url, words in (("01", URL, "shade"), ("02", "https://b.test/", "water"), ("03", URL, "sun")):
        source = f"<link rel=stylesheet href=/s.css><p>Ferns and mosses grow best in the {words}.<img src=gone.png>"
        fields = {"title": "Ferns <b>and</b> mosses", "dwell_seconds": 90, "led_by": visit and visit.uid}
        components = {"https://a.test/s.css": f"p {{ order: {day} }}"}
        visit = record_page(user, url, source, f"202603{day}12", components=components, rendering=source, **fields)
        with Recorder(user) as recorder:
            recorder.dropped_text(DroppedText("Gone", visit.started), visit)
    with Archive.open(user.archive_path) as archive:
        archive.annotations.write_note(1, "A note on ferns")
        archive.annotations.tag([1], ["garden"])
        archive.annotations.pin([1])
        catch_up(archive)
    user.change_settings(paused=True)
    ErrorLog(user).add(["Recording has stopped: the disk is full."])
    Modes(user).enter(THIS_COMPUTER, Snapshot(parse_moment("2026-03-04")))


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"))
    fill(user)
    return user


@pytest.fixture(scope="module")
def manager(user):
    with Manager(user, port=0) as running:
        yield running


def serious_findings(tab, **options):
    """Stored pages are their authors' work, so frames are not entered."""
    options |= {"resultTypes": ["violations"], "iframes": False, "preload": False}
    violations = tab.evaluate("options => axe.run(options).then(results => results.violations)", options)
    serious = (each for each in violations if each["impact"] in ("serious", "critical"))
    return [f"{each['id']}: {node['html'][:200]}" for each in serious for node in each["nodes"][:3]]


def findings(tab, address):
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.emulate_media(color_scheme="light")
    tab.goto(address)
    tab.evaluate(Axe().axe_script)
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    found = serious_findings(tab)
    tab.emulate_media(color_scheme="dark")
    found += [f"dark, {each}" for each in serious_findings(tab, runOnly=RULES_OF_COLOUR)]
    tab.set_viewport_size({"width": 375, "height": 700})
    if excess := tab.evaluate("Math.max(0, document.body.scrollWidth - innerWidth)"):
        found.append(f"{excess} px wider than a narrow window")
    return found


def test_no_view_has_a_serious_finding(manager):
    with chromium() as browser:
        tab = browser.new_page(reduced_motion="reduce")
        tab.goto(manager.link())
        found = [
            f"{view}: {each}" for view in VIEWS for each in findings(tab, f"http://127.0.0.1:{manager.port}{view}")
        ]
        assert not found, "\n".join(found)
        tab.evaluate("document.querySelector('h1').style.color = '#333'")
        assert serious_findings(tab, runOnly=RULES_OF_COLOUR), "grey on black went unnoticed"


def test_the_page_of_a_locked_archive(tmp_path):
    Revoir(tmp_path, REVOIR_PASSPHRASE="correct horse battery")("encrypt")
    with Manager(User(tmp_path), 0, unattended=True) as locked, chromium() as browser:
        tab = browser.new_page()
        assert not findings(tab, locked.link())
        assert tab.inner_text("h1") == "Your archive is locked"


def test_every_template_is_among_the_views(user, manager):
    client = Client(manager.port, user.token())
    with mock.patch.object(responses._templates, "get_template", wraps=responses._templates.get_template) as loading:
        for view in VIEWS:
            reply = client.navigate(view)
            if "Location" in reply.headers:
                reply = client.navigate(reply.headers["Location"])
            assert reply.status < 500, view
    templates = files("revoir.web").joinpath("templates").iterdir()
    views = {each.name for each in templates if re.search(r"{% extends ", each.read_text("utf-8"))}
    assert views - LAYOUTS - ELSEWHERE - {call.args[0] for call in loading.call_args_list} == set()
