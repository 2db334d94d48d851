"""Searching: catch up, ask the index, cut snippets."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from revoir.archive.archive import Archive
from revoir.archive.fulltext.index import SearchIndex
from revoir.archive.fulltext.queries import Hit, find_hits
from revoir.model.errors import ArchiveBusyError, UnwritableError
from revoir.model.moments import LATEST, Moment
from revoir.model.query.query_terms import words_of
from revoir.model.query.search_query import Phrase, Query
from revoir.model.stored import Page
from revoir.search.indexer import catch_up, rebuilding
from revoir.search.snippets import Snippet, snippet_of

_Answer = TypeVar("_Answer")
FOREVER = float("inf")


@dataclass(frozen=True, slots=True)
class Result:
    """`annotation` is from the page's notes and tags, if they matched."""

    hit: Hit
    snippet: Snippet
    annotation: Snippet | None


@dataclass(frozen=True, slots=True)
class Results:
    """`waiting` visits are not indexed yet, so may be missing. So may the `unread` pages, each given with a cause."""

    listed: list[Result]
    total: int
    waiting: int
    unread: list[tuple[str, str, bool]]

    @property
    def about_unread(self) -> str | None:
        if not self.unread:
            return None
        url, cause, is_tried_again = max(self.unread, key=lambda page: page[2])
        pages = url if len(self.unread) == 1 else f"{len(self.unread):,} pages, such as {url},"
        return f"Some text of {pages} is not searched: {cause}.{' It will be tried again.' * is_tried_again}"


def search(
    archive: Archive,
    query: Query,
    moment: Moment = LATEST,
    *,
    limit: int = sys.maxsize,
    offset: int = 0,
    patience: float = FOREVER,
) -> Results:
    """`patience` is the seconds to spend first on what is not yet indexed."""
    index = SearchIndex(archive.database)

    def result(hit: Hit) -> Result:
        annotation = snippet_of(index.text(hit.annotation_id), query.wanted) if hit.annotation_id else None
        text = "\n".join(index.text(text_id) for text_id in (hit.change_id, hit.text_id) if text_id)
        snippet = snippet_of(text, query.wanted)
        return Result(hit, snippet, annotation if annotation and annotation.matches else None)

    def ask() -> Results:
        hits, total = ([], 0) if query.is_empty else find_hits(archive.database, query, moment, limit, offset)
        return Results([result(hit) for hit in hits], total, index.waiting_visits(), index.failures())

    return asked(archive, ask, patience)


def find_pages(archive: Archive, keys: Sequence[str], limit: int, patience: float = 5) -> list[Page]:
    """For `#search=KEY-KEY#`: the best pages in which every key starts a word; the last visited first."""
    query = Query([Phrase(words, is_prefix=True) for key in keys if (words := tuple(words_of(key)))])

    def ask() -> list[Page]:
        hits = find_hits(archive.database, query, LATEST, limit, 0)[0] if query.wanted else []
        return [page for hit in hits if (page := archive.pages.get(hit.page_id))]

    return sorted(asked(archive, ask, patience), key=lambda page: -page.last_visit)


def asked(archive: Archive, ask: Callable[[], _Answer], patience: float) -> _Answer:
    """Catches up, then asks on one consistent view. A damaged index is rebuilt."""

    def attempt() -> _Answer:
        with suppress(ArchiveBusyError, UnwritableError):  # What is indexed can still be read.
            catch_up(archive, patience)
        with archive.database.transaction(write=False):
            return ask()

    return rebuilding(archive, attempt)
