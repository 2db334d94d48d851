"""Which tab each frame and worker of the window belongs to."""

from collections.abc import Callable

from revoir.browser.cdp import Json, Session
from revoir.model.moments import now
from revoir.replay.window.answers import WindowGap
from revoir.replay.window.place import Place
from revoir.replay.window.tab import AUTO_ATTACH, Tab, preparation


class Tabs:
    """`front` is the tab that last opened a page. The browser quits with the last tab."""

    def __init__(self, root: Session, context: str, place: Place, note: Callable[[WindowGap], None]) -> None:
        self.front: Tab | None = None
        self._root, self._context, self._first_place, self._note = root, context, place, note
        self._tabs: dict[str, Tab] = {}
        self._first_offset = (place.visit.started - now()) // 1000

    @property
    def place(self) -> Place:
        return self.front.place if self.front else self._first_place

    async def start(self) -> None:
        self._root.connection.pipe.prepare(preparation(self._first_offset))
        self._root.on("Target.attachedToTarget", self._attached)
        await self._root.call("Target.setAutoAttach", **AUTO_ATTACH)

    async def open(self) -> Tab:
        """A target is attached before its creation is answered."""
        made = await self._root.call("Target.createTarget", url="about:blank", browserContextId=self._context)
        tab = self._tabs[made["targetId"]]
        await tab.session.call("Page.getFrameTree")  # Preparation that is not yet answered is lost by navigating.
        return tab

    def owner(self, frame_id: str | None) -> Tab | None:
        return next((tab for tab in self._tabs.values() if frame_id in tab.frames), None)

    def _attached(self, event: Json) -> None:
        target = event["targetInfo"]
        if target["type"] != "page":
            return
        if target["browserContextId"] != self._context:  # Ctrl+N leaves the context, and with it the dead proxy.
            self._root.send("Target.closeTarget", targetId=target["targetId"])
            return
        opener = self.owner(target.get("openerId")) or self.front
        place, offset = (opener.place, opener.offset) if opener else (self._first_place, self._first_offset)
        tab = Tab(self._root.child(event["sessionId"]), target["targetId"], place, offset)
        self._tabs[tab.id] = tab
        tab.session.on_close(lambda: self._closed(tab))
        self._follow(tab, tab.session, "page")

    def _follow(self, tab: Tab, session: Session, kind: str) -> None:
        def attached(event: Json) -> None:
            tab.frames.add(event["targetInfo"]["targetId"])
            self._follow(tab, session.child(event["sessionId"]), event["targetInfo"]["type"])

        # The pipe has prepared it already, but with the clock of whichever tab moved last.
        for method, params in preparation(tab.offset).get(kind, ()):
            session.send(method, **params)
        session.on("Target.attachedToTarget", attached)
        session.on("Page.frameAttached", lambda event: tab.frames.add(event["frameId"]))
        session.on(
            "Network.webSocketCreated",
            lambda event: self._note(WindowGap("missing", event["url"], "WebSockets are not replayed.")),
        )

    def _closed(self, tab: Tab) -> None:
        del self._tabs[tab.id]
        if not self._tabs:
            self._root.send("Browser.close")
