"""The number of versions that lists show and sort by. Like the time line, it takes in what scripts drew.

That takes comparisons, which the service makes and keeps. A list spends only a moment on those that are left.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.model.errors import ArchiveError
from revoir.model.stored import Page
from revoir.model.text import counted
from revoir.protocol.calls import REFUSALS, Job, owner_of

SECONDS_TO_COUNT = 0.2
_SLICE_SECONDS = 1.0  # Then indexing has its turn.
_REST_FOR_LOOKING = 100


class VersionCounter:
    """For one list. It compares for about `seconds` in all."""

    def __init__(self, archive: Archive, seconds: float = SECONDS_TO_COUNT) -> None:
        self._archive = archive
        self._seconds = seconds
        self._unkept: list[int] = []
        self.unfinished: set[int] = set()  # The pages whose counts are not final.

    @property
    def notice(self) -> str:
        pages = counted(len(self.unfinished), "page")
        return f"The number of versions is not final for {pages}. `revoir compact` finishes counting."

    def counted(self, pages: Sequence[Page]) -> list[Page]:
        """It keeps nothing, so it needs no service."""
        if not (revisited := [page.id for page in pages if page.visits > 1]):
            return list(pages)
        redraws = {page_id: self._redraws(page_id) for page_id in self._archive.changes.uncounted(revisited)}
        self._unkept += redraws
        self.unfinished.update(page_id for page_id, count in redraws.items() if count is None)
        return [
            kept if (count := redraws.get(page.id)) is None else replace(page, versions=page.versions + count)
            for page, kept in zip(pages, self._archive.changes.with_kept_redraws(pages), strict=True)
        ]

    def _redraws(self, page_id: int) -> int | None:
        if self._seconds <= 0:
            return None
        from revoir.changes.timeline import TimeLine  # Slow to import, and seldom needed.

        deadline, line = time.monotonic() + self._seconds, TimeLine(self._archive, page_id)
        entries = line.redraws(lambda: time.monotonic() < deadline)
        self._seconds = deadline - time.monotonic()
        if entries is None or line.is_damaged:
            return None
        muted = self._archive.annotations.muted_places(page_id)
        return sum(any(one.is_edit(muted) for one in entry.differences or ()) for entry in entries)

    def keep(self) -> None:
        """Has the service keep the counts that `counted` found outstanding, so that the next list gets further."""
        if self._unkept:
            from revoir.changes.verdicts import count_pages

            with suppress(ArchiveError, *REFUSALS):
                count_pages(owner_of(self._archive), self._unkept, SECONDS_TO_COUNT)

    def compare(self) -> None:
        """Has the service keep the counts of all pages, as sorting by them needs."""
        if self._archive.changes.uncounted():
            from revoir.changes.verdicts import compare_pages

            with suppress(*REFUSALS):
                compare_pages(owner_of(self._archive), True, False, self._seconds)
            self.unfinished.update(self._archive.changes.uncounted())


class BackgroundCounter:
    def __init__(self, job: Job) -> None:
        self._archive = job.archive
        self._damaged: set[int] = set()  # They would take up every slice.
        self._rest_until = 0.0

    def work_a_little(self, may_go_on: Callable[[], bool]) -> None:
        if time.monotonic() < self._rest_until:
            return
        started = time.thread_time()
        due = [page_id for page_id in self._archive.changes.uncounted() if page_id not in self._damaged]
        self._rest_until = time.monotonic() + (time.thread_time() - started) * _REST_FOR_LOOKING
        if due:
            from revoir.changes.verdicts import compare_redraws

            deadline = time.monotonic() + _SLICE_SECONDS
            damaged = compare_redraws(self._archive, due, lambda: time.monotonic() < deadline and may_go_on())
            self._damaged.update(damaged)
