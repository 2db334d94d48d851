"""An exchange in progress, put together from the browser's network events."""

import asyncio
import base64
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model import limits
from revoir.model.addresses.urls import without_fragment
from revoir.model.errors import LimitError
from revoir.model.gaps import Gap, gap_from
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, decoded_length
from revoir.model.values import Exchange, Kind, Request
from revoir.record.backlog import PAUSED, Backlog, add_piece
from revoir.record.privacy.referrers import Referrers
from revoir.record.tap.open_visit import Claim, TabVisit

_KINDS = {
    "Document": Kind.FRAME,
    "Stylesheet": Kind.STYLE,
    "Script": Kind.SCRIPT,
    "Image": Kind.IMAGE,
    "Font": Kind.FONT,
    "Media": Kind.MEDIA,
    "TextTrack": Kind.OTHER,
    "XHR": Kind.API,
    "Fetch": Kind.API,
    "EventSource": Kind.API,
    "Ping": Kind.BEACON,
    "CSPViolationReport": Kind.BEACON,
}


def kind_of(resource_type: str | None) -> Kind:
    return _KINDS.get(resource_type or "", Kind.OTHER)


def header_pairs(headers: Mapping[str, str]) -> Headers:
    """The browser joins a repeated header with newlines, and lists HTTP/2's pseudo-headers."""
    return tuple((name, value) for name, joined in headers.items() if name[:1] != ":" for value in joined.split("\n"))


def request_of(sent: Json) -> Request:
    """Its body is None if the event lacks any of it."""
    entries = sent.get("postDataEntries") or [{}]
    whole = all("bytes" in entry for entry in entries)
    body = b"".join(base64.b64decode(entry["bytes"]) for entry in entries) if whole else None
    return Request(without_fragment(sent["url"]), sent["method"], header_pairs(sent["headers"]), body)


@dataclass
class Wire:
    """The headers that crossed the network under one request id, a set for each redirect and the final answer.

    They come from another process than the other events, so they may be early or late.
    """

    requests: list[Json] = field(default_factory=list)
    responses: list[Json] = field(default_factory=list)
    expected: int = 0
    touched: float = field(default_factory=time.monotonic)


class Stream:
    """A body taken piece by piece as the page reads it: the only way to keep one that is cut short or never ends.

    `body` is the start of the real body with no hole in it, or None.
    """

    def __init__(self, session: Session, request_id: str, is_allowed: Callable[[], bool]) -> None:
        self._is_allowed = is_allowed
        self.limit = limits.BODY_BYTES
        self.body: Body | None = None
        self.error: Gap | None = None
        self.backlog = Backlog()
        self._unsent = 0
        self._early: list[bytes] | None = []
        self.started = session.call("Network.streamResourceContent", requestId=request_id)
        self.started.add_done_callback(self._start)

    def received(self, event: Json) -> None:
        if "data" not in event:
            self._unsent += event["dataLength"]
        elif self._early is not None:
            self._early.append(base64.b64decode(event["data"]))
        else:
            self._write(base64.b64decode(event["data"]))

    def _start(self, answer: "asyncio.Future[Json]") -> None:
        early, self._early = self._early or [], None
        if answer.cancelled() or isinstance(answer.exception(), CdpError):
            return
        buffered = base64.b64decode(answer.result()["bufferedData"])
        if len(buffered) == self._unsent:  # Else the page read the first piece before we asked, and it is gone.
            self.body = Body()
            for data in (buffered, *early):
                self._write(data)

    def _write(self, data: bytes) -> None:
        if self.body is None or self.error:
            return
        if not self._is_allowed():  # It may outlast the pause, and would then be stored with all that came during it.
            self.body, self.error = self.body if self.body.size else None, PAUSED
            return
        try:
            add_piece(data, self.body, self.backlog, self.limit, time.monotonic())
        except (LimitError, OSError) as error:
            self.body, self.error = None, gap_from(error)


@dataclass(eq=False)
class OpenExchange:
    id: str
    session: Session
    visit: TabVisit
    claim: Claim
    request: Request
    kind: Kind
    wire: Wire
    referrers: Referrers
    seen: int
    response: Json | None = None
    wire_index: int | None = None
    """Which of the wire's header sets is this exchange's. None if it never reached the network."""
    received: int = 0
    """Decoded bytes that the page has read."""
    stream: Stream | None = None
    unread: bytes | None = None
    """What the browser held of a body that the page left unread."""
    request_body: "asyncio.Future[Json] | None" = None
    """Asked for when it is too long for the event, or is a file."""
    from_memory: bool = False
    late_in: str | None = None
    """The new tab that it is for, if it began before that could be attached."""
    touched: float = field(default_factory=time.monotonic)

    @property
    def status(self) -> int | None:
        return int(self.response["status"]) if self.response else None

    @property
    def is_late(self) -> bool:
        return self.late_in is not None

    @property
    def is_held_decoded(self) -> bool:
        """Whether only the page's process has the body, which keeps text as it read it."""
        return self.wire_index is None or bool(self.response and self.response.get("fromServiceWorker"))

    @property
    def has_wire_headers(self) -> bool:
        return self.wire_index is None or self.wire_index < len(self.wire.responses)

    @property
    def is_left_unread(self) -> bool:
        """True of a fetch() for the status alone, and of a video shown as a page, which the player asks for anew."""
        if self.response is None:
            return False
        if self.kind in (Kind.DOCUMENT, Kind.FRAME):
            return bool(self.response["mimeType"].startswith(("audio/", "video/")))
        return self.kind is Kind.API and not self.received

    @property
    def is_shown_pdf(self) -> bool:
        is_pdf = self.response is not None and self.response["mimeType"] == "application/pdf"
        return is_pdf and self.kind in (Kind.DOCUMENT, Kind.FRAME)

    @property
    def is_too_large(self) -> bool:
        """For the browser to keep. Of a PDF, the page reads only its viewer."""
        return max(self.received, self.declared_size or 0) > limits.BROWSER_BODY_BYTES

    @property
    def can_wait(self) -> bool:
        """Whether the network process holds the body, so that there is no hurry to collect it."""
        is_static = self.kind in (Kind.SCRIPT, Kind.STYLE, Kind.IMAGE, Kind.FONT)
        return is_static and self.status == 200 and self.wire_index is not None

    @property
    def bodiless(self) -> bool:
        return self.request.method == "HEAD" or self.status in (204, 205) or self.declared_size == self.received == 0

    @property
    def may_be_abandoned(self) -> bool:
        """The browser stops reading an error page that it wanted as a picture, and reports it as finished."""
        return self.kind is Kind.IMAGE and (self.status or 0) >= 400 and self.received != self.declared_size

    @property
    def size(self) -> int:
        """Of a finished body, or 0. A cache may repeat a false length, but a late exchange's start went uncounted."""
        declared = self.declared_size or 0
        return (declared or self.received) if self.is_late else (self.received or declared)

    @property
    def declared_size(self) -> int | None:
        return decoded_length(header_pairs(self.response["headers"])) if self.response and self.status != 304 else None

    def answered(self, response: Json, on_wire: bool) -> None:
        self.response, self.touched = response, time.monotonic()
        if on_wire and not self.from_memory:
            self.wire_index = self.wire.expected
            self.wire.expected += 1

    def exchange(self, body: Body | None, error: Gap | None = None) -> Exchange:
        request, headers = self.request, self.response["headers"] if self.response else {}
        if (index := self.wire_index) is not None:
            if index < len(self.wire.requests):
                request = replace(request, headers=header_pairs(self.wire.requests[index]["headers"]))
            # After a 304, or for a range that the cache filled out, the wire's headers describe another body.
            if self.has_wire_headers and self.wire.responses[index]["statusCode"] == self.status != 206:
                headers = self.wire.responses[index]["headers"]
        made = Exchange(request, self.seen, self.kind, self.status, header_pairs(headers), body, error)
        return self.referrers.cleaned(made)
