"""Visits and edits, counted along a strip of days, weeks, months or years."""

from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from revoir.changes.folding import Row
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
    last_visit_id: int | None = None


def strip(rows: list[Row]) -> list[Cell]:
    """In local time, with the finest unit that fits. It ends at the last visit."""
    if not rows:
        return []
    first, last = _day(rows[0].entries[0].visits[0].started), _day(rows[-1].entries[-1].shown.started)
    unit, length, label = next((one for one in _UNITS if (last - first).days < _MOST_CELLS * one[1]), _UNITS[-1])
    end = _start_of(last, unit)
    count = max(_FEWEST_CELLS if unit == "days" else 1, (last - first).days // length + 2)
    starts = [end - relativedelta(**{unit: back}) for back in reversed(range(count))]  # type: ignore[arg-type]
    cells = {start: Cell(label.format(start, start.day)) for start in starts}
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
