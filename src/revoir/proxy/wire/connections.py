"""aiohttp's two ends of an HTTP connection, adapted for a relay. All use of its internals is in this file."""

import asyncio
import logging
import socket
import ssl
import struct
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import aiofastnet
from aiohttp import ClientPayloadError, StreamReader, TCPConnector, web
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError, RawRequestMessage
from aiohttp.http_exceptions import BadHttpMessage, LineTooLong
from aiohttp.http_parser import HttpRequestParserPy

from revoir.model import limits
from revoir.proxy.failures import RelayError
from revoir.proxy.wire.messages import is_too_large, refusal

_LINE_BYTES = 4 * limits.URL_CHARACTERS
_BUFFER_BYTES = 256 * limits.KIB
_RESET_ON_CLOSE = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
_logger = logging.getLogger("revoir.proxy")


class RequestParser(HttpRequestParserPy):
    """Leaves the target exactly as it was sent. aiohttp would refuse `http://#date=1996#example.org/`."""

    # A page's images, say, are all asked for with the same headers, and this parser is slow.
    _last: tuple[list[bytes], RawRequestMessage] | None = None

    def parse_message(self, lines: list[bytes]) -> RawRequestMessage:
        parts = lines[0].split(b" ")
        target = parts[1].decode(errors="surrogateescape") if len(parts) == 3 else ""
        if not target or min(target) < " ":
            raise BadHttpMessage("bad request line")
        method, _, version = parts
        if method.upper() == b"CONNECT":
            raise BadHttpMessage("CONNECT must be a connection's first request")
        head = [b"%b / %b" % (method, version), *lines[1:]]
        if not self._last or head != self._last[0]:
            message = super().parse_message(head)
            if is_too_large(message.raw_headers):
                raise LineTooLong(b"headers", limits.HEADER_BYTES)
            self._last = head, message
        return self._last[1]._replace(path=target)


class ClientConnection(web.RequestHandler):
    """Hands each request to `handler`, which is cancelled if the client goes away."""

    def __init__(self, handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]], idle: float) -> None:
        loop = asyncio.get_running_loop()
        server = web.Server(handler, handler_cancellation=True)
        # No access log: it would be a second history.
        super().__init__(server, loop=loop, keepalive_timeout=idle, access_log=None, logger=_logger)  # type: ignore[arg-type]
        self._parser = RequestParser(
            self,
            loop,
            _BUFFER_BYTES,
            max_line_size=_LINE_BYTES,
            max_headers=limits.PROXY_HEADERS,
            max_field_size=limits.HEADER_BYTES,
            payload_exception=web.RequestPayloadError,
            auto_decompress=False,
            max_msg_queue_size=self._max_msg_queue_size,
        )

    def take_unread(self) -> bytes:
        """What came after a request to upgrade."""
        unread, self._message_tail = self._message_tail, b""
        return unread

    def handle_error(
        self, request: web.BaseRequest, status: int = 500, exc: BaseException | None = None, message: str | None = None
    ) -> web.StreamResponse:
        if not isinstance(exc, HttpProcessingError):
            if isinstance(exc, ConnectionError):
                raise exc
            return super().handle_error(request, status, exc, message)
        # aiohttp would log and echo the offending line, which may hold a URL or a credential.
        if isinstance(exc, LineTooLong):
            response = refusal(RelayError(431, "the request's URL or headers are too large"))
        else:
            response = refusal(RelayError(400, "the request is not valid HTTP"))
        response.force_close()
        return response

    def log_exception(self, *args: object, **options: object) -> None:
        if not isinstance(options.get("exc_info"), web.RequestPayloadError | HttpProcessingError):
            super().log_exception(*args, **options)


class Sent(web.StreamResponse):
    """Tells aiohttp that the answer is already written, and whether the connection can take another request."""

    def __init__(self, *, keep_alive: bool) -> None:
        super().__init__()
        self._keep_alive, self._eof_sent = keep_alive, True


CLOSING, KEEPING_ALIVE = Sent(keep_alive=False), Sent(keep_alive=True)


class _AlertAwareConnection(ResponseHandler):
    """Tells `doubt` of a body that ends with its TLS connection, with no closing alert, so it may be cut."""

    _is_alert_due = False

    def __init__(self, doubt: Callable[[StreamReader], None]) -> None:
        super().__init__(asyncio.get_running_loop())
        self._doubt = doubt

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._is_alert_due = transport.get_extra_info("ssl_object") is not None

    def eof_received(self) -> None:
        # aiofastnet calls this for the alert alone. asyncio's own TLS, as on Windows, does not tell the two ends apart.
        if self.transport and self.transport.get_extra_info("ssl_layer_num") is not None:
            self._is_alert_due = False
        super().eof_received()

    def connection_lost(self, exc: BaseException | None) -> None:
        if self._is_alert_due and self._payload is not None and not self._payload.is_eof():
            self._doubt(self._payload)
        super().connection_lost(exc)


class AlertAwareConnector(TCPConnector):
    """For a client that makes one request at a time, on a loop from `new_loop`."""

    unconfirmed_body: StreamReader | None = None

    def __init__(self, trust: ssl.SSLContext) -> None:
        super().__init__(ssl=trust)
        connect: Callable[..., ResponseHandler] = _AlertAwareConnection
        self._factory = partial(connect, partial(setattr, self, "unconfirmed_body"))


def new_loop() -> asyncio.AbstractEventLoop:
    """aiofastnet's transports do TLS in C, with fewer copies than those of asyncio.

    On Windows' loop they only wrap asyncio's, and `Held.start_tls` cannot reach through the wrapping.
    """
    loop = asyncio.new_event_loop()
    if isinstance(loop, asyncio.SelectorEventLoop):
        aiofastnet.patch_loop(loop)
    return loop


class OriginConnection(_AlertAwareConnection):
    """`prefix` and `credentials` are set where requests go to an upstream proxy and not through a tunnel."""

    prefix = ""
    credentials: tuple[tuple[str, str], ...] = ()
    idle_since = 0.0
    unconfirmed_body: StreamReader | None = None
    _is_head_awaited = False
    _head_due: float | None = None
    _head_timer: asyncio.TimerHandle | None = None

    def __init__(self) -> None:
        super().__init__(partial(setattr, self, "unconfirmed_body"))

    def expect_response(self, method: str) -> None:
        self._is_head_awaited = True
        self.set_response_params(
            skip_payload=method == "HEAD",
            read_until_eof=True,
            auto_decompress=False,
            read_bufsize=_BUFFER_BYTES,
            max_line_size=limits.HEADER_BYTES,
            max_field_size=limits.HEADER_BYTES,
            max_headers=limits.PROXY_HEADERS,
        )

    def await_head_within(self, seconds: float) -> None:
        """After that, `read` raises TimeoutError."""
        if self._is_head_awaited:
            self._head_due = self._loop.time() + seconds
            self._head_timer = self._head_timer or self._loop.call_at(self._head_due, self._check_head)

    def _check_head(self) -> None:
        """One timer serves many requests, each with a later deadline than the last."""
        due, self._head_timer = self._head_due, None
        if due is not None and due <= self._loop.time():
            self.set_exception(TimeoutError())
        elif due is not None:
            self._head_timer = self._loop.call_at(due, self._check_head)

    def stop_awaiting_head(self) -> None:
        self._is_head_awaited, self._head_due = False, None

    @property
    def is_reusable(self) -> bool:
        return self.is_connected() and not self.should_close

    def write(self, data: bytes) -> None:
        if self.transport is not None and not self.transport.is_closing():
            self.transport.write(data)

    async def drain(self) -> None:
        await self._drain_helper()

    def take_unread(self) -> bytes:
        """What came after a 101."""
        unread, self._tail = self._tail, b""
        return unread

    def resume_reading(self, resume_parser: bool = True) -> None:
        if self._reading_paused:  # aiohttp would run the parser again for every piece that is read.
            super().resume_reading(resume_parser)

    def __bool__(self) -> bool:
        return True  # The base class is a queue, and false when empty.

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._exception is not None:  # aiohttp would leave the reader of a malformed body waiting.
            self._fail_body()

    def connection_lost(self, exc: BaseException | None) -> None:
        self.stop_awaiting_head()
        if self._head_timer:
            self._head_timer.cancel()
        if exc is not None:  # aiohttp would take a reset for the proper end of a body that has no stated length.
            self._fail_body()
        super().connection_lost(exc)

    def _fail_body(self) -> None:
        if self._payload is not None and not self._payload.is_eof():
            self._payload.set_exception(ClientPayloadError())


def sent_target(request: web.BaseRequest) -> str:
    return request._message.path


def reset(transport: asyncio.Transport) -> None:
    """Ends a connection in a way that no client takes for the end of a body."""
    if (connection := transport.get_extra_info("socket")) is not None:
        with suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
    transport.abort()
