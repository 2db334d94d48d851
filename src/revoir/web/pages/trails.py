"""Trails: around one visit, and through a day or a range."""

from aiohttp import web

from revoir.archive.read import trails
from revoir.archive.statistics import activity
from revoir.model.errors import BadInputError
from revoir.model.moments import END, local_day, now
from revoir.model.moments.periods import parse_during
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
    trail = trails.of_visit(reader.archive, int(request.match_info["visit"]), NEAREST)
    following = lines(trail.after)
    return render(request, "trail.html", trail=trail, following=following, day=local_day(trail.visit.started))


@routes.get("/trails")
@view
def of_period(request: web.Request, reader: Reader) -> web.Response:
    archive, start = reader.archive, request.query.get("start", "0")
    if not (start.isascii() and start.isdigit() and len(start) < 19):
        raise BadInputError("“start” must be the number of visits to skip.")
    during = request.query.get("during", "").strip() or str(local_day(trails.last_start(archive, END) or now()))
    period = parse_during(during)
    sites = activity.by_site(archive, period)
    total = sum(site.visits for site in sites)
    offset = min(int(start), max(total - 1, 0))
    moves = trails.moves(archive, period)
    earlier, later = trails.last_start(archive, period.since), trails.first_start(archive, period.until)
    return render(
        request,
        "trails.html",
        during=during,
        sites=sites,
        total=total,
        offset=offset,
        rows=ROWS,
        lines=lines(trails.during(archive, period, ROWS, offset)),
        moves=moves[:MOVES],
        moves_left_out=len(moves[MOVES:]),
        maps=[site_map.draw({site.key: site.visits for site in sites}, moves, shape) for shape in site_map.SHAPES],
        earlier=None if earlier is None else local_day(earlier),
        later=None if later is None else local_day(later),
    )
