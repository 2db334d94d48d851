"""The extension as a source: its events reach the tab that they are about."""

import asyncio
import json
from collections.abc import Callable

from revoir.browser import relay
from revoir.browser.cdp import Json, Session
from revoir.model.gaps import Cause, Gap
from revoir.model.values import Exchange, Kind, Request
from revoir.record.extension.answers import KnownAnswers
from revoir.record.extension.debugger import DebuggerTap
from revoir.record.extension.downloads import ExtensionDownloads
from revoir.record.extension.requests import ExtensionRequests
from revoir.record.extension.tab import ExtensionDocument, ExtensionTab
from revoir.record.recorder import Recorder
from revoir.record.tap.attention import Report
from revoir.record.tap.tab_visits import spend

_LAST_MESSAGE_SECONDS = 1  # What a closing tab sends may come after the news that it has closed.


class ExtensionSource:
    """`root` speaks to the extension, which has already left out all that is paused, excluded or private."""

    def __init__(self, root: Session, recorder: Recorder, answers: KnownAnswers) -> None:
        self.tabs: dict[int, ExtensionTab] = {}
        self._root, self._recorder, self._answers = root, recorder, answers
        self._requests = ExtensionRequests(root, recorder, answers, self._owner)
        self._downloads = ExtensionDownloads(root)
        self._pauses = (False, recorder.resumed_at)
        self._tapped = DebuggerTap(root, recorder, answers, self._requests, self._page_of).traffic
        root.connection.report = recorder.report_error
        recorder.clock = root.connection.now
        root.on("Tab.committed", lambda event: self._tab(event).committed(event))
        root.on(relay.HEARD, self._heard)
        root.on("Page.password", lambda typed: recorder.typed_password(typed["password"], typed["origin"] + "/"))
        root.on("Page.signedIn", self._signed_in)
        root.on("Target.attachedToTarget", lambda event: self._tab(event).debugged(root.child(event["sessionId"])))
        root.on("Tab.opened", self._opened)
        root.on("Tab.inFront", self._in_front)
        root.on("Tab.closed", self._closed)
        self._on("Tab.loaded", lambda tab, event: tab.loaded(event["document"]))
        self._on("Tab.resumed", lambda *_: None)
        self._on("Page.attention", lambda tab, event: tab.attended(event["page"], Report(**_payload(event))))
        self._on("Page.rendering", lambda tab, event: tab.heard(_payload(event)))

    def tick(self, seconds: float) -> None:
        self._requests.sweep()
        self._tapped.sweep()
        spend(self.tabs.values(), seconds)

    def pause(self) -> None:
        """The extension is about to fall silent."""
        self._requests.end_open(Gap(Cause.PAUSED))
        self._tapped.end_open(Gap(Cause.PAUSED))
        self._downloads.end_open(Gap(Cause.PAUSED))
        for tab in self.tabs.values():
            tab.pause()

    async def stop(self) -> None:
        """The extension has gone. Hands over all that is still open."""
        self._requests.end_open(Gap(Cause.RECORDING_STOPPED))
        await self._tapped.stop()
        for tab in self.tabs.values():
            tab.close()
        self._downloads.end_open(Gap(Cause.DOWNLOAD_UNFINISHED))
        await asyncio.gather(*(tab.document.gatherer.idle() for tab in self.tabs.values()))

    def _heard(self, _: Json) -> None:
        """The extension goes on in a pause until it has been told, which a suspended host does too late."""
        before, self._pauses = self._pauses, (self._recorder.is_paused, self._recorder.resumed_at)
        if self._pauses != before:
            self.pause()

    def _on(self, name: str, handler: Callable[[ExtensionTab, Json], None]) -> None:
        def handle(event: Json) -> None:
            if tab := self.tabs.get(event["tab"]):
                if since := event.get("pausedSince"):
                    tab.resume(since)
                handler(tab, event)

        self._root.on(name, handle)

    def _tab(self, event: Json) -> ExtensionTab:
        if event["tab"] not in self.tabs:
            self.tabs[event["tab"]] = ExtensionTab(
                event["tab"], self._root, self._recorder, self._answers, self._downloads
            )
        return self.tabs[event["tab"]]

    def _owner(self, request: Json) -> ExtensionDocument | None:
        if request["type"] == "main_frame":
            return self._tab(request).navigation(request)
        return self._page_of(request)

    def _page_of(self, request: Json) -> ExtensionDocument | None:
        tab = self.tabs.get(request["tab"])
        return tab.speaking(request["page"]) if tab else None

    def _signed_in(self, event: Json) -> None:
        request = Request(event["origin"] + "/", headers=(("Authorization", event["authorization"]),))
        self._recorder.learn(Exchange(request, self._root.connection.now(), Kind.OTHER))

    def _in_front(self, event: Json) -> None:
        for tab in self.tabs.values():
            tab.placed(is_in_front=tab.id in event["tabs"])

    def _opened(self, event: Json) -> None:
        if opener := self.tabs.get(event["opener"]):
            self._tab(event).opened_from = opener.document.visit

    async def _closed(self, event: Json) -> None:
        if tab := self.tabs.get(event["tab"]):
            tab.attention.visible = False
            await asyncio.sleep(_LAST_MESSAGE_SECONDS)
            self.tabs.pop(event["tab"]).close()


def _payload(event: Json) -> Json:
    payload: Json = json.loads(event["payload"])
    return payload
