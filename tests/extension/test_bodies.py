"""Which bodies each browser gives, and that getting them costs the origin no request beyond the one allowed."""

import gzip
import threading
from collections import Counter

import pytest
from PIL import ImageFont

from revoir.formats.exporting.selection import SignedIn
from revoir.hosting.extension.folder import BrowserFamily
from revoir.model.gaps import Cause
from tests.end_to_end.harbour import FILES
from tests.support.browsers.rendered import png
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

FONT = ImageFont.load_default(12).font_bytes
NO_STORE = {"Cache-Control": "no-store", "Access-Control-Allow-Origin": "*"}
FRESH = {"Cache-Control": "max-age=600", "Access-Control-Allow-Origin": "*"}


@pytest.fixture
def is_firefox(browser):
    return browser.family is BrowserFamily.FIREFOX


def asked(*sites):
    return Counter(request.path for site in sites for request in site.received if request.path != "/favicon.ico")


def cause(exchange):
    return exchange.error and exchange.error.cause


def test_what_a_page_may_keep_in_its_cache_comes_exactly_and_is_asked_for_once(browser, site):
    bodies = {"/a.css": b"p { color: RED }", "/a.js": b"fetch('/a.json')", "/a.json": b"[1]", "/a.png": png("red")}
    site["/"] = "<link rel=stylesheet href=/a.css><script src=/a.js></script><img src=/a.png><p>Loaded"
    for path, body in bodies.items():
        site[path] = body
    site["/a.js"] = Answer(gzip.compress(bodies["/a.js"]), "text/javascript", headers={"Content-Encoding": "gzip"})
    visit = browser.visit(site.url(), "Loaded")
    found = {path: browser.exchange(visit, site.url(path)) for path in bodies}
    assert {path: (browser.body(one), one.error) for path, one in found.items()} == {
        path: (body, None) for path, body in bodies.items()
    }
    assert set(asked(site).values()) == {1}
    seen_by_page = browser.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert sorted(url for url in seen_by_page if "favicon" not in url) == sorted(map(site.url, bodies))


def test_what_is_never_cached_is_kept_as_far_as_the_browser_allows(browser, site, other_site, is_firefox):
    served = {
        "/far.css": (b"@font-face { font-family: F; src: url(far.ttf) } p { font-family: F }", "text/css"),
        "/far.png": (png("red"), "image/png"),
        "/wide.png": (png("green"), "image/png"),
        "/far.ttf": (FONT, "font/ttf"),
        "/far.js": (b"fetch('/data'); fetch('/sent', {method: 'POST', body: 'x'})", "text/javascript"),
    }
    for path, (body, media_type) in served.items():
        other_site[path] = Answer(body, media_type, headers=NO_STORE)
    far = other_site.origin
    page = f"""<link rel=stylesheet href={far}/far.css><script src={far}/far.js></script><img src={far}/far.png>
    <img src={far}/unused.png srcset="{far}/wide.png 1x"><p>Loaded"""
    site["/"] = Answer(page, headers=NO_STORE)
    site["/data"] = site["/sent"] = Answer("[1]", "application/json", headers=NO_STORE)
    visit = browser.visit(site.url(), "Loaded")
    urls = [*map(other_site.url, served), *map(site.url, ("/", "/data", "/sent"))]
    found = {"/" + url.split("/")[3]: browser.exchange(visit, url) for url in urls}
    lacking = dict.fromkeys(("/", "/data", "/sent", "/far.js"), Cause.NOT_GIVEN)
    expected = {} if is_firefox else lacking | {"/far.css": Cause.REWRITTEN, "/far.ttf": Cause.REFETCHED}
    assert {path: cause(one) for path, one in found.items() if one.error} == expected
    for path in served if is_firefox else ("/far.png", "/wide.png", "/far.ttf"):
        assert browser.body(found[path]) == served[path][0]
    assert b"@font-face" in browser.body(found["/far.css"])
    assert asked(site, other_site) == Counter([*found, *["/far.ttf"] * (not is_firefox)])

    again = browser.visit(site.url(), "Loaded")
    browser.exchange(again, other_site.url("/far.ttf"))
    assert other_site.hits("/far.ttf") <= 2 + (not is_firefox), "This tab has had it."
    if not is_firefox:
        with browser.new_tab():
            browser.exchange(browser.visit(site.url(), "Loaded"), other_site.url("/far.ttf"))
        assert other_site.hits("/far.ttf") == 3 + 2, "The site must not learn that the archive has it."


def test_nothing_is_fetched_that_the_page_was_kept_from_loading(browser, site, other_site):
    """As webmail keeps a message from loading its sender's pictures."""
    far = other_site.origin
    page = f"""<link rel=stylesheet href={far}/a.css><p style="background: url({far}/a.png)">Loaded
    <svg><image href={far}/b.png /><use href={far}/c.svg#x /></svg>"""
    site["/"] = Answer(page, headers={"Content-Security-Policy": "default-src 'self' 'unsafe-inline'"})
    visit = browser.visit(site.url(), "Loaded")
    found = [browser.exchange(visit, other_site.url(path)) for path in ("/b.png", "/c.svg")]
    assert not any(one.body for one in [*found, *browser.exchanges(visit).values()] if one.url.startswith(far))
    assert not asked(other_site)


def test_a_page_that_a_service_worker_makes_up_does_not_get_the_servers_source(browser, site):
    site["/worker.js"] = """oninstall = () => skipWaiting();
    onfetch = (event) => event.respondWith(new Response("<p>Made up", {headers: {"Content-Type": "text/html"}}))"""
    site["/"] = "<p>Installing<script>navigator.serviceWorker.register('/worker.js')</script>"
    browser.visit(site.url(), "Installing")
    browser.evaluate("navigator.serviceWorker.ready.then(() => true)")
    visit = browser.visit(site.url(), "Made up")
    assert browser.body(browser.archive.visits.source(visit.id)) in (None, b"<p>Made up")


def test_a_second_page_gets_what_the_browser_took_from_memory(browser, site, other_site):
    bodies = {"/a.css": b"p { background: url(back.png) }", "/a.png": png("red"), "/back.png": png("blue")}
    for path, body in bodies.items():
        other_site[path] = Answer(body, "text/css" if path.endswith("css") else "image/png", headers=FRESH)
    for path in ("/first", "/second"):
        site[path] = (
            f"<link rel=stylesheet href={other_site.url('/a.css')}><img src={other_site.url('/a.png')}><p>Loaded"
        )
        visit = browser.visit(site.url(path), "Loaded")
        found = {path: browser.body(browser.exchange(visit, other_site.url(path))) for path in bodies}
        assert b"back.png" in found.pop("/a.css")
        assert found == {path: bodies[path] for path in found}
    assert set(asked(other_site).values()) == {1}


def test_a_picture_that_has_changed_is_not_taken_from_the_archive(browser, site, other_site):
    site["/"] = f"<img src={other_site.url('/now.png')}><p>Loaded"
    for colour in ("red", "blue", "blue"):
        other_site["/now.png"] = Answer(
            png(colour), "image/png", headers={"Cache-Control": "no-cache", "ETag": f'"{colour}"'}
        )
        visit = browser.visit(site.url(), "Loaded")
        assert browser.body(browser.exchange(visit, other_site.url("/now.png"))) == png(colour)


def test_no_poll_is_given_the_answer_of_another(browser, site):
    site["/"] = (
        "<p>Polling<script type=module>for (let n = 0; n < 6; n++) await (await fetch('/count')).text()</script>"
    )
    site["/count"] = lambda _: Answer(str(n := site.hits("/count")), "text/plain", headers={"X-Count": n})
    visit = browser.visit(site.url(), "Polling")

    def polls():
        found = [
            one.exchange for one in browser.archive.visits.components(visit.id) if one.exchange.url.endswith("count")
        ]
        return found if any(browser.body(one) == b"6" for one in found) else None

    assert all(browser.body(one) in (None, dict(one.headers)["X-Count"].encode()) for one in wait_for(polls))


def test_a_page_from_a_service_worker_is_recorded_with_its_pictures(browser, site):
    site["/worker.js"] = "oninstall = () => skipWaiting(); onfetch = (event) => event.respondWith(fetch(event.request))"
    site["/"] = "<p>Installing<script>navigator.serviceWorker.register('/worker.js')</script>"
    site["/served"], site["/a.png"] = "<img src=/a.png><p>Served", png("red")
    browser.visit(site.url(), "Installing")
    browser.evaluate("navigator.serviceWorker.ready.then(() => true)")
    visit = browser.visit(site.url("/served"), "Served")
    assert browser.evaluate("Boolean(navigator.serviceWorker.controller)")
    assert browser.body(browser.exchange(visit, site.url("/a.png"))) == png("red")
    assert browser.body(browser.archive.visits.source(visit.id)) == b"<img src=/a.png><p>Served"
    assert (site.hits("/served"), site.hits("/a.png")) == (1, 1)


def test_a_workers_stale_page_does_not_get_the_newer_source_that_it_has_fetched(browser, site):
    site["/worker.js"] = """oninstall = () => skipWaiting();
    onactivate = (event) => event.waitUntil(Promise.all([
      registration.navigationPreload.enable(), caches.open("a").then((cache) => cache.addAll(["/news", "/a.js"]))]));
    onfetch = (event) => {
      const newer = Promise.resolve(event.preloadResponse).then((answer) => answer ?? fetch(event.request));
      event.respondWith(newer.then((answer) => answer.text()).then(() => caches.match(event.request)));
    }"""
    site["/"] = "<p>Installing<script>navigator.serviceWorker.register('/worker.js')</script>"
    site["/news"] = lambda _: Answer(f"<script src=/a.js></script><p>Edition {site.hits('/news')}")
    site["/a.js"] = lambda _: Answer(f"// {site.hits('/a.js')}", "text/javascript")
    browser.go(site.url())
    wait_for(lambda: browser.evaluate("navigator.serviceWorker.ready.then(({active}) => active.state == 'activated')"))
    visit = browser.visit(site.url("/news"), "Edition 1")
    assert (site.hits("/news"), site.hits("/a.js")) == (2, 2)
    assert browser.body(browser.archive.visits.source(visit.id)) is None
    assert browser.body(browser.exchange(visit, site.url("/a.js"))) in (None, b"// 1")


def test_a_sheet_that_a_script_has_edited_and_a_blob_are_in_the_rendering(browser, site):
    site["/a.css"], site["/a.png"] = "p { color: red }", png("red")
    site["/"] = """<link rel=stylesheet href=/a.css><p>Loaded<img><script>
    document.styleSheets[0].insertRule("p { margin: 77px }");
    fetch("/a.png").then(answer => answer.blob()).then(blob => (document.images[0].src = URL.createObjectURL(blob)))
    </script>"""
    visit = browser.visit(site.url(), "Loaded")
    wait_for(lambda: all(part in browser.states(visit)[-1] for part in ("77px", 'src="data:image/png')))


def test_an_open_stream_reaches_the_page_and_firefox_keeps_it(browser, site, is_firefox):
    ended = threading.Event()

    def events():
        yield b"data: first event\n\n"
        ended.wait(60)

    site["/"] = (
        "<p id=shown><script>new EventSource('/events').onmessage = ({data}) => (shown.textContent = data)</script>"
    )
    site["/events"], site["/next"] = lambda _: Answer(events(), "text/event-stream"), "<p>Next"
    try:
        visit = browser.visit(site.url(), "first event")
        browser.go(site.url("/next"))
        stream = browser.exchange(visit, site.url("/events"))
    finally:
        ended.set()
    assert browser.body(stream) == (b"data: first event\n\n" if is_firefox else None)
    assert stream.error


def test_a_large_body_and_a_large_rendering_cross_the_port_whole(browser, site):
    data, text = bytes(range(256)) * 24_000, "\N{WHALE}é" * 1_500_000
    site["/large.bin"] = Answer(data, "application/octet-stream", headers=FRESH)
    site["/"] = f"<p hidden>{text}</p><p>Loaded<script>fetch('/large.bin').then(answer => answer.blob())</script>"
    visit = browser.visit(site.url(), "Loaded")
    assert text in browser.states(visit)[-1]
    assert browser.body(browser.exchange(visit, site.url("/large.bin"))) == data


def test_a_video_that_chromium_withholds_leaves_its_frame_in_the_rendering(browser, site, other_site, is_firefox):
    site["/near.webm"] = other_site["/far.webm"] = film = (FILES / "static/waves.webm").read_bytes()
    site["/"] = f"<video src=/near.webm></video><video src={other_site.url('/far.webm')}></video><p>Loaded"
    visit = browser.visit(site.url(), "Loaded")
    if is_firefox:
        assert browser.body(browser.exchange(visit, other_site.url("/far.webm"))) == film
    wait_for(lambda: browser.states(visit)[-1].count('poster="data:image/') == (0 if is_firefox else 2))


def test_a_sheet_that_chromium_cannot_write_whole_is_fetched_again_once(browser, site, other_site, is_firefox):
    sheet = b"p { --line: 3px solid; border: var(--line); border-top: 0 }"
    other_site["/a.css"] = Answer(sheet, "text/css", headers={"Cache-Control": "max-age=600", "ETag": '"1"'})
    for path in ("/first", "/second"):
        site[path] = f"<link rel=stylesheet href={other_site.url('/a.css')}><p>Loaded"
        found = browser.exchange(browser.visit(site.url(path), "Loaded"), other_site.url("/a.css"))
        assert (browser.body(found), cause(found)) == (sheet, None if is_firefox else Cause.REFETCHED)
    assert other_site.hits("/a.css") == 1 + (not is_firefox)


def test_a_download_is_kept_with_the_page_that_linked_to_it(browser, site, tmp_path):
    site["/"] = '<a href="/tides.zip">Tides</a>'
    site["/tides.zip"] = lambda _: Answer(iter([b"PK"] * 1000), "application/zip")
    browser.save_downloads_in(tmp_path)
    visit = browser.visit(site.url(), "Tides")
    browser.click("a")
    download = browser.exchange(visit, site.url("/tides.zip"))
    assert (browser.body(download), download.error, browser.visits(download.url)) == (b"PK" * 1000, None, [])
    assert site.hits("/tides.zip") == 1


def test_a_page_with_a_picture_counts_as_signed_in_only_if_it_was_asked_for_with_a_cookie(browser):
    with Site("cookie.localhost") as site:
        site["/public"] = Answer("<img src=/a.png><p>Loaded", headers={"Set-Cookie": "session=4f9d2c7be1a3"})
        site["/private"], site["/a.png"] = "<img src=/a.png><p>Loaded", png("red")
        visits = [browser.visit(site.url(path), "Loaded") for path in ("/public", "/private")]
        browser.exchange(visits[0], site.url("/a.png"))
    assert [SignedIn(browser.archive).page(visit.page_id) for visit in visits] == [False, True]
