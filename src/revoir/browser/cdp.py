"""Sessions of the Chrome DevTools Protocol. Everything here runs on the event loop.

Handlers run in the order of the messages. One that raises is reported, and harms neither the other handlers nor the
pipe. A new target is resumed as soon as the handlers of its `Target.attachedToTarget` have returned, so whatever they
`send` reaches it before it runs.
"""

import asyncio
import base64
import contextlib
import itertools
import queue
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from revoir.browser import relay
from revoir.model import limits
from revoir.model.errors import BrowserError
from revoir.model.moments import now

Json = dict[str, Any]
Command = tuple[str, Json]
Handler = Callable[[Json], object]
"""Gets an event's parameters. If it returns a coroutine, that is run as a task."""


class Pipe:
    """Revoir's end of the debugging pipe, with a thread for each direction. The other end is the `relay`.

    The browser exits when it closes, so it waits on no other code. `deliver` gets each batch of messages on the reading
    thread, and None at the end.
    """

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


class CdpError(BrowserError):
    """The browser refused a command, or its target has gone."""


class Session:
    """The browser itself (`id` is None), or one tab, frame or worker."""

    def __init__(self, connection: "Connection", session_id: str | None, parent: "Session | None" = None) -> None:
        self.connection = connection
        self.id = session_id
        self.closed = False
        self.parent = parent
        self._children: set[Session] = set()
        self._handlers: dict[str, list[Handler]] = {}
        self._close_handlers: list[Callable[[], object]] = []
        self._calls: set[asyncio.Future[Json]] = set()
        if parent:
            parent._children.add(self)

    def call(self, method: str, /, **params: Any) -> "asyncio.Future[Json]":
        """Sends at once; await the answer. There is no time limit, as a page may sit in a dialog for hours."""
        answer: asyncio.Future[Json] = self.connection.loop.create_future()
        answer.add_done_callback(self._call_ended)
        if self.closed:
            answer.set_exception(CdpError("the target has closed"))
        else:
            self._calls.add(answer)
            self.connection.request(self, method, params, answer)
        return answer

    def send(self, method: str, /, **params: Any) -> None:
        """Sends, and ignores the answer."""
        if not self.closed:
            self.connection.pipe.send(self.id, method, params)

    async def evaluate(self, expression: str) -> Any:
        """Its value in the page's own world, or None."""
        answer = await self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        return answer["result"].get("value")

    async def response_body(self, request_id: str) -> bytes:
        return bytes_of(await self.call("Network.getResponseBody", requestId=request_id), "body")

    def on(self, event: str, handler: Handler) -> None:
        self._handlers.setdefault(event, []).append(handler)

    def off(self, event: str, handler: Handler) -> None:
        if handler in (handlers := self._handlers.get(event, [])):
            handlers.remove(handler)

    def on_close(self, handler: Callable[[], object]) -> None:
        self._close_handlers.append(handler)

    def child(self, session_id: str) -> "Session":
        """The session that `Target.attachedToTarget` or `Target.attachToTarget` named."""
        return self.connection.sessions.get(session_id) or Session(self.connection, session_id).ended()

    def emit(self, event: str, params: Json) -> None:
        for handler in tuple(self._handlers.get(event, ())):
            self.connection.guarded(handler, params)

    def fail_calls(self, cause: str) -> None:
        for answer in tuple(self._calls):
            if not answer.done():
                answer.set_exception(CdpError(cause))

    def ended(self) -> "Session":
        """Marks this session and all below it as closed."""
        for child in tuple(self._children):
            child.ended()
        self.closed = True
        self.connection.sessions.pop(self.id, None)
        if self.parent:
            self.parent._children.discard(self)
        self.fail_calls("the target has closed")
        while self._close_handlers:
            self.connection.guarded(self._close_handlers.pop(0))
        self._handlers.clear()
        return self

    def _call_ended(self, answer: "asyncio.Future[Json]") -> None:
        self._calls.discard(answer)
        if not answer.cancelled():
            answer.exception()  # A caller that gave up on the answer is no fault to be logged.


class Connection:
    """Routes the pipe's messages to sessions. `report` is told of faults in handlers."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.loop = asyncio.get_running_loop()
        self.root = Session(self, None)
        self.sessions: dict[str | None, Session] = {None: self.root}
        self.report: Callable[[str], None] = lambda message: print(message, file=sys.stderr)
        self.closed = asyncio.Event()
        self._ids = itertools.count(1)
        self._answers: dict[int, asyncio.Future[Json]] = {}
        self._tasks: set[asyncio.Task[object]] = set()
        self._reported: set[str] = set()
        self._heard_at = now()
        self._is_dispatching = False
        self.pipe = Pipe(reader, writer, self._deliver)

    def now(self) -> int:
        """In a handler, when its event left the browser. That is long ago if Revoir was suspended or is behind."""
        if not self._is_dispatching:
            return now()
        self._heard_at += 1  # Events that came together keep their order.
        return self._heard_at

    def request(self, session: Session, method: str, params: Json, answer: "asyncio.Future[Json]") -> None:
        message_id = next(self._ids)
        self._answers[message_id] = answer
        answer.add_done_callback(lambda _: self._answers.pop(message_id))
        self.pipe.send(session.id, method, params, message_id)

    def guarded(self, function: Callable[..., object], *arguments: object) -> None:
        """Calls a handler. If it raises, that is reported and goes no further."""
        try:
            result = function(*arguments)
        except Exception as error:  # noqa: BLE001 - a fault in recording must not close the user's browser
            self._report(error)
        else:
            if isinstance(result, Coroutine):
                self.spawn(result)

    def spawn(self, work: Coroutine[Any, Any, object]) -> "asyncio.Task[object]":
        """Runs in the background, with the same care as a handler."""
        task = self.loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)
        return task

    def _task_ended(self, task: "asyncio.Task[object]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._report(error)

    def _report(self, error: BaseException) -> None:
        # The error's own text may quote a private page, so only its type and place are told, and only once.
        frames = traceback.extract_tb(error.__traceback__)[-3:]
        places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in reversed(frames))
        message = f"A fault in Revoir may have left something unrecorded ({type(error).__name__} at {places})."
        if message not in self._reported:
            self._reported.add(message)
            with contextlib.suppress(OSError):  # The terminal has gone.
                self.report(message)

    def _deliver(self, messages: list[Json] | None) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            if messages is None:
                self.loop.call_soon_threadsafe(self._end)
            elif messages:
                self.loop.call_soon_threadsafe(self._dispatch, messages)

    def _end(self) -> None:
        self.root.ended()
        self.closed.set()

    def _dispatch(self, messages: list[Json]) -> None:
        self._is_dispatching = True
        try:
            for message in messages:
                if "id" in message:
                    self._answer(message)
                elif message["method"] == relay.HEARD:
                    self._heard_at = message["params"]["at"]
                    self.root.emit(relay.HEARD, message["params"])
                elif session := self.sessions.get(message.get("sessionId")):
                    self._event(session, message["method"], message.get("params", {}))
        finally:
            self._is_dispatching = False

    def _answer(self, message: Json) -> None:
        answer = self._answers.get(message["id"])
        if answer is None or answer.done():
            return
        if "error" in message:
            answer.set_exception(CdpError(message["error"]["message"]))
        else:
            answer.set_result(message.get("result", {}))

    def _event(self, session: Session, method: str, params: Json) -> None:
        if method == "Target.attachedToTarget":
            self.sessions[params["sessionId"]] = Session(self, params["sessionId"], session)
        session.emit(method, params)
        if method == "Target.attachedToTarget":
            self.pipe.resume(params["sessionId"])
        elif method == "Target.detachedFromTarget" and (gone := self.sessions.get(params["sessionId"])):
            gone.ended()
        elif method == "Inspector.targetCrashed":
            session.fail_calls("the tab crashed")


def bytes_of(answer: Json, key: str) -> bytes:
    return base64.b64decode(answer[key]) if answer.get("base64Encoded") else answer[key].encode(errors="replace")


def _received(text: bytes) -> Json | None:
    try:
        return relay.parsed(text)
    except (ValueError, RecursionError):
        # An answer that cannot be parsed, such as a very deep DOM, must still end its call.
        number = text[:32].removeprefix(b'{"id":').partition(b",")[0]
        return {"id": int(number), "error": {"message": "the answer could not be parsed"}} if number.isdigit() else None
