"""Trails: around one visit, and through a day or a range."""

from aiohttp import web

from revoir.model.errors import BadInputError
from revoir.model.moments import local_day
from revoir.model.trails import lines
from revoir.web.addresses import ID
from revoir.web.pages import site_map
from revoir.web.reader import Reader
from revoir.web.responses import render, view

routes = web.RouteTableDef()

ROWS = 300
NEAREST = 200
MOVES = 200


@routes.get(f"/visits/{{visit:{ID}}}/trail")
@view
def of_visit(request: web.Request, reader: Reader) -> web.Response:
    trail = reader.library.trail(int(request.match_info["visit"]), limit=NEAREST).details
    following = lines(trail.after)
    return render(request, "trail.html", trail=trail, following=following, day=local_day(trail.visit.started))


@routes.get("/trails")
@view
def of_period(request: web.Request, reader: Reader) -> web.Response:
    library, start = reader.library, request.query.get("start", "0")
    if not (start.isascii() and start.isdigit() and len(start) < 19):
        raise BadInputError("“start” must be the number of visits to skip.")
    found = library.trails(request.query.get("during", "").strip(), limit=ROWS, offset=int(start))
    sites, moves = found.sites, found.moves
    total = sum(site.visits for site in sites)
    if (offset := min(int(start), max(total - 1, 0))) < int(start):
        found = library.trails(found.details, limit=ROWS, offset=offset)
    earlier, later = library.days_around(found)
    return render(
        request,
        "trails.html",
        during=found.details,
        sites=sites,
        total=total,
        offset=offset,
        rows=ROWS,
        lines=lines(found.visits),
        moves=moves[:MOVES],
        moves_left_out=len(moves[MOVES:]),
        maps=[site_map.draw({site.site: site.visits for site in sites}, moves, shape) for shape in site_map.SHAPES],
        earlier=earlier,
        later=later,
    )
