"""Opens the window, answers all its requests, and steps through its visits."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace

from cachetools import FIFOCache

from revoir.browser.cdp import CdpError, Json
from revoir.browser.launch import Browser
from revoir.home.scratch import scratch_folder
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import RevoirError
from revoir.model.gaps import ShownGap
from revoir.model.http.headers import header
from revoir.model.moments import BEGINNING, END, Moment
from revoir.model.moments.parsing import parse_period
from revoir.model.stored import StoredVisit
from revoir.model.values import Request
from revoir.replay.resolver import Resolver
from revoir.replay.window import answers
from revoir.replay.window.answers import WindowAnswer
from revoir.replay.window.offline import offline_browser
from revoir.replay.window.panel import THEME_FLAG, Panel, not_stored
from revoir.replay.window.place import ArchivePlace
from revoir.replay.window.tab import ReplayTab, Tabs

STEP_SECONDS = 5
_REDRAW_SECONDS = 1
_STAY = WindowAnswer(204)


def sequence_of(resolver: Resolver, start: str | None, end: str | None, first_visit: int | None) -> list[StoredVisit]:
    """The visits from the period `start`, or else from one visit, to the period `end`."""
    since = parse_period(start)[0] if start else BEGINNING
    until = parse_period(end)[1] if end else END
    if first_visit is not None:
        since = resolver.visit(first_visit).started
    return resolver.archive.visits.in_order(since, until, limits.SEQUENCE_VISITS)


@contextlib.asynccontextmanager
async def replay_window(
    user: User,
    resolver: Resolver,
    visits: Sequence[StoredVisit],
    moment: Moment | None = None,
    tell: Callable[[ShownGap], None] = lambda _: None,
) -> AsyncIterator["ReplayWindow"]:
    """Shows the first visit, as of `moment` or else of its own start. `tell` hears of each gap as it appears."""
    places = [ArchivePlace(resolver.archive, visit, moment) for visit in visits]
    panel, size = Panel(is_sequence=len(visits) > 1), visits[0].window
    flags = [THEME_FLAG, *([f"--window-size={size.width},{size.height}"] if size else [])]
    with scratch_folder(user) as folder:
        panel.furnish(folder / "profile")
        async with offline_browser(folder / "profile", flags) as (browser, context):
            window = ReplayWindow(browser, context, panel, places, tell)
            try:
                await window.start()
                yield window
            finally:
                window.stop()


class ReplayWindow:
    def __init__(
        self,
        browser: Browser,
        context: str,
        panel: Panel,
        places: list[ArchivePlace],
        tell: Callable[[ShownGap], None],
    ) -> None:
        self.browser, self.panel = browser, panel
        self.tabs = Tabs(browser.root, context, places[0], self._note)
        self.gaps: FIFOCache[ShownGap, None] = FIFOCache(limits.WINDOW_GAPS)
        self._places, self._position, self._tell = places, 0, tell
        self._overview: ReplayTab | None = None
        self._overview_loading: asyncio.Task[object] | None = None
        self._playing: asyncio.Task[object] | None = None
        self._redrawing: asyncio.TimerHandle | None = None

    async def start(self) -> None:
        self.browser.connection.report = lambda fault: self._note(ShownGap("fault", "", fault))
        self.browser.root.on("Fetch.requestPaused", self._paused)
        await self.browser.root.call("Fetch.enable", patterns=[{"urlPattern": "http*"}])
        await self.tabs.start()
        await self._show_overview()
        await self.show(0)

    def stop(self) -> None:
        for waiting in (self._playing, self._redrawing):
            if waiting:
                waiting.cancel()

    async def show(self, position: int) -> None:
        if not 0 <= position < len(self._places):
            return
        self._position = position
        if self.tabs.front is None or self.tabs.front.session.closed:
            self.tabs.front = await self.tabs.open()
        self.tabs.front.session.send("Page.bringToFront")
        # By way of a redirect, a route that differs only in its fragment is loaded afresh too.
        self.tabs.front.session.send("Page.navigate", url=f"{self.panel.url}visit")

    def play(self, seconds: float = STEP_SECONDS) -> None:
        self._playing = self.browser.connection.spawn(self._advance(seconds))

    async def _advance(self, seconds: float) -> None:
        while self._position + 1 < len(self._places):
            await asyncio.sleep(seconds)
            await self.show(self._position + 1)
        self._playing = None

    async def _show_overview(self) -> None:
        if self._overview is None or self._overview.session.closed:
            self._overview = await self.tabs.open()
        self._overview_loading = self.browser.connection.spawn(self._load_overview(self._overview))
        self._overview.session.send("Page.bringToFront")

    async def _load_overview(self, tab: ReplayTab) -> None:
        with contextlib.suppress(CdpError):  # The user has closed it.
            await tab.session.call("Page.navigate", url=self.panel.url)

    async def _paused(self, paused: Json) -> None:
        answer = WindowAnswer()
        try:
            answer = await self._answer(paused)
        except RevoirError as error:
            answer = answers.missing(paused["request"]["url"], str(error))
        finally:  # Also after a fault, or the page would wait for ever.
            if answer.gap:
                self._note(answer.gap)
                if answer.status is None and paused["resourceType"] == "Document":
                    answer = not_stored(answer)
            method, params = answer.command()
            try:
                await self.browser.root.call(method, requestId=paused["requestId"], **params)
            except CdpError:  # Mostly, the page no longer wants it.
                self.browser.root.send("Fetch.failRequest", requestId=paused["requestId"], errorReason="Failed")

    async def _answer(self, paused: Json) -> WindowAnswer:
        request, frame_id = answers.paused_request(paused), paused.get("frameId")
        tab = self.tabs.owner(frame_id)
        if request.url.startswith(self.panel.url):
            return await self._command(request.url.removeprefix(self.panel.url), tab)
        if tab and tab.id == frame_id and paused["resourceType"] == "Document":
            return await self._navigate(
                tab, replace(request, url=request.url + paused["request"].get("urlFragment", ""))
            )
        if header(request.headers, "service-worker"):  # What it served is stored as the page's own exchanges.
            return WindowAnswer()
        if allowed := answers.preflight(request):
            return allowed
        async with tab.moving if tab else contextlib.nullcontext():
            place = tab.place if tab else self.tabs.place
            nth = place.count(request)
        found = await asyncio.to_thread(place.resolve, request, nth)
        if found is None and (paused["resourceType"] == "Ping" or request.url.endswith("/favicon.ico")):
            return WindowAnswer()  # Nothing that the user would miss.
        is_media = paused["resourceType"] == "Media"
        return await asyncio.to_thread(answers.stored, place.resolver, request, found, is_media=is_media)

    async def _navigate(self, tab: ReplayTab, request: Request) -> WindowAnswer:
        if tab is self._overview:
            self._overview = None
        self.tabs.front = tab
        self._redraw_soon()
        return await tab.navigate(request)

    async def _command(self, name: str, tab: ReplayTab | None) -> WindowAnswer:
        if not name:
            return self.panel.overview(
                visit=self.tabs.place.visit,
                gaps=list(self.gaps),
                most=limits.WINDOW_GAPS,
                position=self._position,
                total=len(self._places),
                is_playing=self._playing is not None,
            )
        if name == "visit" and tab:
            tab.expected = self._places[self._position].reloaded()
            return answers.redirect(tab.expected.visit.url)
        if name == "gaps":
            await self._show_overview()
        elif playing := self._playing:
            self._playing = None
            playing.cancel()
        elif name == "play":
            self.play()
        if step := {"previous": -1, "next": 1}.get(name):
            await self.show(self._position + step)
        self._redraw_soon()
        return _STAY

    def _note(self, gap: ShownGap) -> None:
        if gap in self.gaps:
            return
        self.gaps[gap] = None
        self._tell(gap)
        self._redraw_soon()

    def _redraw_soon(self) -> None:
        self._redrawing = self._redrawing or self.browser.connection.loop.call_later(_REDRAW_SECONDS, self._redraw)

    def _redraw(self) -> None:
        self._redrawing = None
        if self._overview_loading and not self._overview_loading.done():
            self._redraw_soon()  # A reload would cancel the loading, and leave the tab blank for good.
        elif self._overview:
            self._overview.session.send("Page.reload")
