"""A WebSocket that is being recorded, by the tap or the proxy: its events are handed over in parts as they come.

Once a message is left out, so is all that follows, and the last part says why.
"""

from dataclasses import replace

from revoir.model import limits
from revoir.model.addresses.urls import is_web
from revoir.model.gaps import Cause, Gap
from revoir.model.http import socket_log
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, header
from revoir.model.http.socket_log import PART_MICROSECONDS, SocketEvent, SocketOpened, SocketReceived, SocketSent
from revoir.model.text import human_size
from revoir.model.values import Exchange, Kind, Request, Visit
from revoir.record.backlog import PAUSED
from revoir.record.privacy.referrers import Referrers
from revoir.record.recorder import Recorder

EVENT_BYTES = 64  # What each counts for beside its data, so that empty ones reach the limit too.
OVER_LIMIT = Gap(Cause.OVER_STREAM_LIMIT, human_size(limits.SOCKET_BYTES))

_TEACHING_SECRETS = ("origin", "cookie", "authorization", "sec-websocket-protocol")


class OpenSocket:
    """Call `sweep` a few times a second, until it is done."""

    def __init__(
        self, recorder: Recorder, referrers: Referrers, asked: Request, answered: Headers, visit: Visit | None, at: int
    ) -> None:
        self.room = limits.SOCKET_BYTES
        self.has_ended = False
        self._recorder, self._referrers, self._visit = recorder, referrers, visit
        headers = tuple(pair for pair in asked.headers if pair[0].lower() in _TEACHING_SECRETS)
        self._request = Request(asked.url, socket_log.METHOD, headers)
        self._opened = self._latest = at
        self._parts = 0
        self._gap: Gap | None = None
        offered, chosen = socket_log.protocols_in(asked.headers), socket_log.protocols_in(answered)
        protocol = next((place for place, name in enumerate(offered) if name in chosen), None)
        self._events: list[SocketEvent] = [SocketOpened(at, protocol)]

    def message(self, data: bytes, visit: Visit | None, at: int, *, is_sent: bool, is_text: bool) -> None:
        self.room -= len(data) + EVENT_BYTES
        if self.room < 0:
            self.end(OVER_LIMIT)
        event = SocketSent(at, data[: limits.PARSED_REQUEST_BYTES]) if is_sent else SocketReceived(at, is_text, data)
        self.add(event, visit)

    def add(self, event: SocketEvent, visit: Visit | None) -> None:
        """`visit` is the one that is open now: a socket outlasts the routes of an application."""
        if self.has_ended:
            return
        if not (self._is_allowed and self._allows_page(visit)):
            self.refuse()
            return
        if self._is_due(event.at) or (visit and visit.uid) != (self._visit and self._visit.uid):
            self._hand_over()
        if self._parts >= limits.SOCKET_PARTS:
            self.end(Gap(Cause.OVER_STREAM_LIMIT, f"{limits.SOCKET_PARTS:,} parts of one WebSocket"))
            return
        self._visit, self._latest = visit, event.at
        self._events.append(event)

    def refuse(self) -> None:
        """A message has come that may not be recorded."""
        self.end(PAUSED if self._recorder.is_paused else Gap(Cause.RECORDING_STOPPED))

    def end(self, gap: Gap | None = None) -> None:
        if not self.has_ended:
            self.has_ended, self._gap = True, gap
            self.sweep(self._latest)

    def sweep(self, now: int) -> bool:
        """Whether it is done. What came before a pause waits for the pause to end."""
        if (self._events or self._gap) and (self.has_ended or self._is_due(now)):
            if self._is_allowed:
                self._hand_over()
            elif not self._recorder.is_paused:  # It has been excluded.
                self.has_ended, self._events, self._gap = True, [], None
        return self.has_ended and not (self._events or self._gap)

    @property
    def _is_allowed(self) -> bool:
        return self._recorder.allows(self._request.url, self._visit)

    def _allows_page(self, visit: Visit | None) -> bool:
        origin = header(self._request.headers, "origin") or ""
        return self._recorder.allows(origin if is_web(origin) else self._request.url, visit)

    def _is_due(self, now: int) -> bool:
        return now // PART_MICROSECONDS != self._latest // PART_MICROSECONDS

    def _hand_over(self) -> None:
        if not (self._events or self._gap):
            return
        seen = self._events[0].at if self._events else self._latest + 1
        headers, body = socket_log.part_headers(self._opened, self._parts), socket_log.packed_events(self._events)
        part = Exchange(self._request, seen, Kind.SOCKET, 101, headers, Body(body), self._gap)
        self._events, self._gap, self._parts = [], None, self._parts + 1
        origin = tuple(pair for pair in self._request.headers if pair[0].lower() == "origin")
        self._request = replace(self._request, headers=origin)
        self._recorder.exchange(self._referrers.cleaned(part), self._visit)


class UnplacedSocket(OpenSocket):
    """One whose page is a guess. A handshake names only the origin, so the page may be any that is excluded there."""

    @staticmethod
    def is_allowed_from(recorder: Recorder, asked: Request) -> bool:
        origin = header(asked.headers, "origin") or ""
        return not is_web(origin) or recorder.allows_all_of(origin)

    def _allows_page(self, visit: Visit | None) -> bool:
        return self.is_allowed_from(self._recorder, self._request)
