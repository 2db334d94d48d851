"""Parsing what cannot be trusted in a child process, where it cannot hang or crash this one, or take all its memory.

Arguments and results are pickles, on the child's standard input and output. It ends when its parent does. Of a failure
only the signal, the exit status or the exception's type is told, since anything more could quote a private page.
"""

import os
import pickle
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.system.processes import start_apart

Log = Callable[[list[str]], None]

_START_SECONDS = 120


class ChildUnavailableError(RevoirError):
    """The child did not start or was interrupted, which says nothing about its input."""


class ChildFailedError(RevoirError):
    """The child crashed on this input, or took too long. That may be the machine's fault, and pass."""

    def __init__(self, message: str, *, timed_out: bool) -> None:
        super().__init__(message)
        self.timed_out = timed_out


def python_command(module: str, *arguments: str) -> list[str]:
    """The command line of every child. -P keeps the working folder, where anything may lie, off its module path."""
    return [sys.executable, "-P", "-m", module, *arguments]


class Child:
    """Calls `function`, given as `module:name`. It starts on first use, and again after a failure, which `log` is told.

    `task` ends "the process that ...". For one thread; only `interrupt` may come from another.
    """

    def __init__(self, function: str, task: str, log: Log | None = None, *, niceness: int = 0) -> None:
        self._command = python_command(__name__, function, str(niceness))
        self._task, self._log = task, log
        self._process: Popen[bytes] | None = None
        self._is_interrupted = False

    def ask(self, *arguments: object) -> Any:
        if not self._process or self._process.poll() is not None:
            self.close()
            self._process = start_apart(self._command, own_session=False, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            self._exchange(None, _START_SECONDS)
        return self._exchange(arguments, limits.EXTRACTION_SECONDS)

    def interrupt(self) -> None:
        self._is_interrupted = True
        if process := self._process:
            process.kill()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            with suppress(OSError), process:
                pass

    def _exchange(self, arguments: tuple[object, ...] | None, seconds: float) -> Any:
        """With no arguments, this only waits for the child to be ready."""
        process = self._process
        assert process and process.stdin and process.stdout
        if self._is_interrupted:  # It came before there was a process.
            process.kill()
        watchdog, deadline = threading.Timer(seconds, process.kill), time.monotonic() + seconds
        watchdog.start()
        try:
            pickle.dump(arguments, process.stdin)
            process.stdin.flush()
            cause, result = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            cause, result = _ending(process.wait()), None
        finally:
            watchdog.cancel()
        if not cause:
            return result
        self.close()
        raise self._failure(cause, is_starting=arguments is None, timed_out=time.monotonic() >= deadline)

    def _failure(self, cause: str, *, is_starting: bool, timed_out: bool) -> RevoirError:
        if self._is_interrupted:
            return ChildUnavailableError(f"the process that {self._task} was stopped.")
        what = f"took over {limits.EXTRACTION_SECONDS} seconds" if timed_out else f"crashed ({cause})"
        what = f"did not start ({cause})" if is_starting else what
        if self._log:
            self._log([f"The process that {self._task} {what}."])
        message = f"the process that {self._task} {what}"
        return ChildUnavailableError(f"{message}.") if is_starting else ChildFailedError(message, timed_out=timed_out)


def _ending(status: int) -> str:
    return next((each.name for each in signal.Signals if each == -status), f"exit status {status}")


def _confine(niceness: int) -> None:
    if sys.platform != "win32":
        os.nice(niceness)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold pages.
        if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.EXTRACTION_BYTES, limits.EXTRACTION_BYTES))


def open_nothing_more() -> None:
    """For a child that has imported all that it needs. From here on it can open no file and no socket."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))


def _answer(cause: str | None, result: object = None) -> None:
    sys.stdout.buffer.write(pickle.dumps((cause, result)))
    sys.stdout.buffer.flush()


def _serve(function_name: str, niceness: str) -> None:
    sys.excepthook = lambda kind, *_: _answer(kind.__name__)
    pickle.load(sys.stdin.buffer)
    function = pkgutil.resolve_name(function_name)
    _confine(int(niceness))
    _answer(None)
    while True:  # Until the EOFError of a parent that has gone.
        _answer(None, function(*pickle.load(sys.stdin.buffer)))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
