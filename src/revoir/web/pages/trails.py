"""Trails: around one visit, and through a period, with the map of its sites and the moves between them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aiohttp import web

from revoir.model.moments import local_day
from revoir.model.text import counted
from revoir.model.trails import Move, lines
from revoir.web.addresses import ID
from revoir.web.forms import whole_number
from revoir.web.reader import Reader
from revoir.web.responses import render, view

routes = web.RouteTableDef()

ROWS = 300
NEAREST = 200
MOVES = 200
MOST_SITES = 16
MOST_ARROWS = 30
_ROW = 56
_LEAST_SPAN = 220
_MARGIN = 28


@dataclass(frozen=True, slots=True)
class MapShape:
    name: str
    width: int
    oval_width: int
    longest_name: int


SHAPES = (MapShape("wide", 860, 380, 26), MapShape("narrow", 430, 140, 16))


@dataclass(frozen=True, slots=True)
class MapNode:
    """A point is a complex number: x + yj."""

    site: str
    visits: int
    at: complex
    radius: float
    is_left: bool


@dataclass(frozen=True, slots=True)
class Arrow:
    move: Move
    path: str
    width: float


@dataclass(frozen=True, slots=True)
class SiteMap:
    places: list[MapNode]
    arrows: list[Arrow]
    arrows_left_out: int
    height: int
    shape: MapShape


@routes.get(f"/visits/{{visit:{ID}}}/trail")
@view
def of_visit(request: web.Request, reader: Reader) -> web.Response:
    trail = reader.library.trail(int(request.match_info["visit"]), limit=NEAREST).details
    following = lines(trail.after)
    return render(request, "trail.html", trail=trail, following=following, day=local_day(trail.visit.started))


@routes.get("/trails")
@view
def of_period(request: web.Request, reader: Reader) -> web.Response:
    library = reader.library
    start = whole_number(request.query.get("start", "0"), "“start” must be the number of visits to skip.")
    found = library.trails(request.query.get("during", "").strip(), limit=ROWS, offset=start)
    sites, moves = found.sites, found.moves
    total = sum(site.visits for site in sites)
    if (offset := min(start, max(total - 1, 0))) < start:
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
        maps=[_draw({site.site: site.visits for site in sites}, moves, shape) for shape in SHAPES],
        earlier=earlier,
        later=later,
    )


def _draw(visits: Mapping[str, int], moves: Sequence[Move], shape: MapShape) -> SiteMap:
    """Sites stand in rows on the two sides of an oval. Names go outside and arrows bend inside, clear of them."""
    sites, between = _busiest(visits, moves)
    rows = math.ceil(len(sites) / 2)
    row_height = max(_ROW, _LEAST_SPAN // max(rows, 1))
    height = (rows - 1) * row_height + 2 * _MARGIN
    centre = complex(shape.width / 2, height / 2)
    places = {}
    for position, site in enumerate(_neighbours_together(list(sites), between)):
        row, is_left = position // 2, position % 2 == 0
        across = shape.oval_width / 2 * math.sqrt(1 - ((2 * row + 1) / rows - 1) ** 2)
        at = complex(centre.real + (-across if is_left else across), _MARGIN + row * row_height)
        places[site] = MapNode(site, sites[site], at, 4 + 11 * math.sqrt(sites[site] / max(sites.values())), is_left)
    arrows = [
        Arrow(move, _curve(places[move.source], places[move.target], centre), 1 + 3 * move.count / between[0].count)
        for move in _most_telling(between)
    ]
    return SiteMap(list(places.values()), arrows, len(between) - len(arrows), height, shape)


def _busiest(visits: Mapping[str, int], moves: Sequence[Move]) -> tuple[Counter[str], list[Move]]:
    """The most visited sites, with all others as one. A move may come from a site visited before the period."""
    every = dict.fromkeys((site for move in moves for site in (move.source, move.target)), 0) | dict(visits)
    ranked = sorted(every, key=lambda site: -every[site])
    rest = ranked[MOST_SITES - 1 :] if len(ranked) > MOST_SITES else []
    names = {site: site for site in ranked} | dict.fromkeys(rest, counted(len(rest), "other site"))
    sites: Counter[str] = Counter()
    for site, name in names.items():
        sites[name] += every[site]
    counts: Counter[tuple[str, str]] = Counter()
    for move in moves:
        counts[names[move.source], names[move.target]] += move.count
    return sites, [Move(*ends, count) for ends, count in counts.most_common() if ends[0] != ends[1]]


def _most_telling(moves: Sequence[Move]) -> list[Move]:
    """Each site's most frequent move comes first, so that none looks cut off."""
    chief = {site: move for move in reversed(moves) for site in (move.source, move.target)}
    return sorted(moves, key=lambda move: move not in chief.values())[:MOST_ARROWS]


def _neighbours_together(sites: list[str], moves: Sequence[Move]) -> list[str]:
    """Each site is followed by the one it has most moves with, so heavy arrows run level, across the map."""
    ties: Counter[frozenset[str]] = Counter()
    for move in moves:
        ties[frozenset((move.source, move.target))] += move.count
    order = sites[:1]
    while left := [site for site in sites if site not in order]:
        order.append(max(left, key=lambda site: ties[frozenset((order[-1], site))]))
    return order


def _curve(source: MapNode, target: MapNode, centre: complex) -> str:
    """It bends to the centre, and a little to its own right, which parts it from the arrow back."""
    along = target.at - source.at
    middle = source.at + along / 2
    bend = middle + (centre - middle) * 0.25 + along / abs(along) * 1j * min(abs(along) / 8, 22)
    start = source.at + (bend - source.at) / abs(bend - source.at) * (source.radius + 2)
    end = target.at + (bend - target.at) / abs(bend - target.at) * (target.radius + 10)
    return "M{} Q{} {}".format(*(f"{point.real:.1f},{point.imag:.1f}" for point in (start, bend, end)))
