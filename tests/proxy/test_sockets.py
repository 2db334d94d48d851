import json
import random
import zlib

import pytest
from websockets.sync.client import connect

from revoir.archive.check.verify import verify
from revoir.model import limits
from revoir.model.gaps import Cause
from revoir.model.http.socket_log import SocketClosed, part_of
from revoir.model.moments import LATEST
from revoir.model.values import Request
from revoir.replay.resolver import Resolver
from revoir.replay.window.place import ArchivePlace
from tests.support.archives import everything_stored
from tests.support.command import wait_for
from tests.support.servers.proxy import Proxied
from tests.support.servers.raw_origin import RawOrigin, read_all
from tests.support.servers.site import Site
from tests.support.servers.socket_site import echo, received, socket_site, stored_events, stored_parts

PASSWORD, TOKEN, OFFERED, UNNAMED = (
    "Tr0ub4dor&3-horse",
    "q8Zk2LmX9vB4nT7wYc1R",
    "Hn5Jd8Ws2Qx7Kp4Vz9Gb",
    "m3Xq9Lz7Tb2Kw8Rd5Nv1",
)
KEY = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1C3"


@pytest.fixture
def proxy(user):
    with Proxied(user) as running:
        yield running


def through(proxy, url, **options):
    context = proxy.client_context() if url.startswith("wss") else None
    return connect(url, sock=proxy.tunnel(url.split("/")[2]), ssl=context, max_size=None, **options)


def echoed(client, message):
    client.send(message)
    return client.recv(30)


def gap_of(proxy):
    return wait_for(lambda: next((part.error for part in stored_parts(proxy.archive) if part.error), None)).cause


@pytest.mark.parametrize(("is_secure", "compression"), [(False, None), (True, "deflate")])
def test_messages_are_stored_whole_while_the_socket_is_open(proxy, is_secure, compression):
    messages = ["Café", b"\0\xff" * 40_000, "", random.Random(1).randbytes(5000), "Café"]

    def talk(connection):
        connection.send(["In ", "three ", "fragments"])
        connection.ping()
        for _ in messages:
            connection.send(connection.recv())
        connection.recv()
        connection.close(4001)

    with (
        socket_site(talk, is_secure and proxy.origin_ca) as url,
        through(proxy, url, compression=compression) as client,
    ):
        assert bool(client.protocol.extensions) == bool(compression)
        assert [client.recv(30), *(echoed(client, one) for one in messages)] == ["In three fragments", *messages]
        wait_for(lambda: received(proxy.archive) == ["In three fragments", *messages])
        client.send(["Good", "bye"])
        wait_for(lambda: isinstance(stored_events(proxy.archive)[-1], SocketClosed))
    events, parts = stored_events(proxy.archive), stored_parts(proxy.archive)
    assert [event.__struct_config__.tag for event in events[:4]] == ["opened", "received", "sent", "received"]
    assert events[-1].code == 4001 and not any(part.error for part in parts) and not list(verify(proxy.archive))
    assert Resolver(proxy.archive).resolve(Request(parts[0].url), LATEST) is None


def test_no_secret_and_nothing_that_was_sent_is_stored(user):
    def talk(connection):
        connection.send(json.dumps({"early": TOKEN}))  # It is known as a secret only later.
        connection.recv()
        connection.send(json.dumps({"welcome": "Ada", "yours": UNNAMED, "again": json.dumps(PASSWORD)}))
        connection.send(b"\x0a\x28" + KEY.encode() + b"\x12\x14" + OFFERED.encode() + b"\x00")
        connection.recv()

    with Proxied(user) as proxy, socket_site(talk, subprotocols=[OFFERED]) as url:
        with through(proxy, f"{url}/?access_token=Zr4Tq8Mx2Lb7Vn5Kc9Wd", subprotocols=["chat", OFFERED]) as client:
            client.recv(30)
            wait_for(lambda: received(proxy.archive))
            client.send("42" + json.dumps(["sign-in", {"password": PASSWORD, "token": TOKEN, "note": "Dear diary"}]))
            assert "Ada" in client.recv(30) and KEY.encode() in client.recv(30)
        wait_for(lambda: len(found := received(proxy.archive)) == 3 and TOKEN not in found[0])
        early, welcome, binary = received(proxy.archive)
        assert json.loads(early)["early"].startswith("redacted-") and json.loads(welcome)["welcome"] == "Ada"
        assert len(binary) == 65 and binary[42:44] == b"\x12\x14" and stored_events(proxy.archive)[0].protocol == 1
    stored = everything_stored(user)
    secrets = ("Tr0ub4dor", TOKEN, OFFERED, UNNAMED, KEY, "Zr4Tq8Mx2Lb7Vn5Kc9Wd", "Dear diary")
    assert b"Ada" in stored and [secret for secret in secrets if secret.encode() in stored] == []


def test_a_socket_belongs_to_its_origins_page_and_makes_no_version(proxy):
    with Site() as site, socket_site(echo) as url:
        site["/"] = "<p>Chat"
        for message in ("one", "two"):
            proxy.fetch(site.url(), {"User-Agent": "A"})
            with through(proxy, url, origin=site.origin, user_agent_header="A") as client:
                echoed(client, message)
            wait_for(lambda message=message: message in received(proxy.archive))
    [page] = proxy.archive.pages.list()
    parts = [ArchivePlace(proxy.archive, visit).socket_parts() for visit in proxy.archive.visits.of_page(page.id)]
    assert page.versions == 1 and [len({part_of(part.headers)[0] for part in own}) for own in parts] == [1, 1]


def test_a_socket_is_kept_only_up_to_a_pause(proxy):
    with socket_site(echo) as url, through(proxy, url) as client:
        for message, is_paused in (("before", False), ("during", True), ("after", False)):
            proxy.user.change_settings(paused=is_paused)
            assert echoed(client, message) == message
            proxy.flush()
        assert gap_of(proxy) is Cause.PAUSED and received(proxy.archive) == ["before"]


def test_none_is_recorded_from_an_origin_with_an_excluded_path_since_any_page_may_have_opened_it(proxy):
    with socket_site(echo) as url, through(proxy, url, origin="https://forum.test") as client:
        echoed(client, "before")
        wait_for(lambda: received(proxy.archive))
        proxy.user.change_settings(excluded="forum.test/private")
        echoed(client, "after")
        with through(proxy, url + "/second", origin="https://forum.test") as second:
            echoed(second, "after")
        assert gap_of(proxy) is Cause.RECORDING_STOPPED and received(proxy.archive) == ["before"]
        assert not stored_parts(proxy.archive, "/second")


def test_a_site_that_is_excluded_meanwhile_is_recorded_no_further(proxy):
    with socket_site(echo) as url, through(proxy, url, origin="https://bank.test") as client:
        echoed(client, "before")
        wait_for(lambda: received(proxy.archive))
        proxy.user.change_settings(excluded="bank.test")
        echoed(client, "after")
        with through(proxy, url + "/second", origin="https://bank.test") as second:
            echoed(second, "after")
        assert gap_of(proxy) is Cause.RECORDING_STOPPED and received(proxy.archive) == ["before"]
        assert not stored_parts(proxy.archive, "/second")


@pytest.mark.parametrize("limit", ["SOCKET_BYTES", "SOCKET_PARTS"])
def test_past_a_limit_the_rest_is_a_gap_and_the_socket_goes_on(proxy, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, {"SOCKET_BYTES": 100_000, "SOCKET_PARTS": 1}[limit])
    with socket_site(echo) as url, through(proxy, url) as client:
        echoed(client, "first")
        wait_for(lambda: stored_parts(proxy.archive))
        assert echoed(client, bytes(5_000_000)) == bytes(5_000_000) and echoed(client, "last") == "last"
        assert gap_of(proxy) is Cause.OVER_STREAM_LIMIT and received(proxy.archive) in (["first"], [])


def test_messages_that_each_end_their_deflate_stream_are_read_and_bytes_that_are_no_frames_pass_unchanged(proxy):
    sent = b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    sent += b"Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n"
    for data in (zlib.compress(word, wbits=-15) + b"\0" for word in (b"safe", b"sound")):
        sent += bytes([0xC1, len(data)]) + data
    sent += bytes(range(255, 0, -1))
    with RawOrigin(sent) as origin, proxy.socket() as client:
        client.sendall(proxy.head(f"GET {origin.url} HTTP/1.1", "Host: a", "Connection: Upgrade", "Upgrade: websocket"))
        assert read_all(client) == sent
    assert gap_of(proxy) is Cause.BAD_ENCODING and received(proxy.archive) == ["safe", "sound"]
