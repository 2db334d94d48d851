"""The viewer: a slim bar above a visit's rendering or source."""

from contextlib import suppress

from aiohttp import web

from revoir.model.errors import BadInputError
from revoir.model.stored import StoredRendering
from revoir.replay.rewrite.document import Document
from revoir.web import addresses
from revoir.web.addresses import ID, SOURCE
from revoir.web.documents import Markup
from revoir.web.gaps import Gap, find_gaps
from revoir.web.reader import READER, Reader
from revoir.web.recent import Recent
from revoir.web.responses import is_navigation, notice, render, view
from revoir.web.scope import Scope, stored_visit
from revoir.web.views.replay import chosen_rendering, page_response

routes = web.RouteTableDef()

_VISIT = f"/visits/{{visit:{ID}}}"


@routes.get(_VISIT)
@routes.get(f"{_VISIT}/{{shown:{SOURCE}}}")
@routes.get(f"{_VISIT}/renderings/{{shown:{ID}}}")
@view
def visit(request: web.Request, reader: Reader) -> web.Response:
    scope, shown = _scope(request, reader), request.match_info.get("shown")
    rendering = chosen_rendering(scope, shown)
    if shown not in (None, SOURCE, rendering and str(rendering.id)):
        action = ("Open the visit", addresses.visit(int(scope.name)))
        return notice(request, 404, "No such rendering", "A later one may have taken its place.", action)
    return viewer_response(request, scope, rendering)


@routes.get(f"{_VISIT}/gaps")
@view
def gaps(request: web.Request, reader: Reader) -> web.Response:
    scope = _scope(request, reader)
    rendering = chosen_rendering(scope, request.query.get("shown"))
    found = _gaps(scope, _documents(scope, rendering, reader.recent), reader.recent)
    return render(request, "gaps.html", visit=scope.visit, gaps=found)


@routes.get(f"{_VISIT}/dropped-text")
@view
def dropped_text(request: web.Request, reader: Reader) -> web.Response:
    visit = stored_visit(reader.archive, int(request.match_info["visit"]))
    return render(request, "dropped_text.html", visit=visit, dropped=reader.archive.visits.dropped_text(visit.id))


def viewer_response(request: web.Request, scope: Scope, rendering: StoredRendering | None) -> web.Response:
    """The bar is for people: other clients get the page itself."""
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
    previous, following = visits.neighbour_versions(visit)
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
        problem=source and source.problem,
        previous=previous,
        following=following,
        renderings=visits.renderings(visit.id),
        has_dropped_text=bool(visits.dropped_text(visit.id)),
        gaps=_gaps(scope, documents, recent),
    )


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
    with suppress(BadInputError):  # The frame says what is wrong, and the bar still leads elsewhere.
        return list(markup.with_frames(recent)) if markup else []
    return []


def _gaps(scope: Scope, documents: list[Document], recent: Recent) -> list[Gap]:
    assert scope.visit
    found = find_gaps(scope, {url for document in documents for url in document.needed}, recent)
    if any(document.is_truncated for document in documents):
        found.insert(0, Gap("incomplete", scope.visit.url, "The page was so large that its rendering was cut short."))
    return found
