"""Renderings that were made from a visit's stored bytes, and the queue of visits that await one.

They have a table of their own, so that nothing which asks what was seen can meet one by accident.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from revoir.archive.bodies.store import Bodies
from revoir.archive.db.database import Database
from revoir.archive.write.derived import Derived
from revoir.model.http.body import Body
from revoir.model.stored import LaterRendering, StoredBody

_COMPONENTS = "(SELECT count(*) FROM components WHERE visit_id = visits.id)"
_CURRENT = """FROM later_renderings AS later LEFT JOIN bodies ON bodies.id = body_id
    WHERE NOT is_stale AND NOT coalesce(is_lost, 0)"""
# One that fell short is tried again once the visit has gained something.
_LACKS_ONE = f"""version_id NOT NULL AND NOT EXISTS (SELECT 1 FROM renderings WHERE visit_id = visits.id)
    AND NOT EXISTS (SELECT 1 {_CURRENT} AND visit_id = visits.id
        AND (shortfall IS NULL AND NOT unanswered OR components = {_COMPONENTS}))"""
_SETTLED = """SELECT visit_id FROM render_queue CROSS JOIN visits ON visits.id = visit_id
    WHERE started NOT BETWEEN ?1 AND ?2 ORDER BY visit_id DESC LIMIT 1"""
_INSERT = f"""INSERT INTO later_renderings (visit_id, made, body_id, thumbnail_id, shortfall, unanswered, components)
    SELECT id, ?, ?, ?, ?, ?, {_COMPONENTS} FROM visits WHERE id = ?"""
_LEND = """INSERT INTO later_loans SELECT ?1, value FROM json_each(?2)
    WHERE value NOT IN (SELECT exchange_id FROM components WHERE visit_id = ?1)"""
_HAS_BORROWED_DATA = """EXISTS (SELECT 1 FROM later_loans CROSS JOIN exchanges ON exchanges.id = exchange_id
    WHERE later_loans.visit_id = later.visit_id AND kind IN ('api', 'frame', 'other'))"""


@dataclass(frozen=True, slots=True)
class Drawing:
    """What came of running a page. `material` has the ids of the exchanges that it was given, and of their bodies."""

    html: str | None = None
    thumbnail: bytes | None = None
    shortfall: str | None = None
    unanswered: int = 0
    material: Mapping[int, int | None] = field(default_factory=dict)


class LaterRenderings:
    def __init__(self, database: Database, bodies: Bodies) -> None:
        self._db, self._bodies = database, bodies

    def of(self, visit_id: int) -> LaterRendering | None:
        sql = f"""SELECT later.id, made, thumbnail_id, shortfall, unanswered, {_HAS_BORROWED_DATA},
            bodies.id, sha256, size {_CURRENT} AND visit_id = ? AND body_id NOT NULL"""
        if not (row := self._db.row(sql, (visit_id,))):
            return None
        row_id, made, thumbnail_id, shortfall, unanswered, has_borrowed, *body = row
        return LaterRendering(
            row_id, visit_id, made, StoredBody(*body), thumbnail_id, None, shortfall, unanswered, bool(has_borrowed)
        )

    def shortfall(self, visit_id: int) -> str | None:
        shortfall: str | None = self._db.value(f"SELECT shortfall {_CURRENT} AND visit_id = ?", (visit_id,))
        return shortfall

    def is_lacking(self, visit_id: int) -> bool:
        return bool(self._db.value(f"SELECT 1 FROM visits WHERE id = ? AND {_LACKS_ONE}", (visit_id,)))

    def lacking(self, page_ids: list[int]) -> Iterator[int]:
        """The visits to these pages, each page's latest first."""
        sql = f"SELECT id FROM visits WHERE page_id = ? AND {_LACKS_ONE} ORDER BY started DESC"
        return (visit_id for page_id in page_ids for (visit_id,) in self._db.run(sql, (page_id,)))

    def next_queued(self, loading_since: int, now: int) -> int | None:
        """The newest that began outside that time, so that what was just read does not wait behind old visits."""
        visit_id: int | None = self._db.value(_SETTLED, (loading_since, now))
        return visit_id

    def pass_over(self, visit_id: int) -> None:
        self._db.run("DELETE FROM render_queue WHERE visit_id = ?", (visit_id,))

    def put(self, visit_id: int, drawing: Drawing, made: int) -> bool:
        """Refuses it if the visit needs none by now, or if its material was forgotten or redacted meanwhile."""
        db = self._db
        with db.transaction():
            if not (self.is_lacking(visit_id) and self._still_holds(drawing.material)):
                return False
            derived, page_id = (
                Derived(db, self._bodies),
                db.value("SELECT page_id FROM visits WHERE id = ?", (visit_id,)),
            )
            db.run("UPDATE later_renderings SET is_stale = 1 WHERE visit_id = ?", (visit_id,))
            derived.apply()
            contents = (drawing.html.encode() if drawing.html else None, drawing.thumbnail)
            body_ids = [self._bodies.put(Body(content)) if content else None for content in contents]
            db.run(_INSERT, (made, *body_ids, drawing.shortfall, drawing.unanswered, visit_id))
            db.run(_LEND, (visit_id, json.dumps(list(drawing.material))))
            self.pass_over(visit_id)
            for body_id in body_ids:
                derived.body_used(page_id, body_id)
            derived.page_changed(page_id)
            derived.apply()
        return True

    def _still_holds(self, material: Mapping[int, int | None]) -> bool:
        """A body that is lost was not read, though its exchange still names it."""
        sql = "SELECT 1 FROM exchanges WHERE id = ?1 AND (?2 IS NULL OR body_id = ?2)"
        return all(self._db.value(sql, exchange) for exchange in material.items())
