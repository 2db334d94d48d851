"""When background work gives way: to a burst of recording, which needs the write lock, and to a disk with no room."""

import threading
from time import monotonic

from revoir.archive.archive import Archive
from revoir.archive.db.disk import spare_bytes
from revoir.archive.fulltext.index import SearchIndex

_SLICE_SECONDS = 0.04
_BURST_JOBS_A_SECOND = 500  # No person reads so fast.


class Pace:
    def __init__(self, archive: Archive, stop: threading.Event) -> None:
        self._archive, self._stop = archive, stop
        self._index = SearchIndex(archive.database)
        self._newest_job = 0
        self._looked_at = monotonic()

    def may_begin(self) -> bool:
        """Judges by what has been queued for the index since the last look."""
        known, self._newest_job = self._newest_job, max(self._newest_job, self._index.last_job_id())
        since, self._looked_at = self._looked_at, monotonic()
        is_burst = self._newest_job - known >= _BURST_JOBS_A_SECOND * max(self._looked_at - since, _SLICE_SECONDS)
        return not (is_burst or self._stop.is_set() or spare_bytes(self._archive) < 0)

    def may_go_on(self) -> bool:
        """Looks up after each slice of work."""
        return not self._stop.is_set() if monotonic() < self._looked_at + _SLICE_SECONDS else self.may_begin()
