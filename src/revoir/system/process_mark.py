"""Finding a process that does not answer, by a lock that it holds, and waking or ending it.

An id that is only written in a file may be another process's by now. The lock goes when its process does.
"""

import os
import signal
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt

    _KILL = signal.SIGTERM

    def _lock(handle: int) -> None:
        os.write(handle, f" {os.getpid():<20}".encode())  # Nobody else can read the first byte, which is locked.
        os.lseek(handle, 0, os.SEEK_SET)
        msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)

    def _holder(handle: int) -> int:
        with suppress(PermissionError):
            os.read(handle, 1)
            return 0
        os.lseek(handle, 1, os.SEEK_SET)
        return int(os.read(handle, 20))

else:
    import fcntl

    _KILL = signal.SIGKILL

    def _lock(handle: int) -> None:
        fcntl.lockf(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _holder(handle: int) -> int:
        # `struct flock` differs. If nobody holds the lock, the id comes back as it was given.
        if sys.platform == "linux":
            layout, asked, place = "hhqqi4x", (fcntl.F_WRLCK, 0, 0, 0, 0), 4
        else:
            layout, asked, place = "qqihh8x", (0, 0, 0, fcntl.F_WRLCK, 0), 2
        return int(struct.unpack(layout, fcntl.fcntl(handle, fcntl.F_GETLK, struct.pack(layout, *asked)))[place])


@contextmanager
def marking_this_process(path: Path) -> Iterator[None]:
    """Nothing else in the process may open the file, since closing it drops the lock. A full disk may prevent it."""
    handle = None
    try:
        with suppress(OSError):
            _lock(handle := os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
        yield
    finally:
        if handle is not None:
            os.close(handle)


def marked_process(path: Path) -> int | None:
    """None too for one that is out of this process's sight, as in another container."""
    with suppress(OSError), path.open("rb", buffering=0) as file:
        return max(_holder(file.fileno()), 0) or None
    return None


def wake_marked(path: Path) -> None:
    """In case it has been suspended."""
    if sys.platform != "win32" and (pid := marked_process(path)):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def kill_marked(path: Path) -> int | None:
    """Gives its id, if there was one."""
    if pid := marked_process(path):
        with suppress(ProcessLookupError):
            os.kill(pid, _KILL)
    return pid
