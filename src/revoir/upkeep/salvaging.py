"""Going on when a server or its background work finds that the archive's file is damaged."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from revoir.home.error_log import ErrorLog
from revoir.home.user import User
from revoir.model.errors import ArchiveError, FileDamageError

_Result = TypeVar("_Result")
_BETWEEN_TRIES_SECONDS = 60  # Each reads the whole file.


def despite_damage(user: User, action: Callable[[], _Result]) -> _Result:
    """For an action that may be repeated."""
    try:
        return action()
    except FileDamageError:
        salvage_and_log(user)
    return action()


def salvage_and_log(user: User) -> None:
    if notice := _salvaged(user.archive_path):
        ErrorLog(user).add([notice])


def _salvaged(path: Path) -> str | None:
    from revoir.archive.check.salvage.replacing import salvage  # Slow to import, and seldom needed.

    salvaged = salvage(path)
    return f"{salvaged.summary} `revoir verify --repair` says more." if salvaged else None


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
        if time.monotonic() >= self._next_try:
            self._refusal = ArchiveError("the archive's file is damaged. Run `revoir verify --repair`.")
            try:
                notice, self._refusal = _salvaged(self._path), None
            except ArchiveError as error:
                notice, self._refusal = None, error
            finally:
                self._next_try = time.monotonic() + _BETWEEN_TRIES_SECONDS
            if notice:
                self._tell(notice)
        if self._refusal:
            raise self._refusal.with_traceback(None)
