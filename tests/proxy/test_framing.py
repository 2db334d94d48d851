"""Whatever Chromium accepts from an origin reaches the client framed anew, and is stored whole."""

import asyncio
import gzip
import random
import ssl
from itertools import pairwise

import brotli
import pytest
import trustme

from revoir.home.user import User
from revoir.proxy.failures import BrokenBodyError, RelayError
from revoir.proxy.wire.connections import TcpConnection
from revoir.proxy.wire.requests import read_request
from revoir.proxy.wire.responses import read_response
from revoir.proxy.wire.targets import parse_origin
from tests.support.servers.proxy import Proxied
from tests.support.servers.raw_origin import OK, RawOrigin, read_all, read_until

HEAD = b"HTTP/1.1 200 OK\r\n"
CHUNKS = b"2\r\nok\r\n0\r\n\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n" + CHUNKS
QUIRKS = {
    "bytes after the length": (OK + b"more", OK),
    "length twice": (HEAD + b"Content-Length: 2\r\ncontent-length: 2\r\n\r\nok", OK),
    "length as a list": (HEAD + b"Content-Length: 2, 2\r\n\r\nok", OK),
    "length that is no number": (HEAD + b"Content-Length: two\r\n\r\nok", CHUNKED),
    "length with chunks": (HEAD + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n" + CHUNKS, CHUNKED),
    "negative length": (HEAD + b"Content-Length: -1\r\n\r\nok", CHUNKED),
    "another coding": (HEAD + b"Transfer-Encoding: gzip, chunked\r\n\r\n" + CHUNKS, CHUNKED),
    "folded after a bare CR": (HEAD + b"Content-Length:\r 2\r\n\r\nok", OK),
    "identity": (HEAD + b"Transfer-Encoding: identity\r\n\r\nok", CHUNKED),
    "identity with a length": (HEAD + b"Transfer-Encoding: identity\r\nContent-Length: 2\r\n\r\nok", OK),
    "space before a colon": (HEAD + b"Content-Length : 2 \r\n\r\nok", OK),
    "no colon": (HEAD + b"no colon\r\n: no name\r\nbad name: 1\r\nContent-Length: 2\r\n\r\nok", OK),
    "folded": (HEAD + b"Content-Length:\r\n\t2\r\n\r\nok", OK),
    "bare line ends": (b"HTTP/1.1 200 OK\rContent-Length: 2\n\nok", OK),
    "blank lines first": (b"\r\n\r\n" + OK, OK),
    "odd status line": (b"http/1.0  200  OK\r\nContent-Length: 2\r\n\r\nok", OK),
    "loose chunks": (HEAD + b"Transfer-Encoding: Chunked\r\n\r\n2 \nok\n0\n\n", CHUNKED),
}
TEXT = b"<p>All of it" * 99
ENCODED = {
    "false-footer": ("gzip", gzip.compress(TEXT)[:-8] + bytes(8), None),
    "no-footer": ("gzip", gzip.compress(TEXT)[:-8], None),
    "cut-gzip": ("gzip", gzip.compress(TEXT)[:-10], "cut short"),
    "bytes-after": ("br", brotli.compress(TEXT) + b"\r\n", None),
    "cut-brotli": ("br", brotli.compress(TEXT)[:-2], "cut short"),
}


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with Proxied(User(tmp_path_factory.mktemp("home"))) as proxy:
        yield proxy


@pytest.mark.parametrize("name", QUIRKS)
def test_a_quirk_is_passed_on_in_plain_form_and_stored_whole(proxy, name):
    sent, passed = QUIRKS[name]
    with RawOrigin(sent) as origin, proxy.socket() as client:
        url = origin.url + name.replace(" ", "-")
        for _ in range(2):  # Nothing of the first answer is left before the second.
            client.sendall(proxy.head(f"GET {url} HTTP/1.1", "Host: a"))
            assert read_until(client, passed[-7:]) == passed
    assert proxy.recorded(url).error is None
    assert proxy.fetch(url, login="default+past").body == b"ok"


@pytest.mark.parametrize(
    ("sent", "passed", "problem"),
    [
        (OK.replace(b"200", b"99"), OK.replace(b"200", b"99"), "status 99"),
        (OK.replace(b"200", b"1000"), OK.replace(b"200", b"1000"), "status 1000"),
        (b"ICY", CHUNKED.replace(b"2\r\nok", b"3\r\nICY"), "broke off"),
        (HEAD + b"Content-Le", CHUNKED.replace(b"2\r\nok\r\n", b""), "broke off"),
    ],
)
def test_an_odd_status_or_a_cut_head_is_passed_on_but_is_no_copy(proxy, sent, passed, problem):
    with RawOrigin(sent) as origin, proxy.socket() as client:
        client.sendall(proxy.head(f"GET {origin.url} HTTP/1.1", "Host: a"))
        assert read_until(client, passed[-7:]) == passed
    stored = proxy.recorded(origin.url)
    assert stored.status is None and problem in stored.problem


@pytest.mark.parametrize("surplus", [0, 1])
def test_a_head_may_have_any_number_of_fields_up_to_the_size_that_chromium_takes(proxy, surplus):
    start = HEAD + b"Content-Length: 2\r\n" + b"".join(b"X-%d: x\r\n" % number for number in range(20_000))
    sent = (start + b"Z: ").ljust(256 * 1024 - 4 + surplus, b"z") + b"\r\n\r\nok"
    with RawOrigin(sent) as origin, proxy.socket() as client:
        client.sendall(proxy.head(f"GET {origin.url} HTTP/1.1", "Host: a", "Connection: close"))
        passed = read_all(client)
    stored = proxy.recorded(origin.url)
    if surplus:
        assert passed.startswith(b"HTTP/1.1 502 ") and "too large" in stored.problem
    else:
        assert passed.replace(b"Connection: close\r\n", b"") == sent
        assert (stored.error, len(stored.headers)) == (None, 20_002)


@pytest.mark.parametrize(
    ("url", "sent", "shown", "is_whole"),
    [
        ("http://a.test", b"1234567", b"1234567", False),
        ("http://a.test", b"12345678", b"12345678", True),
        ("http://a.test", b"HTT", b"HTT", False),
        ("http://a.test", b"", None, False),
        ("http://a.test:8000", b"hello", None, False),
        ("http://a.test:8000", b"ICY", b"ICY", False),
        ("http://a.test:8000", b"\r\nHTTP", b"", False),
        ("https://a.test", b"hello", None, False),
        ("https://a.test", b"HTTP", None, False),
        ("https://a.test", b"HTTP\n\nx", b"x", True),
    ],
)
def test_a_response_of_a_few_bytes_shows_what_it_shows_in_chromium(url, sent, shown, is_whole):
    async def outcome():
        connection, loop = TcpConnection(), asyncio.get_running_loop()
        connection.data_received(sent)
        loop.call_soon(connection.connection_lost, None)
        try:
            response = await read_response(connection, "GET", parse_origin(url))
        except (RelayError, ConnectionResetError):
            return None, False
        return response.body.take(), response.flaw is None

    assert asyncio.run(outcome()) == (shown, is_whole)


def test_a_cut_head_is_refused_over_tls(proxy):
    with RawOrigin(lambda c: (c.sendall(HEAD + b"Set-Cookie: a=1"), c.unwrap()), proxy.origin_ca) as origin:
        assert proxy.fetch(origin.url).status == 502


def test_a_response_with_no_head_passes_only_as_the_first_on_the_usual_port():
    async def last_body(url, *responses):
        connection = TcpConnection()
        connection.data_received(b"".join(responses))
        connection.connection_lost(None)
        for _ in responses:
            body = (await read_response(connection, "GET", parse_origin(url))).body.take()
        return body

    for url, sent in [("http://a.test", TEXT), ("https://[::1]", TEXT), ("http://a.test:8000", b"ICY 200 OK\r\n")]:
        assert asyncio.run(last_body(url, sent)) == sent
    for url, *sent in [("http://a.test:22", TEXT), ("http://a.test", OK, TEXT)]:
        with pytest.raises(RelayError):
            asyncio.run(last_body(url, *sent))


def test_the_encoding_of_a_body_is_never_for_one_hop(proxy):
    fields = b"Connection: content-encoding\r\nContent-Encoding: gzip\r\n\r\n"
    with RawOrigin(HEAD + fields + gzip.compress(TEXT)) as origin:
        assert proxy.fetch(origin.url).headers["Content-Encoding"] == "gzip"


@pytest.mark.parametrize("name", ENCODED)
def test_an_encoded_body_is_a_gap_only_if_its_data_is_cut(proxy, name):
    coding, wire, problem = ENCODED[name]
    with RawOrigin(HEAD + f"Content-Encoding: {coding}\r\n\r\n".encode() + wire) as origin:
        assert proxy.fetch(origin.url + name).body == wire
    stored = proxy.recorded(origin.url + name)
    if problem:
        assert problem in stored.problem
    else:
        assert (stored.error, proxy.archive.bodies.read(stored.body.id)) == (None, TEXT)


@pytest.mark.parametrize("cipher", ["ECDHE-RSA-AES128-SHA", "AES256-SHA"])
def test_an_origin_with_only_an_old_cipher(proxy, cipher):
    with RawOrigin(OK, proxy.origin_ca) as origin:
        context = origin.socket.context
        proxy.origin_ca.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA).configure_cert(context)
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        context.set_ciphers(cipher)
        assert proxy.fetch(origin.url).body == b"ok"


def test_a_request_inside_a_body_that_the_proxy_answers_itself_is_not_obeyed(proxy):
    with RawOrigin(OK) as origin, proxy.socket() as client:
        hidden = proxy.head(f"GET {origin.url} HTTP/1.1", "Host: a")
        first = proxy.head("PUT / HTTP/1.1", "Host: a", f"Content-Length: {len(hidden)}") + hidden
        client.sendall(first + proxy.head("GET / HTTP/1.1", "Host: a", "Connection: close"))
        assert (read_all(client).count(b"HTTP/1.1 400 "), origin.connections) == (2, 0)


def framed(draw, first_line, body, *, is_loose):
    end = draw.choice([b"\r\n", b"\n"]) if is_loose else b"\r\n"
    if draw.random() < 0.5:
        lengths = [b"Content-Length: %d" % len(body)] * (draw.randint(1, 2) if is_loose else 1)
        return end.join([first_line, b"A: 1", *lengths, b"", body])
    chunks = [b"%X%b" % (len(part), draw.choice([b"", b";a=1"])) + end + part for part in cut(draw, body) if part]
    trailers = [b"B: 2"] * draw.randint(0, 1)
    return end.join([first_line, b"Transfer-Encoding: chunked", b"", *chunks, b"0", *trailers, b"", b""])


def cut(draw, data):
    places = sorted(draw.randint(0, len(data)) for _ in range(draw.choice([0, 3, 60])))
    return [data[start:end] for start, end in pairwise([0, *places, len(data)])]


async def body_in(pieces, is_request):
    connection = TcpConnection()

    async def arrive():
        for piece in pieces:
            connection.data_received(piece)
            await asyncio.sleep(0)
        connection.connection_lost(None)

    arriving, data = asyncio.create_task(arrive()), b""
    try:
        message = await (read_request(connection, 60) if is_request else read_response(connection, "GET"))
        while piece := await message.body.read(60):
            data += piece
    finally:
        await arriving
    return data, bytes(connection.unread)


@pytest.mark.parametrize("is_request", [True, False])
def test_a_body_is_the_same_in_any_framing_and_pieces_and_a_cut_one_is_never_whole(is_request):
    draw = random.Random(15)
    with asyncio.Runner() as runner:
        for _ in range(300):
            body = b"".join(draw.choices([b"\r\n", b"0\r\n\r\n", OK, b"\0", b"\xff", b"text"], k=draw.randint(0, 9)))
            wire = framed(draw, b"PUT / HTTP/1.1" if is_request else HEAD.strip(), body, is_loose=not is_request)
            surplus = draw.choice([b"", OK])
            data, left = runner.run(body_in(cut(draw, wire + surplus), is_request))
            assert (data, left) == (body, surplus), wire
            with pytest.raises((BrokenBodyError, ConnectionResetError)):
                runner.run(body_in(cut(draw, wire[: draw.randrange(len(wire))]), is_request))
