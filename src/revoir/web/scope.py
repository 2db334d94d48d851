"""The point of view from which a document's components and links are resolved: a visit, or else a moment."""

from dataclasses import dataclass
from functools import cached_property

from revoir.model.errors import NotStoredError
from revoir.model.moments import Moment, exact_stamp, parse_moment
from revoir.model.stored import StoredVisit
from revoir.model.urls import page_url
from revoir.model.values import Request
from revoir.replay.loaded import LoadedUrls
from revoir.replay.resolver import Link, Resolution
from revoir.replay.rewrite.document import LinkState
from revoir.web.reader import Reader

SCOPE = r"{scope:\d{1,18}|at-\d{14,20}}"


@dataclass(frozen=True)
class Scope:
    reader: Reader
    moment: Moment
    visit: StoredVisit | None = None

    @classmethod
    def of_visit(cls, reader: Reader, visit: StoredVisit) -> "Scope":
        return cls(reader, Moment(visit.started), visit)

    @classmethod
    def named(cls, reader: Reader, name: str) -> "Scope":
        if name.startswith("at-"):
            return cls(reader, parse_moment(name.removeprefix("at-")))
        return cls.of_visit(reader, stored_visit(reader, int(name)))

    @property
    def name(self) -> str:
        return str(self.visit.id) if self.visit else f"at-{exact_stamp(self.moment.until)}"

    @cached_property
    def loaded(self) -> LoadedUrls:
        return LoadedUrls.of_visit(self.reader.archive, self.visit)

    def resolve(self, url: str) -> Resolution | None:
        return self.reader.resolver.follow(Request(url), self.moment, self.visit)

    def link(self, url: str) -> Link | None:
        resolver = self.reader.resolver
        if self.visit:
            return resolver.link(page_url(url), self.visit)
        if visit := resolver.page(page_url(url), self.moment):
            return Link(visit, later=False)
        first = resolver.first_visit(page_url(url))
        return Link(first, later=True) if first else None

    def link_state(self, url: str) -> LinkState:
        url = page_url(url)
        if url not in self._link_states:
            self._link_states[url] = self._find_link_state(url)
        return self._link_states[url]

    def _find_link_state(self, url: str) -> LinkState:
        if link := self.link(url):
            return LinkState.LATER if link.later else LinkState.STORED
        return LinkState.STORED if url in self.loaded else LinkState.NOT_STORED

    @cached_property
    def _link_states(self) -> dict[str, LinkState]:
        return {}


def stored_visit(reader: Reader, visit_id: int) -> StoredVisit:
    visit = reader.archive.visits.get(visit_id)
    if visit is None:
        raise NotStoredError("The archive holds no such visit.")
    return visit
