"""Two versions compared: their text, the two as seen, and their components."""

from aiohttp import web

from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.web import addresses
from revoir.web.pages.page import asked_number
from revoir.web.reader import Reader
from revoir.web.responses import notice, render, view

routes = web.RouteTableDef()

_PARTS = ("text", "seen", "components")


@routes.get("/compare")
@view
def comparison(request: web.Request, reader: Reader) -> web.Response:
    part = request.query.get("show", "text")
    if part not in _PARTS:
        raise BadInputError(f"`show` is one of {', '.join(_PARTS)}.")
    old, new, page = (asked_number(request, name) for name in ("old", "new", "page"))
    if old is not None and new is not None:
        found = reader.library.compare_visits(old, new)
    elif page is not None:
        found = reader.library.compare_latest(page)
    else:
        return notice(request, 200, "Compare", "Pick two versions on a page's time line.", ("All pages", "/"))
    earlier, later = reader.library.copies_around(found)
    documents = [
        addresses.document(str(side.visit.id), side.rendering.id if side.rendering else addresses.SOURCE)
        for side in (found.old, found.new)
    ]
    values = {"part": part, "documents": documents, "earlier": earlier, "later": later, "most_rows": limits.LISTED_ROWS}
    return render(request, "compare.html", 200, comparison=found, **values)
