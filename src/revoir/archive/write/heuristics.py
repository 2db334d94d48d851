"""Stored results of methods that may be improved. Raise a method's version, and archives work them out again.

That happens on opening, a batch to a transaction, so it survives a crash and other processes can take part.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from revoir.archive.bodies.store import Bodies
from revoir.archive.db.database import Database
from revoir.archive.write.derived import Derived
from revoir.model.addresses.urls import lookup_key

_BATCH = 500
_NOTICED_VISITS = 2000


@dataclass(frozen=True, slots=True)
class Heuristic:
    """`redo` works it out again for those rows of `table` whose ids it is given."""

    name: str
    version: int
    table: str
    redo: Callable[[Database, str, list[int]], None]


def _redo_keys(db: Database, table: str, ids: list[int]) -> None:
    for row_id, url, key in db.run(f"SELECT id, url, key FROM {table} WHERE id BETWEEN ? AND ?", (ids[0], ids[-1])):
        if key != lookup_key(url):
            db.run(f"UPDATE {table} SET key = ? WHERE id = ?", (lookup_key(url), row_id))


def _redo_versions(db: Database, _table: str, ids: list[int]) -> None:
    derived = Derived(db, Bodies(db))
    for visit_id, page_id in db.run("SELECT id, page_id FROM visits WHERE id BETWEEN ? AND ?", (ids[0], ids[-1])):
        derived.merged(visit_id)  # Its components stay as they are.
        derived.version_changed(visit_id)
        derived.page_changed(page_id)
    derived.apply()


def _redo_outcomes(db: Database, _table: str, ids: list[int]) -> None:
    db.run("UPDATE visits SET outcome = NULL WHERE page_id BETWEEN ? AND ? AND outcome NOT NULL", (ids[0], ids[-1]))
    derived = Derived(db, Bodies(db))
    for page_id in ids:
        derived.page_changed(page_id)
    derived.apply()


def _drop_differences(db: Database, _table: str, ids: list[int]) -> None:
    """Time lines work them out again as they are read."""
    visits = "SELECT id FROM visits WHERE page_id BETWEEN ? AND ?"
    db.run(f"DELETE FROM text_differences WHERE new_visit IN ({visits})", (ids[0], ids[-1]))
    db.run("DELETE FROM page_changes WHERE page_id BETWEEN ? AND ?", (ids[0], ids[-1]))


_LOOKUP_KEYS = 2

HEURISTICS = (
    Heuristic("url_keys", _LOOKUP_KEYS, "urls", _redo_keys),
    Heuristic("page_keys", _LOOKUP_KEYS, "pages", _redo_keys),
    Heuristic("outcomes", 3, "pages", _redo_outcomes),
    Heuristic("differences", 2, "pages", _drop_differences),
    Heuristic("version_digests", 2, "visits", _redo_versions),  # They hold look-up keys too.
)


def outdated(db: Database) -> list[Heuristic]:
    done = db.run("SELECT name, version FROM heuristics WHERE redone_to IS NULL")
    return [one for one in HEURISTICS if (one.name, one.version) not in done]


def bring_up_to_date(db: Database) -> None:
    due = outdated(db)
    if due and (db.value("SELECT max(id) FROM visits") or 0) > _NOTICED_VISITS:
        how_often = "This is done at each opening, since it is read-only" if db.is_read_only else "This is done once"
        logging.getLogger("revoir.archive").warning("Upgrading the archive. %s, and may take minutes.", how_often)
    for heuristic in due:
        with db.upgrading():
            while _redo_batch(db, heuristic):
                pass


def _redo_batch(db: Database, heuristic: Heuristic) -> bool:
    """False once all is done."""
    named = (heuristic.name, heuristic.version)
    with db.transaction():
        (redone_to,) = db.row("SELECT redone_to FROM heuristics WHERE (name, version) = (?, ?)", named) or (0,)
        if redone_to is None:
            return False
        sql = f"SELECT id FROM {heuristic.table} WHERE id > ? ORDER BY id LIMIT {_BATCH}"
        if ids := [row_id for (row_id,) in db.run(sql, (redone_to,))]:
            heuristic.redo(db, heuristic.table, ids)
        db.run("INSERT OR REPLACE INTO heuristics VALUES (?, ?, ?)", (*named, ids[-1] if ids else None))
    return bool(ids)
