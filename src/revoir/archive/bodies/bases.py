"""Decoded bases, kept for the next delta that rests on them, so that most reads decode one frame and not a chain.

They are named by SHA-256, so no change to the archive can make one wrong. They would hide damage on the disk, so
whatever checks a body, or stores one against another, reads without them.
"""

import threading
from collections import OrderedDict

from zstandard import ZstdCompressionDict

from revoir.model import limits

_ROOM_BYTES = 16 * limits.MIB
_LARGEST_SHARE = 16
_TABLE_BYTES = 28_000  # What zstd adds to each.


class Bases:
    """For any threads. The least recently used go first."""

    def __init__(self, room_bytes: int = _ROOM_BYTES) -> None:
        self._room_bytes = room_bytes
        self._lock = threading.Lock()
        self._kept: OrderedDict[bytes, ZstdCompressionDict] = OrderedDict()
        self.kept_bytes = 0

    def get(self, sha256: bytes) -> ZstdCompressionDict | None:
        with self._lock:
            if base := self._kept.get(sha256):
                self._kept.move_to_end(sha256)
            return base

    def keep(self, sha256: bytes, base: ZstdCompressionDict) -> None:
        """Only one that has been used: zstd builds its tables at the first use, which two threads must not share."""
        with self._lock:
            if sha256 in self._kept or len(base) * _LARGEST_SHARE > self._room_bytes:
                return
            self._kept[sha256] = base
            self.kept_bytes += len(base) + _TABLE_BYTES
            while self.kept_bytes > self._room_bytes:
                self.kept_bytes -= len(self._kept.popitem(last=False)[1]) + _TABLE_BYTES

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self.kept_bytes = 0


NO_BASES = Bases(0)
