"""Which bytes of an open stream are to be stored now, so that a crash loses none older than a second. Free of I/O."""

from revoir.model import limits
from revoir.model.gaps import BodyLimitError, Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.encodings import OpenDecoder
from revoir.model.text import human_size

PAUSED = Gap(Cause.PAUSED)

_WAITING_SECONDS = 0.3  # Most answers have ended by then, and are written only once.


class Backlog:
    def __init__(self, content_encoding: str | None = None) -> None:
        self.taken = 0
        self._decoder = OpenDecoder(content_encoding)
        self._data = bytearray()
        self._since = 0.0
        self._is_closed = False

    def add(self, data: bytes, moment: float) -> None:
        if not self._is_closed:
            self._since = self._since if self._data else moment
            self._data += data[: limits.OPEN_STREAM_BYTES - self.taken - len(self._data)]

    def close(self) -> None:
        self._is_closed = True
        self._data.clear()

    def take(self, moment: float) -> tuple[int, bytes] | None:
        """The offset and the bytes, if any are due."""
        if not self._data or moment - self._since < _WAITING_SECONDS:
            return None
        offset, data = self.taken, bytearray()
        for piece in self._decoder.feed(bytes(self._data)):
            data += piece[: limits.OPEN_STREAM_BYTES - offset - len(data)]
            if offset + len(data) == limits.OPEN_STREAM_BYTES:
                break
        self.taken += len(data)
        self._data.clear()
        return (offset, bytes(data)) if data else None


def add_piece(data: bytes, body: Body, backlog: Backlog, limit: int, moment: float) -> None:
    if body.size + len(data) > limit:
        raise BodyLimitError(Cause.OVER_STREAM_LIMIT, human_size(limit))
    body.write(data)
    backlog.add(data, moment)
