"""One tab: its navigations become visits, and each request finds the visit that made it."""

import asyncio
import contextlib
import math
import time
from collections import deque
from collections.abc import Mapping

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model.moments import now
from revoir.model.urls import is_web, page_url, without_fragment
from revoir.model.values import Role, Via, Visit, Window
from revoir.record.privacy import is_own_response
from revoir.record.recorder import Recorder
from revoir.record.rendering.tab import TabRenderer
from revoir.record.tap.adoption import adopt
from revoir.record.tap.attention import Attention, Report
from revoir.record.tap.document import Document, origin_of
from revoir.record.tap.frames import Frames
from revoir.record.tap.open_exchange import header_pairs
from revoir.record.tap.open_visit import OpenVisit
from revoir.record.tap.routes import Routes
from revoir.record.tap.traffic import Traffic

_KEPT_DOCUMENTS = 10  # More than the back-forward cache holds.
_LINGER_SECONDS = 1.5
_STEP_SECONDS = 0.05


class Navigation:
    """A top-level document on its way."""

    def __init__(self, document: Document, led_by: bytes | None) -> None:
        self.document = document
        self.led_by = led_by
        self.is_own: bool | None = None
        """Whether it is one of Revoir's pages. None if its answer was not seen."""


class Tab:
    def __init__(
        self, target: Json, session: Session, recorder: Recorder, traffic: Traffic, via: Via, tabs: "Mapping[str, Tab]"
    ) -> None:
        self.id: str = target["targetId"]
        self.session = session
        self.has_navigated = False
        self.crashed = False
        self.attention = Attention(session, self._reported)
        self._recorder, self._traffic, self._via, self._tabs = recorder, traffic, via, tabs
        self._renderer = TabRenderer(session, recorder)
        self._routes = Routes()
        self._navigations: dict[str, Navigation] = {}
        self._settling: asyncio.Task[object] | None = None
        self._rendered: OpenVisit | None = None
        self._requested = False
        self._new_tab_links: deque[tuple[str, OpenVisit]] = deque(maxlen=20)
        self._window: Window | None = None
        self._title = ""
        self._own_origin = ""
        opener = tabs.get(target.get("openerId", ""))
        self._opened_from = opener.document.visit if opener else None
        self._documents = deque([self._empty_document(opener, target.get("openerFrameId"))], maxlen=_KEPT_DOCUMENTS)
        self._frames = Frames(self.id, self._documents, traffic, self._renderer, recorder.allows)
        self._listen()

    @property
    def document(self) -> Document:
        return self._documents[-1]

    async def navigate(self, url: str) -> None:
        """As if typed into the address bar. Returns once the navigation has begun."""
        self.has_navigated = True
        if not self.document.url:
            await self._page_is_idle()  # What its process has not yet been told would be lost as the page loads.
        self._navigations["asked"] = Navigation(self.document, None)
        self.session.call("Page.navigate", url=url, transitionType="typed").add_done_callback(
            lambda _: self._navigations.pop("asked", None)
        )
        self.session.send("Page.bringToFront")

    async def quiet(self, seconds: float = 30) -> bool:
        """Waits until the page has settled and is recorded with its rendering. False if `seconds` passed first."""
        deadline = time.monotonic() + seconds
        while not (self.session.closed or self.crashed):
            visit = self.document.visit
            busy = self._navigations or self._traffic.is_storing(visit)
            if not busy and (visit.visit is None or (visit.complete and self._rendered is visit)):
                break
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(_STEP_SECONDS)
        return True

    async def linger(self, seconds: float) -> None:
        """For a page that nobody is watching: waits at most `seconds` for requests that come after it settled."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not self.session.closed and self.document.visit.visit:
            visit = self.document.visit
            if time.monotonic() - visit.last_request > _LINGER_SECONDS and not self._traffic.is_unanswered(visit):
                break
            await asyncio.sleep(_STEP_SECONDS)

    async def take_rendering(self) -> None:
        self._begin_due_route(math.inf)
        if self.document.visit.visit and not self.crashed:
            await self._renderer.take()

    async def finish(self) -> None:
        """Records the page as it is, without waiting for it to be quiet."""
        await self.take_rendering()
        await self._traffic.cut_short("it was still loading when the page was closed", self.document.visit.presence)
        self.document.visit.end()

    def tick(self, dwell_seconds: float) -> None:
        self._begin_due_route(time.monotonic())
        self.document.visit.tick(0 if self.crashed else dwell_seconds)

    def download_owner(self, frame_id: str, url: str) -> tuple[OpenVisit, Role] | None:
        """A download belongs to the page that linked to it. One that was asked for by address is a visit itself."""
        if self.document.url:
            visit = self.document.visit
        elif self._opened_from:
            visit = self._opened_from
        elif self.has_navigated and self._recorder.allows(url):
            self.document.visit = self._rendered = visit = OpenVisit(self._recorder)
            visit.begin(Visit(url, now(), self._via))
            visit.end()
            return visit, Role.SOURCE
        else:
            return None
        return None if visit.refused or self.document.hides(frame_id) else (visit, Role.EXTRA)

    def close(self) -> None:
        self._leave(self.document)
        self._drop_navigations()
        self._renderer.close()

    def _listen(self) -> None:
        session = self.session
        session.on("Page.frameRequestedNavigation", self._navigation_requested)
        session.on("Page.frameNavigated", self._navigated)
        session.on("Page.navigatedWithinDocument", self._address_changed)
        session.on("Page.loadEventFired", self._loaded)
        session.on("Page.frameStoppedLoading", self._stopped_loading)
        session.on("Network.responseReceived", self._responded)
        session.on("Network.loadingFailed", self._failed)
        session.on("Inspector.targetCrashed", self._crashed)
        session.on_close(self.close)
        self._traffic.watch(session, self._owner, top_frame=self.id)
        self._frames.watch(session, self.id)
        session.connection.spawn(self._catch_up())

    def _empty_document(self, opener: "Tab | None", opener_frame: str | None) -> Document:
        """What an opener loads into its empty popup belongs to the opener's visit."""
        visit = OpenVisit(self._recorder)
        visit.begin(None)
        if opener and opener.document.hides(opener_frame):
            self._opened_from = visit
        return Document("", visit, self._recorder.allows)

    def _owner(self, event: Json) -> OpenVisit | None:
        if event.get("type") == "Document" and event.get("frameId") == self.id:
            referrer = event["request"]["headers"].get("Referer")
            return self._navigation(event["loaderId"], event["request"]["url"], referrer).document.visit
        if not self.document.url and self._opened_from and self._opened_from.presence.left is None:
            return self._opened_from
        return self._frames.owner(event)

    def _navigation(self, loader_id: str, url: str, referrer: str | None = None) -> Navigation:
        if loader_id not in self._navigations:
            document = Document(loader_id, OpenVisit(self._recorder), self._recorder.allows)
            self._navigations[loader_id] = Navigation(document, self._leader(url, referrer))
            self._requested = False
        return self._navigations[loader_id]

    def _leader(self, url: str, referrer: str | None) -> bytes | None:
        """The visit that led to a navigation. A typed address, a reload and a step through history have none."""
        leader: OpenVisit | None = None
        if self.document.url:
            leader = self.document.visit if self._requested else None
        else:
            leader = self._opened_from or self._linked_from(url, referrer)
            self._opened_from = leader
        return leader.visit.uid if leader and leader.visit else None

    def _linked_from(self, url: str, referrer: str | None) -> OpenVisit | None:
        """A link opened in a new tab by Ctrl-click or from the menu has no opener."""
        if self.has_navigated:
            return None
        tabs = sorted(self._tabs.values(), key=lambda tab: tab.attention.raised, reverse=True)
        for tab in tabs:
            for link in tab._new_tab_links:
                if link[0] == without_fragment(url):
                    tab._new_tab_links.remove(link)
                    return link[1]
        linking = (tab for tab in tabs if referrer and tab is not self and tab.document.url.startswith(referrer))
        return next((tab.document.visit for tab in linking), None)

    def _navigation_requested(self, event: Json) -> None:
        if event["disposition"] != "currentTab":
            self._new_tab_links.append((without_fragment(event["url"]), self.document.visit))
        elif event["frameId"] == self.id:
            self._requested = event["reason"] != "reload"

    def _responded(self, event: Json) -> None:
        if event["type"] == "Document" and event.get("frameId") == self.id and not self._is_shown(event["loaderId"]):
            navigation = self._navigation(event["loaderId"], event["response"]["url"])
            navigation.is_own = is_own_response(header_pairs(event["response"]["headers"]))
            if navigation.is_own:
                self._own_origin = origin_of(event["response"]["url"])

    def _is_shown(self, loader_id: str) -> bool:
        return self.document.loader_id == loader_id

    def _failed(self, event: Json) -> None:
        """A navigation that is cancelled, or turns into a download, shows nothing. Other failures show an error."""
        if event["errorText"] == "net::ERR_ABORTED" and (navigation := self._navigations.pop(event["requestId"], None)):
            self._leave(navigation.document)

    def _navigated(self, event: Json) -> None:
        frame = event["frame"]
        if "parentId" in frame:
            return
        self.attention.bind()
        url = frame.get("unreachableUrl") or frame["url"] + frame.get("urlFragment", "")
        if self._is_shown(frame["loaderId"]) or (url == "about:blank" and not self.document.url):
            return
        self._begin_due_route(math.inf)
        self.crashed, self._title = False, ""
        if restored := next((kept for kept in self._documents if kept.loader_id == frame["loaderId"]), None):
            self._documents.remove(restored)
            self._show(restored, url)
            self._begin_route(page_url(url), led=False)
            return
        navigation = self._navigation(frame["loaderId"], url)
        del self._navigations[frame["loaderId"]]
        self._show(navigation.document, url)
        if navigation.is_own is None and is_web(url):
            navigation.is_own = any(tab._own_origin == origin_of(url) for tab in self._tabs.values())
        allowed = not navigation.is_own and self._recorder.allows(url)
        navigation.document.failed = "unreachableUrl" in frame
        self._begin(page_url(url) if allowed else None, led_by=navigation.led_by)
        if allowed and (event.get("late") or not navigation.document.visit.seen_from_start):
            adopt(self.session, navigation.document)

    def _show(self, document: Document, url: str) -> None:
        self._leave(self.document)
        self._documents.append(document)
        self.has_navigated = True
        document.url, document.visited = url, page_url(url)
        if is_web(url):
            document.origins.add(origin_of(url))

    def _leave(self, document: Document) -> None:
        if document is self.document and self._settling:
            self._settling.cancel()
        document.visit.end()
        document.visit.presence.left = time.monotonic()

    def _drop_navigations(self) -> None:
        while self._navigations:
            self._leave(self._navigations.popitem()[1].document)

    def _begin(self, url: str | None, led_by: bytes | None, continues: bytes | None = None) -> None:
        document, visit = self.document, None
        if url:
            visit = Visit(url, now(), self._via, window=self._window, led_by=led_by, continues=continues)
            document.shown_in(url, visit.uid)
        document.visit.loaded = document.loaded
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

    async def _settle(self, visit: OpenVisit) -> None:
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

    async def _check_loaded(self) -> None:
        document = self.document
        state = await self.session.call("Runtime.evaluate", expression="document.readyState")
        if state["result"].get("value") == "complete":
            document.loaded = document.visit.loaded = True

    def _loaded(self, _: Json) -> None:
        self.document.loaded = self.document.visit.loaded = True

    def _stopped_loading(self, event: Json) -> None:
        if event["frameId"] == self.id:
            self._loaded(event)
            if not self.document.url:
                self.session.connection.spawn(self._catch_up())

    def _address_changed(self, event: Json) -> None:
        if event["frameId"] == self.id:
            self._requested = False

    def _reported(self, report: Report) -> None:
        document = self.document
        if not is_web(report.url) or origin_of(report.url) != origin_of(document.url):
            return  # From a document that the tab has left, or from the browser's error page.
        url = page_url(report.url)
        if report.cause in ("push", "replace", "traverse"):
            if url != page_url(document.url):
                self._moved(url, report)
            document.url = report.url
        if url != page_url(document.url):
            return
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
        self._leave(self.document)
