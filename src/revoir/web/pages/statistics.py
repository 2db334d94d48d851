"""Statistics as charts: of browsing, and of space."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, TypeVar

from aiohttp import web

from revoir.model.retention import growth
from revoir.web.pages.charts import BYTES, TIME, VISITS, CalendarUnit, Chart, Datum, Measure, largest, unit_for
from revoir.web.reader import Reader
from revoir.web.responses import render, view

if TYPE_CHECKING:
    from revoir.archive.statistics.activity import Activity, Tally
    from revoir.archive.statistics.space import Space

routes = web.RouteTableDef()

Key = TypeVar("Key")

_MEASURES = {"Visits": VISITS, "Time": TIME}


@routes.get("/statistics")
@view
def of_browsing(request: web.Request, reader: Reader) -> web.Response:
    during = request.query.get("during", "").strip()
    found = reader.library.activity(during)
    ranked = {"site": found.sites, "person": found.people, "machine": found.machines}
    return render(
        request,
        "statistics.html",
        during=during,
        activity=found,
        columns=[*_by_day(found), *_by_hour(found)] if found.days else [],
        bars=[chart for noun, tallies in ranked.items() if tallies for chart in _by_name(noun, tallies)],
    )


@routes.get("/statistics/space")
@view
def of_space(request: web.Request, reader: Reader) -> web.Response:
    found = reader.library.space()
    return render(
        request,
        "statistics_space.html",
        space=found,
        savings=_savings(found),
        sites=Chart("Space by site", BYTES, largest(found.sites, "site")),
        types=Chart("Space by type", BYTES, [Datum(*item) for item in found.types.items()]),
        growth=_growth(found, date.today()) if found.added else None,
        basis=growth.explain(found.projection),
    )


def _values(tallies: "list[Tally[Key]]", measure: Measure) -> dict[Key, float]:
    return {tally.key: tally.visits if measure is VISITS else tally.dwell_seconds for tally in tallies}


def _by_day(found: "Activity") -> list[Chart]:
    first, last = found.days[0].key, found.days[-1].key
    unit = unit_for(first, last)

    def data(values: Mapping[date, float]) -> list[Datum]:
        return [unit.datum(start, value, _closer(unit, start)) for start, value in unit.totals(values, first, last)]

    return [
        Chart(f"{name} by {unit.name}", measure, data(_values(found.days, measure)))
        for name, measure in _MEASURES.items()
    ]


def _closer(unit: CalendarUnit, start: date) -> str:
    if unit.name == "day":
        return f"/trails?during={start}"
    return f"/statistics?during={start}..{start + unit.length - timedelta(days=1)}"


def _by_hour(found: "Activity") -> list[Chart]:
    def data(values: Mapping[int, float]) -> list[Datum]:
        return [Datum(f"{hour:02}:00 to {hour:02}:59", value, f"{hour:02}:00") for hour, value in values.items()]

    return [
        Chart(f"{name} by hour", measure, data(_values(found.hours, measure))) for name, measure in _MEASURES.items()
    ]


def _by_name(noun: str, tallies: "list[Tally[str]]") -> list[Chart]:
    return [
        Chart(f"{name} by {noun}", measure, largest(_values(tallies, measure), noun))
        for name, measure in _MEASURES.items()
    ]


def _savings(found: "Space") -> Chart:
    whole = found.totals
    data = [
        Datum("As received", whole.logical_bytes),
        Datum("Deduplicated", whole.distinct_bytes),
        Datum("Compressed too", whole.stored_body_bytes),
        Datum("Whole archive", whole.disk_bytes, is_faint=True),
    ]
    return Chart("What was saved", BYTES, data)


def _growth(found: "Space", today: date) -> Chart:
    """The stored bytes at the end of each column, carried on for a year if there is a projection."""
    added: dict[date, float] = dict(found.added)
    if found.projection:
        daily = (found.projection.stored_body_bytes - found.totals.stored_body_bytes) / growth.YEAR_DAYS
        for ahead in range(1, growth.YEAR_DAYS + 1):
            day = today + timedelta(days=ahead)
            added[day] = added.get(day, 0) + daily
    first, last = min(added), max(*added, today)
    unit = unit_for(first, last)
    data, stored = [], 0.0
    for start, size in unit.totals(added, first, last):
        stored += size
        datum = unit.datum(start, stored)
        if found.projection and start + unit.length > today + timedelta(days=1):
            datum = replace(datum, label=f"{datum.label}, projected", is_faint=True)
        data.append(datum)
    return Chart("Growth of the stored bodies", BYTES, data)
