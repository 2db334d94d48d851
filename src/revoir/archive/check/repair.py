"""Rebuilding all that is derived from what was recorded. Each page is one transaction."""

from revoir.archive.archive import Archive
from revoir.archive.counting import PAGE_FIGURES
from revoir.archive.database import Database
from revoir.archive.derived import Derived, digest_of_visit
from revoir.archive.search_index import SearchIndex
from revoir.archive.sums import catch_up_sums, reset_sums

_ROW = f"""
    UPDATE pages SET
        (visits, versions, first_visit, last_visit, dwell_ms) = (
            SELECT {PAGE_FIGURES} FROM visits WHERE page_id = ?1),
        (logical_size, physical_size) = (
            SELECT coalesce(sum(size * uses), 0), coalesce(sum(stored_size), 0)
            FROM page_bodies JOIN bodies ON bodies.id = body_id WHERE page_id = ?1),
        title = coalesce(
            (SELECT title FROM visits WHERE page_id = ?1 AND title != '' ORDER BY started DESC LIMIT 1), '')
    WHERE id = ?1"""
_USE = """INSERT INTO page_bodies SELECT ?1, body_id, count(*) FROM visit_bodies
    WHERE visit_id = ?2 AND EXISTS (SELECT 1 FROM bodies WHERE id = body_id) GROUP BY body_id
    ON CONFLICT DO UPDATE SET uses = uses + excluded.uses"""


def repair(archive: Archive) -> None:
    """Leaves the search index empty, with everything queued."""
    db = archive.database
    SearchIndex(db).reset()
    db.run("REINDEX")
    db.run("DELETE FROM text_differences")
    page_id = 0
    while page_id := db.value("SELECT min(id) FROM pages WHERE id > ?", (page_id,)):
        with db.transaction():
            _rebuild_page(archive, page_id)
    db.run("DELETE FROM page_bodies WHERE page_id NOT IN (SELECT id FROM pages)")
    db.run("DELETE FROM versions WHERE NOT EXISTS (SELECT 1 FROM visits WHERE version_id = versions.id)")
    reset_sums(db)
    catch_up_sums(db)


def _rebuild_page(archive: Archive, page_id: int) -> None:
    db = archive.database
    db.run("DELETE FROM page_bodies WHERE page_id = ?", (page_id,))
    for visit_id, source_id in db.run("SELECT id, source_id FROM visits WHERE page_id = ?", (page_id,)):
        db.run(_USE, (page_id, visit_id))
        version_id = None if source_id is None else _version(db, page_id, visit_id)
        db.run("UPDATE visits SET version_id = ?1 WHERE id = ?2 AND version_id IS NOT ?1", (version_id, visit_id))
    db.run(_ROW, (page_id,))
    derived = Derived(db, archive.bodies)
    derived.page_changed(page_id)
    derived.apply()


def _version(db: Database, page_id: int, visit_id: int) -> int:
    identity = (page_id, digest_of_visit(db, visit_id))
    known: int | None = db.value("SELECT id FROM versions WHERE page_id = ? AND digest = ?", identity)
    return known or db.insert("INSERT INTO versions (page_id, digest) VALUES (?, ?)", identity)
