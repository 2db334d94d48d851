"""The other end of `BurstWriter`."""

from collections.abc import Iterator
from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.model.errors import NotStoredError, RevoirError
from revoir.model.http.body import Body
from revoir.record.intake.writes import Apply
from revoir.system.child import confine, serve


class Batch(NamedTuple):
    archive: Archive
    writes: list[Apply]


class SentBody(Body):
    """A body of one chunk. Its bytes are left out if the archive held them when it was sent."""

    def __init__(self, sha256: bytes, size: int, data: bytes | None) -> None:
        self._sha256, self.size, self._data = sha256, size, data

    @property
    def sha256(self) -> bytes:
        return self._sha256

    def chunks(self) -> Iterator[bytes]:
        if self._data is None:
            raise NotStoredError("that body is no longer in the archive.")
        yield self._data


def _stored(batch: Batch) -> bool:
    try:
        with batch.archive.write() as writer:
            for apply in batch.writes:
                apply(writer, None)
    except RevoirError:
        return False
    return True


if __name__ == "__main__":
    confine()
    serve(_stored)
