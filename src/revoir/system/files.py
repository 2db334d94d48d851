"""Files that only their owner can read, and that outlive a power cut."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from revoir.model.errors import BadInputError, broken_link

SQLITE_VFS_WITHOUT_LOCKS = "win32-none" if sys.platform == "win32" else "unix-none"
_RETRY_SECONDS = (0.01, 0.04, 0.15, 0.3, 0.5, 1)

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
            flush_to_disk(handle)
        move_over(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """For a file that the user names. Only its owner can read it, and a failure leaves what was there."""
    target = path.resolve()  # A link is written through, not replaced.
    if target.exists() and not target.is_file():
        raise BadInputError(f"cannot write {path}: it is not a regular file.")
    try:
        handle, temporary = tempfile.mkstemp(dir=target.parent, prefix=".revoir-export-")
        try:
            with os.fdopen(handle, "w+b") as file:
                yield file
                file.flush()
                flush_to_disk(handle)
            move_over(Path(temporary), target)
        finally:
            Path(temporary).unlink(missing_ok=True)
    except OSError as error:
        raise BadInputError(f"cannot write {path}: {error.strerror}.") from None


def move_over(source: str | Path, target: Path) -> None:
    """Windows refuses for as long as a reader, such as a virus scanner, has either file open."""
    for seconds in _RETRY_SECONDS if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(seconds)
    return os.replace(source, target)


def flush_to_disk(handle: int) -> None:
    if sys.platform == "darwin":  # Its fsync leaves the data in the drive's cache.
        import fcntl

        with suppress(OSError):  # Not every file system can.
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
    os.fsync(handle)


def force_to_disk(path: Path) -> None:
    """A file that this process does not have open, or a folder."""
    if path.is_dir() and sys.platform == "win32":
        return
    handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        flush_to_disk(handle)
    finally:
        os.close(handle)


def give_owner(path: str, like: os.stat_result) -> None:
    if sys.platform != "win32":
        for owner in (-1, like.st_uid):  # A member of its group may keep the group, but not the owner.
            with suppress(PermissionError):
                os.chown(path, owner, like.st_gid)
