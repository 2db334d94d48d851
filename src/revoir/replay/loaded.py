"""Which URLs a visit loaded."""

from dataclasses import dataclass

from revoir.archive.archive import Archive
from revoir.model.secrets import Secrets
from revoir.model.stored import StoredVisit


@dataclass(frozen=True, slots=True)
class LoadedUrls:
    """The URLs that a visit loaded. They were stored without their secrets, which the page's markup still has."""

    urls: frozenset[str]
    secrets: Secrets

    @classmethod
    def of_visit(cls, archive: Archive, visit: StoredVisit | None) -> "LoadedUrls":
        components = archive.visits.components(visit.id) if visit else []
        return cls(frozenset(one.exchange.url for one in components if not one.exchange.problem), archive.secrets)

    def __contains__(self, url: object) -> bool:
        return self.secrets.url(str(url)) in self.urls
