"""Quick views, run in batches. Handing each to a thread of its own would cost more than the view does.

- Views that arrive together run on one worker thread, a step of each in turn, so each step's code stays in the
  processor's cache. A view yields between its steps, and holds no cursor or transaction when it does.
- Two threads at once would only fight over the interpreter lock, so the event loop waits for the batch. Only a step
  that spends its time outside the lock is shared with a second thread.
- The loop does not wait long. If a slow disk or a lock holds a batch up, its views get threads of their own.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from enum import Enum, auto

from aiohttp import web

_PATIENCE_SECONDS = 0.05
_GATHERING_TURNS = 4  # Of the loop. A request that has just reached its socket takes three to reach its view.
_WORTH_SHARING = 4  # For fewer steps, waking a thread takes longer than it saves.


class Step(Enum):
    """What a view does next."""

    PYTHON = auto()
    DECODING = auto()


Steps = Generator[Step, None, web.Response]


class _Job:
    """For any threads."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._lock = threading.Lock()
        self.next = Step.PYTHON
        self.outcome: web.Response | Exception | None = None

    def step(self) -> None:
        with self._lock:
            try:
                if self.outcome is None:
                    self.next = next(self._steps)
            except StopIteration as end:
                self.outcome = end.value
            except Exception as error:  # noqa: BLE001 - `finish` raises it.
                self.outcome = error

    def finish(self) -> web.Response:
        while self.outcome is None:
            self.step()
        if isinstance(self.outcome, Exception):
            raise self.outcome
        return self.outcome


def finished(steps: Steps) -> web.Response:
    """For a view that has a thread of its own."""
    return _Job(steps).finish()


class Batches:
    """For one event loop."""

    def __init__(self, worker: ThreadPoolExecutor, helper: ThreadPoolExecutor) -> None:
        self._worker, self._helper = worker, helper
        self._gathered: list[_Job] = []
        self._has_run = asyncio.Event()
        self._held_up: set[Future[None]] = set()

    async def run(self, steps: Steps) -> web.Response:
        job = _Job(steps)
        if all(batch.done() for batch in self._held_up):
            if not self._gathered:
                self._gather(_GATHERING_TURNS)
            self._gathered.append(job)
            await self._has_run.wait()
        return await asyncio.to_thread(job.finish) if job.outcome is None else job.finish()

    def _gather(self, turns: int) -> None:
        if turns:
            asyncio.get_running_loop().call_soon(self._gather, turns - 1)
        else:
            self._run_gathered()

    def _run_gathered(self) -> None:
        jobs, self._gathered = self._gathered, []
        try:
            self._held_up = wait([self._worker.submit(self._take_turns, jobs)], _PATIENCE_SECONDS).not_done
        finally:
            self._has_run.set()
            self._has_run.clear()

    def _take_turns(self, jobs: list[_Job]) -> None:
        while jobs := [job for job in jobs if job.outcome is None]:
            turn = iter(jobs)
            is_shared = sum(job.next is Step.DECODING for job in jobs) >= _WORTH_SHARING
            helping = self._helper.submit(_step_each, turn) if is_shared else None
            _step_each(turn)
            if helping and not helping.cancel():
                helping.result()


def _step_each(jobs: Iterator[_Job]) -> None:
    for job in jobs:
        job.step()


BATCHES = web.AppKey("batches", Batches)


async def batching(app: web.Application) -> AsyncIterator[None]:
    with ThreadPoolExecutor(1, "batch-helper") as helper, ThreadPoolExecutor(1, "batches") as worker:
        app[BATCHES] = Batches(worker, helper)
        yield
