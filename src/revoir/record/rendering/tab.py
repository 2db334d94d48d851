"""When one tab is rendered: on request, after changes, and on leaving.

Python asks for snapshots, frame by frame. The page only says that it has changed, except when it is left: then there
is no time to ask, and each frame sends its snapshot unasked. Messages carry the key of a frame of one visit, so a late
one still reaches the visit that it belongs to.
"""

import asyncio
import contextlib
import json
from collections.abc import Awaitable

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model.urls import page_url
from revoir.model.values import Visit
from revoir.record.recorder import Recorder
from revoir.record.rendering.frames import Frame, Tab, frame_id_of
from revoir.record.rendering.keeping import LONGEST_PAUSE, pause_before_rendering
from revoir.record.rendering.snapshot import Snapshot
from revoir.record.rendering.viewing import Viewing
from revoir.record.rendering.world import BINDING

_TAKE_SECONDS = 15
_RETRY_SECONDS = 5
_LATE_MESSAGE_SECONDS = 10
_FIRST_RENDERING_SECONDS = 3  # For a page that is slow to settle.


class TabRenderer:
    def __init__(self, session: Session, recorder: Recorder) -> None:
        self._recorder = recorder
        self._tab = Tab(session, recorder.allows)
        self._loop = session.connection.loop
        self._spawn = session.connection.spawn
        self._current: Viewing | None = None
        self._recent: list[Viewing] = []
        self._connecting: asyncio.Task[object] | None = None
        self._rendering = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._unprompted = 0
        self._rendered_at = 0.0
        self._listen(session)

    def attach_frame(self, session: Session) -> None:
        """An out-of-process frame of this tab, at any depth."""
        self._listen(session)
        self._spawn(_unless_gone(self._register(session)))

    def begin(self, visit: Visit | None) -> None:
        """The tab has a new document or route. None means that it is not to be recorded."""
        if old := self._end():
            self._loop.call_later(_LATE_MESSAGE_SECONDS, self._recent.remove, old)
            if not visit and old.top.world:
                self._spawn(_unless_gone(old.top.world.call("begin", None)))
        if visit:
            self._current = Viewing(visit, self._tab, self._recorder)
            self._recent.append(self._current)
            self._connecting = self._spawn(_unless_gone(self._current.top.connect()))
            self._schedule(_FIRST_RENDERING_SECONDS)

    async def take(self) -> None:
        """A rendering and a thumbnail, now. A page that does not answer in time is left without."""
        if self._current:
            await asyncio.wait([self._spawn(self._render(self._current))])

    def close(self) -> None:
        self.begin(None)

    def _listen(self, session: Session) -> None:
        session.on("Runtime.bindingCalled", self._heard)
        self._tab.loaded.listen(session)

    def _end(self) -> Viewing | None:
        ended, self._current, self._unprompted = self._current, None, 0
        self._unschedule()
        if self._connecting:
            self._connecting.cancel()
        if ended:
            ended.is_over = True
        return ended

    async def _register(self, session: Session) -> None:
        frame_id = await frame_id_of(session)
        sessions = self._tab.sessions

        def forget() -> None:
            if sessions.get(frame_id) is session:
                del sessions[frame_id]

        if not session.closed:
            sessions[frame_id] = session
            session.on_close(forget)

    async def _render(self, viewing: Viewing) -> None:
        with contextlib.suppress(CdpError, TimeoutError):
            async with asyncio.timeout(_TAKE_SECONDS), self._rendering:
                if viewing.is_over:
                    return
                self._unschedule()
                if not (self._recorder.allows(viewing.visit.url) and await viewing.render()):
                    self._schedule(_RETRY_SECONDS)  # A page reports a change once, so it may not speak again.
        self._rendered_at = self._loop.time()

    def _schedule(self, seconds: float) -> None:
        """Renders at the earlier of this time and any that is already set."""
        when = self._loop.time() + seconds
        if self._current and not (self._timer and self._timer.when() <= when):
            self._unschedule()
            self._timer = self._loop.call_at(when, self._due, self._current)

    def _unschedule(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def _due(self, viewing: Viewing) -> None:
        self._timer = None
        self._spawn(self._render(viewing))

    def _heard(self, event: Json) -> None:
        if event["name"] != BINDING:
            return
        message = json.loads(event["payload"])
        for viewing in self._recent:
            if frame := viewing.frame(message["key"]):
                self._act(message, viewing, frame)
                return

    def _act(self, message: Json, viewing: Viewing, frame: Frame) -> None:
        if frame is viewing.top:
            viewing = self._route_of(message["url"], viewing)
            frame = viewing.top
        match message["type"]:
            case "changed" if viewing is self._current:
                self._changed(viewing, by_user=message["byUser"])
            case "frame" if not viewing.is_over:
                self._spawn(frame.connect_child(message["serial"]))
            case "dropped" if frame.is_allowed:
                viewing.drop(message["lines"])
            case "leaving" if self._recorder.allows(viewing.visit.url):
                viewing.left(frame, Snapshot.from_page(message["snapshot"]))

    def _route_of(self, url: str, keyed: Viewing) -> Viewing:
        """When routes follow each other quickly, the page speaks of one before it has been told that one's key."""
        later = self._recent[self._recent.index(keyed) :]
        return next((viewing for viewing in later if page_url(viewing.visit.url) == page_url(url)), keyed)

    def _changed(self, viewing: Viewing, by_user: bool) -> None:
        if by_user or self._loop.time() - self._rendered_at > LONGEST_PAUSE / 2:
            self._unprompted = 0
        elif self._timer:
            return
        elif viewing.has_rendering:
            self._unprompted += 1
        if by_user or viewing.has_rendering:
            self._schedule(pause_before_rendering(max(self._unprompted - 1, 0), viewing.cost))
        else:
            self._schedule(_FIRST_RENDERING_SECONDS)


async def _unless_gone(work: Awaitable[object]) -> None:
    with contextlib.suppress(CdpError):
        await work
