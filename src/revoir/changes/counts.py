"""The number of versions that lists show and sort by. Like the time line, it takes in what scripts drew.

That takes comparisons, which upkeep makes. A list spends only a moment on those that are left.
"""

import time
from collections.abc import Callable, Sequence

from revoir.archive.archive import Archive
from revoir.archive.write.redraws import uncounted_pages, with_kept_redraws
from revoir.model.stored import Page
from revoir.model.text import counted
from revoir.protocol.calls import Job

SECONDS_TO_COUNT = 0.2
_BUSY_MS = 300
_SLICE_SECONDS = 1.0  # Then indexing has its turn.
_REST_FOR_LOOKING = 100


class VersionCounter:
    """For one list. It compares for about `seconds` in all."""

    def __init__(self, archive: Archive, seconds: float = SECONDS_TO_COUNT) -> None:
        self._archive = archive
        self._seconds = seconds
        self.unfinished: set[int] = set()  # The pages whose counts are not final.

    @property
    def notice(self) -> str:
        pages = counted(len(self.unfinished), "page")
        return f"the number of versions is not final for {pages}. `revoir compact` finishes counting."

    def counted(self, pages: Sequence[Page]) -> list[Page]:
        if not (revisited := [page.id for page in pages if page.visits > 1]):
            return list(pages)
        self.compare(revisited)
        return with_kept_redraws(self._archive.database, pages)

    def compare(self, page_ids: Sequence[int] | None = None) -> None:
        """These pages, or all."""
        due = uncounted_pages(self._archive.database, page_ids)
        if due and self._seconds > 0:
            from revoir.changes.verdicts import compare_redraws  # Slow to import, and seldom needed.

            deadline = time.monotonic() + self._seconds
            with self._archive.database.waiting_at_most(_BUSY_MS):
                due, _ = compare_redraws(self._archive, due, lambda: time.monotonic() < deadline)
            self._seconds = deadline - time.monotonic()
        self.unfinished.update(due)


class BackgroundCounter:
    def __init__(self, job: Job) -> None:
        self._archive = job.archive
        self._damaged: set[int] = set()  # They would take up every slice.
        self._rest_until = 0.0

    def work_a_little(self, may_go_on: Callable[[], bool]) -> None:
        if time.monotonic() < self._rest_until:
            return
        started = time.thread_time()
        due = [page_id for page_id in uncounted_pages(self._archive.database, None) if page_id not in self._damaged]
        self._rest_until = time.monotonic() + (time.thread_time() - started) * _REST_FOR_LOOKING
        if due:
            from revoir.changes.verdicts import compare_redraws

            deadline = time.monotonic() + _SLICE_SECONDS
            _, damaged = compare_redraws(self._archive, due, lambda: time.monotonic() < deadline and may_go_on())
            self._damaged.update(damaged)
