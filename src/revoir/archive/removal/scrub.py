"""Getting what was deleted out of the archive's files, in steps so short that recording goes on between them.

SQLite zeroes a deleted row, but not the copies that it left behind when it moved that row between pages. Only a page
that is freed is zeroed whole, so every table is written anew. VACUUM would do that too, but it locks the archive from
start to end, and its temporary copy is either held in memory or not encrypted.

A table is copied to a twin, which triggers keep up to date. The two then exchange their pages, indexes included, and
the twin is emptied and dropped. A twin is never needed, so one that a crash leaves is simply dropped. `chunks` is too
large to be held twice, so its rows move instead.
"""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from revoir.archive.archive import Archive
from revoir.archive.db.database import BRIEF_BUSY_MS, BUSY_MS, Database, Row, run_to_end
from revoir.archive.db.reserve import Reserve, spare_bytes
from revoir.model import limits

_PAGES_AT_ONCE = 50
_BYTES_AT_ONCE = 2**20
_ROWS_AT_ONCE = 100
_TABLES = """SELECT name, type = 'shadow' FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'shadow')
    AND name NOT IN ('chunks', 'sqlite_schema', 'sqlite_sequence')"""
_TREES = "SELECT name, sql, rootpage FROM sqlite_schema WHERE tbl_name = ? AND rootpage ORDER BY sql IS NULL, rowid"
_KEY = "SELECT group_concat(name, ', ' ORDER BY pk) FROM pragma_table_info(?1) WHERE pk"
_FOREIGN_KEY = re.compile(r"REFERENCES \w+( ON DELETE CASCADE)?")
_NO_TRIGGERS = "".join(f"DROP TRIGGER IF EXISTS twin_{event};" for event in ("insert", "update", "delete"))


def release_space(archive: Archive, seconds: float = BUSY_MS / 1000) -> bool:
    """Gives free pages back to the file system and empties the WAL. False if a read keeps that in use for so long."""
    db = archive.database
    for _ in range(0, db.value("PRAGMA freelist_count"), _PAGES_AT_ONCE):
        db.run(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
    deadline = time.monotonic() + seconds
    while not _empty_wal(db):
        if time.monotonic() > deadline:
            return False
        time.sleep(BRIEF_BUSY_MS / 1000)
    return True


def _empty_wal(db: Database) -> bool:
    """Truncating keeps writers out while it copies, and while it waits for readers, so it gets little of either."""
    db.run("PRAGMA wal_checkpoint(PASSIVE)")
    with db.turn(), db.waiting_at_most(BRIEF_BUSY_MS):
        return not db.value("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def sparing_room(archive: Archive) -> Iterator[None]:
    """For deleting on a disk that may be full. Give the free pages back within it, since they may not be zeroed.

    Zeroing a deleted body takes as much room in the write-ahead log as the body had.
    """
    database = archive.database
    if spare_bytes(database.path) > database.path.stat().st_size:
        yield
        return
    pages = database.value("PRAGMA wal_autocheckpoint")
    with Reserve(database.path).lending(limits.DISK_RESERVE_BYTES):
        database.run("PRAGMA secure_delete = FAST; PRAGMA wal_autocheckpoint = 1")
        try:
            yield
        finally:
            database.run(f"PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = {pages}")


def rewrite_tables(db: Database) -> Iterator[None]:
    """The archive is whole and usable between any two steps."""
    if _exists(db, "twin"):
        yield from _drop_twin(db)
    if _exists(db, "old_chunks"):
        yield from _move_chunks(db)
    _set_chunks_aside(db)
    yield from _move_chunks(db)
    for table, is_of_index in db.run(_TABLES):
        if table.startswith("sqlite_stat"):  # ANALYZE keeps samples of URLs.
            db.run(f"DROP TABLE {table}")
            continue
        if is_of_index:  # FTS5 does not expect triggers on its tables, so the indexer waits instead.
            with db.write_lock.indexing:
                run_to_end(db.short_transactions(_change_places(db, table, is_mirrored=False)))
        else:
            yield from db.short_transactions(_change_places(db, table, is_mirrored=True))
        yield from _drop_twin(db)


def give_room_back(archive: Archive) -> None:
    """After a step that has filled the disk."""
    _empty_wal(archive.database)
    if _exists(archive.database, "twin"):
        with sparing_room(archive):
            run_to_end(_drop_twin(archive.database))
            release_space(archive)


def _exists(db: Database, table: str) -> bool:
    return bool(db.value("SELECT 1 FROM sqlite_schema WHERE name = ?", (table,)))


def _columns(db: Database, table: str) -> list[str]:
    return [f'"{name}"' for (name,) in db.run("SELECT name FROM pragma_table_info(?)", (table,))]


def _key_of(db: Database, table: str) -> str:
    return str(db.value(_KEY, (table,))) if db.value("SELECT wr FROM pragma_table_list(?)", (table,)) else "rowid"


def _script(name: str, **parts: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8").format(**parts)


def _change_places(db: Database, table: str, *, is_mirrored: bool) -> Iterator[None]:
    """Each step is inside a transaction."""
    key = _key_of(db, table)
    columns = ", ".join(["rowid"] * (key == "rowid") + _columns(db, table))
    copy = f"INSERT OR IGNORE INTO twin ({columns}) SELECT {columns} FROM {table}"
    _create_twin(db, table)
    if is_mirrored:
        old, new = (", ".join(f"{row}.{name}" for name in key.split(", ")) for row in ("old", "new"))
        db.run(_script("twin.sql", table=table, key=key, old=old, new=new, copy=copy))
    rest, last = "", Row()
    while keys := db.run(f"SELECT {key} FROM {table} {rest} ORDER BY {key} LIMIT {_ROWS_AT_ONCE}", last):
        db.run(f"{copy} {rest} ORDER BY {key} LIMIT {_ROWS_AT_ONCE}", last)
        last = keys[-1]
        rest = f"WHERE ({key}) > ({', '.join('?' * len(last))})"
        yield
    _exchange_pages(db, table)


def _create_twin(db: Database, table: str) -> None:
    """With the same records and the same indexes, in the same order, but with no foreign keys."""
    for name, sql, _ in db.run(_TREES, (table,)):
        if sql:  # Otherwise it is the index of a constraint.
            kind, rest = sql.split(name)[0].rstrip("\"'"), _FOREIGN_KEY.sub("", sql[sql.index("(") :])
            db.run(f"{kind} twin {rest}" if name == table else f"{kind} twin_{name} ON twin {rest}")


def _exchange_pages(db: Database, table: str) -> None:
    """SQLite cannot rename an index, so it is told that each tree begins where its twin does."""
    db.run(_NO_TRIGGERS)
    pairs = list(zip(db.run(_TREES, (table,)), db.run(_TREES, ("twin",)), strict=True))
    db.run("PRAGMA writable_schema = ON")
    try:
        for one, other in pairs:
            for (name, _, _), (_, _, root) in ((one, other), (other, one)):
                db.run("UPDATE sqlite_schema SET rootpage = ? WHERE name = ? AND rootpage", (root, name))
        db.run(f"PRAGMA schema_version = {db.value('PRAGMA schema_version') + 1}")  # For the other connections.
    finally:
        db.run("PRAGMA writable_schema = RESET")


def _drop_twin(db: Database) -> Iterator[None]:
    def steps() -> Iterator[None]:
        db.run(_NO_TRIGGERS)
        key = _key_of(db, "twin")
        while db.change(f"DELETE FROM twin WHERE ({key}) IN (SELECT {key} FROM twin LIMIT {_ROWS_AT_ONCE})"):
            yield
        db.run("DROP TABLE twin")

    return db.short_transactions(steps())


def _set_chunks_aside(db: Database) -> None:
    with db.transaction():
        create = re.sub('"?chunks"?', "new_chunks", db.run(_TREES, ("chunks",))[0][1], count=1)
        values = ", ".join(f"new.{name}" for name in _columns(db, "chunks"))
        db.run(_script("scrub.sql", create_new_chunks=create, new_values=values))


def _move_chunks(db: Database) -> Iterator[None]:
    """The new table takes the pages that the old one frees, so the file does not grow."""
    sql = """SELECT max(id) FROM (
        SELECT id, sum(size) OVER (ORDER BY id) - size AS before
        FROM (SELECT rowid AS id, length(data) AS size FROM old_chunks ORDER BY rowid LIMIT ?)) WHERE before < ?"""

    def steps() -> Iterator[None]:
        while (last := db.value(sql, (_ROWS_AT_ONCE, _BYTES_AT_ONCE))) is not None:
            db.run("INSERT INTO new_chunks SELECT * FROM old_chunks WHERE rowid <= ?", (last,))
            db.run("DELETE FROM old_chunks WHERE rowid <= ?", (last,))
            yield
        db.run("DROP VIEW chunks; DROP TABLE old_chunks; ALTER TABLE new_chunks RENAME TO chunks")

    return db.short_transactions(steps())
