"""Searching, and finding related pages: catch up, ask the index, cut snippets."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from revoir.archive.archive import Archive
from revoir.archive.fulltext.queries import PageMatch, count_texts, find_hits, latest_text_id, pages_like, text_count
from revoir.model.moments import LATEST, Moment
from revoir.model.query.query_terms import index_terms, is_unspaced, words_of
from revoir.model.query.search_query import Phrase, Query
from revoir.model.stored import Page
from revoir.protocol.calls import REFUSALS, owner_of
from revoir.search.indexer import catch_up, rebuilding, reset_index
from revoir.search.snippets import Snippet, marked, snippet_of

_Answer = TypeVar("_Answer")
_CHARACTERS_READ = 50_000
_TERMS_WEIGHED = 120
_TERMS_USED = 16
_COMMON_TEXTS = 1500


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

    return _asked(archive, ask, patience)


def find_pages(archive: Archive, keys: Sequence[str], limit: int, patience: float = 5) -> list[Page]:
    """For `#search=KEY-KEY#`: the best pages in which every key starts a word; the last visited first."""
    query = Query([Phrase(words, is_prefix=True) for key in keys if (words := tuple(words_of(key)))])

    def ask(_: bool) -> list[Page]:
        hits = find_hits(archive, query, LATEST, limit, 0)[0] if query.wanted else []
        return [page for hit in hits if (page := archive.pages.get(hit.page_id))]

    return sorted(_asked(archive, ask, patience), key=lambda page: -page.last_visit)


def related_pages(archive: Archive, page_id: int, limit: int) -> list[Page]:
    """The indexed pages that share its words that are frequent in it and rare in the archive, the most alike first."""

    def ask(_: bool) -> list[Page]:
        text_id = latest_text_id(archive, page_id)
        terms = _telling_terms(archive, archive.search_index.text(text_id)) if text_id else []
        ids = pages_like(archive, terms, page_id, limit) if terms else []
        return [page for other in ids if (page := archive.pages.get(other))]

    return _asked(archive, ask, patience=0)


def _asked(archive: Archive, ask: Callable[[bool], _Answer], patience: float) -> _Answer:
    """Catches up, then asks on one consistent view, saying whether that was refused. A damaged index is rebuilt."""

    def attempt() -> _Answer:
        is_stuck = True
        with suppress(*REFUSALS):
            catch_up(archive, patience)
            is_stuck = False
        with archive.snapshot():
            return ask(is_stuck)

    return rebuilding(attempt, lambda: reset_index(owner_of(archive)))


def _telling_terms(archive: Archive, text: str) -> list[str]:
    terms = index_terms(text[:_CHARACTERS_READ]).split()
    counts = Counter(term for term in terms if len(term) >= (2 if is_unspaced(term) else 4) and not term.isdigit())
    total = text_count(archive)
    common = min(_COMMON_TEXTS, max(5, total // 8))
    weights = {}
    for term, count in counts.most_common(_TERMS_WEIGHED):
        if 1 < (texts := count_texts(archive, f'"{term}"', common)) < common:
            weights[term] = math.sqrt(count) * math.log(1 + total / texts)
    return sorted(weights, key=weights.__getitem__, reverse=True)[:_TERMS_USED]
