"""Two versions compared: their text, the two as seen, and their components."""

from aiohttp import web

from revoir.changes.comparison import compare, last_two_versions
from revoir.changes.passages import passages
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.stored import StoredVisit
from revoir.web import addresses
from revoir.web.reader import Reader
from revoir.web.responses import notice, render, view
from revoir.web.scope import Scope, stored_visit
from revoir.web.views.page import asked_number

routes = web.RouteTableDef()

_PARTS = ("text", "seen", "components")


@routes.get("/compare")
@view
def comparison(request: web.Request, reader: Reader) -> web.Response:
    part = request.query.get("show", "text")
    if part not in _PARTS:
        raise BadInputError(f"`show` is one of {', '.join(_PARTS)}.")
    if not (pair := _asked_pair(request, reader)):
        return notice(request, 200, "Compare", "Pick two versions on a page's time line.", ("All pages", "/"))
    found, visits = compare(reader.archive, *pair), reader.archive.visits
    return render(
        request,
        "compare.html",
        comparison=found,
        part=part,
        passages=passages(found.text.pieces),
        documents=[_document(reader, visit) for visit in pair],
        earlier=visits.neighbour_versions(found.old)[0],
        later=visits.neighbour_versions(found.new)[1],
        most_rows=limits.LISTED_ROWS,
    )


def _asked_pair(request: web.Request, reader: Reader) -> tuple[StoredVisit, StoredVisit] | None:
    """The earlier first, whichever way they were picked."""
    old, new, page = (asked_number(request, name) for name in ("old", "new", "page"))
    if old is None or new is None:
        return None if page is None else last_two_versions(reader.archive, page)
    first, second = stored_visit(reader.archive, old), stored_visit(reader.archive, new)
    return (first, second) if first.started <= second.started else (second, first)


def _document(reader: Reader, visit: StoredVisit) -> str:
    rendering = reader.resolver.rendering(visit)
    return addresses.document(
        Scope.of_visit(reader.archive, visit).name, rendering.id if rendering else addresses.SOURCE
    )
