"""The watcher that runs in each document, and what a source must offer to reach it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from revoir.browser.cdp import Connection, Json
from revoir.model import limits

_SCRIPTS = (
    *("dom", "secrets", "styles", "structure", "pictures", "elements"),
    *("attributes", "sheets", "fonts", "top_layer", "marks"),
    *("cache", "drafts", "typing", "pace", "serialise", "dropped", "watch"),
)
_LIMITS = {
    "characters": limits.RENDERING_CHARACTERS,
    "nodes": limits.RENDERING_NODES,
    "depth": limits.RENDERING_DEPTH,
    "frames": limits.RENDERING_FRAMES,
    "closedRoots": limits.RENDERING_CLOSED_ROOTS,
    "pixels": limits.RENDERING_PICTURE_PIXELS,
    "pictureMilliseconds": limits.RENDERING_PICTURE_MILLISECONDS,
}


class ScriptError(Exception):
    """The serialiser threw: a fault of Revoir's, unlike a document that has gone."""


@cache
def watcher_script() -> str:
    """An expression that gives the watcher's calls. It reports to the global function `revoirRendering`."""
    source = "\n".join((files(__package__) / "page" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return f'((limits) => {{"use strict";\n{source}}})({json.dumps(_LIMITS)})'


class World(ABC):
    """Calls to page/watch.js in one document. Each raises CdpError once that has gone."""

    @abstractmethod
    def is_same(self, other: "World | None") -> bool: ...

    @abstractmethod
    async def call(self, name: str, *values: object) -> Any: ...

    @abstractmethod
    async def frame_id(self, serial: int) -> str | None:
        """The frame that an element holds, if it holds one."""

    @abstractmethod
    async def reveal_closed_roots(self, known: int) -> bool:
        """Hands the serialiser the closed shadow roots, unless all are `known`. Returns whether it did."""

    async def snapshot(self, even_if_typed: bool, progressed: Callable[[], None]) -> Json | None:
        """Has the page send a snapshot, and gives what that lacks. None if it would only show the effects of typing.

        A large page takes many calls, between which it answers its user.
        """
        while (lacks := await self.call("snapshot", even_if_typed)) is False:
            progressed()
        found: Json | None = lacks
        return found


class TabAccess(ABC):
    """A source's way into one tab."""

    connection: Connection

    @abstractmethod
    async def top_frame(self) -> str: ...

    @abstractmethod
    async def enter(self, frame_id: str, parent: World | None) -> World:
        """The world of the frame's present document. Nothing is watched before `begin` is called."""

    @abstractmethod
    async def screenshot(self, image_format: str) -> bytes: ...

    @abstractmethod
    async def loaded(self, url: str, world: World) -> tuple[bytes, str] | None:
        """A style sheet or a blob as the browser loaded it, with its media type. Nothing is fetched again."""
