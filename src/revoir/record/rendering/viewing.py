"""One visit's states, pictures and dropped text, on their way to the recorder."""

import asyncio
import base64
import io
from collections.abc import Iterable

from PIL import Image

from revoir.browser.cdp import CdpError
from revoir.model import limits
from revoir.model.addresses.urls import page_url
from revoir.model.text import well_formed
from revoir.model.values import DroppedText, Rendering, Visit
from revoir.record.rendering.frames import Frame, TabFrames
from revoir.record.rendering.pauses import Veil
from revoir.record.rendering.snapshot import Box, DomSnapshot, SnapshotTree
from revoir.record.rendering.states import DroppedLines, Entry, Sight, StateKeeper, States

_THUMBNAIL_SIZE = (480, 480)
_MASK_COLOUR = (200, 200, 200)
_SCREENSHOT_SECONDS = 3  # A window that is covered or minimised may never draw.
_THUMBNAILS = 2  # When the page has settled, and at its next change, which is often its real content.


class Screen:
    """A screenshot of the viewport, which is `width` CSS pixels wide, with the `masks` painted over.

    Asking the browser to scale or clip one makes its window flicker, so pictures are cut here.
    """

    def __init__(self, screenshot: bytes, width: int, masks: Iterable[Box]) -> None:
        self._image = Image.open(io.BytesIO(screenshot), formats=("JPEG", "PNG")).convert("RGB")
        self._ratio = self._image.width / max(width, 1)
        for mask in masks:
            if edges := self._visible_edges(mask):
                self._image.paste(_MASK_COLOUR, edges)

    def thumbnail(self) -> bytes:
        small = self._image.copy()
        small.thumbnail(_THUMBNAIL_SIZE)
        return _encoded(small, "JPEG")

    def picture(self, box: Box) -> str | None:
        """A data: URL of what is in the box, clear where that is off the screen."""
        visible = self._visible_edges(box)
        left, top, right, bottom = self._edges(box)
        if not visible or (right - left) * (bottom - top) > limits.RENDERING_PICTURE_PIXELS:
            return None
        picture = Image.new("RGBA", (right - left, bottom - top))
        picture.paste(self._image.crop(visible), (visible[0] - left, visible[1] - top))
        return "data:image/png;base64," + base64.b64encode(_encoded(picture, "PNG")).decode()

    def _edges(self, box: Box) -> tuple[int, ...]:
        return tuple(
            round(edge * self._ratio) for edge in (box.left, box.top, box.left + box.width, box.top + box.height)
        )

    def _visible_edges(self, box: Box) -> tuple[int, int, int, int] | None:
        left, top, right, bottom = self._edges(box)
        left, top = max(left, 0), max(top, 0)
        right, bottom = min(right, self._image.width), min(bottom, self._image.height)
        return (left, top, right, bottom) if left < right and top < bottom else None


class Viewing:
    def __init__(self, visit: Visit, tab: TabFrames, recorder: StateKeeper) -> None:
        self.visit = visit
        self.top = Frame(tab)
        self.is_over = False
        self.is_settled = False
        self.is_astray = False  # Its document has gone on to a route that is not recorded.
        self.acts = 0
        self.characters = 0
        self.is_cut_short = False
        self._tab = tab
        self._recorder = recorder
        self.states = States(visit.started)
        self._dropped = DroppedLines()
        self._thumbnails = 0
        self._pictured: int | None = None

    def frame(self, key: int) -> Frame | None:
        return next((frame for frame in self.top.walk() if frame.key == key), None)

    @property
    def veil(self) -> Veil:
        return self._tab.veil(self.top.born)

    def is_at(self, url: str) -> bool:
        return page_url(url) in (page_url(self.visit.url), self.top.snapshot and page_url(self.top.snapshot.url))

    def may_be_another_route(self, snapshot: DomSnapshot) -> bool:
        """A new address that has stood for a while without a visit of its own belongs to this one."""
        is_undecided = self.is_over or self.top.snapshot is not None
        return snapshot.moving and is_undecided and page_url(snapshot.url) != page_url(self.visit.url)

    @property
    def has_screen_canvases(self) -> bool:
        document = self.top.document()
        return bool(document and any(document.screen_canvases()))

    @property
    def was_never_shown(self) -> bool:
        return not self._thumbnails and bool(self.top.snapshot and self.top.snapshot.hidden)

    def acted(self, *, may_edit: bool) -> None:
        self.acts += 1
        if may_edit:
            self._drop_typed_pictures()  # What they show may be deleted by now.

    def _drop_typed_pictures(self) -> None:
        for frame in self.top.walk():
            frame.typed_pictures.clear()

    def end_state(self, typed_over_at: int | None = None) -> None:
        self._record(self.states.end(typed_over_at))

    async def render(self, *, is_wanted: bool, is_last: bool) -> None:
        """Looks closely at every frame. One that only typing has changed is read only for the last state's sake."""
        top = self.top
        if not top.world:
            await top.connect()
        thumbnail, even_if_typed = None, is_last or self.has_screen_canvases
        if not await top.serialise(even_if_typed=even_if_typed):
            return
        try:
            await top.refresh_children(even_if_typed=even_if_typed)
            if (document := top.document()) and not document.snapshot.hidden and not self.is_over:
                thumbnail = await self._photograph(document, is_wanted, is_last)
        finally:  # Also when time is up, or the page has gone.
            for frame in top.walk() if is_last else ():
                frame.is_left = True
            self.store(thumbnail, is_last=is_last)

    async def _photograph(self, document: SnapshotTree, is_wanted: bool, is_last: bool) -> bytes | None:
        """Gives a thumbnail, and pictures to the canvases that can be read only from the screen."""
        needs_screen = any(document.screen_canvases())
        needs_thumbnail = is_wanted or (self.is_settled and self._thumbnails < _THUMBNAILS)
        needs_thumbnail &= is_last or not document.is_typed_over
        has_drawn_drafts = any(one.snapshot.drafted_canvases for one, _ in document.walk())
        needs_thumbnail &= not has_drawn_drafts
        if not document.snapshot.parts or self.veil.hides_anything or self._was_used(document):
            return None
        if not needs_screen and (not needs_thumbnail or hash(document.html(with_drafts=True)) == self._pictured):
            return None
        acts = self.acts
        try:
            async with asyncio.timeout(_SCREENSHOT_SECONDS):
                shot = await self._tab.access.screenshot("png" if needs_screen else "jpeg")
        except (CdpError, TimeoutError):
            return None
        # It may show the next page, or something that was typed or opened since the masks were measured.
        if self.is_over or self.acts != acts or self.veil.hides_anything:
            return None
        thumbnail, pictures = await asyncio.to_thread(_cut_pictures, shot, document)
        if (document.is_typed_over or has_drawn_drafts) and self.acts != acts:
            return None
        self._drop_typed_pictures()
        for owner, serial, picture in pictures:
            is_typed = document.is_typed_over or serial in owner.snapshot.drafted_canvases
            (owner.typed_pictures if is_typed else owner.pictures)[serial] = picture
        before, self._pictured = self._pictured, hash(document.html(with_drafts=True))
        if not needs_thumbnail or self._pictured == before or self.acts != acts:
            return None
        self._thumbnails += 1
        return thumbnail

    def _was_used(self, document: SnapshotTree) -> bool:
        shown = {one.snapshot.born for one, _ in document.walk()}
        return any(frame.was_used for frame in self.top.walk() if frame.born in shown)

    def store(self, thumbnail: bytes | None = None, *, is_last: bool = False) -> None:
        """Records the latest snapshots, if they say anything new."""
        document = self.top.document()
        if not document or not document.snapshot.parts:
            return
        snapshots = [one.snapshot for one, _ in document.walk()]
        at, since = max(one.at for one in snapshots), {one.born: one.since for one in snapshots}
        self.veil.follow(document)
        html = well_formed(self.veil.cover(document.html()))
        self.characters, self.is_cut_short = len(html), "data-revoir-truncated=" in html
        sight = Sight(html, at, since, document.known(), document.is_typed_over)
        self._record(self.states.see(sight, thumbnail))
        if is_last or self.is_over:
            left = well_formed(self.veil.cover(document.html(with_drafts=True), has_drafts=True))
            self._record(self.states.close(left, at, thumbnail))

    def _record(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if isinstance(entry, Rendering):
                self._recorder.rendering(entry, self.visit)
            else:
                self._recorder.rendering_ended(entry, self.visit)

    def drop(self, lines: Iterable[tuple[str, bool]]) -> None:
        admitted = self._dropped.admit(line for line in lines if not line[0] or self.veil.admits_line(line[0]))
        if admitted := admitted + self._dropped.new_gaps():
            seen = self._tab.access.connection.now()
            self._recorder.dropped_text(DroppedText(well_formed("\n".join(admitted)), seen), self.visit)


def _cut_pictures(screenshot: bytes, top: SnapshotTree) -> tuple[bytes, list[tuple[SnapshotTree, int, str]]]:
    screen = Screen(screenshot, top.snapshot.width, top.masks())
    cut = ((document, serial, screen.picture(box)) for document, serial, box in top.screen_canvases())
    return screen.thumbnail(), [(document, serial, picture) for document, serial, picture in cut if picture]


def _encoded(image: Image.Image, format_name: str) -> bytes:
    file = io.BytesIO()
    image.save(file, format_name)
    return file.getvalue()
