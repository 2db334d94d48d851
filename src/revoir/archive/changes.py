"""A page's copies in brief, the kept differences between them, and whether it has changed.

A redraw is a row of a time line at which one source was drawn differently. Each counts as a version, but only a
comparison can tell one, so they are counted from the kept differences, and `pages.versions` is without them.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from revoir.archive.db.database import CHOSEN, Database
from revoir.archive.write.counting import ALL_VERSIONS, IS_VISIT
from revoir.model.gaps import stored_gap
from revoir.model.moments import BEGINNING, END
from revoir.model.stored import Page, visible_problem

ALL_TIME = (BEGINNING, END)
_PAIRS_PER_TRANSACTION = 500
_SIGHTINGS = f"""
    SELECT visits.id, version_id, started, dwell_ms / 1000.0, coalesce(last.body_id, source.body_id), last.taken,
        (SELECT total(DISTINCT late.body_id) FROM components CROSS JOIN exchanges AS late ON late.id = exchange_id
            WHERE components.visit_id = visits.id AND late.kind = 'image'
                AND (role = 'extra' OR visits.via = 'extension')),
        {IS_VISIT}, source.error
    FROM visits CROSS JOIN exchanges AS source ON source.id = source_id
    LEFT JOIN renderings AS last
        ON last.id = (SELECT id FROM renderings WHERE visit_id = visits.id ORDER BY taken DESC, id DESC LIMIT 1)
    WHERE page_id = ? AND version_id IS NOT NULL AND started BETWEEN ? AND ? ORDER BY started, visits.id"""


class Sighting(NamedTuple):
    """A visit that has a version. `body_id` is what it showed: the last rendering, else the source."""

    id: int
    version_id: int
    started: int
    dwell_seconds: float
    body_id: int | None
    rendered: int | None = None  # When that rendering was taken.
    late_pictures: float = 0  # A checksum of those not in its version: late ones, and all of the extension's.
    is_visit: bool = True  # Else a crawl or a rule check fetched it.
    gap_code: str | None = None

    @property
    def problem(self) -> str | None:
        """What its source lacks. An error status makes no version."""
        return visible_problem(None, stored_gap(self.gap_code))


class CopyPair(NamedTuple):
    old_visit: int
    old_body: int | None
    new_visit: int
    new_body: int | None
    basis: str

    @classmethod
    def between(cls, old: Sighting, new: Sighting) -> "CopyPair":
        basis = " ".join(f"{one.version_id} {one.late_pictures:.0f}" for one in (old, new))
        return cls(old.id, old.body_id, new.id, new.body_id, basis)


class Changes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def sightings(self, page_id: int, period: tuple[int, int] = ALL_TIME) -> list[Sighting]:
        return list(map(Sighting._make, self._db.run(_SIGHTINGS, (page_id, *period))))

    def count_sightings(self, page_id: int) -> int:
        sql = "SELECT count(*) FROM visits WHERE page_id = ? AND version_id IS NOT NULL AND source_id IS NOT NULL"
        return int(self._db.value(sql, (page_id,)))

    def period_around(self, page_id: int, time: int, visits: int) -> tuple[int, int]:
        """It takes in about so many of the page's visits on each side of that time."""
        sql = "SELECT started FROM visits WHERE page_id = ? AND started {} ? ORDER BY started {} LIMIT 1 OFFSET ?"
        ways = ("<", "DESC"), (">", "ASC")
        since, until = (self._db.value(sql.format(*way), (page_id, time, visits)) for way in ways)
        return BEGINNING if since is None else since, END if until is None else until

    def differences(self, page_id: int, period: tuple[int, int]) -> dict[CopyPair, str]:
        sql = """SELECT old_visit, old_body, new_visit, new_body, basis, differences
            FROM visits CROSS JOIN text_differences ON new_visit = visits.id
            WHERE page_id = ? AND started BETWEEN ? AND ?"""
        return {CopyPair._make(row[:5]): row[5] for row in self._db.run(sql, (page_id, *period))}

    def keep_differences(self, found: Sequence[tuple[CopyPair, str]], stale: Sequence[CopyPair]) -> None:
        """Leaves out any pair whose visits or bodies were deleted while it was compared."""
        sql = "DELETE FROM text_differences WHERE (old_visit, old_body, new_visit, new_body, basis) IS (?, ?, ?, ?, ?)"
        for pair in stale:
            self._db.run(sql, pair)
        sql = """INSERT OR REPLACE INTO text_differences (old_visit, old_body, new_visit, new_body, basis, differences)
            SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE (SELECT count(*) FROM visits WHERE id IN (?1, ?3)) = 2
            AND (?2 IS NULL OR ?2 IN (SELECT id FROM bodies)) AND (?4 IS NULL OR ?4 IN (SELECT id FROM bodies))"""
        for start in range(0, len(found), _PAIRS_PER_TRANSACTION):
            with self._db.transaction():
                for pair, differences in found[start : start + _PAIRS_PER_TRANSACTION]:
                    self._db.run(sql, (*pair, differences))

    def uncompared(self) -> list[int]:
        """The pages that may have changed, and were not compared since they were last written to. The latest first."""
        sql = """SELECT id FROM pages WHERE max(visits, versions) > 1 AND id NOT IN (SELECT page_id FROM page_changes)
            ORDER BY last_visit DESC"""
        return [page_id for (page_id,) in self._db.run(sql)]

    def keep_verdict(self, page_id: int, has_changed: bool) -> None:
        sql = "INSERT OR REPLACE INTO page_changes SELECT id, ? FROM pages WHERE id = ?"
        self._db.run(sql, (has_changed, page_id))

    def uncounted(self, page_ids: Sequence[int] | None = None) -> list[int]:
        """Of these pages, or of all, those that may have redraws that no kept comparison shows. The latest first."""
        if self._db.is_read_only:  # Nothing could ever finish them.
            return []
        among, bindings = ("1", ()) if page_ids is None else (f"id {CHOSEN}", (json.dumps(page_ids),))
        sql = f"""SELECT id FROM pages WHERE {among} AND visits > 1 AND id NOT IN (SELECT page_id FROM page_changes)
            AND EXISTS (
                SELECT 1 FROM visits WHERE page_id = pages.id AND version_id NOT NULL
                    AND EXISTS (SELECT 1 FROM renderings WHERE visit_id = visits.id)
                GROUP BY version_id HAVING count(*) > 1)
            ORDER BY last_visit DESC"""
        return [page_id for (page_id,) in self._db.run(sql, bindings)]

    def with_kept_redraws(self, pages: Sequence[Page]) -> list[Page]:
        revisited = json.dumps([page.id for page in pages if page.visits > 1])
        sql = f"SELECT id, {ALL_VERSIONS} FROM pages WHERE id {CHOSEN}"
        counts: dict[int, int] = dict(self._db.run(sql, (revisited,)))
        return [replace(page, versions=counts[page.id]) if page.id in counts else page for page in pages]
