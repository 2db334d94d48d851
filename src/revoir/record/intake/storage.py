"""From a page's storage to rows: the limit, the privacy filter, and then the loss of all that could be a token."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from revoir.archive.archive import Archive
from revoir.home.settings import Settings
from revoir.model import limits
from revoir.model.addresses.urls import absolute
from revoir.model.redaction.opaque import without_opaque, without_opaque_in_key
from revoir.model.storage import StorageFound, StorageItem, StorageWritten
from revoir.model.values import Visit
from revoir.record.intake.writes import Write
from revoir.record.privacy.filter import PrivacyFilter


class StorageWrites:
    def __init__(self, archive: Archive, privacy: PrivacyFilter) -> None:
        self._starts, self._stand_in, self._privacy = archive.starts, archive.secrets.stand_ins.of, privacy

    def write(self, seen: StorageFound | StorageWritten, visit: Visit, settings: Settings) -> Write | None:
        """All pages of an origin share its storage, so none is kept where some of them are excluded."""
        if any(replace(scope, path="").covers(visit.url) for scope in settings.exclusions):
            return None
        origin = absolute(visit.url, "/") or ""
        items = [cleaned for item in _within_limit(seen.items) if (cleaned := self._cleaned(item, visit.url))]
        if isinstance(seen, StorageWritten):
            return Write(lambda *_: self._starts.note_writes(visit.uid, origin, items, seen.since, seen.until))
        return Write(lambda *_: self._starts.keep_found(visit.uid, origin, items, is_all=len(items) == len(seen.items)))

    def _cleaned(self, item: StorageItem, url: str) -> StorageItem | None:
        try:
            cleaned = self._without_secrets(item, url)
            if item.previous is not None and item.builds_on_previous:
                return replace(cleaned, previous=self._without_secrets(replace(item, value=item.previous), url).value)
        except ValueError:  # A secret ended inside an escape.
            return None
        return cleaned

    def _without_secrets(self, item: StorageItem, url: str) -> StorageItem:
        item = StorageItem.from_text(item.area, self._privacy.text(item.text, url))
        value = without_opaque(item.value, self._stand_in, item.key)
        return replace(item, key=without_opaque_in_key(item.key, self._stand_in), value=value)


def _within_limit(items: Sequence[StorageItem]) -> list[StorageItem]:
    """The largest are left out."""
    smallest = sorted(items, key=lambda item: len(item.value))[: limits.STORAGE_KEYS]
    sizes = accumulate(len(item.key) + len(item.value) for item in smallest)
    return [item for item, size in zip(smallest, sizes, strict=True) if size <= limits.STORAGE_CHARACTERS]
