"""The one thread in a process that writes what is recorded.

Rules: callers never wait. Work is stored in order, in short transactions; a large body goes in between them, a chunk
at a time. While the archive refuses writes, work waits in a queue of bounded size and the user is told. While there
is no room, on the disk or within the quota, new work is turned away. A fault in one value loses that value alone,
and no fault ends the thread.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from revoir.archive.archive import Archive
from revoir.archive.removal.forget import is_forgetting
from revoir.home.error_log import ErrorLog
from revoir.home.status import RecordingStatus
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import ArchiveBusyError, ArchiveError, DamageError, FileDamageError
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.text import printable
from revoir.record.burst import BurstWriter
from revoir.record.intake.quota import NoRoomError, Room
from revoir.record.intake.writes import Write
from revoir.record.privacy.late_secrets import LateSecrets
from revoir.upkeep.salvaging import Salvager

_GATHER_SECONDS = 0.05
_RETRY_SECONDS = 0.5
_IDLE_SECONDS = 1
_CLOSING_SECONDS = 10
_FORGETTING_SECONDS = 900  # It holds the lock while it rewrites a table, which in a large archive takes minutes.
_AWAITED_SECONDS = 5
_BATCH_JOBS = 500
_BATCH_BYTES = 16 * limits.MIB
_BEHIND_BYTES = 4 * _BATCH_BYTES  # A writer that keeps up holds two batches: one being stored, one gathering.
_JOB_BYTES = 2 * limits.KIB


@dataclass(eq=False, slots=True)
class _Job:
    prepare: Callable[[], Write | None] | None
    size: int
    write: Write | None = None
    staging: Iterator[int] | None = None
    submitted: float = field(default_factory=time.monotonic)
    is_done: bool = False


def _fault(error: Exception) -> str:
    """Only the type is given: the message could quote a private URL."""
    cause = "damage to the archive" if isinstance(error, DamageError) else "a fault in Revoir"
    return f"{cause} ({type(error).__name__})."


def never_failing(notify: Callable[[str], None]) -> Callable[[str], None]:
    """Whoever was listening may have gone, as when standard error is a closed pipe."""

    def tell(message: str) -> None:
        with suppress(Exception):
            notify(message)

    return tell


class WriterThread:
    def __init__(
        self, archive: Archive, user: User, notify: Callable[[str], None], room: Room, late_secrets: LateSecrets
    ) -> None:
        self._late_secrets = late_secrets
        self.lost = 0
        self._room = room
        self._archive = archive
        self._burst = BurstWriter(archive)
        self._salvager = Salvager(archive.database.path, self.report_error)
        self._notify = notify
        self._status = RecordingStatus(user)
        self._log = ErrorLog(user)
        self._unlogged: deque[str] = deque(maxlen=_BATCH_JOBS)
        self._changed = threading.Condition()
        self._jobs: deque[_Job] = deque()
        self._large: deque[_Job] = deque()
        self._queued_bytes = 0
        self._problems: dict[str, str | None] = dict.fromkeys(("settings", "room", "archive", "queue"))
        self._problems["room"] = room.problem()
        self._announced: str | None = None
        self._failures = 0
        self._has_swept = False
        self._give_up_at: float | None = None
        self._thread = threading.Thread(target=self._run, name="revoir-writer", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        return next(filter(None, self._problems.values()), None)

    @property
    def is_idle(self) -> bool:
        return not self._queued_bytes

    @property
    def is_behind(self) -> bool:
        return self._queued_bytes > _BEHIND_BYTES and not (self._problems["archive"] or self._problems["room"])

    def report_settings(self, problem: str | None) -> None:
        if problem != self._problems["settings"]:
            with self._changed:
                self._problems["settings"] = problem
                self._changed.notify_all()

    def report_error(self, message: str) -> None:
        """Tells the user at once. This thread writes it to the log, so that the caller waits for no disk."""
        with self._changed:
            self._unlogged.append(message)
            self._changed.notify_all()
        self._notify(message)

    def report_fault(self, error: Exception) -> None:
        self.report_error(f"One item was not recorded because of {_fault(error)}")

    def submit(self, prepare: Callable[[], Write | None], size: int = 0) -> None:
        with self._changed:
            if self._problems["room"]:
                self.lost += 1
                return
            if self._queued_bytes > limits.QUEUED_BYTES:
                self.lost += 1
                self._problems["queue"] = "the archive cannot keep up."
                return
            self._jobs.append(_Job(prepare, size + _JOB_BYTES))
            self._queued_bytes += size + _JOB_BYTES
            if len(self._jobs) == 1:
                self._changed.notify_all()

    def flush(self) -> None:
        with self._changed:
            failures = self._failures
            self._changed.wait_for(lambda: not self._queued_bytes or self._failures > failures + 1)

    def catch_up(self) -> None:
        """Unlike `flush`, this is held up neither by later work nor by work that is taking long."""
        with self._changed:
            for job in [*self._jobs.copy(), *self._large.copy()]:
                deadline = job.submitted + _AWAITED_SECONDS
                while not job.is_done and not self._problems["archive"] and time.monotonic() < deadline:
                    self._changed.wait(deadline - time.monotonic())

    def close(self) -> None:
        with self._changed:
            self._give_up_at = time.monotonic() + _CLOSING_SECONDS
            self._changed.notify_all()
        self._thread.join()
        self._burst.close()
        self._finish_sweeping()
        self._status.close()
        if self.lost:
            self.report_error(f"{self.lost:,} recorded items could not be stored. {self.problem or ''}".strip())
        self._log_errors()

    def _run(self) -> None:
        while self._wait_for_work():
            try:
                try:
                    self._work()
                except FileDamageError:
                    self._salvager.run()
                self._problems["archive"] = None
            except Exception as error:  # noqa: BLE001 - reported, and tried again
                self._problems["archive"] = str(error) if isinstance(error, ArchiveError | OSError) else _fault(error)
                if isinstance(error, NoRoomError):
                    self._problems["room"] = str(error)
                self._announce()
                if not self._wait_to_retry(error):
                    return
            self._announce()

    def _work(self) -> None:
        self._store_batch()
        self._store_some_of_a_large_body()
        if not self._has_swept:
            self._archive.bodies.sweep()
            self._has_swept = True
        self._tend_room()
        if not self._large:  # One that is half stored would be missed.
            with suppress(Exception):  # It is tried again, and reported if it still fails at the end.
                self._late_secrets.work_a_little()

    def _finish_sweeping(self) -> None:
        try:
            self._late_secrets.finish()
        except Exception as error:  # noqa: BLE001 - reported
            cause = str(error) if isinstance(error, ArchiveError | OSError) else _fault(error)
            self.report_error(f"Secrets that were learnt after their pages may not all be removed: {cause}")

    def _tend_room(self) -> None:
        with suppress(ArchiveBusyError):  # Both are tried again.
            self._room.purge_if_due()
            if not self._give_up_at:
                self._room.thin_a_little()
        self._problems["room"] = self._room.problem()

    def _wait_for_work(self) -> bool:
        with self._changed:
            self._changed.wait_for(
                lambda: self._queued_bytes or self._give_up_at or self._unlogged or self.problem != self._announced,
                _IDLE_SECONDS,
            )
            if self._give_up_at:
                return bool(self._queued_bytes)
        if len(self._jobs) < _BATCH_JOBS and self._queued_bytes < _BATCH_BYTES and not self._large:
            time.sleep(_GATHER_SECONDS)
        return True

    def _wait_to_retry(self, error: Exception) -> bool:
        extra_seconds = 0
        if self._give_up_at and isinstance(error, ArchiveBusyError):
            with suppress(ArchiveError):
                extra_seconds = _FORGETTING_SECONDS if is_forgetting(self._archive) else 0
        with self._changed:
            self._failures += 1
            self._changed.notify_all()
            if self._give_up_at and time.monotonic() > self._give_up_at + extra_seconds:
                self.lost += len(self._jobs) + len(self._large)
                return False
        time.sleep(_RETRY_SECONDS)
        return True

    def _announce(self) -> None:
        if (problem := self.problem) != self._announced:
            self._announced = problem
            self._status.set(problem and printable(problem))
            if problem:
                self.report_error(f"Recording has stopped: {problem}")
            else:
                self._notify("Recording has resumed.")
        self._log_errors()

    def _log_errors(self) -> None:
        if messages := [self._unlogged.popleft() for _ in range(len(self._unlogged))]:
            self._log.add(messages)

    def _store_batch(self) -> None:
        with self._changed:
            waiting = list(islice(self._jobs, _BATCH_JOBS))
        batch: list[_Job] = []
        room = _BATCH_BYTES
        for job in waiting:
            batch.append(job)
            if (room := room - job.size) < 0:
                break
        if batch:
            self._room.require(_BATCH_BYTES - room)
        for job in batch:
            self._prepare(job)
        large = [job for job in batch if job.write and job.write.body and job.write.body.size > CHUNK_BYTES]
        small = [job for job in batch if job not in large]
        self._store([job.write for job in small if job.write])
        self._large.extend(large)
        for _ in batch:
            self._jobs.popleft()
        self._done(small)

    def _prepare(self, job: _Job) -> None:
        prepare, job.prepare = job.prepare, None
        try:
            job.write = prepare() if prepare else job.write
        except Exception as error:
            if self._concerns_all(error):
                job.prepare = prepare
                raise
            self._lose(error)

    def _store(self, writes: list[Write]) -> None:
        try:
            if writes and not self._burst.stores(writes):
                self._commit(writes)
            for write in writes:
                write.stored()
        except Exception as error:
            if self._concerns_all(error):
                raise
            for write in writes:
                self._store_alone(write)

    def _concerns_all(self, error: Exception) -> bool:
        """Whether the archive refuses any write, as opposed to this one."""
        if isinstance(error, FileDamageError):
            return not self._salvager.has_just_succeeded
        return isinstance(error, ArchiveError) and not isinstance(error, DamageError)

    def _commit(self, writes: list[Write]) -> None:
        with self._archive.write() as writer:
            for write in writes:
                write.apply(writer, write.staged_id)

    def _store_alone(self, write: Write) -> None:
        try:
            self._commit([write])
            write.stored()
        except Exception as error:
            if self._concerns_all(error):
                raise
            self._lose(error, write)

    def _store_some_of_a_large_body(self) -> None:
        try:
            is_done = bool(self._large) and self._stage_one_chunk(self._large[0])
        except Exception as error:
            if self._concerns_all(error):
                raise
            self._lose(error, self._large[0].write)
            is_done = True
        if is_done:
            self._done([self._large.popleft()])

    def _stage_one_chunk(self, job: _Job) -> bool:
        """Whether that was the last."""
        assert job.write and job.write.body
        self._room.require(CHUNK_BYTES)
        if job.staging is None:
            self._archive.bodies.discard(job.write.staged_id)
            job.write.staged_id = None
        # A step that fails ends its generator, so the next try starts the body again.
        staging, job.staging = job.staging or self._archive.bodies.stage(job.write.body), None
        staged_id = None if self._archive.visits.was_deleted(job.write.visit_uid) else next(staging, None)
        job.staging = staging
        if staged_id is not None:
            job.write.staged_id = staged_id
            return False
        self._store_alone(job.write)
        return True

    def _done(self, jobs: list[_Job]) -> None:
        with self._changed:
            for job in jobs:
                job.is_done = True
                self._queued_bytes -= job.size
            if self._queued_bytes < limits.QUEUED_BYTES // 2:
                self._problems["queue"] = None
            self._changed.notify_all()

    def _lose(self, error: Exception, write: Write | None = None) -> None:
        self.lost += 1
        self.report_fault(error)
        if write and write.gap:
            with suppress(Exception):  # The loss has been reported.
                self._archive.bodies.discard(write.staged_id)
                self._commit([Write(write.gap())])
