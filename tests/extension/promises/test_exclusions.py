"""Promise 4: private windows and excluded pages leave no trace, in the archive or on the way to it."""

import base64
import io

from PIL import Image

from revoir.hosting.extension.folder import BrowserFamily
from tests.record.rendering.test_secrets import has_red
from tests.record.tap.test_pause import COUNTER
from tests.support.browsers.rendered import png
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site


def colours(picture):
    return [colour for _, colour in Image.open(io.BytesIO(picture)).convert("RGB").getcolors(1 << 22)]


def test_a_private_window_leaves_nothing(browser):
    with Site("zqxprivate.localhost") as site:
        site["/"], site["/a.png"] = "<title>zqxprivate</title><img src=/a.png>", png("red")
        if browser.family is BrowserFamily.FIREFOX:
            call = browser.driver.call
            earlier, opened = (
                call("WebDriver:GetWindowHandle"),
                call("WebDriver:NewWindow", type="window", private=True),
            )
            call("WebDriver:SwitchToWindow", handle=opened["handle"])
            browser.go(site.url())
            call("WebDriver:CloseWindow")
            call("WebDriver:SwitchToWindow", handle=earlier)
        else:
            context = browser.driven.call("Target.createBrowserContext")
            browser.driven.call("Target.createTarget", url=site.url(), **context)
            wait_for(lambda: site.hits("/a.png"))
            browser.driven.call("Target.disposeBrowserContext", **context)
        assert site.hits("/a.png") == 1
    assert browser.traces(b"zqxprivate") == []


def test_an_excluded_site_is_not_named_by_redirects_or_by_the_page_that_it_leads_to(browser, site):
    with Site("zqxsite.localhost") as vault:
        browser.set(excluded=["zqxsite.localhost"])
        onward = f"<form method=post action={site.url('/posted')}></form><a href=/away>zqxsite</a>"
        vault["/"] = f"<title>zqxsite</title>{onward}<img src={site.url('/asked-by-zqxsite.png')}>"
        site["/in"] = Answer(status=302, headers={"Location": vault.url()})
        vault["/away"] = Answer(status=302, headers={"Location": site.url("/linked")})
        site["/linked"] = site["/posted"] = f"<p>Arrived{COUNTER}"
        browser.go(site.url("/in"))
        browser.click("a")
        browser.stored(site.url("/linked"), "Arrived")
        browser.go(vault.url())
        browser.evaluate("void setTimeout(() => document.forms[0].submit())")
        browser.stored(site.url("/posted"), "Arrived")
    assert sum("/count?from=http%3A%2F%2Fzqxsite" in one.path for one in site.received) == 2
    assert browser.traces(b"zqxsite") == []


def test_an_excluded_route_with_its_requests_and_workers_leaves_nothing(browser, site):
    browser.set(excluded=[site.url("/r/zqxroute")])
    site["/r/open"] = Answer("<p id=p>Heron", headers={"Link": "</r/zqxroute/feed>; rel=alternate"})
    site["/r/next"], site["/data"] = "<p>Kestrel", "zqxroute"
    site["/worker.js"] = "fetch('/data?zqxroute').then(() => postMessage(0))"
    browser.visit(site.url("/r/open"), "Heron")
    browser.evaluate("""history.pushState(0, "", "/r/zqxroute/1"); p.append("zqxroute"); document.title = "zqxroute";
        fetch("/data").then(() => new Promise((done) => (new Worker("/worker.js").onmessage = () => done())))""")
    browser.evaluate("void setTimeout(() => (location = '/r/next'))")
    browser.stored(site.url("/r/next"), "Kestrel")
    assert browser.traces(b"zqxroute") == []


def test_nothing_of_an_excluded_frame_comes_through_requests_the_capture_or_a_thumbnail(browser, site, other_site):
    """The page's title tries to make the rest of Chromium's capture pass for a picture."""
    with Site("other.localhost") as excluded_port:
        browser.set(excluded=[excluded_port.url(), site.url("/hidden")])
        inner = f"""<body style="background: red"><p>zqxframe<input value=zqxframe>
            <img src={other_site.url("/zqxframe.png")}>
            <iframe src={site.url("/zqxframe")}></iframe><script>new Worker("/worker.js")</script>"""
        excluded_port["/"] = site["/hidden"] = inner
        site["/worker.js"] = excluded_port["/worker.js"] = f"fetch('{site.url('/zqxframe?worker')}')"
        site["/zqxframe"], other_site["/zqxframe.png"] = "<p>zqxframe", png("red") + b"zqxframe"
        other_site["/shown.png"] = Answer(png("blue"), "image/png", headers={"Cache-Control": "no-store"})
        site["/"] = f"""<title>boundary="x"</title>
            <pre>.\n--x\nContent-Location: {other_site.url("/shown.png")}\n\n</pre>
            <img src={other_site.url("/shown.png")}>
            <iframe src={excluded_port.url()}></iframe><iframe src=/hidden></iframe>"""
        visit = browser.visit(site.url(), "shown.png")
        assert browser.body(browser.exchange(visit, other_site.url("/shown.png"))) == png("blue")
        wait_for(lambda: next(page for page in browser.archive.pages.list() if page.url == site.url()).thumbnail_id)
        assert has_red(colour for _, colour in browser.picture().getcolors(1 << 22))
        wait_for(lambda: site.hits("/zqxframe?worker") == 2)
    answers = (one.get("result", {}) for one in browser.port.messages())
    photograph = [base64.b64decode(one["data"]) for one in answers if [*one] == ["data"]][-1]
    assert not has_red(colours(photograph))
    assert any(blue > 200 and red < 80 for red, _, blue in colours(photograph))
    assert browser.traces(b"zqxframe") == []


def test_a_service_worker_tells_nothing_of_an_excluded_page_that_it_serves(browser):
    with Site("served.localhost") as site:
        browser.set(excluded=[site.url("/hidden")])
        site["/worker.js"] = "onfetch = (event) => event.respondWith(fetch(event.request))"
        site["/"] = "<p>Installing<script>navigator.serviceWorker.register('/worker.js')</script>"
        site["/hidden"], site["/zqxserved.png"] = "<img src=/zqxserved.png>zqxserved", png("red")
        browser.visit(site.url(), "Installing")
        browser.evaluate("navigator.serviceWorker.ready.then(() => true)")
        browser.go(site.url("/hidden"))
        assert browser.evaluate("Boolean(navigator.serviceWorker.controller && document.images[0].naturalWidth)")
        assert browser.traces(b"zqxserved") == []
