"""What the serialiser gives for one document, and how the documents of a tab are joined into one rendering."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum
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
    """The place for a canvas's picture, or a video's. It has a `box` if only the screen can tell what it shows.

    If a draft may be drawn on it, `before` is its picture from before the typing.
    """

    serial: int
    source: str
    box: Box | None
    before: str | None = None
    attribute: str = "src"


class DraftMark(Enum):
    """What lies between two of these is for a visit's last state only."""

    FIELD = "draft"
    ECHO = "echo"  # Words outside a field that seem to repeat it. They may be the page's own.
    END = "end"


Part = str | FrameHole | CanvasHole | DraftMark


@dataclass(frozen=True, slots=True)
class DomSnapshot:
    """One document. It has no `parts` if it is a PDF, an image or the like.

    `born` tells it from other documents. At the time `at`, it had been like this `since` its last change. `masks` cover
    secrets and drafts on the screen.
    """

    url: str
    origin: str
    born: float
    since: int
    at: int
    parts: tuple[Part, ...]
    masks: tuple[Box, ...] = ()
    width: int = 0
    hidden: bool = False
    moving: bool = False  # Its address changed a moment ago.
    is_typed_over: bool = False  # Only typing has changed it since its last state.
    closed_roots: int = 0
    truncated: bool = False
    unknown_blobs: int = 0

    @classmethod
    def from_page(cls, message: Json) -> "DomSnapshot":
        sent = message["snapshot"]
        return cls(
            url=message["url"],
            origin=sent["origin"],
            born=message["born"],
            since=from_milliseconds(sent["since"]),
            at=from_milliseconds(sent["at"]),
            parts=tuple(_part(part, sent["base"]) for part in sent["parts"] or ()),
            masks=tuple(Box(*box) for box in sent["masks"]),
            width=sent["width"],
            moving=sent["moving"],
            is_typed_over=sent["isTypedOver"],
            hidden=sent["hidden"],
            closed_roots=sent["closedRoots"],
            truncated=sent["truncated"],
            unknown_blobs=len(sent["blobs"]),
        )

    def shown_parts(self, with_drafts: bool) -> Iterator[str | FrameHole | CanvasHole]:
        depth = 0
        for part in self.parts:
            if isinstance(part, DraftMark):
                depth += -1 if part is DraftMark.END else 1
            elif with_drafts or not depth:
                yield part

    @property
    def drafted_canvases(self) -> set[int]:
        return {part.serial for part in self.parts if isinstance(part, CanvasHole) and part.before is not None}

    @property
    def frames(self) -> list[FrameHole]:
        return [part for part in self.parts if isinstance(part, FrameHole)]


def from_milliseconds(time: float) -> int:
    """The page's clock drops the fraction, so this is the end of that millisecond."""
    return int(time) * 1000 + 999


def flagged(markup: str, flag: str) -> str:
    return markup.replace("<html", f'<html data-revoir-{flag}=""', 1)


def _part(sent: str | Json, base: str) -> Part:
    if isinstance(sent, str):
        return sent
    if sent["kind"] == "frame":
        return FrameHole(sent["serial"], sent["url"], sent["naming"], Box(*sent["box"]))
    if sent["kind"] == "canvas":
        return CanvasHole(
            sent["serial"], sent["source"], Box(*sent["box"]) if sent["box"] else None, sent.get("before")
        )
    if sent["kind"] == "poster":
        return CanvasHole(sent["serial"], "", Box(*sent["box"]), attribute="poster")
    if sent["kind"] in ("draft", "echo", "end"):
        return DraftMark(sent["kind"])
    return f'<base href="{escape(base)}">'


def _canvas(hole: CanvasHole, pictures: dict[int, str], has_drafts: bool) -> str:
    source = hole.source if has_drafts or hole.before is None else hole.before
    picture = (hole.box and pictures.get(hole.serial)) or source
    return f' {hole.attribute}="{picture}"' if picture else ""


def _lacks_picture(part: Part, pictures: dict[int, str]) -> bool:
    """Whether only the screen had it, and no screenshot was taken in time."""
    if not isinstance(part, CanvasHole) or not part.box:
        return False
    return min(part.box.width, part.box.height) >= 1 and part.serial not in pictures


@dataclass(slots=True)
class SnapshotTree:
    """A snapshot with the documents of its frames. A frame that is absent from `frames` stays blank and unnamed.

    `None` stands for an element that holds no document, such as an <object> that shows an image. `pictures` are those
    of canvases, cut from the screen. `typed_pictures` were cut after typing and may show it, so they count as drafts.
    `is_left` once the user has left it and done nothing more in it.
    """

    snapshot: DomSnapshot
    frames: dict[int, "SnapshotTree | None"] = field(default_factory=dict)
    pictures: dict[int, str] = field(default_factory=dict)
    is_left: bool = True
    is_cut: bool = False
    typed_pictures: dict[int, str] = field(default_factory=dict)

    def html(self, room: int = limits.RENDERING_CHARACTERS, *, with_drafts: bool = False) -> str:
        has_drafts = with_drafts and self.is_left
        parts = list(self.snapshot.shown_parts(has_drafts))
        room -= sum(len(part) for part in parts if isinstance(part, str))
        pieces, is_cut = [], self.is_cut
        pictures = self.pictures | self.typed_pictures if has_drafts else self.pictures
        for part in parts:
            if not isinstance(part, str):
                part = (
                    self._frame(part, room, with_drafts)
                    if isinstance(part, FrameHole)
                    else _canvas(part, pictures, has_drafts)
                )
                if part and len(part) > room:
                    part, is_cut = "", True
                room -= len(part)
            pieces.append(part)
        markup = "".join(pieces)
        if any(_lacks_picture(part, pictures) for part in parts):
            markup = flagged(markup, "lacks-canvas")
        if not has_drafts and (
            DraftMark.ECHO in self.snapshot.parts
            or (self.snapshot.drafted_canvases and not self.snapshot.is_typed_over)
        ):
            markup = flagged(markup, "echoes")
        return flagged(markup, "truncated") if is_cut and not self.snapshot.truncated else markup

    def _frame(self, hole: FrameHole, room: int, with_drafts: bool) -> str:
        if hole.serial not in self.frames:
            return ""
        document = self.frames[hole.serial]
        if document is None:
            return hole.naming
        url = f'{hole.naming} data-revoir-url="{escape(document.snapshot.url)}"'
        if not document.snapshot.parts:
            return url
        nested = document.html(room, with_drafts=with_drafts).replace("&", "&amp;").replace('"', "&quot;")
        return f'{url} srcdoc="{nested}"'

    def walk(self, place: Box = Box(0, 0, 0, 0)) -> Iterator[tuple["SnapshotTree", Box]]:  # noqa: B008 - immutable
        """This document and all below it, each with its place in the tab's viewport."""
        yield self, place
        for hole in self.snapshot.frames:
            if document := self.frames.get(hole.serial):
                yield from document.walk(hole.box.within(place))

    def known(self) -> Hashable:
        """What had been found of the parts that the page cannot give at once."""
        return tuple(
            (one.snapshot.born, len(one.frames), one.snapshot.closed_roots, one.snapshot.unknown_blobs, *one.pictures)
            for one, _ in self.walk()
        )

    @property
    def lacks_parts(self) -> bool:
        """Whether a closer look could add frames, blobs or pictures."""
        return any(
            one.snapshot.unknown_blobs or any(hole.serial not in one.frames for hole in one.snapshot.frames)
            for one, _ in self.walk()
        ) or any(
            serial not in {*one.pictures, *one.snapshot.drafted_canvases} for one, serial, _ in self.screen_canvases()
        )

    @property
    def is_typed_over(self) -> bool:
        return any(one.snapshot.is_typed_over for one, _ in self.walk())

    def masks(self) -> Iterator[Box]:
        """What no picture of the screen may show: secrets, and frames that are not recorded."""
        for document, place in self.walk():
            yield from (box.within(place) for box in document.snapshot.masks)
            yield from (
                hole.box.within(place) for hole in document.snapshot.frames if hole.serial not in document.frames
            )

    def screen_canvases(self) -> Iterator[tuple["SnapshotTree", int, Box]]:
        for document, place in self.walk():
            for part in document.snapshot.parts:
                if isinstance(part, CanvasHole) and part.box:
                    yield document, part.serial, part.box.within(place)
