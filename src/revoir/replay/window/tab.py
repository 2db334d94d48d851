"""The tabs of the replay window: the place of each in the archive, and the clock of its frames and workers."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files

from revoir.browser.cdp import Command, Json, Session
from revoir.model.addresses.urls import absolute, without_fragment
from revoir.model.gaps import ShownGap
from revoir.model.moments import Clock, local_time, now
from revoir.model.values import Environment, Request
from revoir.replay.resolver import Match, Resolution
from revoir.replay.sockets.bridge import SocketBridge, socket_preparation
from revoir.replay.window.answers import WindowAnswer, missing, redirect, stored
from revoir.replay.window.place import ArchivePlace
from revoir.replay.window.start import emulation, stopover

AUTO_ATTACH: Json = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True}
_CLOCK = files(__package__).joinpath("clock.js").read_text("utf-8")
_ADD_SCRIPT = "Page.addScriptToEvaluateOnNewDocument"


def preparation(offset: int, environment: Environment | None) -> dict[str, list[Command]]:
    """By target type: what sets a new target's clock and environment, and lets us follow it."""
    script = f"({_CLOCK})({offset})"
    attach = ("Target.setAutoAttach", AUTO_ATTACH)
    network = ("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0})
    frame: list[Command] = [("Page.enable", {}), (_ADD_SCRIPT, {"source": script, "runImmediately": True})]
    frame += emulation(environment)
    worker: list[Command] = [("Runtime.evaluate", {"expression": script})]
    kinds = {"page": frame, "iframe": frame, "worker": worker, "shared_worker": worker}
    return {kind: [*socket_preparation(kind), *commands, attach, network] for kind, commands in kinds.items()}


class ReplayTab:
    def __init__(self, session: Session, target_id: str, place: ArchivePlace, offset: int) -> None:
        self.session = session
        self.id = target_id
        self.place = place
        self.offset = offset
        """Milliseconds from the real time to the page's."""
        self.frames = {target_id}
        self.expected: ArchivePlace | None = None
        """Where the navigation under way is to end."""
        self.moving = asyncio.Lock()
        """Held while the place changes, so that a later request is answered from the new one."""
        self._history: dict[str, ArchivePlace] = {}
        self.environment = place.environment
        self._origins: set[str | None] = set()  # Those whose storage its pages may have changed.
        self._stopover: tuple[str, WindowAnswer] | None = None
        self._prepared: ArchivePlace | None = None
        session.on("Page.navigatedWithinDocument", self._routed)

    async def navigate(self, request: Request) -> WindowAnswer:
        async with self.moving:
            waiting, self._stopover = self._stopover, None
            if waiting and waiting[0] == without_fragment(request.url):
                return waiting[1]
            may_be_reload = self.expected is None and bool(self._origins)
            place, answer = await asyncio.to_thread(self._navigation, request)
            is_ready = place and (place is self._prepared or (may_be_reload and place.visit.id == self.place.visit.id))
            if place and not is_ready and (detour := await self._prepare(place, request)):
                return replace(detour, gap=answer.gap)
            if place:
                self._origins.add(absolute(request.url, "/"))
                self._remember()
                self.place = place
                self._set_clock()
                clock = ("Set-Cookie", f"revoir-clock={self.offset}; Path=/; Max-Age=60")  # For clock.js.
                answer = replace(answer, headers=(*answer.headers, clock))
        return answer

    async def _prepare(self, place: ArchivePlace, request: Request) -> WindowAnswer | None:
        """Gives the way to the stopover, if the page needs one."""
        is_different, self.environment = self.environment != place.environment, place.environment
        for method, params in emulation(place.environment) if is_different else ():
            self.session.send(method, **params)
        storage = await asyncio.to_thread(place.storage)
        is_stale = storage.is_whole and absolute(request.url, "/") in self._origins
        if request.method != "GET" or not (is_different or storage.items or is_stale):
            return None
        self._stopover = stopover(request.url, storage)
        self.expected = self._prepared = place
        return redirect(self._stopover[0])

    def _remember(self) -> None:
        self._history[without_fragment(self.place.visit.url)] = self.place.reloaded()

    def _set_clock(self) -> None:
        moment = self.place.moment
        time = moment.until if moment.clock is Clock.SEEN else self.place.visit.started
        self.offset = (time - now()) // 1000
        self.session.connection.pipe.prepare(prepared := preparation(self.offset, self.environment))
        # Scripts run in the order they were added, so the last offset holds.
        self.session.send(_ADD_SCRIPT, **dict(prepared["page"])[_ADD_SCRIPT])

    async def _routed(self, event: Json) -> None:
        if event["frameId"] == self.id:
            async with self.moving:
                self._remember()
                await asyncio.to_thread(self.place.route_to, event["url"])

    def _navigation(self, request: Request) -> tuple[ArchivePlace | None, WindowAnswer]:
        """The new place, if a visit begins, and the answer."""
        expected, self.expected = self.expected, None
        if request.method != "GET":
            return self._submission(request)
        place = expected if expected and expected.is_at(request.url) else self._destination(request.url)
        if place is None:  # No page, but perhaps a component, such as an image opened in a tab.
            if found := self.place.resolve(request, 0):
                return None, stored(self.place.resolver, request, found)
            return None, missing(request.url, self.place.why_missing(request.url))
        if not place.is_at(request.url) and not (expected and expected.visit.id == place.visit.id):
            self.expected = place
            return None, redirect(place.visit.url)
        answer = stored(place.resolver, request, Resolution(place.source, Match.EXACT) if place.source else None)
        if place is not expected and not answer.gap:
            answer = replace(answer, gap=self._time_jump(place))
        return place, answer

    def _submission(self, request: Request) -> tuple[ArchivePlace | None, WindowAnswer]:
        place, found = self.place.submit(request) or (None, self.place.resolve(request, 0))
        answer = stored(self.place.resolver, request, found)
        if found and found.exchange.is_redirect:
            self.expected, place = place, None
        return place, answer

    def _destination(self, url: str) -> ArchivePlace | None:
        """Reload and Back return to the visit that was shown, unless the user went there anew at the time."""
        linked = self.place.link(url)
        is_form_answer = self.place.source and self.place.source.method != "GET"  # It may lead on to its own address.
        if linked and linked.visit.led_by == self.place.visit.id and (is_form_answer or not self.place.is_at(url)):
            return linked
        shown = self.place if self.place.is_at(url) else self._history.get(without_fragment(url))
        return shown.reloaded() if shown else linked

    def _time_jump(self, place: ArchivePlace) -> ShownGap | None:
        visit, here = place.visit, self.place
        was_shown = visit.id in (known.visit.id for known in (here, *self._history.values()))
        if visit.started <= here.moment.until or visit.led_by == here.visit.id or was_shown:
            return None
        return ShownGap("later", visit.url, f"Not stored yet at the time. This is from {local_time(visit.started)}.")


class Tabs:
    """`front` is the tab that last opened a page. `emptied` is called when the last one has closed."""

    def __init__(
        self,
        root: Session,
        context: str,
        place: ArchivePlace,
        note: Callable[[ShownGap], None],
        emptied: Callable[[], None],
    ) -> None:
        self._emptied = emptied
        self.front: ReplayTab | None = None
        self._root, self._context, self._first_place, self._note = root, context, place, note
        self._tabs: dict[str, ReplayTab] = {}
        self._first_offset = (place.visit.started - now()) // 1000

    @property
    def place(self) -> ArchivePlace:
        return self.front.place if self.front else self._first_place

    async def start(self) -> None:
        self._root.connection.pipe.prepare(preparation(self._first_offset, self._first_place.environment))
        self._root.on("Target.attachedToTarget", self._attached)
        await self._root.call("Target.setAutoAttach", **AUTO_ATTACH)

    def stop(self) -> None:
        self._root.off("Target.attachedToTarget", self._attached)

    async def open(self) -> ReplayTab:
        """A target is attached before its creation is answered."""
        made = await self._root.call("Target.createTarget", url="about:blank", browserContextId=self._context)
        tab = self._tabs[made["targetId"]]
        await tab.session.call("Page.getFrameTree")  # Preparation that is not yet answered is lost by navigating.
        return tab

    async def move_to(self, context: str, place: ArchivePlace) -> None:
        """Leaves one empty tab in a new context, and nothing that the earlier pages stored or started."""
        last_context, self._context = self._context, context
        front = await self.open()
        # Their workers are answered from the front tab's place, so that changes only once they have gone.
        await self._root.call("Target.disposeBrowserContext", browserContextId=last_context)
        self.front, self._first_place, front.place = front, place, place

    def owner(self, frame_id: str | None) -> ReplayTab | None:
        return next((tab for tab in self._tabs.values() if frame_id in tab.frames), None)

    def _attached(self, event: Json) -> None:
        target = event["targetInfo"]
        if target["type"] == "shared_worker" and (front := self.front):
            SocketBridge(self._root.child(event["sessionId"]), lambda: (front.place, front.offset), self._note)
        if target["type"] != "page":
            return
        if target["browserContextId"] != self._context:  # Ctrl+N leaves the context, and with it the dead proxy.
            self._root.send("Target.closeTarget", targetId=target["targetId"])
            return
        opener = self.owner(target.get("openerId")) or self.front
        place, offset = (opener.place, opener.offset) if opener else (self._first_place, self._first_offset)
        tab = ReplayTab(self._root.child(event["sessionId"]), target["targetId"], place, offset)
        self._tabs[tab.id] = tab
        tab.session.on_close(lambda: self._closed(tab))
        self._follow(tab, tab.session, "page")

    def _follow(self, tab: ReplayTab, session: Session, kind: str) -> None:
        def attached(event: Json) -> None:
            tab.frames.add(event["targetInfo"]["targetId"])
            self._follow(tab, session.child(event["sessionId"]), event["targetInfo"]["type"])

        # The pipe has prepared it already, but with the clock of whichever tab moved last.
        for method, params in preparation(tab.offset, tab.environment).get(kind, ()):
            session.send(method, **params)
        SocketBridge(session, lambda: (tab.place, tab.offset), self._note)
        session.on("Target.attachedToTarget", attached)
        session.on("Page.frameAttached", lambda event: tab.frames.add(event["frameId"]))
        session.on(
            "Network.webSocketCreated",
            lambda event: self._note(ShownGap("missing", event["url"], "A WebSocketStream is not replayed.")),
        )

    def _closed(self, tab: ReplayTab) -> None:
        del self._tabs[tab.id]
        if not self._tabs:
            self._emptied()
