"""Tunnels, WebSockets and event streams: what stays open to an origin, and must end with a switch to the past.

They also end, like any other exchange under way, with the token that they were admitted by.
"""

from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from revoir.proxy.client import ProxyClient
from revoir.proxy.past import snapshot_mode
from revoir.proxy.wire.connections import Connection
from revoir.proxy.wire.splicing import splice

_T = TypeVar("_T")


class LiveConnections:
    def __init__(self) -> None:
        self._clients: dict[Connection, ProxyClient] = {}
        self._admitted: dict[Connection, ProxyClient] = {}

    async def admitted(self, client: ProxyClient, connection: Connection, work: Awaitable[_T]) -> _T:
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
    def watching(self, client: ProxyClient, connection: Connection) -> Iterator[None]:
        self._clients[connection] = client
        try:
            yield
        finally:
            del self._clients[connection]

    async def splice(self, client: ProxyClient, near: Connection, far: Connection) -> None:
        with self.watching(client, near):
            await splice(near, far, lambda: not (snapshot_mode.is_in_past(client) or client.is_shut_out))

    def cut_those_in_the_past(self) -> None:
        for connection, client in list(self._clients.items()):
            if snapshot_mode.is_in_past(client):
                connection.abort()
