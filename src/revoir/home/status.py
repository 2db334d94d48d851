"""Whether an import is storing a large body.

That is told by a file that its process keeps locked. One that nobody holds was left by a crash, and means nothing.
"""

import contextlib
import os
import threading
from collections.abc import Iterator

from filelock import FileLock, Timeout

from revoir.home.user import User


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


def is_importing_large_body(user: User) -> bool:
    return _is_held(user, "importer-*.lock")


def _is_held(user: User, pattern: str) -> bool:
    for path in user.folder.glob(pattern):
        with contextlib.suppress(OSError):
            try:
                with FileLock(path, timeout=0, mode=0o600):
                    path.unlink()  # Under the lock, so that a recorder that is just starting makes it anew.
            except Timeout:
                return True
    return False
