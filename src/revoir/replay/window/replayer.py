"""Answers every request of one browser context from the archive."""

import asyncio
import contextlib
from abc import ABC, abstractmethod
from dataclasses import replace

from revoir.browser.cdp import CdpError, Json
from revoir.browser.launch import Browser
from revoir.model.errors import RevoirError
from revoir.model.gaps import ShownGap
from revoir.model.http.headers import header
from revoir.model.values import Request
from revoir.replay.window import answers
from revoir.replay.window.answers import WindowAnswer
from revoir.replay.window.panel import not_stored
from revoir.replay.window.place import ArchivePlace
from revoir.replay.window.tab import ReplayTab, Tabs


class Replayer(ABC):
    """Only one at a time may use a browser."""

    def __init__(self, browser: Browser, context: str, place: ArchivePlace) -> None:
        self.browser = browser
        self.tabs = Tabs(browser.root, context, place, self._note, self._emptied)

    async def start(self) -> None:
        self.browser.connection.report = lambda fault: self._note(ShownGap("fault", "", fault))
        self.browser.root.on("Fetch.requestPaused", self._paused)
        await self.browser.root.call("Fetch.enable", patterns=[{"urlPattern": "http*"}])
        await self.tabs.start()

    def stop(self) -> None:
        self.browser.root.off("Fetch.requestPaused", self._paused)
        self.tabs.stop()

    @abstractmethod
    def _note(self, gap: ShownGap) -> None: ...

    @abstractmethod
    def _emptied(self) -> None:
        """The last tab has closed."""

    @abstractmethod
    async def _navigate(self, tab: ReplayTab, request: Request) -> WindowAnswer:
        """For a request that would replace a tab's document."""

    async def _paused(self, paused: Json) -> None:
        answer = WindowAnswer()
        try:
            answer = await self._answer(paused)
        except RevoirError as error:
            answer = answers.missing(paused["request"]["url"], str(error))
        finally:  # Also after a fault, or the page would wait for ever.
            if answer.gap:
                self._note(answer.gap)
                if answer.status is None and paused["resourceType"] == "Document":
                    answer = not_stored(answer)
            method, params = answer.command()
            try:
                await self.browser.root.call(method, requestId=paused["requestId"], **params)
            except CdpError:  # Mostly, the page no longer wants it.
                self.browser.root.send("Fetch.failRequest", requestId=paused["requestId"], errorReason="Failed")

    async def _answer(self, paused: Json) -> WindowAnswer:
        request, frame_id = answers.paused_request(paused), paused.get("frameId")
        tab = self.tabs.owner(frame_id)
        if tab and tab.id == frame_id and paused["resourceType"] == "Document":
            return await self._navigate(
                tab, replace(request, url=request.url + paused["request"].get("urlFragment", ""))
            )
        if header(request.headers, "service-worker"):  # What it served is stored as the page's own exchanges.
            return WindowAnswer()
        if allowed := answers.preflight(request):
            return allowed
        async with tab.moving if tab else contextlib.nullcontext():
            place = tab.place if tab else self.tabs.place
            nth = place.count(request)
        found = await asyncio.to_thread(place.resolve, request, nth)
        is_icon = request.url.endswith("/favicon.ico")  # The browser asks by itself, and not at every visit.
        if found is None and (paused["resourceType"] == "Ping" or is_icon):
            return WindowAnswer()  # Nothing that the user would miss.
        is_media = paused["resourceType"] == "Media"
        answer = await asyncio.to_thread(answers.stored, place.resolver, request, found, is_media=is_media)
        return replace(answer, gap=None) if is_icon else answer
