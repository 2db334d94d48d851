"""A stored exchange as HTTP/1.1 messages, and the records that frame them.

The headers are made true to the body as it is stored: decoded and whole. Each compressed record is a gzip member of
its own, so that an index can point at it.
"""

import hashlib
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from http.client import responses
from itertools import chain
from typing import Protocol
from urllib.parse import urlsplit

from revoir.formats.exporting.export import Export
from revoir.model.addresses.urls import as_uri
from revoir.model.http.body import Body, LazyBody
from revoir.model.http.headers import Headers, header, without
from revoir.model.redaction.secrets import REDACTED, is_redacted
from revoir.model.stored import StoredExchange
from revoir.replay.content import content_of

_OF_THE_TRANSFER = frozenset(
    {"content-encoding", "content-length", "transfer-encoding", "trailer"}
    | {"content-md5", "content-digest", "digest", "repr-digest", "x-orig-content-encoding"}
)
_is_name = lru_cache(256)(re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII).fullmatch)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True, slots=True)
class Messages:
    """`exchange` is without its secrets. With `is_joined`, the body is put together from ranges, as one download."""

    exchange: StoredExchange
    request: bytes
    response: bytes
    status: int
    body: Body
    is_as_stored: bool
    is_joined: bool
    is_cut_short: bool


def messages_of(job: Export, stored: StoredExchange) -> Messages | None:
    """None for a gap with no bytes at all."""
    content = content_of(job.archive, stored)
    if content is None:
        return None
    assert stored.status is not None
    status, body = stored.status, job.archive.bodies.lazy(stored.body) if stored.body else Body()
    is_joined = content.complete and (content.status, content.size) != (status, body.size)
    if is_joined:  # Named by its pieces, since only reading them all gives its digest.
        status, body = content.status, LazyBody(content.size, content.fingerprint, content.stream)
    exchange, cleaned = job.filter.exchange(stored, body if is_joined else None)
    body = cleaned or body
    asked, answered = without(exchange.request_headers, _OF_THE_TRANSFER), without(exchange.headers, _OF_THE_TRANSFER)
    if is_joined:
        asked, answered = without(asked, {"range", "if-range"}), without(answered, {"content-range"})
    # A client that replays this must not be given a stand-in as its cookie.
    answered = tuple(pair for pair in answered if not is_redacted(pair[1]))
    if body.size or (status >= 200 and status not in (204, 304)):
        answered += (("Content-Length", str(body.size)),)
    response = head(f"HTTP/1.1 {status} {responses.get(status, 'Unknown')}", answered)
    is_cut_short = bool(exchange.error) and not is_joined
    return Messages(exchange, _request(exchange, asked), response, status, body, not cleaned, is_joined, is_cut_short)


def head(first_line: str, headers: Headers) -> bytes:
    """No text from a site can add a line."""
    lines = [first_line, *[f"{name}: {value}" for name, value in headers if _is_name(name)]]
    if not "".join(lines).isprintable():
        lines = [_CONTROL.sub(" ", line) for line in lines]
    return "\r\n".join([*lines, "", ""]).encode(errors="replace")


def _request(exchange: StoredExchange, headers: Headers) -> bytes:
    """Without its body, which is never stored, and without the digests that would tell one session from another."""
    parts = urlsplit(as_uri(exchange.url))
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    host = () if header(headers, "host") else (("Host", parts.netloc),)
    plain = tuple((name, REDACTED if is_redacted(value) else value) for name, value in headers)
    return head(f"{exchange.method} {target} HTTP/1.1", host + plain)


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
