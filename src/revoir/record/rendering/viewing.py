"""One visit's renderings and dropped text, on their way to the recorder."""

import asyncio
import base64
import contextlib
from collections.abc import Iterable

from revoir.browser.cdp import CdpError
from revoir.model.moments import now
from revoir.model.text import well_formed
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
        frame.accept(snapshot)
        if frame is self.top:
            self._left_at = snapshot.at
        if snapshot.at - self._left_at < _LEAVING_MILLISECONDS:
            self.store()

    async def render(self) -> None:
        top = self.top
        if not top.world:
            await top.connect()
        snapshot = await top.serialise()
        if not snapshot or (self.is_over and snapshot.url != self.visit.url):
            return
        top.accept(snapshot)
        thumbnail = None
        try:
            await top.refresh_children()
            if not snapshot.hidden and not self.is_over and (document := top.document()):
                thumbnail = await self._photograph(document)
        finally:
            self.store(thumbnail)  # Also when time is up, or the page has gone.

    async def _photograph(self, document: Document) -> bytes | None:
        """Gives a thumbnail, and pictures to the canvases that can be read only from the screen."""
        canvases = list(document.screen_canvases())
        content = hash(document.html())
        if not document.snapshot.parts or (content == self._pictured and not canvases):
            return None
        with contextlib.suppress(CdpError, TimeoutError):
            async with asyncio.timeout(_SCREENSHOT_SECONDS):
                shot = await self._tab.session.call(
                    "Page.captureScreenshot", format="png" if canvases else "jpeg", optimizeForSpeed=True
                )
            if not self.is_over:  # Or it may show the next page.
                self._pictured = content
                return await asyncio.to_thread(_cut_pictures, base64.b64decode(shot["data"]), document)
        return None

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
