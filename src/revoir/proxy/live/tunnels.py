"""Tunnels, WebSockets and event streams: what stays open to an origin, and must end with a switch to the past.

They also end, like any other exchange under way, with the token that they were admitted by.
"""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from revoir.proxy.client import ProxyClient
from revoir.proxy.past import snapshot_mode
from revoir.proxy.wire.streams import splice

_T = TypeVar("_T")


class LiveConnections:
    def __init__(self) -> None:
        self._clients: dict[asyncio.Transport, ProxyClient] = {}
        self._admitted: dict[object, tuple[asyncio.Transport | None, ProxyClient]] = {}

    async def admitted(self, client: ProxyClient, transport: asyncio.Transport | None, work: Awaitable[_T]) -> _T:
        self._admitted[key := object()] = transport, client
        try:
            return await work
        finally:
            del self._admitted[key]

    def cut_those_shut_out(self) -> None:
        for transport, client in list(self._admitted.values()):
            if transport and client.is_shut_out:
                transport.abort()

    @contextmanager
    def watching(self, client: ProxyClient, transport: asyncio.Transport) -> Iterator[None]:
        self._clients[transport] = client
        try:
            yield
        finally:
            del self._clients[transport]

    async def splice(
        self, client: ProxyClient, near: asyncio.Transport, far: asyncio.Transport, unread: tuple[bytes, bytes]
    ) -> None:
        with self.watching(client, near):
            await splice(near, far, unread, lambda: not (snapshot_mode.is_in_past(client) or client.is_shut_out))

    def cut_those_in_the_past(self) -> None:
        for transport, client in list(self._clients.items()):
            if snapshot_mode.is_in_past(client):
                transport.abort()
