"""Reaching the documents of a tab through the extension. A frame is named by the id of its present document."""

import asyncio
import base64
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model import limits
from revoir.model.http.headers import Headers
from revoir.model.http.purposes import type_of
from revoir.record.rendering.world import ScriptError, TabAccess, World

_CALL_SECONDS = 20


class ExtensionWorld(World):
    """Also takes the calls of content/frame.js, and the background's `Page` methods."""

    def __init__(self, root: Session, tab: int, document: str) -> None:
        self.document = document
        self._root, self._tab = root, tab

    async def ask(self, method: str, **params: object) -> Json:
        return await self._root.call(f"Page.{method}", tab=self._tab, document=self.document, **params)

    async def try_to(self, method: str, **params: object) -> Json:
        """Empty if the document has gone, or hangs."""
        with contextlib.suppress(CdpError, TimeoutError):
            return await asyncio.wait_for(self.ask(method, **params), _CALL_SECONDS)
        return {}

    def is_same(self, other: World | None) -> bool:
        return isinstance(other, ExtensionWorld) and other.document == self.document

    async def call(self, name: str, *values: object) -> Any:
        answer = await self.ask("call", name=name, values=values)
        if "fault" in answer:
            raise ScriptError(answer["fault"])
        return answer.get("value")

    async def frame_id(self, serial: int) -> str | None:
        found: str | None = (await self.ask("findFrame", serial=serial)).get("document")
        return found

    async def reveal_closed_roots(self, known: int) -> bool:
        return bool(await self.call("revealClosedRoots", known, limits.RENDERING_CLOSED_ROOTS))


class ExtensionAccess(TabAccess):
    """`shown` gives the id of the tab's document, and `sheet` the bytes of a style sheet that it has loaded."""

    def __init__(
        self, root: Session, tab: int, shown: Callable[[], str], sheet: Callable[[str], Awaitable[bytes | None]]
    ) -> None:
        self.connection, self.tab = root.connection, tab
        self.debugger: Session | None = None
        """Its latest session in this tab."""
        self._root, self._shown, self._sheet = root, shown, sheet

    def world(self, document: str) -> ExtensionWorld:
        return ExtensionWorld(self._root, self.tab, document)

    async def top_frame(self) -> str:
        return self._shown()

    async def enter(self, frame_id: str, parent: World | None) -> ExtensionWorld:
        await (world := self.world(frame_id)).ask("enter")
        return world

    async def screenshot(self, image_format: str) -> bytes:
        return base64.b64decode((await self.world(self._shown()).ask("photograph", format=image_format))["data"])

    async def loaded(self, url: str, world: World) -> tuple[bytes, str] | None:
        if not url.startswith("blob:"):
            return (data, "text/css") if (data := await self._sheet(url)) else None
        assert isinstance(world, ExtensionWorld)
        blob = await world.try_to("fetch", url=url, cache="only-if-cached", limit=limits.EXTENSION_COPY_BYTES)
        return (base64.b64decode(blob["data"]), type_of(headers_in(blob))) if "data" in blob else None


def headers_in(message: Json) -> Headers:
    return tuple((name, value) for name, value in message["headers"])
