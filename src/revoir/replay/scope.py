"""The point of view from which a document's components and links are resolved: a visit, or else a moment."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from revoir.archive.archive import Archive
from revoir.archive.read.stored_urls import stored_urls
from revoir.model import limits
from revoir.model.addresses.urls import lookup_key, page_url, without_fragment
from revoir.model.errors import LimitError
from revoir.model.gaps import is_fetched_later
from revoir.model.moments import Moment, exact_stamp
from revoir.model.moments.parsing import parse_moment
from revoir.model.stored import StoredBody, StoredRendering, StoredVisit
from revoir.model.values import Kind, Request
from revoir.replay.resolver import Link, Resolution, Resolver
from revoir.replay.rewrite.document import LinkState

if TYPE_CHECKING:
    from revoir.model.redaction.secrets import Secrets

_NOT_HELD = (None, False)


@dataclass(frozen=True, slots=True)
class LoadedUrls:
    """The URLs that a visit loaded. They were stored without their secrets, which the page's markup still has."""

    urls: frozenset[str]
    secrets: "Secrets"

    @classmethod
    def of_visit(cls, archive: Archive, visit: StoredVisit | None) -> "LoadedUrls":
        return cls(frozenset(archive.visits.loaded_urls(visit.id) if visit else ()), archive.secrets)

    @classmethod
    def fetched_later(cls, archive: Archive, visit: StoredVisit | None) -> "LoadedUrls":
        images = (one.exchange for one in archive.visits.components(visit.id, Kind.IMAGE)) if visit else ()
        return cls(frozenset(one.url for one in images if is_fetched_later(one.error)), archive.secrets)

    def __iter__(self) -> Iterator[str]:
        return iter(self.urls)

    def __len__(self) -> int:
        return len(self.urls)

    def __contains__(self, url: object) -> bool:
        return url in self.urls or not self.urls.isdisjoint(self.secrets.stored_forms(str(url)))


@dataclass(frozen=True)
class ReplayScope:
    resolver: Resolver
    moment: Moment
    visit: StoredVisit | None = None

    @classmethod
    def of_visit(cls, resolver: Resolver, visit: StoredVisit) -> "ReplayScope":
        return cls(resolver, Moment(visit.started), visit)

    @classmethod
    def named(cls, resolver: Resolver, name: str) -> "ReplayScope":
        if name.startswith("at-"):
            return cls(resolver, parse_moment(name.removeprefix("at-")))
        return cls.of_visit(resolver, resolver.visit(int(name)))

    @property
    def name(self) -> str:
        return str(self.visit.id) if self.visit else f"at-{exact_stamp(self.moment.until)}"

    @property
    def archive(self) -> Archive:
        return self.resolver.archive

    @cached_property
    def loaded(self) -> LoadedUrls:
        return LoadedUrls.of_visit(self.archive, self.visit)

    @cached_property
    def fetched_later(self) -> LoadedUrls:
        return LoadedUrls.fetched_later(self.archive, self.visit)

    def read(self, body: StoredBody) -> bytes:
        """For parsing, which has a limit."""
        if body.size > limits.PARSED_BYTES:
            raise LimitError(f"This is over the viewer's limit of {limits.PARSED_BYTES // limits.MIB} MiB.")
        return self.archive.bodies.read(body.id)

    def rendering(self, rendering_id: int | None) -> StoredRendering | None:
        """The visit's rendering with this id, or else the one to show."""
        assert self.visit
        named = self.archive.visits.states.get(self.visit.id, rendering_id) if rendering_id else None
        return named or self.resolver.best_rendering(self.visit)

    def resolve(self, url: str) -> Resolution | None:
        return self.resolver.follow(Request(url), self.moment, self.visit)

    def link(self, url: str) -> Link | None:
        if self.visit:
            return self.resolver.link(page_url(url), self.visit)
        return self.resolver.link_as_of(page_url(url), self.moment)

    def link_states(self, urls: Collection[str]) -> dict[str, LinkState]:
        """What `link` would find for each page, from one query. Only one that may redirect is looked into further."""
        archive = self.archive
        stored = [stored_urls(archive, url)[-1] if "=" in url else archive.secrets.url(url) for url in urls]
        keys = [lookup_key(page_url(url)) for url in stored]
        documents = [without_fragment(key) for key in keys if "#" in key]
        held = archive.visits.first_visits(keys + documents, self.moment.until)
        return {
            url: self._link_state(as_stored, key, held) for url, as_stored, key in zip(urls, stored, keys, strict=True)
        }

    def _link_state(self, url: str, key: str, held: dict[str, tuple[int | None, bool]]) -> LinkState:
        first, has_redirected = held.get(key, _NOT_HELD)
        if first is not None and first <= self.moment.until:
            return LinkState.STORED
        # A route's document may also have redirected after its own first visit.
        may_redirect = without_fragment(key) in held if "#" in key else has_redirected
        if may_redirect and (link := self.link(url)) and link.visit.is_copy:
            return LinkState.LATER if link.later else LinkState.STORED
        if first is not None:
            return LinkState.STORED if key in self._followed else LinkState.LATER
        return LinkState.STORED if url in self.loaded.urls else LinkState.NOT_STORED

    @cached_property
    def _followed(self) -> set[str]:
        """The look-up keys of the pages that the visit led to."""
        led_to = self.archive.visits.led_to(self.visit) if self.visit else []
        return {lookup_key(visit.url) for visit in led_to if visit.is_copy}
