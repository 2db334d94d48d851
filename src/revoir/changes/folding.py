"""Folding successive versions that read the same into one row. When in doubt, a difference gets its own row."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

from revoir.archive.changes import Sighting
from revoir.changes.differences import Difference, Nature

_STREAK = 3
_STREAK_OF_MONEY = 8
_HOUR = 3600 * 1_000_000


@dataclass(slots=True)
class Entry:
    """Successive visits to one version. A page that goes A, B, A has three entries, numbered 1, 2, 1.

    `differences` are from the entry before; None until they have been worked out.
    """

    number: int
    visits: list[Sighting]
    differences: list[Difference] | None = None

    @property
    def shown(self) -> Sighting:
        return self.visits[-1]


@dataclass(frozen=True, slots=True)
class Row:
    """Entries that read the same, oldest first, with the edits that set them apart from the row before."""

    entries: list[Entry]
    edits: list[Difference]

    @property
    def visits(self) -> list[Sighting]:
        return [visit for entry in self.entries for visit in entry.visits]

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


def fold(entries: list[Entry]) -> list[Row]:
    restless = _restless_places(entries)
    rows: list[Row] = []
    for entry in entries:
        edits = [one for one in entry.differences or () if not _is_noise(one, restless)]
        if rows and entry.differences is not None and not edits:
            rows[-1].entries.append(entry)
        else:
            rows.append(Row([entry], edits))
    return rows


def _is_noise(difference: Difference, restless: set[str]) -> bool:
    if difference.nature in (Nature.CLOCK, Nature.AD):
        return True
    return difference.nature is not Nature.EDIT and difference.place in restless


def _restless_places(entries: list[Entry]) -> set[str]:
    """Those that changed at several visits running, and at half of all visits or more while they were changing."""
    changed_at: defaultdict[str, list[int]] = defaultdict(list)
    money, quick = set(), set()
    visits = previous = 0
    for entry in entries:
        for one in entry.differences or ():
            if one.nature in (Nature.NUMBER, Nature.MONEY, Nature.SWAP):
                changed_at[one.place].append(visits)
            if one.nature is Nature.MONEY:
                money.add(one.place)
                if entry.visits[0].started - previous < _HOUR:
                    quick.add(one.place)
        visits, previous = visits + len(entry.visits), entry.shown.started
    prices = money - quick
    return {
        place
        for place, times in changed_at.items()
        if _longest_streak(times) >= (_STREAK_OF_MONEY if place in prices else _STREAK)
        and 2 * len(times) > times[-1] - times[0]
    }


def _longest_streak(numbers: list[int]) -> int:
    return max(len(list(streak)) for _, streak in groupby(number - index for index, number in enumerate(numbers)))
