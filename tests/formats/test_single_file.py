import base64
import io
import random
import re

import pytest
from PIL import Image

from revoir.formats.exporting.export import export
from revoir.formats.exporting.selection import Selection
from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.model.values import Kind
from revoir.web.server import Manager
from tests.support.archives import exchange, record_page
from tests.support.browsers.browser import DrivenBrowser, browser_script
from tests.support.browsers.rendered import PlainTab, png, unequal_pixels
from tests.support.command import Revoir, wait_for
from tests.support.servers.manager import Client
from tests.support.servers.site import Answer, Site

URL = "https://ferns.test/"
PAGE = """<!doctype html><meta charset=utf-8><title>Ferns</title><link rel=stylesheet href=/a.css>
<h1 id=leaf>Fougères 蕨</h1><p class=tiled>Tiled</p><img src=/red.png><img src=/drawing.svg>
<svg width=40 height=40><use href="/sprites.svg#leaf"/></svg>
<iframe src=/quirks></iframe><iframe src=/large></iframe><div id=host></div>
<script>
  host.attachShadow({mode: "open"}).innerHTML = "<b>In a shadow root</b><img src=/blue.png>";
  document.body.insertAdjacentHTML("beforeend", "<p onclick='alert(1)'>Made by a script");
</script>"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40">{}</svg>'
SPRITES = """<linearGradient id="g"><stop stop-color="green"/></linearGradient>
<symbol id="leaf"><rect width="30" height="30" fill="url(#g)"/></symbol>"""


def serve_page(site):
    noise = io.BytesIO()
    Image.frombytes("RGB", (800, 800), random.Random(1).randbytes(800 * 800 * 3)).save(noise, "PNG")
    site["/enter"] = Answer("", status=302, headers={"Location": "/", "Set-Cookie": "session=1"})
    site["/"] = Answer(PAGE)
    site["/quirks"] = Answer('<body style="background: #fec"><div style="width: 90; background: teal">Quirks</div>')
    site["/large"] = Answer("<!doctype html><img src=/noise.png>")
    for path, body, content_type in [
        ("/a.css", '@import "b.css"; .tiled { background: url(blue.png) }', "text/css"),
        ("/b.css", '@import "a.css"; h1 { color: purple }', "text/css"),
        ("/red.png", png("red"), "image/png"),
        ("/blue.png", png("skyblue"), "image/png"),
        ("/noise.png", noise.getvalue(), "image/png"),
        ("/drawing.svg", SVG.format('<script>alert(1)</script><circle r="30" fill="orange"/>'), "image/svg+xml"),
        ("/sprites.svg", SVG.format(SPRITES), "image/svg+xml"),
    ]:
        site[path] = Answer(body, headers={"Content-Type": content_type})


def unpacked(text):
    """With every nested text document decoded in place."""
    nested = re.compile(r"data:(?:text/\w+|image/svg\+xml)[^,]*;base64,([\w+/=]*)")
    return nested.sub(lambda found: unpacked(base64.b64decode(found[1]).decode()), text)


def picture_of(tab, url):
    """It polls, since no listener runs in the viewer's sandbox."""
    tab.call("Page.navigate", url=url)
    wait_for(lambda: tab.evaluate("document.readyState == 'complete' && location.href") == url)
    return tab.picture()


def as_html(archive, path):
    warnings = []
    export(Selection().choose(archive), path, warn=warnings.append)
    return unpacked(path.read_text("utf-8-sig")), warnings


def test_a_recorded_page_looks_as_in_the_viewer_and_asks_for_nothing(user, archive, tmp_path):
    revoir, out = Revoir(user.home, REVOIR_BROWSER=str(browser_script(tmp_path))), tmp_path / "page.html"
    with Site() as site:
        serve_page(site)
        revoir("save", site.url("/enter"))
    assert b"signed in: 1 of 1 page." in revoir("export", out, site.url("/")).stderr
    assert "alert(" not in unpacked(out.read_text("utf-8"))
    with Manager(user, port=0) as manager, DrivenBrowser() as browser:
        client, tab, asked = Client(manager.port, user.token()), PlainTab(browser), []
        tab.call("Network.enable")
        tab.call("Network.setExtraHTTPHeaders", headers=client.bearer)
        viewed = picture_of(tab, f"{client.origin}/replay/{Selection().choose(archive).visit_ids[0]}/page")
        tab.session.on("Network.requestWillBeSent", lambda event: asked.append(event["request"]["url"]))
        shown = picture_of(tab, out.as_uri())
    viewed.save(tmp_path / "viewer.png")
    shown.save(tmp_path / "file.png")
    colours = {colour for _, colour in shown.getcolors(2**24)}
    assert {(255, 0, 0), (128, 0, 128), (0, 128, 0), (0, 128, 128), (255, 165, 0), (135, 206, 235)} <= colours
    assert unequal_pixels(viewed, shown) < 50  # Edges are smoothed a little differently.
    assert [url for url in asked if not url.startswith("data:")] == [out.as_uri()]


def test_a_source_is_disarmed_and_what_is_missing_is_reported(user, archive, tmp_path):
    source = """<meta http-equiv=refresh content="0;url=https://live.test"><base href=https://live.test/>
        <script src=a.js></script><body onload=alert(1)><img src=absent.png><a href=next>Next</a>
        <iframe src=https://ferns.test/frame></iframe>"""
    frame = "<script>alert(2)</script>Framed<iframe src=/frame></iframe>"
    record_page(user, URL, source, components={f"{URL}frame": frame})
    text, warnings = as_html(archive, tmp_path / "page.html")
    assert not re.search(r"alert|refresh|<base h| src=.https?:", text)
    assert text.count("Framed") == 1
    assert ' href="https://live.test/next"' in text
    assert warnings == ["left out 1 component, such as https://live.test/absent.png: it is not stored."]


def test_a_component_past_the_limit_is_left_out_and_a_file_past_it_refused(user, archive, tmp_path, monkeypatch):
    components = {f"{URL}a.css": "p { background: url(a.png) }" * 100, f"{URL}a.png": bytes(10_000)}
    record_page(user, URL, "<link rel=stylesheet href=a.css>", components=components)
    monkeypatch.setattr(limits, "SINGLE_FILE_BYTES", 100_000)
    with pytest.raises(RevoirError, match="for one HTML file"):
        as_html(archive, tmp_path / "page.html")
    monkeypatch.setattr(limits, "SINGLE_FILE_COMPONENT_BYTES", 9_000)
    assert "a.png: it is over the limit" in as_html(archive, tmp_path / "page.html")[1][0]


def test_a_pdf_is_not_passed_off_as_html(user, archive, tmp_path):
    record_page(user, URL, exchange(URL, b"%PDF", content_type="application/pdf", kind=Kind.DOCUMENT))
    with pytest.raises(RevoirError, match="is application/pdf, not HTML"):
        as_html(archive, tmp_path / "page.html")
