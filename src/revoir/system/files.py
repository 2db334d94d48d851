"""Files and folders that only their owner can read."""

import os
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

from revoir.model.errors import broken_link

_State = tuple[int, int, int] | None


class _Looking(threading.local):
    def __init__(self) -> None:
        self.state_of: Callable[[Path], _State] = lambda path: _state_now(path)


_looking = _Looking()


def private_folder(path: Path) -> Path:
    if not path.is_dir():
        if path.is_symlink():
            raise broken_link(path)
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def state_of(path: Path) -> _State:
    """Changes whenever the file does, so what was read from it can be kept until then. None if there is no file."""
    return _looking.state_of(path)


def look_once_a_turn(call_soon: Callable[[Callable[[], None]], object]) -> None:
    """For a thread that runs an event loop. All that one turn handles had arrived before it, so one look serves all."""

    @cache
    def state_in_this_turn(path: Path) -> _State:
        call_soon(state_in_this_turn.cache_clear)
        return _state_now(path)

    _looking.state_of = state_in_this_turn


def _state_now(path: Path) -> _State:
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return None
    return found.st_ino, found.st_mtime_ns, found.st_size


def write_private(path: Path, data: bytes) -> None:
    """Replaces the file at once: a reader, or a crash, finds the old content or the new."""
    handle, temporary = tempfile.mkstemp(dir=private_folder(path.parent), prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
