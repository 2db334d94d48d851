"""Joins websocket.js, which stands in for `WebSocket`, to the archive. All passes through the debugging pipe."""

import asyncio
import base64
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from typing import Literal

import msgspec

from revoir.browser.cdp import Command, Json, Session
from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web
from revoir.model.gaps import ShownGap
from revoir.model.http.socket_log import METHOD, SocketClosed, SocketEvent, SocketOpened, SocketReceived, handshake_url
from revoir.model.moments import SECOND, Clock, now
from revoir.model.values import Request
from revoir.replay.sockets.playback import Playback
from revoir.replay.sockets.recorded import sockets_like
from revoir.replay.window.place import ArchivePlace

_BINDING = "revoirSocket"
_LONGEST_WAIT_SECONDS = 60
_FAILED = 1006
_BY_ORDER = "A WebSocket's messages are played in their recorded order. What the page sent then is not stored."
_SCRIPT = files(__package__).joinpath("websocket.js").read_text("utf-8")


def socket_preparation(target_type: str) -> list[Command]:
    """Without `Runtime.enable`, a binding lasts for one document only."""
    script: Command = ("Page.addScriptToEvaluateOnNewDocument", {"source": _SCRIPT, "runImmediately": True})
    if target_type.endswith("worker"):
        script = ("Runtime.evaluate", {"expression": _SCRIPT})
    return [("Runtime.enable", {}), ("Runtime.addBinding", {"name": _BINDING}), script]


class _Call(msgspec.Struct):
    """From the page, which can make one up."""

    type: Literal["open", "send", "close"]
    socket: str
    url: str = ""
    data: bytes = b""


class SocketBridge:
    """For one session. `where` gives the page's place, and the milliseconds from the real time to its own."""

    def __init__(
        self, session: Session, where: Callable[[], tuple[ArchivePlace, int]], note: Callable[[ShownGap], None]
    ) -> None:
        self._session, self._where, self._note = session, where, note
        self._origins: dict[int, str | None] = {}
        self._closed: set[tuple[int, int]] = set()  # By context, and the time at which each opened.
        self._in_order = asyncio.Lock()
        self._playing: dict[tuple[int, str], tuple[asyncio.Task[object], asyncio.Queue[bytes]]] = {}
        session.on("Runtime.executionContextCreated", self._created)
        session.on("Runtime.executionContextDestroyed", lambda event: self._stop(event["executionContextId"]))
        session.on("Runtime.executionContextsCleared", lambda _: self._stop(*self._origins))
        session.on("Runtime.bindingCalled", self._called)
        session.on_close(lambda: self._stop(*self._origins))

    def _created(self, event: Json) -> None:
        context = event["context"]
        root = absolute(context["origin"], "/") or ""  # A worker's is the address of its script.
        self._origins[context["id"]] = root.removesuffix("/") if is_web(root) else None

    def _stop(self, *contexts: int) -> None:
        for context in contexts:
            self._origins.pop(context, None)
        self._closed = {one for one in self._closed if one[0] not in contexts}
        for name in [name for name in self._playing if name[0] in contexts]:
            self._playing.pop(name)[0].cancel()

    def _called(self, event: Json) -> None:
        if event["name"] != _BINDING:
            return
        with suppress(msgspec.DecodeError, UnicodeError):
            call = msgspec.json.decode(event["payload"], type=_Call)
            name = (event["executionContextId"], call.socket)
            if name not in self._playing and call.type == "open":
                sent: asyncio.Queue[bytes] = asyncio.Queue()
                self._playing[name] = self._session.connection.spawn(self._serve(name, call.url, sent)), sent
            elif name in self._playing and call.type == "send":
                self._playing[name][1].put_nowait(call.data[: limits.PARSED_REQUEST_BYTES])
            elif name in self._playing and call.type == "close":
                self._playing.pop(name)[0].cancel()

    async def _serve(self, name: tuple[int, str], url: str, sent: asyncio.Queue[bytes]) -> None:
        code = _FAILED
        try:
            code = await self._play(name, url, sent)
        finally:  # Also after a fault, or the page would wait for ever.
            if self._playing.pop(name, None):
                self._tell(name, {"type": "close", "code": code})

    async def _play(self, name: tuple[int, str], url: str, sent: asyncio.Queue[bytes]) -> int:
        """Gives the code with which it closes."""
        place, offset = self._where()
        events, lack = await self._recorded(place, url, self._origins.get(name[0]))
        # A page that connects again after each close would get the same messages over and over.
        if not events or (name[0], events[0].at) in self._closed:
            self._note(ShownGap("missing", url, f"Not recorded in full: {lack}." if lack else "Not stored."))
            return _FAILED

        def page_time() -> int:
            return now() + offset * 1000

        moment = place.moment.until if place.moment.clock is Clock.SEEN else place.visit.started
        playback = Playback(events, moment, page_time())
        while True:
            for event in playback.due(page_time()):
                if isinstance(event, SocketClosed):
                    self._closed.add((name[0], events[0].at))
                    return event.code
                self._tell(name, _for_page(event))
            if lack and playback.has_ended:
                self._note(ShownGap("incomplete", url, f"Not recorded in full: {lack}."))
            with suppress(TimeoutError):
                async with asyncio.timeout(min(_LONGEST_WAIT_SECONDS, (playback.next_time() - page_time()) / SECOND)):
                    message = await sent.get()
                if playback.page_sent(message, page_time()):
                    self._note(ShownGap("inexact", url, _BY_ORDER))
                else:
                    self._note(ShownGap("incomplete", url, "The page sent a message that has no recorded answer."))

    async def _recorded(
        self, place: ArchivePlace, url: str, origin: str | None
    ) -> tuple[list[SocketEvent], str | None]:
        """A page that connects again gets the next socket, and the last from then on."""
        archive, asked = place.resolver.archive, handshake_url(url)
        async with self._in_order:
            if not (
                found := await asyncio.to_thread(lambda: sockets_like(archive, place.socket_parts(), asked, origin))
            ):
                return [], None
            chosen = found[min(place.count(Request(found[0].url, METHOD)), len(found) - 1)]
        if chosen.url != archive.secrets.url(asked):
            self._note(ShownGap("inexact", url, f"Answered with {chosen.url}"))
        return await asyncio.to_thread(chosen.read, archive)

    def _tell(self, name: tuple[int, str], event: Json) -> None:
        told = json.dumps(event | {"socket": name[1]})
        self._session.send("Runtime.evaluate", expression=f"{_BINDING}Heard({told})", contextId=name[0])


def _for_page(event: SocketEvent) -> Json:
    if isinstance(event, SocketReceived) and event.is_text:
        return {"type": "message", "text": event.data.decode(errors="replace")}
    if isinstance(event, SocketReceived):
        return {"type": "message", "bytes": base64.b64encode(event.data).decode()}
    assert isinstance(event, SocketOpened)
    return {"type": "open", "protocol": event.protocol}
