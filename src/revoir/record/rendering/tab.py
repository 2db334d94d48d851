"""The states of one tab: which visit each belongs to, and when Python takes a closer look.

Each frame sends its own snapshots, when page/pace.js says so and when it is left. Python asks for one only to add what
a page cannot give: new frames, closed roots, blobs, the sources of style sheets and pictures of the screen. Messages
carry the key of a frame of one visit, so a late one still reaches the visit that it belongs to.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator

from revoir.browser.cdp import CdpError, Json
from revoir.model.addresses.urls import page_url
from revoir.model.values import Visit
from revoir.record.rendering.frames import Frame, TabFrames
from revoir.record.rendering.snapshot import DomSnapshot, from_milliseconds
from revoir.record.rendering.states import StateKeeper
from revoir.record.rendering.viewing import Viewing
from revoir.record.rendering.world import TabAccess, World

_TAKE_SECONDS = 30  # With no sign of progress.
_LATE_MESSAGE_SECONDS = 30
_FIRST_LOOK_SECONDS = 3  # For a page that is slow to arrive.
_STANDING_SECONDS = 2.6
_COMPLETING_SECONDS = 0.3
_LOOK_SECONDS = 1
_LONGEST_LOOK_SECONDS = 60
_CHARACTERS_LOOKED_AT_A_SECOND = 50_000
_CHARACTERS_STORED_A_SECOND = 500_000


class _Timer:
    """Goes off at the earliest of the times that it was set for."""

    def __init__(self, loop: asyncio.AbstractEventLoop, action: Callable[[], None]) -> None:
        self._loop = loop
        self._action = action
        self._handle: asyncio.TimerHandle | None = None

    def set(self, seconds: float) -> None:
        when = self._loop.time() + seconds
        if not (self._handle and self._handle.when() <= when):
            self.cancel()
            self._handle = self._loop.call_at(when, self._ring)

    def cancel(self) -> None:
        if self._handle:
            self._handle.cancel()
        self._handle = None

    def _ring(self) -> None:
        self._handle = None
        self._action()


class TabRenderer:
    def __init__(self, access: TabAccess, recorder: StateKeeper) -> None:
        self._recorder = recorder
        self._tab = TabFrames(access, recorder.allows)
        self._loop = access.connection.loop
        self._spawn = access.connection.spawn
        self._current: Viewing | None = None
        self._recent: list[Viewing] = []
        self._connecting: asyncio.Task[object] | None = None
        self._rendering = asyncio.Lock()
        self._look = _Timer(self._loop, self._look_now)
        self._store = _Timer(self._loop, self._store_now)
        self._looks = 0  # Since the user last acted.
        self._stored_at = 0.0
        self._is_held = False

    def begin(self, visit: Visit | None) -> None:
        """The tab has a new document or route. None means that it is not to be recorded."""
        self._end()
        if not visit:  # The last viewing goes on listening, to learn what must be left out of a later route.
            return
        if self._recent:
            self._loop.call_later(_LATE_MESSAGE_SECONDS, self._recent.remove, self._recent[-1])
        self._current = Viewing(visit, self._tab, self._recorder)
        self._recent.append(self._current)
        self._connecting = self._spawn(unless_gone(self._current.top.connect()))
        self._look.set(_FIRST_LOOK_SECONDS)

    async def take(self, *, is_last: bool = False) -> None:
        """A state and a thumbnail, now. A page that does not answer in time is left without."""
        if viewing := self._current:
            viewing.is_settled = True
            await asyncio.wait([self._spawn(self._render(viewing, is_wanted=True, is_last=is_last))])

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Changes make no state meanwhile. The next one that is taken has them all."""
        self._is_held = True
        self._look.cancel()
        self._store.cancel()
        try:
            yield
        finally:
            self._is_held = False

    @property
    def shortfall(self) -> str | None:
        """What the present visit's latest state lacks."""
        if not self._current:
            return None
        if not self._current.top.snapshot:
            return "the page was too busy to give a rendering"
        return "its rendering was cut short at a limit" if self._current.is_cut_short else None

    def close(self) -> None:
        self._end()

    @property
    def worlds(self) -> list[World]:
        """Of the frames that the present visit shows."""
        return [frame.world for frame in self._current.top.walk() if frame.world] if self._current else []

    def missed_since(self, at: int) -> None:
        """Snapshots were left out from then on, so the latest state must not pass for that time."""
        if viewing := self._current:
            viewing.states.went_stale(at)
            viewing.end_state()
            self._look.set(_LOOK_SECONDS)

    def paused_since(self, at: int) -> None:
        """For a source that sends nothing in a pause: whatever is new in each frame's next snapshot came in it."""
        self.missed_since(at)
        for viewing in self._recent[-1:]:
            for frame in viewing.top.walk():
                viewing.veil.paused(self._tab.access.connection.now() / 1000, frame.born if frame.world else None)
                self._spawn(unless_gone(_snapshot(frame)))

    def _end(self) -> None:
        ended, self._current, self._looks = self._current, None, 0
        self._look.cancel()
        self._store.cancel()
        if self._connecting:
            self._connecting.cancel()
        if ended:
            ended.is_over = True
            ended.end_state()
            ended.store()

    async def _render(self, viewing: Viewing, *, is_wanted: bool = False, is_last: bool = False) -> None:
        with contextlib.suppress(CdpError, TimeoutError):
            async with self._rendering, asyncio.timeout(_TAKE_SECONDS) as limit:
                if viewing.is_over or not self._recorder.allows(viewing.visit.url):
                    return
                self._look.cancel()
                self._looks += 1
                self._tab.progressed = lambda: limit.reschedule(self._loop.time() + _TAKE_SECONDS)
                try:
                    await viewing.render(is_wanted=is_wanted, is_last=is_last)
                finally:
                    self._tab.progressed = lambda: None

    def _look_now(self) -> None:
        if self._current and (self._rendering.locked() or self._is_held):
            self._look.set(_LOOK_SECONDS)
        elif self._current:
            self._spawn(self._render(self._current))

    def _store_now(self) -> None:
        self._store.cancel()
        self._stored_at = self._loop.time()
        if self._current:
            self._current.store()

    def heard(self, message: Json) -> None:
        """From page/watch.js, in any frame."""
        if message["type"] == "password":
            self._recorder.typed_password(message["value"], message["url"])
            return
        for viewing in self._recent:
            if frame := viewing.frame(message["key"]):
                if frame is viewing.top:
                    viewing = self._route_of(message["url"], viewing)
                    frame = viewing.top
                frame.born = message["born"]
                (self._act if self._is_recorded(message, viewing, frame) else self._overhear)(message, viewing, frame)
                return

    def _route_of(self, url: str, keyed: Viewing) -> Viewing:
        """When routes follow each other quickly, the page speaks of one before it has been told that one's key."""
        later = self._recent[self._recent.index(keyed) :]
        return next((viewing for viewing in later if page_url(viewing.visit.url) == page_url(url)), keyed)

    def _is_recorded(self, message: Json, viewing: Viewing, frame: Frame) -> bool:
        if frame is viewing.top:
            viewing.is_astray |= not self._current and not viewing.is_at(message["url"])
            if not self._recorder.allows(message["url"]):
                return False
        return not viewing.is_astray and self._recorder.allows(viewing.visit.url)

    def _overhear(self, message: Json, viewing: Viewing, frame: Frame) -> None:
        """Recording is paused, or the route is excluded."""
        kind = message["type"]
        viewing.veil.paused(self._tab.access.connection.now() / 1000, frame.born if kind == "changed" else None)
        if kind in ("changed", "snapshot") and message["staleAt"] and not viewing.is_over:
            viewing.states.went_stale(from_milliseconds(message["staleAt"]))
        if kind == "snapshot":
            viewing.veil.learn(DomSnapshot.from_page(message))
        elif kind == "acted":
            viewing.acted(may_edit=message["mayEdit"])
            frame.is_left = False
        if (kind == "acted" or message.get("isLate")) and frame.world:  # No snapshot would come of itself.
            self._spawn(unless_gone(_snapshot(frame, _COMPLETING_SECONDS)))

    def _act(self, message: Json, viewing: Viewing, frame: Frame) -> None:
        match message["type"]:
            case "snapshot":
                self._received(message, viewing, frame)
            case "changed" if message["isLate"] and not viewing.is_over:
                viewing.states.went_stale(from_milliseconds(message["staleAt"]))
                viewing.end_state()
            case "redrawn" if not viewing.is_over:
                viewing.end_state(from_milliseconds(message["at"]))
            case "acted":
                viewing.acted(may_edit=message["mayEdit"])
                self._looks, frame.was_used = 0, True
                if viewing is self._current and viewing.was_never_shown:  # It has had no thumbnail.
                    self._look.set(_COMPLETING_SECONDS)
                for one in viewing.top.walk() if not viewing.is_over else ():
                    one.is_left = False
            case "present":
                for other in viewing.top.walk():
                    if other is not frame and other.world:
                        self._spawn(unless_gone(other.world.call("present")))
            case "drawing" if viewing is self._current:
                self._look.set(_LOOK_SECONDS)
            case "rested" if viewing is self._current and viewing.has_screen_canvases:
                self._look.set(viewing.characters / _CHARACTERS_STORED_A_SECOND)
            case "frame" if not viewing.is_over:
                self._spawn(frame.connect_child(message["serial"]))
            case "dropped" if frame.is_allowed and not viewing.veil.awaits(frame.born):
                viewing.drop(message["lines"])

    def _received(self, message: Json, viewing: Viewing, frame: Frame) -> None:
        snapshot, veil = DomSnapshot.from_page(message), viewing.veil
        if veil.awaits(snapshot.born):
            veil.learn(snapshot)
        veil.allow(snapshot)
        if frame is viewing.top and viewing.may_be_another_route(snapshot):
            self._look.set(_STANDING_SECONDS)
            return
        if message["staleAt"]:
            viewing.states.went_stale(from_milliseconds(message["staleAt"]))
        frame.accept(snapshot)
        frame.is_left |= message["isLeaving"]
        if viewing.is_over:
            viewing.store()
        elif message["isNews"] and not self._is_held:
            self._keep(viewing, at_once=frame is viewing.top or message["isPrompted"])
            if not message["isAsked"]:
                self._look.set(self._seconds_to_look(viewing))

    def _keep(self, viewing: Viewing, *, at_once: bool) -> None:
        """A frame paces itself by its own size, but each of its changes costs a state of the whole page."""
        wait = self._stored_at + viewing.characters / _CHARACTERS_STORED_A_SECOND - self._loop.time()
        if at_once or wait <= 0:
            self._store_now()
        else:
            self._store.set(wait)

    def _seconds_to_look(self, viewing: Viewing) -> float:
        """A closer look reads the whole page, so it comes ever more seldom while the user does nothing."""
        document = viewing.top.document()
        if document and document.lacks_parts:
            least = _COMPLETING_SECONDS
        else:
            least = _LOOK_SECONDS + viewing.characters / _CHARACTERS_LOOKED_AT_A_SECOND
        return max(least, min(least * 2.0 ** min(self._looks - 1, 10), _LONGEST_LOOK_SECONDS))


async def _snapshot(frame: Frame, wait: float = 0) -> None:
    await asyncio.sleep(wait)
    if frame.world:
        await frame.world.snapshot(True, lambda: None)


async def unless_gone(work: Awaitable[object]) -> None:
    with contextlib.suppress(CdpError):
        await work
