"""The browser's process, with the two ends of its debugging pipe."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence

_KEPT_LINES = 6


class Process:
    """Runs in a process group of its own, so that Ctrl-C reaches Revoir alone and it can finish recording first."""

    def __init__(self, command: Sequence[str]) -> None:
        browser_reads, we_write = os.pipe()
        we_read, browser_writes = os.pipe()
        self.reader = os.fdopen(we_read, "rb", buffering=0)
        self.writer = os.fdopen(we_write, "wb")
        try:
            self._popen = _start(command, browser_reads, browser_writes)
        finally:
            os.close(browser_reads)
            os.close(browser_writes)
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
        if sys.platform == "win32":
            self._popen.kill()
        else:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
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


def _start(command: Sequence[str], reads: int, writes: int) -> "subprocess.Popen[bytes]":
    if sys.platform == "win32":
        import msvcrt

        handles = [msvcrt.get_osfhandle(reads), msvcrt.get_osfhandle(writes)]
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        return subprocess.Popen(
            [command[0], f"--remote-debugging-io-pipes={handles[0]},{handles[1]}", *command[1:]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
        )
    # The browser wants descriptors 3 and 4, which only a shell can arrange safely in a program with threads.
    return subprocess.Popen(
        ["/bin/sh", "-c", 'exec "$0" "$@" 3<&0 4>&1 </dev/null >&2', *command],
        stdin=reads,
        stdout=writes,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
