"""One live exchange, from the client to the origin and back.

- Bytes pass as they arrive, and are read no faster than the other side takes them.
- Only hop-by-hop headers and the framing of a body change, and what `freshness` adds for a browser.
- Until the answer's head is sent, a failure is a 502 or 504. After that, it cuts the connection.
- Recording is told what passes, and no exchange under way waits for it.
"""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeVarTuple, cast

from aiohttp import ClientConnectionError, HttpVersion11, StreamReader, web
from aiohttp.http import HttpProcessingError, RawResponseMessage

from revoir.model import limits
from revoir.model.gaps import Cause, Gap, unconfirmed_end
from revoir.model.http.headers import Headers, media_type
from revoir.model.values import Request
from revoir.proxy.accounts import Account
from revoir.proxy.client import ProxyClient
from revoir.proxy.failures import ORIGIN_ERRORS, ForbiddenError, RelayError, Timeouts, explained
from revoir.proxy.live.tunnels import LiveConnections
from revoir.proxy.live.upstream import Upstream
from revoir.proxy.past.freshness import without_own_tag
from revoir.proxy.wire import messages as wire
from revoir.proxy.wire.connections import (
    CLOSING,
    KEEPING_ALIVE,
    ClientConnection,
    OriginConnection,
    Sent,
    reset,
    sent_target,
)
from revoir.proxy.wire.targets import Target

_REPEATABLE = frozenset(("GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"))
# A request that cannot be sent twice must not meet a connection that the origin is just closing.
_SURELY_OPEN_SECONDS = 1.0
_CLIENT_LEFT = Gap(Cause.CLIENT_LEFT)
_Told = TypeVarTuple("_Told")
_end_to_end = lru_cache(maxsize=16)(wire.end_to_end)  # A client repeats its headers.


@dataclass(frozen=True, slots=True)
class Network:
    """What all relays share."""

    upstream: Upstream
    live: LiveConnections
    timeouts: Timeouts


class Relay:
    def __init__(
        self,
        network: Network,
        client: ProxyClient,
        account: Account,
        request: web.BaseRequest,
        target: Target,
        question: Request,
    ) -> None:
        if request.transport is None:
            raise ConnectionResetError
        self._network, self._client, self._request, self._target = network, client, request, target
        self._transport = request.transport
        self._silence = network.timeouts.silence
        self._is_upgrade = _is_upgrade(request)
        self._is_chunked = "Transfer-Encoding" in request.headers
        self._added_headers = partial(account.freshness.added_headers, client.address, question)
        headers = without_own_tag(question.headers)
        self._tee = account.recording.begin(client.address, Request(target.url, request.method, headers))
        self._headers = self._tee.upstream_headers if self._tee else headers
        self._connection: OriginConnection | None = None
        self._upload: asyncio.Task[None] | None = None
        self._is_uploaded = not request.body_exists
        self._upload_error: RelayError | None = None
        self._is_answering = False

    async def run(self) -> web.StreamResponse:
        cause: Gap | None = _CLIENT_LEFT
        try:
            await self._wait_for_client()  # It may be sending requests and reading no answers.
            message, body = await self._ask()
            if message.code == 101:
                return await self._switch_protocols(message)
            response = await self._answer(message, body)
            is_unconfirmed = self._connection and self._connection.unconfirmed_body is body
            cause = unconfirmed_end(message.code) if is_unconfirmed else None
            return response
        except ForbiddenError as error:
            self._tee = None
            return wire.refusal(error)
        except (RelayError, *ORIGIN_ERRORS) as error:
            failure = self._upload_error or explained(error)
            cause = failure.gap
            if not self._is_answering:
                return wire.refusal(failure)
            if self._request.version < HttpVersion11:
                reset(self._transport)  # Otherwise the client gets what has come, and sees that the rest is missing.
            return CLOSING
        finally:
            self._finish(cause)

    def _finish(self, cause: Gap | None) -> None:
        if self._upload:
            self._upload.cancel()
        if self._connection and cause is None and self._is_uploaded:
            self._network.upstream.keep(self._client, self._target.origin, self._connection)
        elif self._connection:
            self._connection.abort()
        if self._tee:
            _soon(self._tee.end, cause)

    async def _ask(self) -> tuple[RawResponseMessage, StreamReader]:
        upstream, origin = self._network.upstream, self._target.origin
        is_repeatable = self._request.method in _REPEATABLE and not self._request.body_exists
        max_idle = limits.PROXY_ORIGIN_IDLE_SECONDS if is_repeatable else _SURELY_OPEN_SECONDS
        if connection := upstream.reuse(self._client, origin, max_idle):
            try:
                return await self._ask_on(connection)
            except ClientConnectionError:
                if not is_repeatable:
                    raise
                connection.abort()
        return await self._ask_on(await upstream.connect(self._client, origin))

    async def _ask_on(self, connection: OriginConnection) -> tuple[RawResponseMessage, StreamReader]:
        self._connection = connection
        connection.expect_response(self._request.method)
        headers = self._headers + connection.credentials + (wire.CHUNKED if self._is_chunked else ())
        connection.write(wire.head(f"{self._request.method} {connection.prefix}{self._target.path} HTTP/1.1", headers))
        if self._request.body_exists:
            self._upload = asyncio.create_task(self._send_body(connection))
        else:
            connection.await_head_within(self._silence)
        while True:
            message, body = await connection.read()
            _check(message, is_upgrade=self._is_upgrade)
            if message.code >= 200 or message.code == 101:
                connection.stop_awaiting_head()
                return message, body
            if self._request.version >= HttpVersion11:
                await self._write(_response_head(message, _response_headers(message)))

    async def _send_body(self, connection: OriginConnection) -> None:
        """Runs beside the wait for the answer, which may come first. The origin's time starts when this ends."""
        try:
            while data := await self._read_from_client():
                if self._tee:
                    self._tee.request_data(data)
                connection.write(wire.chunk(data) if self._is_chunked else data)
                async with asyncio.timeout(self._silence):
                    await connection.drain()
            connection.write(wire.LAST_CHUNK if self._is_chunked else b"")
            self._is_uploaded = True
        except RelayError as error:
            self._upload_error = error
            connection.abort()
        except TimeoutError:
            self._upload_error = RelayError(504, Gap(Cause.UPLOAD_STALLED))
            connection.abort()
        except OSError:
            pass  # The origin has closed. Its answer, or the lack of one, says why.
        connection.await_head_within(self._silence)

    async def _read_from_client(self) -> bytes:
        try:
            async with asyncio.timeout(self._silence):
                return await self._request.content.readany()
        except TimeoutError:
            raise RelayError(408, Gap(Cause.CLIENT_STOPPED_SENDING)) from None
        except (OSError, web.RequestPayloadError, HttpProcessingError):
            raise RelayError(400, Gap(Cause.BAD_REQUEST_BODY)) from None

    async def _answer(self, message: RawResponseMessage, body: StreamReader) -> Sent:
        request, headers = self._request, _response_headers(message)
        if self._tee:
            _soon(partial(self._tee.response, is_whole=body.is_eof()), message.code, headers)
        headers += self._added_headers(message.code, headers)
        is_unframed = not (
            request.method == "HEAD" or message.code in (204, 304) or "Content-Length" in message.headers
        )
        is_modern = request.version >= HttpVersion11
        keep_alive = request.keep_alive and (is_modern or not is_unframed)
        if chunked := is_unframed and is_modern:
            headers += wire.CHUNKED
        if not (keep_alive and is_modern):
            headers += (("Connection", "keep-alive" if keep_alive else "close"),)
        is_endless = is_unframed and media_type(message.headers.get("Content-Type")) == "text/event-stream"
        with self._network.live.watching(self._client, self._transport) if is_endless else nullcontext():
            await self._pass_body(
                _response_head(message, headers), body, chunked, None if is_endless else self._silence
            )
        return KEEPING_ALIVE if keep_alive else CLOSING

    async def _pass_body(self, head: bytes, body: StreamReader, chunked: bool, silence: float | None) -> None:
        """The head goes out in one write with as much of the body as has arrived: often all of it."""
        data = body.read_nowait()
        self._is_answering = True
        while True:
            if data and self._tee:
                _soon(self._tee.response_data, data)
            data = wire.chunk(data) if chunked else data
            if body.exception() is None and body.at_eof():
                # No waiting after the last byte: a client may close as soon as it has that.
                self._transport.writelines((head, data, wire.LAST_CHUNK if chunked else b""))
                return
            await self._write(head, data)
            async with asyncio.timeout(silence):
                head, data = b"", await body.readany()

    async def _write(self, *pieces: bytes) -> None:
        if self._transport.is_closing():
            raise RelayError(400, _CLIENT_LEFT)
        self._transport.writelines(pieces)
        await self._wait_for_client()

    async def _wait_for_client(self) -> None:
        if self._request.protocol.writing_paused:
            try:
                async with asyncio.timeout(self._silence):
                    await self._request.writer.drain()
            except OSError:
                reset(self._transport)
                raise RelayError(408, Gap(Cause.CLIENT_STOPPED_READING)) from None

    async def _switch_protocols(self, message: RawResponseMessage) -> Sent:
        connection, self._connection = self._connection, None
        assert connection is not None
        if connection.transport is None:
            raise ClientConnectionError
        headers = _response_headers(message)
        if tee := self._tee:
            self._tee = None
            tee.response(message.code, headers)
            tee.end()
        self._transport.write(_response_head(message, headers))
        unread = cast(ClientConnection, self._request.protocol).take_unread(), connection.take_unread()
        await self._network.live.splice(self._client, self._transport, connection.transport, unread)
        return CLOSING


def _soon(tell: Callable[[*_Told], None], *told: *_Told) -> None:
    """Recording is told in order, after the client has been written to, and before its next request is read."""
    asyncio.get_running_loop().call_soon(tell, *told)


def asked(request: web.BaseRequest, target: Target) -> Request:
    return Request(target.url, request.method, _request_headers(request, target, upgrading=_is_upgrade(request)))


def _is_upgrade(request: web.BaseRequest) -> bool:
    return request.headers.get("Upgrade", "").lower() == "websocket"


def _request_headers(request: web.BaseRequest, target: Target, *, upgrading: bool) -> Headers:
    """A whole URL in the request line overrides Host (RFC 9112), or one site's page could be stored as another's."""
    headers = _end_to_end(request.raw_headers, tuple(request.headers.getall("Connection", ())), upgrading=upgrading)
    host, origin = request.headers.get("Host"), target.origin
    if host is None:
        return (("Host", origin.authority), *headers)
    if sent_target(request).startswith("/") or host.lower() in (origin.authority, origin.host_and_port):
        return headers
    return tuple((name, origin.authority if name.lower() == "host" else value) for name, value in headers)


def _response_headers(message: RawResponseMessage) -> Headers:
    return wire.end_to_end(message.raw_headers, message.headers.getall("Connection", ()), upgrading=message.code == 101)


def _response_head(message: RawResponseMessage, headers: Headers) -> bytes:
    return wire.head(f"HTTP/1.1 {message.code} {message.reason}", headers)


def _check(message: RawResponseMessage, *, is_upgrade: bool) -> None:
    """Refuses what parses, but would mislead the client if it were passed on."""
    if message.code < 100 or (message.code == 101 and not (is_upgrade and message.upgrade)):
        raise RelayError(502, Gap(Cause.STRAY_STATUS, str(message.code)))
    if message.code == 407:
        raise RelayError(502, Gap(Cause.PROXY_LOGIN))
    if any(coding.strip().lower() != "chunked" for coding in message.headers.getall("Transfer-Encoding", ())):
        raise RelayError(502, Gap(Cause.TRANSFER_CODING))
    if wire.is_too_large(message.raw_headers):
        raise RelayError(502, Gap(Cause.HEADERS_TOO_LARGE))
