"""Start-up links, and the sessions that they and the sign-in page open.

Neither holds the token. A link stays in the browser's history, and a cookie is also sent to every other port of
127.0.0.1, so both last only until the user signs out, the token is replaced or the manager stops.
"""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlencode

from filelock import FileLock

from revoir.home.managers import LOOPBACK, record_of, running_manager
from revoir.home.user import User
from revoir.system.files import write_private

_LASTING = "start"


@dataclass(frozen=True, slots=True)
class SignIn:
    """One browser's sign-in. `account` is the only one of this machine that may use it; see `peers`."""

    user: User
    token: str = field(repr=False)
    account: str = ""
    by_link: bool = False


@dataclass(frozen=True, slots=True)
class Run:
    """One run of the manager. Each user's links are signed with a salt of their own."""

    port: int
    base: str = f"http://{LOOPBACK}"
    salts: dict[str, str] = field(default_factory=dict)
    _used_keys: set[str] = field(default_factory=set)
    _sessions: dict[str, SignIn] = field(default_factory=dict)

    @property
    def cookie_name(self) -> str:
        return f"revoir-{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.base}:{self.port}"

    def sign_in(self, session: SignIn, earlier_cookie: str) -> str:
        """Gives the cookie. The one that it replaces ends, since nobody could sign that out any more."""
        self._sessions.pop(earlier_cookie, None)
        cookie = f"{session.user.name}.{secrets.token_hex(24)}"
        self._sessions[cookie] = session
        return cookie

    def session(self, cookie: str) -> SignIn | None:
        session = self._sessions.get(cookie)
        return session if session and session.user.accepts(session.token) else None

    def sign_out(self, user: User, cookie: str) -> None:
        """Anyone may have had a link from the browser's history, so the links end, with all that they signed in."""
        for each, session in list(self._sessions.items()):
            if each == cookie or (session.by_link and session.user.name == user.name):
                self._sessions.pop(each, None)
        self.salts.pop(user.name, None)
        self.publish(user)

    def link(self, user: User, path: str = "/", *, once: bool = False) -> str:
        """Use `once` for a link that goes on a command line, where other users of the machine can see it."""
        label = secrets.token_hex(8) if once else _LASTING
        query = {"key": f"{label}.{self._signature(user, label)}"} | ({"next": path} if path != "/" else {})
        return f"{self.origin}/sign-in?{urlencode(query, safe=':/')}"

    def admits(self, user: User, key: str) -> bool:
        """Whether a link's key is good. This uses up a key that works once."""
        label, _, signature = key.partition(".")
        if not key.isascii() or label in self._used_keys:
            return False
        is_good = hmac.compare_digest(signature, self._signature(user, label))
        if is_good and label != _LASTING:
            self._used_keys.add(label)
        return is_good

    def publish(self, user: User) -> None:
        """Lets the user's other commands make links."""
        if not user.is_read_only:
            write_private(record_of(user, self.port), f"{self._salt(user)} {self.base}".encode())

    def _salt(self, user: User) -> str:
        return self.salts.setdefault(user.name, secrets.token_hex(16))

    def _signature(self, user: User, label: str) -> str:
        return hmac.digest(user.token().encode(), f"{self._salt(user)} link {label}".encode(), "sha256")[:16].hex()


@contextmanager
def announced(user: User, run: Run) -> Iterator[None]:
    """Let `running_link` find this run."""
    if user.is_read_only:
        yield
        return
    record = record_of(user, run.port)
    with FileLock(record.with_suffix(".lock"), mode=0o600, thread_local=False):
        run.publish(user)
        try:
            yield
        finally:
            record.unlink(missing_ok=True)


def running_link(user: User, path: str = "/") -> str | None:
    """A link that works once, to a manager that is serving this user now."""
    found = running_manager(user)
    return found and Run(found.port, found.base, {user.name: found.salt}).link(user, path, once=True)
