"""The viewer in real Chromium."""

import io
import select
import socket
from types import SimpleNamespace

import pytest
from PIL import Image
from playwright.sync_api import expect

from revoir.model.values import Kind
from tests.support.archives import exchange, record_page
from tests.support.browsers.browser import browser_script
from tests.support.command import wait_for
from tests.support.pdf import pdf_with
from tests.support.servers.site import Site

URL = "https://a.test/"
GREEN = "rgb(0, 128, 0)"


@pytest.fixture
def tab(browser, manager):
    with browser.new_context(color_scheme="null") as context:
        page = context.new_page()
        page.goto(manager.link())
        yield page


@pytest.fixture
def live_web():
    """A listener that notices even a connection on which nothing is sent."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield SimpleNamespace(origin=origin, was_reached=lambda: bool(select.select([listener], [], [], 0)[0]))


def show(tab, client, url=URL, moment="last"):
    tab.goto(f"{client.origin}/web/{moment}/{url}")
    return page_frame(tab)


def page_frame(tab):
    tab.wait_for_selector("body[data-ready]")
    return tab.query_selector("#page").content_frame()


def picture(kind, size=(20, 20)):
    data = io.BytesIO()
    Image.new("RGB", size, "green").save(data, kind)
    return data.getvalue()


def test_nothing_runs_and_nothing_reaches_the_live_web(user, tab, client, live_web):
    live = live_web.origin
    svg = f"<svg xmlns='http://www.w3.org/2000/svg'><image href='{live}/i'/><script>top.ran=1</script></svg>"
    source = f"""<!doctype html><base href="{live}/"><meta http-equiv=refresh content="0;url={live}/">
        <link rel=preconnect href={live}><link rel=prefetch href=p><link rel=preload as=image imagesrcset=p>
        <link rel=icon href=i>
        <link rel=stylesheet href="data:text/css,@import '{live}/c';">
        <style>@import "c"; p {{ background: url(b) }}</style>
        <script>top.ran = 1</script><script src=s></script><img src=i srcset="j 1x" onerror="top.ran = 1"><p>Text
        <video src=v poster=p autoplay></video><object data=o></object><embed src=e><iframe src=d.svg></iframe>
        <iframe srcdoc="<link rel=preconnect href={live}><img src={live}/i>"></iframe>
        <iframe src="data:text/html,<link rel=preconnect href={live}>"></iframe>
        <form action=f><button>Send</button></form><a id=script href="javascript:top.ran = 1">Run</a>
        <svg><a href=#here><set attributeName="href" to="{live}/"/><text y=20>Shape</text></a></svg>
        <a id=out href="{live}/next" ping={live}/ping>Next</a>"""
    record_page(user, URL, source, components={f"{live}/d.svg": svg})
    frame = show(tab, client)
    for selector in ("button", "#script", "svg text"):
        frame.click(selector, no_wait_after=True)
    assert tab.evaluate("window.ran") is None
    frame.click("#out")
    tab.get_by_text("Go back").click()
    page_frame(tab).click("#out")
    expect(tab.locator("#url")).to_have_text(f"{live}/next")
    assert not live_web.was_reached()
    tab.get_by_text("Open it live").click(no_wait_after=True)
    wait_for(live_web.was_reached)


def test_stored_bytes_run_no_script_and_load_nothing(user, tab, client, live_web):
    live = live_web.origin
    record_page(
        user,
        URL,
        f"""<title>Quiet</title><script>document.title = 'Ran'</script><img src={live}/i>
        <link rel=preconnect href={live}><iframe src={live}></iframe>
        <meta http-equiv=refresh content="0;url={live}">""",
    )
    tab.goto(f"{client.origin}/web/lastid_/{URL}", wait_until="networkidle")
    assert tab.title() != "Ran"
    assert "<title>Quiet" in tab.inner_text("body")
    assert not live_web.was_reached()


def test_a_rendering_looks_as_it_did(user, tab, client):
    rendering = """<!doctype html><html data-revoir-scroll="0,700" data-revoir-scheme=dark>
        <meta http-equiv=Content-Security-Policy content="default-src 'none'">
        <link rel=stylesheet href=s.css integrity="sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=" crossorigin>
        <body style="height: 3000px"><x-a>Defined</x-a><a href="https://b.test/f.pdf">File</a><b>Dark</b>
        <i data-revoir-target>Target</i>
        <div id=host><template shadowrootmode=open><img src=i.png>
        <div id=box style="height: 9px; overflow: auto" data-revoir-scroll="0,5"><p>Box</div></template></div>
        <dialog open data-revoir-modal>Dialog</dialog><u>Background</u><img name=querySelectorAll><img name=fonts>
        <img name=defaultView>
        <iframe data-revoir-url=https://b.test/ srcdoc="<frameset>
        <frame data-revoir-url=https://c.test/ srcdoc='<img src=c.png>'></frameset>"></iframe>
        <object data-revoir-url=https://b.test/o srcdoc="<p>Object"></object>
        <embed data-revoir-url=https://b.test/e srcdoc="<p>Embed">"""
    css = """x-a:defined, a[href$=".pdf"], :target { color: green }
        @media (prefers-color-scheme: dark) { b { color: green } }
        u { background: url(absent.png) } s { background: url(unused.png) }"""
    png = picture("PNG")
    record_page(
        user, URL, rendering=rendering, components={f"{URL}s.css": css, f"{URL}i.png": png, "https://c.test/c.png": png}
    )
    frame = show(tab, client)
    for selector in ("x-a", "a", "b", "i"):
        expect(frame.locator(selector)).to_have_css("color", GREEN)
    assert frame.evaluate("[scrollY, host.shadowRoot.getElementById('box').scrollTop]") == [700, 5]
    assert frame.locator("dialog").evaluate("dialog => dialog.matches(':modal')")
    assert frame.locator("#host img").evaluate("image => image.naturalWidth") == 20
    nested = {child.url.rpartition("=")[2]: child for child in tab.frames[2:]}
    assert nested["0.0"].evaluate("[document.compatMode, document.images[0].naturalWidth]") == ["BackCompat", 20]
    assert [nested[position].inner_text("p") for position in "12"] == ["Object", "Embed"]
    tab.click("#gaps summary")
    expect(tab.locator(".gaps .url")).to_have_text([f"{URL}absent.png"])


def test_the_image_that_was_seen_at_another_pixel_ratio(user, tab, client):
    source = """<picture><source media='(min-width: 1px)' srcset=wide.png><img src=1.png srcset='1.png 1x, 2.png 2x'>
        </picture>"""
    record_page(user, URL, source, components={f"{URL}2.png": picture("PNG")})
    assert show(tab, client).evaluate("document.images[0].width") == 10


def test_links_anchors_and_arrow_keys(user, tab, client):
    links = "<a id=stored href=b#end>b</a> <a id=absent href=c>c</a> <a id=reset href=c style='background: none'>c</a>"
    record_page(user, f"{URL}b", "<a href=#end>Down</a><p style='height: 3000px'><p id=end>End", "2024")
    for year in ("2025", "2026"):
        record_page(user, URL, f"<p>{year}</p><input>{links}", year)
    frame = show(tab, client)
    marks = frame.eval_on_selector_all(
        "a", "links => links.map(link => getComputedStyle(link).backgroundImage != 'none')"
    )
    assert marks == [False, True, True]
    tab.keyboard.press("ArrowLeft")
    expect(tab.frame_locator("#page").locator("p")).to_have_text("2025")
    page_frame(tab).click("#stored")
    expect(tab.locator(".bar > .url")).to_have_text(f"{URL}b")
    expect(page_frame(tab).locator("#end")).to_be_in_viewport()
    frame = show(tab, client, f"{URL}b")
    frame.click("a")
    expect(frame.locator("#end")).to_be_in_viewport()
    expect(show(tab, client, f"{URL}b", "first").locator("#end")).not_to_be_in_viewport()
    expect(show(tab, client, f"{URL}b#end").locator("#end")).to_be_in_viewport()


def test_a_route_typed_with_its_hash(user, tab, client):
    record_page(user, f"{URL}#/inbox", rendering="<p>Inbox")
    tab.goto(f"{client.origin}/web/last/{URL}#/inbox")
    expect(tab.frame_locator("#page").locator("p")).to_have_text("Inbox")


def test_the_viewer_works_without_its_script(user, browser, manager):
    record_page(user, URL, "<p>Old", "2025")
    record_page(user, URL, "<img src=absent.png>", "2026")
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(manager.link())
        assert tab.url == f"http://127.0.0.1:{manager.port}/"
        tab.click(".listing .title")
        tab.click("#gaps summary")
        expect(tab.locator(".gaps .url")).to_be_visible()
        tab.click("[rel=prev]")
        expect(tab.frame_locator("#page").locator("p")).to_have_text("Old")


def test_documents_that_are_not_html(user, tab, client):
    xhtml = "<html xmlns='http://www.w3.org/1999/xhtml'><body><div/><p>Strict</p></body></html>"
    for name, body, content_type in (
        ("text", "<b>日本".encode("euc-jp"), "text/plain; charset=EUC-JP"),
        ("xhtml", xhtml, "application/xhtml+xml"),
        ("image", picture("PNG"), "image/png"),
        ("pdf", picture("PDF"), "application/pdf"),
        ("zip", b"PK", "application/zip"),
    ):
        record_page(user, URL + name, exchange(URL + name, body, content_type=content_type, kind=Kind.DOCUMENT))
    assert show(tab, client, f"{URL}text").inner_text("pre") == "<b>日本"
    assert show(tab, client, f"{URL}xhtml").inner_text("body > p") == "Strict"
    assert show(tab, client, f"{URL}image").evaluate("document.images[0].naturalWidth") == 20
    with tab.expect_download() as download:
        show(tab, client, f"{URL}zip").click(".button")
    assert download.value.path().read_bytes() == b"PK"
    record_page(user, URL, "<iframe src=inner.pdf></iframe>", components={f"{URL}inner.pdf": picture("PDF")})
    show(tab, client).child_frames[0].click("text=Open the PDF")
    expect(tab.locator(".bar > .url")).to_have_text(f"{URL}inner.pdf")
    show(tab, client, f"{URL}pdf")
    wait_for(
        lambda: (0, 128) in {(red // 8, green // 8 * 8) for _, (red, green, _) in screenshot(tab).getcolors(2**20)}
    )


def test_links_in_a_pdf_stay_in_the_archive(user, tab, client, live_web):
    live = live_web.origin
    links = {
        "0 0 600 90": f"/A<</S/URI/URI({live}/next)>>",
        "0 100 600 190": "/A<</S/URI/URI(javascript:top.ran=1)>>",
        "0 200 600 290": "/Dest[6 0 R/Fit]",
    }
    annotations = "".join(f"<</Subtype/Link/Rect[{area}]{target}>>" for area, target in links.items())
    data = pdf_with(f"{live}/written <b>", *["More"] * 29, entries=f"/Annots[{annotations}]")
    for url, body in ((URL, data), (f"{URL}broken", data[:9])):
        record_page(user, url, exchange(url, body, content_type="application/pdf", kind=Kind.DOCUMENT))
    assert "It is damaged" in show(tab, client, f"{URL}broken").inner_text("p")
    frame = show(tab, client)
    first = frame.locator("section").first
    expect(first.locator("text")).to_have_text(f"{live}/written <b>")
    assert not frame.evaluate("document.images[29].naturalWidth")
    first.locator("text").click()
    outward, script, inward = first.locator("a").all()
    script.click()
    inward.click()
    expect(frame.locator("section").nth(1)).to_be_in_viewport(ratio=0.3)
    expect(outward).to_have_attribute("data-revoir-link", "not-stored")
    outward.click()
    expect(tab.locator("#url")).to_have_text(f"{live}/next")
    assert not live_web.was_reached()
    reader = show(tab, client).get_by_text("where links lead to the live web")
    assert client.get(reader.get_attribute("href")).body == data


def screenshot(tab):
    return Image.open(io.BytesIO(tab.screenshot())).convert("RGB")


def test_a_live_page_on_another_port_learns_nothing(user, tab, client):
    record_page(user, URL, components={f"{URL}i.png": picture("PNG")})
    image = f"{client.origin}/web/lastid_/{URL}i.png"
    loads = """url => new Promise(done =>
        Object.assign(new Image(), {onload: () => done(true), onerror: () => done(false), src: url}))"""
    assert tab.evaluate(loads, image)
    with Site() as site:
        site["/"] = (
            f"<a href='{client.origin}/web/last/{URL}'>Open</a><iframe src='{client.origin}/web/last/{URL}'></iframe>"
        )
        tab.goto(site.url())
        assert not tab.evaluate(loads, image)
        assert "Hello" not in tab.frames[1].content()
        tab.click("a")
    expect(tab.locator("h1")).to_have_text("Another site sent you here")
    tab.get_by_text("Continue to Revoir").click()
    assert page_frame(tab).inner_text("p") == "Hello"


def test_the_start_up_link_works_from_another_site(browser, manager):
    with Site("notes.test") as site, browser.new_context() as context:
        site["/"] = f"<a href='{manager.link()}'>Revoir</a>"
        tab = context.new_page()
        tab.goto(site.url())
        tab.click("a")
        expect(tab.locator("h1")).to_have_text("Nothing here yet")


def test_record_it_now_and_open_it_live(user, tab, client, monkeypatch, tmp_path):
    monkeypatch.setenv("REVOIR_BROWSER", str(browser_script(tmp_path)))
    with Site("b.test") as site:
        site["/"] = site["/live"] = "<p>Fresh"
        record_page(user, URL, f"<a id=record href={site.url()}>One</a> <a id=live href={site.url('/live')}>Two</a>")
        show(tab, client).click("#live")
        tab.get_by_text("Open it live").click()
        expect(tab.locator("p")).to_have_text("Fresh")
        assert "Referer" not in site.received[0].headers
        show(tab, client).click("#record")
        tab.get_by_text("Record it now").click(timeout=120_000)
        assert page_frame(tab).inner_text("p") == "Fresh"
