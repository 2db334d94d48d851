"""Connections to origins: checked, opened directly or through an upstream proxy, and kept for the next request."""

import asyncio
import socket
import ssl
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from aiohappyeyeballs import AddrInfoType, start_connection

from revoir.model import limits
from revoir.model.gaps import Cause, Gap
from revoir.proxy.client import ProxyClient
from revoir.proxy.failures import ForbiddenError, RelayError, Timeouts, explained
from revoir.proxy.live.chaining import Chain, UpstreamProxy
from revoir.proxy.live.reach import is_local_client, is_own_port, is_this_machine, may_reach
from revoir.proxy.wire.connections import OriginConnection
from revoir.proxy.wire.messages import head
from revoir.proxy.wire.streams import Held
from revoir.proxy.wire.targets import Origin

_NEXT_ADDRESS_SECONDS = 0.25
_PoolKey = tuple[str, bool, Origin]


class Upstream:
    def __init__(self, home: Path, chain: Chain, trust: ssl.SSLContext, timeouts: Timeouts) -> None:
        self._home, self._chain, self._trust, self._timeouts = home, chain, trust, timeouts
        self._idle: dict[_PoolKey, list[OriginConnection]] = {}
        self._idle_count = 0

    def reuse(self, client: ProxyClient, origin: Origin, max_idle: float) -> OriginConnection | None:
        idle = self._idle.get(_key(client, origin))
        while idle and time.monotonic() - idle[-1].idle_since < max_idle:
            connection = idle.pop()
            self._idle_count -= 1
            if connection.is_reusable:
                return connection
            connection.abort()
        return None

    def keep(self, client: ProxyClient, origin: Origin, connection: OriginConnection) -> None:
        if connection.is_reusable and self._idle_count < limits.PROXY_IDLE_CONNECTIONS:
            connection.idle_since = time.monotonic()
            self._idle.setdefault(_key(client, origin), []).append(connection)
            self._idle_count += 1
        else:
            connection.abort()

    def close_idle(self, max_idle: float) -> None:
        oldest = time.monotonic() - max_idle
        for key, idle in list(self._idle.items()):
            while idle and (idle[0].idle_since <= oldest or not idle[0].is_reusable):
                idle.pop(0).abort()
                self._idle_count -= 1
            if not idle:
                del self._idle[key]

    async def connect(self, client: ProxyClient, origin: Origin) -> OriginConnection:
        connection, is_secure = OriginConnection(), origin.scheme == "https"
        held, proxy = await self._open(client, origin, tunnel=is_secure, decrypt=is_secure)
        if proxy and not is_secure:
            connection.prefix, connection.credentials = origin.url, proxy.credentials
        held.release(connection)
        return connection

    async def tunnel(self, client: ProxyClient, origin: Origin) -> Held:
        return (await self._open(client, origin, tunnel=True, decrypt=False))[0]

    async def _open(
        self, client: ProxyClient, origin: Origin, *, tunnel: bool, decrypt: bool
    ) -> tuple[Held, UpstreamProxy | None]:
        held = Held()
        try:
            async with asyncio.timeout(self._timeouts.connect):
                proxy = self._chain.proxy_for(origin)
                if proxy is None or not await self._through(held, client, origin, proxy, tunnel=tunnel):
                    proxy = None
                    await _dial(held, await self._permitted_addresses(client, origin))
                if decrypt:
                    await held.start_tls(self._trust, origin.host.rstrip("."))
        except BaseException:
            if hasattr(held, "transport"):
                held.transport.abort()
            raise
        return held, proxy

    async def _through(
        self, held: Held, client: ProxyClient, origin: Origin, proxy: UpstreamProxy, *, tunnel: bool
    ) -> bool:
        """False if the proxy is Revoir itself, as when `serve` runs in a shell that is set up to use it."""
        if not is_local_client(client.address) or is_own_port(self._home, origin.port):
            with suppress(socket.gaierror):  # Perhaps only the upstream proxy can resolve it.
                await self._permitted_addresses(client, origin)
        try:
            addresses = await _resolve(proxy.origin)
            if self._is_own(addresses, proxy.origin.port):
                return False
            await _dial(held, addresses)
            if proxy.origin.scheme == "https":
                await held.start_tls(self._trust, proxy.origin.host)
            if tunnel:
                await _ask_for_tunnel(held, origin, proxy)
        except OSError as error:
            raise explained(error, at_upstream_proxy=True) from None
        return True

    async def _permitted_addresses(self, client: ProxyClient, origin: Origin) -> Sequence[AddrInfoType]:
        """Connect to these very addresses: a second look-up might give others."""
        addresses = await _resolve(origin)
        if not all(may_reach(client.address, address[4][0]) for address in addresses):
            raise ForbiddenError("the proxy does not relay from other machines to loopback or link-local addresses")
        if self._is_own(addresses, origin.port):
            raise ForbiddenError("the proxy does not relay to Revoir's own ports")
        return addresses

    def _is_own(self, addresses: Sequence[AddrInfoType], port: int) -> bool:
        return any(is_this_machine(address[4][0]) for address in addresses) and is_own_port(self._home, port)


def _key(client: ProxyClient, origin: Origin) -> _PoolKey:
    """A connection was checked for one kind of client, and an origin may tie a login to it."""
    return client.user.name, is_local_client(client.address), origin


async def _resolve(origin: Origin) -> Sequence[AddrInfoType]:
    # Browsers resolve these names themselves (RFC 6761), and not every system does.
    host = "localhost" if f".{origin.host.rstrip('.')}".endswith(".localhost") else origin.host
    return await asyncio.get_running_loop().getaddrinfo(host, origin.port, type=socket.SOCK_STREAM)


async def _dial(held: Held, addresses: Sequence[AddrInfoType]) -> None:
    connected = await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    await asyncio.get_running_loop().create_connection(lambda: held, sock=connected)


async def _ask_for_tunnel(held: Held, origin: Origin, proxy: UpstreamProxy) -> None:
    name = origin.host_and_port
    held.transport.write(head(f"CONNECT {name} HTTP/1.1", (("Host", name), *proxy.credentials)))
    lines = await held.read_head()
    status = lines[0].partition(b" ")[2][:3] if lines else b""
    if not status.isdigit():
        raise RelayError(502, Gap(Cause.NOT_HTTP, at_upstream_proxy=True))
    if not status.startswith(b"2"):
        raise RelayError(502, Gap(Cause.TUNNEL_REFUSED, str(int(status))))
