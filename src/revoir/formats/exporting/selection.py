"""Which pages and visits an export holds."""

from array import array
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from revoir.archive.archive import Archive
from revoir.archive.read import selections
from revoir.archive.read.exchanges import REFERRERS
from revoir.model.gaps import is_withheld
from revoir.model.http.sharing import has_credential, is_anonymous, was_seen
from revoir.model.moments import LATEST, Moment
from revoir.model.packed import IdSet
from revoir.model.query.filters import EVERYTHING, Filter
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.values import Kind, Via

# Told how many steps are done, and how many there are. It may raise to stop the export.
ExportProgress = Callable[[int, int], None]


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
        found = selections.visits_and_pages(archive, self.where, self.page_ids, self.during)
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

    def visits(self, progress: ExportProgress = lambda done, total: None) -> Iterator[StoredVisit]:
        """Oldest first, without those deleted meanwhile."""
        for done, visit_id in enumerate(self.visit_ids):
            progress(done, len(self.visit_ids))
            if visit := self.archive.visits.get(visit_id):
                yield visit
        progress(len(self.visit_ids), len(self.visit_ids))

    def loose_exchanges(self) -> Iterator[StoredExchange]:
        """Those of no visit. Nothing says which page they concern, so only a whole export has them."""
        return selections.loose_exchanges(self.archive) if self.is_whole else iter(())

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
        named = selections.pages_of_referrer(self._chosen.archive, referrer)
        return bool(named) and not any(page_id in self._pages for page_id in named)


_REMEMBERED = 4096


class SignedIn:
    """Which stored pages may show what only their visitor could see."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._document = lru_cache(_REMEMBERED)(self._judge_document)
        self._is_public_copy = lru_cache(_REMEMBERED)(self._was_sent_to_a_stranger)

    def page(self, page_id: int) -> bool:
        """Any visit counts. One with no source, as from a history file, has a title that nothing vouches for."""
        sources = selections.sources_of(self._archive, page_id)
        return any(self._document(source_id, via) if source_id else not was_seen((), via) for source_id, via in sources)

    def _judge_document(self, source_id: int, via: Via) -> bool:
        """The routes of a single-page app are judged together, since one may show what another fetched."""
        return any(
            self._exchange(exchange, via, is_source=exchange.id == source_id)
            for exchange in selections.content_of_document(self._archive, source_id)
        )

    def _exchange(self, exchange: StoredExchange, via: Via, *, is_source: bool) -> bool:
        headers = exchange.request_headers
        # The answer to a sign-in form is private before any cookie has been sent.
        if has_credential(exchange.url, headers) or (exchange.kind is Kind.DOCUMENT and exchange.method != "GET"):
            return True
        if was_seen(headers, via):
            return False
        if not headers:
            return is_source or exchange.body is not None or is_withheld(exchange.error)
        if exchange.status is None or exchange.is_redirect:
            return False
        return not (exchange.body and self._is_public_copy(exchange.url, exchange.body.id))

    def _was_sent_to_a_stranger(self, url: str, body_id: int) -> bool:
        """Whether the very bytes that a cache gave had crossed the network for an anonymous request."""
        requests = selections.requests_answered_by(self._archive, url, body_id)
        return any(is_anonymous(url, headers, via) for headers, via in requests)
