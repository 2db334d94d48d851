"""The serialiser's isolated world in one document. The page can see neither the world nor its binding."""

import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any, Self

from revoir.browser.cdp import CdpError, Json, Session
from revoir.model import limits

WORLD = "revoir-rendering"
BINDING = "revoirRendering"
_SCRIPTS = (
    *("dom", "secrets", "styles", "structure", "pictures", "elements"),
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
_DESCRIBED_DEPTH = 50  # The protocol cannot carry JSON that nests much deeper.
_TEMPORARY = "revoir-temporary"


class ScriptError(Exception):
    """The serialiser threw: a fault of Revoir's, unlike a document that has gone."""


@cache
def _installer() -> str:
    source = "\n".join((files(__package__) / "page" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    # After a navigation a context's number may name the new page's own world. Only ours has the binding.
    return (
        f'typeof {BINDING} === "function" && (globalThis[Symbol.for("{WORLD}")] ??= '
        f'((limits) => {{"use strict";\n{source}}})({json.dumps(_LIMITS)}))'
    )


def _result(answer: Json) -> Json:
    if "exceptionDetails" in answer:
        raise ScriptError(answer["result"].get("description"))
    result: Json = answer["result"]
    return result


class World:
    """Calls to page/watch.js. Each raises CdpError once the document has gone."""

    def __init__(self, session: Session, context: int, handle: str) -> None:
        self.session = session
        self._context = context
        self._handle = handle
        self._false_mentions = 0  # Scripts and comments may spell out the markup of a closed root.

    @classmethod
    async def enter(cls, session: Session, frame_id: str) -> Self:
        """The world of the frame's present document. Nothing is watched before `begin` is called."""
        created = await session.call("Page.createIsolatedWorld", frameId=frame_id, worldName=WORLD)
        context = created["executionContextId"]
        # Without Runtime.enable, which pages can detect, a binding reaches only the worlds that exist already.
        session.send("Runtime.addBinding", name=BINDING, executionContextName=WORLD)
        installed = _result(await session.call("Runtime.evaluate", expression=_installer(), contextId=context))
        if "objectId" not in installed:
            raise CdpError("the document has gone")
        return cls(session, context, installed["objectId"])

    def is_same(self, other: "World | None") -> bool:
        return other is not None and (other.session, other._context) == (self.session, self._context)

    async def call(self, name: str, *values: object) -> Any:
        return (await self._invoke(name, [{"value": value} for value in values], returnByValue=True)).get("value")

    async def snapshot(self, even_if_typed: bool, progressed: Callable[[], None]) -> Json | None:
        """Has the page send a snapshot, and gives what that lacks. None if it would only show the effects of typing.

        A large page takes many calls, between which it answers its user.
        """
        while (lacks := await self.call("snapshot", even_if_typed)) is False:
            progressed()
        found: Json | None = lacks
        return found

    async def frame_id(self, serial: int) -> str | None:
        """The frame that an element holds, if it holds one."""
        element = await self._invoke("frameElement", [{"value": serial}])
        if "objectId" not in element:
            return None
        described = self.session.call("DOM.describeNode", objectId=element["objectId"], depth=0)
        self.session.send("Runtime.releaseObject", objectId=element["objectId"])
        frame_id: str | None = (await described)["node"].get("frameId")
        return frame_id

    async def _invoke(self, name: str, arguments: list[Json], **options: object) -> Json:
        function = f"function (...values) {{ return this.{name}(...values); }}"
        return _result(
            await self.session.call(
                "Runtime.callFunctionOn",
                objectId=self._handle,
                functionDeclaration=function,
                arguments=arguments,
                **options,
            )
        )

    async def reveal_closed_roots(self, known: int) -> bool:
        """Hands the serialiser the closed shadow roots, unless all are `known`. Returns whether it did."""
        try:
            document = (await self._invoke("document", [], objectGroup=_TEMPORARY))["objectId"]
            # Describing the whole tree costs ten times as much as the browser's own serialiser, so ask that first.
            markup = await self.session.call("DOM.getOuterHTML", objectId=document, includeShadowDOM=True)
            mentions = markup["outerHTML"].count('<template shadowrootmode="closed"')
            if mentions - self._false_mentions <= known:
                return False
            found = await self._closed_roots(document)
            self._false_mentions = mentions - len(found)
            roots = [
                self.session.call(
                    "DOM.resolveNode", backendNodeId=root, executionContextId=self._context, objectGroup=_TEMPORARY
                )
                for root in found
            ]
            await self._invoke("adoptClosedRoots", [{"objectId": (await root)["object"]["objectId"]} for root in roots])
            return bool(roots)
        finally:
            self.session.send("Runtime.releaseObjectGroup", objectGroup=_TEMPORARY)

    async def _closed_roots(self, document: str) -> list[int]:
        found: list[int] = []
        nodes = [await self._describe(objectId=document)]
        while nodes and len(found) < limits.RENDERING_CLOSED_ROOTS:
            node = nodes.pop()
            if node.get("childNodeCount") and "children" not in node:
                node |= await self._describe(backendNodeId=node["backendNodeId"])
            if node.get("shadowRootType") == "closed":
                found.append(node["backendNodeId"])
            nodes += node.get("children", ())
            nodes += [root for root in node.get("shadowRoots", ()) if root["shadowRootType"] != "user-agent"]
        return found

    async def _describe(self, **which: object) -> Json:
        described = await self.session.call("DOM.describeNode", depth=_DESCRIBED_DEPTH, pierce=True, **which)
        node: Json = described["node"]
        return node
