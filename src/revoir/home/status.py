"""Whether a recorder is running, and why recording has stopped, shared between processes.

Each is told by a file that its process keeps locked. One that nobody holds was left by a crash, and means nothing.
"""

import contextlib
import os
import threading
from collections.abc import Iterator

from filelock import FileLock, Timeout

from revoir.home.user import User

_UNKNOWN = "the archive cannot be written"


class RecordingStatus:
    """One recorder's side. Never raises: a full disk is the very thing it has to report."""

    def __init__(self, user: User) -> None:
        self._path = user.folder / f"stopped-{os.getpid()}-{id(self):x}"
        self._lock = FileLock(self._path.with_suffix(".lock"), mode=0o600, thread_local=False)
        self._running = FileLock(
            user.folder / f"recorder-{os.getpid()}-{id(self):x}.lock", mode=0o600, thread_local=False
        )
        with contextlib.suppress(OSError):
            self._running.acquire()

    def close(self) -> None:
        self.set(None)
        with contextlib.suppress(OSError):
            self._running.release()
            os.unlink(self._running.lock_file)

    def set(self, problem: str | None) -> None:
        with contextlib.suppress(OSError):
            if problem is None:
                self._path.unlink(missing_ok=True)
                self._lock.release(force=True)
                self._path.with_suffix(".lock").unlink(missing_ok=True)
            else:
                self._lock.acquire()
                self._path.touch(0o600)
                self._path.write_text(problem, "utf-8")


@contextlib.contextmanager
def importing_large_body(user: User) -> Iterator[None]:
    """Tells others that the nameless body in the archive has a writer."""
    lock = FileLock(user.folder / f"importer-{os.getpid()}-{threading.get_ident():x}.lock", mode=0o600)
    try:
        with lock:
            yield
    finally:
        with contextlib.suppress(OSError):
            os.unlink(lock.lock_file)


def may_be_storing_large_body(user: User) -> bool:
    return is_recorder_running(user) or _is_held(user, "importer-*.lock")


def is_recorder_running(user: User) -> bool:
    return _is_held(user, "recorder-*.lock")


def _is_held(user: User, pattern: str) -> bool:
    for path in user.folder.glob(pattern):
        with contextlib.suppress(OSError):
            try:
                with FileLock(path, timeout=0, mode=0o600):
                    path.unlink()  # Under the lock, so that a recorder that is just starting makes it anew.
            except Timeout:
                return True
    return False


def recording_problem(user: User) -> str | None:
    for path in user.folder.glob("stopped-*.lock"):
        cause = path.with_suffix("")
        with contextlib.suppress(OSError):
            try:
                with FileLock(path, timeout=0, mode=0o600):
                    cause.unlink(missing_ok=True)
                path.unlink(missing_ok=True)
            except Timeout:
                return cause.read_text("utf-8") or _UNKNOWN
    return None
