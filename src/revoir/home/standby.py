"""A child process that runs only while a burst lasts. Whatever it does not answer, its caller does itself."""

import threading
from contextlib import ExitStack, closing, suppress
from time import monotonic
from typing import Any

from revoir.system.child import Child, ChildEndedError, Reducers


class Standby:
    """A burst is `burst` units of work in one second. For any threads."""

    def __init__(self, module: str, burst: int, linger_seconds: float) -> None:
        self._module, self._burst, self._linger_seconds = module, burst, linger_seconds
        self._lock = threading.Lock()
        self._second, self._work = 0, 0
        self._needed_until = 0.0
        self._keeper: threading.Thread | None = None
        self._started: Child | None = None
        self._ready: Child | None = None
        self._closed = threading.Event()

    @property
    def is_ready(self) -> bool:
        return self._ready is not None

    def count(self, work: int) -> None:
        with self._lock:
            now = monotonic()
            self._second, self._work = int(now), work + self._work * (int(now) == self._second)
            if self._work < self._burst or self._closed.is_set():
                return
            self._needed_until = now + self._linger_seconds
            if not (self._keeper and self._keeper.is_alive()):
                self._keeper = threading.Thread(target=self._keep, name="standby", daemon=True)
                self._keeper.start()

    def ask(self, request: object, reducers: Reducers) -> Any:
        """None if there is no child. One that has died is not replaced before the next burst."""
        try:
            return child.ask(request, reducers) if (child := self._ready) else None
        except ChildEndedError:
            self._ready = None
            return None

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            if self._started:
                self._started.kill()
        if self._keeper:
            self._keeper.join()

    def _keep(self) -> None:
        with ExitStack() as running:
            with suppress(OSError, ChildEndedError):
                with self._lock:
                    if self._closed.is_set():
                        return
                    child = self._started = running.enter_context(closing(Child(self._module)))
                child.ask(None)
                self._ready = child
            while (left := self._needed_until - monotonic()) > 0 and not self._closed.wait(left):
                pass
            self._ready = None
