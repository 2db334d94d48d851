"""The tree of frames that one visit shows, each with its world and its latest snapshot."""

import asyncio
import base64
import contextlib
import itertools
from collections.abc import AsyncIterator, Callable, Iterable, Iterator

from cachetools import LRUCache

from revoir.browser.cdp import CdpError
from revoir.model import limits
from revoir.model.addresses.urls import is_web
from revoir.model.moments import now
from revoir.record.rendering.pauses import Veil
from revoir.record.rendering.snapshot import CanvasHole, DomSnapshot, SnapshotTree
from revoir.record.rendering.world import TabAccess, World

_FRAME_SECONDS = 4  # A frame of another site may hang while the page around it is well.
_LOCAL_SCHEMES = ("about:", "blob:", "data:")
_VEILED_DOCUMENTS = 10  # More than the back-forward cache holds.
_keys = itertools.count(now())  # A page may outlive this process, and still use a key of the one before.


class TabFrames:
    """What all frames of a tab share."""

    def __init__(self, access: TabAccess, allows: Callable[[str], bool]) -> None:
        self.access = access
        self.allows = allows
        self.progressed: Callable[[], None] = lambda: None
        self._veils: LRUCache[float, Veil] = LRUCache(_VEILED_DOCUMENTS)

    def veil(self, born: float) -> Veil:
        """That of a top-level document, which outlasts its visits."""
        return self._veils.setdefault(born, Veil())


class Frame:
    """`key` marks this frame's messages. It has no world while its document is one that may not be recorded."""

    def __init__(self, tab: TabFrames, frame_id: str = "", parent: "Frame | None" = None) -> None:
        self.key = next(_keys)
        self.world: World | None = None
        self.born = 0.0
        self.snapshot: DomSnapshot | None = None
        self.is_left = False
        self.was_used = False  # Since its snapshot, whose masks may then miss something that was typed.
        self.typed_pictures: dict[int, str] = {}
        self._tab = tab
        self._id = frame_id
        self._parent = parent
        self._children: dict[int, Frame | None] = {}  # By the serial of the element; None if it holds no document.
        self._refused: set[int] = set()  # For the limit on frames.
        self._hung: set[int] = set()
        self._pictures: dict[int, str] = {}
        self._address = ("", "")

    def walk(self) -> Iterator["Frame"]:
        yield self
        for child in tuple(self._children.values()):
            if child:
                yield from child.walk()

    @property
    def is_allowed(self) -> bool:
        url, origin = self._address
        if url.startswith(_LOCAL_SCHEMES):
            return origin == "null" or self._tab.allows(f"{origin}/")
        return self._tab.allows(url)

    async def connect(self) -> None:
        """Starts to watch the frame's present document and the frames that it has."""
        self._id = self._id or await self._tab.access.top_frame()
        world = await self._tab.access.enter(self._id, self._parent.world if self._parent else None)
        url, origin, self.born = await world.call("address")
        if self._parent and not world.is_same(self.world):
            self.snapshot, self._children, self._pictures, self.is_left = None, {}, {}, False
            self.typed_pictures = {}
        self.world, self._address = world, (url, origin)
        if not self.is_allowed:
            self.world = None
            return
        await asyncio.gather(*map(self.connect_child, await world.call("begin", self.key)))

    async def connect_child(self, serial: int) -> None:
        async with self._waiting_for(serial):
            if child := await self._child(serial):
                await child.connect()

    @contextlib.asynccontextmanager
    async def _waiting_for(self, serial: int) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_FRAME_SECONDS):
                yield
        except TimeoutError:
            self._hung.add(serial)
        except CdpError:
            pass  # It has gone.

    async def _child(self, serial: int) -> "Frame | None":
        """Asks each time, because an element that is moved or reloaded may hold another frame."""
        if not self.world:
            return None
        frame_id = await self.world.frame_id(serial)
        child = self._children.get(serial)
        if frame_id is None:
            self._children[serial] = child = None
        elif child is None or child._id != frame_id:
            if sum(1 for _ in self._top().walk()) > limits.RENDERING_FRAMES:
                self._refused.add(serial)
                return None
            self._refused.discard(serial)
            self._children[serial] = child = Frame(self._tab, frame_id, self)
        return child

    def _top(self) -> "Frame":
        return self._parent._top() if self._parent else self

    def accept(self, snapshot: DomSnapshot) -> None:
        self.snapshot, self.was_used = snapshot, False
        self._address = (snapshot.url, snapshot.origin)
        canvases = {part.serial for part in snapshot.parts if isinstance(part, CanvasHole)}
        self._pictures = {serial: picture for serial, picture in self._pictures.items() if serial in canvases}

    async def serialise(self, *, even_if_typed: bool) -> bool:
        """Has the document send a snapshot with all that only the browser can add. Returns whether it did."""
        if not (world := self.world):
            return False
        if not (lacks := await world.snapshot(even_if_typed, self._tab.progressed)):
            return False
        if lacks["isWhole"] and await world.reveal_closed_roots(lacks["closedRoots"]):
            lacks = await world.snapshot(even_if_typed, self._tab.progressed) or lacks
        sheets = {url: await self._sheet(url, world) for url in lacks["sheets"]}
        blobs = await self._data_urls(lacks["blobs"], world)
        if (sheets or blobs) and await world.call("learn", sheets, blobs):
            await world.snapshot(even_if_typed, self._tab.progressed)
        return True

    async def _sheet(self, url: str, world: World) -> str | None:
        body, _ = await self._tab.access.loaded(url, world) or (b"", "")
        return body.decode("utf-8-sig", "replace") if body else None

    async def _data_urls(self, urls: Iterable[str], world: World) -> dict[str, str | None]:
        """As many as could fit in a rendering."""
        found: dict[str, str | None] = dict.fromkeys(urls)
        room = limits.RENDERING_CHARACTERS
        for url in found:
            body, media_type = (room > 0 and await self._tab.access.loaded(url, world)) or (b"", "")
            if body:
                # The page chose the type, and it is about to stand in markup.
                media_type = "".join(filter(lambda one: one.isalnum() or one in "/+.-", media_type))
                found[url] = data = f"data:{media_type};base64,{base64.b64encode(body).decode()}"
                room -= len(data)
        return found

    async def refresh_children(self, *, even_if_typed: bool) -> None:
        """Takes a snapshot of every frame below this one that is shown."""
        if not (self.snapshot and self.world):
            return
        for serial in await self.world.call("removedFrames", list(self._children)):
            self._children.pop(serial, None)
        # Frames take their places under the limit as they load, which need not be in the document's order.
        shown = sorted(self.snapshot.frames, key=lambda hole: not self._children.get(hole.serial))
        serials = [hole.serial for hole in shown[: limits.RENDERING_FRAMES]]
        await asyncio.gather(*(self._refresh_child(serial, even_if_typed) for serial in serials))

    async def _refresh_child(self, serial: int, even_if_typed: bool) -> None:
        child = None
        async with self._waiting_for(serial):
            child = await self._serialised_child(serial, even_if_typed)
        if child:
            with contextlib.suppress(CdpError):
                await child.refresh_children(even_if_typed=even_if_typed)

    async def _serialised_child(self, serial: int, even_if_typed: bool) -> "Frame | None":
        if (child := self._children.get(serial)) and child.world:
            with contextlib.suppress(CdpError):  # It has another document by now.
                await child.serialise(even_if_typed=even_if_typed)
                return child
        if child := await self._child(serial):
            await child.connect()
            await child.serialise(even_if_typed=even_if_typed)
        return child

    def document(self) -> SnapshotTree | None:
        """The latest snapshots of this frame and those below it, without the ones that may not be recorded."""
        if not (self.snapshot and self.is_allowed):
            return None
        frames: dict[int, SnapshotTree | None] = {}
        for hole in self.snapshot.frames:
            if is_web(hole.url) and not self._tab.allows(hole.url):
                continue
            if child := self._children.get(hole.serial):
                if document := child.document():
                    frames[hole.serial] = document
            elif hole.serial in self._children:
                frames[hole.serial] = None
        lacking = self._refused | (self._hung - frames.keys())
        is_cut = any(hole.serial in lacking for hole in self.snapshot.frames)
        return SnapshotTree(self.snapshot, frames, self._pictures, self.is_left, is_cut, self.typed_pictures)
