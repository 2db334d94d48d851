"""One visit's renderings and dropped text, on their way to the recorder."""

import asyncio
import base64
from collections.abc import Iterable

from revoir.browser.cdp import CdpError
from revoir.model.moments import now
from revoir.model.text import well_formed
from revoir.model.urls import page_url
from revoir.model.values import DroppedText, Rendering, Visit
from revoir.record.recorder import Recorder
from revoir.record.rendering import keeping
from revoir.record.rendering.frames import Frame, Tab
from revoir.record.rendering.screen import Screen
from revoir.record.rendering.snapshot import Document, Snapshot

_LEAVING_MILLISECONDS = 2000
_SCREENSHOT_SECONDS = 3  # A window that is covered or minimised may never draw.


class Viewing:
    def __init__(self, visit: Visit, tab: Tab, recorder: Recorder) -> None:
        self.visit = visit
        self.top = Frame(tab)
        self.is_over = False
        self._tab = tab
        self._recorder = recorder
        self._history = keeping.History()
        self._dropped = keeping.DroppedLines()
        self._left_at = 0.0
        self._stored: int | None = None
        self._pictured: int | None = None

    def frame(self, key: int) -> Frame | None:
        return next((frame for frame in self.top.walk() if frame.key == key), None)

    @property
    def has_rendering(self) -> bool:
        return self.top.snapshot is not None

    @property
    def cost(self) -> float:
        """The seconds that the page spent on its latest snapshots."""
        return sum(frame.snapshot.seconds for frame in self.top.walk() if frame.snapshot)

    def left(self, frame: Frame, snapshot: Snapshot) -> None:
        """A frame's last snapshot. When a page is left, those of its frames follow its own."""
        if snapshot.truncated and frame.snapshot:  # It had less time than the one before.
            return
        if frame is self.top and self._may_be_another_route(snapshot):
            return
        frame.accept(snapshot)
        if frame is self.top:
            self._left_at = snapshot.at
        if snapshot.at - self._left_at < _LEAVING_MILLISECONDS:
            self.store()

    def _may_be_another_route(self, snapshot: Snapshot) -> bool:
        """A new address that has stood for a while without a visit of its own belongs to this one."""
        is_undecided = self.is_over or self.has_rendering
        return snapshot.moving and is_undecided and page_url(snapshot.url) != page_url(self.visit.url)

    async def render(self) -> bool:
        """Takes and stores a rendering. Returns False if that has to wait."""
        top = self.top
        if not top.world:
            await top.connect()
        snapshot = await top.serialise()
        if not snapshot or self._may_be_another_route(snapshot):
            return False
        top.accept(snapshot)
        thumbnail = None
        try:
            await top.refresh_children()
            if not snapshot.hidden and not self.is_over and (document := top.document()):
                thumbnail = await self._photograph(document)
        finally:
            self.store(thumbnail)  # Also when time is up, or the page has gone.
        return True

    async def _photograph(self, document: Document) -> bytes | None:
        """Gives a thumbnail, and pictures to the canvases that can be read only from the screen."""
        needs_screen = any(document.screen_canvases())
        if not document.snapshot.parts or (not needs_screen and hash(document.html()) == self._pictured):
            return None
        try:
            async with asyncio.timeout(_SCREENSHOT_SECONDS):
                shot = await self._tab.session.call(
                    "Page.captureScreenshot", format="png" if needs_screen else "jpeg", optimizeForSpeed=True
                )
        except (CdpError, TimeoutError):
            return None
        if self.is_over:  # It may show the next page.
            return None
        thumbnail = await asyncio.to_thread(_cut_pictures, base64.b64decode(shot["data"]), document)
        before, self._pictured = self._pictured, hash(document.html())
        return thumbnail if self._pictured != before else None

    def store(self, thumbnail: bytes | None = None) -> None:
        """Records the latest snapshots, if they say anything new."""
        document = self.top.document()
        if not document or not document.snapshot.parts:
            return
        html = well_formed(document.html())
        if hash(html) == self._stored and not thumbnail:
            return
        self._stored = hash(html)
        self._history, keeps_previous = keeping.advance(self._history, keeping.passages(document.text()))
        self._recorder.rendering(Rendering(html, now(), thumbnail, keeps_previous), self.visit)

    def drop(self, lines: Iterable[tuple[str, bool]]) -> None:
        if admitted := self._dropped.admit(lines):
            self._recorder.dropped_text(DroppedText(well_formed("\n".join(admitted)), now()), self.visit)


def _cut_pictures(screenshot: bytes, top: Document) -> bytes:
    screen = Screen(screenshot, top.snapshot.width, top.masks())
    for document, serial, box in top.screen_canvases():
        if picture := screen.picture(box):
            document.pictures[serial] = picture
    return screen.thumbnail()
