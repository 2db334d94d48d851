"""What a listener holds open for each user. Users come and go while it runs, and one's failure is theirs alone."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Generic, Self, TypeVar, cast

from revoir.home.user import COMMON, User
from revoir.home.users import all_users, find_user
from revoir.model.errors import RevoirError

_Held = TypeVar("_Held")
_WATCH_SECONDS = 0.5
_RETRY_SECONDS = 2.0


class _Seat(Generic[_Held]):
    def __init__(self, user: User, opener: Callable[[User], AbstractContextManager[_Held]]) -> None:
        self.user = user
        self.held: _Held | None = None
        self._opener = opener
        self._stack = ExitStack()
        self._lock = threading.Lock()
        self._problem: Exception | None = None
        self._retry_at = 0.0

    def open(self, at_once: bool = False) -> _Held:
        with self._lock:
            if self.held is None and (at_once or time.monotonic() >= self._retry_at):
                try:
                    self.held, self._problem = self._stack.enter_context(self._opener(self.user)), None
                except (RevoirError, OSError) as error:
                    self._problem, self._retry_at = error, time.monotonic() + _RETRY_SECONDS
                    raise
            if self._problem:
                raise self._problem.with_traceback(None)
            return cast(_Held, self.held)

    def close(self) -> None:
        with self._lock:
            self.held, self._retry_at = None, float("inf")
            self._problem = RevoirError("this user is no longer served.")
            self._stack.close()


class Roster(Generic[_Held]):
    """Serves `owner`, who started the program; with `everyone`, also the other users and the common archive."""

    def __init__(
        self,
        owner: User,
        opener: Callable[[User], AbstractContextManager[_Held]],
        *,
        everyone: bool,
        unattended: bool = False,
    ) -> None:
        """One that is `unattended` starts even if no archive opens, since nobody would see its refusal."""
        self._unattended = unattended
        self.owner, self._opener, self._everyone = owner, opener, everyone
        self._seats: dict[str, _Seat[_Held]] = {}
        self._stop = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="roster", daemon=True)

    def __enter__(self) -> Self:
        self.owner.token()  # A broken file is reported now, not as a refusal later.
        try:
            self._seat(self.owner).open()  # On this thread, which may ask for a passphrase.
        except (RevoirError, OSError):
            if len(self.users()) < 2 and not self._unattended:
                raise
        if self._everyone:
            self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if self._everyone:
            self._watcher.join()
        with ExitStack() as stack:
            for seat in self._seats.values():
                stack.callback(seat.close)

    def users(self) -> list[User]:
        return all_users(self.owner.home) if self._everyone else [self.owner]

    def find(self, name: str) -> User | None:
        if self._everyone:
            return find_user(self.owner.home, name)
        return self.owner if name == self.owner.name else None

    def common(self) -> User | None:
        common = User(self.owner.home, COMMON)
        return common if self._everyone and common.exists else None

    def held(self, name: str) -> _Held | None:
        """Only if it is open already."""
        seat = self._seats.get(name)
        return seat.held if seat else None

    def all_held(self) -> list[_Held]:
        return [held for seat in list(self._seats.values()) if (held := seat.held)]

    async def open(self, user: User, *, at_once: bool = False) -> _Held:
        """Raises RevoirError or OSError, whose message is for that user only."""
        return self.held(user.name) or await asyncio.to_thread(self._seat(user).open, at_once)

    def _seat(self, user: User) -> _Seat[_Held]:
        if not user.exists:
            raise RevoirError(f"{user.name} has been removed.")
        return self._seats.setdefault(user.name, _Seat(user, self._opener))

    def _watch(self) -> None:
        while not self._stop.wait(_WATCH_SECONDS):
            for name, seat in list(self._seats.items()):
                if not seat.user.exists:
                    with suppress(RevoirError, OSError):  # What could not be saved is about to be deleted.
                        self._seats.pop(name).close()
            for user in self.users():
                if user.name not in self._seats:
                    with suppress(RevoirError, OSError):  # The user's next request tries again, and tells them.
                        self._seat(user).open()
