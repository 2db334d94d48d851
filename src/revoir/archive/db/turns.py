"""Letting other writers in during a long job.

SQLite has no queue for its lock. One who waits tries again ten times a second, and so seldom hits the gap between
two transactions that follow each other at once.
"""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

_WORK_SECONDS = 0.5
_REST_SECONDS = 0.105


def taking_turns(steps: Iterable[Step]) -> Iterator[Step]:
    """No transaction may be open between two steps."""
    rest_at = time.monotonic() + _WORK_SECONDS
    for step in steps:
        yield step
        if time.monotonic() >= rest_at:
            time.sleep(_REST_SECONDS)
            rest_at = time.monotonic() + _WORK_SECONDS


def run_in_turns(steps: Iterable[object]) -> None:
    for _ in taking_turns(steps):
        pass
