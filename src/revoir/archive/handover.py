"""Passing an open archive to a child process, which cannot ask for a passphrase."""

from functools import cache
from pathlib import Path

from revoir.archive.archive import Archive
from revoir.archive.database import BRIEF_BUSY_MS
from revoir.archive.keys import Key
from revoir.archive.passphrase import hold


def handed_over(archive: Archive) -> object:
    """A reducer for `pickle`. The child opens the archive once, and keeps it open."""
    return _opened, (str(archive.database.path), archive.database.key)


@cache
def _opened(path: str, key: Key | None) -> Archive:
    Path(path).stat()  # If it has been moved, no new one is made in its place.
    if key:
        hold(key)
    return Archive.open(Path(path), BRIEF_BUSY_MS)
