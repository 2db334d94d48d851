"""Encrypting an archive, and what others may ask about its encryption.

The archive is copied to a draft that is encrypted from its first byte. The draft is checked, forced to disk and
renamed over the archive. That rename is the commit: before it the old file is whole, and after it the new one.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from revoir.archive.archive import Archive
from revoir.archive.check import damaged_copies
from revoir.archive.crypto.keys import CIPHER, Key, connect, salt_of
from revoir.archive.crypto.passphrase import held_key, hold
from revoir.archive.db import presence, use_lock
from revoir.model.errors import ArchiveBusyError, ArchiveError, DamageError
from revoir.system.files import force_to_disk, move_over


def is_encrypted(path: Path) -> bool:
    """Needs no passphrase."""
    with _explained(path):
        return salt_of(path) is not None


def unlock(path: Path) -> Key | None:
    """The key, with its passphrase; None for a plain archive. Later opens in this process will not ask again."""
    with _explained(path):
        salt = salt_of(path)
    if not salt:
        return None
    if key := held_key(salt):
        return key
    with Archive.read(path) as archive:
        return archive.database.key


@contextmanager
def sole_use(path: Path) -> Iterator[None]:
    """Refuses if the archive is open anywhere, and keeps everyone else out."""
    with _explained(path), closing(use_lock.take_alone(path)):
        yield


def rewrite(path: Path, old: Key | None, new: Key) -> None:
    """Call it within `sole_use`."""
    real, draft = path.resolve(), use_lock.draft_of(path)
    try:
        draft.touch(0o600)
        with _explained(path):
            _copy(real, old, draft, new)
            _finish(draft, new)
        damaged_copies.remove(path)  # They can be read without the new passphrase.
        for suffix in ("-wal", "-shm"):  # Emptied by now, but they belong to the old file.
            real.with_name(real.name + suffix).unlink(missing_ok=True)
        move_over(draft, real)
        force_to_disk(real.parent)
        presence.mark(path, new.salt)
    finally:
        use_lock.remove_draft(path)
    hold(new)


def _copy(path: Path, old: Key | None, draft: Path, new: Key) -> None:
    with closing(connect(path, old, apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI)) as source:
        # The exclusive lock also finds programs other than Revoir.
        source.execute(
            "PRAGMA temp_store = MEMORY; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;"
            "PRAGMA wal_checkpoint(TRUNCATE)"
        ).fetchall()
        source.execute("VACUUM INTO ?", (f"{draft.as_uri()}?cipher={CIPHER}&key={new.raw}",))


def _finish(draft: Path, key: Key) -> None:
    with closing(connect(draft, key)) as copy:
        if copy.execute("PRAGMA temp_store = MEMORY; PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise apsw.CorruptError
        copy.pragma("journal_mode", "WAL")
    force_to_disk(draft)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """SQLite's own words are left out, because they may quote the draft's address, which holds the key."""
    try:
        yield
    except apsw.BusyError:
        raise ArchiveBusyError(use_lock.IN_USE) from None
    except (apsw.CorruptError, apsw.ConstraintError):
        raise DamageError(f"{path} is damaged, and was left as it was. Run `revoir verify --repair`.") from None
    except apsw.FullError:
        raise ArchiveError(f"the disk has no room for a second copy of {path}, which was left as it was.") from None
    except (apsw.IOError, apsw.CantOpenError, apsw.ReadOnlyError, apsw.PermissionsError):
        raise ArchiveError(f"cannot read or write in {path.parent}. The archive was left as it was.") from None
