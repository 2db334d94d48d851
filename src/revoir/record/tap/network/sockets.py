"""Follows every WebSocket from its handshake on. The browser gives whole messages, unmasked and inflated."""

import base64
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from revoir.browser.cdp import Json, Session
from revoir.model.gaps import Cause, Gap
from revoir.model.http.headers import header
from revoir.model.http.socket_log import SocketClosed, handshake_url
from revoir.model.moments import SECOND
from revoir.model.values import Request
from revoir.record.open_socket import OpenSocket
from revoir.record.privacy.referrers import Referrers
from revoir.record.recorder import Recorder
from revoir.record.tap.network.open_exchange import header_pairs
from revoir.record.tap.open_visit import Presence, TabVisit

_TEXT, _BINARY = 1, 2


@dataclass(eq=False)
class _Followed:
    log: OpenSocket
    session: Session
    owner: Callable[[], TabVisit | None]
    presence: Presence | None
    """That of its document. A shared worker's socket has none."""
    closed: int | None = None

    @property
    def is_left(self) -> bool:
        return self.session.closed or (self.presence is not None and self.presence.left is not None)


class SocketTraffic:
    def __init__(self, recorder: Recorder, referrers: Referrers) -> None:
        self._recorder, self._referrers = recorder, referrers
        self._open: dict[str, _Followed] = {}

    def watch(self, session: Session, owner: Callable[[Json], TabVisit | None], *, shared: bool) -> None:
        connecting: dict[str, Json] = {}

        def answered(event: Json) -> None:
            if created := connecting.pop(event["requestId"], None):
                self._opened(session, created, event["response"], owner, shared)

        session.on("Network.webSocketCreated", lambda event: connecting.update({event["requestId"]: event}))
        session.on("Network.webSocketHandshakeResponseReceived", answered)
        session.on("Network.webSocketFrameSent", partial(self._message, is_sent=True))
        session.on("Network.webSocketFrameReceived", partial(self._message, is_sent=False))
        session.on("Socket.outran", self._outran)
        session.on("Network.webSocketClosed", lambda event: connecting.pop(event["requestId"], None))
        session.on("Network.webSocketClosed", self._closed)

    def sweep(self) -> None:
        now = self._recorder.clock()
        for request_id, found in tuple(self._open.items()):
            if found.is_left:
                found.log.end()
            elif found.closed and now - found.closed > SECOND:  # Leaving a page closes its sockets too.
                if (visit := found.owner()) and visit.visit:
                    found.log.add(SocketClosed(found.closed), visit.visit)
                found.log.end()
            if found.log.sweep(now):
                del self._open[request_id]

    def end_open(self, cause: Gap, is_meant: Callable[[Session, Presence | None], bool]) -> None:
        for found in self._open.values():
            if is_meant(found.session, found.presence):
                is_whole = found.closed or cause.cause is Cause.PAGE_CLOSED or (found.presence and found.presence.left)
                found.log.end(None if is_whole else cause)

    def _opened(
        self, session: Session, created: Json, response: Json, owner: Callable[[Json], TabVisit | None], shared: bool
    ) -> None:
        request = Request(handshake_url(created["url"]), headers=header_pairs(response.get("requestHeaders", {})))
        # No event names a socket's frame. Its origin is all that tells the frames of one process apart.
        origin = header(request.headers, "origin") or ""
        asker = partial(owner, created | {"type": "WebSocket", "documentURL": origin})
        visit = asker()
        if response["status"] in (101, 200) and visit and visit.visit and self._recorder.allows(request.url):
            answer, now = header_pairs(response["headers"]), session.connection.now()
            log = OpenSocket(self._recorder, self._referrers, request, answer, visit.visit, now)
            self._open[created["requestId"]] = _Followed(log, session, asker, None if shared else visit.presence)

    def _message(self, event: Json, is_sent: bool) -> None:
        found, frame = self._open.get(event["requestId"]), event["response"]
        if not found or found.log.has_ended or found.is_left or frame["opcode"] not in (_TEXT, _BINARY):
            return
        if not ((visit := found.owner()) and visit.visit):
            found.log.refuse()
            return
        is_text, payload = frame["opcode"] == _TEXT, frame["payloadData"]
        data = payload.encode(errors="replace") if is_text else base64.b64decode(payload)
        found.log.message(data, visit.visit, found.session.connection.now(), is_sent=is_sent, is_text=is_text)
        visit.last_request = time.monotonic()  # An application such as Streamlit loads its content this way.

    def _outran(self, event: Json) -> None:
        """The extension passes no more of it on."""
        if found := self._open.get(event["requestId"]):
            found.log.end(Gap(Cause.RECORDING_STOPPED))

    def _closed(self, event: Json) -> None:
        if found := self._open.get(event["requestId"]):
            found.closed = found.session.connection.now()
