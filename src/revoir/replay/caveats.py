"""Where the viewer departs from what was seen: everything missing, borrowed or inexactly matched."""

from collections.abc import Iterable
from typing import NamedTuple

from revoir.archive.read.failures import VisitFailure
from revoir.archive.read.stored_urls import redacted_urls
from revoir.model.gaps import Cause, ShownGap, is_damage, is_fetched_later
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.moments import Moment, human_time
from revoir.model.stored import (
    LaterRendering,
    StoredBody,
    StoredExchange,
    StoredRendering,
    StoredVisit,
    problem,
    visible_problem,
)
from revoir.model.text import counted
from revoir.model.values import Kind
from revoir.replay.resolver import Match
from revoir.replay.rewrite.document import RewrittenDocument
from revoir.replay.scope import ReplayScope
from revoir.replay.states import Steps, doubt_about
from revoir.replay.video.stored import video_gaps
from revoir.replay.video.values import JoinedVideo

_BORROWED_DATA = "Its scripts were given data or frames from another time."
_DAMAGED = "What was stored is damaged."
_ECHOES = "Words that repeat what you were typing are left out, since they may be a draft."
NEEDS_SCRIPTS = "Its scripts draw it, and its source shows little or nothing without them."
_PAUSED = "What came while recording was paused is left out."
_TRUNCATED = "Its rendering was cut short: the page was too large, or one of its frames did not answer."
_NOT_KEPT = {
    "blob": "A picture or a font that a script held in memory is not kept.",
    "canvas": "A canvas or a video could be read only from the screen, and not all of it was there to be read.",
    "font": "A font that a script made is not kept, so its text is shown in another.",
    "highlight": "Some text that a script highlighted is shown plain.",
    "slots": "A script chose the order of some parts of a component, and that is not kept.",
    "worklet": "What a script painted as a background or a border is not kept.",
}
_SHOWN_KINDS = (Kind.FRAME, Kind.STYLE, Kind.IMAGE, Kind.FONT, Kind.MEDIA)


class Caveats(NamedTuple):
    """What the viewer's bar says of a visit, apart from its gaps."""

    problem: str | None
    has_failed: bool
    good_copy: StoredVisit | None  # The one from before a failed visit, else the first after it.
    later_failure: VisitFailure | None
    steps: Steps
    doubt: str | None
    has_dropped_text: bool
    redacted: list[str]
    later: LaterRendering | None
    later_shortfall: str | None


def caveats(scope: ReplayScope, rendering: StoredRendering | None, moment: Moment) -> Caveats:
    visit, visits, resolver = scope.visit, scope.archive.visits, scope.resolver
    assert visit
    source, failure = resolver.source(visit), resolver.cause_of_failure(visit)
    link = resolver.link_as_of(visit.url, scope.moment) if failure else None
    return Caveats(
        failure or (source and (visible_problem if rendering else problem)(source.status, source.error)) or None,
        failure is not None,
        link.visit if link and link.visit.is_copy else None,
        resolver.later_failure(visit),
        Steps.around(visits.states, visit.id, rendering),  # A visit with a later rendering has no states.
        doubt_about(visits.states, visit, moment),
        visits.has_dropped_text(visit.id),
        redacted_urls(scope.archive, visit.id),
        scope.archive.later_renderings.of(visit.id),
        scope.archive.later_renderings.shortfall(visit.id),
    )


def find_gaps(
    scope: ReplayScope,
    rendering: StoredRendering | None,
    documents: list[RewrittenDocument],
    requested: Iterable[str],
    videos: list[JoinedVideo],
) -> list[ShownGap]:
    """Those of the page itself, then among the URLs that it names, that were `requested`, or that failed to record."""
    assert scope.visit
    components = scope.archive.visits.components(scope.visit.id)
    urls = {each.exchange.url for each in components if _may_show(each.exchange, rendering)}
    urls.update(requested, *(document.needed for document in documents))
    lacking = {
        _ECHOES: any(document.lacks_echoes for document in documents),
        NEEDS_SCRIPTS: any(document.needs_scripts for document in documents[:1]),
        _PAUSED: any(document.has_paused_parts for document in documents),
        _TRUNCATED: any(document.is_truncated for document in documents),
    }
    if isinstance(rendering, LaterRendering):
        unanswered = f"Its scripts made {counted(rendering.unanswered, 'request')} to which no answer is stored."
        lacking |= {unanswered: rendering.unanswered > 0, _BORROWED_DATA: rendering.has_borrowed_data}
    lacking |= {cause: any(kind in document.lacks for document in documents) for kind, cause in _NOT_KEPT.items()}
    found = [ShownGap("incomplete", scope.visit.url, cause) for cause, is_lacking in lacking.items() if is_lacking]
    if not documents and _is_page_damaged(scope, scope.visit, rendering):
        found.append(ShownGap("missing", scope.visit.url, _DAMAGED))
    elif failure := scope.resolver.cause_of_failure(scope.visit):
        found.append(ShownGap("missing", scope.visit.url, f"This visit failed: {failure}."))
    found += video_gaps(videos, scope.visit.url, [seconds for one in documents for seconds in one.fed_players])
    return found + sorted(gap for url in urls if (gap := _gap(scope, url)))


def _may_show(exchange: StoredExchange, rendering: StoredRendering | None) -> bool:
    """Whether it has a problem that matters here. A rendering holds its frames."""
    tell = visible_problem if rendering and exchange.kind is Kind.FRAME else problem
    return exchange.kind in _SHOWN_KINDS and bool(tell(exchange.status, exchange.error))


def _is_page_damaged(scope: ReplayScope, visit: StoredVisit, rendering: StoredRendering | None) -> bool:
    if rendering:
        return _is_damaged(scope, rendering.body)
    source = scope.resolver.source(visit)
    return bool(source and (is_damage(source.error) or _is_damaged(scope, source.body)))


def _is_damaged(scope: ReplayScope, body: StoredBody | None) -> bool:
    """A large one would take too long to read for this."""
    return bool(body and body.size <= CHUNK_BYTES and not scope.archive.bodies.is_intact(body.id, body.sha256))


def _gap(scope: ReplayScope, url: str) -> ShownGap | None:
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
    if resolution.borrowed:
        return ShownGap("borrowed", url, f"From another time: {human_time(exchange.seen)}.")
    if is_fetched_later(exchange.error):
        cause = f"The visit never loaded it. Fetched later: {human_time(exchange.seen)}."
        return ShownGap(Cause.FETCHED_LATER, url, cause)
    if exchange.error:
        return ShownGap.of_substitute(url, exchange.error) or ShownGap("inexact", url, str(exchange.error))
    if resolution.match in (Match.INEXACT, Match.BY_ORDER):
        return ShownGap("inexact", url, f"Answered with {exchange.url}")
    return None
