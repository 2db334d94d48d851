"""The one way out: (request, moment, visit if known) → exchange, and how it matched.

In order: the visit's own exchanges (exact, equivalent, by order, differing in volatile values), then the URL's time
line up to the moment. Nothing later than the moment is returned. A failure, an empty answer or a sign-in wall never
hides an earlier good copy; `archive.outcomes` says which is which.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import chain

from revoir.archive.archive import Archive
from revoir.archive.read.exchanges import StoredUrl
from revoir.archive.read.failures import VisitFailure, failures
from revoir.archive.read.stored_urls import stored_urls
from revoir.model import limits
from revoir.model.addresses.playback import file_key, query_range
from revoir.model.addresses.urls import absolute, lookup_key, page_url, without_fragment
from revoir.model.addresses.volatile import stable_key
from revoir.model.errors import NotStoredError
from revoir.model.gaps import is_abort, is_only_doubt, lacks_content
from revoir.model.http.headers import Headers, header
from revoir.model.moments import LATEST, Moment
from revoir.model.stored import Page, StoredExchange, StoredRendering, StoredVisit, failure_cause
from revoir.model.values import DroppedText, Kind, Request, Via
from revoir.replay.content import Content, content_in_range, content_of
from revoir.replay.states import state_at, tab_at
from revoir.replay.variants import best_variant
from revoir.replay.video.values import is_for_player, ranged_by_query

_CANDIDATES = 500


class Match(StrEnum):
    EXACT = "exact"
    EQUIVALENT = "equivalent"  # Another spelling of the URL.
    INEXACT = "inexact"  # Other volatile values, or other headers that the answer depends on.
    BY_ORDER = "by order"  # Another request body, at the same place in the visit.


@dataclass(frozen=True, slots=True)
class Resolution:
    """`borrowed` means that the visit was known and the exchange is from another time.

    If the query asks for a range that was fetched in other pieces, `joined` has the answer, and the exchange is one.
    """

    exchange: StoredExchange
    match: Match
    borrowed: bool = False
    joined: Content | None = None


@dataclass(frozen=True, slots=True)
class Link:
    visit: StoredVisit
    later: bool


@dataclass(frozen=True, slots=True)
class _Asked:
    """A request as the privacy filter would have stored it."""

    urls: list[str]  # Usually one.
    method: str
    headers: Headers
    digest: bytes | None
    spellings: list[StoredUrl]


class Resolver:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive

    def resolve(
        self, request: Request, moment: Moment, visit: StoredVisit | None = None, nth: int | None = None
    ) -> Resolution | None:
        """`nth` counts the earlier requests with this method and URL in a replay. Without it, the latest wins."""
        asked = self._asked(request)
        if (found := self._resolve(asked, moment, visit, nth)) or not request.body:
            return found
        # It may be a sign-in, of which only the names of the fields were digested.
        found = self._resolve(replace(asked, digest=self.archive.secrets.names_digest(request)), moment, visit, nth)
        return found and replace(found, match=Match.INEXACT)

    def _resolve(self, asked: _Asked, moment: Moment, visit: StoredVisit | None, nth: int | None) -> Resolution | None:
        if visit is None:
            return self._on_time_line(asked, moment)
        own = self._own(asked, visit, nth)
        # A request that failed then is shown failing. One whose answer was not kept may borrow.
        if own and (_has_answer(own.exchange) or (own.exchange.status is None and not is_abort(own.exchange.error))):
            return replace(own, borrowed=_was_carried_over(own.exchange, visit))
        other = self._on_time_line(asked, Moment(visit.started)) or self._on_time_line(asked, moment)
        if other and _has_answer(other.exchange):
            return replace(other, borrowed=True)
        return own

    def follow(self, request: Request, moment: Moment, visit: StoredVisit | None = None) -> Resolution | None:
        """As `resolve`, at the end of any stored redirects. The result carries the worst match on the way."""
        match, borrowed = Match.EXACT, False
        for _ in range(limits.REDIRECTS):
            if not (found := self.resolve(request, moment, visit)):
                return None
            match, borrowed = match if found.match is Match.EXACT else found.match, borrowed or found.borrowed
            if not (target := redirect_target(found.exchange)):
                return replace(found, match=match, borrowed=borrowed)
            request = Request(target, headers=request.headers)
        return None

    def content(self, resolution: Resolution) -> Content | None:
        return resolution.joined or content_of(self.archive, resolution.exchange)

    def later_gap(self, found: StoredExchange, moment: Moment) -> StoredExchange | None:
        """The failed or unkept attempt, if any, that the time line passed over to reach this answer."""
        return self.archive.exchanges.gap_after(found, moment.until)

    def exchange(self, exchange_id: int) -> StoredExchange | None:
        return self.archive.exchanges.get(exchange_id)

    def first_exchange(self, url: str) -> StoredExchange | None:
        return self.archive.exchanges.first(stored_urls(self.archive, without_fragment(url))[-1])

    def _asked(self, request: Request) -> _Asked:
        secrets = self.archive.secrets
        urls = stored_urls(self.archive, without_fragment(request.url))
        method = "GET" if request.method == "HEAD" else request.method
        spellings = [one for url in urls for one in self.archive.exchanges.spellings(url)]
        return _Asked(urls, method, secrets.headers(request.headers), secrets.request_digest(request), spellings)

    def _by_spelling(
        self, asked: _Asked, answers: Callable[[int], Iterable[StoredExchange]]
    ) -> Iterator[tuple[Iterable[StoredExchange], Match]]:
        for spelling in asked.spellings:
            if spelling.url in asked.urls:
                yield answers(spelling.id), Match.EXACT
        others = (
            answer for spelling in asked.spellings if spelling.url not in asked.urls for answer in answers(spelling.id)
        )
        # Another spelling's redirect may point back at this one.
        yield sorted((one for one in others if not _respells(one)), key=lambda one: -one.seen), Match.EQUIVALENT

    def _on_time_line(self, asked: _Asked, moment: Moment) -> Resolution | None:
        exchanges = self.archive.exchanges

        def answers(url_id: int, good_only: bool = False) -> Iterator[StoredExchange]:
            return exchanges.time_line(url_id, asked.method, asked.digest, moment, _CANDIDATES, good_only=good_only)

        def good_answers(url_id: int) -> Iterator[StoredExchange]:
            return (one for one in answers(url_id, good_only=True) if not exchanges.leaves_to_sign_in(one))

        def possibly_cut(url_id: int) -> Iterator[StoredExchange]:
            return (one for one in answers(url_id) if is_only_doubt(one.error))

        for preferred in (good_answers, possibly_cut):
            for candidates, match in self._by_spelling(asked, preferred):
                if best := best_variant(asked.headers, candidates):
                    return Resolution(best[0], match if best[1] else Match.INEXACT)
        gap = None
        for candidates, match in self._by_spelling(asked, answers):
            found = _choose(asked, candidates, match)
            if found and _has_answer(found.exchange):
                return found
            gap = gap or found
        return gap

    def _own(self, asked: _Asked, visit: StoredVisit, nth: int | None) -> Resolution | None:
        exchanges = self.archive.exchanges
        for candidates, match in self._by_spelling(asked, lambda url_id: exchanges.own(visit.id, url_id)):
            if found := _choose_own(asked, sorted(candidates, key=lambda one: one.seen), match, nth):
                return found
        if "?" not in asked.urls[0]:
            return None
        others = exchanges.own_with_any_query(visit.id, asked.urls[0])
        alike = [
            other
            for other in others
            if other.kind is not Kind.DOCUMENT
            and stable_key(other.url, other.kind) == stable_key(asked.urls[0], other.kind)
        ]
        return _choose_own(asked, alike, Match.INEXACT, nth) or self._for_a_player(asked, others, nth)

    def _for_a_player(self, asked: _Asked, others: list[StoredExchange], nth: int | None) -> Resolution | None:
        """Each playback has an id of its own, and sizes its pieces by the bandwidth that it finds."""
        key, wanted = file_key(asked.urls[0]), query_range(asked.urls[0])
        same_file = [one for one in others if one.method == asked.method and file_key(one.url) == key]
        if not wanted:
            whole = [one for one in same_file if is_for_player(one) and not query_range(one.url)]
            return _choose_own(asked, whole, Match.INEXACT, nth)
        if not (ranged := ranged_by_query([one for one in same_file if one.request_digest == asked.digest])):
            return None
        _, nearest = min(ranged, key=lambda one: (bool(one[1].error), abs(one[0] - wanted.start)))
        return Resolution(nearest, Match.INEXACT, joined=content_in_range(self.archive, wanted, ranged))

    def page(self, url: str, moment: Moment) -> StoredVisit | None:
        """The visit to show for a URL as of a moment, at the end of any stored redirects.

        A visit with no content is the answer only for a page that was never stored, so it hides nothing.
        """
        if (visit := self._stored_page(url, moment)) or self.first_visit(url):
            return visit
        visits = (self.archive.visits.without_content(page.id, moment) for page in chain(*self._pages(url)))
        return next(filter(None, visits), None)

    def _stored_page(self, url: str, moment: Moment) -> StoredVisit | None:
        for _ in range(limits.REDIRECTS):
            visit = self._visit_as_of(url, moment)
            found = self._on_time_line(self._asked(Request(url)), moment)
            target = redirect_target(found.exchange) if found else None
            if not found or not target:
                return visit
            redirect = found.exchange
            if visit and (visit.is_copy, visit.started) >= (self.archive.exchanges.is_good(redirect), redirect.seen):
                return visit
            # The redirect's own visit began with it, or a moment after it.
            if led_to := self.archive.visits.redirected_by(redirect.id):
                return max(filter(None, (led_to, self._visit_as_of(led_to.url, moment))), key=_merit)
            if visit:
                return visit
            url = target
        return None

    def visit(self, visit_id: int) -> StoredVisit:
        if not (visit := self.archive.visits.get(visit_id)):
            raise NotStoredError("The archive holds no such visit.")
        return visit

    def first_visit(self, url: str) -> StoredVisit | None:
        """Its first copy; failing that, its first attempt."""
        pages = list(chain(*self._pages(url)))
        for copies_only in (True, False):
            visits = (self.archive.visits.first(page.id, copies_only=copies_only) for page in pages)
            if first := min(filter(None, visits), key=lambda visit: visit.started, default=None):
                return first
        exchange = self.first_exchange(url)
        return self.archive.visits.redirected_by(exchange.id) if exchange and exchange.is_redirect else None

    def later_failure(self, visit: StoredVisit, moment: Moment = LATEST) -> VisitFailure | None:
        """The latest attempt, up to the moment, for which this copy stands in."""
        if not visit.is_copy:
            return None
        following = self.archive.visits.next_copy(visit)
        until = min(moment.until, following.started) if following else moment.until
        return next(reversed(failures(self.archive, visit.page_id, visit.started, until)), None)

    def cause_of_failure(self, visit: StoredVisit) -> str | None:
        source = None if visit.is_copy else self.source(visit)
        return failure_cause(visit.outcome, source.status, source.error) if source else None

    def _pages(self, url: str) -> tuple[list[Page], list[Page]]:
        """The page at this very URL, and those at its other spellings."""
        urls = stored_urls(self.archive, page_url(url))
        pages = [page for url in urls for page in self.archive.pages.spellings(url)]
        return [page for page in pages if page.url in urls], [page for page in pages if page.url not in urls]

    def _visit_as_of(self, url: str, moment: Moment) -> StoredVisit | None:
        groups, as_of = self._pages(url), self.archive.visits.as_of
        for pages, copies_only in (*((pages, True) for pages in groups), (list(chain(*groups)), False)):
            visits = (as_of(page.id, moment, copies_only=copies_only) for page in pages)
            if best := max(filter(None, visits), key=_merit, default=None):
                return tab_at(self.archive.visits, best, moment)
        return None

    def link(self, url: str, from_visit: StoredVisit, moment: Moment | None = None) -> Link | None:
        """The copy that the link led to; else its target as of the moment; else the first later one."""
        if not (first := self.first_visit(url)):
            return None
        for followed in self.archive.visits.led_to(from_visit):
            if followed.is_copy and lookup_key(followed.url) == lookup_key(first.url):
                return Link(followed, later=False)
        return self.link_as_of(url, moment or Moment(from_visit.started))

    def link_as_of(self, url: str, moment: Moment) -> Link | None:
        """A copy from later is of more use than an error from then."""
        visit = self.page(url, moment)
        if visit and visit.is_copy:
            return Link(visit, later=False)
        first = self.first_visit(url)
        best = first if first and first.is_copy else self.page(url, LATEST) or first
        return Link(best, later=best != visit) if best else None

    def rendering(self, visit: StoredVisit, moment: Moment = LATEST) -> StoredRendering | None:
        """The state that was on the screen at the moment. None if the visit has none that early."""
        return state_at(self.archive.visits.states, visit, moment)

    def best_rendering(self, visit: StoredVisit, moment: Moment = LATEST) -> StoredRendering | None:
        """For showing a page, never for judging what was seen: failing a state, a sound one that was made later."""
        if state := self.rendering(visit, moment):
            return state
        later = self.archive.later_renderings.of(visit.id)
        return later if later and not later.shortfall else None

    def dropped_text(self, visit: StoredVisit) -> list[DroppedText]:
        return self.archive.visits.dropped_text(visit.id)

    def source(self, visit: StoredVisit) -> StoredExchange | None:
        return self.archive.visits.source(visit.id)


def redirect_target(exchange: StoredExchange) -> str | None:
    return absolute(exchange.url, header(exchange.headers, "location") or "") if exchange.is_redirect else None


def _merit(visit: StoredVisit) -> tuple[int, int]:
    return 0 if visit.is_copy else -visit.outcome.rank, visit.started


def _respells(exchange: StoredExchange) -> bool:
    target = redirect_target(exchange)
    return target is not None and lookup_key(without_fragment(target)) == lookup_key(exchange.url)


def _has_answer(exchange: StoredExchange) -> bool:
    is_usable_part = exchange.body is not None and (exchange.status == 206 or exchange.kind is Kind.MEDIA)
    return not lacks_content(exchange.error) or is_usable_part


def _was_carried_over(exchange: StoredExchange, visit: StoredVisit) -> bool:
    """From an earlier visit, because the proxy's client did not ask for it."""
    return visit.via is Via.PROXY and exchange.seen < visit.started and exchange.kind is not Kind.DOCUMENT


def _choose(asked: _Asked, latest_first: Iterable[StoredExchange], match: Match) -> Resolution | None:
    gaps: list[StoredExchange] = []

    def answers() -> Iterator[StoredExchange]:
        for candidate in latest_first:
            if _has_answer(candidate):
                yield candidate
            else:
                gaps.append(candidate)

    if best := best_variant(asked.headers, answers()):
        return Resolution(best[0], match if best[1] else Match.INEXACT)
    return Resolution(gaps[0], match) if gaps else None


def _choose_own(asked: _Asked, in_order: list[StoredExchange], match: Match, nth: int | None) -> Resolution | None:
    in_order = [one for one in in_order if one.method == asked.method]
    same = [one for one in in_order if one.request_digest == asked.digest]
    if not same:
        return Resolution(in_order[nth], Match.BY_ORDER) if nth is not None and nth < len(in_order) else None
    if nth is not None:
        # Each repeat gets the next answer, and the last from then on.
        last = in_order[min(nth, len(in_order) - 1)]
        reached = [one for one in same if (one.seen, one.id) <= (last.seen, last.id)] or same[:1]
        if (found := _choose(asked, reversed(reached), match)) and _has_answer(found.exchange) and found.match is match:
            return found
    return _choose(asked, reversed(same), match)
