"""Where the viewer departs from what was seen: everything missing, borrowed or inexactly matched."""

from dataclasses import dataclass

from revoir.model.moments import human_time
from revoir.model.values import Kind
from revoir.replay.resolver import Match
from revoir.web.recent import Recent
from revoir.web.scope import Scope

_SHOWN_KINDS = (Kind.FRAME, Kind.STYLE, Kind.IMAGE, Kind.FONT, Kind.MEDIA)


@dataclass(frozen=True, slots=True, order=True)
class Gap:
    label: str
    url: str
    cause: str


def find_gaps(scope: Scope, needed: set[str], recent: Recent) -> list[Gap]:
    """Among the URLs that the markup names, those that the browser then asked for, and those that failed to record."""
    components = scope.archive.visits.components(scope.visit.id) if scope.visit else []
    failed = {each.exchange.url for each in components if each.exchange.problem and each.exchange.kind in _SHOWN_KINDS}
    urls = needed | failed | set(recent.requested(scope.name))
    return sorted(gap for url in urls if (gap := _gap(scope, url)))


def _gap(scope: Scope, url: str) -> Gap | None:
    resolution = scope.resolve(url)
    if resolution is None:
        return Gap("missing", url, "Not stored.")
    exchange = resolution.exchange
    content = scope.resolver.content(resolution)
    if content is None or content.status >= 400:
        return Gap("missing", url, exchange.problem or "No body was stored.")
    if not content.complete:
        return Gap("incomplete", url, exchange.problem or "Only the parts that were loaded are stored.")
    if exchange.error:
        return Gap("inexact", url, str(exchange.error))
    if resolution.borrowed:
        return Gap("borrowed", url, f"From another time: {human_time(exchange.seen)}.")
    if resolution.match in (Match.INEXACT, Match.BY_ORDER):
        return Gap("inexact", url, f"Answered with {exchange.url}")
    return None
