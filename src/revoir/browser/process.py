"""The browser's process, and the relay at the other end of its debugging pipe."""

import contextlib
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from io import BufferedWriter, FileIO
from typing import cast

from revoir.browser import relay
from revoir.system.processes import kill_group, start_browser, start_sharing

_KEPT_LINES = 6


class Process:
    """Runs in a process group of its own, so that Ctrl-C reaches Revoir alone and it can finish recording first."""

    def __init__(self, command: Sequence[str]) -> None:
        browser_reads, we_write = os.pipe()
        we_read, browser_writes = os.pipe()
        try:
            self._relay = _start_relay(we_read, we_write)
            self._popen = start_browser(command, browser_reads, browser_writes)
        finally:
            for descriptor in (browser_reads, browser_writes, we_read, we_write):
                os.close(descriptor)
        assert self._relay.stdout and self._relay.stdin
        self.reader, self.writer = self._relay.stdout, BufferedWriter(cast(FileIO, self._relay.stdin))
        threading.Thread(target=self._relay.wait, name="browser-relay", daemon=True).start()
        self._last_lines: deque[bytes] = deque(maxlen=_KEPT_LINES)
        self._drain = threading.Thread(target=self._drain_errors, name="browser-stderr", daemon=True)
        self._drain.start()

    @property
    def pid(self) -> int:
        return self._popen.pid

    def wait(self, seconds: float) -> int:
        """The exit status. A browser still running after `seconds` is killed."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._popen.wait(seconds)
        kill_group(self._popen)
        return self._popen.wait()

    def last_words(self) -> str:
        """The end of its standard error. It may name pages, so it is shown only when the browser fails to start."""
        self._drain.join(1)
        return b"".join(tuple(self._last_lines)).decode(errors="replace").strip()

    def _drain_errors(self) -> None:
        assert self._popen.stderr
        with self._popen.stderr as errors:
            while line := errors.readline(500):
                self._last_lines.append(line)


def _start_relay(reads: int, writes: int) -> subprocess.Popen[bytes]:
    """In a session of its own, which the terminal's Ctrl-Z does not reach."""
    line, pipe = [sys.executable, "-I", "-S", relay.__file__], subprocess.PIPE
    return start_sharing(line, (reads, writes), bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
