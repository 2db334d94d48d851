"""Pages that share a page's most telling words: those frequent in it and rare in the archive."""

import math
from collections import Counter

from revoir.archive.archive import Archive
from revoir.archive.fulltext.queries import count_texts, latest_text_id, pages_like, text_count
from revoir.model.query.query_terms import index_terms, is_unspaced
from revoir.model.stored import Page
from revoir.search.results import asked

_CHARACTERS_READ = 50_000
_TERMS_WEIGHED = 120
_TERMS_USED = 16
_COMMON_TEXTS = 1500


def related_pages(archive: Archive, page_id: int, limit: int) -> list[Page]:
    """The most alike first, of the pages indexed so far."""

    def ask(_: bool) -> list[Page]:
        text_id = latest_text_id(archive, page_id)
        terms = _telling_terms(archive, archive.search_index.text(text_id)) if text_id else []
        ids = pages_like(archive, terms, page_id, limit) if terms else []
        return [page for other in ids if (page := archive.pages.get(other))]

    return asked(archive, ask, patience=0)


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
