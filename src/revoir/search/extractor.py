"""Extracting text in a child process."""

import threading
import time
from typing import NamedTuple

from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.system.child import Child, ChildEndedError


class ExtractorError(RevoirError):
    """The child process did not start or was stopped, which says nothing about the body."""


class UnreadTextError(RevoirError):
    """The child process crashed on this body, or took too long. That may be the machine's fault, and pass."""

    def __init__(self, *, timed_out: bool) -> None:
        cause = f"took over {limits.EXTRACTION_SECONDS} seconds" if timed_out else "crashed"
        super().__init__(f"the process that reads text {cause}")
        self.timed_out = timed_out


class Extracted(NamedTuple):
    """The text and its index terms. `limit` says why some of it is missing."""

    text: str
    terms: str
    limit: str | None = None


class Extractor:
    """For one thread; only `interrupt` may come from another. The child starts on first use."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._is_interrupted = False

    def extract(self, data: bytes, content_type: str | None) -> Extracted:
        child = self._running()
        if self._is_interrupted:  # It came while the child was starting.
            child.kill()
        watchdog = threading.Timer(limits.EXTRACTION_SECONDS, child.kill)
        deadline = time.monotonic() + limits.EXTRACTION_SECONDS
        watchdog.start()
        try:
            return Extracted(*child.ask((data, content_type)))
        except ChildEndedError:
            if self._is_interrupted:
                raise ExtractorError("indexing was stopped.") from None
            raise UnreadTextError(timed_out=time.monotonic() >= deadline) from None
        finally:
            watchdog.cancel()

    def interrupt(self) -> None:
        self._is_interrupted = True
        if child := self._child:
            child.kill()

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.close()

    def _running(self) -> Child:
        if self._child and self._child.is_running:
            return self._child
        self.close()
        child = self._child = Child("revoir.search.extractor_child")
        try:
            child.ask(None)
        except ChildEndedError:
            raise ExtractorError("the process that reads text for the search index did not start.") from None
        return child
