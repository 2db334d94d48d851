"""Notices a list that a wrapper misses. A page's first list may come in markup that no other page has."""

from collections.abc import Iterator, Sequence

from revoir.consistency.matching import Reference, State, match_items
from revoir.consistency.matching.reading import read
from revoir.consistency.pages.document import Document
from revoir.consistency.wrappers import Item, parse_wrapper

_LINES = parse_wrapper("all(tr:not(:has(tr)):not(:has(br, p, li)); dt | key(/.+/; + dd); body | blocks())")
_TELLING_LENGTHS = range(30, 500)  # A shorter line may be a name in a menu, and a longer one is prose.
_SAMPLE = 20


def are_citations(texts: Sequence[str]) -> bool:
    sample = texts[:_SAMPLE]
    return 2 * sum(read(text).is_citation for text in sample) > len(sample)


def lines_like_items(document: Document, referenced: Sequence[Item], reference: Reference) -> Iterator[str]:
    """Those that the referenced list has, and any citation if it is a list of citations."""
    lines = [line for line in _LINES.items(document) if len(line.key) in _TELLING_LENGTHS]
    if are_citations([item.text for item in referenced[:_SAMPLE]]):
        yield from (line.key for line in lines if read(line.key).is_citation)
    yield from (match.item.key for match in match_items(lines, reference) if match.state is not State.MISSING)
