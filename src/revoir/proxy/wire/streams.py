"""Connections as plain bytes: held until it is known what they carry, or joined to one another."""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from revoir.model import limits


class Held(asyncio.Protocol):
    """Keeps what arrives until `release` gives the connection to the protocol that it turns out to need."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self._data = bytearray()
        self._changed = asyncio.Event()
        self._is_lost = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > limits.HEADER_BYTES:
            self.transport.pause_reading()
        self._changed.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_lost = True
        self._changed.set()

    async def peek(self, size: int) -> bytes:
        while len(self._data) < size:
            await self._more()
        return bytes(self._data[:size])

    async def read_head(self) -> list[bytes] | None:
        """The lines of an HTTP message's head, or None if it is too large."""
        searched = 0
        while (end := self._data.find(b"\r\n\r\n", searched)) < 0:
            if len(self._data) > limits.HEADER_BYTES:
                return None
            searched = max(0, len(self._data) - 3)
            await self._more()
        lines = bytes(self._data[:end]).split(b"\r\n")
        del self._data[: end + 4]
        return lines

    async def _more(self) -> None:
        if self._is_lost:
            raise ConnectionResetError
        self._changed.clear()
        await self._changed.wait()

    def take_unread(self) -> bytes:
        unread, self._data = bytes(self._data), bytearray()
        return unread

    def release(self, protocol: asyncio.Protocol) -> None:
        if self._is_lost or self.transport.is_closing():
            raise ConnectionResetError
        self.transport.set_protocol(protocol)
        protocol.connection_made(self.transport)
        self.transport.resume_reading()
        if unread := self.take_unread():
            protocol.data_received(unread)

    async def start_tls(self, context: ssl.SSLContext, host: str | None = None) -> None:
        """As a client of `host`, or else as the server, with the client's hello already read."""
        loop, plain, hello = asyncio.get_running_loop(), self.transport, self.take_unread()
        if plain.is_closing():
            raise ConnectionResetError
        if hello:
            # asyncio cannot be given bytes that are already read. By this call it has put its TLS layer in place.
            loop.call_soon(_feed, plain, hello)
        secure = await loop.start_tls(plain, self, context, server_side=host is None, server_hostname=host)
        if secure is None:
            raise ConnectionResetError
        self.transport = secure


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


class _SplicedEnd(asyncio.Protocol):
    """Writes what it reads to the other end, and reads no faster than that end takes it."""

    def __init__(self, own: asyncio.Transport, other: asyncio.Transport, may_pass: Callable[[], bool]) -> None:
        self.lost = asyncio.Event()
        self._own, self._other, self._may_pass = own, other, may_pass
        self._previous = own.get_protocol()
        self._is_at_eof = False

    def data_received(self, data: bytes) -> None:
        if not self._may_pass():
            self._own.abort()
        elif not self._other.is_closing():
            self._other.write(data)

    def eof_received(self) -> bool:
        """Passes a half-close on, where both ends can have one."""
        self._is_at_eof = True
        peer = self._other.get_protocol() if not self._other.is_closing() else None
        if not isinstance(peer, _SplicedEnd) or peer._is_at_eof:
            return False
        if not (self._own.can_write_eof() and self._other.can_write_eof()):
            return False
        with suppress(OSError):
            self._other.write_eof()
        return True

    def pause_writing(self) -> None:
        if not self._other.is_closing():
            self._other.pause_reading()

    def resume_writing(self) -> None:
        if not self._other.is_closing():
            self._other.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        close(self._other)
        self._previous.connection_lost(exc)
        self.lost.set()


def close(transport: asyncio.Transport) -> None:
    """Sends what is pending first. Closing a TLS transport a second time would break it."""
    if not transport.is_closing():
        transport.close()


async def splice(
    client: asyncio.Transport, origin: asyncio.Transport, unread: tuple[bytes, bytes], may_pass: Callable[[], bool]
) -> None:
    """Copies both ways until one end closes. `unread` is what each has already sent. `may_pass` guards the origin."""
    try:
        if client.is_closing() or origin.is_closing():
            client.write(unread[1])
            return
        ends = _SplicedEnd(client, origin, may_pass), _SplicedEnd(origin, client, lambda: True)
        for transport, end in zip((client, origin), ends, strict=True):
            transport.set_protocol(end)
            transport.resume_reading()
        for end, data in zip(ends, unread, strict=True):
            if data:
                end.data_received(data)
        await ends[0].lost.wait()
    finally:
        close(client)
        close(origin)
