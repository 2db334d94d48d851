"""Opens the window, and steps through its visits."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Sequence

from cachetools import FIFOCache

from revoir.browser.cdp import CdpError, Json
from revoir.home.scratch import scratch_folder
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import site_of
from revoir.model.gaps import ShownGap
from revoir.model.moments import BEGINNING, END, Moment
from revoir.model.moments.parsing import parse_period
from revoir.model.stored import StoredVisit
from revoir.model.values import Request
from revoir.replay.resolver import Resolver
from revoir.replay.window import answers
from revoir.replay.window.answers import WindowAnswer
from revoir.replay.window.judging import has_lost_its_text, shown_markup
from revoir.replay.window.offline import OfflineBrowser, offline_browser
from revoir.replay.window.panel import THEME_FLAG, Panel, still
from revoir.replay.window.place import ArchivePlace
from revoir.replay.window.replayer import Replayer
from revoir.replay.window.tab import ReplayTab

STEP_SECONDS = 5
_REDRAW_SECONDS = 1
_QUIET_SECONDS = 2
_LOOKS = 8  # A page that polls is never quiet.
_LOST_TEXT = "It lacks most of the text that it showed then. It may need a cookie, or something that was not recorded."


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
    rendering_of: Callable[[int], bytes] | None = None,
) -> AsyncIterator["ReplayWindow"]:
    """Shows the first visit, as of `moment` or else of its own start. `tell` hears of each gap as it appears.

    `rendering_of` gives a visit as one HTML file, to offer when its page cannot run.
    """
    places = [ArchivePlace(resolver.archive, visit, moment) for visit in visits]
    panel, size = Panel(is_sequence=len(visits) > 1), visits[0].window
    flags = [THEME_FLAG, *([f"--window-size={size.width},{size.height}"] if size else [])]
    with scratch_folder(user) as folder:
        panel.furnish(folder / "profile")
        async with offline_browser(folder / "profile", flags) as offline:
            window = ReplayWindow(offline, await offline.new_context(), panel, places, tell, rendering_of)
            try:
                await window.start()
                yield window
            finally:
                window.stop()


class ReplayWindow(Replayer):
    def __init__(
        self,
        offline: OfflineBrowser,
        context: str,
        panel: Panel,
        places: list[ArchivePlace],
        tell: Callable[[ShownGap], None],
        rendering_of: Callable[[int], bytes] | None,
    ) -> None:
        super().__init__(offline.browser, context, places[0])
        self.panel, self._offline = panel, offline
        self.gaps: FIFOCache[ShownGap, None] = FIFOCache(limits.WINDOW_GAPS)
        self._places, self._position, self._tell = places, 0, tell
        self._rendering_of = rendering_of
        self._trouble: tuple[ArchivePlace, str] | None = None
        self._judging: asyncio.Task[object] | None = None
        self._asked_at = 0.0
        self._stepping = asyncio.Lock()
        self._overview: ReplayTab | None = None
        self._overview_loading: asyncio.Task[object] | None = None
        self._playing: asyncio.Task[object] | None = None
        self._redrawing: asyncio.TimerHandle | None = None

    async def start(self) -> None:
        await super().start()
        await self._show_overview()
        await self.show(0)

    def stop(self) -> None:
        super().stop()
        for waiting in (self._playing, self._redrawing, self._judging):
            if waiting:
                waiting.cancel()

    async def show(self, position: int) -> None:
        if 0 <= position < len(self._places):
            await asyncio.shield(self._show(position))  # Pausing must not leave it between two contexts.

    async def _show(self, position: int) -> None:
        async with self._stepping:
            if (place := self._places[position]).fence != self.tabs.place.fence:
                await self.tabs.move_to(await self._offline.new_context(), place)
                self._overview = None
                await self._show_overview()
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

    async def _answer(self, paused: Json) -> WindowAnswer:
        if (url := paused["request"]["url"]).startswith(self.panel.url):
            return await self._command(url.removeprefix(self.panel.url), self.tabs.owner(paused.get("frameId")))
        self._asked_at = time.monotonic()
        answer, place = await super()._answer(paused), self.tabs.place
        is_own_script = paused["resourceType"] == "Script" and site_of(url) == site_of(place.visit.url)
        if is_own_script and answer.status is None and answer.gap and not self._trouble_of(place):
            self._cannot_run(place, f"One of its own scripts is missing, so parts of it may not work: {url}")
        return answer

    def _trouble_of(self, place: ArchivePlace) -> str | None:
        return self._trouble[1] if self._trouble and self._trouble[0] is place else None

    def _cannot_run(self, place: ArchivePlace, why: str) -> None:
        self._trouble = (place, why)
        self._note(ShownGap("cannot run", place.visit.url, why))
        self._redraw_soon()

    async def _judge(self, tab: ReplayTab) -> None:
        """A page is given time for as long as it keeps asking or drawing."""
        place, last = tab.place, None
        with contextlib.suppress(CdpError):  # The tab has closed.
            for _ in range(_LOOKS):
                await asyncio.sleep(_QUIET_SECONDS)
                markup = await shown_markup(tab.session)
                if tab.place is not place or not await asyncio.to_thread(has_lost_its_text, place, markup):
                    return
                if last == (last := (markup, self._asked_at)):
                    break
            self._cannot_run(place, _LOST_TEXT)
            if not self._playing:
                await self._show_overview()

    def _emptied(self) -> None:
        self.browser.root.send("Browser.close")

    async def _navigate(self, tab: ReplayTab, request: Request) -> WindowAnswer:
        if tab is self._overview:
            self._overview = None
        self.tabs.front = tab
        self._redraw_soon()
        before, answer = tab.place, await tab.navigate(request)
        if tab.place is not before:
            if self._judging:
                self._judging.cancel()
            self._judging = self.browser.connection.spawn(self._judge(tab))
        return answer

    async def _command(self, name: str, tab: ReplayTab | None) -> WindowAnswer:
        if not name:
            rendering = await asyncio.to_thread(self.tabs.place.resolver.best_rendering, self.tabs.place.visit)
            return self.panel.overview(
                visit=self.tabs.place.visit,
                gaps=list(self.gaps),
                most=limits.WINDOW_GAPS,
                position=self._position,
                total=len(self._places),
                is_playing=self._playing is not None,
                trouble=self._trouble_of(self.tabs.place),
                has_rendering=bool(self._rendering_of and rendering),
            )
        if name == "rendering" and self._rendering_of:
            return still(await asyncio.to_thread(self._rendering_of, self.tabs.place.visit.id))
        if name == "visit" and tab and tab.place.fence == self._places[self._position].fence:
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
        return answers.STAY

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
