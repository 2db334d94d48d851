"""With "Record everything", Chromium's debugger gives every body, and the tab is recorded as ever when it goes."""

import gzip
import re
from collections import Counter
from unittest import mock
from urllib.parse import urljoin

import pytest
from playwright.sync_api import sync_playwright

from revoir.model.gaps import Cause
from revoir.model.values import Via
from tests.extension.test_visits import leader
from tests.support.browsers.everyday import EverydayChromium
from tests.support.browsers.rendered import png
from tests.support.browsers.running import Installation
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site
from tests.support.servers.socket_site import echo, received, socket_site

NO_STORE = {"Cache-Control": "no-store", "Access-Control-Allow-Origin": "*"}
OVERHEAR = """(() => {
  const { stringify } = JSON;
  const { attach } = chrome.debugger;
  [globalThis.sent, globalThis.tried] = [[], new Set()];
  chrome.debugger.attach = (tab, version) => (tried.add(tab.tabId), attach(tab, version));
  JSON.stringify = (value, ...rest) => (sent.push(stringify(value)), stringify(value, ...rest));
})()"""


class Browser(EverydayChromium):
    """It acts through the extension. A test's own debugger in a tab would hold back ours while a page is on its way."""

    def _start(self, extension):
        super()._start(extension)
        self._worker = self.driven.attach(wait_for(self.background)["targetId"])
        wait_for(lambda: self.in_extension("Boolean(globalThis.chrome?.tabs)"))
        self.in_extension(OVERHEAR)

    def in_extension(self, expression):
        return self.driven.evaluate(self._worker, expression)

    def open(self, url):
        self.tab_id = self.in_extension(f"chrome.tabs.create({{url: {url!r}}}).then((tab) => tab.id)")

    def go(self, url):
        self.in_extension(f"chrome.tabs.update({self.tab_id}, {{url: {url!r}}})")

    def run(self, script):
        target = f"target: {{tabId: {self.tab_id}}}, world: 'MAIN', injectImmediately: true"
        return self.in_extension(f"chrome.scripting.executeScript({{{target}, func: () => {script}}})")[0].get("result")

    def has_debugger(self):
        return True in self.in_extension("""Promise.all([...tried].map((tabId) =>
            chrome.debugger.sendCommand({tabId}, "Page.getFrameTree").then(() => true, () => false)))""")

    def once_attached(self, answer):
        """A site on loopback can answer sooner than any on the web."""
        return lambda _: wait_for(self.has_debugger) and answer

    def sent(self):
        return "".join(self.in_extension("sent.splice(0)"))


@pytest.fixture(scope="module")
def everyday(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("everything")) as browser:
        yield browser


@pytest.fixture
def outside(browser, other_site):
    """The visit in a new tab to a site that is not listed, once no tab has the debugger."""
    other_site["/outside"] = "<p>Outside <a href=/away>Away</a>"
    browser.user.change_settings(record_everything="page.localhost", excluded="bank.localhost page.localhost/vault")
    browser.open(other_site.url("/outside"))
    yield browser.stored(other_site.url("/outside"), "Outside")
    browser.in_extension(
        "chrome.tabs.query({url: 'http://*/*'}).then((tabs) => chrome.tabs.remove(tabs.map((tab) => tab.id)))"
    )


@pytest.fixture
def app(browser, site, outside):
    """The visit to a listed page, whose `ask(path)` shows what it is answered."""
    page = """<p>App<script>ask = async (path) => {
      const text = await (await fetch(path)).text();
      return (document.body.appendChild(document.createElement("p")).textContent = text);
    }</script>"""
    site["/app"] = browser.once_attached(unstored(page, "text/html"))
    site["/echo"] = lambda request: unstored(f"Answer {request.path.partition('?')[2]}", "text/plain")
    return browser.visit(site.url("/app"), "App")


def ask(browser, visit, word):
    """Gives the body that is stored, or else the cause of its gap."""
    assert browser.run(f"ask('/echo?{word}')") == f"Answer {word}"
    exchange = browser.exchange(visit, urljoin(visit.url, f"/echo?{word}"))
    return exchange.error.cause if exchange.error else browser.body(exchange)


def unstored(body, media_type="application/json", **headers):
    return Answer(body, media_type, headers=NO_STORE | headers)


def serve_app(site, other_site):
    """Nothing of it may be cached. Gives the bodies by URL."""
    far = other_site.origin
    script = """Promise.all([fetch("/data"), fetch("/sum", {method: "POST", body: "1+2"})].map(
      async (answer) => (await answer).text())).then((texts) => (out.textContent = `Got ${texts.join(" and ")}`));
      new Worker("/worker.js"); navigator.sendBeacon("/seen", "x"); // é"""
    page = f"""<meta charset=utf-8><link rel=stylesheet href={far}/a.css><p id=out>Café</p><img src={far}/a.png>
    <iframe src={far}/frame></iframe><script src={far}/a.js></script>"""
    served = {
        (site, "/"): (page.encode(), "text/html"),
        (site, "/data"): (b"[7]", "application/json"),
        (site, "/sum"): (b"3", "application/json"),
        (site, "/seen"): (b"", "text/plain"),
        (site, "/worker.js"): (b"fetch('/of-worker').then((answer) => answer.text())", "text/javascript"),
        (site, "/of-worker"): (b"\xff\x00", "application/octet-stream"),
        (other_site, "/a.css"): (b"p { color: RED }", "text/css"),
        (other_site, "/a.png"): (png("red"), "image/png"),
        (other_site, "/a.js"): (script.encode(), "text/javascript; charset=utf-8"),
        (other_site, "/frame"): (b"<script>fetch('/of-frame').then((answer) => answer.text())</script>", "text/html"),
        (other_site, "/of-frame"): (b"[8]", "application/json"),
    }
    for (server, path), (body, media_type) in served.items():
        server[path] = unstored(body, media_type)
    site["/"] = unstored(gzip.compress(page.encode()), "text/html", **{"Content-Encoding": "gzip"})
    return {server.url(path): body for (server, path), (body, _) in served.items()}


def assert_whole(browser, visit, bodies, *sites):
    found = {url: browser.exchange(visit, url) for url in bodies}
    assert {url: (browser.body(one) or b"", one.error) for url, one in found.items()} == {
        url: (body, None) for url, body in bodies.items()
    }
    stored = Counter(one.exchange.url for one in browser.archive.visits.components(visit.id))
    asked = Counter(site.url(request.path) for site in sites for request in site.received)
    assert {url: (stored[url], asked[url]) for url in bodies} == dict.fromkeys(bodies, (1, 1))
    assert [one.via for one in browser.visits(visit.url)] == [Via.EXTENSION]


@pytest.mark.parametrize("way", ["address", "link", "redirect", "middle click"])
def test_the_first_page_of_a_listed_site_has_every_body_exactly_and_once(browser, site, other_site, outside, way):
    bodies = serve_app(site, other_site)
    site["/"] = browser.once_attached(site.routes["/"])
    other_site["/away"] = Answer(status=302, headers={"Location": site.url()})
    assert not browser.has_debugger()
    if way == "address":
        browser.go(site.url())
    else:
        browser.run(f"(document.links[0].href = {'/away' if way == 'redirect' else site.url()!r})")
    if way == "middle click":
        targets = browser.driven.call("Target.getTargets")["targetInfos"]
        [target] = [one["targetId"] for one in targets if one["url"] == outside.url]
        with mock.patch.object(browser.tab, "session", browser.driven.attach(target)):
            browser.click("a", "middle")
    elif way != "address":
        browser.run("document.links[0].click()")
    visit = browser.stored(site.url(), "Got [7] and 3")
    assert_whole(browser, visit, bodies, site, other_site)
    assert way == "address" or leader(browser, visit) == outside.id


def test_the_replay_window_runs_a_page_whose_servers_have_stopped(browser, site, other_site, outside):
    bodies = serve_app(site, other_site)
    site["/"] = browser.once_attached(site.routes["/"])
    assert_whole(browser, browser.visit(site.url(), "Got [7] and 3"), bodies, site, other_site)
    for server in (site, other_site):
        server.stop()
    with sync_playwright() as playwright, Installation(browser.folder, playwright).replaying(site.url()) as page:
        # A locator would wait for ever for a frame that was on its way as Playwright attached.
        page.wait_for_function("document.querySelector('#out')?.textContent === 'Got [7] and 3'")
        assert page.evaluate("fetch('/sum', {method: 'POST', body: '1+2'}).then((answer) => answer.text())") == "3"


def test_a_page_keeps_its_environment_and_the_storage_that_it_found(browser, site, outside):
    browser.user.change_settings(excluded="")
    page = unstored(b"<p>Stored<script>localStorage.modules = 'editor'</script>", "text/html")
    site["/"], site["/next"] = browser.once_attached(page), page
    browser.visit(site.url(), "Stored")
    visit, starts = browser.visit(site.url("/next"), "Stored"), browser.archive.starts
    [found] = wait_for(lambda: starts.storage(visit.id).items, 30)
    assert (found.key, found.value, starts.environment(outside.id).color_scheme) == ("modules", "editor", "light")


def test_after_a_page_of_the_browsers_own_the_first_parts_come_from_the_pages_copies(
    browser, site, other_site, outside
):
    """The browser refuses the debugger until its own page has gone."""
    bodies = serve_app(site, other_site)
    del site.routes["/"].headers["Cache-Control"]
    other_site["/a.js"] = browser.once_attached(other_site.routes["/a.js"])
    with browser.new_tab():
        browser.tab.go("chrome://version")
        browser.tab.go(site.url())
        visit = browser.stored(site.url(), "Got [7] and 3")
        del bodies[other_site.url("/frame")], bodies[other_site.url("/of-frame")]
        assert_whole(browser, visit, bodies, site, other_site)


def test_a_source_that_came_before_the_debugger_is_a_gap_until_the_page_is_reloaded(browser, site, outside):
    site["/"] = unstored("<p>Private", "text/html")
    with browser.new_tab():
        browser.tab.go("chrome://version")
        browser.tab.go(site.url())
        first = browser.stored(site.url(), "Private")
        assert browser.archive.visits.source(first.id).error.cause is Cause.MISSED
        browser.tab.call("Page.reload")
        again = browser.stored(site.url(), "Private", {first.id})
        assert browser.body(browser.archive.visits.source(again.id)) == b"<p>Private"


def test_the_debugger_goes_with_the_site_and_comes_back_with_it(browser, site, other_site, app):
    site["/form"] = "<form method=post action=/sent><input name=q value=1></form>Form"
    site["/sent"] = unstored("<p>Grüße".encode("latin-1"), "text/html; charset=iso-8859-1")
    browser.visit(site.url("/form"), "Form")
    browser.run("document.forms[0].submit()")
    source = browser.archive.visits.source(browser.stored(site.url("/sent"), "Grüße").id)
    assert (browser.body(source), source.error) == ("<p>Grüße".encode("latin-1"), None)
    site["/kept"] = f"<p>Kept<iframe src=/app></iframe><a href={other_site.url('/outside')}>Out</a>"
    site["/app"] = "<script>top.ask = (path) => fetch(path).then((answer) => answer.text())</script>"
    kept = browser.visit(site.url("/kept"), "Kept")
    browser.run("document.links[0].click()")
    wait_for(lambda: not browser.has_debugger())
    assert leader(browser, wait_for(lambda: browser.visits(other_site.url("/outside"))[1:])[0]) == kept.id
    browser.run("history.back()")
    again = browser.stored(site.url("/kept"), "Kept", {kept.id})
    assert ask(browser, again, "back") == b"Answer back"


def test_a_cancelled_banner_leaves_the_visit_going_on_until_the_list_changes(browser, site, app):
    assert ask(browser, app, "before") == b"Answer before"
    tab = f"{{tabId: {browser.tab_id}}}"  # No banner is drawn with no screen.
    browser.in_extension(
        f"chrome.debugger.detach({tab}).then(() => chrome.debugger.onDetach.dispatch({tab}, 'canceled_by_user'))"
    )
    browser.run("history.pushState(0, '', '#top')")
    assert ask(browser, app, "after") is Cause.NOT_GIVEN
    assert not browser.has_debugger()
    browser.user.change_settings(record_everything="page.localhost shop.localhost")
    wait_for(browser.has_debugger)
    assert ask(browser, app, "again") == b"Answer again"
    assert browser.stored(app.url, "Answer again").id == app.id


def test_nothing_of_an_excluded_site_or_path_crosses_the_port(browser, site, other_site, outside):
    with Site("bank.localhost") as bank:
        far = other_site.origin
        inner = f"""<iframe src={far}/secret-frame></iframe><script>
        const script = new Blob(["fetch('{far}/secret-of-worker').then(() => postMessage(0))"]);
        new Worker(URL.createObjectURL(script)).onmessage = () =>
          fetch("{far}/secret-call").then(() => top.postMessage(0, "*"))</script>"""
        bank["/secret"] = site["/vault/secret"] = Answer(inner, headers={"Set-Cookie": "secret=1"})
        bank["/secret-data"] = unstored("secret", **{"Set-Cookie": "secret=2"})
        for path in ("/secret-call", "/secret-of-worker", "/secret-frame"):
            other_site[path] = unstored("secret", "text/html")
        site["/moved"] = Answer(status=302, headers={"Location": bank.url("/secret-data")})
        site["/open"] = unstored("[1]")
        # The page's own markup is recorded, so it does not spell the addresses out.
        page = f"""<p id=out></p><script>const bank = "{bank.origin}/sec" + "ret"; let left = 2;
        for (const src of [bank, "/vault/sec" + "ret"])
          document.body.appendChild(document.createElement("iframe")).contentWindow.location = src;
        onmessage = async () => {{
          if (--left) return;
          for (const url of [bank + "-data", "/moved", "/open"]) await (await fetch(url)).text();
          document.body.append("All " + "done");
        }}</script>"""
        site["/"] = browser.once_attached(unstored(page, "text/html"))
        browser.sent()
        visit = browser.visit(site.url(), "All done")
        assert browser.body(browser.exchange(visit, site.url("/open"))) == b"[1]"
        assert browser.exchange(visit, site.url("/moved")).status == 302
        browser.go(bank.url("/secret"))
        wait_for(lambda: not browser.has_debugger())
        browser.visit(other_site.url("/outside"), "Outside")
    sent = browser.sent()
    assert "Network.responseReceived" in sent
    assert [sent[found.start() - 200 : found.end() + 50] for found in re.finditer("secret", sent)] == []


def test_a_pause_takes_the_debugger_away_and_what_came_in_it_stays_out(browser, site, app):
    browser.user.change_settings(paused=True)
    wait_for(lambda: not browser.has_debugger())
    browser.sent()
    browser.run("ask('/echo?unrecorded')")
    assert "unrecorded" not in browser.sent()
    browser.user.change_settings(paused=False)
    wait_for(browser.has_debugger)
    assert ask(browser, app, "resumed") == b"Answer resumed"
    assert browser.stored(app.url, "resumed").id == app.id
    assert "unrecorded" not in "".join([*browser.states(app), *browser.exchanges(app)])


def test_frames_and_workers_never_wait_for_a_host_that_is_frozen_or_gone(browser, site, other_site, app):
    site["/worker.js"], other_site["/frame"] = "postMessage(0)", "<script>parent.postMessage(0, '*')</script>"
    starts = f"""new Promise((done) => (new Worker("/worker.js").onmessage = () => {{
      onmessage = () => done("started");
      document.body.appendChild(document.createElement("iframe")).src = "{other_site.url("/frame")}";
    }}))"""
    host = browser.host()
    host.suspend()
    try:
        assert browser.run(starts) == "started"
    finally:
        host.kill()
    assert browser.run(starts) == "started"
    wait_for(lambda: (new := browser.host()) and new != host)
    wait_for(browser.has_debugger)
    assert ask(browser, app, "later") == b"Answer later"


def test_a_sockets_messages_are_stored_but_not_an_excluded_frames(browser, site, app):
    say = "new Promise((ok) => { const s = new WebSocket('%s'); s.onopen = () => s.send('%s'); s.onmessage = ok })"
    with socket_site(echo) as url:
        browser.run(f"{say % (url, 'Hello')}.then(() => 0)")
        wait_for(lambda: received(browser.archive) == ["Hello"])
        site["/vault"] = f"<script>{say % (url + '/statement', 'Balance')}.then(() => parent.done())</script>"
        frame = "document.body.append(Object.assign(document.createElement('iframe'), {src: '/vault'}))"
        browser.run(f"new Promise((ok) => {{ done = ok; {frame} }})")
        assert ask(browser, app, "last") == b"Answer last"
    sent = browser.sent()
    assert "Hello" in sent and "Balance" not in sent and "/statement" not in sent


def test_all_stands_for_every_site(browser, other_site, outside):
    other_site["/data"] = unstored("[1]")
    browser.user.change_settings(record_everything="all")
    wait_for(browser.has_debugger)
    browser.run("fetch('/data').then((answer) => answer.text())")
    assert browser.body(browser.exchange(outside, other_site.url("/data"))) == b"[1]"
    browser.user.change_settings(record_everything="")
    wait_for(lambda: not browser.has_debugger())


def test_a_tab_that_gets_a_new_id_leaves_nothing_under_its_old_one(browser, site):
    site["/"] = "<p>Calm"
    browser.open(site.url())
    browser.stored(site.url(), "Calm")
    note = f"chrome.storage.session.get('tab-{browser.tab_id}')"
    assert browser.in_extension(note)
    browser.in_extension(f"chrome.tabs.onReplaced.dispatch(2 ** 31 - 1, {browser.tab_id})")
    wait_for(lambda: not browser.in_extension(note))
