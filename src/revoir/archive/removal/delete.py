"""Deleting visits and pages, with all that only they used. Each short transaction leaves a whole archive."""

import json
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

from revoir.archive.archive import Archive
from revoir.archive.db.database import CHOSEN, Database
from revoir.archive.removal.tombstones import Tombstones
from revoir.archive.write.counting import RECOUNT
from revoir.archive.write.derived import Derived

# The uid of such a visit is derived from its URL, so only a keyed digest of it may stay.
FROM_ANOTHER_TOOL = "via IN ('import', 'history', 'bookmark')"
_Item = TypeVar("_Item")
_MOST_AT_ONCE = 32
_BATCH_SECONDS = 0.02


def in_batches(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def paced_batches(ids: Iterable[int]) -> Iterator[list[int]]:
    """They grow while the work on each is quick. Deleting a body may mean compressing anew all that rests on it."""
    remaining, size = iter(ids), 1
    while batch := list(islice(remaining, size)):
        started = time.thread_time()
        yield batch
        size = min(2 * size, _MOST_AT_ONCE) if time.thread_time() - started < _BATCH_SECONDS else 1


def delete_visits(archive: Archive, visit_ids: Iterable[int]) -> None:
    """A page goes with its last visit, and its notes, tags and pin with it. Ids that have gone are passed over."""
    for batch in paced_batches(visit_ids):
        with archive.database.transaction():
            remove_visits(archive, batch)


def remove_visits(archive: Archive, visit_ids: list[int], *, leaves_traces: bool = True) -> None:
    """Inside a transaction. A visit whose content lives on in another leaves no traces to clean up."""
    db, chosen = archive.database, (json.dumps(visit_ids),)
    derived = Derived(db, archive.bodies)
    visits = db.run(f"SELECT id, page_id, version_id FROM visits WHERE id {CHOSEN}", chosen)
    for visit_id, page_id, _ in visits:
        for (body_id,) in db.run("SELECT body_id FROM visit_bodies WHERE visit_id = ?", (visit_id,)):
            derived.body_used(page_id, body_id, -1)
    exchanges = db.run(f"DELETE FROM components WHERE visit_id {CHOSEN} RETURNING exchange_id", chosen)
    _remove_rows(db, chosen)
    if leaves_traces:
        note_deletion(db)
    remove_unused_exchanges(db, [exchange_id for (exchange_id,) in exchanges])
    sql = "DELETE FROM versions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM visits WHERE version_id = ?1)"
    for version_id in {version_id for _, _, version_id in visits}:
        db.run(sql, (version_id,))
    pages = {page_id for _, page_id, _ in visits}
    kept = {page_id for page_id in pages if db.value("SELECT 1 FROM visits WHERE page_id = ? LIMIT 1", (page_id,))}
    for page_id in kept:
        db.run(RECOUNT, (page_id,))
        derived.page_changed(page_id)
    derived.apply()
    db.run(f"DELETE FROM pages WHERE id {CHOSEN}", (json.dumps(list(pages - kept)),))


INDEXED_SECRETS = "indexed_secrets"  # The name for replacements in visits that the index had read.


def note_deletion(db: Database, name: str = "deletions") -> None:
    db.run("INSERT INTO meta VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1", (name,))


def deletions_to_clean_up(archive: Archive, name: str = "deletions") -> int:
    """How often visits were deleted since their traces in the index and elsewhere were last removed."""
    return archive.database.value("SELECT value FROM meta WHERE name = ?", (name,)) or 0


def note_cleaned_up(archive: Archive, deletions: int, name: str = "deletions") -> None:
    archive.database.run("DELETE FROM meta WHERE name = ? AND value = ?", (name, deletions))


def remove_exchanges(archive: Archive, exchange_ids: list[int]) -> None:
    """Inside a transaction. Takes them out of any visit that holds them, unless they are its source."""
    db = archive.database
    derived = Derived(db, archive.bodies)
    sql = f"""SELECT id FROM exchanges WHERE id {CHOSEN}
        AND NOT EXISTS (SELECT 1 FROM visits WHERE source_id = exchanges.id)"""
    exchange_ids = [exchange_id for (exchange_id,) in db.run(sql, (json.dumps(exchange_ids),))]
    chosen = (json.dumps(exchange_ids),)
    sql = f"""SELECT visit_id, page_id, body_id, role != 'extra' FROM components JOIN visits ON visits.id = visit_id
        JOIN exchanges ON exchanges.id = exchange_id WHERE exchange_id {CHOSEN}"""
    for visit_id, page_id, body_id, is_in_version in db.run(sql, chosen):
        derived.body_used(page_id, body_id, -1)
        if is_in_version:
            derived.version_changed(visit_id)
    db.run(f"DELETE FROM components WHERE exchange_id {CHOSEN}", chosen)
    body_ids = remove_unused_exchanges(db, exchange_ids)
    derived.apply()
    for body_id in sorted(body_ids, reverse=True):
        archive.bodies.delete_if_unused(body_id)


def _remove_rows(db: Database, chosen: tuple[str]) -> None:
    uids = f"SELECT uid FROM visits WHERE id {CHOSEN}"
    db.run(f"INSERT OR IGNORE INTO deleted_visits {uids} AND NOT {FROM_ANOTHER_TOOL}", chosen)
    tombstones = Tombstones(db)
    sql = f"SELECT url, started FROM visits JOIN pages ON pages.id = page_id WHERE visits.id {CHOSEN}"
    for url, started in db.run(f"{sql} AND {FROM_ANOTHER_TOOL}", chosen):
        tombstones.add_purged(url, started)
    db.run(f"UPDATE visits SET led_by = NULL WHERE led_by IN ({uids})", chosen)
    db.run(f"DELETE FROM renderings WHERE visit_id {CHOSEN}", chosen)
    db.run(f"DELETE FROM later_renderings WHERE visit_id {CHOSEN}", chosen)
    db.run(f"DELETE FROM dropped_text WHERE visit_id {CHOSEN}", chosen)
    db.run(f"DELETE FROM storage_items WHERE visit_id {CHOSEN}", chosen)
    db.run(f"DELETE FROM visits WHERE id {CHOSEN}", chosen)
    db.run(f"DELETE FROM index_queue WHERE kind = 'visit' AND item_id {CHOSEN}", chosen)


def remove_unused_exchanges(db: Database, exchange_ids: list[int]) -> set[int]:
    """Returns the bodies that they held."""
    sql = f"""DELETE FROM exchanges WHERE id {CHOSEN}
        AND NOT EXISTS (SELECT 1 FROM components WHERE exchange_id = exchanges.id) RETURNING url_id, body_id"""
    removed = db.run(sql, (json.dumps(exchange_ids),))
    sql = f"DELETE FROM urls WHERE id {CHOSEN} AND NOT EXISTS (SELECT 1 FROM exchanges WHERE url_id = urls.id)"
    db.run(sql, (json.dumps([url_id for url_id, _ in removed]),))
    return {body_id for _, body_id in removed if body_id is not None}
