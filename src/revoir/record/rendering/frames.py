"""The tree of frames that one visit shows, each with its world and its latest snapshot."""

import asyncio
import base64
import contextlib
import itertools
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass

from cachetools import FIFOCache, LRUCache

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model import limits
from revoir.model.addresses.urls import is_web
from revoir.record.rendering.pauses import Veil
from revoir.record.rendering.snapshot import CanvasHole, DomSnapshot, SnapshotTree
from revoir.record.rendering.world import World

_RESPONSES_REMEMBERED = 1000
_INLINED_KINDS = ("Image", "Font", "Stylesheet")
_FRAME_SECONDS = 4  # A frame of another site may hang while the page around it is well.
_LOCAL_SCHEMES = ("about:", "blob:", "data:")
_VEILED_DOCUMENTS = 10  # More than the back-forward cache holds.
_keys = itertools.count(1)


@dataclass(frozen=True, slots=True)
class _Response:
    session: Session
    request_id: str
    media_type: str


class Loaded:
    """Style sheets and blobs as the browser loaded them. It still has their bytes, so nothing is fetched again."""

    def __init__(self) -> None:
        self._responses: FIFOCache[str, _Response] = FIFOCache(_RESPONSES_REMEMBERED)

    def listen(self, session: Session) -> None:
        def received(event: Json) -> None:
            url, kind = event["response"]["url"], event["type"]
            if kind in _INLINED_KINDS if url.startswith("blob:") else kind == "Stylesheet":
                self._responses[url] = _Response(session, event["requestId"], event["response"]["mimeType"])

        session.on("Network.responseReceived", received)

    async def text(self, url: str) -> str | None:
        body = await self._body(url)
        return body.decode("utf-8-sig", "replace") if body else None

    async def data_urls(self, urls: Iterable[str]) -> dict[str, str | None]:
        """As many as could fit in a rendering."""
        found: dict[str, str | None] = {}
        room = limits.RENDERING_CHARACTERS
        for url in urls:
            found[url] = data = await self._data_url(url) if room > 0 else None
            room -= len(data or "")
        return found

    async def _data_url(self, url: str) -> str | None:
        response, body = self._responses.get(url), await self._body(url)
        if not (response and body):
            return None
        # The page chose the type, and it is about to stand in markup.
        media_type = "".join(filter(lambda one: one.isalnum() or one in "/+.-", response.media_type))
        return f"data:{media_type};base64,{base64.b64encode(body).decode()}"

    async def _body(self, url: str) -> bytes | None:
        with contextlib.suppress(KeyError, CdpError):  # It is not known, or the browser has evicted it.
            response = self._responses[url]
            return await response.session.response_body(response.request_id)
        return None


async def frame_id_of(session: Session) -> str:
    """A tab or an out-of-process frame has the id of its outermost frame."""
    frame_id: str = (await session.call("Target.getTargetInfo"))["targetInfo"]["targetId"]
    return frame_id


class TabFrames:
    """What all frames of a tab share. `sessions` are those of out-of-process frames, by frame id."""

    def __init__(self, session: Session, allows: Callable[[str], bool]) -> None:
        self.session = session
        self.allows = allows
        self.loaded = Loaded()
        self.sessions: dict[str, Session] = {}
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
        self._id = self._id or await frame_id_of(self._tab.session)
        inherited = self._parent.world.session if self._parent and self._parent.world else self._tab.session
        world = await World.enter(self._tab.sessions.get(self._id, inherited), self._id)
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
        sheets = {url: await self._tab.loaded.text(url) for url in lacks["sheets"]}
        blobs = await self._tab.loaded.data_urls(lacks["blobs"])
        if (sheets or blobs) and await world.call("learn", sheets, blobs):
            await world.snapshot(even_if_typed, self._tab.progressed)
        return True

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
