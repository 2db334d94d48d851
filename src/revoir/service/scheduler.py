"""Running the background work of every open archive, behind recording and never on its thread.

Each chore works from a queue in the archive, so it may be stopped at any step and loses nothing in a crash.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

from revoir.archive.db.database import BRIEF_BUSY_MS
from revoir.archive.db.reserve import spare_bytes
from revoir.home.error_log import ErrorLog
from revoir.model.errors import ArchiveBusyError, FileDamageError, RevoirError, cause_of
from revoir.protocol.calls import Job
from revoir.service.chores import CHORES, Chore, Turn
from revoir.upkeep.salvaging import Salvager

_THREADS = 8
_AFTER_FAILURE_SECONDS = 60.0


class Agenda:
    """One archive's chores. Each runs at most once at a time."""

    def __init__(self, job: Job, is_recording_hard: Callable[[], bool]) -> None:
        self._job, self._is_recording_hard = job, is_recording_hard
        self._log = ErrorLog(job.user)
        self._due = {chore: time.monotonic() + chore.every for chore in CHORES}
        self._running: dict[Chore, Future[None]] = {}
        self._closing = threading.Event()
        self._starting = threading.Lock()

    def standing_work(self) -> str | None:
        """What the user has scheduled, if anything."""
        with suppress(RevoirError, OSError):
            return next(filter(None, (chore.standing(self._job) for chore in CHORES)), None)
        return None

    def start_due_work(self, threads: ThreadPoolExecutor) -> None:
        with self._starting:
            for chore, due in self._due.items():
                if due <= time.monotonic() and not self._closing.is_set():
                    self._due[chore] = float("inf")
                    self._running[chore] = threads.submit(self._run, chore)

    def close(self) -> None:
        with self._starting:
            self._closing.set()
        for chore, running in self._running.items():
            if not running.done():
                chore.interrupt(self._job)
        wait(self._running.values())

    def _may_go_on(self) -> bool:
        return not (self._closing.is_set() or self._is_recording_hard() or spare_bytes(self._job.user.archive_path) < 0)

    def _run(self, chore: Chore) -> None:
        rest = chore.every
        try:
            try:
                with self._job.archive.waiting_at_most(BRIEF_BUSY_MS):
                    chore.work(self._job, Turn(self._may_go_on, self._closing.wait))
            except FileDamageError:
                Salvager(self._job.archive.path, lambda notice: self._log.add([notice])).run()
                rest = _AFTER_FAILURE_SECONDS
        except ArchiveBusyError:
            pass  # The work is still queued.
        except Exception as error:  # noqa: BLE001 - reported, and tried again
            rest = _AFTER_FAILURE_SECONDS
            if not self._closing.is_set():
                self._log.add([f"{chore.name} will be tried again: {cause_of(error)}"])
        finally:
            self._due[chore] = time.monotonic() + rest


class Scheduler:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(_THREADS, "chore")
        self._agendas: set[Agenda] = set()

    @contextmanager
    def agenda(self, job: Job, is_recording_hard: Callable[[], bool]) -> Iterator[Agenda]:
        self._agendas.add(agenda := Agenda(job, is_recording_hard))
        try:
            yield agenda
        finally:
            self._agendas.discard(agenda)
            agenda.close()

    def start_due_work(self) -> None:
        for agenda in list(self._agendas):
            agenda.start_due_work(self._threads)

    def close(self) -> None:
        self._threads.shutdown()
