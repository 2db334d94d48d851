"""Listing and searching the stored pages."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Generic, Literal, TypeVar, cast

import msgspec

from revoir.api.base import Detailed, Topic, When, check_paging, moment_of
from revoir.archive.read.pages import SITE_SORTS, SORT_COLUMNS, TEXT_SORTS
from revoir.changes.counts import SECONDS_TO_COUNT, VersionCounter
from revoir.model.addresses.urls import site_of
from revoir.model.annotations import PageMarks
from revoir.model.moments import to_datetime
from revoir.model.query.filters import Filter, fields_in, parse_filter
from revoir.model.stored import Page
from revoir.model.text import counted

if TYPE_CHECKING:
    from revoir.search.results import FoundPage, Results

_Row = TypeVar("_Row")
_Place = Literal["dropped", "source", "rendering", "later"]
_BATCH = 100
_BACKLOG_WORTH_MENTIONING = 100
_SECONDS_TO_COMPARE = 2
_SECONDS_TO_INDEX = 0.5


class ListedPage(Detailed[Page], frozen=True):
    """`problem` is the latest visit's. Without `content`, the page is known only from a history or a bookmark."""

    url: str
    title: str
    visits: int
    versions: int
    first_visit: datetime
    last_visit: datetime
    dwell_seconds: float
    logical_size: int
    physical_size: int
    valid: bool
    problem: str | None
    content: bool
    site: str
    pinned: bool
    tags: tuple[str, ...]
    note: str


class ListedSite(msgspec.Struct, frozen=True):
    site: str
    pages: int
    visits: int
    first_visit: datetime
    last_visit: datetime
    dwell_seconds: float
    logical_size: int


class Hit(Detailed["FoundPage"], frozen=True):
    """The latest place at which a page matched. `matches` are the stretches of `snippet` that did."""

    url: str
    title: str
    at: datetime
    snippet: str
    matches: list[str]
    place: _Place


class Hits(list[Hit]):
    """`total` pages match in all."""

    def __init__(self, details: "Results") -> None:
        super().__init__(map(_hit, details.listed))
        self.total, self.details = details.total, details


@dataclass(frozen=True, slots=True)
class Screenful(Generic[_Row]):
    """Some of a table's `total` rows. A filter on `changed` or `versions` leaves out `uncompared` pages for now."""

    rows: list[_Row]
    offset: int = 0
    total: int = 0
    uncompared: int = 0


class PageFinder(Topic):
    """Sorts run from A to Z for text, and otherwise begin with the newest or the largest."""

    def pages(
        self,
        where: str | None = None,
        *,
        sort: str = "last_visit",
        reverse: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> Iterator[ListedPage]:
        """The pages that match a filter, such as `visits > 1`, or all. They are read as they are needed."""
        check_paging(limit, offset)
        chosen = self._filter(where)
        if sort == "versions":
            VersionCounter(self._archive).compare()
        pages = self._archive.pages.list(sort, self.descends(sort, reverse), limit, offset, chosen)
        return self._listed(pages, keeps_counts=True)

    def count(self, where: str | None = None) -> int:
        """How many pages match."""
        return self._archive.pages.count(self._filter(where))

    def sites(
        self,
        where: str | None = None,
        *,
        sort: str = "pages",
        reverse: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[ListedSite]:
        """The matching pages, added up by site."""
        check_paging(limit, offset)
        return self._sites(self._filter(where), sort, reverse)[offset:][:limit]

    def search(
        self,
        query: str,
        *,
        at: When = None,
        clock: str = "seen",
        limit: int | None = None,
        offset: int = 0,
        as_you_type: bool = False,
    ) -> Hits:
        """Finds pages by any text that they showed, or by title, URL, note or tag. The best come first.

        With `as_you_type`, the last word may be unfinished, and the answer does not wait long for indexing.
        """
        from revoir.model.query.search_query import parse_query  # A listing needs none of this.
        from revoir.search.results import search

        check_paging(limit, offset)
        parsed, moment = parse_query(query, is_unfinished=as_you_type), moment_of(at, clock)
        for warning in parsed.warnings:
            self._remark(warning)
        if not as_you_type:
            self._mention_backlog()
        patience, most = _SECONDS_TO_INDEX if as_you_type else math.inf, sys.maxsize if limit is None else limit
        found = search(self._archive, parsed, moment, limit=most, offset=offset, patience=patience)
        if found.waiting and found.is_stuck:
            visits = counted(found.waiting, "visit")
            self._remark(f"The text of {visits} is left out: the archive cannot be written, so it is not indexed.")
        if found.about_unread:
            self._remark(found.about_unread)
        return Hits(found)

    def pages_with(self, keys: Sequence[str], limit: int) -> list[ListedPage]:
        """As `#search=KEY-KEY#`: the best pages in which every key starts a word, the last visited first."""
        from revoir.search.results import find_pages

        return list(self._listed(iter(find_pages(self._archive, keys, limit))))

    def reindex(self) -> None:
        """Builds the search index again from the stored pages."""
        from revoir.search.indexer import index_queued, reset_index

        reset_index(self.user)
        self._mention_backlog()
        index_queued(self.user)

    # The manager's tables. They answer quickly unless told to `wait`, and past the end they give the last screen.

    PAGE_SORTS, SITE_SORTS = tuple(SORT_COLUMNS), SITE_SORTS

    @staticmethod
    def descends(sort: str, reverse: bool) -> bool:
        return (sort not in TEXT_SORTS) != reverse

    def page_table(
        self, where: Filter, sort: str, reverse: bool, limit: int, offset: int, wait: bool
    ) -> Screenful[ListedPage]:
        if sort == "versions":
            VersionCounter(self._archive, math.inf if wait else SECONDS_TO_COUNT).compare()
        chosen, uncompared = self._compared(where, wait)
        total = self._archive.pages.count(chosen)
        offset = _within(offset, limit, total)
        pages = self._archive.pages.list(sort, self.descends(sort, reverse), limit, offset, chosen) if total else ()
        return Screenful(list(self._listed(iter(pages))), offset, total, uncompared)

    def site_table(
        self, where: Filter, sort: str, reverse: bool, limit: int, offset: int, wait: bool
    ) -> Screenful[ListedSite]:
        chosen, uncompared = self._compared(where, wait)
        sites = self._sites(chosen, sort, reverse)
        offset = _within(offset, limit, len(sites))
        return Screenful(sites[offset : offset + limit], offset, len(sites), uncompared)

    def page_ids(self, where: str) -> list[int]:
        """All the rows of a table, for which no filter means every page."""
        return self._archive.pages.ids(self._compared(parse_filter(where), wait=True)[0])

    def _compared(self, where: Filter, wait: bool) -> tuple[Filter, int]:
        from revoir.changes.verdicts import with_verdicts

        seconds = _SECONDS_TO_COMPARE if "changed" in fields_in(where) else SECONDS_TO_COUNT
        return with_verdicts(self._archive, where, math.inf if wait else seconds)

    def _listed(self, pages: Iterator[Page], *, keeps_counts: bool = False) -> Iterator[ListedPage]:
        """The manager need not keep counts: while it runs, the service counts in the background."""
        counter = VersionCounter(self._archive)
        while batch := counter.counted(list(islice(pages, _BATCH))):
            marks = self._archive.annotations.of_pages([page.id for page in batch])
            yield from (listed_page(page, marks[page.id]) for page in batch)
        if counter.unfinished:
            self._remark(counter.notice)
        if keeps_counts:
            counter.keep()

    def _sites(self, where: Filter, sort: str, reverse: bool) -> list[ListedSite]:
        rows = self._archive.pages.sites(where, sort, self.descends(sort, reverse))
        return [
            ListedSite(site, pages, visits, to_datetime(first), to_datetime(last), dwell_seconds, size)
            for site, pages, visits, first, last, dwell_seconds, size in rows
        ]

    def _mention_backlog(self) -> None:
        waiting = self._archive.search_index.waiting_visits()
        if waiting >= _BACKLOG_WORTH_MENTIONING and not self._archive.is_read_only:
            self._remark(f"Indexing {counted(waiting, 'visit')}…")


def listed_page(page: Page, marks: PageMarks) -> ListedPage:
    return ListedPage(
        url=page.url,
        title=page.title,
        visits=page.visits,
        versions=page.versions,
        first_visit=to_datetime(page.first_visit),
        last_visit=to_datetime(page.last_visit),
        dwell_seconds=page.dwell_seconds,
        logical_size=page.logical_size,
        physical_size=page.physical_size,
        valid=page.problem is None,
        problem=page.problem,
        content=page.has_content,
        site=site_of(page.url),
        pinned=marks.pinned,
        tags=marks.tags,
        note=marks.note,
    ).with_details(page)


def _hit(found: "FoundPage") -> Hit:
    match, snippet = found.hit, found.shown
    place = cast(_Place, match.place.name.lower())
    hit = Hit(match.url, match.title, to_datetime(match.seen), snippet.text, snippet.matches, place)
    return hit.with_details(found)


def _within(offset: int, limit: int, total: int) -> int:
    return offset if offset < total else max(total - 1, 0) // limit * limit
