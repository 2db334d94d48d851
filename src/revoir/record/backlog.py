"""Which bytes of an open stream are to be stored now, so that a crash loses none older than a second. Free of I/O."""

import re

from revoir.model import limits
from revoir.model.gaps import Cause, Gap

PAUSED = Gap(Cause.PAUSED)

_WAITING_SECONDS = 0.3  # Most answers have ended by then, and are written only once.
# The privacy filter knows an answer that holds sign-in tokens only once it is whole.
_TOKEN_NAME = re.compile(rb"(?:access|refresh|id|oauth)_?token", re.IGNORECASE)
_LONGEST_NAME = len("refresh_token")


class Backlog:
    def __init__(self) -> None:
        self.taken = 0
        self._data = bytearray()
        self._since = 0.0
        self._last_taken = b""
        self._is_closed = False

    def add(self, data: bytes, moment: float) -> None:
        if not self._is_closed:
            self._since = self._since if self._data else moment
            self._data += data[: limits.OPEN_STREAM_BYTES - self.taken - len(self._data)]

    def close(self) -> None:
        self._is_closed = True
        self._data.clear()

    def take(self, moment: float, *, is_event_stream: bool) -> tuple[int, bytes] | None:
        """The offset and the bytes, if any are due."""
        if not self._data or moment - self._since < _WAITING_SECONDS:
            return None
        offset, data = self.taken, bytes(self._data)
        if not is_event_stream and _TOKEN_NAME.search(self._last_taken + data):
            self.close()
            return None
        self._last_taken = (self._last_taken + data[-_LONGEST_NAME:])[-_LONGEST_NAME:]
        self.taken += len(data)
        self._data.clear()
        return offset, data
