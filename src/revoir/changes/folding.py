"""A time line as it is shown: copies that show the same, folded into one row, and counted along a strip of time.

Only noise, and what the user has muted, is folded.
"""

from bisect import bisect
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

from dateutil.relativedelta import relativedelta

from revoir.archive.changes import Sighting
from revoir.archive.read.failures import VisitFailure
from revoir.changes.differences import Difference, Nature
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
class TimelineEntry:
    """Successive visits at which one version showed the same. A page that goes A, B, A has the numbers 1, 2, 1.

    `differences` are from the entry before; None until they have been worked out.
    """

    number: int
    visits: list[Sighting]
    differences: list[Difference] | None = None

    @property
    def first_shown(self) -> Sighting:
        """A visit with a rendering speaks for those without."""
        return next((visit for visit in self.visits if visit.rendered), self.visits[0])

    @property
    def shown(self) -> Sighting:
        return next((visit for visit in reversed(self.visits) if visit.rendered), self.visits[-1])


@dataclass(frozen=True, slots=True)
class FoldedRow:
    """Entries that show the same, oldest first, with the edits that set them apart from the row before."""

    entries: list[TimelineEntry]
    edits: list[Difference]

    @property
    def visits(self) -> list[Sighting]:
        return [visit for entry in self.entries for visit in entry.visits]

    @property
    def started(self) -> int:
        return self.entries[0].visits[0].started

    @property
    def visit_count(self) -> int:
        return sum(visit.is_visit for visit in self.visits)

    @property
    def versions(self) -> int:
        return len({entry.number for entry in self.entries})

    @property
    def varying(self) -> Difference | None:
        """The latest of the differences that were folded away."""
        return next((entry.differences[0] for entry in self.entries[:0:-1] if entry.differences), None)

    @property
    def text_edits(self) -> list[Difference]:
        return [edit for edit in self.edits if edit.is_of_text]

    @property
    def picture_edits(self) -> list[Difference]:
        return [edit for edit in self.edits if edit.nature is Nature.PICTURE]

    @property
    def remark(self) -> str:
        """What changed apart from the text."""
        if any(edit.nature is Nature.FILE for edit in self.edits):
            return "The file changed."
        has_data = any(edit.nature is Nature.DATA for edit in self.edits)
        if not (count := len(self.picture_edits)):
            return "A frame, or data that its scripts load, changed." if has_data else ""
        pictures = "a picture" if count == 1 else f"{count} pictures"
        return f"{pictures.capitalize()} changed too." if self.text_edits or has_data else f"Only {pictures} changed."


@dataclass(frozen=True, slots=True)
class Outage:
    """Successive attempts that failed for one cause."""

    failures: list[VisitFailure]

    @property
    def started(self) -> int:
        return self.failures[0].time


@dataclass(slots=True)
class Cell:
    label: str
    visits: int = 0
    edits: int = 0
    failures: int = 0
    last_visit_id: int | None = None


def fold(entries: list[TimelineEntry], muted: Container[str] = ()) -> list[FoldedRow]:
    rows: list[FoldedRow] = []
    for entry in entries:
        edits = [one for one in entry.differences or () if one.is_edit(muted)]
        if rows and entry.differences is not None and not edits:
            rows[-1].entries.append(entry)
        else:
            rows.append(FoldedRow([entry], edits))
    return rows


def with_outages(rows: list[FoldedRow], failures: list[VisitFailure]) -> list[FoldedRow | Outage]:
    """Oldest first."""
    times = [visit.started for row in rows for visit in row.visits]
    runs = groupby(failures, lambda failure: (failure.cause, bisect(times, failure.time)))
    events: list[FoldedRow | Outage] = [*rows, *(Outage(list(run)) for _, run in runs)]
    return sorted(events, key=lambda event: event.started)


def strip(rows: list[FoldedRow], failures: Sequence[VisitFailure] = ()) -> list[Cell]:
    """Days, weeks, months or years of local time, whichever is the finest that fits. It ends at the last visit."""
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
