"""Revoir's end of the debugging pipe, with a thread for each direction. The other end is the `relay`.

The browser exits when this pipe closes, so nothing here waits on other code.
"""

import contextlib
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

from revoir.browser import relay
from revoir.model import limits

Json = dict[str, Any]
Command = tuple[str, Json]


class Pipe:
    """`deliver` gets each batch of messages on the reading thread, and None at the end."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes], deliver: Callable[[list[Json] | None], None]) -> None:
        self._deliver = deliver
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.send(None, relay.CONFIGURE, {"backlog_bytes": limits.BROWSER_BUFFER_BYTES})
        threading.Thread(target=self._read, args=(reader,), name="cdp-read", daemon=True).start()
        threading.Thread(target=self._write, args=(writer,), name="cdp-write", daemon=True).start()

    def send(self, session_id: str | None, method: str, params: Json, message_id: int = relay.UNANSWERED) -> None:
        self._outbox.put(relay.command(session_id, method, params, message_id) + b"\0")

    def prepare(self, steps: Mapping[str, Sequence[Command]]) -> None:
        """By target type: what a target is sent as soon as it attaches."""
        self.send(None, relay.CONFIGURE, {"preparation": steps})

    def continue_requests(self) -> None:
        """From now on, each request that the browser's own session pauses goes on at once, unchanged."""
        self.send(None, relay.CONFIGURE, {"continues_requests": True})

    def resume(self, session_id: str) -> None:
        self.send(session_id, "Runtime.runIfWaitingForDebugger", {})

    def _write(self, writer: IO[bytes]) -> None:
        with contextlib.suppress(OSError), writer:  # The browser has gone, which the reader reports.
            while data := self._outbox.get():
                writer.write(data)
                if self._outbox.empty():
                    writer.flush()

    def _read(self, reader: IO[bytes]) -> None:
        with reader:
            for messages in relay.batches(reader):
                self._deliver([message for text in messages if (message := _received(text))])
        self._outbox.put(None)
        self._deliver(None)


def _received(text: bytes) -> Json | None:
    try:
        return relay.parsed(text)
    except (ValueError, RecursionError):
        # An answer that cannot be parsed, such as a very deep DOM, must still end its call.
        number = text[:32].removeprefix(b'{"id":').partition(b",")[0]
        return {"id": int(number), "error": {"message": "the answer could not be parsed"}} if number.isdigit() else None
