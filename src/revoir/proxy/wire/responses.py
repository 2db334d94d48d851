"""An origin's response, read as tolerantly as Chromium reads it. llhttp refuses much of that, whatever it is told.

What is passed on is written anew from what was understood, so the client cannot read it in another way.
"""

import re
from dataclasses import dataclass

from revoir.model import limits
from revoir.model.gaps import Cause, Gap
from revoir.model.http.headers import Headers, by_name, without
from revoir.proxy.failures import RelayError
from revoir.proxy.wire import messages
from revoir.proxy.wire.connections import TcpConnection
from revoir.proxy.wire.messages import ChunkedBody, IncomingBody
from revoir.proxy.wire.targets import Origin

_START_BYTES = 8  # Up to four bytes may come before "HTTP".
_IMPLIED_HEAD = b"HTTP/1.0 200 OK\r\n\r\n"
_STATUS_LINE = re.compile(r"....(?:/(\d\.\d))?[^ \r\n]*+ *+(\d*+) *+([^\r\n]*+)", re.ASCII)
_LENGTH = re.compile(r"0*(\d{1,19})", re.ASCII)


@dataclass(slots=True)
class OriginResponse:
    """`headers` are those to pass on. Unless it `is_sized`, they do not tell where the body ends."""

    status: int
    reason: str
    headers: Headers
    body: IncomingBody
    is_sized: bool
    keeps_alive: bool
    flaw: Gap | None
    """Why it is no copy of anything, although a browser shows it."""


async def read_response(connection: TcpConnection, method: str, origin: Origin | None = None) -> OriginResponse:
    """Raises RelayError for what cannot be read, or would mislead the client if it were passed on.

    HTTP/0.9, and a response with a `flaw`, are taken only if their `origin` is given.
    """
    head, flaw = await _head(connection, origin)
    fields = messages.fields(text := head.decode(errors="surrogateescape"))
    if not head:
        raise RelayError(502, Gap(Cause.HEADERS_TOO_LARGE))
    if "\0" in text or not (line := _STATUS_LINE.match(text)):
        raise RelayError(502, Gap(Cause.NOT_HTTP))
    if not 100 <= (status := int(line[2][:9] or 200)) <= 999:
        flaw = Gap(Cause.STRAY_STATUS, str(status))
    if flaw and not origin:
        raise RelayError(502, flaw)
    named, is_modern = by_name(fields), (line[1] or "") >= "1.1"
    headers = messages.end_to_end(fields, upgrading=status == 101)
    transfer, stated = named.get("transfer-encoding"), named.get("content-length")
    is_chunked = is_modern and "chunked" in messages.listed(transfer)  # Chromium ignores any other transfer coding.
    length = None if is_chunked else _length(stated)
    if stated is not None and stated != str(length):
        headers = without(headers, ("content-length",)) + (() if length is None else (("Content-Length", str(length)),))
    if method == "HEAD" or 100 <= status < 200 or status in (204, 304):
        is_chunked, length = False, 0
    body = ChunkedBody(connection, is_lenient=True) if is_chunked else IncomingBody(connection, length)
    keeps_alive = messages.keeps_alive(fields, is_modern=is_modern) and not (transfer and stated)
    return OriginResponse(status, line[3], headers, body, length is not None, keeps_alive, flaw)


async def _head(connection: TcpConnection, origin: Origin | None) -> tuple[bytes, Gap | None]:
    """It is empty if it is too large."""
    is_plain, flaw = origin is not None and origin.scheme == "http", None
    while (start := (first := connection.unread[:_START_BYTES].upper()).find(b"HTTP")) < 0:
        if len(first) == _START_BYTES:
            break
        if first and connection.is_lost and is_plain and not (connection.error or connection.has_had_head):
            flaw = Gap(Cause.BROKE_OFF)  # So few bytes may as well be the start of a head.
            break
        await connection.more()
    if start < 0:
        # On another port, HTTP/0.9 would let a page read services that are not the web's. ICY is internet radio.
        is_usual_port = origin is not None and origin.authority != origin.host_and_port
        if connection.has_had_head or not (is_usual_port or (is_plain and first.startswith(b"ICY"))):
            raise RelayError(502, Gap(Cause.NOT_HTTP))
        return _IMPLIED_HEAD, flaw
    del connection.unread[:start]
    try:
        return await connection.read_head(limits.HEADER_BYTES) or b"", None
    except ConnectionResetError:
        if connection.error or not is_plain:  # Over TLS, whoever cut it could have taken `Secure` off a cookie.
            raise
        return connection.take(), Gap(Cause.BROKE_OFF)


def _length(stated: str | None) -> int | None:
    """It may be repeated, but not contradicted. One that is negative or no 64-bit number counts for nothing."""
    values = messages.listed(stated)
    if len(values) > 1:
        raise RelayError(502, Gap(Cause.NOT_HTTP))
    return next((int(found[1]) for found in map(_LENGTH.fullmatch, values) if found and int(found[1]) < 2**63), None)
