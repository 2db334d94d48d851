"""Follows every request from its first event to the recorder.

Requests are kept by id for the whole browser, because a frame's or worker's first request begins in one session and
ends in another.
"""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace

from revoir.browser.cdp import CdpError, Connection, Json, Session, bytes_of
from revoir.model.addresses.urls import is_web
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.purposes import EVENT_STREAM
from revoir.model.values import Exchange, Kind, Role
from revoir.record.backlog import PAUSED
from revoir.record.privacy.referrers import Referrers
from revoir.record.recorder import Recorder
from revoir.record.tap.network import bodies
from revoir.record.tap.network.bodies import OriginalRequests
from revoir.record.tap.network.downloads import Downloads
from revoir.record.tap.network.open_exchange import OpenExchange, Stream, Wire, kind_of, request_of
from revoir.record.tap.network.sockets import SocketTraffic
from revoir.record.tap.new_tabs import NewTabRequests
from revoir.record.tap.open_visit import Presence, TabVisit, wait_until

Owner = Callable[[Json], TabVisit | None]
"""Gives the visit that made the request of a `Network.requestWillBeSent`, or None if it is not to be recorded."""

_NEVER_SHOWN = ("Preflight", "Prefetch")
_STREAMED = ("Fetch", "XHR", "Media", "EventSource")
_UNSTEADY = ("Ping", "CSPViolationReport", "EventSource", "Manifest")
_GRACE_SECONDS = 1
_STALLED_SECONDS = 5
_STRAY_WIRE_SECONDS = 30
_DRAINING_SECONDS = 10
_STEP_SECONDS = 0.02
_PDF_STEP_SECONDS = 0.1


class Traffic:
    def __init__(
        self,
        connection: Connection,
        recorder: Recorder,
        downloads: Downloads,
        new_tabs: NewTabRequests,
        referrers: Referrers,
    ) -> None:
        self.on_stored: Callable[[Exchange], None] = lambda _: None
        self._new_tabs = new_tabs
        self._referrers = referrers
        self._connection = connection
        self._recorder = recorder
        self._downloads = downloads
        self._open: dict[str, OpenExchange] = {}
        self._early_wires: dict[str, Wire] = {}
        self._late_wires: dict[str, Wire] = {}
        self._storing: Counter[TabVisit] = Counter()
        self._originals = OriginalRequests()
        self._sockets = SocketTraffic(recorder, referrers)
        self._stopped = False

    def watch(self, session: Session, owner: Owner, *, top_frame: str | None = None, shared: bool = False) -> None:
        """`shared` marks a worker that outlives pages, whose requests are therefore no part of any version."""

        def on(event_name: str, handler: Callable[[OpenExchange, Json], None]) -> None:
            def handle(event: Json) -> None:
                if found := self._open.get(event["requestId"]):
                    found.session, found.touched = session, time.monotonic()
                    if shared:
                        found.claim.role = Role.EXTRA
                    handler(found, event)

            session.on(event_name, handle)

        self._sockets.watch(session, lambda event: None if self._stopped else owner(event), shared=shared)
        if top_frame:
            self._new_tabs.watch(session, top_frame)
            for name in ("Network.requestWillBeSent", "Network.responseReceived", "Network.loadingFailed"):
                session.on(name, lambda event: self._join_late(session, event, owner, top_frame))
        session.on("Network.requestWillBeSent", lambda event: self._began(session, event, owner, top_frame, shared))
        session.on("Network.requestWillBeSentExtraInfo", lambda event: self._wire(event).requests.append(event))
        session.on("Network.responseReceivedExtraInfo", lambda event: self._wire(event).responses.append(event))
        session.on("Network.requestWillBeSent", self._originals.asked)
        session.on("Network.responseReceivedExtraInfo", self._originals.answered)
        on("Network.requestServedFromCache", _served_from_memory)
        on("Network.responseReceived", self._responded)
        on("Network.dataReceived", _received)
        on("Network.loadingFinished", self._finished)
        on("Network.loadingFailed", self._failed)

    def is_storing(self, visit: TabVisit) -> bool:
        awaits_pdf = any(found.visit is visit and found.is_shown_pdf for found in self._open.values())
        return visit in self._storing or self._downloads.is_storing or awaits_pdf

    def is_unanswered(self, visit: TabVisit) -> bool:
        """Whether a request of this visit is waiting for its server."""
        return any(found.visit is visit and found.response is None for found in self._open.values())

    def sweep(self) -> None:
        """Deals with the requests whose end the browser will never report, or not soon."""
        self._sockets.sweep()
        moment = time.monotonic()
        for found in tuple(self._open.values()):
            self._store_backlog(found, moment)
            left, idle = found.visit.presence.left, moment - found.touched
            if (left is not None and moment - left > _GRACE_SECONDS) or (
                found.session.closed and idle > _GRACE_SECONDS
            ):
                self._end(found, bodies.cut_short(found, Gap(Cause.PAGE_LEFT)))
            elif found.is_left_unread and found.unread is None:
                if idle > _GRACE_SECONDS:
                    self._connection.spawn(self._take_unread(found))
            elif found.kind is Kind.API and idle > _STALLED_SECONDS:  # A long poll.
                _make_extra(found)
        while self._early_wires and moment - next(iter(self._early_wires.values())).touched > _STRAY_WIRE_SECONDS:
            del self._early_wires[next(iter(self._early_wires))]

    def _store_backlog(self, found: OpenExchange, moment: float) -> None:
        if not (found.stream and found.response and found.visit.visit):
            return
        if due := found.stream.backlog.take(moment):
            self._recorder.piece(found.exchange(Body(due[1])), found.visit.visit, due[0])

    async def stop(self) -> None:
        self._stopped = True
        await self.cut_short(Gap(Cause.RECORDING_STOPPED))

    async def cut_short(self, cause: Gap, only: Presence | None = None) -> None:
        """Stores what there is of the open exchanges, of one document or of all."""
        self.end_open(cause, only)
        await wait_until(lambda: not self._storing, _DRAINING_SECONDS, _STEP_SECONDS)

    def end_open(self, cause: Gap, only: Presence | None = None) -> None:
        self._sockets.end_open(cause, lambda _, presence: only is None or presence is only)
        for found in tuple(self._open.values()):
            if only is None or found.visit.presence is only:
                self._end(found, bodies.cut_short(found, cause))

    def end_closed(self, cause: Gap) -> None:
        """Those whose session has closed."""
        self._sockets.end_open(cause, lambda session, _: session.closed)
        for found in tuple(self._open.values()):
            if found.session.closed:
                self._end(found, bodies.cut_short(found, cause))

    def _wire(self, event: Json) -> Wire:
        request_id = event["requestId"]
        if found := self._open.get(request_id):
            return found.wire
        return self._late_wires.get(request_id) or self._early_wires.setdefault(request_id, Wire())

    def _began(self, session: Session, event: Json, owner: Owner, top_frame: str | None, shared: bool) -> None:
        request_id, resource_type, sent = event["requestId"], event.get("type"), event["request"]
        wire = self._early_wires.pop(request_id, None) or Wire()
        stream = None
        if previous := self._open.pop(request_id, None):
            wire, stream = previous.wire, previous.stream
            self._redirected(previous, event)
        if self._stopped or resource_type in _NEVER_SHOWN or not is_web(sent["url"]):
            return
        kind, role = _kind_and_role(event, top_frame)
        visit = owner(event)
        is_recorded = visit is not None and not visit.refused and self._recorder.allows(sent["url"])
        self._referrers.note_request(sent["url"], kind, is_recorded=is_recorded)
        if visit is None or not is_recorded:
            return
        request = request_of(sent)
        is_late = role is Role.SOURCE and (
            "late" in event or (previous.is_late if previous else _follows_unreported(event))
        )
        visit.seen_from_start |= role is Role.SOURCE and not is_late
        claim = visit.claim(request, kind, Role.EXTRA if shared else role)
        seen = session.connection.now()
        found = OpenExchange(request_id, session, visit, claim, request, kind, wire, self._referrers, seen)
        self._open[request_id], found.late_in = found, top_frame if is_late else None
        if resource_type in _STREAMED:
            found.stream = stream or self._stream(found)
        if sent.get("hasPostData") and request.body is None:
            found.request_body = session.call("Network.getRequestPostData", requestId=request_id)

    def _stream(self, found: OpenExchange) -> Stream:
        return Stream(found.session, found.id, lambda: self._recorder.allows(found.request.url))

    def _join_late(self, session: Session, event: Json, owner: Owner, top_frame: str) -> None:
        """A new tab's first request is sent before the tab can be attached, so only what comes of it is reported."""
        request_id = event["requestId"]
        if event.get("type") != "Document" or event.get("frameId", top_frame) != top_frame or request_id in self._open:
            return
        url = None
        if "response" in event or _follows_unreported(event):
            url = (event.get("response") or event["redirectResponse"])["url"]
        elif "errorText" in event and not event.get("canceled"):
            url = self._new_tabs.waiting_url(top_frame)
        if url:
            place = {"requestId": request_id, "loaderId": request_id, "frameId": top_frame, "type": "Document"}
            sent = {"url": url, "method": "GET", "headers": {}}
            self._began(session, place | {"request": sent, "late": True}, owner, top_frame, shared=False)

    def _fill_in_request(self, found: OpenExchange) -> None:
        if found.late_in and (paused := self._new_tabs.take(found.late_in, found.request.url, found.response)):
            found.request, found.seen = paused

    def _redirected(self, previous: OpenExchange, event: Json) -> None:
        _make_extra(previous)
        if previous.claim.calls:
            previous.claim.calls.answered = False
        if response := event.get("redirectResponse"):
            previous.answered(response, event.get("redirectHasExtraInfo", False))
            self._fill_in_request(previous)
            self._store(previous, _as_it_is(previous, Body()))

    def _responded(self, found: OpenExchange, event: Json) -> None:
        found.answered(event["response"], event.get("hasExtraInfo", False))
        if found.kind is Kind.DOCUMENT:
            self._recorder.learn(found.exchange(None))
        if found.is_late:
            self._fill_in_request(found)
            found.stream = self._stream(found)
        media_type = event["response"]["mimeType"]
        is_icon = media_type.startswith("image/") or found.request.url.endswith("/favicon.ico")
        if found.kind is Kind.OTHER and found.claim.role is Role.EXTRA and is_icon:
            found.kind = Kind.ICON
        is_file = found.kind is not Kind.API or found.declared_size or media_type.startswith(("audio/", "video/"))
        if found.stream and is_file:
            found.stream.backlog.close()
        if media_type in (EVENT_STREAM, "multipart/x-mixed-replace") and found.kind is not Kind.DOCUMENT:
            _make_extra(found)
        elif found.kind is Kind.MEDIA or media_type.startswith(("audio/", "video/")):
            if found.kind is not Kind.DOCUMENT:
                found.visit.stop_awaiting(found.claim)  # It loads for as long as it plays.
            if found.stream and found.visit.visit:
                found.stream.limit = self._recorder.media_limit(found.visit.visit.url)

    def _finished(self, found: OpenExchange, _: Json) -> None:
        if found.is_shown_pdf and not (found.is_late or found.bodiless or found.is_too_large):
            self._connection.spawn(self._await_pdf(found))
        else:
            self._end(found, bodies.finished(found, self._originals))

    async def _await_pdf(self, found: OpenExchange) -> None:
        """What has finished is the HTML around the browser's PDF viewer. No event tells when the PDF itself has."""
        while self._open.get(found.id) is found:
            if not (data := await bodies.unread_bytes(found)):
                await asyncio.sleep(_PDF_STEP_SECONDS)
            elif self._open.get(found.id) is found:
                self._end(found, _as_it_is(found, Body(data), bodies.pdf_gap(data, found.declared_size)))

    def _failed(self, found: OpenExchange, event: Json) -> None:
        if found.response is None:
            self._fill_in_request(found)
        error = event["errorText"]
        if detail := event.get("blockedReason") or event.get("corsErrorStatus", {}).get("corsError"):
            error = f"{error or 'net::ERR_FAILED'} ({detail})"
        cause = Gap.from_browser(error) if error else Gap(Cause.REQUEST_FAILED)
        shown = found.received or (found.kind is Kind.DOCUMENT and found.visit.begun and not found.visit.refused)
        if detail == "inspector":  # Not the page's request: `adoption` caused it and blocked it.
            del self._open[found.id]
            found.visit.stop_awaiting(found.claim)
        elif shown or found.kind not in (Kind.DOCUMENT, Kind.FRAME):
            self._end(found, bodies.cut_short(found, cause))
        elif error == "net::ERR_ABORTED" and found.response:
            del self._open[found.id]
            found.visit.stop_awaiting(found.claim)
            self._downloads.may_follow(found.exchange(None))
        elif error == "net::ERR_HTTP_RESPONSE_CODE_FAILURE":  # An error status with an empty body.
            self._end(found, _as_it_is(found, Body()))
        else:  # The browser's own error page follows under the same id, and must not be taken for the body.
            self._end(found, _as_it_is(found, None, cause))

    async def _take_unread(self, found: OpenExchange) -> None:
        """A body that nothing reads is never reported as finished."""
        found.unread = b""
        found.unread = data = await bodies.unread_bytes(found) or b""
        if self._open.get(found.id) is found and (found.bodiless or len(data) == found.declared_size):
            self._end(found, _as_it_is(found, Body(data)))
        elif found.kind is Kind.API:
            _make_extra(found)
        elif self._open.get(found.id) is found:
            self._end(found, bodies.cut_short(found, Gap(Cause.IN_PIECES)))

    def _end(self, found: OpenExchange, outcome: Awaitable[Exchange]) -> None:
        del self._open[found.id]
        self._late_wires[found.id] = found.wire
        if found.claim.calls:
            found.claim.calls.answered = True
        self._store(found, outcome)

    def _store(self, found: OpenExchange, outcome: Awaitable[Exchange]) -> None:
        self._storing[found.visit] += 1
        # Asked now, since by the time that the body has been fetched, a pause in which it came may be over.
        self._connection.spawn(self._complete(found, outcome, self._recorder.allows(found.request.url)))

    async def _complete(self, found: OpenExchange, outcome: Awaitable[Exchange], is_allowed: bool) -> None:
        try:
            if found.can_wait:
                await found.visit.yield_to_page()
            exchange = await outcome
            if not is_allowed and exchange.error != PAUSED:
                exchange = replace(exchange, body=None, error=PAUSED)
            if found.request_body:
                with contextlib.suppress(CdpError):
                    found.request = replace(found.request, body=bytes_of(await found.request_body, "postData"))
            await wait_until(lambda: found.has_wire_headers, _GRACE_SECONDS / 2, _STEP_SECONDS)
            found.visit.store(whole := found.exchange(exchange.body, exchange.error), found.claim)
            self.on_stored(whole)
            if found.stream and found.stream.backlog.taken:
                await asyncio.to_thread(self._recorder.ended, exchange)
        finally:
            found.visit.stop_awaiting(found.claim)
            self._late_wires.pop(found.id, None)
            self._storing -= Counter([found.visit])


def _follows_unreported(event: Json) -> bool:
    """The network process tells nothing of a request that began before anyone listened."""
    return "redirectResponse" in event and not event.get("redirectHasExtraInfo")


def _kind_and_role(event: Json, top_frame: str | None) -> tuple[Kind, Role]:
    resource_type = event.get("type")
    if resource_type == "Document" and event.get("frameId") == top_frame:
        return Kind.DOCUMENT, Role.SOURCE
    # The browser fetches a page's icon for itself, when it sees fit.
    for_browser = resource_type == "Other" and event["initiator"]["type"] == "other" and event["loaderId"]
    return kind_of(resource_type), Role.EXTRA if for_browser or resource_type in _UNSTEADY else Role.COMPONENT


def _make_extra(found: OpenExchange) -> None:
    found.claim.role = Role.EXTRA
    found.visit.stop_awaiting(found.claim)


def _served_from_memory(found: OpenExchange, _: Json) -> None:
    found.from_memory = True


def _received(found: OpenExchange, event: Json) -> None:
    found.received += event["dataLength"]
    if found.stream:
        found.stream.received(event)


async def _as_it_is(found: OpenExchange, body: Body | None, error: Gap | None = None) -> Exchange:
    return found.exchange(body, error)
