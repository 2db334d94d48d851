"""Attaches to every tab, frame and worker of a browser, and keeps the clock that they share."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from revoir.browser.cdp import CdpError, Command, Json, Session
from revoir.browser.launch import Browser
from revoir.browser.relay import OVERFLOWED
from revoir.model.errors import BrowserError
from revoir.model.gaps import Cause, Gap
from revoir.model.values import Role, Via
from revoir.record.privacy.referrers import Referrers
from revoir.record.recorder import Recorder
from revoir.record.tap.document import OpenDocument, origin_of
from revoir.record.tap.navigations import AcrossTabs
from revoir.record.tap.network.buffers import NETWORK, lacks_durable_buffer
from revoir.record.tap.network.downloads import Downloads
from revoir.record.tap.network.traffic import Traffic
from revoir.record.tap.new_tabs import NewTabRequests
from revoir.record.tap.open_visit import TabVisit
from revoir.record.tap.tab import RecordedTab
from revoir.record.tap.tab_visits import TICK_SECONDS, keep_time, spend

_FIRST_WINDOW_SECONDS = 15
_BLANK_URLS = ("about:blank", "chrome://newtab", "chrome://new-tab-page", "edge://newtab")


def _attach_to(*types: str) -> Json:
    wanted = [{"type": name} for name in types]
    return {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True, "filter": wanted}


_CHILDREN: Command = ("Target.setAutoAttach", _attach_to("iframe", "worker"))
_PAGE: Command = ("Page.enable", {})
PREPARATION = {
    # A page prerendered out of sight would load where no session can listen. It is prefetched instead.
    "page": (*NETWORK, _PAGE, _CHILDREN, ("Page.setPrerenderingAllowed", {"isAllowed": False})),
    "iframe": (*NETWORK, _PAGE, _CHILDREN),
    "worker": (*NETWORK, _CHILDREN),
    "shared_worker": NETWORK,
    "service_worker": NETWORK,
}


class Tap:
    """A browser that is being recorded. `tabs` are by target id, oldest first."""

    def __init__(self, browser: Browser, recorder: Recorder, via: Via) -> None:
        self.tabs: dict[str, RecordedTab] = {}
        self._root = browser.root
        self._recorder = recorder
        self._via = via
        self._downloads = Downloads(self._root, self._download_owner)
        self._new_tabs, referrers = NewTabRequests(self._root), Referrers()
        self._traffic = Traffic(self._root.connection, recorder, self._downloads, self._new_tabs, referrers)
        self._across = AcrossTabs(recorder, self._traffic, via, referrers)
        self._ordinary_context: str | None = None
        self._targets: set[str] = set()
        self._first_tab: RecordedTab | None = None
        self._is_browser_checked = False

    async def open(self, url: str) -> RecordedTab:
        """Starts loading `url` in a new tab, or the first time in the browser's empty one, and does not wait."""
        tab, self._first_tab = self._first_tab, None
        if tab is None or tab.session.closed or tab.has_navigated:
            # A tab made with its URL would start loading before anything could listen.
            made = await self._blank_tab()
            if made["targetId"] not in self.tabs and self.tabs:  # It went to another profile, which was used last.
                await self._root.call("Target.closeTarget", targetId=made["targetId"])
                await self._root.call("Target.activateTarget", targetId=next(reversed(self.tabs)))
                await asyncio.sleep(TICK_SECONDS)  # For its window to get the focus.
                made = await self._blank_tab()
            if (tab := self.tabs.get(made["targetId"])) is None:
                raise BrowserError("the browser opened a tab that cannot be recorded")
        await tab.navigate(url)
        return tab

    async def _blank_tab(self) -> Json:
        """A browser that is restoring its tabs refuses new ones until it has a window."""
        deadline = time.monotonic() + _FIRST_WINDOW_SECONDS
        while True:
            try:
                return await self._root.call("Target.createTarget", url="about:blank", newWindow=False)
            except CdpError:
                if self._root.closed or time.monotonic() > deadline:
                    raise
                await asyncio.sleep(TICK_SECONDS)

    async def start(self) -> None:
        self._root.connection.report = self._recorder.report_error
        self._recorder.clock = self._root.connection.now
        self._root.connection.pipe.prepare(PREPARATION)
        self._ordinary_context = (await self._root.call("Target.getBrowserContexts")).get("defaultBrowserContextId")
        self._root.on("Target.attachedToTarget", self._attached)
        self._root.on(OVERFLOWED, self._overflowed)
        if self._via is Via.BROWSER:  # Elsewhere, nobody is there to click.
            self._new_tabs.start()
        await self._root.call("Target.setAutoAttach", **_attach_to("page", "shared_worker", "service_worker"))

    async def stop(self) -> None:
        """Takes the last renderings, and hands over all that is still open."""
        await asyncio.gather(*(tab.take_rendering() for tab in self.tabs.values()))
        self._root.off("Target.attachedToTarget", self._attached)
        await self._traffic.stop()
        await self._downloads.stop()
        for tab in tuple(self.tabs.values()):
            tab.close()
        await asyncio.to_thread(self._recorder.flush)

    def tick(self, seconds: float) -> None:
        self._traffic.sweep()
        spend(self.tabs.values(), seconds if self._via.is_watched else 0)

    def _overflowed(self, _: Json) -> None:
        self._traffic.end_open(Gap(Cause.RECORDING_STOPPED))
        self._recorder.report_error("Revoir was suspended, or fell behind, for so long that some requests were missed.")

    def _attached(self, event: Json) -> None:
        target, session = event["targetInfo"], self._root.child(event["sessionId"])
        if target["targetId"] in self._targets:  # A further session, which other code asked for.
            return
        self._targets.add(target["targetId"])
        session.on_close(lambda: self._targets.remove(target["targetId"]))
        # Older browsers do not name their ordinary context, but their first target is in it.
        self._ordinary_context = self._ordinary_context or target["browserContextId"]
        if target.get("browserContextId") != self._ordinary_context:  # A private window, or another profile.
            self._root.connection.pipe.resume(event["sessionId"])
            self._root.send("Target.detachFromTarget", sessionId=session.id)
        elif target["type"] == "page":
            self._add_tab(target, session)
        else:
            origin = origin_of(target["url"])
            self._traffic.watch(session, lambda _: self._visit_served_by(origin), shared=True)

    def _add_tab(self, target: Json, session: Session) -> None:
        target_id = target["targetId"]
        tab = RecordedTab(target, session, self._across, self.tabs.get(target.get("openerId", "")))
        self.tabs[target_id] = tab
        session.on_close(lambda: self.tabs.pop(target_id))
        if len(self.tabs) == 1 and target["url"].startswith(_BLANK_URLS):
            self._first_tab = tab
        if not self._is_browser_checked:
            self._is_browser_checked = True
            session.connection.spawn(self._check_browser(session))

    async def _check_browser(self, session: Session) -> None:
        if await lacks_durable_buffer(session):
            self._recorder.report_error(
                "This version of the browser does not keep responses for Revoir, so more pages will have gaps. "
                "Update the browser and Revoir."
            )

    def _visit_served_by(self, origin: str) -> TabVisit | None:
        """A shared or service worker has no tab. It is recorded only while every page that it may serve is."""
        served = [tab.document for tab in self.tabs.values() if origin in tab.document.origins]
        if not served or not all(document.records(origin) for document in served):
            return None
        return max(served, key=_began).visit

    def _download_owner(self, frame_id: str, url: str) -> tuple[TabVisit, Role] | None:
        for tab in self.tabs.values():
            if frame_id == tab.id or tab.document.has_frame(frame_id):
                return tab.download_owner(frame_id, url)
        return None


def _began(document: OpenDocument) -> int:
    return document.visit.visit.started if document.visit.visit else 0


@contextlib.asynccontextmanager
async def recording(browser: Browser, recorder: Recorder, via: Via = Via.BROWSER) -> AsyncIterator[Tap]:
    """Records `browser` until the block ends, by which time everything is in the archive."""
    tap = Tap(browser, recorder, via)
    try:
        await tap.start()
    except CdpError as error:
        raise BrowserError(f"the browser cannot be recorded: {error}") from error
    clock = browser.connection.spawn(keep_time(browser.connection, tap.tick))
    try:
        yield tap
    finally:
        clock.cancel()
        await tap.stop()
