"""Extracting text in a child process, which cannot hold this one's interpreter lock, hang it or crash it."""

import pickle
import subprocess
import sys
import threading
from contextlib import suppress

from revoir.model import limits
from revoir.model.errors import RevoirError


class ExtractorError(RevoirError):
    """The child process did not start or was stopped, which says nothing about the body."""


class Extractor:
    """For one thread; only `interrupt` may come from another. The child starts on first use."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._is_interrupted = False

    def extract(self, data: bytes, content_type: str | None) -> tuple[str, str]:
        """The text and its index terms. Both are empty for a body that kills the child or takes too long."""
        child = self._running()
        if self._is_interrupted:  # It came while the child was starting.
            child.kill()
        assert child.stdin and child.stdout
        watchdog = threading.Timer(limits.EXTRACTION_SECONDS, child.kill)
        watchdog.start()
        try:
            pickle.dump((data, content_type), child.stdin)
            child.stdin.flush()
            text, terms = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            if self._is_interrupted:
                raise ExtractorError("indexing was stopped.") from None
            return "", ""
        finally:
            watchdog.cancel()
        return text, terms

    def interrupt(self) -> None:
        self._is_interrupted = True
        if child := self._child:
            child.kill()

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()
            with suppress(OSError), child:
                pass

    def _running(self) -> subprocess.Popen[bytes]:
        if self._child and self._child.poll() is None:
            return self._child
        self.close()
        # -P keeps the working directory off the module path; a session of its own keeps Ctrl-C from it.
        line = [sys.executable, "-P", "-m", "revoir.search.extractor_child"]
        pipe = subprocess.PIPE
        child = subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, start_new_session=True)
        self._child = child
        if not (child.stdout and child.stdout.read(1)):
            self.close()
            raise ExtractorError("the process that reads text for the search index did not start.")
        return child
