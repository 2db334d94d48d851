"""Visits and edits, counted along a strip of days, weeks, months or years."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from revoir.archive.read.failures import VisitFailure
from revoir.changes.folding import FoldedRow
from revoir.model.moments import to_datetime

_FEWEST_CELLS = 28
_MOST_CELLS = 62
_UNITS = (
    ("days", 1, "{1} {0:%b %Y}"),
    ("weeks", 7, "Week of {1} {0:%b %Y}"),
    ("months", 30, "{0:%b %Y}"),
    ("years", 365, "{0:%Y}"),
)


@dataclass(slots=True)
class Cell:
    label: str
    visits: int = 0
    edits: int = 0
    failures: int = 0
    last_visit_id: int | None = None


def strip(rows: list[FoldedRow], failures: Sequence[VisitFailure] = ()) -> list[Cell]:
    """In local time, with the finest unit that fits. It ends at the last visit."""
    times = [visit.started for row in rows for visit in row.visits] + [failure.time for failure in failures]
    if not times:
        return []
    first, last = _day(min(times)), _day(max(times))
    unit, length, label = next((one for one in _UNITS if (last - first).days < _MOST_CELLS * one[1]), _UNITS[-1])
    end = _start_of(last, unit)
    count = max(_FEWEST_CELLS if unit == "days" else 1, (last - first).days // length + 2)
    starts = [end - relativedelta(**{unit: back}) for back in reversed(range(count))]  # type: ignore[arg-type]
    cells = {start: Cell(label.format(start, start.day)) for start in starts}
    for failure in failures:
        cell = cells[_start_of(_day(failure.time), unit)]
        cell.failures += 1
        cell.last_visit_id = failure.visit_id or cell.last_visit_id
    for row in rows:
        for index, visit in enumerate(row.visits):
            cell = cells[_start_of(_day(visit.started), unit)]
            cell.visits += visit.is_visit
            cell.edits += index == 0 and bool(row.edits)
            cell.last_visit_id = visit.id
    return list(cells.values())


def _day(time: int) -> date:
    return to_datetime(time).astimezone().date()


def _start_of(day: date, unit: str) -> date:
    if unit == "weeks":
        return day - timedelta(day.weekday())
    if unit == "days":
        return day
    return day.replace(month=day.month if unit == "months" else 1, day=1)
