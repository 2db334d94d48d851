"""What is stored of one exchange. The relay tells a `Tee` what passes, which neither waits for the archive nor raises.

Bytes are spooled as they came. They are decoded when the exchange ends: at once if they are few, else on a thread.
"""

import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from revoir.archive.archive import Archive
from revoir.model import limits
from revoir.model.errors import ArchiveError, LimitError, NotStoredError
from revoir.model.gaps import BodyLimitError, Cause, Gap, gap_from, is_abort, is_only_doubt
from revoir.model.http import purposes
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.http.encodings import UndecodableError, codings, decoded, only_decodable
from revoir.model.http.headers import AUDIO_AND_VIDEO, Headers, by_name, header, without
from revoir.model.http.revalidation import confirms
from revoir.model.markup.sources import outline
from revoir.model.redaction.secrets import RequestBody
from revoir.model.stored import StoredExchange
from revoir.model.text import human_size
from revoir.model.values import Exchange, Kind, Request, Role
from revoir.proxy.recording.grouping import Grouping, Placement
from revoir.proxy.recording.sharing import Sharing
from revoir.record.backlog import PAUSED, Backlog
from revoir.record.privacy.referrers import Referrers
from revoir.record.recorder import Recorder

_DECODED_AT_ONCE = 512 * limits.KIB
_REDIRECT_BYTES = 16 * limits.KIB
_FAULT = Gap(Cause.FAULT)  # Stands until a step is done, so that a bug leaves no false success.
_Self = TypeVar("_Self", bound="Tee | TeeContext")
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_VALIDATORS = ("if-none-match", "if-modified-since")
_DICTIONARIES = ("available-dictionary", "dictionary-id")
_COPIES_CONSIDERED = 20
_WAITING_BODIES = 64  # Each holds at most one chunk in memory.


def never_raises(
    method: Callable[Concatenate[_Self, _Arguments], _Result],
) -> Callable[Concatenate[_Self, _Arguments], _Result | None]:
    @functools.wraps(method)
    def guarded(self: _Self, /, *arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Result | None:
        try:
            return method(self, *arguments, **named)
        except Exception as error:  # noqa: BLE001 - reported; a bug in recording must not break the live page
            self.recorder.report_fault(error)
            return None

    return guarded


class TeeContext:
    """What one user's exchanges share: their grouping into visits, and the thread that decodes large bodies."""

    def __init__(self, recorder: Recorder, archive: Archive, clock: Callable[[], int], sharing: Sharing | None) -> None:
        self.sharing = sharing
        self.recorder = recorder
        self.archive = archive
        self.clock = clock
        self.grouping = Grouping(recorder.allows)
        self.referrers = Referrers()
        self.open: set[Tee] = set()
        self.redirects: WeakKeyDictionary[Placement, Exchange] = WeakKeyDictionary()
        self._decoder = ThreadPoolExecutor(1, "revoir-decoder")
        self._last_decoding: Future[object] | None = None
        self._room = threading.Semaphore(_WAITING_BODIES)

    def later(self, work: Callable[[], object]) -> bool:
        """Hands work to the decoding thread, unless too much is waiting there."""
        if has_room := self._room.acquire(blocking=False):
            self._last_decoding = self._decoder.submit(work)
            self._last_decoding.add_done_callback(lambda _: self._room.release())
        return has_room


class Tee:
    """One exchange on its way through. `upstream_headers` are those to send to the origin."""

    def __init__(self, recording: TeeContext, place: Placement) -> None:
        self.recorder = recording.recorder
        self._recording = recording
        self._place = place
        self._sharing = recording.sharing
        # A 304 would confirm the member's own copy, which the common archive may not have, and may not be given.
        self._is_wanted = bool(self._sharing and self._sharing.wants(place.request))
        self._copy = None if self._is_wanted else _stored_copy(recording.archive, place.request)
        self.upstream_headers = _upstream_headers(place.request, has_copy=self._copy is not None)
        self._sent = RequestBody(recording.archive.secrets)
        self._status: int | None = None
        self._headers: Headers = ()
        self._wire: Body | None = None
        self._gap: Gap | None = None
        self._media_limit: int | None = None
        self._is_visit_due = False
        self._is_stream = False
        self._backlog: Backlog | None = None

    @never_raises
    def request_data(self, data: bytes) -> None:
        self._sent.write(data)

    @never_raises
    def response(self, status: int, headers: Headers, *, is_whole: bool = False) -> None:
        """If the whole answer has come with its head, its visit is stored once, at the end, with its title."""
        place = self._place
        self._is_visit_due = is_whole and not (self._is_wanted or place.redirects)
        self._status, self._headers, self._gap = status, headers, _FAULT
        self._copy = self._copy if status == 304 else None
        self._answered(status, self._copy.headers if self._copy else headers)
        if place.request.method != "HEAD" and status not in (101, 304):
            self._wire = Body()
        if self._wire and (place.kind is Kind.MEDIA or purposes.type_of(headers).startswith(AUDIO_AND_VIDEO)):
            self._media_limit = self.recorder.media_limit((place.visit or place.request).url)
        elif not is_whole and _is_stream(place.kind, headers):
            self._is_stream = True
            self._backlog = Backlog(header(headers, "content-encoding"))
        self._gap = None

    def _answered(self, status: int | None, headers: Headers) -> None:
        place = self._place
        self._recording.grouping.answered(place, status, headers, self._recording.clock())
        if place.role is Role.SOURCE and place.visit and not self._is_visit_due:
            self.recorder.learn(Exchange(place.request, place.seen, Kind.DOCUMENT, status, headers))
            self.recorder.visit(place.visit)
            if self._sharing and self._is_wanted:
                self._sharing.source_answered(place.visit, place.request, status, headers)
            for hop in place.redirects:
                if redirect := self._recording.redirects.pop(hop, None):
                    self._record(redirect, Role.EXTRA)

    def _record(self, exchange: Exchange, role: Role) -> None:
        self.recorder.exchange(exchange, self._place.visit, role)
        if self._sharing:
            self._sharing.exchange(exchange, self._place.visit, role)

    @never_raises
    def response_data(self, data: bytes) -> None:
        if self._gap or not (wire := self._wire):
            return
        if self._is_stream and not self.recorder.allows(self._place.request.url):
            self._gap = PAUSED  # It may outlast the pause, and would then be stored with all that came during it.
            return
        self._wire, self._gap = None, _FAULT
        try:
            self._count_media(wire, len(data))
            wire.write(data)
        except (LimitError, OSError) as error:
            self._gap = gap_from(error)
        else:
            self._wire, self._gap = wire, None
            if self._backlog:
                self._backlog.add(data, time.monotonic())

    @never_raises
    def store_backlog(self) -> None:
        """Call it a few times a second."""
        if not self._backlog:
            return
        if due := self._backlog.take(time.monotonic()):
            place = self._place
            request = replace(place.request, headers=self.upstream_headers)
            so_far = Exchange(request, place.seen, place.kind or Kind.OTHER, self._status, self._headers, Body(due[1]))
            self.recorder.piece(self._recording.referrers.cleaned(so_far), place.visit, due[0])

    def _count_media(self, wire: Body, size: int) -> None:
        if self._media_limit is None:
            return
        owner = self._place.owner
        length = header(self._headers, "content-length") or ""
        to_come = int(length) - wire.size if length.isdecimal() and len(length) < 19 else size
        if (owner.media_bytes if owner else wire.size) + max(size, to_come) > self._media_limit:
            if owner:
                owner.media_bytes -= wire.size
            raise BodyLimitError(Cause.OVER_MEDIA_LIMIT, human_size(self._media_limit))
        if owner:
            owner.media_bytes += size

    def drop(self) -> None:
        """It leaves no trace."""
        self._recording.grouping.ended(self._place, self._recording.clock())
        self._recording.open.discard(self)

    @never_raises
    def end(self, error: Gap | None = None) -> None:
        if self in self._recording.open:
            try:
                self._end(error)
            finally:
                self._recording.open.remove(self)

    def _end(self, error: Gap | None) -> None:
        place, wire, self._wire = self._place, self._wire, None
        if self._status is None:
            error = error or Gap(Cause.NO_ANSWER)
            if not is_abort(error):
                self._answered(None, ())
            elif place.kind is Kind.DOCUMENT:
                place.owner = None
        self._recording.grouping.ended(place, self._recording.clock())
        body, digest = self._sent.take()
        request = Request(place.request.url, place.request.method, self.upstream_headers, body)
        kind = place.kind or Kind.OTHER
        made = Exchange(request, place.seen, kind, self._status, self._headers, wire, self._gap or error, digest)
        self._decode(self._recording.referrers.cleaned(made))

    def _decode(self, exchange: Exchange) -> None:
        wire, encoding = exchange.body, header(exchange.headers, "content-encoding")
        if not wire or not codings(encoding):
            self._store(exchange)
        elif exchange.status == 206:
            self._store(replace(exchange, body=None, error=Gap(Cause.ENCODED_RANGE)))
        elif wire.size > _DECODED_AT_ONCE or not self._store_decoded(exchange, _DECODED_AT_ONCE):
            self._store_due_visit()  # Its components may come before the thread is done.
            if not self._recording.later(lambda: self._store_decoded(exchange, None)):
                self._store(replace(exchange, body=None, error=Gap(Cause.DECODING_BEHIND)))

    @never_raises
    def _store_decoded(self, exchange: Exchange, most: int | None) -> bool:
        assert exchange.body
        if result := _unpacked(exchange.body, header(exchange.headers, "content-encoding"), most):
            error = None if is_only_doubt(exchange.error) else exchange.error  # A compressed stream marks its own end.
            self._store(replace(exchange, body=result[0], error=error or result[1]))
        return result is not None

    def _store(self, exchange: Exchange) -> None:
        place, body = self._place, exchange.body
        if exchange.error and body and not body.size:
            exchange = replace(exchange, body=None)
        elif body and purposes.type_of(exchange.headers) == purposes.EVENT_STREAM and is_abort(exchange.error):
            exchange = replace(exchange, error=None)  # Leaving is the only way that such a stream ends.
        if place.role is Role.SOURCE:
            self.recorder.learn(exchange)
            self._describe(exchange)  # First, since a large body cannot be read by two threads at once.
            self._store_due_visit()
        self._record(exchange, place.role)
        if self._backlog and self._backlog.taken and not self._recording.later(lambda: self.recorder.ended(exchange)):
            self.recorder.ended(replace(exchange, body=None))
        if place.kind is Kind.DOCUMENT and not place.owner and body and body.size <= _REDIRECT_BYTES:
            self._recording.redirects[place] = exchange  # For as long as a visit may yet claim it.

    def _store_due_visit(self) -> None:
        if self._is_visit_due and self._place.role is Role.SOURCE and self._place.visit:
            self._is_visit_due = False
            self.recorder.visit(self._place.visit)

    @never_raises
    def _describe(self, source: Exchange) -> None:
        owner, copy = self._place.owner, self._copy
        headers = copy.headers if copy else source.headers
        if not owner or not owner.visit or purposes.type_of(headers) not in ("", *purposes.HTML_TYPES):
            return
        if copy and copy.body:
            chunks = self._recording.archive.bodies.stream(copy.body.id, 0, limits.MIB)
        elif source.body:
            chunks = source.body.chunks()
        else:
            return
        # A browser that says what a secure page is for says so of its frames too.
        is_told = purposes.is_declared(source.request) and source.request.url.startswith("https:")
        title, owner.frames = outline(owner.visit.url, chunks, header(headers, "content-type"), with_frames=not is_told)
        if title:
            self._is_visit_due = False
            self.recorder.visit(titled := replace(owner.visit, title=title))
            if self._sharing:
                self._sharing.visit(titled)


def _is_stream(kind: Kind | None, headers: Headers) -> bool:
    is_sized = header(headers, "content-length")
    return not is_sized and (kind is Kind.API or purposes.type_of(headers) == purposes.EVENT_STREAM)


def _unpacked(wire: Body, content_encoding: str | None, most: int | None) -> tuple[Body | None, Gap | None] | None:
    """The body, or as much of it as is sound, and the cause of any gap. None if it is larger than `most`."""
    body = Body()
    try:
        for piece in decoded(wire.chunks(), content_encoding):
            if most is not None and body.size + len(piece) > most:
                return None
            body.write(piece)
    except UndecodableError as error:
        return body if body.size else None, error.gap
    except (LimitError, OSError) as error:
        return None, gap_from(error)
    return body, None


def _stored_copy(archive: Archive, request: Request) -> StoredExchange | None:
    """The answer that a 304 to this request would confirm, if the archive has it."""
    if request.method != "GET" or by_name(request.headers).keys().isdisjoint(_VALIDATORS):
        return None
    question = Exchange(request, 0, Kind.OTHER)
    try:
        url = archive.secrets.url(request.url)
        ids = [spelling.id for spelling in archive.exchanges.spellings(url) if spelling.url == url]
        copies = archive.exchanges.whole_bodies(ids[0], _COPIES_CONSIDERED) if ids else ()
        copy = next((copy for copy in copies if confirms(question, copy.headers)), None)
        body = copy and copy.body
        if body and body.size <= CHUNK_BYTES and not archive.bodies.is_intact(body.id, body.sha256):
            return None  # The whole answer heals it.
    except (ArchiveError, NotStoredError):
        return None  # The origin is asked for all of it, which is always safe.
    return copy if copy and _is_same_variant(archive.secrets.headers(request.headers), copy) else None


def _is_same_variant(asked: Headers, copy: StoredExchange) -> bool:
    """Variants often share a Last-Modified, and sometimes an ETag."""
    varies = {name.strip() for name in (header(copy.headers, "vary") or "").lower().split(",")} - {"accept-encoding"}
    return all(header(asked, name) == header(copy.request_headers, name) for name in varies)


def _upstream_headers(request: Request, *, has_copy: bool) -> Headers:
    """Asks the origin in such a way that its answer can be stored whole."""
    # On a write, validators are a condition that protects data, and they stay.
    dropped = _DICTIONARIES if has_copy or request.method != "GET" else _DICTIONARIES + _VALIDATORS
    named = by_name(request.headers)
    offer = named.get("accept-encoding", "")
    if named.keys().isdisjoint(dropped) and only_decodable(offer) == offer:
        return request.headers
    return tuple(
        (name, only_decodable(value) if name.lower() == "accept-encoding" else value)
        for name, value in without(request.headers, dropped)
    )
