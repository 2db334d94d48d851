"""WARC's framing. Each compressed record is a gzip member of its own, so that an index can point at it."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

from revoir.formats.warc_export.messages import Stream, head
from revoir.model.headers import Headers

_GZIP = 16 + zlib.MAX_WBITS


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

    def add(self, fields: Headers, start: bytes, rest: Stream = tuple) -> Place:
        """The block is `start`, then `rest`. That is read twice, since its digest comes before it."""
        sha256, size = measure(chain([start], rest()))
        fields += (("WARC-Block-Digest", labelled(sha256)), ("Content-Length", str(size)))
        chunks = chain([head("WARC/1.1", fields), start], rest(), [b"\r\n\r\n"])
        offset = self._offset
        for chunk in _gzipped(chunks) if self._compressed else chunks:
            self._sink.write(chunk)
            self._offset += len(chunk)
        return Place(offset, self._offset - offset)


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=_GZIP)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()
