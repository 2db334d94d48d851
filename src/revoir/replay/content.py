"""An answer's bytes, joined from pieces where it was fetched in ranges."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from revoir.archive.archive import Archive
from revoir.archive.bodies.store import Bodies
from revoir.model.errors import NotStoredError
from revoir.model.gaps import is_only_doubt, lacks_content
from revoir.model.http.headers import content_range, header
from revoir.model.moments import HOUR
from revoir.model.stored import StoredBody, StoredExchange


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
    total = _total(exchange) if exchange.status == 206 or exchange.error else None
    if total is None:
        pieces = [_Piece(0, exchange.body)] if exchange.body else []
        return Content(archive.bodies, exchange.status, exchange.body.size if exchange.body else 0, pieces)
    pieces = [
        _Piece(found.start if (found := content_range(other.headers)) else 0, other.body)
        for other in archive.exchanges.pieces(exchange.url)
        if other.body and _total(other) == total and _same_entity(exchange, other)
    ]
    return Content(archive.bodies, 200, total, pieces)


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


def is_cut_short(exchange: StoredExchange, content: Content) -> bool:
    """A body of unknown length that broke off looks whole. One that only may have done so is still worth showing."""
    if is_only_doubt(exchange.error) or not lacks_content(exchange.error):
        return False
    return bool(exchange.status != 206 and exchange.body and exchange.body.size == content.size)
