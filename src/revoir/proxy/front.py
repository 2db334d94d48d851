"""What happens to a client's connection: authentication, CONNECT, and the choice between the past and live."""

import asyncio
import ssl
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

from revoir.home.roster import Roster
from revoir.model.errors import RevoirError
from revoir.model.http.headers import header
from revoir.proxy.accounts import Peer, ProxyAccount, ProxyClient, authenticate
from revoir.proxy.authority import Authority
from revoir.proxy.failures import RelayError, explained
from revoir.proxy.live.relay import LiveRelay, Network, asked
from revoir.proxy.past import snapshot_mode
from revoir.proxy.wire.connections import TcpConnection, close
from revoir.proxy.wire.messages import IncomingBody
from revoir.proxy.wire.requests import ClientRequest, OwnResponse, read_request, refusal
from revoir.proxy.wire.targets import Origin, parse_target, tunnel_origin

_ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"
_CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
_TLS_HANDSHAKE = b"\x16"
_DISCARDING_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Tunnel:
    origin: Origin
    credential: str


class Front:
    """With `tls`, a client may also speak TLS to the proxy itself."""

    def __init__(
        self,
        accounts: Roster[ProxyAccount],
        authority: Authority,
        network: Network,
        tls: Callable[[], ssl.SSLContext] | None,
    ) -> None:
        self._accounts, self._authority, self._network, self._tls = accounts, authority, network, tls
        self._idle, self._silence = network.timeouts.idle, network.timeouts.silence

    def store_backlogs(self) -> None:
        for account in self._accounts.all_held():
            for tee in list(account.recording.open):
                tee.store_backlog()
            account.recording.sweep_sockets()

    async def serve(self, connection: TcpConnection, peer: Peer) -> None:
        """Answers its requests in turn. The task is cancelled when the connection ends."""
        connection.on_lost = cast(asyncio.Task[None], asyncio.current_task()).cancel
        try:
            if self._tls and await self._starts_tls(connection, self._tls):
                peer = replace(peer, is_private=True)
            try:
                await self._answer_all(connection, peer)
            except RelayError as error:
                await ClientRequest(connection, self._silence, IncomingBody(connection, 0)).answer(refusal(error))
            await connection.finish()
        except TimeoutError:
            close(connection.transport)
        except (OSError, RevoirError):  # The client does not trust the authority, or a stored body broke off half way.
            connection.abort()
        except BaseException:
            connection.abort()
            raise

    async def _starts_tls(self, connection: TcpConnection, context: Callable[[], ssl.SSLContext]) -> bool:
        connection.wait_at_most(self._idle)
        if is_secure := await connection.peek(1) == _TLS_HANDSHAKE:
            async with asyncio.timeout(self._idle):
                await connection.start_tls(context())
        return is_secure

    async def _answer_all(self, connection: TcpConnection, peer: Peer) -> None:
        tunnel = None
        while True:
            connection.wait_at_most(self._idle)
            request = await read_request(connection, self._silence)
            if request.method == "CONNECT":
                if tunnel or not request.body.is_whole:
                    raise RelayError(400, "CONNECT has no body, and cannot be sent through a tunnel")
                if not (tunnel := await self._open_tunnel(request, peer)):
                    return
                continue
            try:
                response = await self._handle(request, peer, tunnel)
            except RelayError as error:
                response = refusal(error)
            except RevoirError as error:
                response = refusal(RelayError(500, str(error).rstrip(".")))
            if response:
                await request.answer(response)
            await request.drain()  # It may be sending requests and reading no answers.
            if not (request.keeps_alive and await _is_at_next_request(request)):
                return

    async def _open_tunnel(self, request: ClientRequest, peer: Peer) -> _Tunnel | None:
        """None if it was to an excluded site, and has ended."""
        connection, credential = request.connection, _credential(request)
        client = await authenticate(self._accounts, credential, peer)
        origin = tunnel_origin("https", request.target)
        if _is_excluded(client, origin) and not snapshot_mode.is_in_past(client):
            with client.account.recording.unseen_tunnel(peer.address):
                passing = self._pass_undecrypted(connection, client, origin)
                await self._network.live.admitted(client, connection, passing)
            return None
        connection.write(_ESTABLISHED)
        if not await self._starts_tls(connection, lambda: self._authority.context_for(origin.host)):
            origin = tunnel_origin("http", request.target)  # Browsers tunnel ws:// too.
        return _Tunnel(origin, credential)

    async def _pass_undecrypted(self, connection: TcpConnection, client: ProxyClient, origin: Origin) -> None:
        try:
            far = await self._network.upstream.tunnel(client.asker, origin)
        except OSError as error:
            raise explained(error) from None
        connection.write(_ESTABLISHED)
        await self._network.live.splice(client, connection, far)

    async def _handle(self, request: ClientRequest, peer: Peer, tunnel: _Tunnel | None) -> OwnResponse | None:
        """None if the origin's answer has been passed on."""
        target = tunnel.origin.url + request.target if tunnel and request.target.startswith("/") else request.target
        credential = tunnel.credential if tunnel else _credential(request)
        client = await authenticate(self._accounts, credential, peer)
        await client.account.recording.pace()
        if header(request.headers, "expect") and snapshot_mode.is_in_past(client):
            request.connection.write(_CONTINUE)  # When live, that is for the origin to say.
        if snapshot_mode.may_answer(client, target):
            await client.account.recording.catch_up()
            if response := await snapshot_mode.answer(client, request, target):
                return response
        live = parse_target(snapshot_mode.plain_target(target))
        question = asked(request, live)
        snapshot_mode.note_live(client, question)
        if client.account.freshness.confirms(peer.address, question):
            return OwnResponse(304)
        relay = LiveRelay(self._network, client, request, live, question)
        await self._network.live.admitted(client, request.connection, relay.run())
        return None


def _credential(request: ClientRequest) -> str:
    return header(request.headers, "proxy-authorization") or ""


async def _is_at_next_request(request: ClientRequest) -> bool:
    """An answer may come before its request's body has been read."""
    if not request.body.is_whole:
        try:
            async with asyncio.timeout(_DISCARDING_SECONDS):
                while await request.body.read(_DISCARDING_SECONDS):
                    pass
        except OSError:
            return False
    return True


def _is_excluded(client: ProxyClient, origin: Origin) -> bool:
    try:
        return client.user.settings().excludes(origin.url)
    except (RevoirError, OSError):
        return True  # Without the list of excluded sites, nothing is safe to decrypt.
