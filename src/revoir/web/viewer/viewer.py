"""The viewer: a slim bar above a visit's rendering or source."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from aiohttp import web

from revoir.archive.read.stored_urls import redacted_urls
from revoir.archive.renderings.reading import Renderings
from revoir.changes.timeline import neighbours_of
from revoir.model.errors import BadInputError, DamageError
from revoir.model.moments import BEGINNING, END, LATEST, Clock, Moment, parse_moment, to_datetime
from revoir.model.stored import StoredRendering, StoredVisit
from revoir.replay.rewrite.document import Document
from revoir.replay.states import doubt_about
from revoir.web import addresses
from revoir.web.addresses import ID, SOURCE
from revoir.web.reader import READER, Reader
from revoir.web.recent import Recent
from revoir.web.responses import is_navigation, notice, render, view
from revoir.web.viewer.documents import Markup
from revoir.web.viewer.gaps import ShownGap, damage_to_page, find_gaps
from revoir.web.viewer.replay import chosen_rendering, page_response
from revoir.web.viewer.scope import Scope, stored_visit

routes = web.RouteTableDef()

_VISIT = f"/visits/{{visit:{ID}}}"
_LISTED_AROUND = 3


@dataclass(frozen=True, slots=True)
class _Steps:
    """The states that the bar leads to, by their numbers: the first, the last, and those near the one shown."""

    number: int  # 0 for the source.
    total: int
    listed: dict[int, StoredRendering]

    @classmethod
    def around(cls, states: Renderings, visit_id: int, shown: StoredRendering | None) -> Self:
        time = shown.taken if shown else BEGINNING
        number, total = states.count(visit_id, time), states.count(visit_id, END)
        listed = {number - back: one for back, one in enumerate(states.up_to(visit_id, time, _LISTED_AROUND + 1))}
        listed |= dict(enumerate(states.since(visit_id, time + 1, _LISTED_AROUND), number + 1))
        listed |= dict(enumerate(states.since(visit_id, BEGINNING, 1), 1))
        listed |= dict(enumerate(states.up_to(visit_id, END, 1), total))
        return cls(number, total, dict(sorted(listed.items())))

    def clock(self, number: int) -> str:
        return f"{to_datetime(self.listed[number].taken).astimezone():%H:%M:%S}"


@routes.get(_VISIT)
@routes.get(f"{_VISIT}/{{shown:{SOURCE}}}")
@routes.get(f"{_VISIT}/renderings/{{shown:{ID}}}")
@view
def visit(request: web.Request, reader: Reader) -> web.Response:
    scope, shown = _scope(request, reader), request.match_info.get("shown")
    if scope.visit and shown is None and (at := request.query.get("at")):
        moment = parse_moment(at, Clock.SEEN)
        return viewer_response(request, scope, scope.resolver.rendering(scope.visit, moment), moment)
    rendering = chosen_rendering(scope, shown)
    if shown not in (None, SOURCE, rendering and str(rendering.id)):
        action = ("Open the visit", addresses.visit(int(scope.name)))
        return notice(request, 404, "No such rendering", "It may have been forgotten.", action)
    return viewer_response(request, scope, rendering)


@routes.get(f"{_VISIT}/gaps")
@view
def gaps(request: web.Request, reader: Reader) -> web.Response:
    scope = _scope(request, reader)
    rendering = chosen_rendering(scope, request.query.get("shown"))
    found = _gaps(scope, rendering, _documents(scope, rendering, reader.recent), reader.recent)
    return render(request, "gaps.html", visit=scope.visit, gaps=found)


@routes.get(f"{_VISIT}/dropped-text")
@view
def dropped_text(request: web.Request, reader: Reader) -> web.Response:
    visit = stored_visit(reader.archive, int(request.match_info["visit"]))
    return render(request, "dropped_text.html", visit=visit, dropped=reader.archive.visits.dropped_text(visit.id))


def viewer_response(
    request: web.Request, scope: Scope, rendering: StoredRendering | None, moment: Moment = LATEST
) -> web.Response:
    """The bar is for people: other clients get the page itself. `moment` is the one that was asked for."""
    if not is_navigation(request):
        return page_response(request, scope, rendering)
    visit, visits = scope.visit, scope.archive.visits
    assert visit
    if not visit.via.brings_content:
        stored = scope.resolver.link(visit.url, visit)
        return render(request, "no_content.html", visit=visit, stored=stored and stored.visit)
    shown = rendering.id if rendering else SOURCE
    recent = request[READER].recent
    documents = _documents(scope, rendering, recent)
    source = scope.resolver.source(visit)
    failure = scope.resolver.cause_of_failure(visit)
    previous, following = neighbours_of(scope.archive, visit)
    return render(
        request,
        "viewer.html",
        visit=visit,
        shown=shown,
        time=visit.started,
        page_address=addresses.document(scope.name, shown),
        anchor=request.query.get("anchor", "") if "visit" in request.match_info else "",
        is_later="later" in request.query and "visit" in request.match_info,
        is_dark=bool(documents) and documents[0].is_dark,
        problem=failure or (source and source.problem),
        has_failed=failure is not None,
        good_copy=failure and _good_copy(scope),
        later_failure=scope.resolver.later_failure(visit),
        previous=previous,
        following=following,
        steps=_Steps.around(visits.states, visit.id, rendering),
        doubt=doubt_about(visits.states, visit, moment),
        has_dropped_text=visits.has_dropped_text(visit.id),
        gaps=_gaps(scope, rendering, documents, recent),
        redacted=redacted_urls(scope.archive, visit.id),
    )


def _good_copy(scope: Scope) -> StoredVisit | None:
    """The one from before a failed visit, else the first after it."""
    link = scope.resolver.link_as_of(scope.visit.url, scope.moment) if scope.visit else None
    return link.visit if link and link.visit.is_copy else None


def _scope(request: web.Request, reader: Reader) -> Scope:
    return Scope.of_visit(reader.archive, stored_visit(reader.archive, int(request.match_info["visit"])))


def _documents(scope: Scope, rendering: StoredRendering | None, recent: Recent) -> list[Document]:
    """The page's document and those nested in it; none if it is not markup."""
    assert scope.visit
    source = scope.resolver.source(scope.visit)
    if rendering:
        markup: Markup | None = Markup.of_rendering(scope, rendering)
    else:
        markup = Markup.of_exchange(scope, source, addresses.document(scope.name, SOURCE)) if source else None
    with suppress(BadInputError, DamageError):  # The frame says what is wrong, and the bar still leads elsewhere.
        return list(markup.with_frames(recent)) if markup else []
    return []


def _gaps(scope: Scope, rendering: StoredRendering | None, documents: list[Document], recent: Recent) -> list[ShownGap]:
    assert scope.visit
    found = find_gaps(scope, {url for document in documents for url in document.needed}, recent)
    if not documents and (gap := damage_to_page(scope, rendering)):
        found.insert(0, gap)
    if any(document.is_truncated for document in documents):
        cause = "Its rendering was cut short: the page was too large, or one of its frames did not answer."
        found.insert(0, ShownGap("incomplete", scope.visit.url, cause))
    if any(document.has_paused_parts for document in documents):
        found.insert(0, ShownGap("incomplete", scope.visit.url, "What came while recording was paused is left out."))
    if any(document.lacks_echoes for document in documents):
        cause = "Words that repeat what you were typing are left out, since they may be a draft."
        found.insert(0, ShownGap("incomplete", scope.visit.url, cause))
    return found
