"""What the serialiser gives for one document, and how the documents of a tab are joined into one rendering."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from revoir.browser.cdp import Json
from revoir.model import limits


class Box(NamedTuple):
    """A rectangle in the viewport, in CSS pixels."""

    left: float
    top: float
    width: float
    height: float

    def within(self, frame: "Box") -> "Box":
        """This box of a frame's document, as its parent sees it."""
        return self._replace(left=self.left + frame.left, top=self.top + frame.top)


@dataclass(frozen=True, slots=True)
class FrameHole:
    """The place for a frame element's attributes. `naming` holds those that could tell what site it shows."""

    serial: int
    url: str
    naming: str
    box: Box


@dataclass(frozen=True, slots=True)
class CanvasHole:
    """The place for a canvas's picture. It has a `box` if only the screen can tell what it shows."""

    serial: int
    source: str
    box: Box | None


Part = str | FrameHole | CanvasHole


@dataclass(frozen=True, slots=True)
class Snapshot:
    """One document. It has no `parts` if it is a PDF, an image or the like. `masks` cover secrets on the screen."""

    url: str
    origin: str
    at: float
    parts: tuple[Part, ...]
    text: str
    masks: tuple[Box, ...] = ()
    width: int = 0
    hidden: bool = False
    moving: bool = False  # Its address changed a moment ago.
    closed_roots: int = 0
    truncated: bool = False
    seconds: float = 0
    unknown_sheets: tuple[str, ...] = ()
    unknown_blobs: tuple[str, ...] = ()

    @classmethod
    def from_page(cls, sent: Json) -> "Snapshot":
        return cls(
            url=sent["url"],
            origin=sent["origin"],
            at=sent["at"],
            parts=tuple(_part(part, sent["base"]) for part in sent["parts"] or ()),
            text=sent["text"],
            masks=tuple(Box(*box) for box in sent["masks"]),
            width=sent["width"],
            moving=sent["moving"],
            hidden=sent["hidden"],
            closed_roots=sent["closedRoots"],
            truncated=sent["truncated"],
            seconds=sent["cost"] / 1000,
            unknown_sheets=tuple(sent["sheets"]),
            unknown_blobs=tuple(sent["blobs"]),
        )

    @property
    def frames(self) -> list[FrameHole]:
        return [part for part in self.parts if isinstance(part, FrameHole)]


def _part(sent: str | Json, base: str) -> Part:
    if isinstance(sent, str):
        return sent
    if sent["kind"] == "frame":
        return FrameHole(sent["serial"], sent["url"], sent["naming"], Box(*sent["box"]))
    if sent["kind"] == "canvas":
        return CanvasHole(sent["serial"], sent["source"], Box(*sent["box"]) if sent["box"] else None)
    return f'<base href="{escape(base)}">'


@dataclass(slots=True)
class Document:
    """A snapshot with the documents of its frames. A frame that is absent from `frames` stays blank and unnamed.

    `None` stands for an element that holds no document, such as an <object> that shows an image. `pictures` are those
    of canvases, cut from the screen.
    """

    snapshot: Snapshot
    frames: dict[int, "Document | None"] = field(default_factory=dict)
    pictures: dict[int, str] = field(default_factory=dict)

    def html(self, room: int = limits.RENDERING_CHARACTERS) -> str:
        room -= sum(len(part) for part in self.snapshot.parts if isinstance(part, str))
        pieces = []
        for part in self.snapshot.parts:
            if not isinstance(part, str):
                part = self._frame(part, room) if isinstance(part, FrameHole) else self._canvas(part)
                part = part if len(part) <= room else ""
                room -= len(part)
            pieces.append(part)
        return "".join(pieces)

    def _canvas(self, hole: CanvasHole) -> str:
        picture = (hole.box and self.pictures.get(hole.serial)) or hole.source
        return f' src="{picture}"' if picture else ""

    def _frame(self, hole: FrameHole, room: int) -> str:
        if hole.serial not in self.frames:
            return ""
        document = self.frames[hole.serial]
        if document is None:
            return hole.naming
        url = f'{hole.naming} data-revoir-url="{escape(document.snapshot.url)}"'
        if not document.snapshot.parts or room <= 0:
            return url
        nested = document.html(room).replace("&", "&amp;").replace('"', "&quot;")
        return f'{url} srcdoc="{nested}"'

    def walk(self, place: Box = Box(0, 0, 0, 0)) -> Iterator[tuple["Document", Box]]:  # noqa: B008 - immutable
        """This document and all below it, each with its place in the tab's viewport."""
        yield self, place
        for hole in self.snapshot.frames:
            if document := self.frames.get(hole.serial):
                yield from document.walk(hole.box.within(place))

    def text(self) -> str:
        return "\n".join(document.snapshot.text for document, _ in self.walk())

    def masks(self) -> Iterator[Box]:
        """What no picture of the screen may show: secrets, and frames that are not recorded."""
        for document, place in self.walk():
            yield from (box.within(place) for box in document.snapshot.masks)
            yield from (
                hole.box.within(place) for hole in document.snapshot.frames if hole.serial not in document.frames
            )

    def screen_canvases(self) -> Iterator[tuple["Document", int, Box]]:
        for document, place in self.walk():
            for part in document.snapshot.parts:
                if isinstance(part, CanvasHole) and part.box:
                    yield document, part.serial, part.box.within(place)
