"""Tunnels, WebSockets and event streams: what stays open to an origin, and must end with a switch to the past."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from revoir.proxy import past
from revoir.proxy.client import ProxyClient
from revoir.proxy.streams import splice


class LiveConnections:
    def __init__(self) -> None:
        self._clients: dict[asyncio.Transport, ProxyClient] = {}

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
            await splice(near, far, unread, lambda: not past.is_in_past(client))

    def cut_those_in_the_past(self) -> None:
        for transport, client in list(self._clients.items()):
            if past.is_in_past(client):
                transport.abort()
