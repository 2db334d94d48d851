"""Follows every request that the extension reports to the recorder, or to the gatherer if its body did not come."""

import asyncio
import base64
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from email.message import Message
from urllib.parse import urlencode

from revoir.browser.cdp import Json, Session
from revoir.model import limits
from revoir.model.addresses.urls import without_fragment
from revoir.model.errors import LimitError
from revoir.model.gaps import Cause, Gap, gap_from, is_abort
from revoir.model.http.body import Body
from revoir.model.http.headers import AUDIO_AND_VIDEO, decoded_length, header
from revoir.model.http.purposes import EVENT_STREAM, HTML_TYPES, NO_CONTENT, is_prefetch, kind_answered, type_of
from revoir.model.http.revalidation import confirms, refreshed_headers
from revoir.model.http.sharing import as_unseen
from revoir.model.text import well_formed
from revoir.model.values import Exchange, Kind, Request, Role
from revoir.record.backlog import PAUSED, Backlog, add_piece
from revoir.record.extension.access import headers_in
from revoir.record.extension.answers import KnownAnswers, is_redirect
from revoir.record.extension.gathering import may_be_same
from revoir.record.extension.tab import ExtensionDocument
from revoir.record.extension.uses import Lacking
from revoir.record.privacy.filter import is_own_response
from revoir.record.recorder import Recorder
from revoir.record.tap.open_visit import Claim, TabVisit

_KINDS = {
    "main_frame": Kind.DOCUMENT,
    "sub_frame": Kind.FRAME,
    "object": Kind.FRAME,
    "stylesheet": Kind.STYLE,
    "script": Kind.SCRIPT,
    "image": Kind.IMAGE,
    "imageset": Kind.IMAGE,
    "font": Kind.FONT,
    "media": Kind.MEDIA,
    "xmlhttprequest": Kind.API,
    **dict.fromkeys(("ping", "beacon", "csp_report"), Kind.BEACON),
}
_NEVER_SHOWN = ("speculative", "websocket")
_CACHE_PROBED = "net::ERR_CACHE_MISS"  # Chromium looks for a font there before it asks for it.
_OUTRAN = Gap(Cause.SYSTEM_ERROR, "recording could not keep up")
_GRACE_SECONDS = 1
_STALLED_SECONDS = 5
_ABANDONED_SECONDS = 600


@dataclass(eq=False)
class _Open:
    """A service worker's or a prefetched page's has no document. It is kept only if a page then turns out to use it."""

    id: int
    exchange: Exchange
    document: ExtensionDocument | None
    visit: TabVisit
    claim: Claim
    asker: str | None
    first_url: str
    from_cache: bool = False
    body: Body = field(default_factory=Body)
    has_whole_body: bool = False
    limit: int = limits.DOWNLOAD_BYTES
    backlog: Backlog = field(default_factory=Backlog)
    touched: float = field(default_factory=time.monotonic)

    @property
    def declared_size(self) -> int | None:
        return decoded_length(self.exchange.headers)

    @property
    def is_bodiless(self) -> bool:
        exchange = self.exchange
        is_empty = exchange.status in NO_CONTENT or (self.declared_size == 0 and exchange.status != 304)
        return is_empty or exchange.request.method == "HEAD" or is_redirect(exchange)


class ExtensionRequests:
    def __init__(
        self,
        root: Session,
        recorder: Recorder,
        answers: KnownAnswers,
        owner: Callable[[Json], ExtensionDocument | None],
    ) -> None:
        self._root, self._recorder, self._answers, self._owner = root, recorder, answers, owner
        self._open: dict[int, _Open] = {}
        root.on("Request.began", self._began)
        self._on("sent", self._sent)
        self._on("answered", self._answered)
        self._on("data", self._received)
        self._on("dataEnded", lambda found, _: setattr(found, "has_whole_body", True))
        self._on("withheld", lambda found, _: self._end(found, PAUSED))
        self._on("outran", lambda found, _: self._give_up(found, _OUTRAN))
        self._on("stalled", lambda found, _: self._give_up(found, Gap(Cause.STALLED)))
        self._on("ended", self._ended)

    def sweep(self) -> None:
        """Deals with the requests whose end the browser will never report, or not soon."""
        moment = time.monotonic()
        for found in tuple(self._open.values()):
            left, idle = found.visit.presence.left, moment - found.touched
            if found.exchange.status and found.visit.visit and (due := found.backlog.take(moment)):
                self._recorder.piece(self._cleaned(found, Body(due[1])), found.visit.visit, due[0])
            if left is not None and min(moment - left, idle) > _GRACE_SECONDS:
                self._give_up(found, Gap(Cause.PAGE_LEFT))
            elif not found.document and idle > _ABANDONED_SECONDS:
                self._give_up(found, Gap(Cause.STILL_OPEN))
            elif found.exchange.kind is Kind.API and idle > _STALLED_SECONDS:  # A long poll.
                _make_extra(found)

    def end_open(self, cause: Gap) -> None:
        for found in tuple(self._open.values()):
            self._give_up(found, cause)

    def leave_to_tap(self, document: ExtensionDocument, request: Request, tap: Session) -> None:
        """The debugger has reported it too, which may be before or after the extension does."""
        document.tap, document.tapped[hash((request.method, request.url))] = tap, None
        document.gatherer.leave_to_tap(request)
        for found in tuple(self._open.values()):
            is_part = found.document is document and found.exchange.kind is not Kind.DOCUMENT
            if is_part and may_be_same(found.exchange.request, request):
                self._root.send("Request.drop", id=found.id)
                self._open.pop(found.id).visit.withdraw(found.claim)
                return

    def _on(self, name: str, handler: Callable[[_Open, Json], None]) -> None:
        def handle(event: Json) -> None:
            if found := self._open.get(event["id"]):
                found.touched = time.monotonic()
                handler(found, event)

        self._root.on(f"Request.{name}", handle)

    def _began(self, event: Json) -> None:
        url, kind = without_fragment(event["url"]), _KINDS.get(event["type"], Kind.OTHER)
        document = None if event["isForNoPage"] else self._owner(event)
        is_shown = event["isForNoPage"] or (document is not None and not document.visit.refused)
        is_recorded = is_shown and event["type"] not in _NEVER_SHOWN and self._recorder.allows(url)
        self._answers.referrers.note_request(url, kind, is_recorded=is_recorded)
        is_tapped = document and document.is_tapped and hash((event["method"], url)) in document.tapped
        if not is_tapped:  # Even one that is not recorded changes what the caches hold.
            self._answers.note_request(url, self._root.connection.now())
        if not is_shown:
            self._answers.by_session.note_missed(event["tab"], url, self._root.connection.now())
        if is_tapped or not is_recorded:
            self._root.send("Request.drop", id=event["id"])
            return
        request = Request(url, event["method"], body=_request_body(event))
        kind = kind_answered(request, "image/") if kind is Kind.IMAGE else kind
        role = {Kind.DOCUMENT: Role.SOURCE, Kind.BEACON: Role.EXTRA, Kind.ICON: Role.EXTRA}.get(kind, Role.COMPONENT)
        visit = document.visit if document else TabVisit(self._recorder)
        exchange, claim = Exchange(request, self._root.connection.now(), kind), visit.claim(request, kind, role)
        found = _Open(event["id"], exchange, document, visit, claim, event.get("asker"), event["first"])
        self._open[found.id] = found
        if document:
            document.gatherer.uses.note_request(url)

    def _sent(self, found: _Open, event: Json) -> None:
        request = replace(found.exchange.request, headers=headers_in(event))
        is_prerender = "prerender" in (header(request.headers, "sec-purpose") or "")
        if found.document and is_prefetch(request) and not is_prerender:
            del self._open[found.id]
            found.visit.stop_awaiting(found.claim)
        else:
            found.exchange = replace(found.exchange, request=_with_form(request))

    def _answered(self, found: _Open, event: Json) -> None:
        exchange = found.exchange = replace(found.exchange, status=event["status"], headers=headers_in(event))
        found.from_cache, content = bool(event.get("fromCache")), type_of(exchange.headers)
        if found.from_cache:
            exchange = found.exchange = replace(exchange, request=as_unseen(exchange.request))
        if exchange.status == 304 and exchange.kind is not Kind.API:  # The page got the copy that the cache holds.
            recent = self._answers.recent(exchange.request.url)
            held = recent.headers if recent and confirms(exchange, recent.headers) else ()
            exchange = found.exchange = replace(exchange, status=200, headers=refreshed_headers(held, exchange.headers))
            found.from_cache = True
        if exchange.kind in (Kind.DOCUMENT, Kind.FRAME, Kind.API):  # A rendering may come before its body does.
            self._recorder.learn(exchange)
        if found.document and exchange.kind is Kind.DOCUMENT:
            found.document.is_own = is_own_response(exchange.headers)
            download = replace(self._cleaned(found, None), kind=Kind.OTHER)
            found.document.download = (download, time.monotonic()) if _may_be_download(exchange) else None
        if exchange.kind is not Kind.API or found.declared_size or content.startswith(AUDIO_AND_VIDEO):
            found.backlog.close()
        if is_redirect(exchange) or (content == EVENT_STREAM and exchange.kind is not Kind.DOCUMENT):
            _make_extra(found)
        elif exchange.kind is Kind.MEDIA or content.startswith(AUDIO_AND_VIDEO):
            found.visit.stop_awaiting(found.claim)  # It loads for as long as it plays.
            found.limit = self._recorder.media_limit((found.visit.visit or exchange.request).url)

    def _received(self, found: _Open, event: Json) -> None:
        try:
            add_piece(base64.b64decode(event["data"]), found.body, found.backlog, found.limit, time.monotonic())
        except (LimitError, OSError) as error:
            found.body = Body()
            self._give_up(found, gap_from(error))

    def _ended(self, found: _Open, event: Json) -> None:
        def end() -> None:
            if found.id in self._open:
                self._end(found, _gap_of(event["error"]))

        if found.document and found.document.is_tapped and found.exchange.kind is not Kind.DOCUMENT:
            # The debugger reports a request only when the script that made it has ended.
            self._root.connection.loop.call_later(_GRACE_SECONDS / 2, self._root.connection.guarded, end)
        else:
            end()

    def _give_up(self, found: _Open, cause: Gap) -> None:
        self._root.send("Request.drop", id=found.id)
        self._end(found, cause)

    def _end(self, found: _Open, cause: Gap | None) -> None:
        del self._open[found.id]
        found.visit.stop_awaiting(found.claim)
        exchange, body = found.exchange, found.body
        if found.claim.calls and is_redirect(exchange):
            found.claim.calls.answered = False
        if exchange.status and (found.is_bodiless or body.size == found.declared_size):
            self._store(found, Body() if found.is_bodiless else body)
        elif cause:
            is_no_attempt = cause.detail == _CACHE_PROBED or (exchange.kind is Kind.DOCUMENT and is_abort(cause))
            if exchange.status or not is_no_attempt:
                self._store(found, body if body.size else None, cause)
        # Firefox gives nothing of a picture that it has decoded already.
        elif exchange.status and found.has_whole_body and (body.size or not found.from_cache):
            self._store(found, body)
        elif not found.document:
            self._answers.remember(exchange, is_for_page=False)
        elif exchange.status or found.has_whole_body:  # What a service worker gives has a body, but no status.
            lacking = self._cleaned(found, body if found.has_whole_body and not exchange.status else None)
            names = [without_fragment(found.first_url)]
            found.document.gatherer.add(
                Lacking(lacking, found.visit, found.claim, found.asker, names, found.from_cache)
            )
        else:
            found.document.gatherer.note_unanswered(exchange)

    def _cleaned(self, found: _Open, body: Body | None, error: Gap | None = None) -> Exchange:
        return self._answers.referrers.cleaned(replace(found.exchange, body=body, error=error))

    def _store(self, found: _Open, body: Body | None, error: Gap | None = None) -> None:
        exchange = self._cleaned(found, body, error)
        self._answers.remember(exchange, is_for_page=found.document is not None)
        if not found.document:
            return
        found.document.gatherer.note_given(exchange)
        found.visit.store(exchange, found.claim)
        if found.backlog.taken:
            self._root.connection.spawn(asyncio.to_thread(self._recorder.ended, exchange))


def _gap_of(error: str) -> Gap | None:
    return Gap.from_browser(error) if error else None


def _make_extra(found: _Open) -> None:
    found.claim.role = Role.EXTRA
    found.visit.stop_awaiting(found.claim)


def _may_be_download(exchange: Exchange) -> bool:
    is_attachment = (header(exchange.headers, "content-disposition") or "").lower().startswith("attachment")
    return exchange.status == 200 and (is_attachment or type_of(exchange.headers) not in HTML_TYPES)


def _request_body(event: Json) -> bytes | None:
    """None if the browser gave only a file's name. It gives a form as its fields, which `_with_form` may write anew."""
    if form := event.get("form"):
        fields = [(name, value) for name, values in form.items() for value in values if isinstance(value, str)]
        return urlencode([(well_formed(name), well_formed(value)) for name, value in fields]).encode()
    pieces = event.get("body") or [None]
    return None if None in pieces else b"".join(map(base64.b64decode, pieces))


def _with_form(request: Request) -> Request:
    """The privacy filter reads a body as its Content-Type says."""
    described = Message()
    described["content-type"] = header(request.headers, "content-type") or ""
    boundary = described.get_boundary()
    if not (boundary and request.body) or boundary.encode() in request.body:
        return request
    kept = tuple(pair for pair in request.headers if pair[0].lower() != "content-type")
    return replace(request, headers=(*kept, ("Content-Type", "application/x-www-form-urlencoded")))
