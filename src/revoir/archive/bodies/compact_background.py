"""Compacting, and bringing the sums of space up to date, beside the recorder and the manager."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain

from revoir.archive.archive import Archive
from revoir.archive.bodies.compact import Compactor
from revoir.archive.db.database import BRIEF_BUSY_MS
from revoir.archive.pace import Pace
from revoir.archive.statistics.sums import is_worth_catching_up, summing_steps
from revoir.model.errors import ArchiveBusyError, RevoirError
from revoir.model.moments import now

_POLL_SECONDS = 10.0
_SETTLED_MICROSECONDS = 30_000_000  # By then the page has loaded, and its first renderings have been replaced.
_REST_FOR_WORK = 4  # So at most a fifth of one core.
_AFTER_FAILURE_SECONDS = 60.0

Steps = Callable[[], Iterator[None]]


@contextmanager
def compacting(archive: Archive, first: Steps = lambda: iter(())) -> Iterator[None]:
    """`first` gives other work to do at the same pace, before each round."""
    stop = threading.Event()
    thread = threading.Thread(target=_run, args=(archive, first, stop), name="compactor", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _run(archive: Archive, first: Steps, stop: threading.Event) -> None:
    pace = Pace(archive, stop)
    while not stop.wait(_POLL_SECONDS):
        try:
            if pace.may_begin():
                _work(archive, first, pace, stop)
        except ArchiveBusyError:
            continue  # The body is still queued.
        except (RevoirError, OSError) as error:
            logging.getLogger("revoir.archive").warning("Compacting will be tried again: %s", error)
            stop.wait(_AFTER_FAILURE_SECONDS)


def _work(archive: Archive, first: Steps, pace: Pace, stop: threading.Event) -> None:
    archive.database.connection.set_busy_timeout(BRIEF_BUSY_MS)
    started = time.thread_time()
    for _ in chain(first(), _steps(archive)):
        if stop.wait((time.thread_time() - started) * _REST_FOR_WORK) or not pace.may_go_on():
            return
        started = time.thread_time()


def _steps(archive: Archive) -> Iterator[None]:
    """The sums do not wait for the end of a long queue."""
    compacting_steps = Compactor(archive).steps(added_before=now() - _SETTLED_MICROSECONDS)
    for _ in chain([None], compacting_steps):
        yield
        if is_worth_catching_up(archive.database):
            yield from summing_steps(archive.database)
