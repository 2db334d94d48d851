"""Snapshot mode, as http.client sees it."""

import gzip
import json
from subprocess import PIPE
from urllib.parse import urlsplit

import pytest

from revoir.model import limits
from revoir.model.moments import SECOND, exact_stamp, http_date, now
from revoir.model.values import Kind, Request
from revoir.web.server import Manager
from tests.support.archives import at, exchange, record_exchanges, record_page
from tests.support.command import Revoir, wait_for
from tests.support.servers.manager import Client, Reply
from tests.support.servers.proxy import Proxied
from tests.support.servers.site import Answer, Site


@pytest.fixture
def ask(user):
    """All requests of a test share one connection."""
    with Proxied(user) as proxy:
        connection = proxy.connection()

        def asking(target, headers=(), method="GET", body=None, login="default"):
            connection.request(method, target, body, proxy.login(login) | dict(headers))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

        yield asking
        connection.close()


@pytest.fixture
def site():
    with Site() as started:
        yield started


def command(text, url):
    return f"http://#{text}#{url.removeprefix('http://')}"


def count_exchanges(archive):
    return archive.database.value("SELECT count(*) FROM exchanges")


def test_each_moment_gives_what_was_seen_then(ask, site):
    views, moments, before = [("A", "1"), ("B", "1"), ("A", "1"), ("A", "2"), ("C", "3")], [], now()
    for text, image in views:
        site["/"], site["/i.png"] = text, image.encode()
        assert (ask(site.url()).text, ask(site.url("/i.png")).text) == (text, image)
        moments.append(now())
    site.stop()
    for moment, view in zip(moments, views, strict=True):
        assert (ask(command(f"date={exact_stamp(moment)}", site.url())).text, ask(site.url("/i.png")).text) == view
    for verb, view in (("first", views[0]), ("last", views[-1])):
        assert (ask(command(verb, site.url())).text, ask(site.url("/i.png")).text) == view
    early = ask(command(f"date={exact_stamp(before)}", site.url()))
    assert (early.status, "not seen" in early.text) == (404, True)


def test_what_was_just_relayed_can_be_read_at_once(user, site, monkeypatch):
    monkeypatch.setattr("revoir.record.intake.writer_thread._GATHER_SECONDS", 0.2)
    monkeypatch.setattr("revoir.protocol.outbox._AWAITED_SECONDS", 60)
    with Proxied(user) as proxy, Manager(user, 0, catch_up=proxy.catch_up) as manager:
        readers = (
            lambda: proxy.fetch(site.url(), login="default+past"),
            lambda: Client(manager.port, user.token()).get(f"/web/lastid_/{site.url()}"),
            lambda: proxy.fetch(command("last", site.url())),
        )
        for number, read in enumerate(readers):
            site["/"] = text = f"version {number}"
            assert (proxy.fetch(site.url()).text, read().text) == (text, text)


def test_a_url_that_was_only_posted_to(ask, user):
    url = "http://example.org/api"
    for year in ("1996", "1998"):
        record_exchanges(user, exchange(url, year, year, request=Request(url, "POST", body=b"q=1")))
    assert ask(command("first", url), method="POST", body=b"q=1").text == "1996"
    assert ask(command("last", url), method="POST", body=b"q=1").text == "1998"
    assert "method and body must match" in ask(url, method="POST", body=b"q=2").text
    assert "was seen with POST" in ask(command("index", url)).text


def test_the_past_lasts_until_current_and_leaves_no_trace(ask, site, user, archive):
    headers = {"ETag": '"e"', "Cache-Control": "max-age=999", "Last-Modified": http_date(at("1995"))}
    record_exchanges(user, exchange(site.url(), "then", "1996", headers=headers))
    site["/"] = site["/new"] = "now"
    assert ask(command("date=1997", site.url())).text == "then"
    again = ask(site.url(), {"If-None-Match": '"e"', "If-Modified-Since": http_date(now())})
    assert (again.status, again.text, again.headers.get_all("Cache-Control")) == (200, "then", ["no-store"])
    assert again.headers["Memento-Datetime"] == http_date(at("1996"))
    assert (ask(site.url(), method="HEAD").headers["Content-Length"], ask(site.url()).text) == ("4", "then")
    lacking = ask(site.url("/new"))
    assert (lacking.status, lacking.headers["Cache-Control"]) == (404, "no-store")
    assert all(words in lacking.text for words in ("not seen", "1997-12-31", "#current#"))
    assert ask(command("soon", site.url())).status == 400
    assert site.received == []
    assert (ask(command("current", site.url())).text, ask(site.url("/new")).text) == ("now", "now")
    wait_for(lambda: archive.exchanges.first(site.url("/new")))
    assert count_exchanges(archive) == 3


def test_accept_datetime_counts_only_under_the_past_login(ask, site, user):
    record_exchanges(user, *(exchange(site.url(), year, year) for year in ("1996", "1998")))
    site["/"] = site["/new"] = "now"
    then = {"Accept-Datetime": http_date(at("1997"))}
    assert ask(site.url(), then, login="default+past").text == "1996"
    assert ask(site.url(), login="default+past").text == "1998"
    assert ask(command("current", site.url()), login="default+past").text == "1998"
    assert ask(site.url("/new"), then, "POST", b"x", login="default+past").status == 404
    assert ask(site.url(), {"Accept-Datetime": "soon"}, login="default+past").status == 400
    assert site.received == []
    assert ask(site.url(), then).text == "now"


def test_own_time_lines_ranges_and_clocks(ask, site, user):
    page, image = site.url(), site.url("/i.png")
    record_page(user, page, "old text", "20261102", components={image: "old image"})
    record_exchanges(user, exchange(image, "new image", "20261103"))
    friday = exchange(
        page, "new text", "20261106", kind=Kind.DOCUMENT, headers={"Last-Modified": http_date(at("20261104"))}
    )
    record_page(user, page, friday, "20261106")
    assert (ask(command("date=20261104", page)).text, ask(image).text) == ("old text", "new image")
    user.change_settings(clock="published")
    assert ask(page).text == "new text"
    user.change_settings(clock="seen")
    assert (ask(command("date=20261103-20261105", page)).status, ask(image).text) == (404, "new image")
    assert (ask(command("first", page)).text, ask(image).text) == ("old text", "old image")
    assert ask(command("first", site.url("/never"))).status == 404
    assert ask(page).text == "old text"


def test_index_and_search_lead_to_what_was_seen(ask, site, user):
    page, image = site.url("/tides"), site.url("/i.png")
    for year in ("1996", "1997"):
        record_page(user, page, year, year, components={image: f"image {year}"}, title="<b>Große Ebbe")
    record_page(user, site.url("/moon"), title="Ebbe")
    links = [line.split()[-1] for line in ask(command("index", page)).text.splitlines()[2:]]
    found = ask("http://#search=GROSSE-tides#", {"Accept": "text/html"})
    assert ("&lt;b&gt;Große" in found.text, "moon" in found.text) == (True, False)
    assert command("last", page) in found.text
    assert ask(command("index", site.url("/never"))).status == 404
    assert not (user.folder / "past.json").exists()
    assert [(ask(link).text, ask(image).text) for link in links] == [("1997", "image 1997"), ("1996", "image 1996")]


def test_a_page_cannot_give_a_command(ask, site, user):
    record_page(user, site.url(), "then", "1996")
    site["/"] = "now"
    for mark in ({"Referer": site.url()}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}):
        assert {ask(command(text, site.url()), mark).status for text in ("first", "index", "search=1")} == {403}
    assert ask(site.url()).text == "now"


def test_a_live_tab_is_reckoned_with_after_a_restart(user, site):
    record_page(user, site.url("/old"), "private", "1996")
    record_page(user, site.url(), "home", "1996")
    tab = {"Sec-Fetch-Dest": "document", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Site": "none"}
    with Proxied(user) as proxy:
        proxy.fetch(site.url("/live"), tab)
    with Proxied(user) as proxy:
        proxy.fetch("http://#date=1997#")
        assert proxy.fetch(site.url(), tab).text == "home"
        frame = tab | {"Sec-Fetch-Dest": "iframe", "Sec-Fetch-Site": "same-origin", "Referer": site.url()}
        assert [proxy.fetch(site.url("/old"), asker).status for asker in (frame, tab)] == [404, 200]


def asked_as(destination, **headers):
    mode = "navigate" if destination == "document" else "no-cors"
    return {"Sec-Fetch-Dest": destination, "Sec-Fetch-Mode": mode, "Sec-Fetch-Site": "same-origin"} | headers


def test_a_live_tab_gets_only_the_components_of_pages_just_opened(ask, site, user):
    url = site.url
    cached = ["/img/logo.png", "/css/site.css", "/css/paper.png", "/app.js", "/7.5f3a9c.js", "/crop.png?w=1&id=2"]
    private = ["/logo.png", "/private.png", "/private.css", "/private.js", "/crop.png?w=1&id=3", "/crop.png"]
    bodies = {"/css/site.css": "p { background: url(paper.png) }", "/app.js": 'load({7: "5f3a9c"}, ".js")'}
    record_page(
        user, url("/other"), seen="1995", components={url(one): bodies.get(one, "x") for one in cached + private}
    )
    record_exchanges(user, exchange(url("/by-curl"), "private", "1995", kind=Kind.API))
    html = "<img src=img/logo.png><link href=/css/site.css><img src='/crop.png?w=1&amp;id=2'><script src=app.js>"
    record_page(user, url(), html, "1996", components={url("/lazy.png"): "x"})
    record_page(user, url("/second"), seen="1996")
    ask(url(), asked_as("document"))
    ask("http://#date=1997#")

    def given(paths, **headers):
        return [path for path in paths if ask(url(path), asked_as("image", **headers)).status == 200]

    ask(url(), asked_as("document"))
    assert given(["/by-curl"], Referer=url()) == []
    ask(url("/second"), asked_as("document"))  # In another tab.
    for headers in ({}, {"Referer": url()}, {"Referer": url("/second")}):
        assert given([*cached, "/lazy.png", *private], **headers) == [*cached, "/lazy.png"]
    assert {ask(url(path), {"User-Agent": agent}).status for path in private for agent in ("curl", "Mozilla/5.0")} == {
        200
    }


def test_a_service_worker_gets_no_page(ask, site, user):
    record_page(user, site.url(), "private", "1996")
    ask("http://#date=1997#")
    for mark in ({"Sec-Fetch-Dest": "empty"}, {"Service-Worker-Navigation-Preload": "true"}):
        assert "service worker" in ask(site.url(), asked_as("document") | mark).text
    assert ask(site.url(), asked_as("document")).text == "private"


def test_a_manager_in_another_process_shares_the_state(user, site):
    revoir = Revoir(user.home, DISPLAY="", WAYLAND_DISPLAY="")  # With no display, `open` prints its link.
    record_page(user, site.url(), "then", "1996")
    site["/"] = "now"
    with Proxied(user) as proxy, revoir.start("open", stdout=PIPE, text=True) as manager:
        try:
            client = Client(urlsplit(manager.stdout.readline()).port, user.token())
            client.post("/past", "moment=1997")
            assert proxy.fetch(site.url()).text == "then"
            proxy.fetch("http://#date=19980615#")
            assert "Proxy: 1998-06-15 23:59:59" in client.navigate("/").text
            client.post("/past/live", "")
            assert proxy.fetch(site.url()).text == "now"
        finally:
            manager.terminate()


def test_https_is_answered_without_its_origin(user):
    with Proxied(user) as proxy, Site(ca=proxy.origin_ca) as site:
        record_page(user, site.url(), "then", "1996")
        then = proxy.curl("-H", f"Accept-Datetime: {http_date(at('1997'))}", site.url(), login="default+past")
        assert then.stdout == b"then"
        assert proxy.fetch(command("first", site.url())).text == proxy.fetch(site.url()).text == "then"
        assert proxy.fetch(site.url(), {"Service-Worker": "script"}).status == 404
        assert site.received == []
        site["/"] = "now"
        assert proxy.fetch(command("current", site.url())).text == "now"
        (user.folder / "past.json").write_text("damaged")
        assert ("is damaged" in proxy.fetch(site.url()).text, site.hits("/")) == (True, 1)


def test_hard_cases_of_matching(ask, site, user):
    url, start = site.url, at("1996")

    def posted(path, body, answer, offset):
        return exchange(url(path), answer, start + offset, kind=Kind.API, request=Request(url(path), "POST", (), body))

    def piece(first, data):
        headers = {"Content-Range": f"bytes {first}-{first + 4}/15", "ETag": '"v"'}
        return exchange(url("/v.mp4"), data, start + first, status=206, headers=headers)

    components = {url("/app.js?_=1700000000"): "app", url("/thread?id=1"): "one", url("/q?b=2&a=1"): "query"}
    components |= {n: posted("/list", b"page=%d" % n, f"page {n}", 10 + n) for n in (1, 2, 3)}
    components |= {-n: posted("/next", b"at=%d" % n, f"next {n}", 20 + n) for n in (1, 2)}
    record_page(user, url(), "page", start, components=components)
    sjis = "<meta charset=shift_jis>設定".encode("shift_jis")
    record_exchanges(
        user,
        piece(0, b"01234"),
        piece(5, b"56789"),
        exchange(url("/old"), b"", start, status=301, headers={"Location": url("/sjis")}),
        exchange(url("/sjis"), sjis, start),
        exchange(url("/down"), None, start + SECOND, status=None, error="connection refused"),
    )
    assert ask(command("date=1996", url())).text == "page"
    assert (ask(url("/app.js?_=1800000000")).text, ask(url("/q?a=1&b=2")).text) == ("app", "query")
    assert ask(url("/thread?id=2")).status == 404
    assert [ask(url("/list"), (), "POST", b"page=%d" % n).text for n in (3, 1, 2)] == ["page 3", "page 1", "page 2"]
    assert [ask(url("/next"), (), "POST", b"at=%d" % n).text for n in (8, 9)] == ["next 1", "next 2"]
    joined = ask(url("/v.mp4"), {"Range": "bytes=3-7"})
    assert (joined.status, joined.text, joined.headers["Content-Range"]) == (206, "34567", "bytes 3-7/15")
    assert ask(url("/v.mp4"), {"Range": "bytes=11-"}).status == 404
    assert ask(url("/v.mp4"), {"Range": "bytes=3-7", "If-Range": '"live"'}).status == 404
    assert ask(ask(url("/old")).headers["Location"]).body == sjis
    assert "connection refused" in ask(url("/down")).text
    assert site.received == []


def test_what_the_proxy_recorded_comes_back(ask, site, archive):
    text = "plain " * 50
    site["/gzip"] = Answer(gzip.compress(text.encode()), headers={"Content-Encoding": "gzip"})
    site["/cached"] = Answer("whole", headers={"ETag": '"e"'})
    site["/untyped"] = Answer("<p>sniff me", content_type=None)
    site["/echo"] = lambda received: Answer(str(len(received.body)), "application/json")
    site["/hello"] = lambda received: Answer(received.headers["Accept-Language"], headers={"Vary": "Accept-Language"})
    uploads = [b"x" * 3, b"x" * (limits.PARSED_REQUEST_BYTES + 1)]
    ask(site.url("/gzip"), {"Accept-Encoding": "gzip"})
    ask(site.url("/cached"), {"If-None-Match": '"e"'})
    ask(site.url("/untyped"))
    for upload, language in zip(uploads, ("fr", "de"), strict=True):
        ask(site.url("/echo"), (), "POST", upload)
        ask(site.url("/hello"), {"Accept-Language": language})
    wait_for(lambda: count_exchanges(archive) == 7)
    site.stop()
    decoded = ask(command("date=now", site.url("/gzip")))
    assert (decoded.text, decoded.headers["Content-Encoding"]) == (text, None)
    assert ask(site.url("/cached")).text == "whole"
    assert ask(site.url("/untyped")).headers["Content-Type"] is None
    for upload, language in zip(uploads, ("fr", "de"), strict=True):
        assert json.loads(ask(site.url("/echo"), (), "POST", upload).body) == len(upload)
        assert ask(site.url("/hello"), {"Accept-Language": language}).text == language
