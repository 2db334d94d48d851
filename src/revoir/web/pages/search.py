"""Search, as you type."""

import re
from urllib.parse import urlencode

from aiohttp import web

from revoir.archive.fulltext.index import Place
from revoir.model.errors import BadInputError
from revoir.model.moments import END, Clock, Moment, parse_moment
from revoir.model.query.search_query import parse_query
from revoir.search.results import Result, search
from revoir.search.snippets import marked
from revoir.web import addresses
from revoir.web.reader import Reader
from revoir.web.responses import render, view

routes = web.RouteTableDef()

_LISTED = 20
_PATIENCE_SECONDS = 0.5


@routes.get("/search")
@view
def results(request: web.Request, reader: Reader) -> web.Response:
    text, at, clock = (request.query.get(name, "") for name in ("q", "at", "clock"))
    clock = Clock(clock) if clock in tuple(Clock) else reader.user.settings().clock
    query, moment = parse_query(text, is_unfinished=True), Moment(END, clock=clock)
    try:
        moment = parse_moment(at, clock) if at.strip() else moment
    except BadInputError as error:
        query.warnings.append(f"All times were searched: {error}")
    start = request.query.get("start", "")
    offset = int(start) if re.fullmatch("[0-9]{1,9}", start) else 0
    found = search(reader.archive, query, moment, limit=_LISTED, offset=offset, patience=_PATIENCE_SECONDS)

    def starting_at(position: int) -> str:
        return str(request.rel_url.update_query(start=position))

    return render(
        request,
        "search.html",
        text=text,
        at=at,
        clock=clock,
        query=query,
        found=found,
        is_read_only=reader.archive.database.is_read_only,
        offset=offset,
        marked=marked,
        address_of=_address_of,
        previous=offset and starting_at(max(0, offset - _LISTED)),
        following=offset + _LISTED < found.total and starting_at(offset + _LISTED),
    )


def _address_of(result: Result) -> str:
    """static/matches.js highlights each `match`, and scrolls to the passage that starts with `near`."""
    hit, snippet = result.hit, result.snippet
    if hit.place is Place.DROPPED:
        address = f"{addresses.visit(hit.visit_id)}/dropped-text"
    else:
        address = addresses.visit(hit.visit_id, hit.place_id if hit.place is Place.RENDERING else addresses.SOURCE)
    if not snippet.matches:
        return address
    values = [("match", match) for match in snippet.matches[:8]] + [("near", "".join(snippet.pieces[1:])[:48])]
    if snippet.pdf_page > 1:
        values.append(("anchor", f"page={snippet.pdf_page}"))
    return f"{address}?{urlencode(values)}"
