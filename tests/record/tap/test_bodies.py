"""Every kind of body comes back byte for byte, or as a gap with its cause."""

import codecs
import gzip
import random
import threading
import zlib
from itertools import chain
from pathlib import Path

import brotli
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageFont

from revoir.model.gaps import Cause, Gap
from revoir.model.http.headers import header
from revoir.model.moments import LATEST
from revoir.model.values import Kind, Request, Role
from revoir.record.tap.network.bodies import encoded_again, pdf_gap
from revoir.replay.content import content_of, stored_response
from revoir.replay.resolver import Resolver
from tests.support.browsers.recorded import RecordedBrowser
from tests.support.command import wait_for
from tests.support.servers.site import Answer, Site

JS = "text/javascript"
TEXT = "/* café, 日本語 */".encode() * 40
NOISE = random.Random(1).randbytes(12_000_000)
VIDEO = (Path(__file__).parents[2] / "end_to_end/site/static/waves.webm").read_bytes()
PDF = (
    b"%PDF-1.4\n%\xe2\xe3\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
    b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]>>endobj\ntrailer<</Root 1 0 R>>"
)
SVG = b'<?xml version="1.0" encoding="ISO-8859-1"?><svg xmlns="http://www.w3.org/2000/svg"><text>\xe9</text></svg>'
SCRIPTS = {
    "/latin1.js": ("/* café */".encode("latin-1"), JS + "; charset=iso-8859-1"),
    "/sjis.js": ("/* 日本語 */".encode("shift_jis"), JS),
    "/eucjp.js": ("/* 日本語 */".encode("euc_jp"), JS + "; charset=euc-jp"),
    "/bom.js": (codecs.BOM_UTF8 + TEXT, JS),
    "/utf16.js": (codecs.BOM_UTF16_LE + "/* é */".encode("utf-16-le"), JS),
    "/invalid.js": (b"/* \xa9 \xff */", JS + "; charset=utf-8"),
    "/cut-emoji.js": (b"/* \xf0\x9f\x98 */", JS + "; charset=utf-8"),
    "/utf16be.js": (codecs.BOM_UTF16_BE + "/* é */".encode("utf-16-be"), JS),
    "/second-code.js": (b"/* \xfb\xfc */", JS + "; charset=shift_jis"),
    "/empty.js": (b"", JS),
}
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}
CACHING = {"fresh": {"Cache-Control": "max-age=600"}, "checked": {"Cache-Control": "no-cache", "ETag": '"1"'}}
SOURCE = (
    "<meta charset=shift_jis><title>日本語</title>".encode("shift_jis")
    + "".join(
        [f"<script src={path}?{caching}></script>" for path in SCRIPTS for caching in CACHING]
        + [f"<script src=/{name}.js></script>" for name in PACKERS]
    ).encode()
)


def serve_scripts(site):
    site["/"] = Answer(SOURCE, "text/html", headers={"ETag": '"1"', "Set-Cookie": "session=hunter2"})
    for path, (body, content_type) in SCRIPTS.items():
        for caching, headers in CACHING.items():
            site[f"{path}?{caching}"] = Answer(body, content_type, headers=headers)
    for name, pack in PACKERS.items():
        site[f"/{name}.js"] = Answer(pack(TEXT), JS, headers={"Content-Encoding": name})


def assert_scripts_exact(browser, site):
    expected = {f"{path}?{caching}": body for path, (body, _) in SCRIPTS.items() for caching in CACHING}
    expected |= {f"/{name}.js": TEXT for name in PACKERS} | {"/": SOURCE}
    stored = {
        one.exchange.url.removeprefix(site.origin): one.exchange.problem or browser.body(one.exchange)
        for one in browser.components(site.url())
        if one.role is not Role.EXTRA
    }
    assert stored == expected


def test_charsets_and_compression_survive_every_cache(browser, site):
    serve_scripts(site)
    tab = browser.open(site.url())
    assert_scripts_exact(browser, site)
    assert {site.hits(path) for path in site.routes} == {1}
    assert header(browser.source(site.url()).headers, "set-cookie") not in (None, "session=hunter2")
    browser.go(tab, site.url())  # The memory cache.
    assert_scripts_exact(browser, site)
    browser.open(site.url())  # The disk cache.
    assert_scripts_exact(browser, site)
    assert (site.hits("/bom.js?fresh"), site.hits("/bom.js?checked")) == (1, 3)
    page = browser.page(site.url())
    assert (page.title, page.visits, page.versions) == ("日本語", 3, 1)


def test_a_page_served_by_a_service_worker(browser, site):
    serve_scripts(site)
    site["/install"] = "<script>navigator.serviceWorker.register('/worker.js')</script>"
    site["/worker.js"] = """onfetch = event => event.respondWith(event.request.url.endsWith("/made")
        ? new Response(new Uint8Array([60, 98, 62, 233]), {headers: {"Content-Type": "text/html; charset=latin1"}})
        : fetch(event.request))"""
    tab = browser.open(site.url("/install"))
    browser.evaluate(tab.session, "navigator.serviceWorker.ready.then(() => {})")
    browser.go(tab, site.url("/made"))
    assert browser.body(browser.source(site.url("/made"))) == b"<b>\xe9"
    assert site.hits("/made") == 0
    browser.go(tab, site.url())
    assert_scripts_exact(browser, site)


def test_what_a_service_worker_cached_on_an_earlier_day(user, site, tmp_path):
    serve_scripts(site)
    site["/install"] = "<script>navigator.serviceWorker.register('/worker.js')</script>"
    paths = [path for path in site.routes if path != "/install"]
    site["/worker.js"] = f"""oninstall = event => event.waitUntil(caches.open("all").then(all => all.addAll({paths})));
        onfetch = event => event.respondWith(caches.match(event.request))"""
    with RecordedBrowser(user, profile=tmp_path / "profile") as browser:
        tab = browser.open(site.url("/install"))
        browser.evaluate(tab.session, "navigator.serviceWorker.ready.then(() => {})")
    with RecordedBrowser(user, profile=tmp_path / "profile") as browser:
        browser.open(site.url())
        assert_scripts_exact(browser, site)
    assert {site.hits(path) for path in paths if path != "/"} == {1}


def test_a_newer_edition_in_a_workers_cache_is_not_taken_for_what_the_page_read(browser, site):
    site["/install"] = "<script>navigator.serviceWorker.register('/worker.js')</script>"
    site["/"] = "<script src=/a.js></script>"
    site["/worker.js"] = """onfetch = event => event.respondWith((async () => {
        if (!event.request.url.endsWith("/a.js")) return fetch(event.request);
        const cache = await caches.open("all");
        const put = text => cache.put("/a.js", new Response(text, {headers: {"Content-Type": "text/javascript"}}));
        await put("\\ufeff// 1");
        const stale = await cache.match("/a.js");
        await put("\\ufeff// 2");
        return stale })())"""
    tab = browser.open(site.url("/install"))
    browser.evaluate(tab.session, "navigator.serviceWorker.ready.then(() => {})")
    browser.go(tab, site.url())
    found = stored(browser, site, "/a.js")
    assert (found.error or browser.body(found)) == codecs.BOM_UTF8 + b"// 1"


def test_a_font_from_the_memory_cache(browser, site):
    font = ImageFont.load_default().font_bytes
    site["/a.ttf"] = Answer(font, "font/ttf", headers=CACHING["fresh"])
    site["/first"] = site["/"] = "<style>@font-face { font-family: a; src: url(/a.ttf) } p { font: 1em a }</style><p>x"
    browser.go(browser.open(site.url("/first")), site.url())
    found = stored(browser, site, "/a.ttf")
    assert (found.error or browser.body(found), site.hits("/a.ttf")) == (font, 1)


@pytest.mark.parametrize("declared", [0, 7, 11, 99])
def test_a_chunked_answer_is_not_fitted_to_a_false_length_by_any_cache(browser, site, declared):
    script = "// café".encode()
    headers = {"Content-Length": str(declared), "Transfer-Encoding": "chunked"} | CACHING["fresh"]
    site["/a.js"] = Answer(b"8\r\n%s\r\n0\r\n\r\n" % script, JS + "; charset=utf-8", headers=headers)
    pages = ("/network", "/memory", "/disk")
    site.routes |= dict.fromkeys(pages, Answer("<script src=/a.js></script>", "text/html"))
    browser.go(browser.open(site.url("/network")), site.url("/memory"))
    browser.open(site.url("/disk"))
    found = [browser.exchange(site.url(page), site.url("/a.js")) for page in pages]
    assert [one.error or browser.body(one) for one in found] == [script] * 3
    assert site.hits("/a.js") < 3  # The disk cache gives up an entry that seems short.


@pytest.mark.parametrize("has_length", [True, False])
def test_an_error_page_that_a_picture_stopped_reading_is_not_whole(browser, site, has_length):
    start, stored_all = b"<p>Not found" * 500, threading.Event()
    sized = Answer(start, "text/html", 404, {"Content-Length": len(start) + 1})
    site["/cut.png"] = sized if has_length else Answer(chain([start], iter(stored_all.wait, True)), "text/html", 404)
    site["/whole.png"] = Answer(b"<p>Nothing is here", "text/html", 404)
    site["/"] = "<img src=/cut.png><img src=/whole.png>"
    browser.open(site.url())
    cut, whole = stored(browser, site, "/cut.png"), stored(browser, site, "/whole.png")
    stored_all.set()
    assert cut.problem == "HTTP 404, and the browser may not have read all of it"
    assert start.startswith(browser.body(cut))
    assert (browser.body(whole), whole.error) == (b"<p>Nothing is here", None)


@pytest.fixture(scope="module")
def app(browser):
    """One page that does everything awkward, and has then been left."""
    closing = threading.Event()

    def events():
        yield b"data: first\n\n"
        wait_for(lambda: site.hits("/heard"))
        yield b"data: second\n\n"
        closing.wait()

    def echo(received):
        return Answer(b"got " + received.body[:20], "text/plain")

    with Site("localhost") as site, Site("one.test") as one, Site("two.test") as two:
        site["/"] = f"""<iframe src={one.url()}></iframe><video src=/waves.webm autoplay muted></video>
            <img src=/moved><img src=http://nowhere.invalid/a.png><script src=/cut.js></script><script>
            new Worker("/worker.js"); new SharedWorker("/shared.js");
            fetch("/unread"); fetch("/unread-chunks"); fetch("/nothing");
            const large = fetch("/large").then(answer => answer.arrayBuffer());
            const post = body => fetch("/post", {{method: "POST", body}}).then(answer => answer.text());
            const posts = Promise.all([post("page=1"), post("page=2"), post(new Blob(["page=3"])),
                post("x".repeat(200000))]);
            const heard = new Promise(done => new EventSource("/events").onmessage =
                event => event.data == "first" ? fetch("/heard") : done());
            </script>"""
        one["/"] = f"<iframe src={two.url()}></iframe>"
        two["/"] = "<link rel=stylesheet href=/deep.css>"
        two["/deep.css"] = "@import 'deeper.css';"
        two["/deeper.css"] = "p { color: red }"
        site["/worker.js"] = "fetch('/for-worker').then(answer => answer.text()); new Worker('/inner.js')"
        site["/inner.js"] = "fetch('/for-inner').then(answer => answer.text())"
        site["/shared.js"] = "fetch('/for-shared').then(answer => answer.text())"
        for path in ("/for-worker", "/for-inner", "/for-shared", "/unread"):
            site[path] = Answer(path.encode() + b"\xff", "text/plain")
        site["/unread-chunks"] = Answer([b"un", b"read"], "text/plain")
        site["/nothing"] = Answer(status=204)
        site["/large"] = Answer(NOISE, "application/octet-stream")
        site["/waves.webm"] = VIDEO
        site["/moved"] = Answer(status=302, headers={"Location": "/picture.svg"})
        site["/picture.svg"] = SVG
        site["/cut.js"] = Answer(b"/* half", JS, headers={"Content-Length": 99, "Connection": "close"})
        site["/post"] = echo
        site["/events"] = lambda _: Answer(events(), "text/event-stream")
        site["/next"] = "<p>Next"
        tab = browser.open(site.url())
        browser.evaluate(tab.session, "Promise.all([large, posts, heard]).then(() => {})")
        browser.exchange(site.url(), site.url("/for-shared"))
        browser.go(tab, site.url("/next"))
        site.frames = (one, two)
        yield site
        closing.set()


def stored(browser, site, path):
    return browser.exchange(site.url(), site.url(path))


@pytest.mark.parametrize(
    "path",
    ["/worker.js", "/inner.js", "/shared.js", "/for-worker", "/for-inner", "/for-shared", "/unread", "/picture.svg"],
)
def test_workers_and_unread_answers(browser, app, path):
    exchange, sent = stored(browser, app, path), app.routes[path].body
    assert (exchange.problem, browser.body(exchange)) == (None, sent.encode() if isinstance(sent, str) else sent)
    assert app.hits(path) == 1


def test_frames_across_origins_to_any_depth(browser, app):
    one, two = app.frames
    for site, path, kind in ((one, "/", Kind.FRAME), (two, "/", Kind.FRAME), (two, "/deeper.css", Kind.STYLE)):
        exchange = browser.exchange(app.url(), site.url(path))
        assert (exchange.kind, browser.body(exchange)) == (kind, site.routes[path].body.encode())


def test_large_bodies_and_media(browser, app):
    assert browser.body(stored(browser, app, "/large")) == NOISE
    video = browser.components(app.url(), app.url("/waves.webm"))[0].exchange
    assert (video.status, browser.body(video)) == (206, VIDEO)


def test_each_post_keeps_its_own_answer(browser, app):
    posts = [one.exchange for one in browser.components(app.url(), app.url("/post"))]
    assert {browser.body(post) for post in posts} == {b"got page=1", b"got page=2", b"got page=3", b"got " + b"x" * 20}
    assert len({post.request_digest for post in posts} - {None}) == 4


def test_what_never_ended_is_kept_with_its_cause(browser, app):
    events = stored(browser, app, "/events")
    assert browser.body(events) == b"data: first\n\ndata: second\n\n"
    assert events.error
    assert browser.body(stored(browser, app, "/unread-chunks")) == b"unread"


def test_gaps_have_their_cause(browser, app):
    assert "CONTENT_LENGTH_MISMATCH" in stored(browser, app, "/cut.js").problem
    assert "NAME_NOT_RESOLVED" in browser.exchange(app.url(), "http://nowhere.invalid/a.png").problem
    assert (stored(browser, app, "/nothing").status, stored(browser, app, "/nothing").error) == (204, None)
    assert stored(browser, app, "/moved").is_redirect


def test_documents_that_are_not_html(browser, site):
    documents = {
        "/a.pdf": Answer(PDF, "application/pdf"),
        "/a.webm": Answer(VIDEO, "video/webm"),
        "/a.svg": Answer(SVG, "image/svg+xml"),
        "/a.xhtml": Answer(b'<html xmlns="http://www.w3.org/1999/xhtml"><body/></html>', "application/xhtml+xml"),
    }
    site.routes |= documents
    tab = browser.open("about:blank")
    for path, answer in documents.items():
        browser.go(tab, site.url(path))
        assert {browser.body(one.exchange) for one in browser.components(site.url(path), site.url(path))} == {
            answer.body
        }
        assert browser.source(site.url(path)).problem is None


@pytest.mark.parametrize("is_left", [False, True])
def test_a_pdf_that_arrives_after_its_viewer_has_opened(browser, site, is_left):
    start, url, opened = PDF + b"\n%" + b"x" * 5000, site.url("/a.pdf"), threading.Event()
    site["/a.pdf"] = Answer(chain([start], iter(opened.wait, True), [b"\n%%EOF"]), "application/pdf")
    tab = browser.open("about:blank")
    browser.call("Page.navigate", tab.session, url=url)
    wait_for(lambda: browser.evaluate(tab.session, "document.contentType + document.readyState").endswith("fcomplete"))
    if is_left:
        browser.call("Page.navigate", tab.session, url="about:blank")
    else:
        opened.set()
    source = wait_for(lambda: browser.archive.exchanges.first(url), 20)
    opened.set()
    expected = (None, "the page was left before it ended") if is_left else (start + b"\n%%EOF", None)
    assert (source.body and browser.body(source), source.problem) == expected


def test_a_pdf_is_whole_if_it_has_its_stated_size_or_else_its_last_line():
    assert not pdf_gap(PDF, len(PDF)) and not pdf_gap(PDF + b"\n%%EOF\n", None)
    assert pdf_gap(PDF, len(PDF) + 1) == pdf_gap(PDF, None) == Gap(Cause.BROKE_OFF)


@pytest.mark.parametrize("link", ["href=/a.zip", "href=/a.zip download", "href=/a.zip target=_blank"])
def test_a_download_belongs_to_the_page_that_linked_to_it(browser, site, link):
    site["/"] = f"<a {link}>Get</a>"
    site["/a.zip"] = NOISE[:100_000]
    browser.evaluate(browser.open(site.url()).session, "document.links[0].click()")
    assert browser.body(stored(browser, site, "/a.zip")) == NOISE[:100_000]
    assert (site.hits("/a.zip"), browser.page(site.url("/a.zip"))) == (1, None)


@pytest.mark.parametrize("path", ["/", "/a.pdf"])
@pytest.mark.parametrize("slow", [False, True])
def test_a_link_opened_in_a_new_tab_before_it_can_be_attached(browser, site, path, slow):
    sent = Answer(PDF, "application/pdf")
    if path == "/":
        sent = Answer("<meta charset=euc-jp><script src=/a.js></script>日本語".encode("euc_jp"), "text/html")
    site["/a.js"] = Answer("/* 語 */".encode("euc_jp"), JS)
    site["/links"] = f"<a href={path}>Open</a>"
    tab = browser.open(site.url("/links"))
    before = set(browser.tap.tabs)

    def once_attached(_):
        [opened] = wait_for(lambda: set(browser.tap.tabs) - before)
        browser.call("Browser.getWindowForTarget", browser.tap.tabs[opened].session)  # So it has heard Network.enable.
        return sent

    site[path] = once_attached if slow else sent
    browser.act(tab, "document.links[0].dispatchEvent(new MouseEvent('click', {ctrlKey: true}))", site.url(path))
    wait_for(lambda: browser.source(site.url(path)).body, 20)
    assert browser.body(browser.source(site.url(path))) == sent.body
    assert browser.visits(site.url(path))[0].led_by == browser.visits(site.url("/links"))[0].id
    assert site.hits(path) == 1
    if path == "/":
        assert browser.body(stored(browser, site, "/a.js")) == site.routes["/a.js"].body


def restored(data, text, declared, likely=None):
    body, gap = encoded_again(text, len(data), declared, likely)
    return body and body.read(), gap


@given(st.binary(min_size=1))
def test_any_bytes_read_as_windows_1252_are_restored(data):
    text = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in data)
    assert restored(data, text, "latin1")[0] == data


@settings(derandomize=True)
@given(
    st.text("aéšжя日\ufffd", min_size=1, max_size=5),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "iso-8859-2", "koi8-r", "gbk", "shift_jis"]),
    st.booleans(),
)
def test_text_that_is_encoded_again_is_exact_or_marked(text, codec, is_declared):
    has_mark = codec.startswith("utf-16")
    data = ("\ufeff" * has_mark + text).encode(codec, "replace")
    label = codec.removesuffix("-sig").replace("16-", "16")
    read = data.decode(codec).removeprefix("\ufeff")
    body, gap = restored(data, read, label if is_declared else None, label)
    assert gap or body == data


@pytest.mark.parametrize(("codec", "declared"), [("utf-8", None), ("utf-8-sig", None), ("iso-8859-2", "latin2")])
def test_text_with_only_one_possible_spelling_is_not_marked(codec, declared):
    assert restored(data := "šé".encode(codec), "šé", declared) == (data, None)


def test_text_that_fits_no_charset_is_not_believed():
    assert restored(b"caf\xff", "caf\ufffd", "utf-8", "latin1") == (None, Gap(Cause.ONLY_DECODED))


def test_a_script_that_a_service_worker_made_up_in_utf_16_says_that_it_may_not_be_exact(browser, site):
    data = "\ufeffdocument.title = 'café'".encode("utf-16-be")
    answer = f"new Response(new Uint8Array({list(data)}), {{headers: {{'Content-Type': 'text/javascript'}}}})"
    site["/sw.js"] = f"onfetch = (event) => {{ /made/.test(event.request.url) && event.respondWith({answer}) }}"
    site["/install"] = "<script>navigator.serviceWorker.register('/sw.js')</script>"
    site["/"] = "<script src=/made.js></script>"
    tab = browser.open(site.url("/install"))
    browser.evaluate(tab.session, "navigator.serviceWorker.ready.then(() => 1)")
    browser.go(tab, site.url())
    made = stored(browser, site, "/made.js")
    assert made.error == Gap(Cause.REENCODED)
    assert browser.body(made).decode("utf-16") == data.decode("utf-16")
    resolution = Resolver(browser.archive).resolve(Request(made.url), LATEST, browser.visits(site.url())[-1])
    assert stored_response(resolution.exchange, content_of(browser.archive, made), None).status == 200
