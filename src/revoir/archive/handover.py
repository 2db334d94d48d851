"""Passing an open archive to a child process, which cannot ask for a passphrase."""

from functools import cache
from pathlib import Path

from revoir.archive.archive import Archive
from revoir.archive.bodies.bases import NO_BASES, Bases
from revoir.archive.crypto.keys import Key
from revoir.archive.crypto.passphrase import hold
from revoir.archive.db.database import BRIEF_BUSY_MS


def handed_over(archive: Archive) -> object:
    """A reducer for `pickle`. The child opens the archive once, and keeps it open, with bases if this one has them."""
    return _opened, (str(archive.database.path), archive.database.key, archive.bases is not NO_BASES)


@cache
def _opened(path: str, key: Key | None, keeps_bases: bool) -> Archive:
    Path(path).stat()  # If it has been moved, no new one is made in its place.
    if key:
        hold(key)
    return Archive.open(Path(path), BRIEF_BUSY_MS, Bases() if keeps_bases else NO_BASES)
