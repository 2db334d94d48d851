"""The SQLite file: opening it, its format version, and transactions."""

import os
import re
import shutil
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from importlib.resources import files
from pathlib import Path
from typing import Any

import apsw

from revoir.archive.crypto.keys import connect, give_key
from revoir.archive.crypto.passphrase import find_key
from revoir.archive.db import presence, use_lock
from revoir.archive.db.conditions import add_functions
from revoir.archive.db.migrations import FORMAT_VERSION, OLDEST_FORMAT, migrate_to
from revoir.archive.db.overlay import Overlay, files_of
from revoir.archive.db.presence import is_read_only
from revoir.archive.db.reserve import OPENING_BYTES, Reserve
from revoir.archive.db.write_lock import LOCKED, write_lock_of
from revoir.model import limits
from revoir.model.errors import ArchiveBusyError, ArchiveError, DamageError, FileDamageError, UnwritableError

APPLICATION_ID = int.from_bytes(b"Rvoi")
BUSY_MS = 10_000
BRIEF_BUSY_MS = 200  # For work that is tried again, or done elsewhere, if the archive is locked.
_UPGRADE_BUSY_MS = 600_000
_NEW = ".new"
_REPAIR = "`revoir verify --repair` salvages what it holds."
_NO_ROOM_BYTES = 64 * 1024
_TURN_SECONDS = 0.05
_WRITING = re.compile(r"\s*(INSERT|UPDATE|DELETE|CREATE|DROP|REINDEX|PRAGMA incremental_vacuum)")
CHOSEN = "IN (SELECT value FROM json_each(?1))"  # The first binding is a JSON list.

Row = tuple[Any, ...]
Bindings = Sequence[Any] | Mapping[str, Any]


class _ThisThread(threading.local):
    connection: apsw.Connection
    is_urgent = False


class Database:
    """Usable from any thread: each gets its own connection. SQLite's failures come out as ArchiveError."""

    def __init__(self, path: Path, busy_ms: int = BUSY_MS) -> None:
        self.path = path
        self._busy_ms = busy_ms
        self._local = _ThisThread()
        self.write_lock = write_lock_of(path.resolve())
        self._connections: weakref.WeakSet[apsw.Connection] = weakref.WeakSet()
        self._held = ExitStack()
        self._overlay: Overlay | None = None
        self._refuses_writes = False
        self.is_read_only = is_read_only(path)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                if not self.is_read_only:
                    self._held.enter_context(Reserve(path).lending(OPENING_BYTES))
                    self._held.callback(use_lock.share(path, max(busy_ms, BUSY_MS)).close)
                if presence.is_new(path):
                    _create(path)
                self.key = find_key(path, max(busy_ms, BUSY_MS))
            except apsw.Error as error:
                raise explained(self.path, error) from None
            self._prepare()
            presence.mark(path, self.key.salt if self.key else None)
            on_failure.pop_all()

    def close(self) -> None:
        for connection in list(self._connections):
            connection.close(force=True)
        self._held.close()

    def refuse_writes(self) -> None:
        """Before any other thread uses it."""
        self._refuses_writes = True
        self.run("PRAGMA query_only = ON")

    @property
    def connection(self) -> apsw.Connection:
        try:
            connection: apsw.Connection = self._local.connection
        except AttributeError:
            connection = self._local.connection = self._connect()
            self._connections.add(connection)
        return connection

    def run(self, sql: str, bindings: Bindings = ()) -> list[Row]:
        try:
            if not self.connection.in_transaction and _WRITING.match(sql):
                with self.turn():
                    return self.connection.execute(sql, bindings).fetchall()
            return self.connection.execute(sql, bindings).fetchall()
        except (apsw.Error, UnicodeDecodeError) as error:
            raise explained(self.path, error) from None

    def rows(self, sql: str, bindings: Bindings = ()) -> Iterator[Row]:
        """For results that may be long. Read them on one thread."""
        try:
            yield from self.connection.execute(sql, bindings)
        except (apsw.Error, UnicodeDecodeError) as error:
            raise explained(self.path, error) from None

    def row(self, sql: str, bindings: Bindings = ()) -> Row | None:
        found = self.run(sql, bindings)
        return found[0] if found else None

    def value(self, sql: str, bindings: Bindings = ()) -> Any:
        found = self.run(sql, bindings)
        return found[0][0] if found else None

    def insert(self, sql: str, bindings: Bindings = ()) -> int:
        self.run(sql, bindings)
        return self.connection.last_insert_rowid()

    def change(self, sql: str, bindings: Bindings = ()) -> int:
        """How many rows it changed. That is quicker to learn this way than by RETURNING."""
        self.run(sql, bindings)
        return self.connection.changes()

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        """All or nothing; without `write`, one consistent view for reading."""
        with self.turn() if write else nullcontext():
            self.run("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self.run("COMMIT")
            finally:
                if self.connection.in_transaction:
                    self.run("ROLLBACK")

    def short_transactions(self, steps: Iterable[object]) -> Iterator[None]:
        """Takes the steps inside transactions, as many in each as fit into a moment. Yields between those."""
        remaining, has_more = iter(steps), True
        while has_more:
            with self.transaction():
                until = time.monotonic() + _TURN_SECONDS
                has_more = any(time.monotonic() > until for _ in remaining)
            yield

    def turn(self) -> AbstractContextManager[None]:
        """Keeps this process's other writers waiting."""
        return self.write_lock.turn(self, self.value("PRAGMA busy_timeout") / 1000, is_urgent=self._local.is_urgent)

    def go_first(self) -> None:
        """From now on this thread has the next turn whenever it asks. It is for the thread that records."""
        self._local.is_urgent = True

    @contextmanager
    def waiting_at_most(self, busy_ms: int) -> Iterator[None]:
        """For another program's lock, on this thread."""
        before = self.value("PRAGMA busy_timeout")
        self.connection.set_busy_timeout(min(before, busy_ms))
        try:
            yield
        finally:
            self.connection.set_busy_timeout(before)

    def _connect(self) -> apsw.Connection:
        if self._overlay:
            connection = self._overlay.connect()
            give_key(connection, self.key)
            connection.execute("PRAGMA journal_mode = MEMORY; PRAGMA query_only = ON").fetchall()
        else:
            connection = connect(self.path, self.key)
        connection.set_busy_timeout(self._busy_ms)
        # Otherwise SQLite compiles many statements anew whenever their bindings change, such as any with `LIMIT ?`.
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
        add_functions(connection)
        connection.execute(
            "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
            "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 16777216;"
            "PRAGMA checkpoint_fullfsync = ON"  # On macOS, a plain fsync leaves the data in the drive's cache.
        ).fetchall()
        if self._refuses_writes:
            connection.pragma("query_only", True)
        return connection

    def _prepare(self) -> None:
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            if self.value("SELECT 1 FROM sqlite_schema WHERE name = 'visit_bodies'"):
                raise explained(self.path, apsw.CorruptError("its header has been altered"))
            raise ArchiveError(f"{self.path} is not a Revoir archive.")
        if (found := self.value("PRAGMA user_version")) > FORMAT_VERSION:
            raise newer_format(self.path, found)
        if found < OLDEST_FORMAT:
            raise ArchiveError(f"{self.path} has format version {found}, which no released Revoir wrote.")
        if found < FORMAT_VERSION:
            self._upgrade()

    def _upgrade(self) -> None:
        for version in range(OLDEST_FORMAT + 1, FORMAT_VERSION + 1):
            with self.upgrading(), self.transaction():
                if self.value("PRAGMA user_version") < version:  # Unless another process came first.
                    migrate_to(version, self.connection)

    @contextmanager
    def upgrading(self) -> Iterator[None]:
        """While opening. It waits for another process's upgrade, and a read-only archive changes in memory only."""
        try:
            if self.is_read_only and not self._overlay:
                self._open_overlay()
            self.connection.set_busy_timeout(_UPGRADE_BUSY_MS)
            self.connection.pragma("query_only", False)
            try:
                with self.borrowing_room():
                    yield
            finally:
                self.connection.pragma("query_only", self.is_read_only)
                self.connection.set_busy_timeout(self._busy_ms)
        except (apsw.Error, UnwritableError) as error:
            if isinstance(cause := explained(self.path, error), UnwritableError):
                raise UnwritableError(f"{cause} The archive needs a little room, once, to be upgraded.") from None
            raise cause from None

    @contextmanager
    def borrowing_room(self) -> Iterator[None]:
        """For what must work on a full disk: upgrading, without which nothing could be purged, and forgetting."""
        if self.is_read_only or shutil.disk_usage(self.path.parent).free >= limits.DISK_RESERVE_BYTES:
            yield
            return
        pages = self.value("PRAGMA wal_autocheckpoint")
        with Reserve(self.path).lending(limits.DISK_RESERVE_BYTES):
            self.run("PRAGMA wal_autocheckpoint = 1")
            try:
                yield
            finally:
                self.connection.set_busy_timeout(self._busy_ms)
                self.run(f"PRAGMA wal_autocheckpoint = {pages}; PRAGMA wal_checkpoint(TRUNCATE)")

    def _open_overlay(self) -> None:
        self.connection.close()
        del self._local.connection
        originals = {suffix: file.open("rb") for suffix, file in files_of(self.path).items()}
        self._overlay = self._held.enter_context(closing(Overlay(originals)))
        with closing(self._overlay.connect()) as first:
            give_key(first, self.key)
            # This takes in the WAL, which connections could otherwise share only through a real file.
            first.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY").fetchall()


def run_to_end(steps: Iterable[object]) -> None:
    for _ in steps:
        pass


def create_schema(connection: apsw.Connection) -> None:
    connection.pragma("auto_vacuum", "INCREMENTAL")
    with connection:
        connection.execute(files(__package__).joinpath("schema.sql").read_text("utf-8")).fetchall()
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}")


def _create(path: Path) -> None:
    """It gets its name once it is complete, so an empty file under that name is always damage."""
    from filelock import FileLock  # Slow to import, and needed once.

    with FileLock(path.parent.with_name("lock"), mode=0o600):
        if not path.exists():
            use_lock.remove_draft(path, _NEW)
            draft = use_lock.draft_of(path, _NEW)
            draft.touch(0o600)  # SQLite gives its other files the mode of this one.
            with closing(connect(draft, None)) as connection:
                create_schema(connection)
                connection.execute("INSERT INTO meta VALUES ('digest_key', ?)", (os.urandom(32),))
                connection.pragma("journal_mode", "WAL")
            draft.rename(path.resolve())


def newer_format(path: Path, version: int) -> ArchiveError:
    return ArchiveError(
        f"{path} has format version {version}, which is newer than this Revoir reads ({FORMAT_VERSION}). "
        "Upgrade Revoir to open it."
    )


def explained(path: Path, error: Exception) -> Exception:
    match error:
        case apsw.BusyError() | apsw.LockedError():
            return ArchiveBusyError(LOCKED)
        case apsw.ReadOnlyError() if is_read_only(path):
            return UnwritableError(f"{path} is read-only. Copy the archive elsewhere to change it.")
        case apsw.FullError():
            return UnwritableError(f"the disk that holds {path} is full.")
        case apsw.IOError() | apsw.CantOpenError() if shutil.disk_usage(path.parent).free < _NO_ROOM_BYTES:
            return UnwritableError(f"the disk that holds {path} is full.")  # Too full for the WAL's index.
        case apsw.ConnectionClosedError() | apsw.CursorClosedError():
            return ArchiveError("the archive has been closed. Read its results inside the `with` block.")
        case apsw.NotADBError():
            return FileDamageError(f"{path} is not a Revoir archive, or its start is damaged. {_REPAIR}")
        case apsw.CorruptError() if getattr(error, "extendedresult", 0) == apsw.SQLITE_CORRUPT_VTAB:
            return DamageError(f"the search index is damaged ({error}).")
        case apsw.CorruptError():
            return FileDamageError(f"{path} is damaged ({error}). {_REPAIR}")
        case UnicodeDecodeError():
            return FileDamageError(f"{path} is damaged (a text cannot be decoded). {_REPAIR}")
        case apsw.ReadOnlyError() | apsw.CantOpenError() | apsw.IOError() | apsw.PermissionsError():
            return ArchiveError(f"cannot write to {path}: {error}.")
    return error


def is_listed(table: str, column: str, index: str) -> str:
    """The last column of a query for `witnessed`."""
    return f"""EXISTS (SELECT 1 FROM {table} AS listed INDEXED BY {index}
        WHERE listed.{column} = {table}.{column} AND listed.id = {table}.id)"""


def witnessed(db: Database, sql: str, bindings: Bindings) -> list[Row]:
    """An index vouches for each row. One that was altered on the disk could name another page's content."""
    rows = db.run(sql, bindings)
    if not all(row[-1] for row in rows):
        raise FileDamageError(f"{db.path} is damaged (a row has been altered). Run `revoir verify --repair`.")
    return [row[:-1] for row in rows]
