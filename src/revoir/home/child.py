"""Work done by a child process, which cannot hold this one's interpreter lock, hang it or crash it.

Requests and answers are pickles, on the child's standard input and output. It ends when its parent does.
"""

import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

_WINDOWS_GROUP: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


class ChildEndedError(Exception):
    """The child ended before it answered."""


class Child:
    """Runs `module`, which calls `serve`. For one thread; only `kill` may come from another."""

    def __init__(self, module: str) -> None:
        # -P keeps the working directory off the module path; a group of its own keeps Ctrl-C from it.
        line, pipe = [sys.executable, "-P", "-m", module], subprocess.PIPE
        self._process = subprocess.Popen(
            line, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, process_group=0, creationflags=_WINDOWS_GROUP
        )

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: object, reducers: Mapping[type, Callable[[Any], Any]] | None = None) -> Any:
        """A request of None only waits for the child to be ready. `reducers` say how to pickle some types."""
        assert self._process.stdin and self._process.stdout
        pickler = pickle.Pickler(self._process.stdin)
        pickler.dispatch_table = reducers or {}
        try:
            pickler.dump(request)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            raise ChildEndedError from None

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass


def confine(memory_bytes: int | None = None) -> None:
    """For a child to call first."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold pages.
        if memory_bytes and resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))


def serve(answer: Callable[[Any], object]) -> None:
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        pickle.dump(None if request is None else answer(request), sys.stdout.buffer)
        sys.stdout.buffer.flush()
