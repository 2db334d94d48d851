"""Origins and clients that misbehave."""

import asyncio
import gzip
import http.client
import socket
import ssl
import threading
import time
from contextlib import closing, suppress

import pytest
import trustme

from revoir.consistency.pages.fetching import Fetcher
from revoir.home.user import User
from revoir.proxy.failures import Timeouts
from tests.support.servers.proxy import Proxied
from tests.support.servers.raw_origin import OK, RawOrigin, read_all, read_head, reset
from tests.support.servers.site import Site

HEAD = b"HTTP/1.1 200 OK\r\n"
UPGRADE = "Connection: upgrade\r\nUpgrade: h2c\r\n"


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with Proxied(User(tmp_path_factory.mktemp("home"))) as proxy:
        yield proxy


@pytest.fixture(autouse=True)
def nothing_is_logged(caplog):
    yield
    assert not [record.getMessage() for record in caplog.get_records("call")]


def assert_fails(proxy, url, status, cause):
    reply = proxy.fetch(url)
    assert (reply.status, reply.headers["Cache-Control"]) == (status, "no-store")
    assert cause in reply.text
    exchange = proxy.recorded(url)
    assert cause in exchange.problem
    assert (exchange.status, exchange.body) == (None, None)


BAD_ANSWERS = {
    "nothing": (b"", "without an answer"),
    "reset": (reset, "reset by peer"),
    "not http": (b"SSH-2.0-OpenSSH\r\n\r\n", "not valid HTTP"),
    "two lengths": (HEAD + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nok", "not valid HTTP"),
    "huge header": (HEAD + b"A: " + b"a" * 300_000 + b"\r\n\r\n", "too large"),
    "huge headers": (HEAD + (b"A: " + b"a" * 100_000 + b"\r\n") * 3 + b"\r\n", "too large"),
    "unasked upgrade": (b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\n", "status 101"),
    "asks for the token": (b"HTTP/1.1 407 Who\r\nProxy-Authenticate: Basic\r\n\r\n", "proxy login"),
}


def assert_breaks_off(response, heard):
    assert response.read(4) == b"part"
    heard.set()
    with pytest.raises(http.client.IncompleteRead):
        response.read()


@pytest.mark.parametrize("name", BAD_ANSWERS)
def test_a_bad_answer_is_a_502_and_a_recorded_error(proxy, name):
    script, cause = BAD_ANSWERS[name]
    with RawOrigin(script) as origin:
        assert_fails(proxy, origin.url + name.replace(" ", "-"), 502, cause)


@pytest.mark.parametrize("host", ["http://127.0.0.1", "https://localhost"])
def test_an_origin_that_is_down(proxy, host):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        assert_fails(proxy, f"{host}:{unheard.getsockname()[1]}/", 502, "refused the connection")


def test_a_bad_certificate_is_a_visible_failure(proxy):
    with Site(ca=trustme.CA()) as stranger, Site("localhost", proxy.origin_ca) as misnamed:
        assert_fails(proxy, stranger.url(), 502, "certificate that cannot be trusted")
        assert_fails(proxy, f"https://127.0.0.1:{misnamed.port}/", 502, "mismatch")
        assert stranger.received == misnamed.received == []


@pytest.mark.parametrize(
    ("start", "ending"),
    [
        (b"Content-Length: 100\r\n\r\npart", lambda _: None),
        (b"Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n", lambda _: None),
        (b"Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n", lambda c: (c.sendall(b"zz\r\n"), read_all(c))),
        (b"\r\npart", reset),
    ],
    ids=["short", "no last chunk", "bad chunk", "reset"],
)
def test_a_broken_body_cuts_the_connection(proxy, start, ending):
    heard = threading.Event()

    def script(connection):
        connection.sendall(HEAD + start)
        heard.wait(60)
        ending(connection)

    with RawOrigin(script) as origin, closing(proxy.connection()) as client:
        client.request("GET", origin.url, headers=proxy.login())
        assert_breaks_off(client.getresponse(), heard)
        assert "broke off" in proxy.recorded(origin.url).problem


@pytest.mark.parametrize(
    ("start", "ending"),
    [
        (b"Content-Length: 100\r\n\r\npart", lambda c: c.unwrap()),
        (b"Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n", lambda _: None),
        (b"\r\npart", reset),
        (b"\r\npart", lambda c: socket.socket.sendall(c, b"\x17\x03\x03\x00\x20" + bytes(32))),
    ],
    ids=["short", "no last chunk", "reset", "bad record"],
)
def test_a_broken_body_over_tls_is_not_stored_as_whole(proxy, start, ending):
    heard = threading.Event()
    with (
        RawOrigin(lambda c: (c.sendall(HEAD + start), heard.wait(60), ending(c)), proxy.origin_ca) as origin,
        closing(proxy.connection(origin.url)) as client,
    ):
        client.request("GET", "/")
        assert_breaks_off(client.getresponse(), heard)
        assert "broke off" in proxy.recorded(origin.url).problem


@pytest.mark.parametrize(
    ("answer", "ending", "is_doubted"),
    [
        (b"\r\npart", lambda _: None, True),
        (b"\r\npart", lambda c: c.unwrap(), False),
        (b"Content-Length: 4\r\n\r\npart", lambda _: None, False),
        (b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"part"), lambda _: None, False),
    ],
    ids=["no alert", "alert", "length", "gzip"],
)
def test_a_body_that_ends_with_no_closing_alert_is_marked(proxy, tmp_path, monkeypatch, answer, ending, is_doubted):
    proxy.origin_ca.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "*")
    with (
        RawOrigin(lambda c: (c.sendall(HEAD + answer), ending(c)), proxy.origin_ca) as origin,
        closing(Fetcher(0)) as crawler,
    ):
        assert proxy.fetch(origin.url).status == 200
        assert ("cut" in str(proxy.recorded(origin.url).error)) == is_doubted
        assert proxy.fetch(origin.url, login="default+past").body == b"part"
        fetched = crawler.get(origin.url)
        assert (fetched.data, "cut" in str(fetched.answer.error)) == (b"part", is_doubted or b"gzip" in answer)


def test_tls_works_on_the_kind_of_loop_that_windows_has(user, monkeypatch):
    monkeypatch.setattr(asyncio, "ProactorEventLoop", asyncio.SelectorEventLoop, raising=False)
    monkeypatch.setattr(asyncio, "SelectorEventLoop", type("Other", (), {}))
    with Proxied(user) as proxy, RawOrigin(OK, proxy.origin_ca) as origin:
        assert proxy.fetch(origin.url).body == b"ok"


def test_tls_works_where_python_has_openssl_built_in(user, monkeypatch):
    monkeypatch.setattr(ssl.SSLContext, "_aiofastnet_force_fallback_ssl", True, raising=False)
    with Proxied(user) as proxy, RawOrigin(OK, proxy.origin_ca) as origin, Site(ca=trustme.CA()) as stranger:
        assert proxy.fetch(origin.url).body == b"ok"
        assert_fails(proxy, stranger.url(), 502, "certificate that cannot be trusted")


def test_an_old_client_sees_a_broken_body_too(proxy):
    heard = threading.Event()
    start = HEAD + b"Transfer-Encoding: chunked\r\n\r\n4\r\npart\r\n"
    with RawOrigin(lambda c: (c.sendall(start), heard.wait(60))) as origin, proxy.socket() as client:
        client.sendall(proxy.head(f"GET {origin.url} HTTP/1.0"))
        read_head(client)
        heard.set()
        with pytest.raises(ConnectionResetError):
            read_all(client)


@pytest.mark.parametrize("surplus", [b"junk", OK.replace(b"ok", b"no")])
def test_what_follows_an_answer_is_never_taken_for_the_next(proxy, surplus):
    with RawOrigin(lambda connection: (connection.sendall(OK + surplus), read_all(connection))) as origin:
        assert [proxy.fetch(origin.url).body for _ in range(2)] == [b"ok", b"ok"]
        assert origin.connections == 2


def test_an_answer_before_the_upload_ends_is_passed_on(proxy):
    refusal = b"HTTP/1.1 413 Too large\r\nContent-Length: 0\r\n\r\n"
    with RawOrigin(lambda c: (c.sendall(refusal), read_all(c))) as origin, proxy.socket() as client:
        client.sendall(proxy.head(f"PUT {origin.url} HTTP/1.1", "Host: a", "Content-Length: 99") + b"start")
        assert read_head(client) == refusal


def test_silent_origins_time_out(user):
    with Proxied(user, timeouts=Timeouts(silence=0.3)) as proxy, RawOrigin(read_all) as origin:
        assert_fails(proxy, origin.url, 504, "did not answer in time")
        assert proxy.fetch(origin.url, method="POST", body=b"x").status == 504
        origin.script = lambda connection: (connection.sendall(OK[:-1]), read_all(connection))
        assert proxy.curl("--fail", origin.url + "stalls").returncode != 0
        assert "in time" in proxy.recorded(origin.url + "stalls").problem
    with Proxied(user, timeouts=Timeouts(connect=0.3)) as proxy, socket.create_server(("127.0.0.1", 0)) as mute:
        assert_fails(proxy, f"https://127.0.0.1:{mute.getsockname()[1]}/tls", 504, "did not answer in time")


def test_a_reused_connection_gives_each_request_its_whole_time(user):
    with (
        Proxied(user, timeouts=Timeouts(silence=2)) as proxy,
        RawOrigin(lambda connection: (connection.sendall(OK), read_all(connection))) as origin,
    ):
        assert proxy.fetch(origin.url).status == 200
        time.sleep(0.5)
        asked = time.monotonic()
        assert proxy.fetch(origin.url).status == 504
        assert time.monotonic() - asked >= 2
        assert origin.connections == 1


def test_silent_clients_are_dropped(user):
    with Proxied(user, timeouts=Timeouts(silence=0.5, idle=0.5)) as proxy, RawOrigin(read_all) as origin:
        connect = proxy.head(f"CONNECT {origin.authority} HTTP/1.1")
        starts = [b"", b"GET http://a.test/ HTTP/1.1\r\nHo", connect[:20], connect, connect + b"\x16\x03"]
        clients = [proxy.socket() for _ in starts]
        for client, start in zip(clients, starts, strict=True):
            client.sendall(start)
        for client in clients:
            with client, suppress(ConnectionResetError):
                assert read_all(client) in (b"", b"HTTP/1.1 200 Connection established\r\n\r\n")
    with (
        Proxied(user, timeouts=Timeouts(silence=0.3)) as proxy,
        RawOrigin(read_all) as origin,
        proxy.socket() as client,
    ):
        client.sendall(proxy.head(f"PUT {origin.url} HTTP/1.1", "Host: a", "Content-Length: 9") + b"x")
        assert read_head(client).startswith(b"HTTP/1.1 408 ")


@pytest.mark.parametrize(
    ("line", "header", "status"),
    [
        ("GET / HTTP/1.1", "A: 1", 400),
        ("GET ftp://{}/ HTTP/1.1", "A: 1", 400),
        ("GET http://{}/a b HTTP/1.1", "A: 1", 400),
        ("GET http://{}/\rA:1 HTTP/1.1", "A: 1", 400),
        ("GET http://127.0.0.1:99999/ HTTP/1.1", "A: 1", 400),
        ("GET http://a..localhost/ HTTP/1.1", "A: 1", 400),
        ("GET http://\udcff/ HTTP/1.1", "A: 1", 400),
        ("GET http://{}/ HTTP/1.1", "no colon", 400),
        ("PUT http://{}/ HTTP/1.1", "Content-Length: 1\r\nTransfer-Encoding: chunked", 400),
        ("PUT http://{}/ HTTP/1.1", "Content-Length: 1\r\nContent-Length: 1", 400),
        ("PUT http://{}/ HTTP/1.1", "Content-Length: 1, 1", 400),
        ("PUT http://{}/ HTTP/1.1", "Content-Length: +1", 400),
        ("PUT http://{}/ HTTP/1.1", "Content-Length:", 400),
        ("PUT http://{}/ HTTP/1.1", "Content-Length : 1", 400),
        ("PUT http://{}/ HTTP/1.1", "A: 1\nContent-Length: 1", 400),
        ("PUT http://{}/ HTTP/1.1", "A: 1\rContent-Length: 1", 400),
        ("PUT http://{}/ HTTP/1.1", "A: 1\r\n Content-Length: 1", 400),
        ("PUT http://{}/ HTTP/1.1", "Transfer-Encoding: identity", 400),
        ("PUT http://{}/ HTTP/1.1", "Transfer-Encoding: gzip, chunked", 400),
        ("PUT http://{}/ HTTP/1.1", "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked", 400),
        ("PUT http://{}/ HTTP/1.1", "Transfer-Encoding: chunked\r\nContent-Length: 1", 400),
        ("PUT http://{}/ HTTP/1.1", f"{UPGRADE}Transfer-Encoding: chunked\r\nContent-Length: 1", 400),
        ("PUT http://{}/ HTTP/1.1", f"{UPGRADE}Content-Length: 1\r\nTransfer-Encoding: chunked", 400),
        ("PUT http://{}/ HTTP/1.0", "Transfer-Encoding: chunked", 400),
        ("GET http://{}/ HTTP/1.1", "Host: b", 400),
        ("GET http://{}/ HTTP/1.1", "A: \0", 400),
        ("CONNECT {} HTTP/1.1", "Content-Length: 1", 400),
        ("GET http://{}/ HTTP/1.1", "A: " + "a" * 263_000, 431),
        ("CONNECT localhost HTTP/1.1", "A: 1", 400),
        ("CONNECT {}/path HTTP/1.1", "A: 1", 400),
        ("CONNECT {} HTTP/1.1", "no colon", 400),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_request_is_refused_and_not_logged(proxy, line, header, status):
    with RawOrigin(OK) as origin, proxy.socket() as client:
        client.sendall(proxy.head(line.format(origin.authority), "Host: a", header))
        assert int(read_head(client).split()[1]) == status
        assert origin.connections == 0


@pytest.mark.parametrize("chunks", [b"zz\r\n", b"0\n\n", b"0;\r;\r\n\r\n", b"0x0\r\n\r\n", b"0" * 20_000], ids=range(5))
def test_a_broken_upload_never_looks_whole_to_the_origin(proxy, chunks):
    received, started, ended = [], threading.Event(), threading.Event()
    with (
        RawOrigin(lambda c: (started.set(), received.append(read_all(c)), ended.set())) as origin,
        proxy.socket() as client,
    ):
        client.sendall(proxy.head(f"PUT {origin.url} HTTP/1.1", "Host: a", "Transfer-Encoding: chunked"))
        assert started.wait(60)
        client.sendall(chunks)
        assert read_head(client).startswith(b"HTTP/1.1 400 ")
        assert ended.wait(60) and received == [b""]
