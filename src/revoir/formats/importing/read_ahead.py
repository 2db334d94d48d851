"""Holding an import's work back, since the next part of the file may show that a value in it is a secret.

The recorder cannot wait, so it corrects what it has stored. An import can, and so never writes the secret at all.
"""

from collections import deque
from collections.abc import Callable

from revoir.model import limits


class ReadAhead:
    """Runs steps in their order, each once enough has come after it. A step that a step adds is part of that one."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Callable[[], None], int]] = deque()
        self._bytes = 0
        self._is_running = False

    def add(self, step: Callable[[], None], size: int = 0) -> None:
        if self._is_running:
            step()
            return
        self._waiting.append((step, size))
        self._bytes += size
        while len(self._waiting) > limits.HINDSIGHT_ITEMS or self._bytes > limits.READ_AHEAD_BYTES:
            self._run_next()

    def catch_up(self) -> None:
        while self._waiting and not self._is_running:
            self._run_next()

    def _run_next(self) -> None:
        step, size = self._waiting.popleft()
        self._bytes -= size
        self._is_running = True
        try:
            step()
        finally:
            self._is_running = False
