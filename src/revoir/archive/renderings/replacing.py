"""Putting other text in the place of what a visit showed. Call these inside a transaction."""

from typing import Any

from revoir.archive.archive import Archive
from revoir.archive.db.database import Database
from revoir.archive.write.derived import Derived
from revoir.model.http.body import Body

TIME_OF = {"renderings": "taken", "dropped_text": "seen"}


def replace_shown(archive: Archive, table: str, row_id: int, body: Body, *, keeps_thumbnail: bool = False) -> None:
    """Deletes the row and adds it again, so that all that was derived from it goes."""
    db = archive.database
    columns = [name for (name,) in db.run("SELECT name FROM pragma_table_info(?)", (table,))]
    for values in db.run(f"DELETE FROM {table} WHERE id = ? RETURNING *", (row_id,)):
        old: dict[str, Any] = dict(zip(columns, values, strict=True))
        new = old | {"body_id": archive.bodies.put(body)} | ({} if keeps_thumbnail else {"thumbnail_id": None})
        db.run(f"INSERT INTO {table} VALUES ({', '.join(f':{name}' for name in columns)})", new)
        page_id = db.value("SELECT page_id FROM visits WHERE id = ?", (old["visit_id"],))
        derived = Derived(db, archive.bodies)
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
