"""From raw values to rows: the privacy filter, then the rules for what a visit keeps."""

import platform
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from cachetools import LRUCache

from revoir.archive.archive import Archive
from revoir.archive.bodies.pieces import Pieces
from revoir.archive.write.writer import Writer
from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.model.addresses.urls import without_fragment
from revoir.model.addresses.volatile import stable_key
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.http.headers import AUDIO_AND_VIDEO, header, media_type
from revoir.model.moments import now
from revoir.model.redaction.redactor import StreamRedactor
from revoir.model.text import human_size
from revoir.model.values import DroppedText, Exchange, Kind, Provenance, Rendering, RenderingEnd, Role, Visit
from revoir.model.versions import role_in_version
from revoir.record.intake.twins import Twins
from revoir.record.privacy.filter import PrivacyFilter, shows_stand_in
from revoir.record.privacy.late_secrets import Hindsight

_VISITS_REMEMBERED = 1000
_POLLS_REMEMBERED = 200

Apply = Callable[[Writer, int | None], None]


@dataclass(slots=True)
class Write:
    """Ready to store. It can be applied again if its transaction fails."""

    apply: Apply
    body: Body | None = None
    staged_id: int | None = None
    stored: Callable[[], None] = lambda: None
    visit_uid: Callable[[], bytes | None] = lambda: None  # For a large body, which is not staged for a deleted visit.
    gap: Callable[[], Apply] | None = None  # What to store instead, if a fault loses this.


@dataclass(slots=True)
class _OpenVisit:
    media_bytes: int = 0
    last_answers: LRUCache[object, object] = field(default_factory=lambda: LRUCache(_POLLS_REMEMBERED))
    # For each large body not yet stored, the visits whose document holds it: its own, then those that continue it.
    awaited: list[list[bytes]] = field(default_factory=list)
    made_extra: set[tuple[str, int]] = field(default_factory=set)  # By URL and time: this too overtakes a large body.


class Writes:
    def __init__(self, privacy: PrivacyFilter, hindsight: Hindsight, twins: Twins) -> None:
        self._twins = twins
        self._privacy = privacy
        self._hindsight = hindsight
        self._visits = LRUCache[bytes, _OpenVisit](_VISITS_REMEMBERED)

    def visit(self, visit: Visit, own: Provenance) -> Write:
        cleaned = self._privacy.visit(visit, own)
        if visit.continues and visit.uid not in self._visits:
            awaited = [uids for uids in self._state(visit.continues).awaited if uids]
            for uids in awaited:
                uids.append(visit.uid)
            self._state(visit.uid).awaited = awaited
        return Write(lambda writer, _: self._twins.visit(cleaned, writer))

    def exchange(self, exchange: Exchange, visit: Visit | None, role: Role, settings: Settings) -> Write | None:
        cleaned = self._privacy.exchange(exchange, settings)
        if visit:
            state = self._state(visit.uid)
            if _repeats_last_answer(cleaned, state) and role is Role.EXTRA:
                return None
            cleaned = _within_media_limit(cleaned, state, settings.media_limit(visit.url))
        self._hindsight.keep_exchange(cleaned, self._privacy.known(exchange.request.url))
        gap = partial(_fault_gap, cleaned, visit.uid if visit else None, role)
        if visit and cleaned.body and cleaned.body.size > CHUNK_BYTES:
            return replace(self._large_exchange(cleaned, visit, role), gap=gap)
        return Write(partial(self._twins.exchange, cleaned, visit, role), cleaned.body, gap=gap)

    def _large_exchange(self, exchange: Exchange, visit: Visit, role: Role) -> Write:
        """Later work overtakes a large body, so a route that begins meanwhile would inherit all but this."""
        uids = [visit.uid]
        state = self._state(visit.uid)
        state.awaited.append(uids)

        def apply(writer: Writer, staged_id: int | None) -> None:
            is_extra = (exchange.request.url, exchange.seen) in state.made_extra
            self._twins.exchange(exchange, visit, Role.EXTRA if is_extra else role, writer, staged_id)
            for heir in uids[1:]:
                inherited = role if _shapes_routes(exchange, role) else Role.EXTRA
                self._twins.exchange(exchange, replace(visit, uid=heir), inherited, writer, None)

        return Write(apply, exchange.body, stored=uids.clear, visit_uid=partial(self._twins.heir, visit.uid))

    def make_extra(self, exchange: Exchange, visit: Visit) -> Write:
        url = self._privacy.url(without_fragment(exchange.request.url))
        self._state(visit.uid).made_extra.add((url, exchange.seen))
        return Write(lambda writer, _: self._twins.make_extra(visit.uid, url, exchange.seen, writer))

    def cleaned_rendering(self, rendering: Rendering, visit: Visit) -> Rendering:
        markup = self._privacy.rendering(rendering.html, visit.url)
        return replace(rendering, html=markup, thumbnail=None if shows_stand_in(markup) else rendering.thumbnail)

    def rendering(self, rendering: Rendering, visit: Visit) -> Write:
        cleaned = self.cleaned_rendering(rendering, visit)
        self._hindsight.keep_rendering(cleaned, visit.uid, self._privacy.known(visit.url))
        return Write(lambda writer, _: writer.rendering(cleaned, visit.uid))

    def rendering_ended(self, end: RenderingEnd, visit: Visit) -> Write:
        return Write(lambda writer, _: writer.rendering_ended(end, visit.uid))

    def dropped_text(self, dropped: DroppedText, visit: Visit) -> Write:
        cleaned = replace(dropped, text=self._privacy.text(dropped.text, visit.url))
        return Write(lambda writer, _: writer.dropped_text(cleaned, visit.uid))

    def _state(self, uid: bytes) -> _OpenVisit:
        return self._visits.setdefault(uid, _OpenVisit())


def _fault_gap(exchange: Exchange, uid: bytes | None, role: Role) -> Apply:
    """With no status, so that it is not taken for a 304 or a revisit and meets the same fault."""
    gap = replace(exchange, status=None, headers=(), body=None, capture=None, error=Gap(Cause.FAULT))
    return lambda writer, staged_id: writer.exchange(gap, uid, role_in_version(exchange, role), staged_id)


def _shapes_routes(exchange: Exchange, role: Role) -> bool:
    return role is Role.SOURCE or exchange.kind in (Kind.SCRIPT, Kind.STYLE)


def _repeats_last_answer(exchange: Exchange, state: _OpenVisit) -> bool:
    """Polling that brings nothing new would otherwise add rows all day."""
    if exchange.kind not in (Kind.API, Kind.BEACON) or exchange.status == 206:
        return False
    digest = exchange.request_digest if exchange.kind is Kind.API else None
    request = (exchange.request.method, stable_key(exchange.request.url, exchange.kind), digest)
    answer = (exchange.status, exchange.error, exchange.body.sha256 if exchange.body else None)
    repeats = state.last_answers.get(request) == answer
    state.last_answers[request] = answer
    return repeats


def _within_media_limit(exchange: Exchange, state: _OpenVisit, limit: int) -> Exchange:
    if (size := media_size(exchange)) and state.media_bytes + size > limit:
        return past_media_limit(exchange, limit)
    state.media_bytes += size
    return exchange


def media_size(exchange: Exchange) -> int:
    """0 unless it is audio or video."""
    content = media_type(header(exchange.headers, "content-type"))
    is_media = exchange.kind is Kind.MEDIA or content.startswith(AUDIO_AND_VIDEO)
    return exchange.body.size if is_media and exchange.body else 0


def past_media_limit(exchange: Exchange, limit: int) -> Exchange:
    return replace(exchange, body=None, error=Gap(Cause.OVER_MEDIA_LIMIT, human_size(limit)))


@dataclass(slots=True)
class _OpenStream:
    exchange: Exchange  # As it is stored.
    redactor: StreamRedactor
    received: int = 0
    given: int = 0
    is_stored: bool = False


class Unfinished:
    """From the pieces of streams that are still open to rows."""

    def __init__(self, archive: Archive, privacy: PrivacyFilter, is_resumed: bool) -> None:
        """A source that `is_resumed` may have streams that began under an earlier service."""
        self._pieces = Pieces(archive)
        self._resumed_at = now() if is_resumed else None
        self._privacy = privacy
        self._streams: dict[tuple[str, int], _OpenStream] = {}  # By raw URL and time.

    @property
    def were_left(self) -> bool:
        return self._pieces.exist()

    def recovery(self) -> Write:
        return Write(lambda writer, _: self._pieces.join_all(writer))

    def piece(self, exchange: Exchange, visit: Visit | None, offset: int, settings: Settings) -> Write | None:
        assert exchange.body
        name = (exchange.request.url, exchange.seen)
        if offset == 0:
            self._streams[name] = _OpenStream(self._cleaned(exchange, settings), self._privacy.stream(exchange))
        stream = self._streams.get(name)
        if stream is None or offset != stream.received:  # Recording was paused in between.
            return None
        data, position = stream.redactor.feed(exchange.body.read()), stream.given
        stream.received += exchange.body.size
        stream.given += len(data)
        if not data:
            return None
        cleaned, uid = replace(stream.exchange, redacted=stream.redactor.has_redacted), visit.uid if visit else None

        def stored() -> None:
            stream.is_stored = stream.is_stored or self._pieces.has(cleaned)

        return Write(lambda writer, _: self._pieces.add(writer, cleaned, uid, position, data), stored=stored)

    def was_deleted(self, exchange: Exchange) -> bool:
        """Whether this is a stream that was forgotten or purged while it was open."""
        url, seen = exchange.request.url, exchange.seen
        if stream := self._streams.get((url, seen)):
            return stream.is_stored and not self._pieces.has(stream.exchange)
        is_from_before = self._resumed_at is not None and seen < self._resumed_at
        return is_from_before and self._pieces.was_forgotten(self._privacy.url(url), seen)

    def end(self, exchange: Exchange, settings: Settings) -> Write:
        stream = self._streams.pop((exchange.request.url, exchange.seen), None)
        cleaned = stream.exchange if stream else self._cleaned(exchange, settings)
        return Write(lambda *_: self._pieces.drop(cleaned))

    def _cleaned(self, exchange: Exchange, settings: Settings) -> Exchange:
        """A microsecond early, so that the whole exchange is never taken for a repeat of this one."""
        return self._privacy.exchange(replace(exchange, body=None, seen=exchange.seen - 1), settings)


def own_provenance(user: User, settings: Settings) -> Provenance:
    """The names that the user's visits carry."""
    return Provenance(settings.person or user.name, platform.node())
