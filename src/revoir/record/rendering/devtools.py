"""Reaching the documents of a tab through the DevTools protocol."""

import base64
import contextlib
import json
from dataclasses import dataclass
from typing import Any, Self

from cachetools import FIFOCache

from revoir.browser.cdp import CdpError, Json, Session
from revoir.browser.relay import OVERFLOWED
from revoir.model import limits
from revoir.record.rendering.snapshot import from_milliseconds
from revoir.record.rendering.states import StateKeeper
from revoir.record.rendering.tab import TabRenderer, unless_gone
from revoir.record.rendering.world import ScriptError, TabAccess, World, watcher_script

_WORLD = "revoir-rendering"
_BINDING = "revoirRendering"
_DESCRIBED_DEPTH = 50  # The protocol cannot carry JSON that nests much deeper.
_TEMPORARY = "revoir-temporary"
_RESPONSES_REMEMBERED = 1000
_INLINED_KINDS = ("Image", "Font", "Stylesheet")


class DevToolsRenderer(TabRenderer):
    def __init__(self, session: Session, recorder: StateKeeper) -> None:
        self._access = _Access(session)
        super().__init__(self._access, recorder)
        self._listen(session)
        session.connection.root.on(OVERFLOWED, self._overflowed)
        session.on_close(lambda: session.connection.root.off(OVERFLOWED, self._overflowed))

    def attach_frame(self, session: Session) -> None:
        """An out-of-process frame of this tab, at any depth."""
        self._listen(session)
        self._spawn(unless_gone(self._access.register(session)))

    def _listen(self, session: Session) -> None:
        session.on("Runtime.bindingCalled", self._called)
        session.on("Network.responseReceived", lambda event: self._access.note_response(session, event))

    def _called(self, event: Json) -> None:
        if event["name"] == _BINDING:
            self.heard(json.loads(event["payload"]))

    def _overflowed(self, event: Json) -> None:
        self.missed_since(from_milliseconds(event["at"]))


@dataclass(frozen=True, slots=True)
class _Response:
    session: Session
    request_id: str
    media_type: str


class _Access(TabAccess):
    def __init__(self, session: Session) -> None:
        self.connection = session.connection
        self._session = session
        self._frame_sessions: dict[str, Session] = {}  # Of out-of-process frames.
        self._responses: FIFOCache[str, _Response] = FIFOCache(_RESPONSES_REMEMBERED)

    async def register(self, session: Session) -> None:
        frame_id = await _frame_id_of(session)

        def forget() -> None:
            if self._frame_sessions.get(frame_id) is session:
                del self._frame_sessions[frame_id]

        if not session.closed:
            self._frame_sessions[frame_id] = session
            session.on_close(forget)

    def note_response(self, session: Session, event: Json) -> None:
        url, kind = event["response"]["url"], event["type"]
        if kind in _INLINED_KINDS if url.startswith("blob:") else kind == "Stylesheet":
            self._responses[url] = _Response(session, event["requestId"], event["response"]["mimeType"])

    async def top_frame(self) -> str:
        return await _frame_id_of(self._session)

    async def enter(self, frame_id: str, parent: World | None) -> World:
        inherited = parent.session if isinstance(parent, _World) else self._session
        return await _World.enter(self._frame_sessions.get(frame_id, inherited), frame_id)

    async def screenshot(self, image_format: str) -> bytes:
        shot = await self._session.call("Page.captureScreenshot", format=image_format, optimizeForSpeed=True)
        return base64.b64decode(shot["data"])

    async def loaded(self, url: str, world: World) -> tuple[bytes, str] | None:
        with contextlib.suppress(KeyError, CdpError):  # It is not known, or the browser has evicted it.
            response = self._responses[url]
            return await response.session.response_body(response.request_id), response.media_type
        return None


class _World(World):
    """The page can see neither the isolated world nor its binding."""

    def __init__(self, session: Session, context: int, handle: str) -> None:
        self.session = session
        self._context = context
        self._handle = handle
        self._false_mentions = 0  # Scripts and comments may spell out the markup of a closed root.

    @classmethod
    async def enter(cls, session: Session, frame_id: str) -> Self:
        created = await session.call("Page.createIsolatedWorld", frameId=frame_id, worldName=_WORLD)
        context = created["executionContextId"]
        # Without Runtime.enable, which pages can detect, a binding reaches only the worlds that exist already.
        session.send("Runtime.addBinding", name=_BINDING, executionContextName=_WORLD)
        installed = _result(await session.call("Runtime.evaluate", expression=_installer(), contextId=context))
        if "objectId" not in installed:
            raise CdpError("the document has gone")
        return cls(session, context, installed["objectId"])

    def is_same(self, other: World | None) -> bool:
        return isinstance(other, _World) and (other.session, other._context) == (self.session, self._context)

    async def call(self, name: str, *values: object) -> Any:
        return (await self._invoke(name, [{"value": value} for value in values], returnByValue=True)).get("value")

    async def frame_id(self, serial: int) -> str | None:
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


def _installer() -> str:
    # After a navigation a context's number may name the new page's own world. Only ours has the binding.
    return f'typeof {_BINDING} === "function" && (globalThis[Symbol.for("{_WORLD}")] ??= {watcher_script()})'


def _result(answer: Json) -> Json:
    if "exceptionDetails" in answer:
        raise ScriptError(answer["result"].get("description"))
    result: Json = answer["result"]
    return result


async def _frame_id_of(session: Session) -> str:
    """A tab or an out-of-process frame has the id of its outermost frame."""
    frame_id: str = (await session.call("Target.getTargetInfo"))["targetInfo"]["targetId"]
    return frame_id
