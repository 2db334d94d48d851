"""Going on when background work finds that the archive's file is damaged."""

import time
from collections.abc import Callable
from pathlib import Path

from revoir.model.errors import ArchiveError

_BETWEEN_TRIES_SECONDS = 60  # Each reads the whole file.


class Salvager:
    """For one thread, outside any transaction."""

    def __init__(self, path: Path, tell: Callable[[str], None]) -> None:
        self._path = path
        self._tell = tell
        self._next_try = 0.0
        self._refusal: ArchiveError | None = None

    @property
    def has_just_succeeded(self) -> bool:
        """If so the file is sound, and what looks like damage to it is one item's own fault."""
        return time.monotonic() < self._next_try and not self._refusal

    def run(self) -> None:
        """Raises ArchiveError if the file cannot be salvaged now."""
        from revoir.archive.check.salvage.replacing import salvage  # Slow to import, and seldom needed.

        if time.monotonic() >= self._next_try:
            self._refusal = ArchiveError("the archive's file is damaged. Run `revoir verify --repair`.")
            try:
                salvaged, self._refusal = salvage(self._path), None
            except ArchiveError as error:
                salvaged, self._refusal = None, error
            finally:
                self._next_try = time.monotonic() + _BETWEEN_TRIES_SECONDS
            if salvaged:
                self._tell(f"{salvaged.summary} `revoir verify --repair` says more.")
        if self._refusal:
            raise self._refusal.with_traceback(None)
