"""Marking what damage has destroyed, and rebuilding all that is derived from the rest. The file must be sound.

A lost body keeps its name and its frames, so that it is healed if its bytes, or those of its base, come again.
"""

from contextlib import suppress

from revoir.archive.archive import Archive
from revoir.archive.bodies.packed_headers import pack
from revoir.archive.check.verify import (
    BROKEN_CHAINS,
    SALVAGE_NOTE,
    STORED_SIZE,
    WRONG_SIZES,
    altered_addresses,
    damaged_bodies,
    exchanges_with_damaged_headers,
)
from revoir.archive.db.database import Database
from revoir.archive.fulltext.index import SearchIndex
from revoir.archive.statistics.sums import catch_up_sums, reset_sums
from revoir.archive.write.counting import PAGE_SIZES, RECOUNT
from revoir.archive.write.derived import Derived, digest_of_visit
from revoir.model.addresses.urls import lookup_key, url_with_key
from revoir.model.errors import NotStoredError
from revoir.model.gaps import Cause
from revoir.model.http.body import CHUNK_BYTES

_USE = """INSERT INTO page_bodies SELECT ?1, body_id, count(*) FROM visit_bodies
    WHERE visit_id = ?2 AND EXISTS (SELECT 1 FROM bodies WHERE id = body_id) GROUP BY body_id
    ON CONFLICT DO UPDATE SET uses = uses + excluded.uses"""


def repair(archive: Archive) -> None:
    """Leaves the search index empty, with everything queued."""
    db = archive.database
    _mark_lost_bodies(archive)
    _mark_lost_headers(archive)
    _restore_addresses(archive)
    SearchIndex(db).reset()
    db.run("DELETE FROM text_differences")
    page_id = 0
    while page_id := db.value("SELECT min(id) FROM pages WHERE id > ?", (page_id,)):
        with db.transaction():
            rebuild_page(archive, page_id)
    db.run("DELETE FROM page_bodies WHERE page_id NOT IN (SELECT id FROM pages)")
    db.run("DELETE FROM versions WHERE NOT EXISTS (SELECT 1 FROM visits WHERE version_id = versions.id)")
    reset_sums(db)
    catch_up_sums(archive)


def take_salvage_note(archive: Archive) -> str | None:
    """What the last salvage has to tell the user, once."""
    note: str | None = archive.database.value("DELETE FROM meta WHERE name = ? RETURNING value", (SALVAGE_NOTE,))
    return note


def _mark_lost_bodies(archive: Archive) -> None:
    db = archive.database
    for wrong, change in ((BROKEN_CHAINS, "base_id = NULL"), (WRONG_SIZES, f"stored_size = ({STORED_SIZE})")):
        if db.row(wrong):  # It reads every body's row, so seldom with the write lock.
            db.run(f"UPDATE bodies SET {change} WHERE id IN ({wrong})")
    for body_id in damaged_bodies(archive):
        with suppress(NotStoredError), db.transaction():  # Within it, since a recorder may heal the body meanwhile.
            found = archive.bodies.hash_as_stored(body_id)
            if found and _is_misnamed(db, body_id, found):
                db.run("UPDATE OR IGNORE bodies SET sha256 = ? WHERE id = ?", (found, body_id))
            db.run("UPDATE bodies SET is_lost = sha256 IS NOT ? WHERE id = ?", (found, body_id))


def _is_misnamed(db: Database, body_id: int, found: bytes) -> bool:
    """Whether it is the name that is damaged: a part of it is right, or a salvage made it up for one whole frame."""
    [(name, size)] = db.run("SELECT sha256, size FROM bodies WHERE id = ?", (body_id,))
    return bool(found[:16] == name[:16] or found[16:] == name[16:] or (not any(name[:16]) and size < CHUNK_BYTES))


def _mark_lost_headers(archive: Archive) -> None:
    sql = "UPDATE exchanges SET headers = ?, error = ? WHERE id = ?"
    for exchange_id in exchanges_with_damaged_headers(archive):
        archive.database.run(sql, (pack((), ()), Cause.DAMAGED_HEADERS, exchange_id))


def _restore_addresses(archive: Archive) -> None:
    """An index vouches for the key, so it is the address that was altered, unless the key is none."""
    db = archive.database
    for url_id, key in altered_addresses(archive).items():
        url = db.value("SELECT url FROM pages WHERE key = ?", (key,)) or url_with_key(key)
        if lookup_key(url) != key:
            url = db.value("SELECT url FROM urls WHERE id = ?", (url_id,))
        db.run("UPDATE urls SET url = ?, key = ? WHERE id = ?", (url, lookup_key(url), url_id))


def rebuild_page(archive: Archive, page_id: int) -> None:
    db = archive.database
    db.run("DELETE FROM page_bodies WHERE page_id = ?", (page_id,))
    for visit_id, source_id in db.run("SELECT id, source_id FROM visits WHERE page_id = ?", (page_id,)):
        db.run(_USE, (page_id, visit_id))
        version_id = None if source_id is None else _version(db, page_id, visit_id)
        db.run("UPDATE visits SET version_id = ?1 WHERE id = ?2 AND version_id IS NOT ?1", (version_id, visit_id))
    db.run("UPDATE visits SET outcome = NULL WHERE page_id = ?", (page_id,))
    db.run(RECOUNT, (page_id,))
    db.run(f"UPDATE pages SET (logical_size, physical_size) = ({PAGE_SIZES}) WHERE id = ?", (page_id,))
    derived = Derived(db, archive.bodies)
    derived.page_changed(page_id)
    derived.apply()


def _version(db: Database, page_id: int, visit_id: int) -> int:
    identity = (page_id, digest_of_visit(db, visit_id))
    known: int | None = db.value("SELECT id FROM versions WHERE page_id = ? AND digest = ?", identity)
    return known or db.insert("INSERT INTO versions (page_id, digest) VALUES (?, ?)", identity)
