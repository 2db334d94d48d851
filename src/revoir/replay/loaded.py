"""Which URLs a visit loaded."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from revoir.archive.archive import Archive
from revoir.model.stored import StoredVisit

if TYPE_CHECKING:
    from revoir.model.redaction.secrets import Secrets


@dataclass(frozen=True, slots=True)
class LoadedUrls:
    """The URLs that a visit loaded. They were stored without their secrets, which the page's markup still has."""

    urls: frozenset[str]
    secrets: "Secrets"

    @classmethod
    def of_visit(cls, archive: Archive, visit: StoredVisit | None) -> "LoadedUrls":
        return cls(frozenset(archive.visits.loaded_urls(visit.id) if visit else ()), archive.secrets)

    def __contains__(self, url: object) -> bool:
        return url in self.urls or not self.urls.isdisjoint(self.secrets.stored_forms(str(url)))
