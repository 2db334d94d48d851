"""What requests and responses have in common.

A head keeps the order and spelling of its fields. A body ends after a stated length, with its last chunk, or with the
connection.
"""

import re
from functools import lru_cache

from revoir.model import limits
from revoir.model.http.headers import Headers, header, without
from revoir.proxy.failures import BrokenBodyError
from revoir.proxy.wire.connections import TcpConnection

TOKEN = r"[\w!#$%&'*+.^`|~-]++"
_FIELD = re.compile(rf"[\r\n]({TOKEN})[ \t]*+:[ \t]*+((?:[^\r\n]*[^\r\n \t])?)", re.ASCII)
_FOLD = re.compile(r"[\r\n](?<![\r\n]{2})[\r\n]*+[ \t]++")
_FOR_ONE_HOP = """connection keep-alive proxy-authenticate proxy-authentication-info proxy-authorization
    proxy-connection te trailer transfer-encoding upgrade"""
_HOP_BY_HOP = frozenset(_FOR_ONE_HOP.split())
_FRAMING = frozenset(("content-encoding", "content-length", "host"))
_UPGRADING = frozenset(("connection", "upgrade"))
LAST_CHUNK = b"0\r\n\r\n"
CHUNKED = (("Transfer-Encoding", "chunked"),)
_LINE_BYTES = 16 * limits.KIB
_SIZE = re.compile(rb"0*([0-9A-Fa-f]{1,15})[ \t]*(?:;.*)?")


def fields(text: str) -> Headers:
    """Those that follow the first line. As in a browser, a folded line is joined, and one with no name is dropped."""
    is_folded = "\n " in text or "\n\t" in text or "\r " in text or "\r\t" in text
    return tuple(_FIELD.findall(_FOLD.sub(" ", text) if is_folded else text))


@lru_cache(maxsize=32)
def listed(value: str | None) -> frozenset[str]:
    """The items of a header's value, in lower case."""
    return frozenset(item.strip(" \t") for item in (value or "").lower().split(",")) - {""}


def keeps_alive(headers: Headers, *, is_modern: bool) -> bool:
    options = listed(header(headers, "connection"))
    return "close" not in options and (is_modern or "keep-alive" in options)


def end_to_end(headers: Headers, *, upgrading: bool = False) -> Headers:
    """The headers to pass on."""
    dropped = _HOP_BY_HOP | listed(header(headers, "connection")) - _FRAMING
    return without(headers, dropped - _UPGRADING if upgrading else dropped)


def head(first_line: str, headers: Headers) -> bytes:
    return "\r\n".join([first_line, *map(": ".join, headers), "\r\n"]).encode(errors="surrogateescape")


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data) if data else b""


class IncomingBody:
    """Of `length` bytes, or else up to the end of the connection."""

    def __init__(self, connection: TcpConnection, length: int | None) -> None:
        self.is_whole = length == 0
        self._is_malformed = False
        self._connection, self._left = connection, length

    @property
    def may_be_cut(self) -> bool:
        """Whether it ended with its TLS connection, and with no closing alert."""
        return self._left is None and self._connection.is_alert_due

    def take(self) -> bytes:
        """What has arrived."""
        data = self._connection.take(self._left)
        if self._left is None:
            self.is_whole = self._connection.is_lost and not self._connection.error
        else:
            self._left -= len(data)
            self.is_whole = not self._left
        return data

    async def read(self, seconds: float) -> bytes:
        """The next bytes, or none at the end. Raises TimeoutError after that much silence."""
        while not self.is_whole:
            if (data := self.take()) or self.is_whole:
                return data
            if self._is_malformed or self._connection.is_lost:
                raise BrokenBodyError
            self._connection.wait_at_most(seconds)
            await self._connection.more()
        return b""


class ChunkedBody(IncomingBody):
    """Extensions and trailers are dropped. If `is_lenient`, a line may end in a bare LF, which llhttp never allows."""

    may_be_cut = False

    def __init__(self, connection: TcpConnection, *, is_lenient: bool) -> None:
        super().__init__(connection, None)
        self._is_lenient = is_lenient
        self._is_after_data = self._is_in_trailer = False

    def take(self) -> bytes:
        pieces, connection = [], self._connection
        while connection.unread and not (self.is_whole or self._is_malformed):
            if self._left:
                pieces.append(data := connection.take(self._left))
                self._left -= len(data)
            elif end := connection.unread.find(b"\n", 0, _LINE_BYTES) + 1:
                self._read_line(connection.take(end))
            else:
                self._is_malformed = len(connection.unread) >= _LINE_BYTES
                break
        return b"".join(pieces)

    def _read_line(self, sent: bytes) -> None:
        line = sent[:-1].removesuffix(b"\r")
        if not self._is_lenient and (b"\r" in line or not sent.endswith(b"\r\n")):
            self._is_malformed = True
        elif self._is_in_trailer:
            self.is_whole = not line
        elif self._is_after_data:
            self._is_after_data, self._is_malformed = False, bool(line)
        elif size := _SIZE.fullmatch(line):
            self._left = int(size[1], 16)
            self._is_after_data, self._is_in_trailer = True, not self._left
        else:
            self._is_malformed = True
