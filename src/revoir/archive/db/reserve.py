"""Disk space that is set aside in a file, and lent when there is no other.

SQLite needs room even to read, for the index of its write-ahead log, and every deletion passes through that log.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from revoir.model import limits

OPENING_BYTES = 128 * limits.KIB
_MOST_BYTES = 16 * limits.MIB


class Reserve:
    """Never raises: work is tried with or without it."""

    def __init__(self, archive_path: Path) -> None:
        self._archive_path = archive_path
        self._path = archive_path.parent.with_name("reserve")

    @contextmanager
    def lending(self, wanted_free: int) -> Iterator[None]:
        """Gives up what it can of the room that the disk lacks. Afterwards it takes that back, and grows if it may."""
        before = _size(self._path)
        lent = min(before, max(wanted_free - self._free(), 0))
        if lent:
            with suppress(OSError):
                os.truncate(self._path, before - lent)
        try:
            yield
        finally:
            if lent:
                self._grow_to(before)
            self.top_up()

    def top_up(self) -> None:
        """No transaction needs much more than the archive's own size."""
        wanted = min(_size(self._archive_path) + OPENING_BYTES, _MOST_BYTES)
        if _size(self._path) < wanted and self._free() > limits.DISK_RESERVE_BYTES + wanted:
            self._grow_to(wanted)

    def _free(self) -> int:
        try:
            return shutil.disk_usage(self._archive_path.parent).free
        except OSError:  # The user has been removed.
            return 0

    def _grow_to(self, size: int) -> None:
        with suppress(OSError):
            self._path.touch(0o600)
            with self._path.open("r+b", buffering=0) as file:
                # Random, because a file system that compresses would set no room aside for zeros.
                file.write(os.urandom(max(size - file.seek(0, os.SEEK_END), 0)))


def spare_bytes(archive_path: Path) -> int:
    """What may still be written before the reserve is touched. Below 0, nothing that runs unasked may write."""
    return shutil.disk_usage(archive_path).free - limits.DISK_RESERVE_BYTES


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0
