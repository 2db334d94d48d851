"""The browser's process, and the relay at the other end of its debugging pipe."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from io import BufferedWriter, FileIO
from typing import cast

from revoir.browser import relay

_KEPT_LINES = 6


class Process:
    """Runs in a process group of its own, so that Ctrl-C reaches Revoir alone and it can finish recording first."""

    def __init__(self, command: Sequence[str]) -> None:
        browser_reads, we_write = os.pipe()
        we_read, browser_writes = os.pipe()
        try:
            self._relay = _start_relay(we_read, we_write)
            self._popen = _start(command, browser_reads, browser_writes)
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


def _start_relay(reads: int, writes: int) -> "subprocess.Popen[bytes]":
    """In a session of its own, which the terminal's Ctrl-Z does not reach."""
    line, pipe = [sys.executable, "-I", "-S", relay.__file__], subprocess.PIPE
    if sys.platform == "win32":
        handles = _inheritable(reads, writes)
        return subprocess.Popen(
            [*line, *map(str, handles)],
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
            creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
        )
    return subprocess.Popen(
        [*line, str(reads), str(writes)],
        bufsize=0,
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        pass_fds=(reads, writes),
        start_new_session=True,
    )


if sys.platform == "win32":
    import msvcrt

    def _inheritable(*descriptors: int) -> list[int]:
        handles = list(map(msvcrt.get_osfhandle, descriptors))
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        return handles


def _start(command: Sequence[str], reads: int, writes: int) -> "subprocess.Popen[bytes]":
    if sys.platform == "win32":
        handles = _inheritable(reads, writes)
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
