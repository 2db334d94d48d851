"""Idle and slow clients, and origins that misbehave, against a proxy on loopback."""

import http.client
import socket
import threading
import time
from contextlib import ExitStack, suppress

import zstandard

from benchmarks.faults.child import Child, allow_open_files, call, revoir, verified
from revoir.archive.archive import Archive
from revoir.model.limits import MIB
from revoir.proxy.failures import Timeouts
from tests.support.command import wait_for
from tests.support.servers.proxy import Proxied, basic
from tests.support.servers.raw_origin import OK, RawOrigin, reset

_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def crowd(folder, count=1000):
    """A third send nothing, a third drip a head, and a third wait for a silent origin. A page must still load."""
    home, port_file = folder / "home", folder / "port"
    server = Child(home, _serve, port_file)
    try:
        port = int(wait_for(lambda: port_file.exists() and port_file.read_text(), 30))
        call(home, _load_in_a_crowd, port, count)
    finally:
        port_file.unlink(missing_ok=True)
        ended = server.end()
    assert ended.code == 0 and len(verified(home)) == 1
    return ended


def _serve(user, port_file):
    with Proxied(user) as proxy:
        port_file.write_text(str(proxy.port))
        wait_for(lambda: not port_file.exists())


def _load_in_a_crowd(user, port, count):
    allow_open_files(2 * count)
    login = basic(user.name, user.token())
    with RawOrigin(OK) as origin, socket.create_server(("127.0.0.1", 0), backlog=count) as silent, ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection(("127.0.0.1", port), 20)) for _ in range(count)]
        lines = [f"GET http://127.0.0.1:{silent.getsockname()[1]}/ HTTP/1.1", "Host: a", *map(": ".join, login.items())]
        head = "\r\n".join([*lines, "\r\n"]).encode()
        for client in clients[::3]:
            client.sendall(head)
        for byte in head[:20]:
            for client in clients[1::3]:
                client.sendall(bytes([byte]))
            time.sleep(0.01)
        browser = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
        browser.request("GET", origin.url, headers=login)
        assert browser.getresponse().read() == b"ok"


def bad_origins(folder, endless_bytes):
    """Each is recorded as a gap with a cause, never as a success, and the next page loads."""
    ended = Child(folder / "home", _visit_bad_origins, endless_bytes).end()
    assert ended.code == 0, ended.output
    assert len(verified(folder / "home")) >= 1
    assert "healthy" in revoir(folder / "home", "search", "healthy").output
    return ended


def _visit_bad_origins(user, endless_bytes):
    def stall(connection, sent=b""):
        connection.sendall(sent)
        threading.Event().wait(30)

    def never_end(connection):
        connection.sendall(_HEAD + b"Transfer-Encoding: chunked\r\n\r\n")
        while True:
            connection.sendall(b"10000\r\n" + b"x" * 0x10000 + b"\r\n")

    begun = _HEAD + b"Content-Length: 1000\r\n\r\n<p>begun"
    bomb = zstandard.compress(bytes(MIB)) * 10_000
    scripts = {
        "stalls before its head": stall,
        "stalls in its body": lambda connection: stall(connection, begun),
        "resets": lambda connection: connection.sendall(begun) or reset(connection),
        "sends less than it said": begun,
        "claims an exabyte": _HEAD + b"Content-Length: 1000000000000000000\r\n\r\n<p>",
        "never ends": never_end,
        "sends a bomb of 10 GB": _HEAD + b"Content-Encoding: zstd\r\nContent-Length: %d\r\n\r\n" % len(bomb) + bomb,
        "sends a head of 1 MiB": _HEAD + b"X: " + b"x" * MIB + b"\r\n\r\n",
    }
    with Proxied(user, timeouts=Timeouts(silence=1)) as proxy, ExitStack() as stack:
        origins = {name: stack.enter_context(RawOrigin(script)) for name, script in scripts.items()}
        for origin in origins.values():
            _read_at_most(proxy, origin.url, endless_bytes)
        with RawOrigin(_HEAD + b"Content-Length: 10\r\n\r\n<p>healthy") as healthy:
            navigation = {"Accept": "text/html", "Sec-Fetch-Dest": "document", "Sec-Fetch-Mode": "navigate"}
            assert proxy.fetch(healthy.url, navigation).body == b"<p>healthy"
    with Archive.open(user.archive_path) as archive:
        for name, origin in origins.items():
            stored = archive.exchanges.first(origin.url)
            assert stored and stored.error, name


def _read_at_most(proxy, url, size):
    with proxy.socket() as connection, suppress(ConnectionError):
        connection.sendall(proxy.head(f"GET {url} HTTP/1.1", "Host: a", "Connection: close"))
        while size > 0 and (data := connection.recv(MIB)):
            size -= len(data)
