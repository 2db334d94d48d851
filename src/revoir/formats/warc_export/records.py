"""WARC's framing. Each compressed record is a gzip member of its own, so that an index can point at it."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

from revoir.formats.warc_export.messages import head
from revoir.model.http.headers import Headers

_GZIP = 16 + zlib.MAX_WBITS
_SMALL_BYTES, _SMALL_TABLES = 2048, 5
_END = b"\r\n\r\n"


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


@dataclass(frozen=True, slots=True)
class Place:
    offset: int
    length: int


def labelled(sha256: bytes) -> str:
    return f"sha256:{sha256.hex()}"


def measure(chunks: Iterable[bytes]) -> tuple[bytes, int]:
    """Their SHA-256 and size."""
    digest, size = hashlib.sha256(), 0
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
    return digest.digest(), size


class Records:
    def __init__(self, sink: Sink, *, compressed: bool) -> None:
        self._sink = sink
        self._compressed = compressed
        self._offset = 0

    def add(self, fields: Headers, start: bytes, rest: Callable[[], Iterable[bytes]] = tuple) -> Place:
        """The block is `start`, then `rest`. A long one is read twice, since its digest comes before it."""
        pieces = iter(rest())
        first, second = next(pieces, b""), next(pieces, None)
        sha256, size = measure(chain([start, first, second or b""], pieces))
        fields += (("WARC-Block-Digest", labelled(sha256)), ("Content-Length", str(size)))
        opening = head("WARC/1.1", fields) + start
        if second is None:
            record = b"".join((opening, first, _END))
            return self._write([_gzipped_whole(record) if self._compressed else record])
        chunks = chain([opening], rest(), [_END])
        return self._write(_gzipped(chunks) if self._compressed else chunks)

    def _write(self, chunks: Iterable[bytes]) -> Place:
        offset = self._offset
        for chunk in chunks:
            self._sink.write(chunk)
            self._offset += len(chunk)
        return Place(offset, self._offset - offset)


def _gzipped_whole(record: bytes) -> bytes:
    """Most records are headers alone, for which setting up zlib's full tables would take longer than using them."""
    is_small = len(record) < _SMALL_BYTES
    compressor = zlib.compressobj(wbits=_GZIP, memLevel=_SMALL_TABLES if is_small else zlib.DEF_MEM_LEVEL)
    return compressor.compress(record) + compressor.flush()


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=_GZIP)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()
