"""The limits of the proxy that need no waiting, against `revoir serve`."""

import gzip
import socket
import ssl
from contextlib import ExitStack, suppress
from itertools import repeat

from websockets.sync.client import connect

from benchmarks.faults.child import allow_open_files, verified
from benchmarks.faults.served import Served, answer_on
from revoir.archive.archive import Archive
from revoir.model import limits
from revoir.model.limits import MIB
from revoir.model.moments import SECOND, now
from revoir.model.values import Request
from revoir.record.open_socket import OpenSocket
from revoir.record.privacy.referrers import Referrers
from revoir.record.recorder import Recorder
from tests.support.command import wait_for
from tests.support.servers.raw_origin import RawOrigin, read_head, read_until
from tests.support.servers.site import Answer, Site
from tests.support.servers.socket_site import socket_site, stored_parts


def trials(folder):
    with Served(folder / "home") as served, Site() as site:
        site["/"] = "fine"
        served.meter()
        for group in (_heads, _bodies, _sockets, _connections):
            yield from group(served, site)
    verified(folder / "home")


def _heads(served, site):
    fields = [f"X-{number}: x" for number in range(limits.PROXY_HEADERS + 1)]
    assert served.fetch(site.url(), *fields).status in (400, 431)
    yield "PROXY_HEADERS", served.meter()
    most = b"HTTP/1.1 200 OK\n" + b"a:b\n" * (limits.HEADER_BYTES // 4 - 5)
    for surplus, status in ((b"", b"200"), (b"a:b\n", b"502")):
        with RawOrigin(most + surplus + b"\nok") as origin, served.send(f"GET {origin.url} HTTP/1.1") as client:
            assert read_until(client, b"\r\n").split()[1] == status
            assert bool(served.stored(origin.url).error) == bool(surplus)
    yield "HEADER_BYTES of a response", served.meter()
    assert served.fetch(site.url(), "X: " + "x" * limits.HEADER_BYTES).status in (400, 431)
    assert served.fetch(site.url("/" + "x" * limits.HEADER_BYTES)).status in (400, 431) and not site.received
    yield "HEADER_BYTES of a request", served.meter()


def _relayed_bytes(served, url):
    with served.send(f"GET {url} HTTP/1.1") as connection:
        answer = answer_on(connection)
        return sum(map(len, iter(lambda: answer.read(MIB), b"")))


def _bodies(served, site):
    def zeros(path, mebibytes, content_type="application/octet-stream"):
        site[path] = Answer(repeat(bytes(MIB), mebibytes), content_type)
        assert _relayed_bytes(served, site.url(path)) == mebibytes * MIB
        return served.stored(site.url(path))

    assert "4 GiB" in zeros("/larger", 4097).problem
    yield "BODY_BYTES", served.meter()
    assert zeros("/largest", 4096).body.size == limits.BODY_BYTES
    yield "the largest body that is stored", served.meter()
    assert "50.0 MB of audio and video" in zeros("/film", 100, "video/mp4").problem
    yield "MEDIA_BYTES_PER_VISIT in the proxy", served.meter()
    site["/upload"] = "taken"
    assert served.fetch(site.url("/upload"), "Content-Type: application/json", body=b"[" * 300 * MIB).body == b"taken"
    assert len(site.received.pop().body) == 300 * MIB and served.stored(site.url("/upload")).request_digest
    yield "PARSED_REQUEST_BYTES", served.meter()
    site["/packed"] = Answer(gzip.compress(bytes(40 * MIB)), "text/plain", headers={"Content-Encoding": "gzip"})
    urls = [site.url(f"/packed?{number}") for number in range(150)]
    assert {served.fetch(url).status for url in urls} == {200}
    assert {served.stored(url).problem for url in urls} == {None, "not kept: decoding could not keep up"}
    yield "bodies waiting to be decoded", served.meter()


def _sockets(served, _):
    def gap(path):
        with Archive.open(served.user.archive_path) as archive:
            return str(wait_for(lambda: (parts := stored_parts(archive, path)) and parts[-1].error, 120))

    with socket_site(lambda connection: connection.send(bytes(100 * MIB))) as url:
        with served.send(f"CONNECT {url.removeprefix('ws://')} HTTP/1.1") as tunnel:
            assert b" 200 " in read_head(tunnel)
            with connect(f"{url}/deflated", sock=tunnel, max_size=None) as client:
                assert len(client.recv(60)) == 100 * MIB
        assert "over the limit" in gap("/deflated")
    yield "SOCKET_BYTES", served.meter()
    with Recorder(served.user) as recorder:  # With made-up times, since it would take 42 minutes.
        times = [now() - number * SECOND for number in range(limits.SOCKET_PARTS + 1, 0, -1)]
        log = OpenSocket(recorder, Referrers(), Request("https://a.test/ticker"), (), None, times[0])
        for time in times:
            log.message(b"%d" % time, None, time, is_sent=False, is_text=True)
    assert "5,000 parts" in gap("/ticker")
    yield "SOCKET_PARTS", served.meter()


def _loads(served, url):
    with suppress(ConnectionError):
        return served.fetch(url).status == 200
    return False


def _connections(served, site):
    context = ssl.create_default_context(cafile=served.user.home / "ca/revoir-ca.pem")
    for number in [*range(limits.PROXY_CERTIFICATES + 1), 0]:
        with served.send(f"CONNECT {number}.test:443 HTTP/1.1", login="default+past") as tunnel:  # It dials nothing.
            assert b" 200 " in read_head(tunnel)
            context.wrap_socket(tunnel, server_hostname=f"{number}.test").close()
    yield "PROXY_CERTIFICATES", served.meter()
    allow_open_files(limits.PROXY_OPEN_FILES + 1000)
    with ExitStack() as crowd:
        for _ in range(limits.PROXY_OPEN_FILES):
            crowd.enter_context(socket.create_connection(("127.0.0.1", served.proxy_port), 20))
        assert not _loads(served, site.url()) and served.client.get("/").status == 200
    wait_for(lambda: _loads(served, site.url("/?after")))
    assert served.stored(site.url("/?after"))
    yield "PROXY_OPEN_FILES", served.meter()
