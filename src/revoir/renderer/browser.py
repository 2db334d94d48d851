"""One offline browser, which renders visit after visit and stores what comes of each."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Self

from revoir.archive.later_renderings import Drawing
from revoir.archive.starts import StartingStorage
from revoir.browser.cdp import CdpError
from revoir.home.scratch import scratch_folder
from revoir.model import limits
from revoir.model.errors import DamageError, FileDamageError, NotStoredError
from revoir.model.markup.html import as_utf8
from revoir.model.moments import now
from revoir.model.stored import StoredVisit
from revoir.protocol.calls import Job
from revoir.record.privacy.filter import shows_stand_in
from revoir.record.privacy.refilter import Refilter
from revoir.renderer.judging import shortfall_of
from revoir.renderer.page import draw
from revoir.replay.window.offline import OfflineBrowser, offline_browser
from revoir.replay.window.place import ArchivePlace
from revoir.system.processes import lower_priority

_FLAGS = ("--js-flags=--max-old-space-size=1024",)
_FENCED_OFF = "its source is stored only from an import that is kept apart from it"
_POLL_SECONDS = 0.1
_FROZEN_SECONDS = 2 * limits.LATER_RENDERING_SECONDS


class _PlaceWithoutStorage(ArchivePlace):
    """What a page drew from its storage would be searched, and would stay when that is forgotten."""

    def storage(self) -> StartingStorage:
        return StartingStorage()


class RenderingBrowser:
    """A context manager for one thread. It starts with the first visit, and raises BrowserError if it cannot."""

    def __init__(self, job: Job, must_stop: Callable[[], bool] = lambda: False) -> None:
        self._job, self._must_stop = job, must_stop
        self._runner, self._stack = asyncio.Runner(), AsyncExitStack()
        self._offline: OfflineBrowser | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            if self._offline:
                self._runner.run(self._stack.aclose())

    def render(self, visit: StoredVisit) -> str | None:
        """Gives the reason if the source stays the default."""
        archive = self._job.archive
        place = _PlaceWithoutStorage(archive, visit)
        try:
            drawing = self._runner.run(self._draw(place)) if place.source else Drawing(shortfall=_FENCED_OFF)
            if drawing is None:
                return "it was interrupted"
            drawing = self._judged(place, drawing)
        except CdpError:  # It may not be the page's fault, so nothing is stored.
            archive.later_renderings.pass_over(visit.id)
            return "the browser quit"
        except FileDamageError:
            raise
        except (DamageError, NotStoredError):
            drawing = Drawing(shortfall="its source cannot be read")
        is_stored = archive.later_renderings.put(visit.id, drawing, now())
        return drawing.shortfall if is_stored else archive.later_renderings.shortfall(visit.id)

    async def _draw(self, place: ArchivePlace) -> Drawing | None:
        drawing = asyncio.create_task(draw(await self._browser(), place))
        deadline = time.monotonic() + _FROZEN_SECONDS
        while not (drawing.done() or self._must_stop() or time.monotonic() > deadline):
            await asyncio.wait([drawing], timeout=_POLL_SECONDS)
        if not drawing.cancel():
            return drawing.result()
        await self._stack.aclose()  # Only this ends the wait for a browser that answers nothing.
        self._offline = None
        await asyncio.gather(drawing, return_exceptions=True)
        if self._must_stop():
            return None
        raise CdpError("the browser froze")

    async def _browser(self) -> OfflineBrowser:
        if not self._offline or self._offline.browser.root.closed:
            await self._stack.aclose()
            async with AsyncExitStack() as stack:
                profile = stack.enter_context(scratch_folder(self._job.user)) / "profile"
                self._offline = await stack.enter_async_context(offline_browser(profile, _FLAGS, headless=True))
                self._stack = stack.pop_all()
            lower_priority(self._offline.browser.process.pid)
        return self._offline

    def _judged(self, place: ArchivePlace, drawing: Drawing) -> Drawing:
        """A script may decode a secret that the filter could not see in its data."""
        archive, source, url = self._job.archive, place.source, place.visit.url
        if not (drawing.html and source and source.body):
            return drawing
        html = Refilter(archive).text(drawing.html, url)
        as_sent = as_utf8(archive.bodies.read(source.body.id), source.content_type)
        shortfall = drawing.shortfall or shortfall_of(url, as_sent, html.encode())
        thumbnail = None if shortfall or shows_stand_in(html) else drawing.thumbnail
        return replace(drawing, html=html, thumbnail=thumbnail, shortfall=shortfall)
