"""Writing and replacing what a visit showed. Within its visit, a state is named by the time that it was `taken`."""

from typing import Any, NamedTuple

from revoir.archive.bodies.store import Bodies
from revoir.archive.db.database import Database
from revoir.archive.write.derived import Derived
from revoir.model.http.body import Body
from revoir.model.values import Rendering, RenderingEnd

TIME_OF = {"renderings": "taken", "dropped_text": "seen"}


class _Row(NamedTuple):
    id: int
    body_id: int
    thumbnail_id: int | None
    until: int | None
    size: int
    sha256: bytes
    thumbnail_sha256: bytes


class RenderingWriter:
    """For one visit, in one transaction."""

    def __init__(self, database: Database, bodies: Bodies, derived: Derived, visit_id: int, page_id: int) -> None:
        self._db = database
        self._bodies = bodies
        self._derived = derived
        self._visit_id = visit_id
        self._page_id = page_id

    def put(self, rendering: Rendering) -> None:
        """Takes the place of a state of the same time, and keeps that one's end and thumbnail if it has none."""
        if rendering.replaces is not None:
            self._remove(self._at(rendering.replaces))
        self._remove(old := self._at(rendering.taken))
        row_id, thumbnail_id, until = (old.id, old.thumbnail_id, old.until) if old else (None, None, None)
        body_id = self._bodies.put(Body(rendering.html.encode()))
        if rendering.thumbnail:
            thumbnail_id = self._bodies.put(Body(rendering.thumbnail))
        sql = "INSERT INTO renderings (id, visit_id, taken, body_id, thumbnail_id, until) VALUES (?, ?, ?, ?, ?, ?)"
        self._db.run(sql, (row_id, self._visit_id, rendering.taken, body_id, thumbnail_id, until or rendering.until))
        self._used(body_id, thumbnail_id, 1)

    def end(self, end: RenderingEnd) -> None:
        sql = "UPDATE renderings SET until = min(coalesce(until, ?1), ?1) WHERE visit_id = ?2 AND taken = ?3"
        self._db.run(sql, (end.until, self._visit_id, end.taken))

    def merge(self, rendering: Rendering) -> None:
        """Of two copies of a state the fuller one stays, whichever came first, since recording only completes one."""
        body, thumbnail = Body(rendering.html.encode()), Body(rendering.thumbnail) if rendering.thumbnail else None
        theirs = (thumbnail.sha256 if thumbnail else b"", body.size, body.sha256)
        ours = self._at(rendering.taken)
        if not ours or (ours.thumbnail_sha256, ours.size, ours.sha256) < theirs:
            self.put(rendering)
        else:
            for same in (
                one for one in (body, thumbnail) if one and one.sha256 in (ours.sha256, ours.thumbnail_sha256)
            ):
                self._bodies.put(same)  # It heals ours, if that is damaged.
        if rendering.until:
            self.end(RenderingEnd(rendering.taken, rendering.until))

    def _at(self, taken: int) -> _Row | None:
        sql = """SELECT renderings.id, body_id, thumbnail_id, until, body.size, body.sha256,
                coalesce(thumbnail.sha256, x'')
            FROM renderings JOIN bodies AS body ON body.id = body_id
            LEFT JOIN bodies AS thumbnail ON thumbnail.id = thumbnail_id WHERE visit_id = ? AND taken = ?"""
        row = self._db.row(sql, (self._visit_id, taken))
        return _Row(*row) if row else None

    def _remove(self, row: _Row | None) -> None:
        if row:
            self._db.run("DELETE FROM renderings WHERE id = ?", (row.id,))
            self._used(row.body_id, row.thumbnail_id, -1)

    def _used(self, body_id: int, thumbnail_id: int | None, times: int) -> None:
        self._derived.body_used(self._page_id, body_id, times)
        self._derived.body_used(self._page_id, thumbnail_id, times)
        self._derived.page_changed(self._page_id)


def replace_shown(
    db: Database, bodies: Bodies, table: str, row_id: int, body: Body, *, keeps_thumbnail: bool = False
) -> None:
    """Inside a transaction. Deletes the row and adds it again, so that all that was derived from it goes."""
    columns = [name for (name,) in db.run("SELECT name FROM pragma_table_info(?)", (table,))]
    for values in db.run(f"DELETE FROM {table} WHERE id = ? RETURNING *", (row_id,)):
        old: dict[str, Any] = dict(zip(columns, values, strict=True))
        new = old | {"body_id": bodies.put(body)} | ({} if keeps_thumbnail else {"thumbnail_id": None})
        db.run(f"INSERT INTO {table} VALUES ({', '.join(f':{name}' for name in columns)})", new)
        page_id = db.value("SELECT page_id FROM visits WHERE id = ?", (old["visit_id"],))
        derived = Derived(db, bodies)
        derived.body_used(page_id, new["body_id"])
        derived.body_used(page_id, old["body_id"], -1)
        derived.body_used(page_id, None if keeps_thumbnail else old.get("thumbnail_id"), -1)
        derived.page_changed(page_id)
        derived.apply()


def read_anew(db: Database, visit_id: int) -> None:
    """For the index and the time line. An indexer that is at work on the visit finds its job gone."""
    db.run("DELETE FROM appearances WHERE visit_id = ?", (visit_id,))
    db.run("DELETE FROM text_differences WHERE new_visit = ?1 OR old_visit = ?1", (visit_id,))
    db.run("DELETE FROM index_queue WHERE kind = 'visit' AND item_id = ?", (visit_id,))
    db.run("INSERT INTO index_queue (kind, item_id) VALUES ('visit', ?)", (visit_id,))
