"""Visits and dwell time, added up by day, hour, site, person and machine. A visit counts where it started."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Generic, TypeVar

from revoir.archive.archive import Archive
from revoir.archive.write.counting import IS_VISIT
from revoir.model.moments import HOUR, SECOND, Moment

Key = TypeVar("Key")

# Every time zone is a whole number of quarter hours from UTC, so no quarter spans two local hours.
QUARTER = HOUR // 4

_SUMS = "count(*), sum(visits.dwell_ms)"
_DURING = f"WHERE started BETWEEN ? AND ? AND {IS_VISIT}"


@dataclass(frozen=True, slots=True)
class Tally(Generic[Key]):
    key: Key
    visits: int
    dwell_seconds: float


@dataclass(frozen=True, slots=True)
class Activity:
    """`days` leaves out days with no visit. `people` and `machines` are empty unless there are several."""

    days: list[Tally[date]]
    hours: list[Tally[int]]
    sites: list[Tally[str]]
    people: list[Tally[str]]
    machines: list[Tally[str]]


def _quarter_sql(time: str) -> str:
    """The start of a time's quarter hour. SQL's remainder is negative before 1970."""
    return f"{time} - ({time} % {QUARTER} + {QUARTER}) % {QUARTER}"


def activity(archive: Archive, period: Moment) -> Activity:
    sql = f"SELECT {_quarter_sql('started')}, {_SUMS} FROM visits {_DURING} GROUP BY 1"
    # Plain lists, added to in one pass: a year has 35,000 quarters.
    days: defaultdict[date, list[int]] = defaultdict(lambda: [0, 0])
    hours = [[0, 0] for _ in range(24)]
    for start, visits, dwell_ms in archive.database.run(sql, (period.since, period.until)):
        local = datetime.fromtimestamp(start // SECOND)
        for sums in (days[local.date()], hours[local.hour]):
            sums[0] += visits
            sums[1] += dwell_ms
    return Activity(
        [Tally(day, visits, dwell_ms / 1000) for day, (visits, dwell_ms) in sorted(days.items())],
        [Tally(hour, visits, dwell_ms / 1000) for hour, (visits, dwell_ms) in enumerate(hours)],
        by_site(archive, period),
        *_by_provenance(archive, period),
    )


def by_site(archive: Archive, period: Moment) -> list[Tally[str]]:
    sql = f"SELECT site, {_SUMS} FROM visits CROSS JOIN pages ON pages.id = page_id {_DURING} GROUP BY 1"
    return _ranked(archive.database.run(sql, (period.since, period.until)))


def _by_provenance(archive: Archive, period: Moment) -> tuple[list[Tally[str]], list[Tally[str]]]:
    if archive.database.value("SELECT count(*) FROM provenances") < 2:
        return [], []
    sql = f"""SELECT person, machine, {_SUMS} FROM visits CROSS JOIN provenances ON provenances.id = provenance_id
        {_DURING} GROUP BY provenance_id"""
    rows = archive.database.run(sql, (period.since, period.until))
    people = _ranked((person, visits, ms) for person, _, visits, ms in rows)
    machines = _ranked((machine, visits, ms) for _, machine, visits, ms in rows)
    return people if len(people) > 1 else [], machines if len(machines) > 1 else []


def _ranked(rows: Iterable[tuple[str, int, int]]) -> list[Tally[str]]:
    return sorted(_tallies(rows), key=lambda tally: (-tally.visits, tally.key))


def _tallies(rows: Iterable[tuple[Key, int, int]]) -> list[Tally[Key]]:
    visits: Counter[Key] = Counter()
    dwell_ms: Counter[Key] = Counter()
    for key, count, milliseconds in rows:
        visits[key] += count
        dwell_ms[key] += milliseconds
    return [Tally(key, count, dwell_ms[key] / 1000) for key, count in visits.items()]
