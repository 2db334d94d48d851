"""With "Record everything", the recording browser's tap follows a tab's requests through Chromium's debugger.

The tab's visits and renderings come as in any other, and the extension goes on reporting its requests in the usual way
too. Those that the tap has seen are left to it. So nothing is lost or doubled when the debugger comes late or goes.
"""

from collections.abc import Callable

from revoir.browser.cdp import Json, Session
from revoir.model.gaps import Cause, Gap
from revoir.record.extension.answers import KnownAnswers
from revoir.record.extension.requests import ExtensionRequests
from revoir.record.extension.tab import ExtensionDocument
from revoir.record.recorder import Recorder
from revoir.record.tap.network.buffers import Renewal
from revoir.record.tap.network.downloads import Downloads
from revoir.record.tap.network.open_exchange import request_of
from revoir.record.tap.network.traffic import Traffic
from revoir.record.tap.new_tabs import NewTabRequests
from revoir.record.tap.open_visit import TabVisit
from revoir.record.tap.targets import PREPARATION


class DebuggerTap:
    """`owner` gives the document that made a request."""

    def __init__(
        self,
        root: Session,
        recorder: Recorder,
        answers: KnownAnswers,
        requests: ExtensionRequests,
        owner: Callable[[Json], ExtensionDocument | None],
    ) -> None:
        self._root, self._answers, self._requests, self._owner = root, answers, requests, owner
        downloads = Downloads(root, lambda *_: None)
        self.traffic = Traffic(root.connection, recorder, downloads, NewTabRequests(root), answers.referrers)
        self.traffic.on_stored = answers.remember
        root.connection.pipe.prepare(PREPARATION)
        root.on("Target.attachedToTarget", self._attached)

    def _attached(self, event: Json, tab: Session | None = None) -> None:
        session = self._root.child(event["sessionId"])
        Renewal(session, event["sessionId"])
        self.traffic.watch(session, lambda request: self._visit_of(request, tab or session))
        session.on("Target.attachedToTarget", lambda inner: self._attached(inner, tab or session))
        if not tab:
            session.on_close(lambda: self.traffic.end_closed(Gap(Cause.RECORDING_STOPPED)))

    def _visit_of(self, event: Json, tab: Session) -> TabVisit | None:
        if not (document := self._owner(event)):
            return None
        if event.get("type") == "WebSocket":  # The extension does not report these in its usual way.
            return document.visit
        request = request_of(event["request"])
        self._answers.note_request(request.url, self._root.connection.now())
        self._requests.leave_to_tap(document, request, tab)
        return document.visit
