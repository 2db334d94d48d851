"""What passes through the proxy, byte for byte and in step."""

import gzip
import random
import threading
from contextlib import closing

import pytest

from revoir.home.user import User
from tests.support.command import wait_for
from tests.support.servers.proxy import Proxied
from tests.support.servers.raw_origin import OK, RawOrigin, echo, read_all, read_head, read_until
from tests.support.servers.site import Answer, Site

SWITCHING = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
EVENTS = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with Proxied(User(tmp_path_factory.mktemp("home"))) as proxy:
        yield proxy


@pytest.fixture(autouse=True)
def nothing_is_logged(caplog):
    yield
    assert not [record.getMessage() for record in caplog.get_records("call")]


@pytest.fixture(params=["http", "https"])
def ca(request, proxy):
    return proxy.origin_ca if request.param == "https" else None


def test_heads_pass_unaltered_but_for_hop_by_hop_headers(proxy):
    body = gzip.compress(b"hello")
    kept = (
        b"HTTP/1.1 302 Tr\xe8s bien\r\nz-last: 1\r\nSet-Cookie: a=1\r\nLOCATION: /next\r\nSet-Cookie: b=2\r\n"
        b"X-Latin: caf\xe9\r\nX-Utf8: caf\xc3\xa9\r\nX-Empty: \r\nContent-Encoding: gzip\r\n"
        b"Content-Length: %d\r\n" % len(body)
    )
    answer = kept + b"Connection: close, x-hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\n\r\n" + body
    with RawOrigin(answer) as origin, proxy.socket() as client:
        headers = ["b: 1", f"hOsT: {origin.authority}", "A: caf\udce9", "B: 2", "Accept-Encoding: gzip"]
        hops = ["Proxy-Connection: keep-alive", "Connection: x-private", "X-Private: 1"]
        for _ in range(2):
            client.sendall(proxy.head(f"GET {origin.url} HTTP/1.1", *headers, *hops))
            assert read_until(client, body) == kept + b"\r\n" + body
    sent = "\r\n".join(["GET / HTTP/1.1", *headers, "\r\n"]).encode(errors="surrogateescape")
    assert origin.heads == [sent, sent]  # No cookie is sent back, and the redirect is not followed.
    assert (proxy.recorded(origin.url).status, proxy.account.recorder.lost) == (302, 0)


@pytest.mark.parametrize(
    "path", ["/a/../b//c", "/?", "/%7e%2F%zz?a=%20+b&&a", "/{x}|[y]^`\\", "/caf\u00e9", "/caf\udce9", "//twice", "/a#b"]
)
def test_odd_urls_reach_the_origin_as_written(proxy, path):
    with RawOrigin(OK) as origin, proxy.socket() as plain, proxy.tunnel(origin.authority) as tunnel:
        for client, prefix in ((plain, origin.url[:-1]), (tunnel, "")):
            client.sendall(proxy.head(f"GET {prefix}{path} HTTP/1.1", f"Host: {origin.authority}"))
            assert read_until(client, b"ok") == OK
    assert [head.split(b" ")[1].decode(errors="surrogateescape") for head in origin.heads] == [path, path]


def test_raw_bytes_in_a_url_are_found_again_in_the_past(proxy):
    with RawOrigin(OK) as origin, proxy.socket() as client:
        request = proxy.head(f"GET {origin.url}caf\udce9 HTTP/1.1", "Host: a")
        client.sendall(request)
        proxy.recorded(origin.url + "caf%E9")
        read_until(client, b"\r\n\r\nok")
        live, past = (proxy.login(name)["Proxy-Authorization"].encode() for name in ("default", "default+past"))
        client.sendall(request.replace(live, past))
        assert read_head(client).startswith(b"HTTP/1.1 200 ")
        assert len(origin.heads) == 1


def test_the_url_decides_the_host(proxy):
    with Site() as site:
        proxy.fetch(site.url(), {"Host": "other.test"})
        assert site.received[0].headers.get_all("Host") == [f"127.0.0.1:{site.port}"]


def test_connections_are_kept_on_both_sides(proxy, ca):
    def answer_all(connection):
        for answer in (OK[:-2], b"HTTP/1.1 204 None\r\n\r\n", b"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", OK):
            connection.sendall(answer)
            read_head(connection)

    with RawOrigin(answer_all, ca) as origin, closing(proxy.connection(origin.url)) as client:
        seen, sockets = [], set()
        for method in ("HEAD", "GET", "GET", "GET"):
            client.request(method, "/" if ca else origin.url, headers=proxy.login())
            response = client.getresponse()
            seen.append((response.status, response.read()))
            sockets.add(client.sock)
        assert seen == [(200, b""), (204, b""), (304, b""), (200, b"ok")]
        assert (origin.connections, len(sockets - {None})) == (1, 1)


def test_a_command_is_understood_on_a_kept_connection(proxy):
    with Site() as site, closing(proxy.connection()) as client:
        site["/"] = "<p>live"
        for target in (site.url(), site.url().replace("//", "//#current#")):
            client.request("GET", target, headers=proxy.login())
            assert client.getresponse().read() == b"<p>live"


@pytest.mark.parametrize(("method", "status", "connections"), [("GET", 200, 2), ("POST", 502, 1)])
def test_only_a_repeatable_request_is_sent_again_when_a_kept_connection_dies(
    proxy, monkeypatch, method, status, connections
):
    monkeypatch.setattr("revoir.proxy.live.upstream._SURELY_OPEN_SECONDS", 60)
    with RawOrigin(lambda connection: (connection.sendall(OK), read_head(connection))) as origin:
        proxy.fetch(origin.url)
        assert (proxy.fetch(origin.url, method=method).status, origin.connections) == (status, connections)


@pytest.mark.parametrize("framing", [[], ["-H", "Transfer-Encoding: chunked"]])
def test_curl_uploads_and_downloads(proxy, ca, tmp_path, framing):
    data = random.Random(1).randbytes(6_000_000)
    (tmp_path / "data").write_bytes(data)
    with Site(ca=ca) as site:
        site["/echo"] = lambda request: Answer(iter([request.body[:7], request.body[7:]]), "application/octet-stream")
        done = proxy.curl("-v", "-T", tmp_path / "data", *framing, site.url("/echo"))
    assert (done.returncode, done.stdout == data) == (0, True)
    assert b"< HTTP/1.1 100 Continue" in done.stderr
    assert "Proxy-Authorization" not in site.received[0].headers


def test_both_bodies_stream_at_once(proxy):
    with (
        RawOrigin(lambda connection: (connection.sendall(EVENTS), echo(connection))) as origin,
        proxy.socket() as client,
    ):
        client.sendall(proxy.head(f"POST {origin.url} HTTP/1.1", "Host: a", "Content-Length: 1000"))
        assert b"Transfer-Encoding: chunked" in read_head(client)
        for event in (b"data: 1\n\n", b"data: 2\n\n"):
            client.sendall(event)
            assert read_until(client, b"\n\n\r\n") == b"9\r\n" + event + b"\r\n"


def test_a_body_ended_by_closing_reaches_old_and_new_clients(proxy, ca):
    with RawOrigin(b"HTTP/1.0 200 OK\n\nall of it", ca) as origin:
        for version in ("--http1.0", "--http1.1"):
            done = proxy.curl(version, origin.url)
            assert (done.returncode, done.stdout) == (0, b"all of it")


@pytest.mark.parametrize("direction", ["down", "up", "websocket"])
def test_a_side_that_does_not_read_holds_the_other_back(proxy, direction):
    sent, most, finished = [], 512, threading.Event()

    def flood(connection, head):
        connection.sendall(head)
        connection.settimeout(0.5)
        with pytest.raises(TimeoutError):
            for _ in range(most):
                connection.sendall(bytes(1 << 20))
                sent.append(1)
        finished.set()

    scripts = {
        "down": lambda connection: flood(connection, b"HTTP/1.1 200 OK\r\n\r\n"),
        "websocket": lambda connection: flood(connection, SWITCHING),
        "up": lambda _: finished.wait(60),
    }
    with RawOrigin(scripts[direction]) as origin, proxy.socket() as client:
        if direction == "up":
            flood(client, proxy.head(f"PUT {origin.url} HTTP/1.1", "Host: a", f"Content-Length: {most << 20}"))
        else:
            client.sendall(
                proxy.head(f"GET {origin.url} HTTP/1.1", "Host: a", "Upgrade: websocket", "Connection: upgrade")
            )
        assert finished.wait(60)
    assert len(sent) < most / 4


@pytest.mark.parametrize("way", ["plain", "ws in a tunnel", "wss"])
def test_websockets_pass_and_end_with_a_switch_to_the_past(proxy, way):
    closed = threading.Event()

    def serve(connection):
        connection.sendall(SWITCHING + b"first")
        try:
            echo(connection)
        finally:
            closed.set()

    with RawOrigin(serve, proxy.origin_ca if way == "wss" else None) as origin:
        client = proxy.socket() if way == "plain" else proxy.tunnel(origin.authority)
        if way == "wss":
            client = proxy.client_context().wrap_socket(client, server_hostname="127.0.0.1")
        with client:
            headers = f"Host: {origin.authority}", "Connection: Upgrade", "Upgrade: websocket"
            client.sendall(proxy.head(f"GET {origin.url if way == 'plain' else '/'} HTTP/1.1", *headers) + b"early")
            assert read_until(client, b"early") == SWITCHING + b"firstearly"
            client.sendall(frames := bytes(range(256)) * 4 + b"end")
            assert read_until(client, b"end") == frames
            assert origin.heads == ["\r\n".join(["GET / HTTP/1.1", *headers, "\r\n"]).encode()]
            proxy.fetch("http://#date=2020#")
            try:
                assert closed.wait(30)
            finally:
                proxy.fetch("http://#current#")


@pytest.mark.parametrize("ending", ["client leaves", "switch to the past"])
def test_an_event_stream_is_closed_at_the_origin(proxy, ending):
    closed = []
    with RawOrigin(lambda c: (c.sendall(EVENTS), closed.append(read_all(c)))) as origin, proxy.socket() as client:
        client.sendall(proxy.head(f"GET {origin.url} HTTP/1.1", "Host: a"))
        read_head(client)
        if ending == "client leaves":
            client.close()
        else:
            proxy.fetch("http://#date=2020#")
        try:
            assert wait_for(lambda: closed, 30) == [b""]
        finally:
            proxy.fetch("http://#current#")


def test_pipelined_requests_are_answered_in_order(proxy):
    with Site() as site, proxy.socket() as client:
        site["/"] = lambda request: Answer(f"<{request.path}>")
        client.sendall(b"".join(proxy.head(f"GET {site.url(f'/?{n}')} HTTP/1.1", "Host: a") for n in range(40)))
        for n in range(40):
            assert read_until(client, b">").endswith(b"</?%d>" % n)
