"""Folders for browsers whose profile is thrown away."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from revoir.home.user import User


@contextlib.contextmanager
def scratch_folder(user: User) -> Iterator[Path]:
    """For a browser's profile and downloads. It is locked while in use, so that what a crash left can be told apart."""
    if user.is_read_only:
        with tempfile.TemporaryDirectory(prefix="revoir-", ignore_cleanup_errors=True) as elsewhere:
            yield Path(elsewhere)
        return
    with FileLock(user.folder / "save.lock", mode=0o600):
        for earlier in user.folder.glob("save-*"):
            with contextlib.suppress(Timeout):
                with FileLock(earlier / "lock", timeout=0, mode=0o600):
                    pass
                shutil.rmtree(earlier, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(prefix="save-", dir=user.folder))
        in_use = FileLock(folder / "lock", mode=0o600, thread_local=False)
        in_use.acquire()
    try:
        yield folder
    finally:
        with FileLock(user.folder / "save.lock", mode=0o600):
            in_use.release()
            shutil.rmtree(folder, ignore_errors=True)
