"""Start-up links and the cookie that they set.

Neither holds the token. A link stays in the browser's history, and a cookie is also sent to every other port of
127.0.0.1, so both are derived from the token and a value that lasts only as long as one run of the manager.
"""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlencode

from filelock import FileLock, Timeout

from revoir.home.files import write_private
from revoir.home.user import User

LOOPBACK = "127.0.0.1"
_LASTING = "start"


@dataclass(frozen=True, slots=True)
class Run:
    """One run of the manager."""

    port: int
    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    base: str = f"http://{LOOPBACK}"
    _used_keys: set[str] = field(default_factory=set)

    @property
    def cookie_name(self) -> str:
        return f"revoir-{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.base}:{self.port}"

    def cookie(self, user: User, account: str = "") -> str:
        """`account` is the only one of this machine that may use it; see `peers`."""
        return f"{user.name}.{self._signature(user, f'cookie {account}')}"

    def link(self, user: User, path: str = "/", *, once: bool = False) -> str:
        """Use `once` for a link that goes on a command line, where other users of the machine can see it."""
        label = secrets.token_hex(8) if once else _LASTING
        query = {"key": f"{label}.{self._signature(user, f'link {label}')}"} | ({"next": path} if path != "/" else {})
        return f"{self.origin}/sign-in?{urlencode(query, safe=':/')}"

    def admits(self, user: User, key: str) -> bool:
        """Whether a link's key is good. This uses up a key that works once."""
        label, _, signature = key.partition(".")
        if not label.isascii() or label in self._used_keys:
            return False
        is_good = is_same_secret(signature, self._signature(user, f"link {label}"))
        if is_good and label != _LASTING:
            self._used_keys.add(label)
        return is_good

    def _signature(self, user: User, purpose: str) -> str:
        return hmac.digest(user.token().encode(), f"{self.salt} {purpose}".encode(), "sha256")[:16].hex()


def is_same_secret(given: str, expected: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, expected)


@contextmanager
def announced(user: User, run: Run) -> Iterator[None]:
    """Let `running_link` find this run. The lock tells a live run from what a crash left."""
    if user.is_read_only:
        yield
        return
    record = user.folder / f"manager-{run.port}.run"
    with FileLock(record.with_suffix(".lock"), mode=0o600, thread_local=False):
        write_private(record, f"{run.salt} {run.base}".encode())
        try:
            yield
        finally:
            record.unlink(missing_ok=True)


def running_link(user: User, path: str = "/") -> str | None:
    """A link that works once, to a manager that is serving this user now."""
    run = running(user)
    return run.link(user, path, once=True) if run else None


def running(user: User) -> Run | None:
    if user.is_read_only:
        return None
    for record in sorted(user.folder.glob("manager-*.run")):
        try:
            with FileLock(record.with_suffix(".lock"), mode=0o600, blocking=False):
                record.unlink(missing_ok=True)
        except Timeout:
            salt, _, base = record.read_text().partition(" ")
            return Run(int(record.stem.removeprefix("manager-")), salt, base)
    return None
