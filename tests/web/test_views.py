"""The manager as an HTTP client sees it."""

import random
from urllib.parse import quote

import pytest
from selectolax.lexbor import LexborHTMLParser

from revoir.model.values import DroppedText, Kind, Rendering, Role
from revoir.record.recorder import Recorder
from revoir.web.pages import tables
from revoir.web.server import Manager
from tests.support.archives import at, exchange, record_exchanges, record_page
from tests.support.servers.manager import Client
from tests.support.servers.service import stopped_source

URL = "https://a.test/"


def find(reply, selector, attribute=None):
    nodes = LexborHTMLParser(reply.text).css(selector)
    return [node.attributes[attribute] if attribute else " ".join(node.text().split()) for node in nodes]


def document(url, body, content_type, seen="2026", **fields):
    return exchange(url, body, seen, content_type=content_type, kind=Kind.DOCUMENT, **fields)


def test_each_moment_gives_what_was_seen_then(user, client):
    for day, text in (("20260110", "A"), ("20260120", "B"), ("20260130", "A")):
        record_page(user, URL, f"<p>{text}", day, rendering=f"<p>{text} {day[-2:]}")
    shown = {
        "first": "A 10",
        "last": "A 30",
        "20260119": "A 10",
        "20260120": "B 20",
        "2026": "A 30",
        "20260115-20260125": "B 20",
        quote("25 Jan 2026"): "B 20",
    }
    assert {moment: find(client.get(f"/web/{moment}/{URL}"), "p")[0] for moment in shown} == shown
    assert client.get(f"/web/20260111-20260112/{URL}").status == 404
    bar = client.navigate(f"/web/20260120/{URL}")
    steps = find(bar, "a[rel=prev], a[rel=next]", "href")
    assert [find(client.get(step), "p") for step in steps] == [["A 10"], ["A 30"]]
    before = client.navigate(f"/web/2025/{URL}")
    assert (before.status, find(before, "h1"), find(before, ".button", "href")) == (
        404,
        ["Not seen then"],
        [f"/web/first/{URL}"],
    )


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (f"{URL}?b=2&a=1", f"{URL}?a=1&b=2"),
        (f"{URL}a%2Fb//c%0A?q=%23/x+y&later", None),
        (f"{URL}#!/route?x=%23", f"{URL}%23!/route?x=%23"),
        (f"{URL}c%23/?q=1#/route", f"{URL}c%23/?q=1%23/route"),
        (f"{URL}#inbox/42", quote(f"{URL}#inbox/42", safe="")),
        (f"{URL}x", "a.test/x"),
        (f"{URL}x.html", f"{URL}x.html%23anchor"),
        (f"{URL}x/", f"{URL}x/%23/"),
        (f"{URL}x", "https:/a.test/x"),
        (f"{URL}{'é' * 5000}".replace("é", "%C3%A9"), None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_urls_in_addresses(user, client, stored, asked):
    record_page(user, URL, rendering="<p>Another")
    record_page(user, stored, rendering="<p>Wanted")
    assert find(client.get(f"/web/last/{asked or stored}"), "p") == ["Wanted"]
    assert "Wanted" in [find(client.get(row), "p")[0] for row in client.listed()]


def test_another_page_is_never_substituted(user, client):
    record_page(user, f"{URL}thread?id=1")
    record_page(user, f"{URL}C")
    for asked in ("thread?id=2", "C%23_(language)", "thread?id=1%23/route"):
        assert client.get(f"/web/last/{URL}{asked}").status == 404


@pytest.mark.parametrize(
    "address",
    [
        "/web/soon/a.test",
        "/web/last/javascript:go()",
        "/?start=-1",
        "/replay/1/page?frame=x",
        "/replay/1/link?url=file:///x",
        "/replay/at-99999999999999/image",
    ],
)
def test_bad_input_is_explained(user, client, address):
    record_page(user, URL)
    reply = client.get(address)
    assert (reply.status, reply.text.startswith("That cannot be done. ")) == (400, True)


def test_renderings_source_and_dropped_text_have_addresses(user, client):
    visit = record_page(user, URL, "<p>Sign in", rendering="<p>Post 1")
    with Recorder(user) as recorder:
        recorder.rendering(Rendering("<p>Post 9", at("20260102")), visit)
        recorder.dropped_text(DroppedText("Post <b>5", at("20260102")), visit)
    *local, page, trail, times, sequence, live = find(client.navigate("/visits/1"), ".menu a", "href")
    assert (page, trail, times, sequence) == ("/pages/1", "/visits/1/trail", f"/web/*/{URL}", "/sequence?visit=1")
    assert [find(client.get(address), "p")[-1] for address in local] == ["Post 1", "Post 9", "Sign in", "Post <b>5"]
    assert live == URL
    assert find(client.get(f"/web/20260101/{URL}"), "p") == ["Post 1"]
    assert client.get("/visits/2").status == client.get("/visits/1/renderings/99").status == 404


def test_the_bar_lists_what_is_missing_borrowed_or_inexact(user, client):
    record_exchanges(user, exchange(f"{URL}old.png", "png", "2025"))
    images = "".join(f"<img src={name}>" for name in ("own.png", "old.png", "bust.png?_=1700000099", "failed.png"))
    components = {
        f"{URL}own.png": "png",
        f"{URL}bust.png?_=1700000000": "png",
        "": exchange(f"{URL}failed.png", status=500),
    }
    record_page(user, URL, components=components, rendering=f"{images}<iframe srcdoc='<img src=absent.png>'></iframe>")
    bar = client.navigate("/visits/1")
    assert list(zip(find(bar, ".gaps .tag"), find(bar, ".gaps .url"), strict=True)) == [
        ("borrowed", f"{URL}old.png"),
        ("inexact", f"{URL}bust.png?_=1700000099"),
        ("missing", f"{URL}absent.png"),
        ("missing", f"{URL}failed.png"),
    ]


def test_links(user, client):
    record_page(user, f"{URL}known", "<p>Then", "2025")
    record_page(
        user,
        URL,
        "<a href=known#part></a><a href=later></a><a href=never></a><a href=own.png></a>",
        "2026",
        components={f"{URL}own.png": "png"},
    )
    record_page(user, f"{URL}known", "<p>Afterwards", "20260601")
    record_page(user, f"{URL}later", "<p>Later", "20260601")
    page = client.get(f"/web/last/{URL}")
    assert find(page, "a", "data-revoir-link") == ["stored", "later", "not-stored", "stored"]
    known, later, never, image = (client.navigate(address) for address in find(page, "a", "href"))
    assert find(client.get(known.headers["Location"]), "p") == ["Then"]
    assert find(client.navigate(known.headers["Location"]), "#page", "src")[0].endswith("#part")
    assert find(client.navigate(later.headers["Location"]), ".bar > .later") == ["later than the link"]
    assert (never.status, find(never, ".button")) == (404, ["Record it now", "Open it live", "Go back"])
    assert client.get(image.headers["Location"]).body == b"png"
    record_page(user, f"{URL}never", seen="2025")
    assert find(client.get(f"/web/last/{URL}"), "a", "data-revoir-link")[2] == "stored"


def test_record_it_now_uses_the_recording_browser_unless_that_would_record_nothing(user):
    opened = []
    with Manager(user, port=0, record_now=opened.append) as manager:
        client = Client(manager.port, user.token())
        assert client.post("/record", "url=a.test").status == 200
        assert client.post("/record", "url=file:///x").status == 400
        user.change_settings(excluded=["b.test"])
        assert "excluded" in client.post("/record", "url=b.test").text
        user.change_settings(paused=True)
        assert "paused" in client.post("/record", "url=a.test").text
    assert opened == [URL]


@pytest.mark.parametrize(("encoding", "text"), [("Shift_JIS", "日本語"), ("EUC-JP", "日本語"), ("ISO-8859-1", "café")])
@pytest.mark.parametrize("rendering", [None, "<link rel=stylesheet href=s.css><p>{}"])
def test_a_charset_given_only_in_a_meta_tag(user, client, encoding, text, rendering):
    source = f"<meta charset={encoding}><link rel=stylesheet href=s.css><p>{text}".encode(encoding)
    sheets = {f"{URL}s.css": "@import 't.css';", f"{URL}t.css": f"p::after{{content:'{text}'}}".encode(encoding)}
    record_page(user, URL, source, components=sheets, rendering=rendering and rendering.format(text))
    page = client.get(f"/web/last/{URL}")
    assert find(page, "p") == [text]
    imported = client.get(find(page, "link", "href")[0]).text.split('"')[1]
    assert text in client.get(imported).text
    assert client.get(f"/web/lastid_/{URL}").body == source


def test_a_failed_page_gives_its_error(user, client):
    record_page(user, URL, document(URL, None, "text/html", status=None, error="net::ERR_CERT_DATE_INVALID"))
    for reply in (client.get("/visits/1"), client.get(f"/web/lastid_/{URL}")):
        assert (reply.status, "ERR_CERT_DATE_INVALID" in reply.text) == (502, True)
    [notice] = find(client.navigate("/visits/1"), "#failure")
    assert "net::ERR_CERT_DATE_INVALID" in notice


def test_stored_bytes_status_and_type(user, client):
    moved = exchange(f"{URL}old", status=301, headers={"Location": "/gone"})
    broken = exchange(f"{URL}broken.png", b"half", error="net::ERR_CONNECTION_RESET")
    record_exchanges(
        user,
        moved,
        broken,
        exchange(f"{URL}gone", b"\xff\0", status=410, content_type="text/x; charset=koi8-r", headers={"Refresh": "0"}),
    )
    redirect = client.get(f"/web/2026id_/{URL}old")
    assert (redirect.status, redirect.headers["Location"]) == (301, f"/web/2026id_/{URL}gone")
    reply = client.get(redirect.headers["Location"])
    assert (reply.status, reply.headers["Content-Type"], reply.body) == (410, "text/x; charset=koi8-r", b"\xff\0")
    assert "Refresh" not in reply.headers
    assert client.get(f"/web/firstid_/{URL}gone").status == 410
    assert client.get(f"/web/2025id_/{URL}gone").status == 404
    assert client.get(f"/web/lastid_/{URL}broken.png").status == 502


def test_ranges(user, client):
    data = random.Random(1).randbytes(9_000_000)
    record_exchanges(user, exchange(f"{URL}f.pdf", data))
    address = f"/web/lastid_/{URL}f.pdf"
    assert client.get(address).body == client.get(address, {"Range": "lines=1"}).body == data
    for wanted, expected in (
        ("0-0", data[:1]),
        ("4194300-8388610", data[4194300:8388611]),
        ("-5", data[-5:]),
        ("8999998-9999999", data[-2:]),
    ):
        reply = client.get(address, {"Range": f"bytes={wanted}"})
        assert (reply.status, reply.body == expected) == (206, True)
    assert client.get(address, {"Range": "bytes=9000000-"}).status == 416
    assert client.send(address, client.bearer, "HEAD").headers["Content-Length"] == "9000000"


def test_any_stored_range_of_a_video_in_pieces(user, client):
    visit, url = record_page(user, URL, "<video src=v.mp4>"), f"{URL}v.mp4"
    for start, piece in ((0, b"abc"), (3, b"de"), (8, b"ij")):
        headers = {"Content-Range": f"bytes {start}-{start + len(piece) - 1}/10"}
        record_exchanges(
            user, exchange(url, piece, status=206, headers=headers, kind=Kind.MEDIA), visit=visit, role=Role.COMPONENT
        )
    address = find(client.get("/visits/1"), "video", "src")[0]
    reply = client.get(address, {"Range": "bytes=1-"})
    assert (reply.status, reply.headers["Content-Range"], reply.body) == (206, "bytes 1-4/10", b"bcde")
    assert client.get(address, {"Range": "bytes=8-"}).body == b"ij"
    assert client.get(address, {"Range": "bytes=5-"}).status == client.get(address).status == 502
    assert find(client.navigate("/visits/1"), ".gaps .tag") == ["incomplete"]


def test_the_list_is_newest_first_and_paged(user, client, monkeypatch):
    assert find(client.get("/"), "h1") == ["Nothing here yet"]
    monkeypatch.setattr(tables, "ROWS", 2)
    for day in "132":
        record_page(
            user, f"{URL}{day}", seen=f"2026010{day}", title=day, rendering="", thumbnail=f"jpeg {day}".encode()
        )
    first = client.get("/")
    assert find(first, ".title") == ["3", "2"]
    assert client.get(find(first, "img", "src")[0]).body == b"jpeg 3"
    second = client.get(find(first, "[rel=next]", "href")[0])
    assert (find(second, ".title"), find(second, "[rel=next]")) == (["1"], [])


def test_a_row_opens_its_page_though_the_url_now_redirects_to_a_login(user, client):
    record_page(user, URL, rendering="<p>Inbox", seen="2025")
    login = record_page(user, f"{URL}login", "<p>Sign in", "2026")
    record_exchanges(user, document(URL, "", "text/html", status=302, headers={"Location": "/login"}), visit=login)
    assert find(client.get(f"/web/last/{URL}"), "p") == ["Sign in"]
    assert [find(client.get(row), "p") for row in client.listed()] == [["Sign in"], ["Inbox"]]


def test_the_list_says_when_recording_is_off(user, client):
    assert find(client.get("/"), ".banner") == []
    with stopped_source(user, "the disk is full"):
        [stopped] = find(client.get("/"), ".banner")
    assert "the disk is full" in stopped
    user.change_settings(paused=True)
    assert "Paused" in find(client.get("/"), ".masthead")[0]


def test_markup_in_a_title_or_url_stays_text(user, client):
    markup = "\"'></title><script>go()</script>"
    record_page(user, f"{URL}?{markup}", title=markup, rendering=f"<img src='{quote(markup)}'>")
    for address in (
        "/",
        "/visits/1",
        f"/visits/1?anchor={quote(markup)}",
        "/visits/1/gaps",
        "/visits/1/dropped-text",
        f"/web/last/{URL}x?{markup}",
        f"/web/{quote(markup, safe='')}/{URL}",
    ):
        assert find(client.navigate(address), "script:not([src])") == []
    assert find(client.get("/"), ".title") == [markup]
