"""One connection, to a client or to an origin, as bytes that a coroutine waits for."""

import asyncio
import math
import re
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import cast

import aiofastnet

from revoir.model import limits
from revoir.system.sockets import RESET_ON_CLOSE

_BUFFER_BYTES = 256 * limits.KIB
_LINGER_SECONDS = 2
_END_OF_HEAD = re.compile(rb"\n\r?\n")


def new_loop() -> asyncio.AbstractEventLoop:
    """aiofastnet's transports do TLS in C, with fewer copies than those of asyncio.

    On Windows' loop they only wrap asyncio's, and `TcpConnection.start_tls` cannot reach through the wrapping.
    """
    loop = asyncio.new_event_loop()
    if isinstance(loop, asyncio.SelectorEventLoop):
        aiofastnet.patch_loop(loop)
    return loop


class TcpConnection(asyncio.Protocol):
    """One coroutine may read while another writes. It reads little ahead, so a slow reader holds the other end back."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.unread = bytearray()
        self.is_lost = self.has_had_head = False
        self.error: Exception | None = None
        self.is_alert_due = False
        """Whether it has TLS, and the alert that confirms its end has not come."""
        self.on_lost: Callable[[], object] = lambda: None
        self._loop = asyncio.get_running_loop()
        self._arrival: asyncio.Future[None] | None = None
        self._deadline = math.inf
        self._timer: asyncio.TimerHandle | None = None
        self._is_reading = True
        self._writable = asyncio.Event()
        self._writable.set()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.unread += data
        if len(self.unread) > _BUFFER_BYTES and self._is_reading:
            self._is_reading = False
            self.transport.pause_reading()
        self._wake()

    def eof_received(self) -> None:
        # aiofastnet calls this for the alert alone. asyncio's own TLS, as on Windows, does not tell the two ends apart.
        if self.transport.get_extra_info("ssl_layer_num") is not None:
            self.is_alert_due = False

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_lost, self.error = True, exc
        if self._timer:
            self._timer.cancel()
        self._writable.set()
        self._wake()
        self.on_lost()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def _wake(self) -> None:
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    def wait_at_most(self, seconds: float) -> None:
        """From now, for all reading until the next call. After that, reading raises TimeoutError."""
        self._deadline = self._loop.time() + seconds
        self._set_timer()

    def _set_timer(self) -> None:
        """One timer serves many requests, each with a later deadline than the last."""
        if not self.is_lost and self._deadline < (self._timer.when() if self._timer else math.inf):
            if self._timer:
                self._timer.cancel()
            self._timer = self._loop.call_at(self._deadline, self._check_deadline, self._deadline)

    def _check_deadline(self, timed: float) -> None:
        self._timer = None
        if self._deadline > timed:
            self._set_timer()
        elif self._arrival and not self._arrival.done():
            self._arrival.set_exception(TimeoutError())

    def more(self) -> asyncio.Future[None]:
        """Waits until more has arrived or the connection has ended. Raises if it had ended already."""
        if self.is_lost:
            raise self.error if isinstance(self.error, OSError) else ConnectionResetError
        if not self._is_reading:
            self._is_reading = True
            self.transport.resume_reading()
        if not self._timer:
            self._set_timer()
        self._arrival = self._loop.create_future()
        return self._arrival

    def take(self, most: int | None = None) -> bytes:
        data = bytes(self.unread if most is None or most >= len(self.unread) else self.unread[:most])
        del self.unread[:most]
        return data

    async def peek(self, size: int) -> bytes:
        while len(self.unread) < size:
            await self.more()
        return bytes(self.unread[:size])

    async def read_head(self, most: int) -> bytes | None:
        """An HTTP message's head, with its empty line. None if it is larger than `most`."""
        searched = 0
        while not (end := _END_OF_HEAD.search(self.unread, searched)):
            if len(self.unread) > most:
                return None
            searched = max(0, len(self.unread) - 2)
            await self.more()
        self.has_had_head = True
        return self.take(end.end()) if end.end() <= most else None

    @property
    def is_open(self) -> bool:
        return not (self.is_lost or self.transport.is_closing())

    def write(self, *pieces: bytes) -> None:
        if self.is_open:
            self.transport.writelines(pieces)

    async def drain(self, seconds: float) -> None:
        """Waits while much is unsent. Raises OSError if that takes longer, or the connection has ended."""
        if not self._writable.is_set():
            async with asyncio.timeout(seconds):
                await self._writable.wait()
        if not self.is_open:
            raise ConnectionResetError

    async def finish(self) -> None:
        """Closes it. With bytes unread that would be a reset, in which the last answer might be lost."""
        with suppress(OSError):
            if self.is_open and self.transport.can_write_eof():
                self.transport.write_eof()
                self.wait_at_most(_LINGER_SECONDS)
                while True:
                    self.unread.clear()
                    await self.more()
        close(self.transport)

    def abort(self) -> None:
        if not self.is_lost:
            self.transport.abort()

    def reset(self) -> None:
        """Ends it in a way that no client takes for the end of a body."""
        if not self.is_lost and (connected := self.transport.get_extra_info("socket")) is not None:
            with suppress(OSError):
                connected.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
        self.abort()

    async def start_tls(self, context: ssl.SSLContext, host: str | None = None) -> None:
        """As a client of `host`, or else as the server, with the client's hello already read."""
        plain, hello = self.transport, self.take()
        if not self.is_open:
            raise ConnectionResetError
        if hello:
            # asyncio cannot be given bytes that are already read. By this call it has put its TLS layer in place.
            self._loop.call_soon(_feed, plain, hello)
        secure = await self._loop.start_tls(plain, self, context, server_side=host is None, server_hostname=host)
        if secure is None:
            raise ConnectionResetError
        self.transport, self.is_alert_due = secure, True


def _feed(transport: asyncio.Transport, data: bytes) -> None:
    if transport.is_closing():
        return
    protocol = transport.get_protocol()
    if not isinstance(protocol, asyncio.BufferedProtocol):  # Where Python has OpenSSL built in, as that of uv does.
        cast(asyncio.Protocol, protocol).data_received(data)
        return
    while data:
        buffer = memoryview(protocol.get_buffer(len(data)))
        size = min(len(buffer), len(data))
        buffer[:size], data = data[:size], data[size:]
        protocol.buffer_updated(size)


def close(transport: asyncio.Transport) -> None:
    """Sends what is pending first. Closing a TLS transport a second time would break it."""
    if not transport.is_closing():
        transport.close()
