"""One tab: its navigations become visits, and each request finds the visit that made it."""

import asyncio
import contextlib
import math
import time
from collections import deque

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model.addresses.urls import is_web, page_url
from revoir.model.gaps import Cause, Gap
from revoir.model.values import Role, Visit, Window
from revoir.record.rendering.tab import TabRenderer
from revoir.record.tap.adoption import adopt
from revoir.record.tap.attention import Attention, Report
from revoir.record.tap.document import OpenDocument, Routes, origin_of
from revoir.record.tap.frames import Frames
from revoir.record.tap.navigations import AcrossTabs, Navigations
from revoir.record.tap.open_visit import TabVisit, wait_until

_KEPT_DOCUMENTS = 10  # More than the back-forward cache holds.
_LINGER_SECONDS = 1.5


class RecordedTab:
    def __init__(self, target: Json, session: Session, across: AcrossTabs, opener: "RecordedTab | None") -> None:
        self.id: str = target["targetId"]
        self.session = session
        self.has_navigated = False
        self.crashed = False
        self.attention = Attention(session, self._reported)
        self._recorder, self._traffic, self._via = across.recorder, across.traffic, across.via
        self._across = across
        self._renderer = TabRenderer(session, self._recorder)
        self._routes = Routes()
        self._asked: asyncio.Future[Json] | None = None
        self._settling: asyncio.Task[object] | None = None
        self._rendered: TabVisit | None = None
        self._window: Window | None = None
        self._title = ""
        empty = OpenDocument("", TabVisit(self._recorder), self._recorder.allows)
        empty.visit.begin(None)
        self._documents = deque([empty], maxlen=_KEPT_DOCUMENTS)
        self._frames = Frames(self.id, self._documents, self._traffic, self._renderer, self._recorder.allows)
        self._navigations = Navigations(session, self.id, across, lambda: self.document)
        if opener:
            hidden = opener.document.hides(target.get("openerFrameId"))
            self._navigations.opened_from = empty.visit if hidden else opener.document.visit
        self._listen()

    @property
    def document(self) -> OpenDocument:
        return self._documents[-1]

    async def navigate(self, url: str) -> None:
        """As if typed into the address bar. Returns once the navigation has begun."""
        self.has_navigated = True
        if not self.document.url:
            await self._page_is_idle()  # What its process has not yet been told would be lost as the page loads.
        self._asked = self.session.call("Page.navigate", url=url, transitionType="typed")
        self.session.send("Page.bringToFront")

    async def quiet(self, seconds: float = 30) -> bool:
        """Waits until the page has settled and is recorded with its rendering. False if `seconds` passed first."""
        return await wait_until(lambda: self.session.closed or self.crashed or self._is_quiet(), seconds)

    def _is_quiet(self) -> bool:
        visit = self.document.visit
        on_its_way = self._navigations.pending or (self._asked and not self._asked.done())
        busy = on_its_way or self._traffic.is_storing(visit)
        return not busy and (visit.visit is None or (visit.complete and self._rendered is visit))

    async def linger(self, seconds: float) -> None:
        """For a page that nobody is watching: waits at most `seconds` for requests that come after it settled."""
        await wait_until(lambda: self.session.closed or not self._may_ask_for_more(), seconds)

    def _may_ask_for_more(self) -> bool:
        visit = self.document.visit
        has_just_asked = time.monotonic() - visit.last_request <= _LINGER_SECONDS
        return visit.visit is not None and (has_just_asked or self._traffic.is_unanswered(visit))

    @property
    def rendering_shortfall(self) -> str | None:
        return self._renderer.shortfall

    async def take_rendering(self) -> None:
        """The page as it is now, as the last state of its visit."""
        self._begin_due_route(math.inf)
        if self.document.visit.visit and not self.crashed:
            await self._renderer.take(is_last=True)

    async def finish(self) -> None:
        """Records the page as it is, without waiting for it to be quiet."""
        await self.take_rendering()
        await self._traffic.cut_short(Gap(Cause.PAGE_CLOSED), self.document.visit.presence)
        self.document.visit.end()

    def tick(self, dwell_seconds: float) -> None:
        self._begin_due_route(time.monotonic())
        self.document.visit.tick(0 if self.crashed else dwell_seconds)

    def download_owner(self, frame_id: str, url: str) -> tuple[TabVisit, Role] | None:
        """A download belongs to the page that linked to it. One that was asked for by address is a visit itself."""
        if self.document.url:
            visit = self.document.visit
        elif self._navigations.opened_from:
            visit = self._navigations.opened_from
        elif self.has_navigated and self._recorder.allows(url):
            self.document.visit = self._rendered = visit = TabVisit(self._recorder)
            visit.begin(Visit(url, self.session.connection.now(), self._via))
            visit.end()
            return visit, Role.SOURCE
        else:
            return None
        return None if visit.refused or self.document.hides(frame_id) else (visit, Role.EXTRA)

    def close(self) -> None:
        self._leave()
        self._navigations.drop_all()
        self._renderer.close()

    def _listen(self) -> None:
        session = self.session
        session.on("Page.frameNavigated", self._navigated)
        session.on("Page.loadEventFired", self._loaded)
        session.on("Page.frameStoppedLoading", self._stopped_loading)
        session.on("Inspector.targetCrashed", self._crashed)
        session.on_close(self.close)
        self._traffic.watch(session, self._owner, top_frame=self.id)
        self._frames.watch(session, self.id)
        session.connection.spawn(self._catch_up())

    def _owner(self, event: Json) -> TabVisit | None:
        if event.get("type") == "Document" and event.get("frameId") == self.id:
            is_late = "late" in event or "redirectResponse" in event
            navigation = self._navigations.get(event["loaderId"], event["request"]["url"], late=is_late)
            navigation.method = event["request"]["method"]
            return navigation.document.visit
        owner, opener = self._frames.owner(event), self._navigations.opened_from
        if owner and not self.document.url and opener and opener.presence.left is None:
            return opener  # It is filling its empty popup.
        return owner

    def _navigated(self, event: Json) -> None:
        frame = event["frame"]
        if "parentId" in frame:
            return
        self.attention.bind()
        url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
        if frame["loaderId"] == self.document.loader_id or (url == "about:blank" and not self.document.url):
            return
        self._begin_due_route(math.inf)
        self.crashed, self._title = False, ""
        if restored := next((kept for kept in self._documents if kept.loader_id == frame["loaderId"]), None):
            self._documents.remove(restored)
            self._show(restored, url)
            self._begin_route(page_url(url), led=False)
            return
        navigation = self._navigations.get(frame["loaderId"], url, late=True)
        del self._navigations.pending[frame["loaderId"]]
        self._show(navigation.document, url)
        allowed = not navigation.is_own and self._recorder.allows(url)
        navigation.document.failed = "unreachableUrl" in frame
        self._begin(page_url(url) if allowed else None, led_by=navigation.led_by)
        if allowed and (event.get("late") or not navigation.document.visit.seen_from_start):
            adopt(self.session, navigation.document)

    def _show(self, document: OpenDocument, url: str) -> None:
        self._leave()
        self._documents.append(document)
        self.has_navigated = True
        document.url, document.visited = url, page_url(url)
        if is_web(url):
            document.origins.add(origin_of(url))

    def _leave(self) -> None:
        if self._settling:
            self._settling.cancel()
        self.document.leave()

    def _begin(self, url: str | None, led_by: bytes | None, continues: bytes | None = None) -> None:
        document, visit = self.document, None
        if url:
            visit = Visit(
                url, self.session.connection.now(), self._via, window=self._window, led_by=led_by, continues=continues
            )
            document.shown_in(url, visit.uid)
        if document.loaded:
            document.visit.page_loaded()
        document.visit.begin(visit)
        self._renderer.begin(None if document.failed else visit)
        if self._settling:
            self._settling.cancel()
        if visit:
            self._settling = self.session.connection.spawn(self._settle(document.visit))
            self.session.connection.spawn(self._measure_window())

    def _begin_route(self, url: str, *, led: bool) -> None:
        document = self.document
        previous = document.visit
        previous.end()
        document.visit = previous.successor()
        allowed = document.was_recorded and self._recorder.allows(url)
        led_by = previous.visit.uid if led and previous.visit else None
        document.visited = url
        self._begin(url if allowed else None, led_by, document.continued_by(url))

    def _begin_due_route(self, at: float) -> None:
        if url := self._routes.due(at):
            self._begin_route(url, led=True)
            self.document.visit.describe(title=self._title)

    async def _settle(self, visit: TabVisit) -> None:
        await visit.settle(self._page_is_idle)
        await self._measure_window()
        visit.save()
        await self._renderer.take()
        self._rendered = visit

    async def _page_is_idle(self) -> None:
        with contextlib.suppress(CdpError):
            await self.session.call("Page.getFrameTree")  # Answered by the page's own thread.

    async def _measure_window(self) -> None:
        with contextlib.suppress(CdpError):
            bounds = (await self.session.call("Browser.getWindowForTarget"))["bounds"]
            self._window = Window(bounds["left"], bounds["top"], bounds["width"], bounds["height"])
            self.document.visit.describe(window=self._window)

    async def _catch_up(self) -> None:
        """A restored tab, or one opened on a page that came at once, may show its document before we listen."""
        with contextlib.suppress(CdpError):
            frame = (await self.session.call("Page.getFrameTree"))["frameTree"]["frame"]
            if not self.document.url and is_web(frame.get("unreachableUrl", frame["url"])):
                self.attention.install()
                self._navigated({"frame": frame, "late": True})
                await self._check_loaded()
                await self._read_title()

    async def _read_title(self) -> None:
        """The page may have reported it before its visit began."""
        document = self.document
        title = await self.session.evaluate("document.title")
        if isinstance(title, str) and document is self.document and not self._title:
            self._title = title
            document.visit.describe(title=title)

    async def _check_loaded(self) -> None:
        document = self.document
        if await self.session.evaluate("document.readyState") == "complete":
            document.loaded = True
            document.visit.page_loaded()

    def _loaded(self, _: Json) -> None:
        self.document.loaded = True
        self.document.visit.page_loaded()

    def _stopped_loading(self, event: Json) -> None:
        if event["frameId"] == self.id:
            self._loaded(event)
            if not self.document.url:
                self.session.connection.spawn(self._catch_up())

    def _reported(self, report: Report) -> None:
        document = self.document
        if not is_web(report.url) or origin_of(report.url) != origin_of(document.url):
            return  # From a document that the tab has left, or from the browser's error page.
        if report.link:
            self._across.link_followed(report.link, document.visit)
        url = page_url(report.url)
        if report.cause in ("push", "replace", "traverse"):
            if url != page_url(document.url):
                self._moved(url, report)
            document.url = report.url
        if url != page_url(document.url):
            return
        if document.titles.admits(report.title, is_paused=not self._recorder.allows(report.url)):
            self._title = report.title
            if not self._routes.is_waiting:
                document.visit.describe(title=report.title)
        if report.cause in ("resize", "focus", "visibilitychange"):
            self.session.connection.spawn(self._measure_window())

    def _moved(self, url: str, report: Report) -> None:
        document, cause = self.document, report.cause
        is_opening = document.visit.visit and not (document.visit.visit.continues or document.visit.settled)
        if cause == "replace" and is_opening and not report.touched:
            document.visited = url  # The page is tidying the address that it was opened with.
        elif self._routes.moved(document.visited, url, replaced=cause == "replace", at=time.monotonic()):
            self._begin_route(url, led=cause != "traverse")

    def _crashed(self, _: Json) -> None:
        self.crashed = True
        self._leave()
