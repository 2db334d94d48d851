"""A page's visits in brief, and the kept differences between their texts."""

from collections.abc import Iterable
from typing import NamedTuple

from revoir.archive.counting import IS_VISIT
from revoir.archive.database import Database
from revoir.model.gaps import Gap, stored_gap


class Sighting(NamedTuple):
    """A visit that has a version. `body_id` is where its text comes from: the last rendering, else the source."""

    id: int
    version_id: int
    started: int
    dwell_seconds: float
    status: int | None
    error: Gap | None
    body_id: int | None
    is_visit: bool = True  # Else a crawl or a rule check fetched it.


class Step(NamedTuple):
    old_visit: int
    old_body: int | None
    new_visit: int
    new_body: int | None


def sightings(database: Database, page_id: int) -> list[Sighting]:
    sql = f"""SELECT visits.id, version_id, started, dwell_ms / 1000.0, status, error, coalesce(
            (SELECT body_id FROM renderings WHERE visit_id = visits.id ORDER BY taken DESC, id DESC LIMIT 1), body_id),
            {IS_VISIT}
        FROM visits CROSS JOIN exchanges ON exchanges.id = source_id
        WHERE page_id = ? AND version_id IS NOT NULL ORDER BY started, visits.id"""
    return [Sighting._make((*row[:5], stored_gap(row[5]), *row[6:])) for row in database.run(sql, (page_id,))]


def kept_differences(database: Database, page_id: int) -> dict[Step, str]:
    sql = """SELECT old_visit, old_body, new_visit, new_body, differences
        FROM visits CROSS JOIN text_differences ON new_visit = visits.id WHERE page_id = ?"""
    return {Step._make(row[:4]): row[4] for row in database.run(sql, (page_id,))}


def keep_differences(database: Database, found: Iterable[tuple[Step, str]]) -> None:
    """Leaves out any step whose visits or bodies were deleted while it was worked out."""
    sql = """INSERT OR REPLACE INTO text_differences (old_visit, old_body, new_visit, new_body, differences)
        SELECT ?1, ?2, ?3, ?4, ?5 WHERE (SELECT count(*) FROM visits WHERE id IN (?1, ?3)) = 2
        AND (?2 IS NULL OR ?2 IN (SELECT id FROM bodies)) AND (?4 IS NULL OR ?4 IN (SELECT id FROM bodies))"""
    with database.transaction():
        for step, differences in found:
            database.run(sql, (*step, differences))
