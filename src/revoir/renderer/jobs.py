"""Which visits are rendered, and when: in the background, as one is opened, or on request."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import msgspec

from revoir.archive.archive import Archive
from revoir.model import limits
from revoir.model.errors import ArchiveError, BrowserError
from revoir.model.http.purposes import HTML_TYPES
from revoir.model.moments import SECOND, now
from revoir.model.stored import StoredVisit
from revoir.model.values import Via
from revoir.protocol.calls import Job, in_service
from revoir.record.intake.quota import has_room_to_spare
from revoir.system.browsers import find_browser

if TYPE_CHECKING:
    from revoir.renderer.browser import RenderingBrowser

_LOADING = 30 * SECOND  # By then a visit has its components, and any rendering of its own.
_REST_FOR_WORK = 2
_AFTER_FAILURE_SECONDS = 3600


class RenderedVisit(msgspec.Struct, frozen=True):
    """With a `shortfall`, which says why, the visit goes on opening as its source."""

    visit: int
    url: str
    shortfall: str | None


def renderable(archive: Archive, visit_id: int) -> StoredVisit | None:
    """The visit, if it lacks a rendering and has a page to make one of."""
    source = archive.visits.source(visit_id) if archive.later_renderings.is_lacking(visit_id) else None
    if not (source and source.body) or source.media_type not in HTML_TYPES or source.status == 206:
        return None
    return archive.visits.get(visit_id) if source.body.size <= limits.PARSED_BYTES else None


def has_browser() -> bool:
    try:
        find_browser()
    except BrowserError:
        return False
    return True


class RenderQueue:
    """One archive's. A page that is opened goes first, and holds the others back."""

    def __init__(self, job: Job) -> None:
        self._job, self._queue = job, job.archive.later_renderings
        self._opening = threading.Lock()
        self._rest_until = 0.0

    def work(self, may_go_on: Callable[[], bool], rest: Callable[[float], bool]) -> None:
        """`rest` waits so many seconds, and returns true at once if the work must end."""
        if time.monotonic() < self._rest_until or not (self._next_id() and has_browser()):
            return
        with ExitStack() as stack:
            browser = None
            while may_go_on() and self._is_its_turn() and (visit_id := self._next_id()):
                visit = renderable(self._job.archive, visit_id)
                if not visit or visit.via is Via.CRAWL or self._job.archive.visits.is_imported(visit_id):
                    self._queue.pass_over(visit_id)
                    continue
                browser = browser or stack.enter_context(_browser(self._job, lambda: rest(0)))
                started = time.monotonic()
                self._render_queued(browser, visit)
                if self._next_id():
                    rest((time.monotonic() - started) * _REST_FOR_WORK)

    def _is_its_turn(self) -> bool:
        user = self._job.user
        return user.settings().render and not self._opening.locked() and has_room_to_spare(user, self._job.archive)

    def _render_queued(self, browser: "RenderingBrowser", visit: StoredVisit) -> None:
        try:
            browser.render(visit)
        except BrowserError:
            self._rest_until = time.monotonic() + _AFTER_FAILURE_SECONDS
            raise
        except ArchiveError:
            raise
        except Exception:
            self._queue.pass_over(visit.id)  # Or it would hold up all older visits for good.
            raise

    def _next_id(self) -> int | None:
        return self._queue.next_queued(now() - _LOADING, now())

    def render_first(self, visit_id: int) -> str | None:
        with self._opening, _browser(self._job) as browser:
            visit = renderable(self._job.archive, visit_id)
            return browser.render(visit) if visit else self._queue.shortfall(visit_id)


@in_service
def render_opened(job: Job, visit_id: int) -> str | None:
    """Gives the reason if the source stays the default."""
    return job.one(RenderQueue).render_first(visit_id)


@in_service
def render_pages(job: Job, page_ids: list[int]) -> Iterator[RenderedVisit]:
    with _browser(job) as browser:
        for visit_id in job.archive.later_renderings.lacking(page_ids):
            if visit := renderable(job.archive, visit_id):
                yield RenderedVisit(visit.id, visit.url, browser.render(visit))


def _browser(job: Job, must_stop: Callable[[], bool] = lambda: False) -> "RenderingBrowser":
    from revoir.renderer.browser import RenderingBrowser  # Slow to import, and large.

    return RenderingBrowser(job, must_stop)
