"""Searching: catch up, ask the index, cut snippets."""

import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from revoir.archive.archive import Archive
from revoir.archive.fulltext.queries import PageMatch, find_hits
from revoir.model.moments import LATEST, Moment
from revoir.model.query.query_terms import words_of
from revoir.model.query.search_query import Phrase, Query
from revoir.model.stored import Page
from revoir.protocol.calls import REFUSALS, owner_of
from revoir.search.indexer import catch_up, rebuilding, reset_index
from revoir.search.snippets import Snippet, marked, snippet_of

_Answer = TypeVar("_Answer")


@dataclass(frozen=True, slots=True)
class FoundPage:
    """`annotation` is from the page's notes and tags, if they matched."""

    hit: PageMatch
    snippet: Snippet
    annotation: Snippet | None

    @property
    def shown(self) -> Snippet:
        """Where there is room for only one."""
        return self.annotation if self.annotation and not self.snippet.matches else self.snippet


@dataclass(frozen=True, slots=True)
class Results:
    """`waiting` visits are not indexed yet, so may be missing. So may the `unread` pages, each given with a cause."""

    query: Query
    listed: list[FoundPage]
    total: int
    waiting: int
    unread: list[tuple[str, str, bool]]
    is_stuck: bool  # What is waiting could not be indexed.

    def marked(self, text: str) -> Snippet:
        return marked(text, self.query.wanted)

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
    patience: float = math.inf,
) -> Results:
    """`patience` is the seconds to spend first on what is not yet indexed."""
    index = archive.search_index

    def result(hit: PageMatch) -> FoundPage:
        annotation = snippet_of(index.text(hit.annotation_id), query.wanted) if hit.annotation_id else None
        text = "\n".join(index.text(text_id) for text_id in (hit.change_id, hit.text_id) if text_id)
        snippet = snippet_of(text, query.wanted)
        return FoundPage(hit, snippet, annotation if annotation and annotation.matches else None)

    def ask(is_stuck: bool) -> Results:
        hits, total = ([], 0) if query.is_empty else find_hits(archive, query, moment, limit, offset)
        return Results(query, list(map(result, hits)), total, index.waiting_visits(), index.failures(), is_stuck)

    return asked(archive, ask, patience)


def find_pages(archive: Archive, keys: Sequence[str], limit: int, patience: float = 5) -> list[Page]:
    """For `#search=KEY-KEY#`: the best pages in which every key starts a word; the last visited first."""
    query = Query([Phrase(words, is_prefix=True) for key in keys if (words := tuple(words_of(key)))])

    def ask(_: bool) -> list[Page]:
        hits = find_hits(archive, query, LATEST, limit, 0)[0] if query.wanted else []
        return [page for hit in hits if (page := archive.pages.get(hit.page_id))]

    return sorted(asked(archive, ask, patience), key=lambda page: -page.last_visit)


def asked(archive: Archive, ask: Callable[[bool], _Answer], patience: float) -> _Answer:
    """Catches up, then asks on one consistent view, saying whether that was refused. A damaged index is rebuilt."""

    def attempt() -> _Answer:
        is_stuck = True
        with suppress(*REFUSALS):
            catch_up(archive, patience)
            is_stuck = False
        with archive.snapshot():
            return ask(is_stuck)

    return rebuilding(attempt, lambda: reset_index(owner_of(archive)))
