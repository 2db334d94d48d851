"""Ending a command that runs until it is told to. No signal cuts its last flush short, and it never hangs on."""

import atexit
import gc
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from revoir.model import limits
from revoir.model.errors import RevoirError


class StopSignals:
    """Turns signals into a request to end. With `interrupts`, the first also raises KeyboardInterrupt.

    A second one only sets a deadline, in case the ending is stuck.
    """

    def __init__(self, *, interrupts: bool = False) -> None:
        self.signal: str | None = None
        self._interrupts = interrupts
        self._repeats: queue.SimpleQueue[int] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        threading.Thread(target=self._end_at_deadline, name="deadline", daemon=True).start()
        wanted = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
        # Under nohup, closing the terminal is no reason to end.
        handled = [each for each in wanted if each.name != "SIGHUP" or signal.getsignal(each) != signal.SIG_IGN]
        self._previous = {each: signal.signal(each, self._handle) for each in handled}
        return self

    def __exit__(self, *_: object) -> None:
        if self.signal and self._interrupts:
            # An interrupted start may leave a server unclosed, and its thread must still run when that is collected.
            atexit.register(gc.collect)
            self._repeats.put(signal.SIGTERM)
        for each, handler in self._previous.items():
            if self.signal:  # The handler stays to the very end, where a repeat must not spoil the exit code.
                atexit.register(signal.signal, each, signal.SIG_IGN)
            else:
                signal.signal(each, handler)

    def _handle(self, number: int, _: object) -> None:
        if self.signal is None:
            self.signal = signal.Signals(number).name
            if self._interrupts:
                raise KeyboardInterrupt
        else:
            self._repeats.put(number)  # This queue, unlike an event, is safe in a signal handler.

    def _end_at_deadline(self) -> None:
        self._repeats.get()
        time.sleep(limits.STOPPING_SECONDS)
        with suppress(OSError):
            print("revoir: stopped without waiting any longer. What was not yet stored is lost.", file=sys.stderr)
        os._exit(RevoirError.exit_code)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C, SIGTERM and a closed terminal all end the block, and are no error."""
    with suppress(KeyboardInterrupt), StopSignals(interrupts=True):
        yield


def wait_until_stopped() -> None:
    print("The manager is running. Ctrl-C stops it.", file=sys.stderr, flush=True)
    while True:
        time.sleep(1)  # Short, because a signal that lands on another thread does not end the sleep.
