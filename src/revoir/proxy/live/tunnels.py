"""Tunnels, WebSockets and event streams: what stays open to an origin, and must end with a switch to the past.

They also end, like any other exchange under way, with the token that they were admitted by.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from revoir.proxy.accounts import ProxyClient
from revoir.proxy.past import snapshot_mode
from revoir.proxy.recording.socket_tee import SocketTee
from revoir.proxy.wire.connections import TcpConnection, close

_T = TypeVar("_T")


class LiveConnections:
    def __init__(self) -> None:
        self._clients: dict[TcpConnection, ProxyClient] = {}
        self._admitted: dict[TcpConnection, ProxyClient] = {}

    async def admitted(self, client: ProxyClient, connection: TcpConnection, work: Awaitable[_T]) -> _T:
        self._admitted[connection] = client
        try:
            return await work
        finally:
            del self._admitted[connection]

    def cut_those_shut_out(self) -> None:
        for connection, client in list(self._admitted.items()):
            if client.is_shut_out:
                connection.abort()

    @contextmanager
    def watching(self, client: ProxyClient, connection: TcpConnection) -> Iterator[None]:
        self._clients[connection] = client
        try:
            yield
        finally:
            del self._clients[connection]

    async def splice(
        self, client: ProxyClient, near: TcpConnection, far: TcpConnection, tee: SocketTee | None = None
    ) -> None:
        with self.watching(client, near):
            await _splice(near, far, lambda: not (snapshot_mode.is_in_past(client) or client.is_shut_out), tee)

    def cut_those_in_the_past(self) -> None:
        for connection, client in list(self._clients.items()):
            if snapshot_mode.is_in_past(client):
                connection.abort()


class _SplicedEnd(asyncio.Protocol):
    """Writes what it reads to the other end, and reads no faster than that end takes it."""

    def __init__(
        self,
        own: asyncio.Transport,
        other: asyncio.Transport,
        may_pass: Callable[[], bool],
        passed: Callable[[bytes], None],
    ) -> None:
        self._passed = passed
        self.lost = asyncio.Event()
        self._own, self._other, self._may_pass = own, other, may_pass
        self._previous = own.get_protocol()
        self._is_at_eof = False

    def data_received(self, data: bytes) -> None:
        if not self._may_pass():
            self._own.abort()
        elif not self._other.is_closing():
            self._other.write(data)
            self._passed(data)

    def eof_received(self) -> bool:
        """Passes a half-close on, where both ends can have one."""
        self._is_at_eof = True
        peer = self._other.get_protocol() if not self._other.is_closing() else None
        if not isinstance(peer, _SplicedEnd) or peer._is_at_eof:
            return False
        if not (self._own.can_write_eof() and self._other.can_write_eof()):
            return False
        with suppress(OSError):
            self._other.write_eof()
        return True

    def pause_writing(self) -> None:
        if not self._other.is_closing():
            self._other.pause_reading()

    def resume_writing(self) -> None:
        if not self._other.is_closing():
            self._other.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        close(self._other)
        self._previous.connection_lost(exc)
        self.lost.set()


async def _splice(
    client: TcpConnection, origin: TcpConnection, may_pass: Callable[[], bool], tee: SocketTee | None
) -> None:
    """Copies both ways until one end closes. `may_pass` guards the origin."""

    def passed(data: bytes, is_sent: bool) -> None:
        if tee:
            tee.passed(data, is_sent)

    near, far = client.transport, origin.transport
    try:
        if not (client.is_open and origin.is_open):
            client.write(last := origin.take())
            passed(last, is_sent=False)
            return
        ends = {
            client: _SplicedEnd(near, far, may_pass, partial(passed, is_sent=True)),
            origin: _SplicedEnd(far, near, lambda: True, partial(passed, is_sent=False)),
        }
        for connection, end in ends.items():
            connection.transport.set_protocol(end)
            connection.transport.resume_reading()
        for connection, end in ends.items():
            if unread := connection.take():
                end.data_received(unread)
        await ends[client].lost.wait()
    finally:
        close(near)
        close(far)
