"""Where in the archive a tab stands, and what answers its requests from there. Knows nothing of browsers.

A place has a fence, which every place that is reached from it keeps. Nothing outside the fence is answered or led to.
"""

import posixpath
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from urllib.parse import urlsplit

from revoir.archive.archive import Archive
from revoir.archive.read.fenced import behind, fence_around
from revoir.archive.read.stored_urls import stored_urls
from revoir.archive.starts import StartingStorage
from revoir.model.addresses.urls import absolute, page_url, without_fragment
from revoir.model.addresses.volatile import stable_key
from revoir.model.http.fence import Fence
from revoir.model.moments import BEGINNING, Moment
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.values import Kind, Request
from revoir.replay.resolver import Match, Resolution, Resolver

_ROUTES = 200
_CHANGING = ("POST", "PUT", "PATCH", "DELETE")


class ArchivePlace:
    """One loaded document of a visit, as of a moment. Its methods wait for the archive."""

    def __init__(
        self, archive: Archive, visit: StoredVisit, moment: Moment | None = None, fence: Fence | None = None
    ) -> None:
        self.visit = visit
        self.moment = moment or Moment(visit.started)
        self.fence = fence or fence_around(archive, visit)
        self.resolver = Resolver(behind(self.fence, archive))
        self.environment = archive.starts.environment(visit.id)
        self._archive = archive
        self._asked: Counter[tuple[str, str]] = Counter()
        self._counting = threading.Lock()
        self._opened = visit
        self._changed_at = BEGINNING  # When the latest change that the page has sent again was first sent.

    @cached_property
    def source(self) -> StoredExchange | None:
        source = self.resolver.source(self._opened)
        return source if source and self.admits(source) else None

    def storage(self) -> StartingStorage:
        """What its document found, at whichever route that was loaded. It is never imported."""
        found = (self._archive.starts.storage(visit.id) for visit in self._routes if not self.fence.is_imported)
        return next((one for one in found if one.items or one.is_whole), StartingStorage())

    def admits(self, exchange: StoredExchange) -> bool:
        return self.fence.admits(exchange, self._archive.exchanges.arrivals(exchange.id))

    def is_at(self, url: str) -> bool:
        return without_fragment(self.visit.url) in stored_urls(self._archive, without_fragment(url))

    def reloaded(self) -> "ArchivePlace":
        return ArchivePlace(self._archive, self.visit, self.moment, self.fence)

    def count(self, request: Request) -> int:
        """How many requests like this one came before it. Call it in the order of the requests."""
        key = (request.method, stable_key(request.url, Kind.API))
        with self._counting:
            self._asked[key] += 1
            return self._asked[key] - 1

    def resolve(self, request: Request, nth: int) -> Resolution | None:
        found = self._in_document(request, nth)
        if found is None and (url := self._beside_source(request.url)):
            found = self._in_document(replace(request, url=url), nth)
            return replace(found, match=Match.INEXACT) if found else None
        if not found or found.borrowed or found.exchange.kind is not Kind.API:
            return found
        if request.method in _CHANGING:
            self._changed_at = max(self._changed_at, found.exchange.seen)
            return found
        return self._since_last_change(request, nth, found)

    def _since_last_change(self, request: Request, nth: int, found: Resolution) -> Resolution:
        """An app polls more or less often than it did then. A list from before it made an item would undo that."""
        while found.exchange.seen < self._changed_at:
            following = self._in_document(request, nth := nth + 1)
            if not following or following.borrowed or following.exchange.seen <= found.exchange.seen:
                break
            found = following
            self.count(request)
        return found

    def socket_parts(self) -> list[StoredExchange]:
        """Those of its own document, on any route. None is ever borrowed."""
        parts = (
            one.exchange for visit in self._routes for one in self._archive.visits.components(visit.id, Kind.SOCKET)
        )
        return list(filter(self.admits, parts))

    def route_to(self, url: str) -> None:
        """The app changed its address. The next visit to that route, or else the last one before, takes over."""
        urls = stored_urls(self._archive, page_url(url))
        if self.visit.url not in urls and (visits := [visit for visit in self._routes if visit.url in urls]):
            self.visit = next((visit for visit in visits if visit.started > self.visit.started), visits[-1])

    def link(self, url: str) -> "ArchivePlace | None":
        for spelling in dict.fromkeys((url, without_fragment(url))):
            if (link := self.resolver.link(spelling, self.visit, self.moment)) and (visit := self._inside(link.visit)):
                return self._moved_to(visit)
        return None

    def why_missing(self, url: str) -> str:
        """The page's scripts may read this, so an imported one does not learn what else the archive holds."""
        if self.fence.is_imported:
            return "Not among what was imported with this page. Imported pages are kept from the rest of the archive."
        if Resolver(self._archive).first_visit(without_fragment(url)):
            return "Stored only from an import, which runs in a window of its own. Open it from the viewer."
        return "Not stored."

    def _inside(self, linked: StoredVisit) -> StoredVisit | None:
        """That visit, or else the nearest copy of its page that is inside the fence."""
        if self._may_enter(linked):
            return linked
        copies = (visit for visit in self._archive.visits.of_page(linked.page_id) if visit.is_copy)
        until = self.moment.until
        nearest = sorted(copies, key=lambda visit: (visit.started > until, abs(visit.started - until)))
        return next(filter(self._may_enter, nearest), None)

    def _may_enter(self, visit: StoredVisit) -> bool:
        if fence_around(self._archive, visit).is_imported != self.fence.is_imported:
            return False
        source = self.resolver.source(visit)
        return self.admits(source) if source else not self.fence.is_imported

    def submit(self, request: Request) -> "tuple[ArchivePlace, Resolution] | None":
        """The visit that sending this form led to, and the form's answer."""
        answers = [
            (visit, found)
            for visit in (*self._archive.visits.led_to(self.visit), self.visit)
            if self._may_enter(visit)
            and (found := self.resolver.resolve(request, self.moment, visit, 0))
            and not found.borrowed
        ]
        if not answers:
            return None
        visit, found = min(answers, key=lambda answer: answer[1].match is Match.BY_ORDER)
        return self._moved_to(visit), found

    def _moved_to(self, visit: StoredVisit) -> "ArchivePlace":
        moment = self.moment if visit.started <= self.moment.until else None
        return ArchivePlace(self._archive, visit, moment, self.fence)

    def _in_document(self, request: Request, nth: int) -> Resolution | None:
        """An app often asks for a route's data before it changes its address, so the other routes count as its own."""
        visit = self.visit
        best = self.resolver.resolve(request, self.moment, visit, nth)
        others = sorted(self._routes, key=lambda other: other.started < visit.started)
        for other in (other for other in others if other.id != visit.id):
            if _fit(best) == 0:
                break
            best = min(best, self.resolver.resolve(request, self.moment, other, nth), key=_fit)
        # Another route may have borrowed from after this tab's moment.
        is_later = best and best.borrowed and best.exchange.seen > max(visit.started, self.moment.until)
        return None if is_later else best

    @cached_property
    def _routes(self) -> list[StoredVisit]:
        """The visits that were made in this same document, oldest first."""
        return sorted(islice(self._connected(), _ROUTES), key=lambda visit: visit.started)

    def _connected(self) -> Iterator[StoredVisit]:
        visits, waiting, met = self._archive.visits, [self._opened], {self._opened.id}
        while waiting:
            yield (visit := waiting.pop(0))
            for near in (visits.get(visit.led_by) if visit.led_by else None, *visits.led_to(visit)):
                if near and near.id not in met and self.source and visits.source(near.id) == self.source:
                    met.add(near.id)
                    waiting += [near] if self._may_enter(near) else []

    def _beside_source(self, url: str) -> str | None:
        """What a relative URL meant in the source, if the source is now shown at a route in another folder."""
        asked, route = urlsplit(url), urlsplit(self._opened.url)
        if not self.source or asked.netloc != route.netloc:
            return None
        relative = posixpath.relpath(asked.path or "/", posixpath.dirname(route.path))
        meant = absolute(self.source.url, f"./{relative}?{asked.query}".removesuffix("?"))
        is_moved = posixpath.dirname(route.path) != posixpath.dirname(urlsplit(self.source.url).path)
        return meant if is_moved else None


def _fit(found: Resolution | None) -> int:
    """Lower is better."""
    if found is None:
        return 3
    return 2 if found.borrowed else int(found.match is Match.BY_ORDER)
