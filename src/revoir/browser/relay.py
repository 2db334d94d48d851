"""A small process between the browser and Revoir, so that pages go on while Revoir is suspended or stuck.

The browser holds each new tab, frame and worker, and each request for a document, until it is told to go on. This
process tells it. It passes everything else on unread, and ends with either side. It is run as a script, with the two
descriptors of the browser's pipe as arguments, and imports nothing of Revoir's so that it starts at once.
"""

import contextlib
import json
import os
import queue
import re
import sys
import threading
import time
from collections.abc import Iterator
from typing import IO, Any

UNANSWERED = 0
"""The id of commands whose answer nobody wants."""
CONFIGURE = "Relay.configure"
"""A command for the relay itself. Its parameters replace attributes of `_Settings`."""
OVERFLOWED = "Relay.overflowed"
"""An event of the relay's own: requests and snapshots are left out from here on, until Revoir has caught up."""
HEARD = "Relay.heard"
"""Another: the messages that follow left the browser `at` this time, in microseconds."""

_LONGEST_PAUSE_SECONDS = 0.3
_READ_BYTES = 1 << 16  # What a pipe holds.
_CONFIGURE = f'{{"id": {UNANSWERED}, "method": "{CONFIGURE}"'.encode()
_UNWANTED = b'{"id":%d,' % UNANSWERED
_NETWORK_EVENTS = (b'{"method":"Network.', b'{"method":"Fetch.')
_FROM_PAGE = b'{"method":"Runtime.bindingCalled"'
# What a page sends without its user, and so without end. A typed password must still pass, to be redacted.
_CHANGE = re.compile(rb'\\"type\\":\\"(?:snapshot|changed|dropped|drawing)\\"')


def batches(reader: IO[bytes]) -> Iterator[list[bytes]]:
    """The messages that each read completes. Every message ends in a zero byte."""
    unfinished: list[bytes] = []
    with contextlib.suppress(OSError):
        while data := reader.read(_READ_BYTES):
            *whole, rest = data.split(b"\0")
            if whole:
                whole[0] = b"".join([*unfinished, whole[0]])
                unfinished.clear()
                yield whole
            unfinished.append(rest)


def command(session_id: str | None, method: str, params: dict[str, Any], message_id: int = UNANSWERED) -> bytes:
    session = {"sessionId": session_id} if session_id else {}
    return json.dumps({"id": message_id, "method": method, "params": params} | session).encode()


class _Settings:
    def __init__(self) -> None:
        self.preparation: dict[str, list[tuple[str, dict[str, Any]]]] = {}
        self.continues_requests = False
        self.backlog_bytes = sys.maxsize


class Relay:
    def __init__(self, to_browser: IO[bytes]) -> None:
        self._to_browser, self._writing = to_browser, threading.Lock()
        self._settings = _Settings()
        self._backlog: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._queued_bytes = self._passed_bytes = 0  # Each is counted by one thread.
        self._overflows = False

    def read_revoir(self, reader: IO[bytes]) -> None:
        for messages in batches(reader):
            for message in messages:
                if message.startswith(_CONFIGURE):
                    vars(self._settings).update(json.loads(message)["params"])
            self._send(*(message for message in messages if not message.startswith(_CONFIGURE)))
        os._exit(0)  # Which closes the browser.

    def read_browser(self, reader: IO[bytes]) -> None:
        for messages in batches(reader):
            for message in messages:
                self._let_go_on(message)
            if passed := self._fitting([message for message in messages if not message.startswith(_UNWANTED)]):
                heard = b'{"method":"%b","params":{"at":%d}}' % (HEARD.encode(), time.time_ns() // 1000)
                data = b"\0".join([heard, *passed, b""])
                self._queued_bytes += len(data)
                self._backlog.put(data)
        self._backlog.put(None)

    def write_revoir(self, writer: IO[bytes]) -> None:
        with contextlib.suppress(OSError):
            while data := self._backlog.get():
                writer.write(data)
                writer.flush()
                self._passed_bytes += len(data)
        os._exit(0)

    def _let_go_on(self, message: bytes) -> None:
        if message.startswith(b'{"method":"Target.attachedToTarget"'):
            attached = parsed(message)["params"]
            session_id = attached["sessionId"]
            steps = self._settings.preparation.get(attached["targetInfo"]["type"], ())
            self._send(*(command(session_id, *step) for step in steps))
            if attached["waitingForDebugger"]:  # Revoir has a moment to add its own steps. Resuming twice does no harm.
                resume = command(session_id, "Runtime.runIfWaitingForDebugger", {})
                threading.Timer(_LONGEST_PAUSE_SECONDS, self._send, (resume,)).start()
        elif self._settings.continues_requests and message.startswith(b'{"method":"Fetch.requestPaused"'):
            self._send(command(None, "Fetch.continueRequest", {"requestId": parsed(message)["params"]["requestId"]}))

    def _fitting(self, messages: list[bytes]) -> list[bytes]:
        waiting, overflowed = self._queued_bytes - self._passed_bytes, self._overflows
        self._overflows = waiting > self._settings.backlog_bytes // (2 if overflowed else 1)
        if not self._overflows:
            return messages
        notice = (
            [] if overflowed else [json.dumps({"method": OVERFLOWED, "params": {"at": time.time() * 1000}}).encode()]
        )
        return notice + [message for message in messages if not _may_be_left_out(message)]

    def _send(self, *messages: bytes) -> None:
        with self._writing, contextlib.suppress(OSError):  # The browser has gone, which its reader finds.
            self._to_browser.write(b"\0".join([*messages, b""]))
            self._to_browser.flush()


def _may_be_left_out(message: bytes) -> bool:
    return message.startswith(_NETWORK_EVENTS) or (message.startswith(_FROM_PAGE) and bool(_CHANGE.search(message)))


def parsed(message: bytes) -> dict[str, Any]:
    """The browser passes on text that is not well formed."""
    found: dict[str, Any] = json.loads(message.decode(errors="replace"), strict=False)
    return found


def _descriptor(argument: str) -> int:
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.open_osfhandle(int(argument), 0)
    return int(argument)


def main() -> None:
    sys.excepthook = lambda *_: os._exit(1)  # Else pages would wait for ever.
    threading.excepthook = lambda _: os._exit(1)
    from_browser, to_browser = map(_descriptor, sys.argv[1:])
    relay = Relay(os.fdopen(to_browser, "wb"))
    threading.Thread(target=relay.read_revoir, args=(os.fdopen(0, "rb", buffering=0),)).start()
    threading.Thread(target=relay.write_revoir, args=(sys.stdout.buffer,)).start()
    relay.read_browser(os.fdopen(from_browser, "rb", buffering=0))


if __name__ == "__main__":
    main()
