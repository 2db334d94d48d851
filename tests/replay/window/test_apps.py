"""An app is recorded by a real browser, its servers stop, and the same things are done in the replay window."""

import base64
import hashlib
import itertools
from pathlib import Path
from string import Template
from types import SimpleNamespace

import pytest

from revoir.home.user import User
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.browsers.replayed import ReplayWindow
from tests.support.servers.site import Answer, Site

APP = Path(__file__).with_name("app")
MAIN = "document.querySelector('main').textContent"
OPEN_MENU = "menu.onclick().then(() => document.querySelector('nav').innerText)"
INSTALL = "navigator.serviceWorker.register('/sw.js')"
SERVICE_WORKER = """onfetch = (event) => event.request.url.endsWith("/made")
    && event.respondWith(new Response("<p>Made by the worker", {headers: {"Content-Type": "text/html"}}))"""


def fill(site, api):
    script = (APP / "app.js").read_bytes()
    integrity = "sha256-" + base64.b64encode(hashlib.sha256(script).digest()).decode()
    site["/"] = Template((APP / "index.html").read_text()).substitute(integrity=integrity)
    site["/app.js"], site["/menu.js"], site["/sw.js"] = script, "export const items = 'Sow, water'", SERVICE_WORKER
    site["/api/home"], site["/api/royal"], site["/thanks"] = "Welcome", "Royal fern", "<p>Thank you"
    site["/order"] = Answer(status=303, headers={"Location": "/thanks"})
    cors, numbers = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}, itertools.count(1)
    api["/count"] = lambda request: Answer(str(next(numbers)) if request.method == "POST" else "", headers=cors)


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"))
    with Site("ferns.localhost") as site, Site("api.localhost") as api, RecordedBrowser(user) as live:
        fill(site, api)
        tab = live.open(site.url())
        for script in (OPEN_MENU, *[f"count('{api.origin}')"] * 3, "route('/ferns/royal')"):
            live.evaluate(tab.session, script)
        live.quiet(tab)
        live.act(tab, "document.forms[0].submit()", site.url("/thanks"))
        live.evaluate(tab.session, f"{INSTALL}.then(() => navigator.serviceWorker.ready)")
        live.go(tab, site.url("/made"))
    with ReplayWindow(user, site.url()) as window:
        window.loaded(site.url())
        yield SimpleNamespace(window=window, site=site, api=api)


@pytest.fixture
def window(app):
    app.window.go(app.site.url())
    app.window.ask("ready")
    return app.window


def test_a_script_with_integrity_calls_its_api_and_opens_a_lazy_menu(window):
    assert window.ask(MAIN) == "Welcome"
    assert window.ask(OPEN_MENU) == "Sow, water"


def test_preflighted_posts_with_other_bodies_are_answered_in_order(app, window):
    assert [window.ask(f"count('{app.api.origin}')") for _ in range(3)] == ["1", "2", "3"]
    assert ("inexact", app.api.url("/count")) in window.gaps


def test_a_route_and_a_form_lead_to_their_visits(app, window):
    assert window.ask(f"route('/ferns/royal').then(() => {MAIN})") == "Royal fern"
    window.ask("document.forms[0].submit()")
    window.loaded(app.site.url("/thanks"))
    assert window.ask("document.body.innerText") == "Thank you"
    assert window.window.tabs.place.visit.url == app.site.url("/thanks")


def test_a_route_opens_directly_with_its_relative_scripts(app, window):
    window.go(app.site.url("/ferns/royal"))
    assert window.ask(f"ready.then(() => {MAIN})") == "Royal fern"


def test_a_service_workers_page_replays_and_the_worker_is_not_installed(app, window):
    window.go(app.site.url("/made"))
    assert window.ask("document.body.innerText") == "Made by the worker"
    assert window.ask(f"{INSTALL}.then(() => 'installed', () => 'refused')") == "refused"
