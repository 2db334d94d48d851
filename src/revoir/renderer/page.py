"""Runs one visit's page in a context of its own, and serialises what it draws."""

import asyncio
import contextlib
import time

from revoir.archive.later_renderings import Drawing
from revoir.browser.cdp import CdpError, Json, Session
from revoir.browser.launch import Browser
from revoir.browser.scrolling import scroll_through
from revoir.model import limits
from revoir.model.gaps import ShownGap
from revoir.model.http.headers import header
from revoir.model.moments import SECOND
from revoir.model.outcomes import is_sign_in_address
from revoir.model.values import DroppedText, Rendering, RenderingEnd, Request, Visit, Window
from revoir.record.rendering.devtools import DevToolsRenderer
from revoir.record.tap.network.buffers import NETWORK
from revoir.record.tap.open_visit import wait_until
from revoir.renderer.judging import ASKS_TO_SIGN_IN
from revoir.replay.window.answers import STAY, WindowAnswer
from revoir.replay.window.offline import OfflineBrowser
from revoir.replay.window.place import ArchivePlace
from revoir.replay.window.replayer import Replayer
from revoir.replay.window.tab import ReplayTab

_USUAL_WINDOW = Window(0, 0, 1280, 900)
_LARGEST_SIDE = 4000
_QUIET_SECONDS = 0.6
_SOCKET_SECONDS = 20  # Messages keep their recorded times, and no request shows that they are awaited.
_SETTLING_SECONDS = 8  # A page that polls or animates is never quiet.
_LOADING_SECONDS = 15
_DRAWN_WITH = ("Script", "Fetch", "XHR", "EventSource")


async def draw(offline: OfflineBrowser, place: ArchivePlace) -> Drawing:
    """Raises CdpError if the browser has gone."""
    context = await offline.new_context()
    run = _Run(offline.browser, context, place)
    try:
        await run.start()
        try:
            async with asyncio.timeout(limits.LATER_RENDERING_SECONDS):
                await run.show()
        except TimeoutError:
            return Drawing(shortfall=f"its scripts were still busy after {limits.LATER_RENDERING_SECONDS} s")
        return run.drawing
    finally:
        await offline.browser.root.call("Target.disposeBrowserContext", browserContextId=context)
        run.stop()


class _LastState:
    """In the place of a recorder."""

    def __init__(self) -> None:
        self.html: str | None = None
        self.thumbnail: bytes | None = None
        self.changed_at = 0.0

    def allows(self, url: str) -> bool:
        return True  # Only what is stored can load.

    def rendering(self, rendering: Rendering, visit: Visit) -> None:
        self.html, self.thumbnail = rendering.html, rendering.thumbnail or self.thumbnail
        self.changed_at = time.monotonic()

    def rendering_ended(self, end: RenderingEnd, visit: Visit) -> None:
        self.changed_at = time.monotonic()

    def dropped_text(self, dropped: DroppedText, visit: Visit) -> None:
        """Nobody saw it."""

    def typed_password(self, password: str, url: str) -> None:
        """Nobody types."""


class _Run(Replayer):
    def __init__(self, browser: Browser, context: str, place: ArchivePlace) -> None:
        super().__init__(browser, context, place)
        self._place, self._state = place, _LastState()
        self._material: dict[int, int | None] = {}
        self._unanswered: set[str] = set()
        self._addresses: list[str] = []  # Those that the page went on to, or tried to.
        self._open, self._answered_at = 0, 0.0
        self._has_document = self._has_loaded = self._is_over = False

    @property
    def drawing(self) -> Drawing:
        shortfall = None if self._state.html else "the page crashed or closed"
        if any(map(is_sign_in_address, self._addresses)) and not is_sign_in_address(self._place.visit.url):
            shortfall = ASKS_TO_SIGN_IN
        return Drawing(self._state.html, self._state.thumbnail, shortfall, len(self._unanswered), self._material)

    async def show(self) -> None:
        visit, tab = self._place.visit, await self.tabs.open()
        parts = await asyncio.to_thread(self._place.socket_parts)
        self._material |= {part.id: part.body.id if part.body else None for part in parts}
        delays = [(part.seen - visit.started) / SECOND + 1 for part in parts]
        renderer = DevToolsRenderer(tab.session, self._state)
        self._listen(tab, renderer)
        try:
            with contextlib.suppress(CdpError):
                await self._resemble_client(tab.session)
                tab.expected = self._place
                await tab.session.call("Page.navigate", url=visit.url)
                began = time.monotonic()
                await wait_until(lambda: self._has_loaded or self._is_over, _LOADING_SECONDS)
                await self._settle()
                if delay := max((one for one in delays if one < _SOCKET_SECONDS), default=0):
                    await asyncio.sleep(began + delay - time.monotonic())
                    self._answered_at = time.monotonic() + 1  # The page paces its states.
                    await self._settle()
                answered_at = self._answered_at
                with renderer.held():
                    await scroll_through(tab.session)
                if self._answered_at != answered_at:
                    await self._settle()
                if not self._is_over:
                    await renderer.take(is_last=True)
        finally:
            renderer.close()
        if self.browser.root.closed:
            raise CdpError("the browser quit")

    def _listen(self, tab: ReplayTab, renderer: DevToolsRenderer) -> None:
        def committed(event: Json) -> None:
            if "parentId" not in event["frame"] and self._has_document:
                visit = self._place.visit
                renderer.begin(Visit(visit.url, visit.started, visit.via))

        def routed(event: Json) -> None:
            if event["frameId"] == tab.id:
                self._addresses.append(event["url"])

        def watch(session: Session) -> None:
            def attached(event: Json) -> None:
                if event["targetInfo"]["type"] == "iframe":
                    watch(frame := session.child(event["sessionId"]))
                    renderer.attach_frame(frame)

            for method, parameters in NETWORK:  # The serialiser asks for blobs and for other origins' style sheets.
                session.send(method, **parameters)
            session.on("Target.attachedToTarget", attached)

        watch(session := tab.session)
        session.on("Page.frameNavigated", committed)
        session.on("Page.navigatedWithinDocument", routed)
        session.on("Page.loadEventFired", self._loaded)
        session.on("Inspector.targetCrashed", lambda _: self._emptied())
        session.on("Page.javascriptDialogOpening", lambda _: session.send("Page.handleJavaScriptDialog", accept=False))

    async def _resemble_client(self, session: Session) -> None:
        """So that its scripts ask for what they asked for then, and lay the page out for the user's screen."""
        visits, source = self._place.resolver.archive.visits, self._place.source
        window = self._place.visit.window or visits.latest_window() or _USUAL_WINDOW
        if source and (agent := header(source.request_headers, "user-agent")):
            session.send("Emulation.setUserAgentOverride", userAgent=agent)
        size = {"width": min(window.width, _LARGEST_SIDE), "height": min(window.height, _LARGEST_SIDE)}
        window_id = (await session.call("Browser.getWindowForTarget"))["windowId"]
        with contextlib.suppress(CdpError):  # An imported visit may claim any size.
            await session.call("Browser.setWindowBounds", windowId=window_id, bounds=size)

    async def _settle(self) -> None:
        def is_quiet() -> bool:
            rested = time.monotonic() - max(self._answered_at, self._state.changed_at)
            return self._is_over or (not self._open and rested > _QUIET_SECONDS)

        await wait_until(is_quiet, _SETTLING_SECONDS)

    def _loaded(self, _: Json) -> None:
        self._has_loaded, self._answered_at = self._has_document, time.monotonic()

    async def _answer(self, paused: Json) -> WindowAnswer:
        self._open += 1
        try:
            answer = await super()._answer(paused)
        finally:
            self._open, self._answered_at = self._open - 1, time.monotonic()
        if exchange := answer.exchange:
            self._material[exchange.id] = exchange.body.id if exchange.body else None
        elif answer.gap and paused["resourceType"] in _DRAWN_WITH:
            self._unanswered.add(answer.gap.url)
        return answer

    async def _navigate(self, tab: ReplayTab, request: Request) -> WindowAnswer:
        """The page stays, since where it would go is another visit."""
        if self._has_document:
            self._addresses.append(request.url)
            return STAY
        self._has_document = True
        return await tab.navigate(request)

    def _note(self, gap: ShownGap) -> None:
        """The viewer finds the gaps of a rendering itself."""

    def _emptied(self) -> None:
        self._is_over = True
