"""Storing a burst of recording from a second process.

A thread gives up Python's interpreter lock for every SQL statement. Beside a busy proxy, getting it back costs more
than the statements do. No person browses so fast, so the process runs only while a burst lasts.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from operator import attrgetter
from typing import Any

from revoir.archive.archive import Archive
from revoir.home.child import Child, ChildEndedError
from revoir.model.body import Body
from revoir.model.values import Exchange, Provenance, Request, Visit
from revoir.record.burst_child import Batch, SentBody
from revoir.record.intake import Write

_BURST_WRITES = 500  # In one second.
_LINGER_SECONDS = 5


def _by_fields(kind: type) -> Callable[[Any], object]:
    """A frozen dataclass would look its fields up, in Python, for every value that it pickles."""
    values = attrgetter(*(field.name for field in fields(kind)))
    return lambda value: (kind, values(value))


_REDUCERS = {kind: _by_fields(kind) for kind in (Exchange, Provenance, Request, Visit)}


class BurstWriter:
    """For the writer thread."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._child: Child | None = None
        self._starting: threading.Thread | None = None
        self._second, self._writes = 0, 0
        self._needed_until = 0.0

    def stores(self, writes: Sequence[Write]) -> bool:
        """If not, the caller stores them, and so meets any error itself. Storing them twice does no harm."""
        self._count(len(writes))
        if not self._child or (self._starting and self._starting.is_alive()) or not self._child.is_running:
            return False
        return all(write.is_portable for write in writes) and self._ask(self._child, writes)

    def rest(self) -> None:
        if time.monotonic() > self._needed_until:
            self.close()

    def close(self) -> None:
        if self._child and self._starting:
            self._child.kill()
            self._starting.join()
            self._child.close()
        self._child = self._starting = None

    def _count(self, writes: int) -> None:
        now = time.monotonic()
        self._second, self._writes = int(now), writes + self._writes * (int(now) == self._second)
        if self._writes >= _BURST_WRITES:
            self._needed_until = now + _LINGER_SECONDS
            if not self._child:
                with suppress(OSError):
                    self._start()

    def _start(self) -> None:
        child = Child("revoir.record.burst_child")
        self._child, self._starting = child, threading.Thread(target=self._ask, args=(child, ()), name="burst")
        self._starting.start()

    def _ask(self, child: Child, writes: Sequence[Write]) -> bool:
        database = self._archive.database
        names = [write.body.sha256 for write in writes if write.body]
        held = self._archive.bodies.held(names) if names else set()

        def sent(body: Body) -> object:
            return SentBody, (body.sha256, body.size, None if body.sha256 in held else body.read())

        batch = Batch(database.path, database.key, [write.apply for write in writes])
        try:
            return bool(child.ask(batch, _REDUCERS | {Body: sent}))
        except ChildEndedError:
            return False
