"""The number of versions that lists show, sort and filter by. Like the time line, it takes in what scripts drew."""

import math
from collections.abc import Sequence

from revoir.archive.archive import Archive
from revoir.archive.redraws import uncounted_pages, with_kept_redraws
from revoir.model.stored import Page

_BUSY_MS = 1000  # Longer than the recorder holds the archive.


def with_redraws(archive: Archive, pages: Sequence[Page], seconds: float = math.inf) -> list[Page]:
    find_redraws(archive, [page.id for page in pages], seconds)
    return with_kept_redraws(archive.database, pages)


def find_redraws(archive: Archive, page_ids: Sequence[int] | None = None, seconds: float = math.inf) -> None:
    """In these pages, or in all, for about this long."""
    if due := uncounted_pages(archive.database, page_ids):
        from revoir.changes.verdicts import compare_redraws  # Slow to import, and most lists have nothing to compare.

        with archive.database.waiting_at_most(_BUSY_MS):
            compare_redraws(archive, due, seconds)
