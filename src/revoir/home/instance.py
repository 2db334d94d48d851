"""One recording browser for each user, and the way a later `revoir browse` hands it URLs.

The first process holds a lock. A later one leaves its URLs as a file in a folder that only the owner can enter, and
waits until the first takes the file. Nothing listens on a socket, so no page and no other user can reach the channel.
"""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from revoir.model.errors import BrowserError
from revoir.system.files import write_private

HAND_OVER_SECONDS = 60.0
_POLL_SECONDS = 0.05


class Instance:
    def __init__(self, folder: Path) -> None:
        self._inbox = folder / "browse.inbox"
        self._inbox.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(folder / "browse.lock", mode=0o600)
        self._unfinished = folder / "browse.unfinished"

    @contextmanager
    def claim(self, urls: Sequence[str], patience: float = HAND_OVER_SECONDS) -> Iterator[bool]:
        """True if this process is now the user's instance; False if a running one has taken `urls`."""
        if not self._try_lock() and self._hand_over(urls, patience):
            yield False
            return
        try:
            yield True
        finally:
            self.release()

    def release(self) -> None:
        self._lock.release()

    def take_requests(self) -> Iterator[list[str]]:
        """The URLs of each later `revoir browse`, oldest first."""
        for request in sorted(self._inbox.glob("*.urls")):
            try:
                text = request.read_text("utf-8")
                request.unlink()
            except FileNotFoundError:  # Its sender gave up.
                continue
            yield text.split("\0") if text else []

    @property
    def unfinished(self) -> bool:
        """Whether the last browser ended without the user asking it to."""
        return self._unfinished.exists()

    @property
    def unfinished_ports(self) -> list[int]:
        """The manager's ports in the runs that did not finish, latest first. Restored tabs may still point there."""
        return (
            [int(word) for word in self._unfinished.read_bytes().split() if word.isdigit()] if self.unfinished else []
        )

    def mark_started(self, port: int) -> None:
        ports = dict.fromkeys([port, *self.unfinished_ports])
        write_private(self._unfinished, " ".join(map(str, ports)).encode())

    def mark_finished(self) -> None:
        self._unfinished.unlink(missing_ok=True)

    def forget_last_run(self) -> None:
        """With no instance running: also drops URLs whose sender was killed before they were taken."""
        self.mark_finished()
        for request in list(self._inbox.iterdir()):
            request.unlink(missing_ok=True)

    def _try_lock(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def _hand_over(self, urls: Sequence[str], patience: float) -> bool:
        """False if the running instance ended before it took the URLs, which leaves the lock with this one."""
        draft = self._inbox / f"{time.time_ns():020}-{uuid.uuid4().hex}"
        draft.write_text("\0".join(urls), "utf-8")
        request = draft.rename(draft.with_suffix(".urls"))
        deadline = time.monotonic() + patience
        try:
            while request.exists():
                if self._try_lock():
                    return False
                if time.monotonic() > deadline:
                    raise BrowserError("Another `revoir browse` is running but does not answer. End it and try again.")
                time.sleep(_POLL_SECONDS)
            return True
        finally:
            request.unlink(missing_ok=True)
