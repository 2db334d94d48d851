"""The room that is left on the archive's disk."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from revoir.archive.archive import Archive
from revoir.archive.db.reserve import Reserve
from revoir.model import limits


def spare_bytes(archive: Archive) -> int:
    """What may still be written before the reserve is touched. Below 0, nothing that runs unasked may write."""
    return shutil.disk_usage(archive.database.path).free - limits.DISK_RESERVE_BYTES


@contextmanager
def sparing_room(archive: Archive) -> Iterator[None]:
    """For deleting on a disk that may be full. Give the free pages back within it, since they may not be zeroed.

    Zeroing a deleted body takes as much room in the write-ahead log as the body had.
    """
    database = archive.database
    if spare_bytes(archive) > database.path.stat().st_size:
        yield
        return
    pages = database.value("PRAGMA wal_autocheckpoint")
    with Reserve(database.path).lending(limits.DISK_RESERVE_BYTES):
        database.run("PRAGMA secure_delete = FAST; PRAGMA wal_autocheckpoint = 1")
        try:
            yield
        finally:
            database.run(f"PRAGMA secure_delete = ON; PRAGMA wal_autocheckpoint = {pages}")
