"""What the archive holds of a page that is open in a browser, in brief."""

from datetime import datetime
from itertools import islice

import msgspec

from revoir.api.base import Topic
from revoir.archive.changes import Sighting
from revoir.archive.read.stored_urls import stored_urls
from revoir.changes.folding import FoldedRow, TimelineEntry, fold
from revoir.changes.timeline import compared_entries
from revoir.model.addresses.urls import page_url
from revoir.model.annotations import PageMarks
from revoir.model.moments import to_datetime
from revoir.model.stored import Page

_SECONDS_TO_COMPARE = 0.3
_EDITS = 3
_CHANGE_CHARACTERS = 160


class CopyCount(msgspec.Struct, frozen=True):
    """`has_visit`: the open visit is one of the `copies`. `was_forgotten`: it never will be."""

    copies: int
    has_visit: bool
    was_forgotten: bool


class EarlierVersion(msgspec.Struct, frozen=True):
    """Its latest copy. `added` and `removed` are the first words that changed since the version before."""

    visit: int
    at: datetime
    added: str
    removed: str


class LastRead(msgspec.Struct, frozen=True):
    """`visit` is the copy that was read then, and `now` the open one."""

    visit: int
    at: datetime
    now: int
    is_same: bool


class PageGlance(msgspec.Struct, frozen=True):
    """`url` is as it is stored. `versions` are the latest few, newest first, and leave out the open visit."""

    id: int
    url: str
    marks: PageMarks
    versions: list[EarlierVersion]
    last_read: LastRead | None


class Glancing(Topic):
    """For the extension's button. `visit` is the uid of the visit that is being recorded, which may not be stored."""

    def count_copies(self, url: str, visit: bytes | None) -> CopyCount:
        visits, page = self._archive.visits, self._page_at(url, visit)
        stored = visits.by_uid(visit) if visit else None
        copies = self._archive.changes.count_sightings(page.id) if page else 0
        return CopyCount(copies, bool(stored and stored.is_copy), visits.was_deleted(visit))

    def glance(self, url: str, visit: bytes | None, limit: int) -> PageGlance | None:
        archive = self._archive
        if not (page := self._page_at(url, visit)):
            return None
        open_id = stored.id if visit and (stored := archive.visits.by_uid(visit)) else None
        rows = fold(compared_entries(archive, page.id, _SECONDS_TO_COMPARE), archive.annotations.muted_places(page.id))
        versions = list(islice(filter(None, (_earlier_version(row, open_id) for row in reversed(rows))), limit))
        return PageGlance(page.id, page.url, archive.annotations.of(page.id), versions, _last_read(rows, open_id))

    def _page_at(self, url: str, visit: bytes | None) -> Page | None:
        """Never the page that it once redirected to. Another spelling stands in if only that has copies."""
        archive = self._archive
        if visit and (stored := archive.visits.by_uid(visit)) and stored.is_copy:
            return archive.pages.get(stored.page_id)
        urls = stored_urls(archive, page_url(url))
        pages = (page for one in urls for page in archive.pages.spellings(one))
        return max(pages, key=lambda page: (page.versions > 0, page.url in urls, page.last_visit), default=None)


def _earlier_version(row: FoldedRow, open_id: int | None) -> EarlierVersion | None:
    if not (visits := [visit for visit in row.visits if visit.id != open_id]):
        return None
    shown = TimelineEntry(0, visits).shown
    pieces = [piece for edit in row.text_edits[:_EDITS] for piece in edit.pieces]
    added, removed = (
        " … ".join(text.strip() for change, text in pieces if change == wanted)[:_CHANGE_CHARACTERS]
        for wanted in ("added", "removed")
    )
    return EarlierVersion(shown.id, to_datetime(shown.started), added, removed)


def _last_read(rows: list[FoldedRow], open_id: int | None) -> LastRead | None:
    """A crawl is no reading. Nor is a tab that stayed in the background, unless no visit has any time spent."""
    earlier: list[tuple[Sighting, FoldedRow]] = []
    for visit, row in ((visit, each) for each in rows for visit in each.visits):
        if visit.id == open_id and earlier:
            read, its_row = max(earlier, key=lambda one: (one[0].dwell_seconds > 0, one[0].started))
            # Until the open page has a rendering, what its scripts drew is not known.
            is_same = its_row is row and bool(visit.rendered or not read.rendered)
            return LastRead(read.id, to_datetime(read.started), visit.id, is_same)
        if visit.is_visit:
            earlier.append((visit, row))
    return None
