"""One tab as any source with a view into the browser has it: its documents and their routes become visits."""

import asyncio
import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Generic, TypeVar

from cachetools import LRUCache

from revoir.browser.cdp import CdpError, Connection, Json
from revoir.model.addresses.urls import is_web, page_url
from revoir.model.storage import StorageFound, StorageWritten
from revoir.model.values import Environment, Via, Visit, Window
from revoir.record.recorder import Recorder
from revoir.record.rendering.snapshot import from_milliseconds
from revoir.record.rendering.tab import TabRenderer
from revoir.record.tap.attention import Attention, Report
from revoir.record.tap.document import OpenDocument, Routes, origin_of
from revoir.record.tap.open_visit import TabVisit

TICK_SECONDS = 0.25
KEPT_DOCUMENTS = 10  # More than the back-forward cache holds.
_REMEMBERED_ADDRESSES = 200
_LONGEST_TICK_SECONDS = 3  # A longer one means that the machine slept.


_Document = TypeVar("_Document", bound=OpenDocument)


class TabVisits(ABC, Generic[_Document]):
    """`empty` stands for what the tab shows before its first page."""

    def __init__(
        self, connection: Connection, recorder: Recorder, via: Via, renderer: TabRenderer, empty: _Document
    ) -> None:
        self.crashed = False
        self.attention = Attention()
        self._connection, self._recorder, self._via, self._renderer = connection, recorder, via, renderer
        self._routes = Routes()
        self._settling: asyncio.Task[object] | None = None
        self._rendered: TabVisit | None = None
        self._window: Window | None = None
        self._environment: Environment | None = None
        self._title = ""
        self._arrivals: LRUCache[str, bytes] = LRUCache(_REMEMBERED_ADDRESSES)  # The visits that Back returns to.
        empty.visit.begin(None)
        self._documents = deque([empty], maxlen=KEPT_DOCUMENTS)

    @abstractmethod
    async def _page_is_idle(self) -> None:
        """Returns once the page's own thread has answered, or the page has gone."""

    @abstractmethod
    async def _window_bounds(self) -> Json: ...

    @property
    def document(self) -> _Document:
        return self._documents[-1]

    async def take_rendering(self) -> None:
        """The page as it is now, as the last state of its visit."""
        self._begin_due_route(math.inf)
        if self.document.visit.visit and not self.crashed:
            await self._renderer.take(is_last=True)

    def tick(self, dwell_seconds: float) -> None:
        self._begin_due_route(time.monotonic())
        self.document.visit.tick(0 if self.crashed else dwell_seconds)

    def close(self) -> None:
        self._leave()
        self._renderer.close()

    def _restores(self, loader_id: str, url: str) -> bool:
        """Call it as a document comes. One that is back from the back-forward cache is then shown again."""
        self._begin_due_route(math.inf)
        self.crashed, self._title = False, ""
        if restored := next((kept for kept in self._documents if kept.loader_id == loader_id), None):
            self._documents.remove(restored)
            self._show(restored, url)
            left = restored.visit.visit
            self._begin_route(page_url(url), led=False)
            if left and left.url == page_url(url):  # It may have reported its title before the tab was told of it.
                self._title = left.title
                restored.visit.describe(title=left.title)
        return restored is not None

    def _show(self, document: _Document, url: str) -> None:
        self._leave()
        self._documents.append(document)
        document.url, document.visited = url, page_url(url)
        if is_web(url):
            document.origins.add(origin_of(url))

    def _leave(self) -> None:
        if self._settling:
            self._settling.cancel()
        self.document.leave()

    def _begin(
        self, url: str | None, led_by: bytes | None, continues: bytes | None = None, *, is_return: bool = False
    ) -> None:
        """A return by Back or Forward follows from the visit that it returns to, so a trail branches there."""
        now, window = self._connection.now(), self._window
        if url and is_return:
            led_by = self._arrivals.get(url)
        visit = Visit(url, now, self._via, window=window, led_by=led_by, continues=continues) if url else None
        if visit and not (is_return and led_by):
            self._arrivals[visit.url] = visit.uid
        self._open(visit)

    def _open(self, visit: Visit | None) -> None:
        document = self.document
        if visit:
            visit = replace(visit, environment=self._environment)
            document.shown_in(visit.url, visit.uid)
        if document.loaded:
            document.visit.page_loaded()
        document.visit.begin(visit)
        self._renderer.begin(None if document.failed else visit)
        if self._settling:
            self._settling.cancel()
        if visit:
            self._settling = self._connection.spawn(self._settle(document.visit))
            self._connection.spawn(self._measure_window())

    def _begin_route(self, url: str, *, led: bool, is_allowed: bool = True) -> None:
        document = self.document
        previous = document.visit
        previous.end()
        document.visit = previous.successor()
        allowed = is_allowed and document.was_recorded and self._recorder.allows(url)
        led_by = previous.visit.uid if previous.visit else None
        document.visited = url
        self._begin(url if allowed else None, led_by, document.continued_by(url), is_return=not led)

    def _begin_due_route(self, at: float) -> None:
        if url := self._routes.due(at):
            self._begin_route(url, led=True)
            self.document.visit.describe(title=self._title)

    async def _settle(self, visit: TabVisit) -> None:
        await visit.settle(self._page_is_idle)
        await self._measure_window()
        visit.save()
        await self._renderer.take()
        self._rendered = visit

    async def _measure_window(self) -> None:
        with contextlib.suppress(CdpError):
            bounds = await self._window_bounds()
            self._window = Window(bounds["left"], bounds["top"], bounds["width"], bounds["height"])
            self.document.visit.describe(window=self._window)

    def _reported(self, report: Report) -> None:
        document = self.document
        self.attention.note(report)
        if not is_web(report.url) or origin_of(report.url) != origin_of(document.url):
            return  # From a document that the tab has left, or from the browser's error page.
        if report.born and (visit := document.visit.visit):
            written = StorageWritten(report.items, from_milliseconds(report.born), self._connection.now())
            self._recorder.wrote_to_storage(written, visit)
        url = page_url(report.url)
        if report.cause in ("push", "replace", "traverse"):
            if url != page_url(document.url):
                self._moved(url, report)
            document.url = report.url
        if url != page_url(document.url):
            return
        if report.environment:
            self._environment = Environment(*report.environment)
            document.visit.began_with(self._environment, None if report.storage is None else StorageFound(report.items))
        if document.titles.admits(report.title, is_paused=not self._recorder.allows(report.url)):
            self._title = report.title
            if not self._routes.is_waiting:
                document.visit.describe(title=report.title)
        if report.cause in ("resize", "focus", "visibilitychange"):
            self._connection.spawn(self._measure_window())

    def _moved(self, url: str, report: Report) -> None:
        document, cause = self.document, report.cause
        is_opening = document.visit.visit and not (document.visit.visit.continues or document.visit.settled)
        if cause == "replace" and is_opening and not report.touched:
            document.visited = url  # The page is tidying the address that it was opened with.
        elif self._routes.moved(document.visited, url, replaced=cause == "replace", at=time.monotonic()):
            self._begin_route(url, led=cause != "traverse")


async def keep_time(connection: Connection, tick: Callable[[float], None]) -> None:
    """Runs until it is cancelled. `tick` is given the seconds since its last call, or 0 after a sleep."""
    while True:
        before = time.monotonic()
        await asyncio.sleep(TICK_SECONDS)
        seconds = time.monotonic() - before
        connection.guarded(tick, seconds if seconds < _LONGEST_TICK_SECONDS else 0)


def spend(tabs: Iterable[TabVisits[_Document]], seconds: float) -> None:
    """The time counts for the tab in front."""
    tabs = list(tabs)
    front = max((tab for tab in tabs if tab.attention.visible), key=lambda tab: tab.attention.raised, default=None)
    for tab in tabs:
        tab.tick(seconds if tab is front else 0)
