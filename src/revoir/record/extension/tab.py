"""One tab of the user's browser: its navigations become visits, and each request finds the document that made it."""

import contextlib
import time

from cachetools import FIFOCache

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model.addresses.urls import page_url, without_fragment
from revoir.model.values import Exchange, Via, Visit, name_of
from revoir.record.extension.access import ExtensionAccess
from revoir.record.extension.answers import KnownAnswers
from revoir.record.extension.downloads import ExtensionDownloads
from revoir.record.extension.gathering import Gatherer
from revoir.record.recorder import Recorder
from revoir.record.rendering.snapshot import from_milliseconds
from revoir.record.rendering.tab import TabRenderer
from revoir.record.tap.attention import Report
from revoir.record.tap.document import OpenDocument
from revoir.record.tap.open_visit import TabVisit, wait_until
from revoir.record.tap.tab_visits import KEPT_DOCUMENTS, TabVisits

_ASKED_BY_PAGE = ("link", "form_submit")
_ASKED_BY_USER = ("forward_back", "from_address_bar")
_NOTED_SECONDS = 5
_TAPPED_REMEMBERED = 5000
_SHEET_SECONDS = 2
_COMMIT_SECONDS = 3


class ExtensionDocument(OpenDocument):
    """`loader_id` is the browser's id for it, once it has one."""

    def __init__(self, gatherer: Gatherer, recorder: Recorder) -> None:
        super().__init__("", TabVisit(recorder), recorder.allows)
        self.gatherer = gatherer
        self.requested = ""
        """The last address of its own request, if that was reported."""
        self.has_initiator = False
        self.is_own = False
        self.has_reported = False
        """Whether attention.js is known to run in it."""
        self.was_paused = False
        self.is_behind = False
        """Its title and route may be from a pause, until it has been asked for them."""
        self.download: tuple[Exchange, float] | None = None
        """Its answer, if the browser may save that and show nothing, with when it came."""
        self.tap: Session | None = None
        """The debugger's session, once that has reported a request of this document."""
        self.tapped: FIFOCache[int, None] = FIFOCache(_TAPPED_REMEMBERED)

    @property
    def is_tapped(self) -> bool:
        return self.tap is not None and not self.tap.closed


class ExtensionTab(TabVisits[ExtensionDocument]):
    def __init__(
        self, tab_id: int, root: Session, recorder: Recorder, answers: KnownAnswers, downloads: ExtensionDownloads
    ) -> None:
        self.id, self._downloads = tab_id, downloads
        self.opened_from: TabVisit | None = None
        self._root, self._recorder, self._answers = root, recorder, answers
        self._access = ExtensionAccess(root, tab_id, lambda: self.document.loader_id, self._sheet)
        self._pending: FIFOCache[int, ExtensionDocument] = FIFOCache(KEPT_DOCUMENTS)  # By frame. 0 is the one shown.
        self._prerendered: FIFOCache[str, ExtensionDocument] = FIFOCache(KEPT_DOCUMENTS)
        self._noted_at = 0.0
        self._unconfirmed: Json | None = None
        renderer = TabRenderer(self._access, recorder)
        super().__init__(root.connection, recorder, Via.EXTENSION, renderer, self._new_document())

    def navigation(self, request: Json) -> ExtensionDocument:
        """The document that a request for a page would bring."""
        document = self._pending.get(request["frame"])
        if not document or request["first"] == request["url"]:
            self._abandon(request["frame"])
            document = self._pending[request["frame"]] = self._new_document()
            document.has_initiator = request["hasInitiator"]
        document.requested = without_fragment(request["url"])
        return document

    def speaking(self, loader_id: str) -> ExtensionDocument | None:
        """The document that an event has come from, which shows that it is real."""
        if (event := self._unconfirmed) and event["document"] == loader_id:
            self._unconfirmed = None
            self._begin_document(self._arrived(event), event)
        kept = (*self._documents, *self._prerendered.values())
        return next((document for document in kept if document.loader_id == loader_id), None)

    def committed(self, event: Json) -> None:
        """It has no `url` if its page is not to be recorded."""
        loader_id, url = event["document"], event.get("url", "")
        if event.get("isPrerendered"):  # Nobody has seen it yet, so its exchanges wait in its visit.
            self._prerendered[loader_id] = self._arrived(event)
            return
        self._unconfirmed = None
        if loader_id and loader_id == self.document.loader_id:
            return
        if not url:
            self._begin_due_route(time.monotonic())
            self._show(self._arrived(event), "")
            self._open(None)
            self.opened_from = self.opened_from if event.get("isBlank") else None
        elif self._restores(loader_id, url):
            self._connection.spawn(self._catch_up())
        elif loader_id in self._prerendered:
            self._begin_document(self._prerendered.pop(loader_id), event)
        elif self._was_requested(event) or any(map(event.get, ("failed", "isLoaded", "visit"))):
            self._begin_document(self._arrived(event), event)
        else:  # As Firefox restores a tab, it first gives the address to an empty document.
            self._unconfirmed = event

    def debugged(self, session: Session) -> None:
        self._access.debugger = session

    def loaded(self, loader_id: str) -> None:
        if document := self.speaking(loader_id):
            document.loaded = True
            document.visit.page_loaded()
            document.gatherer.look()

    def attended(self, loader_id: str, report: Report) -> None:
        if self.speaking(loader_id) is self.document:
            self.document.has_reported = True
            if self.document.is_behind:
                self.document.titles.admits(report.title, is_paused=True)
            self._reported(report)

    def placed(self, *, is_in_front: bool) -> None:
        if not self.document.has_reported and is_in_front != self.attention.visible:
            self.attention.visible, self.attention.raised = is_in_front, time.monotonic()

    def heard(self, message: Json) -> None:
        self._renderer.heard(message)
        if message["type"] == "snapshot":
            self.document.gatherer.look()

    def pause(self) -> None:
        if self._unconfirmed:
            self.speaking(self._unconfirmed["document"])
        for document in (*self._documents, *self._prerendered.values()):
            document.was_paused = True
            document.gatherer.uses.may_look = False
        self._note()

    def resume(self, paused_since: int) -> None:
        """Something happened here in a pause."""
        self._renderer.paused_since(from_milliseconds(paused_since))
        for document in self._documents:
            document.is_behind = True
        self._connection.spawn(self._catch_up())

    def tick(self, dwell_seconds: float) -> None:
        super().tick(dwell_seconds)
        pending = self._pending.get(0)
        if pending and pending.download and time.monotonic() - pending.download[1] > _COMMIT_SECONDS:
            self._abandon(0)
        if dwell_seconds and time.monotonic() - self._noted_at > _NOTED_SECONDS:
            self._note()

    def close(self) -> None:
        self._abandon(0)
        super().close()

    def _new_document(self) -> ExtensionDocument:
        return ExtensionDocument(Gatherer(self._access, self._recorder, self._answers), self._recorder)

    def _abandon(self, frame: int) -> None:
        """A download belongs to the page that linked to it."""
        if not (document := self._pending.pop(frame, None)):
            return
        document.leave()
        if document.download and (owner := self.document.visit if self.document.url else self.opened_from):
            self._downloads.follow(document.download[0], owner)

    def _was_requested(self, event: Json) -> bool:
        """A document from a service worker or a prefetch comes with no request."""
        pending = self._pending.get(event["frame"])
        return pending is not None and pending.requested == without_fragment(event.get("url", ""))

    def _arrived(self, event: Json) -> ExtensionDocument:
        document = self._pending.pop(event["frame"]) if self._was_requested(event) else self._new_document()
        document.loader_id = event["document"]
        return document

    def _begin_document(self, document: ExtensionDocument, event: Json) -> None:
        url, led_by, source = event["url"], self._leader(document, event), document.visit.source
        document.failed = event.get("failed", False) or bool(source and source.status is None)
        document.loaded |= event.get("isLoaded", False)
        self._show(document, url)
        # A host that was suspended comes to the page too late to tell what a pause has brought to it.
        is_overtaken = self._connection.now() < self._recorder.resumed_at
        is_allowed = not (document.is_own or is_overtaken) and self._recorder.allows(url)
        self._answers.referrers.note_page(url, is_recorded=is_allowed)
        resumed = _resumed(event.get("visit"), page_url(url)) if is_allowed else None
        if resumed:
            self._open(resumed)
        else:
            is_return = "forward_back" in event.get("qualifiers", ())
            self._begin(page_url(url) if is_allowed else None, led_by, is_return=is_return)
        if is_allowed:
            lacks_source = not (document.requested or document.failed or resumed)
            document.gatherer.start(document, lambda: self._renderer.worlds, lacks_source=lacks_source)
        if document.loaded:  # It has reported its title already, to nobody.
            self._connection.spawn(self._catch_up())

    def _leader(self, document: ExtensionDocument, event: Json) -> bytes | None:
        qualifiers, opener, self.opened_from = event.get("qualifiers", ()), self.opened_from, None
        is_by_page = event.get("transition") in _ASKED_BY_PAGE or "client_redirect" in qualifiers
        is_by_user = any(one in qualifiers for one in _ASKED_BY_USER) or bool(
            document.requested and not document.has_initiator
        )
        leader = opener or (self.document.visit if is_by_page and not is_by_user else None)
        return leader.visit.uid if leader and leader.visit else None

    def _open(self, visit: Visit | None) -> None:
        super()._open(visit)
        self._note()

    def _note(self) -> None:
        """For the next host, to go on with this visit. It may not after a pause, as it cannot tell what came in it."""
        document, visit, self._noted_at = self.document, self.document.visit.visit, time.monotonic()
        note = _note_of(visit) if visit and not document.was_paused else None
        is_refused = not document.was_recorded
        self._root.send("Tab.note", tab=self.id, document=document.loader_id, visit=note, isRefused=is_refused)

    async def _catch_up(self) -> None:
        document = self.document
        with contextlib.suppress(CdpError):
            report = Report(**await (await self._access.enter(document.loader_id, None)).call("attention"))
            if document is not self.document:
                return
            if document.is_behind:
                document.is_behind = False
                document.titles.admits(report.title, is_paused=True)
                if page_url(report.url) != page_url(document.url):
                    document.url = report.url
                    self._begin_route(page_url(report.url), led=False, is_allowed=False)
            self._reported(report)

    async def _sheet(self, url: str) -> bytes | None:
        await self.document.gatherer.idle()
        if self.document.is_tapped:  # The tap may still be collecting it.
            await wait_until(lambda: self._answers.recent(url), _SHEET_SECONDS)
        answer = self._answers.recent(url)
        return answer.body.read() if answer and answer.body and not answer.error else None

    async def _page_is_idle(self) -> None:
        with contextlib.suppress(CdpError):
            await self._access.world(self.document.loader_id).call("address")

    async def _window_bounds(self) -> Json:
        return await self._root.call("Tab.getWindow", tab=self.id)


def _note_of(visit: Visit) -> Json:
    """The browser keeps it, so it names no address."""
    return {
        "page": str(name_of(visit.uid.hex(), visit.url)),
        "uid": visit.uid.hex(),
        "started": visit.started,
        "dwell": visit.dwell_seconds,
    }


def _resumed(note: Json | None, url: str) -> Visit | None:
    if not note:
        return None
    visit = Visit(url, note["started"], Via.EXTENSION, dwell_seconds=note["dwell"], uid=bytes.fromhex(note["uid"]))
    return visit if _note_of(visit) == note else None
