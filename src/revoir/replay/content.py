"""An answer's bytes, joined from pieces where it was fetched in ranges, and the response that replays them."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from revoir.archive.archive import Archive
from revoir.archive.bodies.store import Bodies
from revoir.model.addresses.playback import query_range
from revoir.model.errors import NotStoredError
from revoir.model.gaps import SUBSTITUTES, is_only_doubt, lacks_content
from revoir.model.http.headers import Headers, content_range, header
from revoir.model.http.purposes import PDF, is_pdf_data, may_be_pdf
from revoir.model.moments import HOUR
from revoir.model.stored import StoredBody, StoredExchange

_OF_THE_TRANSFER = """connection keep-alive proxy-connection proxy-authenticate proxy-authentication-info te trailer
    transfer-encoding upgrade content-encoding content-length content-md5 content-digest digest repr-digest"""
# The past must leave nothing behind in the client, and send it nowhere else.
_OF_LASTING_EFFECT = """set-cookie set-cookie2 clear-site-data www-authenticate strict-transport-security alt-svc
    alternate-protocol public-key-pins public-key-pins-report-only expect-ct accept-ch critical-ch use-as-dictionary
    nel report-to reporting-endpoints content-security-policy-report-only set-login
    cache-control expires pragma age surrogate-control cdn-cache-control access-control-max-age"""
_DROPPED = frozenset(f"{_OF_THE_TRANSFER} {_OF_LASTING_EFFECT}".split())
_SNIFFED_BYTES = 1024
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_RANGE = re.compile(r"\s*bytes=\s*(\d{0,18})-(\d{0,18})\s*", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Piece:
    start: int
    body: StoredBody

    @property
    def end(self) -> int:
        return self.start + self.body.size


class Content:
    """`size` is that of the whole, of which parts may be missing. Ranges exclude their end."""

    def __init__(self, bodies: Bodies, status: int, size: int, pieces: list[_Piece]) -> None:
        self.status = status
        self.size = size
        self._bodies = bodies
        self._pieces = sorted(pieces, key=lambda piece: (piece.start, -piece.end))

    @property
    def fingerprint(self) -> bytes:
        """Equal for contents that are joined from the same pieces. It reads none of them."""
        return hashlib.sha256(b"".join(piece.start.to_bytes(8) + piece.body.sha256 for piece in self._pieces)).digest()

    @property
    def complete(self) -> bool:
        return self.covers(0, self.size)

    def covers(self, start: int, end: int) -> bool:
        return self.available_end(start) >= end

    def available_end(self, start: int) -> int:
        """Where the unbroken run of stored bytes from `start` ends."""
        for piece in self._pieces:
            if piece.start <= start:
                start = max(start, piece.end)
        return start

    def stream(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        end = self.size if end is None else min(end, self.size)
        if not self.covers(start, end):
            raise NotStoredError(f"only parts of this body were fetched; byte {self.available_end(start):,} was not.")
        for piece in self._pieces:
            if piece.start <= start < min(piece.end, end):
                yield from self._bodies.fetch(piece.body, start - piece.start, end - piece.start)
                start = piece.end

    def read(self) -> bytes:
        return b"".join(self.stream())


def content_of(archive: Archive, exchange: StoredExchange) -> Content | None:
    """None for a gap with no bytes at all."""
    if exchange.status is None or (exchange.error and not exchange.body):
        return None
    may_be_part = exchange.status == 206 or (exchange.error and exchange.error.cause not in SUBSTITUTES)
    total = _total(exchange) if may_be_part else None
    if total is None:
        pieces = [_Piece(0, exchange.body)] if exchange.body else []
        return Content(archive.bodies, exchange.status, exchange.body.size if exchange.body else 0, pieces)
    pieces = [
        _Piece(found.start if (found := content_range(other.headers)) else 0, other.body)
        for other in archive.exchanges.pieces(exchange.url)
        if other.body and _total(other) == total and _same_entity(exchange, other)
    ]
    return Content(archive.bodies, 200, total, pieces)


def content_in_range(archive: Archive, wanted: range, ranged: list[tuple[int, StoredExchange]]) -> Content:
    """The answer to a range in the query, cut from the answers to other ranges. Each is given with its offset."""
    pieces = [_Piece(start - wanted.start, one.body) for start, one in ranged if one.body]
    # An answer that is whole, yet shorter than its range, has met the end of the file.
    ends = (
        piece.end
        for piece, (_, one) in zip(pieces, ranged, strict=True)
        if not one.error and piece.body.size < len(query_range(one.url) or ())
    )
    return Content(archive.bodies, 200, max(0, min([len(wanted), *ends])), pieces)


def _total(exchange: StoredExchange) -> int | None:
    if exchange.status == 206:
        return found.total if (found := content_range(exchange.headers)) else None
    length = header(exchange.headers, "content-length") or ""
    is_plain = exchange.status == 200 and not header(exchange.headers, "content-encoding")
    return int(length) if is_plain and length.isascii() and length.isdigit() and len(length) < 19 else None


def _same_entity(one: StoredExchange, other: StoredExchange) -> bool:
    """Pieces of two different files must never be joined. With no validator, only nearness in time vouches."""
    for name in ("etag", "last-modified"):
        if validator := header(one.headers, name):
            return validator == header(other.headers, name)
    return abs(one.seen - other.seen) < HOUR


def is_pdf(exchange: StoredExchange, content: Content | None) -> bool:
    if exchange.media_type == PDF or not (content and may_be_pdf(exchange.content_type)):
        return exchange.media_type == PDF
    start = b"".join(content.stream(0, min(_SNIFFED_BYTES, content.available_end(0))))
    return is_pdf_data(start, exchange.content_type)


def is_cut_short(exchange: StoredExchange, content: Content) -> bool:
    """A body of unknown length that broke off looks whole. One that only may have done so is still worth showing."""
    if is_only_doubt(exchange.error) or not lacks_content(exchange.error):
        return False
    return bool(exchange.status != 206 and exchange.body and exchange.body.size == content.size)


@dataclass(frozen=True, slots=True)
class Response:
    """The body is `content.stream(start, end)`. The headers include Content-Length."""

    status: int
    headers: Headers
    start: int
    end: int


def stored_response(
    exchange: StoredExchange, content: Content | None, range_header: str | None, most: int | None = None
) -> Response | None:
    """None if the bytes asked for were not recorded. The answer to a range is cut to `most` bytes."""
    if content is None or content.status < 200:
        return None
    headers = _replayed_headers(exchange.headers)
    if content.status != 206:  # One piece of a body of unknown length can only be repeated as it came.
        headers = tuple(pair for pair in headers if pair[0].lower() != "content-range")
    part = part_asked_for(exchange, content, range_header, most)
    return part and replace(part, headers=headers + part.headers)


def part_asked_for(
    exchange: StoredExchange, content: Content, range_header: str | None, most: int | None = None
) -> Response | None:
    """As `stored_response`, with only the headers that give its extent."""
    if content.status == 200 and (wanted := _wanted_range(range_header, content.size)) is not None:
        return _part(content.size, wanted, most, content.available_end(wanted.start))
    if not content.complete or is_cut_short(exchange, content):
        return None
    length = () if content.status in (204, 304) else (("Content-Length", str(content.size)),)
    return Response(content.status, length, 0, content.size if length else 0)


def gap_cause(exchange: StoredExchange) -> str:
    """Why `stored_response` gave None."""
    return str(exchange.error or "only part of it was loaded")


def _replayed_headers(stored: Headers) -> Headers:
    dropped = _DROPPED | {name.strip().lower() for name in (header(stored, "connection") or "").split(",")}
    kept = (pair for pair in stored if _NAME.fullmatch(pair[0]) and pair[0].lower() not in dropped)
    return (*((name, _CONTROL.sub(" ", value)) for name, value in kept), ("Cache-Control", "no-store"))


def part_of_whole(size: int, range_header: str | None) -> Response:
    """For bytes that are all at hand."""
    wanted = _wanted_range(range_header, size)
    return (None if wanted is None else _part(size, wanted, None, size)) or Response(200, (), 0, size)


def _part(size: int, wanted: range, most: int | None, available_end: int) -> Response | None:
    if not wanted:
        return Response(416, (("Content-Range", f"bytes */{size}"), ("Content-Length", "0")), 0, 0)
    start, end = wanted.start, min(wanted[:most].stop, available_end)
    if end <= start:
        return None
    extent = (("Content-Range", f"bytes {start}-{end - 1}/{size}"), ("Content-Length", str(end - start)))
    return Response(206, extent, start, end)


def _wanted_range(range_header: str | None, size: int) -> range | None:
    """HTTP lets a server ignore a Range that it does not understand, or one of several parts."""
    found = _RANGE.fullmatch(range_header or "")
    if not found or not any(found.groups()):
        return None
    if not found[1]:
        return range(max(0, size - int(found[2])), size)
    if found[2] and int(found[2]) < int(found[1]):
        return None
    return range(int(found[1]), min(int(found[2] or size) + 1, size))
