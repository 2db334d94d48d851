"""The frames and dedicated workers inside a tab, at any depth, and the document that each belongs to."""

from collections.abc import Callable, Sequence

from revoir.browser.cdp import Json, Session
from revoir.model.addresses.urls import is_web
from revoir.record.rendering.devtools import DevToolsRenderer
from revoir.record.tap.adoption import watch_pdf_viewer
from revoir.record.tap.document import OpenDocument
from revoir.record.tap.network.buffers import Renewal
from revoir.record.tap.network.traffic import Traffic
from revoir.record.tap.open_visit import TabVisit


class Frames:
    """`documents` is the tab's own list, which ends with the one shown."""

    def __init__(
        self,
        top_frame: str,
        documents: Sequence[OpenDocument],
        traffic: Traffic,
        renderer: DevToolsRenderer,
        allows: Callable[[str], bool],
    ) -> None:
        self._top_frame = top_frame
        self._documents = documents
        self._traffic = traffic
        self._renderer = renderer
        self._allows = allows

    def watch(self, session: Session, frame_id: str) -> None:
        Renewal(session, frame_id)
        session.on("Page.frameAttached", self._frame_attached)
        session.on("Page.frameNavigated", lambda event: self.note(event["frame"]))
        session.on("Page.frameDetached", self._frame_detached)
        session.on("Target.attachedToTarget", lambda event: self._target_attached(session, frame_id, event))

    def owner(self, event: Json) -> TabVisit | None:
        """The visit that made a request. Requests that a page sends as it is left stay with that page."""
        frame_id = event.get("frameId", self._top_frame)
        document = self._document_of(frame_id, event.get("loaderId"))
        if event.get("type") == "Document":
            document.frame_moved(frame_id, event["request"]["url"])
        asker = event.get("documentURL", "")
        if document.hides(frame_id) or (is_web(asker) and not self._allows(asker)):
            return None
        if event.get("type") == "WebSocket" and document.may_hide(asker):
            return None
        return document.visit

    def note(self, frame: Json) -> None:
        if "parentId" in frame:
            document = self._document_of(frame["parentId"])
            document.add_frame(frame["id"], frame["parentId"])
            document.frame_moved(frame["id"], frame["url"])

    def _document_of(self, frame_id: str, loader_id: str | None = None) -> OpenDocument:
        for document in reversed(self._documents):
            if document.has_frame(frame_id) or (loader_id and document.loader_id == loader_id):
                return document
        return self._documents[-1]

    def _frame_attached(self, event: Json) -> None:
        self._document_of(event["parentFrameId"]).add_frame(event["frameId"], event["parentFrameId"])

    def _frame_detached(self, event: Json) -> None:
        if event["reason"] == "remove":  # Not "swap", which only moves it to another process.
            self._document_of(event["frameId"]).remove_frame(event["frameId"])

    def _target_attached(self, parent: Session, parent_frame: str, event: Json) -> None:
        target, session = event["targetInfo"], parent.child(event["sessionId"])
        parent_frame = target.get("parentFrameId", parent_frame)
        if target["type"] == "iframe":
            if not (document := self._document_of(target["targetId"])).has_frame(target["targetId"]):
                document.add_frame(target["targetId"], parent_frame)
            document.frame_moved(target["targetId"], target["url"])
            self._traffic.watch(session, lambda request: self.owner({"frameId": target["targetId"]} | request))
            self.watch(session, target["targetId"])
            self._renderer.attach_frame(session)
            if not document.visit.seen_from_start:
                watch_pdf_viewer(session, document.visit)
        else:
            document = self._document_of(parent_frame)
            self._traffic.watch(session, lambda _: None if document.hides(parent_frame) else document.visit)
            session.on("Target.attachedToTarget", lambda inner: self._target_attached(session, parent_frame, inner))
