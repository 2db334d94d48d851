"""All background work. Each chore imports what it needs when it first runs, so that the service starts quickly."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from revoir.archive.db.reserve import spare_bytes
from revoir.home.watching import handover_for
from revoir.model.moments import SECOND, now
from revoir.protocol.calls import Job

_SETTLED = 30 * SECOND  # By then the page has loaded, and its first renderings have been replaced.
_REST_FOR_WORK = 4  # So at most a fifth of one core.


@dataclass(frozen=True, slots=True)
class Turn:
    """`may_go_on` turns false when recording is busy, the disk is full or the archive is closing.

    `rest` waits so many seconds, and returns true at once if the archive is closing.
    """

    may_go_on: Callable[[], bool]
    rest: Callable[[float], bool]

    def take_at_once(self, steps: Iterable[object]) -> None:
        """Also while recording is busy."""
        for _ in steps:
            if self.rest(0):
                return

    def take_slowly(self, steps: Iterable[object]) -> None:
        started = time.thread_time()
        for _ in steps if self.may_go_on() else ():
            if self.rest((time.thread_time() - started) * _REST_FOR_WORK) or not self.may_go_on():
                return
            started = time.thread_time()


@dataclass(frozen=True, slots=True)
class Chore:
    """It runs `every` so many seconds after it last ended. `standing` names what keeps the service running for it."""

    name: str
    every: float
    work: Callable[[Job, Turn], None]
    interrupt: Callable[[Job], None] = lambda _: None
    standing: Callable[[Job], str | None] = lambda _: None


def _finish_forgetting(job: Job, turn: Turn) -> None:
    from revoir.archive.removal.forget import forgetting_steps

    if spare_bytes(job.user.archive_path) >= 0:  # Or it might write the whole archive anew every minute, in vain.
        turn.take_at_once(forgetting_steps(job.archive, wait=False))


def _purge(job: Job, _: Turn) -> None:
    """Also while recording is busy, since that is what fills the archive."""
    from revoir.record.intake.quota import Room

    job.one(Room).purge_if_due()


def _thin(job: Job, turn: Turn) -> None:
    from revoir.record.intake.quota import Room

    turn.take_at_once(job.one(Room).thinning_if_due())


def _index(job: Job, turn: Turn) -> None:
    from revoir.changes.counts import BackgroundCounter
    from revoir.search.indexer import Indexing

    if turn.may_go_on():
        job.one(Indexing).work(turn.may_go_on)
    if turn.may_go_on():
        job.one(BackgroundCounter).work_a_little(turn.may_go_on)


def _interrupt_indexing(job: Job) -> None:
    from revoir.search.indexer import Indexing

    job.one(Indexing).interrupt()


def _render(job: Job, turn: Turn) -> None:
    from revoir.renderer.jobs import RenderQueue

    job.one(RenderQueue).work(turn.may_go_on, turn.rest)


def _compact(job: Job, turn: Turn) -> None:
    from revoir.upkeep.forgetting import CleanUp

    turn.take_slowly(chain(job.one(CleanUp).steps(), _compacting_steps(job)))


def _compacting_steps(job: Job) -> Iterator[None]:
    """The sums do not wait for the end of a long queue."""
    from revoir.archive.bodies.compact import Compactor
    from revoir.archive.statistics.sums import summing_if_worthwhile

    for _ in chain([None], Compactor(job.archive).steps(added_before=now() - _SETTLED)):
        yield
        yield from summing_if_worthwhile(job.archive)


def _watch(job: Job, turn: Turn, *, is_delivering: bool = False) -> None:
    if handover := handover_for(job.user):
        from revoir.consistency.watching.background import Background

        background = job.one(Background)
        background.run(background.deliver if is_delivering else background.check, handover, turn.rest)


def _watched_rules(job: Job) -> str | None:
    if not (handover := handover_for(job.user)):
        return None
    from revoir.consistency.watching.background import has_rules

    return "rules are being watched" if has_rules(job.user, handover) else None


CHORES = (
    Chore("An interrupted forget", 1, _finish_forgetting),
    Chore("The automatic purge", 1, _purge),
    Chore("Thinning", 1, _thin),
    Chore("Indexing", 1, _index, _interrupt_indexing),
    Chore("Compacting", 10, _compact),
    Chore("Rendering", 15, _render),
    Chore("Checking rules", 1, _watch, standing=_watched_rules),
    Chore("Sending alerts", 1, partial(_watch, is_delivering=True)),
)
