"""The documents on their way into a tab, and the visit that led to each.

A typed address and a reload were led to by nothing.
"""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from revoir.browser.cdp import Json, Session
from revoir.model.addresses.urls import host_of, is_loopback, is_web, page_url, without_fragment
from revoir.model.http.purposes import NO_CONTENT
from revoir.model.values import Via, Visit
from revoir.record.privacy.filter import is_own_response
from revoir.record.privacy.referrers import Referrers
from revoir.record.recorder import Recorder
from revoir.record.tap.document import OpenDocument, origin_of
from revoir.record.tap.network.open_exchange import header_pairs
from revoir.record.tap.network.traffic import Traffic
from revoir.record.tap.open_visit import TabVisit

_REDIRECTED_LINK_SECONDS = 5


class AcrossTabs:
    """What all tabs of a browser share. A new one must learn from the others, since its first request is unreported."""

    def __init__(self, recorder: Recorder, traffic: Traffic, via: Via, referrers: Referrers) -> None:
        self.recorder, self.traffic, self.via, self.referrers = recorder, traffic, via, referrers
        self.own_origins: set[str] = set()
        """Where Revoir's own pages have come from."""
        self._links: deque[tuple[str, TabVisit, float]] = deque(maxlen=50)

    def link_followed(self, url: str, visit: TabVisit) -> None:
        """By Ctrl-click or from the link's menu, neither of which gives the new tab an opener."""
        self._links.append((without_fragment(url), visit, time.monotonic()))

    def linked_from(self, url: str, *, late: bool) -> TabVisit | None:
        """A request that went unreported may have been redirected from any recent link."""
        newest_first = list(reversed(self._links))
        exact = [link for link in newest_first if link[0] == without_fragment(url)]
        recent = [link for link in newest_first if time.monotonic() - link[2] < _REDIRECTED_LINK_SECONDS]
        if link := next(iter(exact or (recent if late else [])), None):
            self._links.remove(link)
        return link[1] if link else None


@dataclass
class Navigation:
    document: OpenDocument
    led_by: bytes | None
    is_own: bool
    """Whether it is one of Revoir's pages."""
    method: str = "GET"


class Navigations:
    """`shown` gives the tab's present document."""

    def __init__(self, session: Session, top_frame: str, across: AcrossTabs, shown: Callable[[], OpenDocument]) -> None:
        self.pending: dict[str, Navigation] = {}
        self.opened_from: TabVisit | None = None
        self.returning: str | None = None
        """The loader of the latest step through history."""
        self._top_frame, self._across, self._shown = top_frame, across, shown
        self._recorder, self._now = across.recorder, session.connection.now
        self._asked_by_page = False
        session.on("Page.frameRequestedNavigation", self._requested)
        session.on("Page.frameStartedNavigating", self._started)
        session.on("Page.navigatedWithinDocument", self._stayed)
        session.on("Page.frameNavigated", lambda event: self._note_address(event["frame"]["url"], is_route=False))
        session.on("Network.responseReceived", self._responded)
        session.on("Network.loadingFailed", self._failed)

    def get(self, loader_id: str, url: str, *, late: bool) -> Navigation:
        """`late` means that its request went unreported."""
        if loader_id not in self.pending:
            document = OpenDocument(loader_id, TabVisit(self._recorder), self._recorder.allows)
            is_own = is_web(url) and origin_of(url) in self._across.own_origins
            self.pending[loader_id] = Navigation(document, self._leader(url, late), is_own)
            self._asked_by_page = False
        return self.pending[loader_id]

    def drop_all(self) -> None:
        while self.pending:
            self.pending.popitem()[1].document.leave()

    def _leader(self, url: str, late: bool) -> bytes | None:
        if self._shown().url:
            leader = self._shown().visit if self._asked_by_page else None
        else:
            leader = self.opened_from or (self._across.linked_from(url, late=late) if is_web(url) else None)
            self.opened_from = leader
        return leader.visit.uid if leader and leader.visit else None

    def _requested(self, event: Json) -> None:
        if event["disposition"] != "currentTab":
            self._across.link_followed(event["url"], self._shown().visit)
        elif event["frameId"] == self._top_frame:
            self._asked_by_page = event["reason"] != "reload"

    def _started(self, event: Json) -> None:
        if event["frameId"] == self._top_frame and event["navigationType"] == "historyDifferentDocument":
            self.returning = event["loaderId"]

    def _stayed(self, event: Json) -> None:
        if event["frameId"] == self._top_frame:
            self._asked_by_page = False
        self._note_address(event["url"], is_route=True)

    def _note_address(self, url: str, *, is_route: bool) -> None:
        """Of a page that came with no request: a route, or a return by Back."""
        if not self._recorder.allows(url):
            self._across.referrers.note_page(url, is_recorded=False)
        elif is_route and self._shown().visit.visit:
            self._across.referrers.note_page(url, is_recorded=True)

    def _responded(self, event: Json) -> None:
        is_top = event["type"] == "Document" and event.get("frameId") == self._top_frame
        if is_top and event["loaderId"] != self._shown().loader_id:
            url = event["response"]["url"]
            navigation = self.get(event["loaderId"], url, late=True)
            navigation.is_own = is_own_response(header_pairs(event["response"]["headers"]))
            if navigation.is_own and is_loopback(host_of(url)):
                self._across.own_origins.add(origin_of(url))
            if event["response"]["status"] in NO_CONTENT:
                self._came_to_nothing(navigation, url)

    def _came_to_nothing(self, navigation: Navigation, url: str) -> None:
        """The tab stays as it is, but the page that was asked for has had a failed visit. A form has had a receipt."""
        if navigation.method == "GET" and not navigation.is_own and self._recorder.allows(url):
            navigation.document.visit.begin(
                Visit(page_url(url), self._now(), self._across.via, led_by=navigation.led_by)
            )

    def _failed(self, event: Json) -> None:
        """A navigation that is cancelled, or turns into a download, shows nothing. Other failures show an error."""
        if event["errorText"] == "net::ERR_ABORTED" and (navigation := self.pending.pop(event["requestId"], None)):
            navigation.document.leave()
