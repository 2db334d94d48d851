"""Statistics as charts: of browsing, and of space.

Positions are percentages, so a chart fits any width while its text keeps its size.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, TypeVar

from aiohttp import web
from dateutil.relativedelta import relativedelta

from revoir.model.retention import growth
from revoir.model.text import counted, human_duration, human_size
from revoir.web.reader import Reader
from revoir.web.responses import render, view

if TYPE_CHECKING:
    from revoir.archive.statistics.activity import Activity, Tally
    from revoir.archive.statistics.space import Space

routes = web.RouteTableDef()

MOST_COLUMNS = 190
MOST_BARS = 12
_LABELS = 4
Key = TypeVar("Key")


@dataclass(frozen=True, slots=True)
class Measure:
    """`steps` are round distances between grid lines, for measures that do not count in tens."""

    rounded: Callable[[float], str]
    exact: Callable[[float], str]
    steps: tuple[int, ...] = ()


def _exact_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60:,}:{minutes % 60:02}:{rest:02}"


VISITS = Measure(lambda count: f"{count:,.0f}", lambda count: counted(round(count), "visit"))


TIME = Measure(
    lambda seconds: human_duration(seconds).removesuffix(" 00 min"),
    _exact_duration,
    (5, 15, 60, 120, 300, 600, 1200, 1800, *(3600 * hours for hours in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000))),
)


BYTES = Measure(lambda size: "-" * (size < 0) + human_size(abs(size)), lambda size: counted(round(size), "byte"))


@dataclass(frozen=True, slots=True)
class Datum:
    label: str
    value: float
    short_label: str = ""
    address: str | None = None
    is_faint: bool = False


@dataclass(frozen=True, slots=True)
class Chart:
    title: str
    measure: Measure
    data: Sequence[Datum]

    @property
    def largest(self) -> float:
        return max((datum.value for datum in self.data), default=0)

    @property
    def grid(self) -> list[int]:
        """Round values from zero to at least the largest."""
        least = max(self.largest / 4, 1)
        power = 10 ** math.floor(math.log10(least))
        step = next(step for step in (*self.measure.steps, power, 2 * power, 5 * power, 10 * power) if step >= least)
        return [step * line for line in range(max(math.ceil(self.largest / step), 1) + 1)]

    @property
    def labelled(self) -> range:
        """The columns that the axis names: few enough for a narrow window."""
        return range(0, len(self.data), max(math.ceil(len(self.data) / _LABELS), 1))


@dataclass(frozen=True, slots=True)
class CalendarUnit:
    """The stretch of the calendar that one column stands for."""

    name: str
    days: int
    start_of: Callable[[date], date]
    length: relativedelta
    label: str
    short_label: str

    def totals(self, values: Mapping[date, float], first: date, last: date) -> Iterator[tuple[date, float]]:
        """Every unit from the first day to the last, empty ones too."""
        sums: dict[date, float] = defaultdict(float)
        for day, value in values.items():
            sums[self.start_of(day)] += value
        start, end = self.start_of(first), self.start_of(last)
        while start < end:
            yield start, sums[start]
            start += self.length
        yield end, sums[end]

    def datum(self, start: date, value: float, address: str | None = None) -> Datum:
        return Datum(self.label.format(start), value, self.short_label.format(start), address)


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())


_UNITS = (
    CalendarUnit("day", 1, lambda day: day, relativedelta(days=1), "{0:%a} {0.day} {0:%b %Y}", "{0.day} {0:%b}"),
    CalendarUnit("week", 7, _monday, relativedelta(weeks=1), "Week of {0.day} {0:%b %Y}", "{0:%b %Y}"),
    CalendarUnit("month", 30, lambda day: day.replace(day=1), relativedelta(months=1), "{0:%B %Y}", "{0:%b %Y}"),
    CalendarUnit("year", 365, lambda day: day.replace(month=1, day=1), relativedelta(years=1), "{0.year}", "{0.year}"),
)


def largest(values: Mapping[str, float], noun: str) -> list[Datum]:
    """The first few by value, and the rest as one, so that the bars still add up to the whole."""
    ranked = [Datum(*item) for item in sorted(values.items(), key=lambda item: -item[1])]
    if len(ranked) <= MOST_BARS + 1:
        return ranked
    rest = ranked[MOST_BARS:]
    others = Datum(counted(len(rest), f"other {noun}"), sum(datum.value for datum in rest), is_faint=True)
    return [*ranked[:MOST_BARS], others]


def _unit_for(first: date, last: date) -> CalendarUnit:
    return next((unit for unit in _UNITS if (last - first).days < unit.days * MOST_COLUMNS), _UNITS[-1])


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


def _charts(noun: str, tallies: "list[Tally[Key]]", data: Callable[[Mapping[Key, float]], list[Datum]]) -> list[Chart]:
    return [
        Chart(f"Visits by {noun}", VISITS, data({tally.key: tally.visits for tally in tallies})),
        Chart(f"Time by {noun}", TIME, data({tally.key: tally.dwell_seconds for tally in tallies})),
    ]


def _by_day(found: "Activity") -> list[Chart]:
    first, last = found.days[0].key, found.days[-1].key
    unit = _unit_for(first, last)

    def data(values: Mapping[date, float]) -> list[Datum]:
        return [unit.datum(start, value, _closer(unit, start)) for start, value in unit.totals(values, first, last)]

    return _charts(unit.name, found.days, data)


def _closer(unit: CalendarUnit, start: date) -> str:
    if unit.name == "day":
        return f"/trails?during={start}"
    return f"/statistics?during={start}..{start + unit.length - timedelta(days=1)}"


def _by_hour(found: "Activity") -> list[Chart]:
    def data(values: Mapping[int, float]) -> list[Datum]:
        return [Datum(f"{hour:02}:00 to {hour:02}:59", value, f"{hour:02}:00") for hour, value in values.items()]

    return _charts("hour", found.hours, data)


def _by_name(noun: str, tallies: "list[Tally[str]]") -> list[Chart]:
    return _charts(noun, tallies, lambda values: largest(values, noun))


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
    unit = _unit_for(first, last)
    data, stored = [], 0.0
    for start, size in unit.totals(added, first, last):
        stored += size
        datum = unit.datum(start, stored)
        if found.projection and start + unit.length > today + timedelta(days=1):
            datum = replace(datum, label=f"{datum.label}, projected", is_faint=True)
        data.append(datum)
    return Chart("Growth of the stored bodies", BYTES, data)
