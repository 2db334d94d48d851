"""The one thread that writes what is recorded into an archive, for all its sources.

Rules: recorders never wait. Work is stored in order, in short transactions; a large body goes in between them, a chunk
at a time. While the archive refuses writes, work waits, and each source bounds its own share. While there is no room,
on the disk or within the quota, new work is turned away. A fault in one value loses that value alone, and no fault
ends the thread.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from revoir.home.error_log import ErrorLog
from revoir.model import limits
from revoir.model.errors import ArchiveError, DamageError, FileDamageError, cause_of, fault_in
from revoir.model.http.body import CHUNK_BYTES
from revoir.protocol.calls import Job
from revoir.record.intake.quota import NoRoomError, Room
from revoir.record.intake.writes import Write
from revoir.upkeep.salvaging import Salvager

_BUSY_MS = 1000
_GATHER_SECONDS = 0.03
_RETRY_SECONDS = 0.5
_IDLE_SECONDS = 1
_CLOSING_SECONDS = 10
_BATCH_TASKS = 500
_BATCH_BYTES = 16 * limits.MIB
_PRESSING_TASKS = 25  # In one batch. Background work then waits a moment.
_PRESSED_SECONDS = 0.5
_TASK_BYTES = 2 * limits.KIB


@dataclass(eq=False, slots=True)
class Account:
    """One source's dealings with the writer, which calls `between_batches` when all that it has prepared is stored."""

    between_batches: Callable[[], None]
    done: deque[int] = field(default_factory=deque)
    lost: deque[None] = field(default_factory=deque)
    notices: deque[str] = field(default_factory=deque)
    waiting: int = 0
    is_awaited: bool = False  # Then no more of its work comes until this is stored.
    give_up_at: float | None = None


@dataclass(eq=False, slots=True)
class _Task:
    account: Account
    number: int | None
    prepare: Callable[[], Write | None] | None
    size: int
    write: Write | None = None
    staging: Iterator[int] | None = None


class WriterThread:
    def __init__(self, job: Job) -> None:
        self.refusals = 0
        self.room = job.one(Room)
        self._archive = job.archive
        self._salvager = Salvager(job.user.archive_path, self.report_error)
        self._log = ErrorLog(job.user)
        self._changed = threading.Condition()
        self._accounts: set[Account] = set()
        self._tasks: deque[_Task] = deque()
        self._large: deque[_Task] = deque()
        self._problems: dict[str, str | None] = {"room": self.room.problem(), "archive": None}
        self._pressed_until = 0.0
        self._has_swept = self._is_closed = False
        self._thread = threading.Thread(target=self._run, name="revoir-writer", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        return next(filter(None, self._problems.values()), None)

    @property
    def is_pressed(self) -> bool:
        return time.monotonic() < self._pressed_until

    def join(self, account: Account) -> bool:
        """Whether it is the only source."""
        with self._changed:
            self._accounts.add(account)
            self.room.listeners.add(account.notices.append)
            return len(self._accounts) == 1

    def leave(self, account: Account) -> None:
        """Waits until its work is stored, or the archive has refused that for some time."""
        with self._changed:
            account.give_up_at = account.give_up_at or time.monotonic() + _CLOSING_SECONDS
            self._changed.notify_all()
            self._changed.wait_for(lambda: account not in self._accounts)
        with suppress(ArchiveError, OSError):  # The chore tries again, but a short run ends before that is due.
            if not self._problems["archive"]:
                self.room.purge_if_due()
        self.room.listeners.discard(account.notices.append)

    def close(self) -> None:
        """After the last source has left."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        self._thread.join()

    def report_error(self, message: str, account: Account | None = None) -> None:
        self._log.add([message])
        if account:
            account.notices.append(message)
        else:
            self._tell_all(message)

    def _tell_all(self, message: str) -> None:
        for account in list(self._accounts):
            account.notices.append(message)

    def submit(
        self,
        account: Account,
        prepare: Callable[[], Write | None],
        size: int = 0,
        number: int | None = None,
        needs_room: bool = True,
    ) -> None:
        task = _Task(account, number, prepare, size + _TASK_BYTES)
        with self._changed:
            account.waiting += 1
            if needs_room and self._problems["room"]:
                account.lost.append(None)
                self._done([task])
                return
            self._tasks.append(task)
            if len(self._tasks) == 1:
                self._changed.notify_all()

    def store(self, account: Account, work: Sequence[Write | Callable[[], None]]) -> None:
        """For an import, which waits. Raises ArchiveError if any is lost, or if the archive refuses for some time."""
        with self._changed:
            account.is_awaited, self._pressed_until = True, time.monotonic() + _PRESSED_SECONDS
            account.waiting += len(work)
            for one in work:
                prepare, write = (None, one) if isinstance(one, Write) else (one, None)
                self._tasks.append(_Task(account, None, prepare, _TASK_BYTES, write))
            if work:
                self._changed.notify_all()
            worked_at = time.monotonic()
            while not self._changed.wait_for(lambda: not account.waiting, _RETRY_SECONDS):
                if not (problem := self._problems["archive"]):
                    worked_at = time.monotonic()
                elif time.monotonic() > worked_at + _CLOSING_SECONDS:
                    account.give_up_at = worked_at
                    raise ArchiveError(problem)
        if account.lost:
            raise ArchiveError(account.notices[-1] if account.notices else self.problem)

    def _run(self) -> None:
        while self._wait_for_work():
            try:
                try:
                    with self._archive.going_first(_BUSY_MS):
                        self._work()
                except FileDamageError:
                    self._salvager.run()
                self._problems["archive"] = None
                self._let_go(lambda account: not account.waiting)
            except Exception as error:  # noqa: BLE001 - reported, and tried again
                self._problems["archive"] = cause_of(error, ArchiveError)
                if isinstance(error, NoRoomError):
                    self._problems["room"] = str(error)
                self._wait_to_retry(error)

    def _work(self) -> None:
        if not self._has_swept:  # Only this thread stores large bodies, so any half of one was left by a crash.
            self._archive.bodies.sweep(older_than=0)
            self._has_swept = True
        self._store_batch()
        self._store_some_of_a_large_body()
        self._problems["room"] = self.room.problem()
        for account in [] if self._large else list(self._accounts):  # A body that is half stored would be missed.
            with suppress(Exception):  # It is tried again, and reported if it still fails at the end.
                account.between_batches()

    def _is_anyone_leaving(self) -> bool:
        return any(account.give_up_at for account in list(self._accounts))

    def _wait_for_work(self) -> bool:
        with self._changed:
            self._changed.wait_for(
                lambda: self._tasks or self._large or self._is_closed or self._is_anyone_leaving(), _IDLE_SECONDS
            )
        is_awaited = self._is_anyone_leaving() or (self._tasks and self._tasks[-1].account.is_awaited)
        if 0 < len(self._tasks) < _PRESSING_TASKS and not self._large and not is_awaited:
            time.sleep(_GATHER_SECONDS)
        return not self._is_closed

    def _wait_to_retry(self, error: Exception) -> None:
        self.refusals += 1
        late = time.monotonic()
        self._let_go(lambda account: not account.waiting or late > (account.give_up_at or late))
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed, _RETRY_SECONDS)

    def _let_go(self, is_due: Callable[[Account], bool]) -> None:
        """Of those that are leaving. What they still had waiting is never confirmed."""
        with self._changed:
            if leaving := {account for account in self._accounts if account.give_up_at and is_due(account)}:
                self._accounts -= leaving
                self._tasks = deque(task for task in self._tasks if task.account not in leaving)
                self._large = deque(task for task in self._large if task.account not in leaving)
                self._changed.notify_all()

    def _store_batch(self) -> None:
        with self._changed:
            waiting = list(islice(self._tasks, _BATCH_TASKS))
        batch: list[_Task] = []
        room = _BATCH_BYTES
        for task in waiting:
            batch.append(task)
            if (room := room - task.size) < 0:
                break
        if len(batch) >= _PRESSING_TASKS:
            self._pressed_until = time.monotonic() + _PRESSED_SECONDS
        if batch:
            self.room.require(_BATCH_BYTES - room)
        for task in batch:
            self._prepare(task)
        large = [task for task in batch if task.write and task.write.body and task.write.body.size > CHUNK_BYTES]
        small = [task for task in batch if task not in large]
        self._store([task for task in small if task.write])
        self._large.extend(large)
        for _ in batch:
            self._tasks.popleft()
        self._done(small)

    def _prepare(self, task: _Task) -> None:
        prepare, task.prepare = task.prepare, None
        try:
            task.write = prepare() if prepare else task.write
        except Exception as error:
            if self._concerns_all(error):
                task.prepare = prepare
                raise
            self._lose(error, task)

    def _store(self, tasks: list[_Task]) -> None:
        try:
            self._commit([task.write for task in tasks if task.write])
        except Exception as error:
            if self._concerns_all(error):
                raise
            for task in tasks:
                if len(tasks) > 1:
                    self._store([task])
                else:
                    self._lose(error, task)

    def _concerns_all(self, error: Exception) -> bool:
        """Whether the archive refuses any write, as opposed to this one."""
        if isinstance(error, FileDamageError):
            return not self._salvager.has_just_succeeded
        return isinstance(error, ArchiveError) and not isinstance(error, DamageError)

    def _commit(self, writes: list[Write]) -> None:
        if writes:
            with self._archive.write() as writer:
                for write in writes:
                    write.apply(writer, write.staged_id)
        for write in writes:
            write.stored()

    def _store_some_of_a_large_body(self) -> None:
        try:
            is_done = bool(self._large) and self._stage_one_chunk(self._large[0])
        except Exception as error:
            if self._concerns_all(error):
                raise
            self._lose(error, self._large[0])
            is_done = True
        if is_done:
            self._done([self._large.popleft()])

    def _stage_one_chunk(self, task: _Task) -> bool:
        """Whether that was the last."""
        assert task.write and task.write.body
        self.room.require(CHUNK_BYTES)
        if task.staging is None:
            self._archive.bodies.discard(task.write.staged_id)
            task.write.staged_id = None
        # A step that fails ends its generator, so the next try starts the body again.
        staging, task.staging = task.staging or self._archive.bodies.stage(task.write.body), None
        staged_id = None if self._archive.visits.was_deleted(task.write.visit_uid()) else next(staging, None)
        task.staging = staging
        if staged_id is not None:
            task.write.staged_id = staged_id
            return False
        self._store([task])
        return True

    def _done(self, tasks: list[_Task]) -> None:
        with self._changed:
            for task in tasks:
                task.account.waiting -= 1
                if task.number is not None:
                    task.account.done.append(task.number)
            if any(task.account.is_awaited for task in tasks):
                self._changed.notify_all()

    def count_lost(self, error: Exception, account: Account) -> None:
        account.lost.append(None)
        self.report_error(f"One item was not recorded because of {fault_in(error)}", account)

    def _lose(self, error: Exception, task: _Task) -> None:
        self.count_lost(error, task.account)
        if (write := task.write) and write.gap:
            with suppress(Exception):  # The loss has been reported.
                self._archive.bodies.discard(write.staged_id)
                self._commit([Write(write.gap())])
