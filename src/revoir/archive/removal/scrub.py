"""Getting what was deleted out of the archive's files.

SQLite zeroes a deleted row, but not the copies that it left behind when it moved that row between pages. Only a page
that is freed is zeroed whole, so every table is written anew. VACUUM would do that too, but it locks the archive from
start to end, and its temporary copy is either held in memory or not encrypted.
"""

import re
from collections.abc import Iterator
from importlib.resources import files

import apsw

from revoir.archive.archive import Archive
from revoir.archive.db.database import Database
from revoir.archive.db.turns import taking_turns

_PAGES_AT_ONCE = 500
_BYTES_AT_ONCE = 8 * 2**20
_CHUNKS_AT_ONCE = 2000
_ROWS_AT_ONCE = 500
_TABLES = """SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'shadow')
    AND name NOT IN ('chunks', 'sqlite_schema', 'sqlite_sequence')"""


def release_space(archive: Archive) -> bool:
    """Gives free pages back to the file system and empties the WAL. False if a long read keeps the WAL in use."""
    db = archive.database
    for _ in taking_turns(range(0, db.value("PRAGMA freelist_count"), _PAGES_AT_ONCE)):
        db.run(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
    return not db.value("PRAGMA wal_checkpoint(TRUNCATE)")


def rewrite_tables(db: Database) -> Iterator[None]:
    """One transaction to a step. The archive is whole and usable between any two."""
    if db.value("SELECT 1 FROM sqlite_schema WHERE name = 'old_chunks'"):
        yield from _move_chunks(db)
    _set_chunks_aside(db)
    yield from _move_chunks(db)
    for (table,) in db.run(_TABLES):
        if table.startswith("sqlite_stat"):  # ANALYZE keeps samples of URLs.
            db.run(f"DROP TABLE {table}")
        else:
            _rewrite(db, table)
        yield


def _columns(db: Database, table: str) -> list[str]:
    return [f'"{name}"' for (name,) in db.run("SELECT name FROM pragma_table_info(?)", (table,))]


def _rewrite(db: Database, table: str) -> None:
    # SQLite holds a statement's journal in memory. OR ROLLBACK, emptying before dropping and slices keep it small.
    set_aside = f"""CREATE TABLE set_aside ({", ".join(_columns(db, table))});
        INSERT OR ROLLBACK INTO set_aside SELECT * FROM "{table}"; DELETE FROM "{table}";"""
    put_back = f'INSERT OR ROLLBACK INTO "{table}" SELECT * FROM set_aside WHERE rowid > ?1 AND rowid <= ?1 + ?2'
    db.run("PRAGMA foreign_keys = OFF")
    db.connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
    try:
        with db.transaction():
            db.run(set_aside)
            for done in range(0, db.value("SELECT max(rowid) FROM set_aside") or 0, _ROWS_AT_ONCE):
                db.run(put_back, (done, _ROWS_AT_ONCE))
            db.run("DELETE FROM set_aside; DROP TABLE set_aside")
    finally:
        db.connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 1)
        db.run("PRAGMA foreign_keys = ON")


def _set_chunks_aside(db: Database) -> None:
    with db.transaction():
        create = db.value("SELECT sql FROM sqlite_schema WHERE name = 'chunks'")
        script = files(__package__).joinpath("scrub.sql").read_text("utf-8")
        db.run(
            script.format(
                create_new_chunks=re.sub('"?chunks"?', "new_chunks", create, count=1),
                new_values=", ".join(f"new.{name}" for name in _columns(db, "chunks")),
            )
        )


def _move_chunks(db: Database) -> Iterator[None]:
    """The new table takes the pages that the old one frees, so the file does not grow."""
    sql = """SELECT max(id) FROM (
        SELECT id, sum(size) OVER (ORDER BY id) - size AS before
        FROM (SELECT rowid AS id, length(data) AS size FROM old_chunks ORDER BY rowid LIMIT ?)) WHERE before < ?"""
    while (last := db.value(sql, (_CHUNKS_AT_ONCE, _BYTES_AT_ONCE))) is not None:
        with db.transaction():
            db.run("INSERT INTO new_chunks SELECT * FROM old_chunks WHERE rowid <= ?", (last,))
            db.run("DELETE FROM old_chunks WHERE rowid <= ?", (last,))
        yield
    with db.transaction():
        db.run("DROP VIEW chunks; DROP TABLE old_chunks; ALTER TABLE new_chunks RENAME TO chunks")
