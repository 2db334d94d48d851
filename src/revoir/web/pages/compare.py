"""Two versions compared: their text, the two as seen, and their components."""

from aiohttp import web

from revoir.changes.comparison import Side, compare, last_two_versions, side_of
from revoir.changes.diff.passages import passages
from revoir.changes.timeline import compared_entries
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.web import addresses
from revoir.web.pages.page import asked_number
from revoir.web.reader import Reader
from revoir.web.responses import notice, render, view

routes = web.RouteTableDef()

_PARTS = ("text", "seen", "components")
_SECONDS_BEFORE_ANSWERING = 0.1


@routes.get("/compare")
@view
def comparison(request: web.Request, reader: Reader) -> web.Response:
    part = request.query.get("show", "text")
    if part not in _PARTS:
        raise BadInputError(f"`show` is one of {', '.join(_PARTS)}.")
    if not (pair := _asked_pair(request, reader)):
        return notice(request, 200, "Compare", "Pick two versions on a page's time line.", ("All pages", "/"))
    found = compare(reader.archive, *pair)
    old, new = found.old.visit, found.new.visit
    entries = compared_entries(reader.archive, new.page_id, _SECONDS_BEFORE_ANSWERING)
    return render(
        request,
        "compare.html",
        comparison=found,
        part=part,
        passages=passages(found.text.pieces),
        documents=[_document(reader, side) for side in pair],
        earlier=next((one.shown for one in reversed(entries) if one.visits[-1].started < old.started), None),
        later=next((one.shown for one in entries if one.visits[0].started > new.started), None),
        most_rows=limits.LISTED_ROWS,
    )


def _asked_pair(request: web.Request, reader: Reader) -> tuple[Side, Side] | None:
    """The earlier first, whichever way they were picked."""
    old, new, page = (asked_number(request, name) for name in ("old", "new", "page"))
    if old is None or new is None:
        return None if page is None else last_two_versions(reader.archive, page)
    first, second = (side_of(reader.archive, reader.resolver.visit(visit_id)) for visit_id in (old, new))
    return (first, second) if first.visit.started <= second.visit.started else (second, first)


def _document(reader: Reader, side: Side) -> str:
    shown = side.rendering.id if side.rendering else addresses.SOURCE
    return addresses.document(str(side.visit.id), shown)
