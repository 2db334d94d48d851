"""One tab: its navigations become visits, and each request finds the visit that made it."""

import asyncio
import contextlib
import time

from revoir.browser.cdp import CdpError, Json, Session
from revoir.browser.scrolling import scroll_through
from revoir.model.addresses.urls import is_web, page_url
from revoir.model.gaps import Cause, Gap
from revoir.model.values import Role, Visit
from revoir.record.rendering.devtools import DevToolsRenderer
from revoir.record.tap.adoption import adopt
from revoir.record.tap.attention import AttentionScript, Report
from revoir.record.tap.document import OpenDocument, origin_of
from revoir.record.tap.frames import Frames
from revoir.record.tap.navigations import AcrossTabs, Navigations
from revoir.record.tap.open_visit import TabVisit, wait_until
from revoir.record.tap.tab_visits import TabVisits

_LINGER_SECONDS = 1.5


class RecordedTab(TabVisits[OpenDocument]):
    def __init__(self, target: Json, session: Session, across: AcrossTabs, opener: "RecordedTab | None") -> None:
        renderer = DevToolsRenderer(session, across.recorder)
        empty = OpenDocument("", TabVisit(across.recorder), across.recorder.allows)
        super().__init__(session.connection, across.recorder, across.via, renderer, empty)
        self.id: str = target["targetId"]
        self.session = session
        self.has_navigated = False
        self._attention_script = AttentionScript(session, self._attended)
        self._across, self._traffic = across, across.traffic
        self._asked: asyncio.Future[Json] | None = None
        self._frames = Frames(self.id, self._documents, self._traffic, renderer, self._recorder.allows)
        self._navigations = Navigations(session, self.id, across, lambda: self.document)
        if opener:
            hidden = opener.document.hides(target.get("openerFrameId"))
            self._navigations.opened_from = self.document.visit if hidden else opener.document.visit
        self._listen()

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

    async def scroll_through(self, seconds: float) -> str | None:
        """Loads what waits to be seen, with no state for each screen. Gives the limit that it met, if any."""
        if not self.document.visit.visit or self.document.failed or self.crashed:
            return None
        with self._renderer.held():
            return await scroll_through(self.session, seconds)

    def _may_ask_for_more(self) -> bool:
        visit = self.document.visit
        has_just_asked = time.monotonic() - visit.last_request <= _LINGER_SECONDS
        return visit.visit is not None and (has_just_asked or self._traffic.is_unanswered(visit))

    @property
    def rendering_shortfall(self) -> str | None:
        return self._renderer.shortfall

    async def finish(self) -> None:
        """Records the page as it is, without waiting for it to be quiet."""
        await self.take_rendering()
        await self._traffic.cut_short(Gap(Cause.PAGE_CLOSED), self.document.visit.presence)
        self.document.visit.end()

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
        super().close()
        self._navigations.drop_all()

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
        self._attention_script.bind()
        url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
        if frame["loaderId"] == self.document.loader_id or (url == "about:blank" and not self.document.url):
            return
        self.has_navigated = True
        if self._restores(frame["loaderId"], url):
            return
        navigation = self._navigations.get(frame["loaderId"], url, late=True)
        del self._navigations.pending[frame["loaderId"]]
        self._show(navigation.document, url)
        allowed = not navigation.is_own and self._recorder.allows(url)
        navigation.document.failed = "unreachableUrl" in frame
        is_return = frame["loaderId"] == self._navigations.returning
        self._begin(page_url(url) if allowed else None, navigation.led_by, is_return=is_return)
        if allowed and (event.get("late") or not navigation.document.visit.seen_from_start):
            adopt(self.session, navigation.document)

    async def _page_is_idle(self) -> None:
        with contextlib.suppress(CdpError):
            await self.session.call("Page.getFrameTree")  # Answered by the page's own thread.

    async def _window_bounds(self) -> Json:
        bounds: Json = (await self.session.call("Browser.getWindowForTarget"))["bounds"]
        return bounds

    async def _catch_up(self) -> None:
        """A restored tab, or one opened on a page that came at once, may show its document before we listen."""
        with contextlib.suppress(CdpError):
            frame = (await self.session.call("Page.getFrameTree"))["frameTree"]["frame"]
            if not self.document.url and is_web(frame.get("unreachableUrl", frame["url"])):
                self._attention_script.install()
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

    def _attended(self, report: Report) -> None:
        if report.link and origin_of(report.url) == origin_of(self.document.url):
            self._across.link_followed(report.link, self.document.visit)
        self._reported(report)

    def _crashed(self, _: Json) -> None:
        self.crashed = True
        self._leave()
