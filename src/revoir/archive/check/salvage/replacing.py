"""Putting a salvaged archive in the place of the damaged one.

If nobody has the archive open, the damaged file is renamed and the new one takes its name. A crash between the two
leaves the archive missing, which the next salvage puts right. Otherwise the damaged file is copied, and SQLite writes
the new one over it in a single transaction. Other programs wait for its lock, and then go on.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import apsw

from revoir.archive.check import damaged_copies
from revoir.archive.check.salvage.building import Salvage, build
from revoir.archive.check.salvage.trees import Trees
from revoir.archive.check.structure import faults
from revoir.archive.crypto.keys import Key, connect, is_plain, opens, salt_of
from revoir.archive.crypto.passphrase import find_key, key_that_fits
from revoir.archive.db import presence, use_lock
from revoir.archive.db.database import APPLICATION_ID, BUSY_MS, explained, newer_format
from revoir.archive.db.migrations import FORMAT_VERSION
from revoir.archive.db.presence import is_read_only
from revoir.model.errors import ArchiveBusyError, DamageError, PassphraseError, UnwritableError
from revoir.model.text import human_size
from revoir.system.files import force_to_disk

_COPIED_BYTES = 2**22
_UNREADABLE = (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, apsw.ReadOnlyError, UnicodeDecodeError)


def salvage(path: Path, *, may_begin_anew: bool = False) -> Salvage | None:
    """None if the file is sound. The damaged file is kept: see `damaged_copies`."""
    if is_read_only(path):
        raise UnwritableError(f"{path} is read-only. Copy the archive elsewhere to repair it.")
    presence.require_its_disk(path)
    with damaged_copies.salvage_lock(path), _workshop(path) as draft:
        try:
            if not path.exists() and not presence.was_there(path):
                return None
            key = _key(path, draft)
            if _has_bytes(path) and _is_sound(path, key):
                return None
            try:
                alone = use_lock.take_alone(path)
            except ArchiveBusyError:
                return _in_place(path, key, draft)
            with closing(alone):
                return _by_renaming(path, key, draft, may_begin_anew)
        except apsw.Error as error:
            raise explained(path, error) from None


def require_sound(path: Path) -> None:
    """Reads the whole file."""
    try:
        if _has_bytes(path) and not _is_sound(path, find_key(path, BUSY_MS)):
            raise apsw.CorruptError("a part of it has been altered")
    except apsw.Error as error:
        raise explained(path, error) from None


@contextmanager
def _workshop(path: Path) -> Iterator[Path]:
    """Gives the draft's path. It lies a folder deep, like any archive, so that its locks are its own."""
    folder = damaged_copies.workshop_of(path)
    _finish_renaming(path)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o700)
    (folder / "draft").mkdir()
    try:
        yield folder / "draft" / path.name
    finally:
        _finish_renaming(path)
        shutil.rmtree(folder)


def _size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _has_bytes(path: Path) -> bool:
    return _size_of(path) > 0


def _key(path: Path, draft: Path) -> Key | None:
    """If the first page is damaged, any other page can tell whether a passphrase is right."""

    def fits(key: Key) -> bool:
        if _has_bytes(path) and opens(path, key, BUSY_MS):
            return True
        with closing(Trees(path, key, draft.with_name("readable"))) as trees:
            return trees.has_any or not trees.pages

    if _has_bytes(path) and is_plain(path):
        return None
    own, marked = salt_of(path) if _has_bytes(path) else None, presence.marked_salt(path)
    if own and marked and own != marked:
        with suppress(PassphraseError):
            return key_that_fits(path, own, fits)
    return key_that_fits(path, salt, fits) if (salt := marked or own) else None


def _is_sound(path: Path, key: Key | None) -> bool:
    with closing(connect(path, key, apsw.SQLITE_OPEN_READONLY)) as connection:
        connection.set_busy_timeout(BUSY_MS)
        with suppress(*_UNREADABLE):
            is_ours = connection.pragma("application_id") == APPLICATION_ID
            if is_ours and (version := connection.pragma("user_version")) > FORMAT_VERSION:
                raise newer_format(path, version)
        return not any(faults(connection))


def _require_room(path: Path, copies: int) -> None:
    needed = copies * _size_of(path)
    if shutil.disk_usage(path.resolve().parent).free < needed:
        raise UnwritableError(f"{path} is damaged, and salvaging it needs {human_size(needed)} free on its disk.")


def _require_content(path: Path, salvaged: Salvage) -> None:
    if not salvaged.found_anything:
        raise DamageError(
            f"{path} is not a Revoir archive, or nothing of it can be read. Put a backup in its place, "
            "or run `revoir verify --repair` to set it aside and begin a new archive."
        )


def _by_renaming(path: Path, key: Key | None, draft: Path, may_begin_anew: bool) -> Salvage:
    real = path.resolve()
    _require_room(path, 2)
    size = _size_of(real)
    salvaged = build(real, key, draft)
    if _size_of(real) != size:  # It only seemed to be cut short.
        raise ArchiveBusyError(f"{path} is still being written, as by a copy from a backup. Try again afterwards.")
    if not may_begin_anew:
        _require_content(path, salvaged)
    force_to_disk(draft)
    draft.rename(_finished(path))
    if real.exists():
        real.rename(damaged_copies.new_name(path))
    presence.mark(path, key.salt if key else None)
    _finish_renaming(path)
    return salvaged


def _finished(path: Path) -> Path:
    return damaged_copies.workshop_of(path) / "finished"


def _finish_renaming(path: Path) -> None:
    real = path.resolve()
    if real.exists() or not _finished(path).exists():
        return
    kept = damaged_copies.kept(path)
    if _has_bytes(log := _log_of(real)):
        log.rename(_log_of(kept[-1] if kept else damaged_copies.new_name(path)))
    for stale in (log, real.with_name(f"{real.name}-shm")):
        stale.unlink(missing_ok=True)
    _finished(path).rename(real)
    force_to_disk(real.parent)


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _in_place(path: Path, key: Key | None, draft: Path) -> Salvage:
    _require_room(path, 3)
    try:
        with closing(_for_overwriting(path, key)) as live, closing(_for_overwriting(path, key)) as witness:
            live.execute("BEGIN IMMEDIATE")
            before = witness.pragma("data_version")
            _copy_out(path.resolve(), copy := draft.with_name("damaged"))
            _require_content(path, salvaged := build(copy, key, draft))
            with closing(connect(draft, key)) as source:
                live.execute("ROLLBACK")
                with live.backup("main", source, "main") as backup:
                    backup.step(0)  # This takes the lock again.
                    if witness.pragma("data_version") != before:
                        raise ArchiveBusyError("another program wrote to the archive during its salvage. Try again.")
                    _keep(copy, damaged_copies.new_name(path))
                    backup.step()
            with suppress(apsw.BusyError):
                live.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    except (*_UNREADABLE, apsw.CantOpenError):
        raise ArchiveBusyError(f"{path} is damaged, and cannot be salvaged while {use_lock.IN_USE}") from None
    return salvaged


def _for_overwriting(path: Path, key: Key | None) -> apsw.Connection:
    """SQLite reads a page before it overwrites it, and must not mind what it finds."""
    if not _has_bytes(path):
        raise apsw.CantOpenError
    connection = connect(path, key, is_checked=False)
    connection.set_busy_timeout(BUSY_MS)
    connection.pragma("writable_schema", True)
    return connection


def _copy_out(real: Path, copy: Path) -> None:
    """Read by SQLite, because closing a file of our own would drop this process's locks on it. With the key,
    it would give plain text."""
    size = real.stat().st_size
    with copy.open("wb") as file, closing(connect(real, None, apsw.SQLITE_OPEN_READONLY)) as keyless:
        for offset in range(0, size, _COPIED_BYTES):
            file.write(keyless.read("main", 0, offset, min(_COPIED_BYTES, size - offset))[1])
    if _has_bytes(_log_of(real)):
        shutil.copyfile(_log_of(real), _log_of(copy))


def _keep(copy: Path, name: Path) -> None:
    for file, kept in ((copy, name), (_log_of(copy), _log_of(name))):
        if file.exists():
            os.chmod(file, 0o600)
            force_to_disk(file)
            file.rename(kept)
