"""An origin's response, read as tolerantly as Chromium reads it. llhttp refuses much of that, whatever it is told.

What is passed on is written anew from what was understood, so the client cannot read it in another way.
"""

import re
from dataclasses import dataclass

from revoir.model.gaps import Cause, Gap
from revoir.model.http.encodings import codings
from revoir.model.http.headers import Headers, by_name, without
from revoir.proxy.failures import RelayError
from revoir.proxy.wire import messages
from revoir.proxy.wire.connections import TcpConnection
from revoir.proxy.wire.messages import ChunkedBody, IncomingBody

_START_BYTES = 8  # Up to four bytes may come before "HTTP".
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


async def read_response(connection: TcpConnection, method: str) -> OriginResponse:
    """Raises RelayError for what cannot be read, or would mislead the client if it were passed on."""
    if (start := (await connection.peek(_START_BYTES)).upper().find(b"HTTP")) < 0:
        raise RelayError(502, Gap(Cause.NOT_HTTP))
    del connection.unread[:start]
    head = await connection.read_head(messages.MOST_HEAD_BYTES) or b""
    fields = messages.fields(text := head.decode(errors="surrogateescape"))
    if not head or messages.is_too_large(text, fields):
        raise RelayError(502, Gap(Cause.HEADERS_TOO_LARGE))
    if "\0" in text or not (line := _STATUS_LINE.match(text)):
        raise RelayError(502, Gap(Cause.NOT_HTTP))
    if not 100 <= (status := int(line[2][:9] or 200)) <= 999:
        raise RelayError(502, Gap(Cause.STRAY_STATUS, str(status)))
    named, is_modern = by_name(fields), (line[1] or "") >= "1.1"
    headers = messages.end_to_end(fields, upgrading=status == 101)
    if (transfer := named.get("transfer-encoding")) and codings(transfer):
        raise RelayError(502, Gap(Cause.TRANSFER_CODING))
    is_chunked, stated = is_modern and "chunked" in messages.listed(transfer), named.get("content-length")
    length = None if is_chunked else _length(stated)
    if stated is not None and stated != str(length):
        headers = without(headers, ("content-length",)) + (() if length is None else (("Content-Length", str(length)),))
    if method == "HEAD" or status < 200 or status in (204, 304):
        is_chunked, length = False, 0
    body = ChunkedBody(connection, is_lenient=True) if is_chunked else IncomingBody(connection, length)
    keeps_alive = messages.keeps_alive(fields, is_modern=is_modern) and not (transfer and stated)
    return OriginResponse(status, line[3], headers, body, length is not None, keeps_alive)


def _length(stated: str | None) -> int | None:
    """It may be repeated, but not contradicted. One that is no 64-bit number counts for nothing."""
    values = messages.listed(stated)
    if len(values) > 1 or any(value.startswith("-") for value in values):
        raise RelayError(502, Gap(Cause.NOT_HTTP))
    return next((int(found[1]) for found in map(_LENGTH.fullmatch, values) if found and int(found[1]) < 2**63), None)
