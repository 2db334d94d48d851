"""The debugging pipe: JSON messages that end in a zero byte, with a thread for each direction.

The browser exits when this pipe closes, and a new target stands still until it is resumed. So nothing here waits on
other code: targets are prepared and resumed from these threads even while the event loop is stuck.
"""

import contextlib
import json
import queue
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any

Json = dict[str, Any]
Command = tuple[str, Json]

UNANSWERED = 0  # The id of commands whose answer nobody wants.
_LONGEST_PAUSE_SECONDS = 0.3
_READ_BYTES = 1 << 16  # What a pipe holds.


class Pipe:
    """`deliver` gets each batch of messages on the reading thread, and None at the end."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes], deliver: Callable[[list[Json] | None], None]) -> None:
        self.preparation: Mapping[str, Sequence[Command]] = {}
        """By target type: what a target is sent as soon as it attaches."""
        self._deliver = deliver
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._paused: dict[str, threading.Timer] = {}
        threading.Thread(target=self._read, args=(reader,), name="cdp-read", daemon=True).start()
        threading.Thread(target=self._write, args=(writer,), name="cdp-write", daemon=True).start()

    def send(self, session_id: str | None, method: str, params: Json, message_id: int = UNANSWERED) -> None:
        message = {"id": message_id, "method": method, "params": params}
        if session_id:
            message["sessionId"] = session_id
        self._outbox.put(json.dumps(message).encode() + b"\0")

    def resume(self, session_id: str) -> None:
        if timer := self._paused.pop(session_id, None):
            timer.cancel()
            self.send(session_id, "Runtime.runIfWaitingForDebugger", {})

    def _write(self, writer: IO[bytes]) -> None:
        with contextlib.suppress(OSError), writer:  # The browser has gone, which the reader reports.
            while data := self._outbox.get():
                writer.write(data)
                if self._outbox.empty():
                    writer.flush()

    def _read(self, reader: IO[bytes]) -> None:
        unfinished: list[bytes] = []
        with contextlib.suppress(OSError), reader:
            while data := reader.read(_READ_BYTES):
                *whole, rest = data.split(b"\0")
                if whole:
                    whole[0] = b"".join([*unfinished, whole[0]])
                    unfinished.clear()
                    self._deliver([message for text in whole if (message := self._receive(text))])
                unfinished.append(rest)
        self._outbox.put(None)
        self._deliver(None)

    def _receive(self, text: bytes) -> Json | None:
        try:
            message: Json = json.loads(text.decode(errors="replace"), strict=False)
        except (ValueError, RecursionError):
            return _unreadable(text)
        if message.get("method") == "Target.attachedToTarget":
            self._prepare(message["params"])
        return None if message.get("id") == UNANSWERED else message

    def _prepare(self, attached: Json) -> None:
        session_id = attached["sessionId"]
        for method, params in self.preparation.get(attached["targetInfo"]["type"], ()):
            self.send(session_id, method, params)
        timer = self._paused[session_id] = threading.Timer(_LONGEST_PAUSE_SECONDS, self.resume, (session_id,))
        timer.daemon = True
        timer.start()


def _unreadable(text: bytes) -> Json | None:
    """An answer that cannot be parsed, such as a very deep DOM, must still end its call."""
    number = text[:32].removeprefix(b'{"id":').partition(b",")[0]
    return {"id": int(number), "error": {"message": "the answer could not be parsed"}} if number.isdigit() else None
