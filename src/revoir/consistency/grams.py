"""The character N-grams that the containment test compares."""

import unicodedata
from collections.abc import Iterable

N = 5


def folded(text: str) -> str:
    """Without differences of case, width and white space."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def grams(blocks: Iterable[str], n: int = N) -> set[str]:
    """No gram crosses from one block to the next, so their order does not count. A short block is its own gram."""
    found: set[str] = set()
    for text in map(folded, blocks):
        if text:
            found.update(text[start : start + n] for start in range(max(1, len(text) - n + 1)))
    return found
