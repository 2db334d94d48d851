"""The archives that the service has open. One is closed as its last client leaves, so that its files are then still."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING

from filelock import FileLock

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.home.users import required
from revoir.model.errors import RevoirError
from revoir.protocol.calls import Job, Shared
from revoir.protocol.messages import UserStatus
from revoir.service.scheduler import Scheduler
from revoir.system.files import state_of

if TYPE_CHECKING:
    from revoir.record.intake.writer_thread import WriterThread


class Store:
    """One user's open archive. `source_problems` has, for each connected source, its own reason for not recording."""

    def __init__(self, user: User, scheduler: Scheduler) -> None:
        self.clients = 0
        self.is_unlocked_by_hand = False
        self.source_problems: dict[object, str | None] = {}
        self.imports: set[object] = set()
        self._writer: WriterThread | None = None
        with ExitStack() as stack:
            with suppress(OSError):  # It only tells whoever is removing the user.
                stack.enter_context(FileLock(user.folder / "open.lock", mode=0o600, thread_local=False))
            archive = stack.enter_context(Archive.open(user.archive_path))
            self.inode = user.archive_path.stat().st_ino
            self.job = Job(user, archive, shared=stack.enter_context(closing(Shared())))
            self._agenda = stack.enter_context(scheduler.agenda(self.job, self._is_recording_hard))
            self._stack = stack.pop_all()

    @property
    def writer(self) -> "WriterThread":
        from revoir.record.intake.writer_thread import WriterThread  # Slow to import, and only sources need it.

        self._writer = self.job.one(WriterThread)
        return self._writer

    def _is_recording_hard(self) -> bool:
        return bool(self._writer and self._writer.is_pressed)

    @property
    def kept_open_for(self) -> str | None:
        """Why it stays open with no client, if it does."""
        if not self.job.user.exists:
            return None
        return "it was unlocked by hand" if self.is_unlocked_by_hand else self._agenda.standing_work()

    def status(self) -> UserStatus:
        problems = list(self.source_problems.values())
        problem = next(filter(None, problems), self._writer.problem if self._writer and problems else None)
        return UserStatus(len(problems), problem, self.kept_open_for, len(self.imports))

    def close(self) -> None:
        self._stack.close()


class Stores:
    def __init__(self) -> None:
        self._scheduler = Scheduler()
        self._open: dict[str, Store] = {}
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)  # No user holds up another.

    @contextmanager
    def using(self, user: User) -> Iterator[Store]:
        with self._locks[user.name]:
            if user.name not in self._open:
                self._open[user.name] = Store(required(user), self._scheduler)
            store = self._open[user.name]
            store.clients += 1
        try:
            yield store
        finally:
            with self._locks[user.name]:
                store.clients -= 1
                self._close_if_unused(user.name)

    def is_replaced(self, name: str) -> bool:
        """Whether an open archive's file is no longer in its place, as when a backup has been restored."""
        if not (store := self._open.get(name)):
            return False
        state = state_of(store.job.archive.path)
        return not state or state[0] != store.inode

    def is_recording_in_vain(self) -> bool:
        return any(store.source_problems and self.is_replaced(name) for name, store in list(self._open.items()))

    def _close_if_unused(self, name: str) -> None:
        if (store := self._open.get(name)) and not (store.clients or store.kept_open_for):
            self._open.pop(name).close()

    def tend(self) -> bool:
        """Starts the background work that is due. Tells whether any archive is open."""
        for name, store in list(self._open.items()):
            if not store.clients:
                with self._locks[name], suppress(RevoirError, OSError):
                    self._close_if_unused(name)
        self._scheduler.start_due_work()
        return bool(self._open)

    def status(self) -> dict[str, UserStatus]:
        return {name: store.status() for name, store in list(self._open.items())}

    def close(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._scheduler.close)
            while self._open:
                stack.callback(self._open.popitem()[1].close)
