"""Work done by a child process, which cannot hold this one's interpreter lock, hang it or crash it.

Requests and answers are pickles, on the child's standard input and output. It ends when its parent does.
"""

import io
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from operator import attrgetter
from typing import Any

Reducers = dict[type, Callable[[Any], Any]]

_PIPE_BYTES = 1 << 20
_WINDOWS_GROUP: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


class ChildEndedError(Exception):
    """The child ended before it answered."""


def by_fields(*kinds: type) -> Reducers:
    """A frozen dataclass would look its fields up, in Python, for every value that it pickles."""

    def reducer(kind: type) -> Callable[[Any], object]:
        values = attrgetter(*(field.name for field in fields(kind)))
        return lambda value: (kind, values(value))

    return {kind: reducer(kind) for kind in kinds}


def python_command(module: str, *arguments: str) -> list[str]:
    """The command line of every child. -P keeps the working folder, where anything may lie, off its module path."""
    return [sys.executable, "-P", "-m", module, *arguments]


class Child:
    """Runs `module`, which calls `serve`. For any threads."""

    def __init__(self, module: str) -> None:
        # A group of its own keeps Ctrl-C from it.
        line, pipe = python_command(module), subprocess.PIPE
        self._process = subprocess.Popen(
            line, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, process_group=0, creationflags=_WINDOWS_GROUP
        )
        assert self._process.stdout
        _enlarge(self._process.stdout.fileno())
        self._sending, self._receiving = threading.Lock(), threading.Lock()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: object, reducers: Reducers | None = None) -> Any:
        """A request of None only waits for the child to be ready. `reducers` say how to pickle some types."""
        assert self._process.stdin and self._process.stdout
        pickler = pickle.Pickler(pickled := io.BytesIO())
        pickler.dispatch_table = reducers or {}
        pickler.dump(request)
        try:
            # The next request is sent while this one is worked on, and its answer is read after this one's.
            with self._sending:
                self._process.stdin.write(pickled.getbuffer())
                self._process.stdin.flush()
                self._receiving.acquire()
            try:
                return pickle.load(self._process.stdout)
            finally:
                self._receiving.release()
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):  # ValueError: another thread has closed it.
            self.close()
            raise ChildEndedError from None

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass


def _enlarge(pipe: int) -> None:
    """So that the child can go on before its answer is read. Linux refuses a user who has too many such pipes."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def confine(memory_bytes: int | None = None) -> None:
    """For a child to call first."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold pages.
        if memory_bytes and resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))


def lower_priority() -> None:
    if sys.platform != "win32":
        os.nice(10)


def serve(answer: Callable[[Any], object]) -> None:
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        pickle.dump(None if request is None else answer(request), sys.stdout.buffer)
        sys.stdout.buffer.flush()
