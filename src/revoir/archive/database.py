"""The SQLite file: opening it, its format version, and transactions."""

import os
import shutil
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import apsw

from revoir.archive import use
from revoir.archive.conditions import add_functions
from revoir.archive.keys import connect, give_key
from revoir.archive.migrations import FORMAT_VERSION, OLDEST_FORMAT, migrate_to
from revoir.archive.migrations.overlay import Overlay
from revoir.archive.passphrase import find_key
from revoir.archive.read_only import is_read_only
from revoir.archive.reserve import OPENING_BYTES, Reserve
from revoir.model.errors import ArchiveBusyError, ArchiveError, DamageError, UnwritableError

APPLICATION_ID = int.from_bytes(b"Rvoi")
BUSY_MS = 10_000
BRIEF_BUSY_MS = 200  # For work that is tried again, or done elsewhere, if the archive is locked.
_UPGRADE_BUSY_MS = 600_000
_NO_ROOM_BYTES = 64 * 1024

Row = tuple[Any, ...]
Bindings = Sequence[Any] | Mapping[str, Any]


class Database:
    """Usable from any thread: each gets its own connection. SQLite's failures come out as ArchiveError."""

    def __init__(self, path: Path, busy_ms: int = BUSY_MS) -> None:
        self.path = path
        self._busy_ms = busy_ms
        self._local = threading.local()
        self._connections: weakref.WeakSet[apsw.Connection] = weakref.WeakSet()
        self._held = ExitStack()
        self._overlay: Overlay | None = None
        self.is_read_only = is_read_only(path)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                if not self.is_read_only:
                    self._held.enter_context(Reserve(path).lending(OPENING_BYTES))
                    self._held.callback(use.share(path, max(busy_ms, BUSY_MS)).close)
                self.key = find_key(path, max(busy_ms, BUSY_MS))
            except apsw.Error as error:
                raise self._explained(error) from None
            self._prepare()
            on_failure.pop_all()

    def close(self) -> None:
        for connection in list(self._connections):
            connection.close(force=True)
        self._held.close()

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
            return self.connection.execute(sql, bindings).fetchall()
        except apsw.Error as error:
            raise self._explained(error) from None

    def rows(self, sql: str, bindings: Bindings = ()) -> Iterator[Row]:
        """For results that may be long. Read them on one thread."""
        try:
            yield from self.connection.execute(sql, bindings)
        except apsw.Error as error:
            raise self._explained(error) from None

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
        self.run("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            yield
            self.run("COMMIT")
        finally:
            if self.connection.in_transaction:
                self.run("ROLLBACK")

    def _connect(self) -> apsw.Connection:
        if not self.path.exists():
            # SQLite gives its other files the mode of this one. Opening a file in use here would drop its locks.
            self.path.touch(0o600)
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
            "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 16777216"
        ).fetchall()
        return connection

    def _prepare(self) -> None:
        if self._is_blank():
            from filelock import FileLock  # Slow to import, and needed once.

            # SQLite does not wait its turn to change the journal mode.
            with FileLock(self.path.parent.with_name("lock"), mode=0o600):
                if self._is_blank():
                    self._create()
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise ArchiveError(f"{self.path} is not a Revoir archive.")
        if (found := self.value("PRAGMA user_version")) > FORMAT_VERSION:
            raise ArchiveError(
                f"{self.path} has format version {found}, which is newer than this Revoir reads ({FORMAT_VERSION}). "
                "Upgrade Revoir to open it."
            )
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
                yield
            finally:
                self.connection.pragma("query_only", self.is_read_only)
                self.connection.set_busy_timeout(self._busy_ms)
        except apsw.Error as error:
            raise self._explained(error) from None

    def _open_overlay(self) -> None:
        self.connection.close()
        del self._local.connection
        self._overlay = self._held.enter_context(closing(Overlay(self.path)))
        with closing(self._overlay.connect()) as first:
            give_key(first, self.key)
            # This takes in the WAL, which connections could otherwise share only through a real file.
            first.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = MEMORY").fetchall()

    def _is_blank(self) -> bool:
        return not self.value("SELECT count(*) FROM sqlite_schema")

    def _create(self) -> None:
        self.run("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        with self.transaction():
            self.run(files(__package__).joinpath("schema.sql").read_text("utf-8"))
            self.run("INSERT INTO meta VALUES ('digest_key', ?)", (os.urandom(32),))
            self.run(f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}")

    def _explained(self, error: apsw.Error) -> Exception:
        match error:
            case apsw.BusyError() | apsw.LockedError():
                return ArchiveBusyError("the archive is locked by another program.")
            case apsw.ReadOnlyError() if self.is_read_only:
                return UnwritableError(f"{self.path} is read-only. Copy the archive elsewhere to change it.")
            case apsw.FullError():
                return UnwritableError(f"the disk that holds {self.path} is full.")
            case apsw.IOError() | apsw.CantOpenError() if shutil.disk_usage(self.path.parent).free < _NO_ROOM_BYTES:
                return UnwritableError(f"the disk that holds {self.path} is full.")  # Too full for the WAL's index.
            case apsw.NotADBError():
                return ArchiveError(f"{self.path} is not a Revoir archive, or its start is damaged.")
            case apsw.CorruptError():
                return DamageError(f"{self.path} is damaged ({error}). Run `revoir verify`.")
            case apsw.ReadOnlyError() | apsw.CantOpenError() | apsw.IOError() | apsw.PermissionsError():
                return ArchiveError(f"cannot write to {self.path}: {error}.")
        return error
