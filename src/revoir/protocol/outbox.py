"""A source's end of the protocol: values wait here until the service says that they are done.

Rules: callers never wait, and no fault ends the thread. If the service goes away, it is started again and is sent all
that it had not confirmed; storing a value twice changes nothing. The buffer is bounded, and the user is told when
recording stops and when it resumes.
"""

import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Generic, TypeVar

from revoir.home.error_log import ErrorLog
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import cause_of, fault_in
from revoir.model.http.body import Body
from revoir.protocol.channel import Channel, to_plain
from revoir.protocol.client import SILENT, connect
from revoir.protocol.messages import (
    Answer,
    Attend,
    Batch,
    Failed,
    LearntSecret,
    PasswordTyped,
    Purpose,
    Receipt,
    Record,
    Value,
)

_GATHER_SECONDS = 0.01
_IDLE_SECONDS = 0.5
_ATTENDING_SECONDS = 3  # A reader only has to notice that the service has gone.
_RETRY_SECONDS = 0.5
_AWAITED_SECONDS = 5
_SILENCE_SECONDS = 5
_CLOSING_SECONDS = 10
_SENDINGS_TOGETHER = 3
_MOST_SENDINGS = 6
_BATCH_VALUES = 500
_BATCH_BYTES = 8 * limits.MIB
_BEHIND_BYTES = 64 * limits.MIB
_VALUE_BYTES = 2 * limits.KIB

_Item = TypeVar("_Item")


@dataclass(eq=False, slots=True)
class _Parcel:
    value: Value | None
    size: int
    added: float = field(default_factory=time.monotonic)
    times_sent: int = 0


class Source(ABC, Generic[_Item]):
    """A connection, and the items that the service has not confirmed. Each connection numbers them from 0.

    What receipts told it, it gives back when it connects again.
    """

    def __init__(self, user: User) -> None:
        self._user = user
        self._unsent: deque[_Item] = deque()
        self._sent: dict[int, _Item] = {}
        self._numbers = count()
        self._channel: Channel | None = None
        self._is_answer_due = False
        self._asked_at: float | None = None
        self._rows_before: dict[str, int] | None = None
        self._learnt: dict[str, deque[LearntSecret]] = defaultdict(lambda: deque(maxlen=limits.LATE_SECRETS))

    @abstractmethod
    def _purpose(self, secrets: list[LearntSecret]) -> Purpose: ...

    @abstractmethod
    def _take(self, receipt: Receipt) -> None: ...

    def _connected(self) -> Channel:
        self._channel = self._channel or connect(self._user, self._purpose(list(chain(*self._learnt.values()))))
        return self._channel

    def _send(self, channel: Channel, batch: Batch, bodies: Sequence[Body] = ()) -> None:
        self._asked_at = time.monotonic()
        channel.send(batch)
        for body in bodies:
            self._asked_at = None  # It may rightly take long.
            channel.send_body(body)
        self._is_answer_due = True

    def _receive(self, channel: Channel, waiting: Callable[[], None], is_last: bool = False) -> Failed | None:
        """Takes the answer, if one is due. After the last batch, receipts go on until the service has finished."""
        while self._is_answer_due:
            self._asked_at = time.monotonic()
            while not channel.has_message(_IDLE_SECONDS):
                waiting()
            if isinstance(answer := channel.receive(Answer), Failed):
                return answer
            self._is_answer_due = is_last and isinstance(answer, Receipt)
            if isinstance(answer, Receipt):
                for secret in answer.learnt:
                    self._learnt[secret.kind].append(secret)
                self._rows_before = answer.rows_before or self._rows_before
                self._take(answer)
        self._asked_at = None
        return None

    def _disconnect(self) -> None:
        if self._channel:
            self._channel.close()
        self._unsent.extendleft(reversed(self._sent.values()))
        self._channel, self._sent, self._numbers = None, {}, count()
        self._is_answer_due, self._asked_at = False, None


class Outbox(Source[_Parcel]):
    """Raises if the service will not open the archive. Unless it `records`, it only keeps the service at work."""

    def __init__(self, user: User, notify: Callable[[str], None] = lambda _: None, *, records: bool = True) -> None:
        super().__init__(user)
        self.lost = 0
        self._notify, self._records = notify, records
        self._log = ErrorLog(user)
        self._changed = threading.Condition()
        self._held_bytes = 0
        self._problems: dict[str, str | None] = dict.fromkeys(("settings", "service", "archive", "queue"))
        self._announced: str | None = None
        self._unlogged: deque[str] = deque(maxlen=_BATCH_VALUES)
        self._refusals = 0
        self._has_finished = False
        self._give_up_at: float | None = None
        if records:
            try:
                self._round(is_last=False)
            except (EOFError, ConnectionError):  # That service was ending. The thread goes on to the next.
                self._disconnect()
        self._thread = threading.Thread(target=self._run, name="revoir-outbox", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        """Why recording has stopped, if it has."""
        is_silent = (asked := self._asked_at) and time.monotonic() > asked + _SILENCE_SECONDS
        return next(filter(None, self._problems.values()), SILENT if is_silent else None)

    @property
    def is_idle(self) -> bool:
        """Whether nothing waits to be stored."""
        return not self._held_bytes

    @property
    def is_behind(self) -> bool:
        """Whether storing works, but so much is waiting that a caller that can slow down should."""
        return self._held_bytes > _BEHIND_BYTES and self.problem in (None, self._problems["queue"])

    def report_settings(self, problem: str | None) -> None:
        self._problems["settings"] = problem

    def report_error(self, message: str) -> None:
        """Tells the user at once. This thread writes it to the log, so that the caller waits for no disk."""
        self._unlogged.append(message)
        self._tell(message)

    def report_fault(self, error: Exception) -> None:
        """For a bug that cost one item."""
        self.report_error(f"One item was not recorded because of {fault_in(error)}")

    def add(self, value: Value, size: int = 0) -> None:
        with self._changed:
            if self._held_bytes > limits.QUEUED_BYTES and not isinstance(value, PasswordTyped):
                self.lost += 1
                self._problems["queue"] = "the archive cannot keep up."
                return
            self._unsent.append(_Parcel(value, size + _VALUE_BYTES))
            self._held_bytes += size + _VALUE_BYTES
            if len(self._unsent) == 1:
                self._changed.notify_all()

    def flush(self) -> None:
        """Waits until all that was handed over is stored, or the archive has refused it."""
        with self._changed:
            refusals = self._refusals
            while self._held_bytes and self._refusals <= refusals + 1 and self.problem != SILENT:
                self._changed.wait(_IDLE_SECONDS)

    def catch_up(self) -> None:
        """Waits until what was handed over just now can be read. Neither later nor slow work holds this up."""
        with self._changed:
            for parcel in [*self._sent.values(), *self._unsent]:
                deadline = parcel.added + _AWAITED_SECONDS
                while parcel.value and not self._problems["archive"] and time.monotonic() < deadline:
                    self._changed.wait(deadline - time.monotonic())

    def close(self) -> None:
        with self._changed:
            self._give_up_at = time.monotonic() + _CLOSING_SECONDS * self._records
            self._changed.notify_all()
        while self._thread.is_alive() and not (self.problem == SILENT and time.monotonic() > self._give_up_at):
            self._thread.join(_IDLE_SECONDS)
        self.lost += len(self._sent) + len(self._unsent)
        if self.lost:
            self.report_error(f"{self.lost:,} recorded items could not be stored. {self.problem or ''}".strip())
        if self._learnt and not self._has_finished:
            self.report_error(
                "Secrets that were learnt after their pages may not all be removed, since the service did not finish. "
                "`revoir redact` looks for them."
            )
        self._log_errors()

    def _run(self) -> None:
        while True:
            is_last = self._wait_for_work()
            try:
                if self._records or self._channel or not is_last:
                    self._round(is_last)
                self._problems["service"], self._has_finished = None, is_last
            except Exception as error:  # noqa: BLE001 - reported, and tried again
                is_last = not self._recover(error)
            if is_last:
                return self._disconnect()
            self._announce()

    def _wait_for_work(self) -> bool:
        """Whether the next batch is the last."""
        with self._changed:
            if not (self._held_bytes or self._give_up_at):
                self._changed.wait(_ATTENDING_SECONDS if self._channel and not self._records else _IDLE_SECONDS)
            if self._give_up_at and not self._unsent:
                return True
        if len(self._unsent) < _BATCH_VALUES or self._is_trying_one():
            time.sleep(_IDLE_SECONDS if self._problems["archive"] else _GATHER_SECONDS)
        return False

    def _recover(self, error: Exception) -> bool:
        """Whether to try again. A service that has ended is no problem yet, since the next may start."""
        has_ended = self._channel is not None and isinstance(error, EOFError | OSError)
        self._disconnect()
        if not has_ended:
            self._problems["service"] = cause_of(error)
            with self._changed:
                self._refusals += 1
                self._changed.notify_all()
        if self._give_up_at and time.monotonic() > self._give_up_at:
            return False
        time.sleep(_GATHER_SECONDS if has_ended else _RETRY_SECONDS)
        return True

    def _disconnect(self) -> None:
        with self._changed:
            super()._disconnect()

    def _purpose(self, secrets: list[LearntSecret]) -> Purpose:
        return Record(secrets, self._rows_before) if self._records else Attend()

    def _round(self, is_last: bool) -> None:
        channel, bodies = self._connected(), list[Body]()
        values, problem = self._next_values(bodies), self._problems["settings"] or self._problems["queue"]
        self._send(channel, Batch(values, len(bodies), problem, is_last), bodies)
        if failed := self._receive(channel, self._announce, is_last):
            raise failed.error()

    def _next_values(self, bodies: list[Body]) -> list[object]:
        values: list[object] = []
        room = _BATCH_BYTES
        while self._unsent and room > 0 and len(values) < _BATCH_VALUES and not self._is_trying_one():
            with self._changed:
                parcel = self._sent[next(self._numbers)] = self._unsent.popleft()
            room -= parcel.size
            parcel.times_sent += 1
            try:
                values.append(to_plain(parcel.value, bodies) if parcel.times_sent <= _MOST_SENDINGS else None)
            except Exception:  # noqa: BLE001 - the service reports it as a value that it cannot read
                values.append(None)
        return values

    def _is_trying_one(self) -> bool:
        """Values that services have died of again and again go singly, until the one at fault is given up."""
        return len(self._sent) == 1 and next(iter(self._sent.values())).times_sent > _SENDINGS_TOGETHER

    def _take(self, receipt: Receipt) -> None:
        for notice in receipt.notices:
            self._tell(notice)
        with self._changed:
            self.lost += receipt.lost
            self._refusals += receipt.is_refused
            self._problems["archive"] = receipt.problem
            for number in receipt.done:
                parcel = self._sent.pop(number)
                parcel.value = None
                self._held_bytes -= parcel.size
            if self._held_bytes < limits.QUEUED_BYTES // 2:
                self._problems["queue"] = None
            self._changed.notify_all()

    def _announce(self) -> None:
        if self._records and (problem := self.problem) != self._announced:
            self._announced = problem
            if problem:
                self.report_error(f"Recording has stopped: {problem}")
            else:
                self._tell("Recording has resumed.")
        self._log_errors()

    def _tell(self, message: str) -> None:
        with suppress(Exception):  # Whoever was listening may have gone, as when standard error is a closed pipe.
            self._notify(message)

    def _log_errors(self) -> None:
        if messages := [self._unlogged.popleft() for _ in range(len(self._unlogged))]:
            self._log.add(messages)
