"""One live exchange, from the client to the origin and back.

- Bytes pass as they arrive, and are read no faster than the other side takes them.
- Only hop-by-hop headers and the framing of a body change, and what `freshness` adds for a browser.
- Until the answer's head is sent, a failure is a 502 or 504. After that, it cuts the connection.
- Recording is told what passes, and no exchange under way waits for it.
"""

import asyncio
import math
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial

from revoir.model.gaps import Cause, Gap, unconfirmed_end
from revoir.model.http.headers import Headers, header, media_type
from revoir.model.http.purposes import EVENT_STREAM, is_websocket
from revoir.model.values import Request
from revoir.proxy.accounts import ProxyClient
from revoir.proxy.failures import ForbiddenError, RelayError, Timeouts, explained
from revoir.proxy.live.tunnels import LiveConnections
from revoir.proxy.live.upstream import OriginConnection, Upstream
from revoir.proxy.past.freshness import without_own_tag
from revoir.proxy.wire.messages import CHUNKED, LAST_CHUNK, ChunkedBody, chunk, end_to_end, head
from revoir.proxy.wire.requests import ClientRequest
from revoir.proxy.wire.responses import OriginResponse, read_response
from revoir.proxy.wire.targets import Origin, Target

_REPEATABLE = frozenset(("GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"))
_INTERIM = frozenset(range(100, 200)) - {101}
_CLIENT_LEFT = Gap(Cause.CLIENT_LEFT)


@dataclass(frozen=True, slots=True)
class Network:
    """What all relays share."""

    upstream: Upstream
    live: LiveConnections
    timeouts: Timeouts


class LiveRelay:
    def __init__(
        self, network: Network, client: ProxyClient, request: ClientRequest, target: Target, question: Request
    ) -> None:
        self._network, self._client, self._request, self._target = network, client, request, target
        self._silence = network.timeouts.silence
        self._is_chunked = isinstance(request.body, ChunkedBody)
        self._added_headers = partial(client.account.freshness.added_headers, client.address, question)
        headers = without_own_tag(question.headers)
        self._tee = client.account.recording.begin(client.address, Request(question.url, request.method, headers))
        self._headers = self._tee.upstream_headers if self._tee else headers
        self._upload: asyncio.Task[None] | None = None
        self._is_uploaded = request.body.is_whole
        self._upload_error: RelayError | None = None
        self._is_answering = False

    async def run(self) -> None:
        """Raises RelayError if the client has yet to be answered."""
        cause: Gap | None = _CLIENT_LEFT
        try:
            cause = await self._exchange()
        except ForbiddenError:
            if self._tee:
                self._tee.drop()
            raise
        except (RelayError, OSError) as error:
            failure = self._upload_error or explained(error)
            cause = failure.gap
            if not self._is_answering:
                raise failure from None
            self._request.keeps_alive = False
            if not self._request.is_modern:
                self._request.connection.reset()  # Otherwise it gets what has come, and sees that the rest is missing.
        finally:
            if self._tee:
                self._tee.end(cause)
            if self._upload and self._upload.cancel():
                await asyncio.wait([self._upload])  # Only then may another read from the client.

    async def _exchange(self) -> Gap | None:
        upstream, asker, origin = self._network.upstream, self._client.asker, self._target.origin
        is_repeatable = self._request.method in _REPEATABLE and self._is_uploaded
        connection, response = await upstream.ask(asker, origin, self._ask_on, is_repeatable=is_repeatable)
        self._is_answering = True
        if response.status == 101:
            await self._switch_protocols(connection, response)
            return None
        try:
            await self._answer(response)
        finally:
            response.keeps_alive &= self._is_uploaded
            upstream.release(asker, origin, connection, response)
        return response.flaw or (unconfirmed_end(response.status) if response.body.may_be_cut else None)

    async def _ask_on(self, connection: OriginConnection) -> OriginResponse:
        request, origin = self._request, self._target.origin
        connection.send_head(request.method, self._target, self._headers + (CHUNKED if self._is_chunked else ()))
        connection.wait_at_most(self._silence if self._is_uploaded else math.inf)
        if not self._is_uploaded:
            self._upload = asyncio.create_task(self._send_body(connection))
        while (response := await read_response(connection, request.method, origin)).status in _INTERIM:
            if request.is_modern:
                request.connection.write(_head_as_it_is(response))
                await request.drain()
        if response.status == 101 and not (is_websocket(request.headers) and header(response.headers, "upgrade")):
            raise RelayError(502, Gap(Cause.STRAY_STATUS, "101"))
        if response.status == 407:
            raise RelayError(502, Gap(Cause.PROXY_LOGIN))
        return response

    async def _send_body(self, connection: OriginConnection) -> None:
        """Runs beside the wait for the answer, which may come first. The origin's time starts when this ends."""
        try:
            while data := await self._request.read_body():
                if self._tee:
                    self._tee.request_data(data)
                connection.write(chunk(data) if self._is_chunked else data)
                await connection.drain(self._silence)
            connection.write(LAST_CHUNK if self._is_chunked else b"")
            self._is_uploaded = True
        except (RelayError, TimeoutError) as error:
            self._upload_error = error if isinstance(error, RelayError) else RelayError(504, Gap(Cause.UPLOAD_STALLED))
            connection.abort()
        except OSError:
            pass  # The origin has closed. Its answer, or the lack of one, says why.
        if not self._is_answering:
            connection.wait_at_most(self._silence)

    async def _answer(self, response: OriginResponse) -> None:
        """The head goes out in one write with as much of the body as has arrived: often all of it."""
        request, body, tee = self._request, response.body, None if response.flaw else self._tee
        is_chunked = not response.is_sized and request.is_modern
        request.keeps_alive &= response.is_sized or is_chunked
        added = self._added_headers(response.status, response.headers) + (CHUNKED if is_chunked else ())

        def pass_on(start: bytes, data: bytes) -> None:
            if body.is_whole and self._upload_error:  # It is the proxy that has closed the connection.
                raise self._upload_error
            end = LAST_CHUNK if is_chunked and body.is_whole else b""
            request.connection.write(start, chunk(data) if is_chunked else data, end)

        data = body.take()
        pass_on(request.head_of_answer(response.status, response.reason, response.headers + added), data)
        if tee:
            tee.response(response.status, response.headers, is_whole=body.is_whole)
        is_endless = not response.is_sized and media_type(header(response.headers, "content-type")) == EVENT_STREAM
        with self._network.live.watching(self._client, request.connection) if is_endless else nullcontext():
            while True:
                if data and tee:
                    tee.response_data(data)
                if body.is_whole:  # No waiting after the last byte: a client may close as soon as it has that.
                    return
                await request.drain()
                pass_on(b"", data := await body.read(math.inf if is_endless else self._silence))

    async def _switch_protocols(self, connection: OriginConnection, response: OriginResponse) -> None:
        self._request.keeps_alive = False
        self._request.connection.write(_head_as_it_is(response))
        client, question = self._client, Request(self._target.url, headers=self._headers)
        tee = client.account.recording.begin_socket(client.address, question, response.headers)
        try:
            await self._network.live.splice(client, self._request.connection, connection, tee)
        finally:
            if tee:
                tee.end()


def asked(request: ClientRequest, target: Target) -> Request:
    headers = _request_headers(request.headers, target.origin, is_path=request.target.startswith("/"))
    return Request(target.url, request.method, headers)


@lru_cache(maxsize=16)  # A client repeats its headers.
def _request_headers(sent: Headers, origin: Origin, *, is_path: bool) -> Headers:
    """A whole URL in the request line overrides Host (RFC 9112), or one site's page could be stored as another's."""
    headers, host = end_to_end(sent, upgrading=is_websocket(sent)), header(sent, "host")
    if host is None:
        return (("Host", origin.authority), *headers)
    if is_path or host.lower() in (origin.authority, origin.host_and_port):
        return headers
    return tuple((name, origin.authority if name.lower() == "host" else value) for name, value in headers)


def _head_as_it_is(response: OriginResponse) -> bytes:
    return head(f"HTTP/1.1 {response.status} {response.reason}", response.headers)
