"""Where the viewer departs from what was seen: everything missing, borrowed or inexactly matched."""

from dataclasses import dataclass

from revoir.model.gaps import is_damage
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.moments import human_time
from revoir.model.stored import StoredBody, StoredRendering
from revoir.model.values import Kind
from revoir.replay.resolver import Match
from revoir.web.recent import Recent
from revoir.web.viewer.scope import Scope

_DAMAGED = "What was stored is damaged."
_SHOWN_KINDS = (Kind.FRAME, Kind.STYLE, Kind.IMAGE, Kind.FONT, Kind.MEDIA)


@dataclass(frozen=True, slots=True, order=True)
class ShownGap:
    label: str
    url: str
    cause: str


def find_gaps(scope: Scope, needed: set[str], recent: Recent) -> list[ShownGap]:
    """Among the URLs that the markup names, those that the browser then asked for, and those that failed to record."""
    components = scope.archive.visits.components(scope.visit.id) if scope.visit else []
    failed = {each.exchange.url for each in components if each.exchange.problem and each.exchange.kind in _SHOWN_KINDS}
    urls = needed | failed | set(recent.requested(scope.name))
    return sorted(gap for url in urls if (gap := _gap(scope, url)))


def damage_to_page(scope: Scope, rendering: StoredRendering | None) -> ShownGap | None:
    assert scope.visit
    source = scope.resolver.source(scope.visit)
    if rendering:
        is_damaged = _is_damaged(scope, rendering.body)
    else:
        is_damaged = bool(source and (is_damage(source.error) or _is_damaged(scope, source.body)))
    return ShownGap("missing", scope.visit.url, _DAMAGED) if is_damaged else None


def _is_damaged(scope: Scope, body: StoredBody | None) -> bool:
    """A large one would take too long to read for this."""
    return bool(body and body.size <= CHUNK_BYTES and not scope.archive.bodies.is_intact(body.id, body.sha256))


def _gap(scope: Scope, url: str) -> ShownGap | None:
    resolution = scope.resolve(url)
    if resolution is None:
        return ShownGap("missing", url, "Not stored.")
    exchange = resolution.exchange
    content = scope.resolver.content(resolution)
    if content is None or content.status >= 400:
        return ShownGap("missing", url, exchange.problem or "No body was stored.")
    if _is_damaged(scope, exchange.body):
        return ShownGap("missing", url, _DAMAGED)
    if not content.complete:
        return ShownGap("incomplete", url, exchange.problem or "Only the parts that were loaded are stored.")
    if exchange.error:
        return ShownGap("inexact", url, str(exchange.error))
    if resolution.borrowed:
        return ShownGap("borrowed", url, f"From another time: {human_time(exchange.seen)}.")
    if resolution.match in (Match.INEXACT, Match.BY_ORDER):
        return ShownGap("inexact", url, f"Answered with {exchange.url}")
    return None
