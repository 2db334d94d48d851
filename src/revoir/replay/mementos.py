"""The times under which a URL can be asked for, by either clock."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from revoir.archive.read.stored_urls import stored_urls
from revoir.archive.read.url_index import UrlSummary
from revoir.model.addresses.urls import EVERY_KEY, UrlExtent, key_ranges, page_url, without_fragment
from revoir.model.moments import BEGINNING, END, SECOND, Clock, Moment, exact_stamp
from revoir.model.stored import Memento, StoredExchange, StoredRendering, StoredVisit
from revoir.replay.resolver import Resolver
from revoir.replay.states import time_of

_REDIRECT_FOLLOWED_WITHIN = 60 * SECOND


@dataclass(frozen=True, slots=True)
class Mementos:
    """`url` is as the archive would hold it: with no anchor and no secrets."""

    resolver: Resolver
    url: str
    clock: Clock

    @classmethod
    def of(cls, resolver: Resolver, url: str, clock: Clock) -> Self:
        return cls(resolver, page_url(stored_urls(resolver.archive, url)[0]), clock)

    def between(self, *, since: int = BEGINNING, until: int = END, descending: bool = False) -> Iterator[Memento]:
        index, within = self.resolver.archive.index, Moment(until, since, self.clock)
        return index.mementos(self.url, within, descending=descending, with_states=True, with_failures=False)

    def first(self) -> Memento | None:
        return next(self.between(), None)

    def as_of(self, time: int) -> Memento | None:
        return next(self.between(until=time, descending=True), None)

    def after(self, memento: Memento) -> Memento | None:
        return next(self.between(since=memento.time + 1), None)

    def landmarks(self, chosen: Memento) -> dict[Memento, list[str]]:
        """It and those around it, each with its relations."""
        named = {
            "first": self.first(),
            "prev": self.as_of(chosen.time - 1),
            "next": self.after(chosen),
            "last": self.as_of(END),
        }
        relations: dict[Memento, list[str]] = {chosen: []}
        for name, memento in named.items():
            if memento:
                relations.setdefault(memento, []).append(name)
        return relations

    def attempts(self, within: Moment) -> Iterator[Memento]:
        """The latest first, with the failed ones, and without a visit's later states."""
        return self.resolver.archive.index.mementos(self.url, within, descending=True)

    def summary(self, within: Moment | None = None) -> UrlSummary | None:
        return self.resolver.archive.index.summary(self.url, within or Moment(END, clock=self.clock))


def urls_under(resolver: Resolver, prefix: str, within: Moment) -> Iterator[UrlSummary]:
    return resolver.archive.index.summaries(key_ranges(prefix, UrlExtent.PREFIX)[0] if prefix else EVERY_KEY, within)


def first_time(resolver: Resolver, url: str, clock: Clock) -> int | None:
    if clock is Clock.PUBLISHED:
        first = next(
            resolver.archive.index.mementos(Mementos.of(resolver, url, clock).url, Moment(END, clock=clock)), None
        )
        return first.time if first else None
    if visit := resolver.first_visit(url):
        source = resolver.source(visit)
        return max(visit.started, source.seen) if source else visit.started
    exchange = None if "#" in page_url(url) else resolver.first_exchange(url)
    return exchange.seen if exchange else None


def visit_time(resolver: Resolver, visit: StoredVisit, state: StoredRendering | None, clock: Clock) -> int:
    if clock is Clock.SEEN:
        return time_of(resolver.archive.visits.states, visit, state)
    source = resolver.source(visit)
    return source.published if source else visit.started


def moment_after_redirect(resolver: Resolver, redirect: StoredExchange, target: str, moment: Moment) -> str | None:
    """A redirect's target is seen just after it. A moment between the two still leads to where the redirect led."""
    if moment.clock is not Clock.SEEN:
        return None
    soon = Moment(redirect.seen + _REDIRECT_FOLLOWED_WITHIN, redirect.seen)
    url = stored_urls(resolver.archive, without_fragment(target))[0]
    entries = resolver.archive.index.entries(key_ranges(url, UrlExtent.EXACT), soon)
    followed = next((entry for entry in entries if entry.exchange.url == url), None)
    return exact_stamp(followed.time) if followed and followed.time > moment.until else None
