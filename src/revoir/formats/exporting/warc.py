"""Writing WARC 1.1. Each exchange is written once, and a body that was written before becomes a revisit.

The headers are made true to the body as it is stored: decoded and whole. Each compressed record is a gzip member of
its own, so that an index can point at it.
"""

import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from http.client import responses
from importlib.metadata import version
from itertools import chain
from typing import BinaryIO, Protocol
from urllib.parse import urlsplit

from revoir.archive.db.scratch import Scratch
from revoir.formats.exporting.export import Export
from revoir.formats.exporting.selection import RequestHeaders
from revoir.model.addresses.urls import as_uri
from revoir.model.errors import DamageError
from revoir.model.gaps import SUBSTITUTES, is_damage, is_withheld
from revoir.model.http.body import Body, LazyBody
from revoir.model.http.headers import Headers, header, without
from revoir.model.moments import now, rfc3339
from revoir.model.redaction.secrets import REDACTED, is_redacted
from revoir.model.stored import StoredExchange, StoredRendering, StoredVisit
from revoir.model.text import counted
from revoir.model.values import (
    CRAWL_FIELD,
    GAP_FIELD,
    REDACTED_FIELD,
    RENDERING_URN,
    ROUTE_FIELD,
    UNTIL_FIELD,
    Kind,
    Role,
)
from revoir.replay.content import content_of

SOFTWARE = f"Revoir {version('revoir')}"
_REFERENCES_REMEMBERED = 1024
_REVISIT_PROFILE = "http://netpreserve.org/warc/1.1/revisits/identical-payload-digest"
_OF_THE_TRANSFER = frozenset(
    {"content-encoding", "content-length", "transfer-encoding", "trailer"}
    | {"content-md5", "content-digest", "digest", "repr-digest", "x-orig-content-encoding"}
)
_is_name = lru_cache(256)(re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII).fullmatch)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_GZIP = 16 + zlib.MAX_WBITS
_SMALL_BYTES, _SMALL_TABLES = 2048, 5
_END = b"\r\n\r\n"


class _Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


@dataclass(frozen=True, slots=True)
class RecordSpan:
    offset: int
    length: int


@dataclass(frozen=True, slots=True)
class Written:
    """A response or revisit record, as an index needs it."""

    exchange: StoredExchange
    status: int
    sha256: bytes
    is_revisit: bool
    place: RecordSpan


@dataclass(frozen=True, slots=True)
class _Messages:
    """`exchange` is without its secrets. With `is_joined`, the body is put together from ranges, as one download."""

    exchange: StoredExchange
    request: bytes
    response: bytes
    status: int
    body: Body
    is_as_stored: bool
    is_joined: bool
    is_cut_short: bool


def write(job: Export, file: BinaryIO) -> None:
    WarcWriter(job, Records(file, compressed=job.name.lower().endswith(".gz"))).run(job.name)


class Records:
    def __init__(self, sink: _Sink, *, compressed: bool) -> None:
        self._sink = sink
        self._compressed = compressed
        self._offset = 0

    def add(self, fields: Headers, start: bytes, rest: Callable[[], Iterable[bytes]] = tuple) -> RecordSpan:
        """The block is `start`, then `rest`. A long one is read twice, since its digest comes before it."""
        pieces = iter(rest())
        first, second = next(pieces, b""), next(pieces, None)
        sha256, size = _measure(chain([start, first, second or b""], pieces))
        fields += (("WARC-Block-Digest", labelled(sha256)), ("Content-Length", str(size)))
        opening, offset = _head("WARC/1.1", fields), self._offset
        chunks = [opening + start + first + _END] if second is None else chain([opening, start], rest(), [_END])
        for chunk in _gzipped(chunks, len(opening) + size) if self._compressed else chunks:
            self._sink.write(chunk)
            self._offset += len(chunk)
        return RecordSpan(offset, self._offset - offset)


class WarcWriter:
    def __init__(self, job: Export, records: Records, on_written: Callable[[Written], None] = lambda _: None) -> None:
        self._job = job
        self._archive = job.archive
        self._records = records
        self._on_written = on_written
        self._request_headers = RequestHeaders(job.chosen)
        self._salt = os.urandom(16)
        self._done = Scratch()
        self._originals = Scratch()  # The exchange whose record holds each body.
        self._reference_to = lru_cache(_REFERENCES_REMEMBERED)(self._new_reference)
        self._joined_digests: dict[bytes, bytes] = {}
        self._gaps = 0
        self._has_sockets = False
        self._empty_visits = 0
        self._only_rendered = 0

    def run(self, name: str) -> None:
        fields = (*self._fields("warcinfo", 0, now()), ("WARC-Filename", name))
        about = f"software: {SOFTWARE}\r\nformat: WARC File Format 1.1\r\n"
        self._records.add((*fields, ("Content-Type", "application/warc-fields")), about.encode())
        for visit in self._job.chosen.visits(self._job.progress):
            # One view, because a page that is still open may replace its latest state.
            with self._archive.snapshot():
                self._visit(visit)
        for exchange in self._job.chosen.loose_exchanges():
            self._exchange(exchange, (), set())
        if self._gaps:
            self._job.warn(f"left out {counted(self._gaps, 'gap')}: requests that have no stored answer.")
        if self._has_sockets:
            self._job.warn("left out WebSocket messages, for which WARC has no record. An export to .zip holds them.")
        if self._only_rendered:
            self._job.warn(
                f"other tools cannot replay {counted(self._only_rendered, 'visit')} of which the browser gave only a "
                "rendering. Revoir can import those, and an export to .html shows one in any browser."
            )
        if self._empty_visits:
            self._job.warn(f"left out {counted(self._empty_visits, 'visit')} with no content.")

    def _visit(self, visit: StoredVisit) -> None:
        components, renderings = self._archive.visits.components(visit.id), self._archive.visits.renderings(visit.id)
        self._empty_visits += not (components or renderings)
        sources = (one.exchange for one in components if one.role is Role.SOURCE)
        self._only_rendered += bool(renderings) and any(is_withheld(one.error) for one in sources)
        joined: set[tuple[str, bytes]] = set()
        route = self._route(visit, [one.exchange for one in components])
        for component in components:
            self._exchange(component.exchange, (*_page_field(visit), (ROUTE_FIELD, route)), joined)
        for rendering in renderings:
            try:
                self._rendering(visit, rendering)
            except DamageError:
                self._job.report_missing(f"a rendering of {visit.url}", rendering.taken)

    def _route(self, visit: StoredVisit, exchanges: list[StoredExchange]) -> str:
        if "#" not in visit.url:
            return "none"
        for exchange in exchanges:  # They may show that a part of the address is a secret.
            with suppress(DamageError):
                if not self._done.get(exchange.id):
                    self._job.filter.exchange(exchange)
        return as_uri(self._job.filter.page_url(visit.page_id, visit.url))

    def _exchange(self, exchange: StoredExchange, page: Headers, joined: set[tuple[str, bytes]]) -> None:
        """`joined` holds the downloads that other pieces of this visit have already stood for."""
        self._has_sockets |= exchange.kind is Kind.SOCKET
        if exchange.kind is Kind.SOCKET or self._done.get(exchange.id):
            return
        self._done.put(exchange.id, 1)
        try:
            if is_damage(exchange.error):
                self._job.report_missing(exchange.url, exchange.seen, exchange.error)
            else:
                self._messages(exchange, page, joined)
        except DamageError:  # A record is read whole before any of it is written.
            self._job.report_missing(exchange.url, exchange.seen)

    def _messages(self, exchange: StoredExchange, page: Headers, joined: set[tuple[str, bytes]]) -> None:
        messages = _messages_of(self._job, self._request_headers.applied_to(exchange))
        if messages is None:
            self._gaps += 1
            return
        exchange, sha256 = messages.exchange, self._digest(messages)
        if messages.is_joined:
            if (exchange.url, sha256) in joined:
                return
            joined.add((exchange.url, sha256))
        if is_withheld(exchange.error):  # As a response, other tools would replay it as an empty success.
            self._records.add(self._answer_fields("metadata", exchange, page), messages.response)
        else:
            self._answer(exchange, page, messages, sha256)
        fields = (
            *self._fields("request", exchange.id, exchange.seen),
            ("WARC-Target-URI", as_uri(exchange.url)),
            ("WARC-Concurrent-To", self._id("response", exchange.id)),
            ("Content-Type", "application/http; msgtype=request"),
        )
        self._records.add(fields, messages.request)

    def _digest(self, messages: _Messages) -> bytes:
        body = messages.body
        if not (messages.is_joined and messages.is_as_stored):
            return body.sha256
        # A video comes in hundreds of pieces, and reading all of it for each would take quadratic time.
        if body.sha256 not in self._joined_digests:
            self._joined_digests[body.sha256] = _measure(body.chunks())[0]
        return self._joined_digests[body.sha256]

    def _answer(self, exchange: StoredExchange, page: Headers, messages: _Messages, sha256: bytes) -> None:
        # Two bodies that differ only in their secrets stay two, so that each can be united with its original.
        original_id = self._originals.get(sha256) if messages.is_as_stored and not _browser_gap(exchange) else None
        original = self._reference_to(original_id) if original_id else None
        fields = (
            *self._answer_fields("revisit" if original else "response", exchange, page),
            ("WARC-Payload-Digest", labelled(sha256)),
            *((("WARC-Truncated", "disconnect"),) if messages.is_cut_short else ()),
            *((REDACTED_FIELD,) if exchange.redacted else ()),
        )
        if original:
            place = self._records.add((*fields, *original), messages.response)
        else:
            place = self._records.add(fields, messages.response, messages.body.chunks)
            # Other tools find the original by its URL alone, which only a plain GET is indexed under.
            is_plain = (exchange.method, messages.status) == ("GET", 200) and not messages.is_cut_short
            is_plain = is_plain and not _browser_gap(exchange)
            if is_plain and messages.is_as_stored and exchange.body and exchange.body.size:
                self._originals.put(sha256, exchange.id)
        self._on_written(Written(exchange, messages.status, sha256, original is not None, place))

    def _answer_fields(self, kind: str, exchange: StoredExchange, page: Headers) -> Headers:
        return (
            ("WARC-Type", kind),
            ("WARC-Record-ID", self._id("response", exchange.id)),
            ("WARC-Date", rfc3339(exchange.seen)),
            ("WARC-Target-URI", as_uri(exchange.url)),
            ("Content-Type", "application/http; msgtype=response"),
            ("WARC-Resource-Type", exchange.kind),
            *page,
            *(((GAP_FIELD, code),) if (code := _browser_gap(exchange)) else ()),
        )

    def _new_reference(self, original_id: int) -> Headers | None:
        if not (original := self._archive.exchanges.get(original_id)):
            return None
        return (
            ("WARC-Profile", _REVISIT_PROFILE),
            ("WARC-Refers-To", self._id("response", original.id)),
            ("WARC-Refers-To-Target-URI", as_uri(self._job.filter.url(original.url))),
            ("WARC-Refers-To-Date", rfc3339(original.seen)),
        )

    def _rendering(self, visit: StoredVisit, rendering: StoredRendering) -> None:
        """Under a URN: at the page's own URL, other tools would replay it in place of the source."""
        fields = (
            *self._fields("resource", rendering.id, rendering.taken),
            ("WARC-Target-URI", RENDERING_URN + as_uri(self._job.filter.page_url(visit.page_id, visit.url))),
            ("Content-Type", "text/html; charset=utf-8"),
            *(((UNTIL_FIELD, rfc3339(rendering.until)),) if rendering.until else ()),
            *_page_field(visit),
        )
        body = self._job.filter.shown(rendering.body, visit.url) or self._archive.bodies.lazy(rendering.body)
        self._records.add(fields, b"", body.chunks)

    def _fields(self, kind: str, number: int, time: int) -> Headers:
        return (("WARC-Type", kind), ("WARC-Record-ID", self._id(kind, number)), ("WARC-Date", rfc3339(time)))

    def _id(self, kind: str, number: int) -> str:
        """A random UUID, the same each time it is asked for. The uuid module would take a tenth of the export."""
        digits = hashlib.blake2b(f"{kind} {number}".encode(), digest_size=16, salt=self._salt).hexdigest()
        return f"<urn:uuid:{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}>"


def labelled(sha256: bytes) -> str:
    return f"sha256:{sha256.hex()}"


def _page_field(visit: StoredVisit) -> Headers:
    """An extension that ties a record to its entry in a WACZ's list of pages."""
    return (("WARC-Page-ID", visit.uid.hex()), *(() if visit.via.is_visit else (CRAWL_FIELD,)))


def _browser_gap(exchange: StoredExchange) -> str | None:
    gap = exchange.error
    return gap.code if gap and (is_withheld(gap) or gap.cause in SUBSTITUTES) else None


def _messages_of(job: Export, stored: StoredExchange) -> _Messages | None:
    """None for a gap with no bytes at all, unless the browser withheld them."""
    content = content_of(job.archive, replace(stored, error=None) if is_withheld(stored.error) else stored)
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
    response = _head(f"HTTP/1.1 {status} {responses.get(status, 'Unknown')}", answered)
    is_cut_short = bool(exchange.error) and not is_joined and not _browser_gap(exchange)
    return _Messages(exchange, _request(exchange, asked), response, status, body, not cleaned, is_joined, is_cut_short)


def _head(first_line: str, headers: Headers) -> bytes:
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
    return _head(f"{exchange.method} {target} HTTP/1.1", host + plain)


def _measure(chunks: Iterable[bytes]) -> tuple[bytes, int]:
    """Their SHA-256 and size."""
    digest, size = hashlib.sha256(), 0
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
    return digest.digest(), size


def _gzipped(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Most records are headers alone, for which setting up zlib's full tables would take longer than using them."""
    compressor = zlib.compressobj(wbits=_GZIP, memLevel=_SMALL_TABLES if size < _SMALL_BYTES else zlib.DEF_MEM_LEVEL)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()
