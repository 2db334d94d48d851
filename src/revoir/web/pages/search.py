"""Search, as you type."""

import re
from urllib.parse import urlencode

from aiohttp import web

from revoir.api.pages.finding import Hit
from revoir.model.errors import BadInputError
from revoir.model.moments import Clock
from revoir.model.moments.parsing import parse_moment
from revoir.web import addresses
from revoir.web.reader import Reader
from revoir.web.responses import render, view

routes = web.RouteTableDef()

_LISTED = 20


@routes.get("/search")
@view
def results(request: web.Request, reader: Reader) -> web.Response:
    text, at, clock = (request.query.get(name, "") for name in ("q", "at", "clock"))
    clock = Clock(clock) if clock in tuple(Clock) else reader.user.settings().clock
    moment, warnings = at.strip() or None, []
    try:
        parse_moment(moment or "now")
    except BadInputError as error:
        moment, warnings = None, [f"All times were searched: {error}"]
    start = request.query.get("start", "")
    offset = int(start) if re.fullmatch("[0-9]{1,9}", start) else 0
    hits = reader.library.search(text, at=moment, clock=clock, limit=_LISTED, offset=offset, as_you_type=True)

    def starting_at(position: int) -> str:
        return str(request.rel_url.update_query(start=position))

    return render(
        request,
        "search.html",
        text=text,
        at=at,
        clock=clock,
        hits=hits,
        warnings=[*hits.details.query.warnings, *warnings],
        offset=offset,
        address_of=address_of,
        previous=offset and starting_at(max(0, offset - _LISTED)),
        following=offset + _LISTED < hits.total and starting_at(offset + _LISTED),
    )


def address_of(found: Hit) -> str:
    """static/matches.js highlights each `match`, and scrolls to the passage that starts with `near`."""
    hit, snippet = found.details.hit, found.details.snippet
    if found.place == "dropped":
        address = f"{addresses.visit(hit.visit_id)}/dropped-text"
    else:  # The other places are named as in the viewer's addresses.
        address = addresses.visit(hit.visit_id, hit.place_id if found.place == "rendering" else found.place)
    if not snippet.matches:
        return address
    values = [("match", match) for match in snippet.matches[:8]] + [("near", "".join(snippet.pieces[1:])[:48])]
    if snippet.pdf_page > 1:
        values.append(("anchor", f"page={snippet.pdf_page}"))
    return f"{address}?{urlencode(values)}"
