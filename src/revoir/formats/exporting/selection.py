"""Which pages and visits an export holds."""

from array import array
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from revoir.archive.archive import Archive
from revoir.archive.read import selections
from revoir.archive.read.referrers import REFERRERS, pages_named
from revoir.formats.exporting.signed_in import SignedIn
from revoir.model.http.signed_in import has_credential
from revoir.model.id_set import IdSet
from revoir.model.moments import LATEST, Moment
from revoir.model.query.filters import EVERYTHING, Filter
from revoir.model.stored import StoredExchange, StoredVisit

# Told how many steps are done, and how many there are. It may raise to stop the export.
ExportProgress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    """For an export that nobody watches."""


@dataclass(frozen=True, slots=True)
class Selection:
    """What was asked for. Each field narrows it, and the default is the whole archive."""

    where: Filter = EVERYTHING
    page_ids: Collection[int] | None = None
    during: Moment = LATEST
    without_signed_in: bool = False
    shown_at: Moment = LATEST  # Chooses the state, for a format that holds only one.

    def choose(self, archive: Archive) -> "Chosen":
        """Fixes the visits, so that what is recorded after the user saw the counts stays out."""
        page_ids, visit_ids, visit_count = array("q"), array("q"), 0
        met, signed_in, judge = IdSet(), IdSet(), SignedIn(archive)
        found = selections.visits_and_pages(archive.database, self.where, self.page_ids, self.during)
        for visit_id, page_id, is_visit in found:
            if is_first := page_id not in met:
                met.add(page_id)
                if judge.page(page_id):
                    signed_in.add(page_id)
            if self.without_signed_in and page_id in signed_in:
                continue
            if is_first:
                page_ids.append(page_id)
            visit_ids.append(visit_id)
            visit_count += is_visit
        return Chosen(archive, page_ids, visit_ids, visit_count, len(signed_in), self == Selection(), self.shown_at)


@dataclass(frozen=True, slots=True)
class Chosen:
    """`signed_in` counts the matching pages that count as signed in, whether or not they were left out."""

    archive: Archive
    page_ids: Sequence[int]
    visit_ids: Sequence[int]
    visit_count: int  # Without the crawls among `visit_ids`.
    signed_in: int
    is_whole: bool
    shown_at: Moment = LATEST

    def visits(self, progress: ExportProgress = no_progress) -> Iterator[StoredVisit]:
        """Oldest first, without those deleted meanwhile."""
        for done, visit_id in enumerate(self.visit_ids):
            progress(done, len(self.visit_ids))
            if visit := self.archive.visits.get(visit_id):
                yield visit
        progress(len(self.visit_ids), len(self.visit_ids))

    def loose_exchanges(self) -> Iterator[StoredExchange]:
        """Those of no visit. Nothing says which page they concern, so only a whole export has them."""
        return selections.loose_exchanges(self.archive.database) if self.is_whole else iter(())

    def holds_signed_in(self) -> bool:
        """For a selection that was not told to leave them out."""
        loose = self.loose_exchanges()
        return self.signed_in > 0 or any(has_credential(one.url, one.request_headers) for one in loose)


class RequestHeaders:
    """A selection must not tell the addresses of the pages that it leaves out."""

    def __init__(self, chosen: Chosen) -> None:
        self._chosen, self._pages = chosen, IdSet(chosen.page_ids)
        self._is_left_out = lru_cache(maxsize=1024)(self._names_only_other_pages)

    def applied_to(self, exchange: StoredExchange) -> StoredExchange:
        if self._chosen.is_whole:
            return exchange
        kept = tuple(
            (name, value)
            for name, value in exchange.request_headers
            if name.lower() not in REFERRERS or not self._is_left_out(value)
        )
        return exchange if kept == exchange.request_headers else replace(exchange, request_headers=kept)

    def _names_only_other_pages(self, referrer: str) -> bool:
        named = pages_named(self._chosen.archive.database, referrer)
        return bool(named) and not any(page_id in self._pages for page_id in named)
