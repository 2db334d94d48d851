"""The queue in which one process's threads take turns to write to an archive.

SQLite has no queue for its lock. Whoever waits tries again ten times a second, and so seldom hits the gap between two
transactions of a long job.
"""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from revoir.model.errors import ArchiveBusyError

LOCKED = "the archive is locked by another program."


class WriteLock:
    """First come, first served, except that what is urgent comes next. A thread may take it again while it has it.

    `forgetting` is held for a whole forget, and `indexing` by whoever changes the tables of the search index. They are
    taken in that order, and before a turn.
    """

    def __init__(self) -> None:
        self.forgetting = threading.Lock()
        self.indexing = threading.RLock()
        self._changed = threading.Condition()
        self._queue: deque[tuple[int, object]] = deque()  # Threads with their owners. The first has the turn.

    @contextmanager
    def turn(self, owner: object, seconds: float, *, is_urgent: bool = False) -> Iterator[None]:
        """It waits for the same owner's threads however long they take, and for another's only so many seconds."""
        place = (threading.get_ident(), owner)
        if place in list(self._queue):
            yield
            return
        try:
            with self._changed:
                self._queue.insert(1 if is_urgent else len(self._queue), place)
                while (holder := self._queue[0]) is not place:
                    if not self._changed.wait(seconds if holder[1] is not owner else None):
                        raise ArchiveBusyError(LOCKED)
            yield
        finally:
            with self._changed:
                self._queue.remove(place)
                self._changed.notify_all()


@cache
def write_lock_of(real_path: Path) -> WriteLock:
    """One for each file, since the common archive is also opened by its members' work."""
    return WriteLock()
