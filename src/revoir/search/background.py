"""Indexing beside the recorder and the manager."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from revoir.archive.archive import Archive
from revoir.archive.database import BRIEF_BUSY_MS
from revoir.archive.disk import spare_bytes
from revoir.archive.forget import forgetting_steps
from revoir.archive.search_index import SearchIndex
from revoir.model.errors import ArchiveBusyError, RevoirError
from revoir.search.extractor import Extractor
from revoir.search.indexer import Indexer, rebuilding

_POLL_SECONDS = 1.0
_BETWEEN_STEPS_SECONDS = 0.005  # Lets a writer that waits for the lock have it.
_SLICE_SECONDS = 0.04
_BURST_JOBS = 20  # Queued within one slice: no person reads so fast.
_AFTER_FAILURE_SECONDS = 60.0


@contextmanager
def indexing(archive: Archive) -> Iterator[None]:
    stop, extractor = threading.Event(), Extractor()
    thread = threading.Thread(target=_run, args=(archive, extractor, stop), name="indexer", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        extractor.interrupt()
        thread.join()


def _finish_interrupted_forget(archive: Archive, stop: threading.Event) -> None:
    try:
        for _ in forgetting_steps(archive, wait=False):
            if stop.wait(_BETWEEN_STEPS_SECONDS):
                return
    except (RevoirError, OSError) as error:
        logging.getLogger("revoir.search").warning("An interrupted forget is still not finished: %s", error)


class _Pace:
    """Looks up after each slice of work. A burst of recording ends the work until the next poll."""

    def __init__(self, archive: Archive, stop: threading.Event) -> None:
        self._archive, self._stop = archive, stop
        self._index = SearchIndex(archive.database)
        self._newest_job = 0
        self._look_at = 0.0

    def may_go_on(self) -> bool:
        if time.monotonic() < self._look_at:
            return not self._stop.is_set()
        if self._stop.is_set() or spare_bytes(self._archive) < 0:
            return False
        self._look_at = time.monotonic() + _SLICE_SECONDS
        return self.new_jobs() < _BURST_JOBS

    def new_jobs(self) -> int:
        """Since the last look."""
        known, self._newest_job = self._newest_job, max(self._newest_job, self._index.last_job_id())
        return self._newest_job - known


def _run(archive: Archive, extractor: Extractor, stop: threading.Event) -> None:
    _finish_interrupted_forget(archive, stop)
    archive.database.connection.set_busy_timeout(BRIEF_BUSY_MS)
    indexer, pace = Indexer(archive, extractor), _Pace(archive, stop)

    with closing(extractor):
        while not stop.wait(_POLL_SECONDS):
            try:
                if pace.new_jobs() < _BURST_JOBS * _POLL_SECONDS / _SLICE_SECONDS:
                    rebuilding(archive, lambda: indexer.work(pace.may_go_on))
            except ArchiveBusyError:
                continue  # The job is still queued.
            except (RevoirError, OSError) as error:
                if not stop.is_set():
                    logging.getLogger("revoir.search").warning("Indexing will be tried again: %s", error)
                stop.wait(_AFTER_FAILURE_SECONDS)
