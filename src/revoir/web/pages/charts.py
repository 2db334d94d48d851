"""The geometry of charts. Positions are percentages, so a chart fits any width while its text keeps its size."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from revoir.model.text import counted, human_duration, human_size

MOST_COLUMNS = 190
MOST_BARS = 12
_LABELS = 4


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


def largest(values: Mapping[str, float], noun: str) -> list[Datum]:
    """The first few by value, and the rest as one, so that the bars still add up to the whole."""
    ranked = [Datum(*item) for item in sorted(values.items(), key=lambda item: -item[1])]
    if len(ranked) <= MOST_BARS + 1:
        return ranked
    rest = ranked[MOST_BARS:]
    others = Datum(counted(len(rest), f"other {noun}"), sum(datum.value for datum in rest), is_faint=True)
    return [*ranked[:MOST_BARS], others]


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


def unit_for(first: date, last: date) -> CalendarUnit:
    return next((unit for unit in _UNITS if (last - first).days < unit.days * MOST_COLUMNS), _UNITS[-1])
