"""Indexing beside the recorder and the manager."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from revoir.archive.archive import Archive
from revoir.archive.db.database import BRIEF_BUSY_MS
from revoir.archive.pace import Pace
from revoir.archive.removal.forget import forgetting_steps
from revoir.model.errors import ArchiveBusyError, FileDamageError, RevoirError
from revoir.search.extractor import Extractor
from revoir.search.indexer import Indexer, rebuilding
from revoir.upkeep.salvaging import Salvager

_POLL_SECONDS = 1.0
_BETWEEN_STEPS_SECONDS = 0.005  # Lets a writer that waits for the lock have it.
_AFTER_FAILURE_SECONDS = 60.0

Work = Callable[[Callable[[], bool]], None]  # It is given a test of whether it may go on.


@contextmanager
def indexing(archive: Archive, then: Work = lambda _: None) -> Iterator[None]:
    """`then` is other work to do at the same pace, after each round."""
    stop, extractor = threading.Event(), Extractor()
    thread = threading.Thread(target=_run, args=(archive, extractor, then, stop), name="indexer", daemon=True)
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


def _salvage(salvager: Salvager, stop: threading.Event) -> None:
    try:
        salvager.run()
    except (RevoirError, OSError) as error:
        logging.getLogger("revoir.search").warning("Indexing will be tried again: %s", error)
        stop.wait(_AFTER_FAILURE_SECONDS)


def _run(archive: Archive, extractor: Extractor, then: Work, stop: threading.Event) -> None:
    _finish_interrupted_forget(archive, stop)
    archive.database.connection.set_busy_timeout(BRIEF_BUSY_MS)
    indexer, pace = Indexer(archive, extractor), Pace(archive, stop)
    salvager = Salvager(archive.database.path, logging.getLogger("revoir.search").warning)

    with closing(extractor):
        while not stop.wait(_POLL_SECONDS):
            try:
                if pace.may_begin():
                    rebuilding(archive, lambda: indexer.work(pace.may_go_on))
                    if pace.may_begin():
                        then(pace.may_go_on)
            except FileDamageError:
                _salvage(salvager, stop)
            except ArchiveBusyError:
                continue  # The job is still queued.
            except (RevoirError, OSError) as error:
                if not stop.is_set():
                    logging.getLogger("revoir.search").warning("Indexing will be tried again: %s", error)
                stop.wait(_AFTER_FAILURE_SECONDS)
