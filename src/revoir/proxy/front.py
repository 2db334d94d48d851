"""What happens to a client's connection: authentication, CONNECT, and the choice between the past and live.

aiohttp cannot turn a connection into a tunnel, so a CONNECT is answered here before aiohttp is given the connection.
"""

import asyncio
import ssl
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.http_parser import HeadersParser

from revoir.home.roster import Roster
from revoir.model.errors import RevoirError
from revoir.proxy.accounts import Account, authenticate
from revoir.proxy.authority import Authority
from revoir.proxy.client import Peer, ProxyClient
from revoir.proxy.failures import RelayError, explained
from revoir.proxy.live.relay import Network, Relay, asked
from revoir.proxy.past import snapshot_mode
from revoir.proxy.wire import messages as wire
from revoir.proxy.wire.connections import CLOSING, KEEPING_ALIVE, ClientConnection, sent_target
from revoir.proxy.wire.streams import Held, close
from revoir.proxy.wire.targets import Origin, parse_target, tunnel_origin

_CONNECT = b"CONNECT "
_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
_CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
_NOT_MODIFIED = b"HTTP/1.1 304 Not Modified\r\n\r\n"
_TLS_HANDSHAKE = b"\x16"


@dataclass(frozen=True, slots=True)
class _Tunnel:
    origin: Origin
    credential: str


class Front:
    """With `tls`, a client may also speak TLS to the proxy itself."""

    def __init__(
        self,
        accounts: Roster[Account],
        authority: Authority,
        network: Network,
        tls: Callable[[], ssl.SSLContext] | None,
    ) -> None:
        self._accounts, self._authority, self._network, self._tls = accounts, authority, network, tls
        self._idle = network.timeouts.idle

    def store_backlogs(self) -> None:
        for account in self._accounts.all_held():
            for tee in list(account.recording.open):
                tee.store_backlog()

    async def receive(self, held: Held, peer: Peer) -> None:
        try:
            async with asyncio.timeout(self._idle):
                if self._tls and await held.peek(1) == _TLS_HANDSHAKE:
                    await held.start_tls(self._tls())
                    peer = replace(peer, is_private=True)
                connect = _parse_connect(await held.read_head()) if await held.peek(len(_CONNECT)) == _CONNECT else None
            if connect:
                await self._open_tunnel(held, peer, *connect)
            else:
                held.release(ClientConnection(partial(self._handle, peer, None), self._idle))
        except RelayError as error:
            held.transport.write(wire.raw_refusal(error))
            close(held.transport)
        except OSError:  # The client left, fell silent, or does not trust the authority.
            held.transport.abort()

    async def _open_tunnel(self, held: Held, peer: Peer, host_and_port: str, credential: str) -> None:
        client, account = await authenticate(self._accounts, credential, peer)
        origin = tunnel_origin("https", host_and_port)
        if _is_excluded(client, origin) and not snapshot_mode.is_in_past(client):
            with account.recording.unseen_tunnel(peer.address):
                passing = self._pass_undecrypted(held, client, origin)
                await self._network.live.admitted(client, held.transport, passing)
            return
        held.transport.write(_ESTABLISHED)
        async with asyncio.timeout(self._idle):
            if await held.peek(1) == _TLS_HANDSHAKE:
                await held.start_tls(self._authority.context_for(origin.host))
            else:
                origin = tunnel_origin("http", host_and_port)  # Browsers tunnel ws:// too.
        held.release(ClientConnection(partial(self._handle, peer, _Tunnel(origin, credential)), self._idle))

    async def _pass_undecrypted(self, held: Held, client: ProxyClient, origin: Origin) -> None:
        try:
            far = await self._network.upstream.tunnel(client, origin)
        except OSError as error:
            raise explained(error) from None
        held.transport.write(_ESTABLISHED)
        await self._network.live.splice(client, held.transport, far.transport, (held.take_unread(), far.take_unread()))

    async def _handle(self, peer: Peer, tunnel: _Tunnel | None, request: web.BaseRequest) -> web.StreamResponse:
        target = sent_target(request)
        if tunnel and target.startswith("/"):
            target = tunnel.origin.url + target
        try:
            credential = tunnel.credential if tunnel else request.headers.get("Proxy-Authorization", "")
            client, account = await authenticate(self._accounts, credential, peer)
            await account.recording.pace()
            if "Expect" in request.headers and snapshot_mode.is_in_past(client) and request.transport:
                request.transport.write(_CONTINUE)  # When live, that is for the origin to say.
            if snapshot_mode.may_answer(client, target):
                await account.recording.catch_up()
                if (response := await snapshot_mode.answer(client, request, target)) is not None:
                    return response
            live = parse_target(snapshot_mode.plain_target(target))
            question = asked(request, live)
            snapshot_mode.note_live(client, question)
            if request.transport and account.freshness.confirms(peer.address, question):
                request.transport.write(_NOT_MODIFIED)
                return KEEPING_ALIVE if request.keep_alive else CLOSING
            relay = Relay(self._network, client, account, request, live, question)
        except RelayError as error:
            return wire.refusal(error)
        return await self._network.live.admitted(client, request.transport, relay.run())


def _parse_connect(lines: list[bytes] | None) -> tuple[str, str]:
    """The host and port asked for, and the credential."""
    if lines is None:
        raise RelayError(431, "the request's headers are too large")
    try:
        _, host_and_port, _ = lines[0].decode().split(" ")
        headers, _ = HeadersParser().parse_headers([*lines[1:], b""])
    except (ValueError, HttpProcessingError):
        raise RelayError(400, "the request is not valid HTTP") from None
    return host_and_port, headers.get("Proxy-Authorization", "")


def _is_excluded(client: ProxyClient, origin: Origin) -> bool:
    try:
        return client.user.settings().excludes(origin.url)
    except (RevoirError, OSError):
        return True  # Without the list of excluded sites, nothing is safe to decrypt.
