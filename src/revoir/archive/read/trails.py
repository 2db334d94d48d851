"""Reading which visit led to which."""

from dataclasses import dataclass

from revoir.archive.archive import Archive
from revoir.archive.db.database import Row
from revoir.archive.write.counting import IS_VISIT
from revoir.model.errors import NotStoredError
from revoir.model.moments import Moment, to_datetime
from revoir.model.trails import Move, TrailStep

ALL = -1

_STEP = """SELECT visits.id, url, site, visits.title, visits.started, visits.dwell_ms / 1000.0, leader.id
    FROM {} CROSS JOIN pages ON pages.id = visits.page_id LEFT JOIN visits AS leader ON leader.uid = visits.led_by"""
_IN_ORDER = "ORDER BY visits.started, visits.id"
# UNION ends the search should imported visits lead in a circle.
_BEFORE = f"""WITH RECURSIVE found (id, led_by) AS (
        SELECT id, led_by FROM visits WHERE id = ?
        UNION SELECT visits.id, visits.led_by FROM found JOIN visits ON visits.uid = found.led_by LIMIT ?)
    {_STEP.format("found CROSS JOIN visits ON visits.id = found.id")}"""
_AFTER = f"""WITH RECURSIVE found (id, uid, started) AS (
        SELECT id, uid, started FROM visits WHERE id = ?
        UNION SELECT visits.id, visits.uid, visits.started FROM found JOIN visits ON visits.led_by = found.uid
        ORDER BY 3, 1 LIMIT ?)
    {_STEP.format("found CROSS JOIN visits ON visits.id = found.id")} {_IN_ORDER}"""
_DURING = f"""{_STEP.format("visits")} WHERE visits.id IN (
    SELECT id FROM visits WHERE started BETWEEN ? AND ? AND {IS_VISIT} ORDER BY started, id LIMIT ? OFFSET ?)
    {_IN_ORDER}"""
_MOVES = """SELECT source.site, target.site, count(*) FROM visits
    CROSS JOIN visits AS leader ON leader.uid = visits.led_by
    CROSS JOIN pages AS source ON source.id = leader.page_id CROSS JOIN pages AS target ON target.id = visits.page_id
    WHERE visits.started BETWEEN ? AND ? AND source.site != target.site GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"""


@dataclass(frozen=True, slots=True)
class Trail:
    """`before` runs from the earliest visit to the one that led here; `after` is in order of time."""

    before: list[TrailStep]
    visit: TrailStep
    after: list[TrailStep]
    has_more_before: bool
    has_more_after: bool


def _step(row: Row) -> TrailStep:
    fields: Row = (*row[:4], to_datetime(row[4]), *row[5:])
    return TrailStep(*fields)


def of_visit(archive: Archive, visit_id: int, limit: int | None = None) -> Trail:
    """With a limit, that many of the nearest visits on each side."""
    bindings = (visit_id, ALL if limit is None else limit + 2)
    leaders = {row[0]: _step(row) for row in archive.database.run(_BEFORE, bindings)}
    if visit_id not in leaders:
        raise NotStoredError(f"There is no visit {visit_id}.")
    back = [leaders.pop(visit_id)]
    while (leader := back[-1].led_by) is not None and leader in leaders:
        back.append(leaders.pop(leader))
    shown = {step.id for step in back}
    after = [_step(row) for row in archive.database.run(_AFTER, bindings) if row[0] not in shown]
    visit, *before = back
    return Trail(before[:limit][::-1], visit, after[:limit], before[:limit] != before, after[:limit] != after)


def during(archive: Archive, period: Moment, limit: int = ALL, offset: int = 0) -> list[TrailStep]:
    return [_step(row) for row in archive.database.run(_DURING, (period.since, period.until, limit, offset))]


def moves(archive: Archive, period: Moment) -> list[Move]:
    """Between different sites, most frequent first. A move belongs to the period in which it arrived."""
    return [Move(*row) for row in archive.database.run(_MOVES, (period.since, period.until))]


def last_start(archive: Archive, before: int) -> int | None:
    sql = f"SELECT max(started) FROM visits WHERE started < ? AND {IS_VISIT}"
    started: int | None = archive.database.value(sql, (before,))
    return started


def first_start(archive: Archive, after: int) -> int | None:
    sql = f"SELECT min(started) FROM visits WHERE started > ? AND {IS_VISIT}"
    started: int | None = archive.database.value(sql, (after,))
    return started
