"""Getting what was deleted out of the archive's files."""

from revoir.archive.archive import Archive

_PAGES_AT_ONCE = 2000


def release_space(archive: Archive) -> bool:
    """Gives free pages back to the file system and empties the WAL. False if a long read keeps the WAL in use."""
    db = archive.database
    for _ in range(0, db.value("PRAGMA freelist_count"), _PAGES_AT_ONCE):
        db.run(f"PRAGMA incremental_vacuum({_PAGES_AT_ONCE})")
    return not db.value("PRAGMA wal_checkpoint(TRUNCATE)")
