"""Connections to origins: checked, opened directly or through an upstream proxy, and kept for the next request."""

import asyncio
import socket
import ssl
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aiohappyeyeballs import AddrInfoType, start_connection

from revoir.model import limits
from revoir.model.gaps import Cause, Gap
from revoir.model.http.headers import Headers
from revoir.proxy.failures import ForbiddenError, RelayError, Timeouts, explained
from revoir.proxy.live.chaining import Chain, UpstreamProxy
from revoir.proxy.live.reach import STRANGER, is_local_client, is_own_port, is_this_machine, may_reach
from revoir.proxy.wire.connections import TcpConnection
from revoir.proxy.wire.messages import head
from revoir.proxy.wire.responses import OriginResponse, read_response
from revoir.proxy.wire.targets import Origin, Target

_NEXT_ADDRESS_SECONDS = 0.25
# A request that cannot be sent twice must not meet a connection that the origin is just closing.
_SURELY_OPEN_SECONDS = 1.0
_CIPHERS = (  # For TLS 1.2: Python's own, and after them the older ones that Chromium still offers.
    "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:DHE+AES:-SHA1:!aNULL:!aDSS:!AESCCM:!PSK:"
    "ECDHE+AES+SHA1:AES128-GCM-SHA256:AES256-GCM-SHA384:AES128-SHA:AES256-SHA"
)
_LEGACY_SERVER_CONNECT = 0x4  # OpenSSL's option, which Python names from 3.12 on.


class Asker(NamedTuple):
    """Who a connection is for. It was checked for one kind of client, and an origin may tie a login to it."""

    user: str = ""
    address: str = "127.0.0.1"


class OriginConnection(TcpConnection):
    """`proxy` is set where requests go to an upstream proxy and not through a tunnel."""

    proxy: UpstreamProxy | None = None
    idle_since = 0.0

    @property
    def is_reusable(self) -> bool:
        return self.is_open and not self.unread

    def send_head(self, method: str, target: Target, headers: Headers) -> None:
        prefix, login = (target.origin.url, self.proxy.credentials) if self.proxy else ("", ())
        self.write(head(f"{method} {prefix}{target.path} HTTP/1.1", headers + login))


class Upstream:
    """It does not connect to the ports of `home`. It makes `trust` accept the origins that browsers accept."""

    def __init__(self, home: Path | None, chain: Chain, trust: ssl.SSLContext, timeouts: Timeouts) -> None:
        self._home, self._chain, self._trust, self._timeouts = home, chain, trust, timeouts
        self._idle: dict[tuple[str, bool, Origin], list[OriginConnection]] = {}
        self._idle_count = 0
        trust.options |= _LEGACY_SERVER_CONNECT
        trust.set_ciphers(_CIPHERS)
        trust.set_alpn_protocols(["http/1.1"])

    async def ask(
        self,
        asker: Asker,
        origin: Origin,
        ask_on: Callable[[OriginConnection], Awaitable[OriginResponse]],
        *,
        is_repeatable: bool,
    ) -> tuple[OriginConnection, OriginResponse]:
        """On a kept connection if there is one, and again on a new one if that dies. Then call `release`."""
        kept = self._reuse(asker, origin, limits.PROXY_ORIGIN_IDLE_SECONDS if is_repeatable else _SURELY_OPEN_SECONDS)
        while True:
            connection = kept or await self._open(asker, origin, is_tunnel=False)
            try:
                return connection, await ask_on(connection)
            except BaseException as error:
                has_died = connection.is_lost and isinstance(error, OSError)
                connection.abort()
                if not (kept and is_repeatable and has_died):
                    raise
            kept = None

    def _reuse(self, asker: Asker, origin: Origin, max_idle: float) -> OriginConnection | None:
        idle = self._idle.get(_key(asker, origin))
        while idle and time.monotonic() - idle[-1].idle_since < max_idle:
            connection = idle.pop()
            self._idle_count -= 1
            if connection.is_reusable:
                return connection
            connection.abort()
        return None

    def release(self, asker: Asker, origin: Origin, connection: OriginConnection, response: OriginResponse) -> None:
        has_ended = response.keeps_alive and response.body.is_whole
        if has_ended and connection.is_reusable and self._idle_count < limits.PROXY_IDLE_CONNECTIONS:
            connection.idle_since = time.monotonic()
            self._idle.setdefault(_key(asker, origin), []).append(connection)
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

    async def tunnel(self, asker: Asker, origin: Origin) -> TcpConnection:
        return await self._open(asker, origin, is_tunnel=True)

    async def _open(self, asker: Asker, origin: Origin, *, is_tunnel: bool) -> OriginConnection:
        connection = OriginConnection()
        try:
            async with asyncio.timeout(self._timeouts.connect):
                proxy = self._chain.proxy_for(origin)
                if proxy is None or not await self._through(connection, asker, origin, proxy):
                    await _dial(connection, await self.permitted_addresses(asker, origin))
                if origin.scheme == "https" and not is_tunnel:
                    await connection.start_tls(self._trust, origin.host.rstrip("."))
        except BaseException:
            if hasattr(connection, "transport"):
                connection.abort()
            raise
        return connection

    async def _through(self, connection: OriginConnection, asker: Asker, origin: Origin, proxy: UpstreamProxy) -> bool:
        """False if the proxy is Revoir itself, as when `serve` runs in a shell that is set up to use it."""
        if not is_local_client(asker.address) or self._is_own_port(origin.port):
            with suppress(socket.gaierror):  # Perhaps only the upstream proxy can resolve it.
                await self.permitted_addresses(asker, origin)
        try:
            addresses = await _resolve(proxy.origin)
            if self._is_own(addresses, proxy.origin.port):
                return False
            await _dial(connection, addresses)
            if proxy.origin.scheme == "https":
                await connection.start_tls(self._trust, proxy.origin.host)
            if origin.scheme == "https":
                await _ask_for_tunnel(connection, origin, proxy)
            else:
                connection.proxy = proxy
        except OSError as error:
            raise explained(error, at_upstream_proxy=True) from None
        return True

    async def permitted_addresses(self, asker: Asker, origin: Origin) -> Sequence[AddrInfoType]:
        """Connect to these very addresses: a second look-up might give others."""
        addresses = await _resolve(origin)
        if not all(may_reach(asker.address, address[4][0]) for address in addresses):
            if asker.address == STRANGER:
                raise ForbiddenError("it is at a private address")
            raise ForbiddenError("the proxy does not relay from other machines to loopback or link-local addresses")
        if self._is_own(addresses, origin.port):
            raise ForbiddenError("the proxy does not relay to Revoir's own ports")
        return addresses

    def _is_own(self, addresses: Sequence[AddrInfoType], port: int) -> bool:
        return self._is_own_port(port) and any(is_this_machine(address[4][0]) for address in addresses)

    def _is_own_port(self, port: int) -> bool:
        return self._home is not None and is_own_port(self._home, port)


def _key(asker: Asker, origin: Origin) -> tuple[str, bool, Origin]:
    return asker.user, is_local_client(asker.address), origin


async def _resolve(origin: Origin) -> Sequence[AddrInfoType]:
    # Browsers resolve these names themselves (RFC 6761), and not every system does.
    host = "localhost" if f".{origin.host.rstrip('.')}".endswith(".localhost") else origin.host
    return await asyncio.get_running_loop().getaddrinfo(host, origin.port, type=socket.SOCK_STREAM)


async def _dial(connection: TcpConnection, addresses: Sequence[AddrInfoType]) -> None:
    connected = await start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    await asyncio.get_running_loop().create_connection(lambda: connection, sock=connected)


async def _ask_for_tunnel(connection: TcpConnection, origin: Origin, proxy: UpstreamProxy) -> None:
    name = origin.host_and_port
    connection.write(head(f"CONNECT {name} HTTP/1.1", (("Host", name), *proxy.credentials)))
    try:
        status = (await read_response(connection, "HEAD")).status
    except RelayError:
        raise RelayError(502, Gap(Cause.NOT_HTTP, at_upstream_proxy=True)) from None
    if not 200 <= status < 300:
        raise RelayError(502, Gap(Cause.TUNNEL_REFUSED, str(status)))
