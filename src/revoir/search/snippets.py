"""Cutting from a text the passage that best shows why it matched."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from revoir.model.query.query_terms import LETTER, folded, is_unspaced
from revoir.model.query.search_query import Phrase

_LENGTH = 220
_LEAD = 60
_MATCHES_WEIGHED = 50
_STEP = 2000


@dataclass(frozen=True, slots=True)
class Snippet:
    """`pieces` are plain and matched by turns, starting with a plain one. `pdf_page` counts from 1."""

    pieces: tuple[str, ...]
    pdf_page: int = 1

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def matches(self) -> list[str]:
        return list(dict.fromkeys(self.pieces[1::2]))


def snippet_of(text: str, phrases: Sequence[Phrase]) -> Snippet:
    patterns = [_pattern(phrase) for phrase in phrases]
    first, last = _best_span(text, patterns)
    start = _at_word(text, max(0, first - _LEAD), first)
    end = max(last, start + _LENGTH)
    end = _at_word(text, end, end + 20)
    passage = " ".join(text[start:end].split())
    return Snippet(
        _marked(f"{'… ' if start else ''}{passage}{' …' if end < len(text) else ''}", patterns),
        text.count("\f", 0, first) + 1,
    )


def marked(text: str, phrases: Sequence[Phrase]) -> Snippet:
    """The whole of a short text."""
    return Snippet(_marked(text, [_pattern(phrase) for phrase in phrases]))


def _pattern(phrase: Phrase) -> re.Pattern[str]:
    first, last = phrase.words[0], phrase.words[-1]
    # Looking behind only after the first word lets the engine scan for a literal.
    source = first if is_unspaced(first) else f"{first}(?<!{LETTER}{first})"
    source += "".join(rf"[\W_]*{word}" for word in phrase.words[1:])
    if not is_unspaced(last):
        source += f"{LETTER}*" if phrase.is_prefix else f"(?!{LETTER})"
    return re.compile(source)


def _best_span(text: str, patterns: Sequence[re.Pattern[str]]) -> tuple[int, int]:
    """The first match that has the most other phrases close after it."""
    steps = [folded(text[start : start + _STEP]) for start in range(0, len(text), _STEP)]
    plain = "".join(steps)
    spans = sorted(match.span() for pattern in patterns for match in islice(pattern.finditer(plain), _MATCHES_WEIGHED))
    if not spans:
        return 0, 0
    reach = _LENGTH - _LEAD
    first, last = max(
        spans, key=lambda span: sum(bool(one.search(plain, span[0], span[0] + reach)) for one in patterns)
    )
    offset = 0
    for step in steps:
        if first < len(step):
            break
        first, last, offset = first - len(step), last - len(step), offset + _STEP
    start, end = _unfolded(text[offset : offset + 2 * _STEP], first, last)
    return offset + start, offset + end


def _unfolded(text: str, start: int, end: int) -> tuple[int, int]:
    """Where a span of the folded text lies in the text itself."""
    if text.isascii():
        return start, min(end, len(text))

    def length(position: int) -> int:
        return len(folded(text[:position]))

    positions = range(len(text) + 1)
    last = max(bisect_left(positions, end, key=length), bisect_right(positions, end, key=length) - 1)
    return bisect_right(positions, start, key=length) - 1, min(last, len(text))


def _at_word(text: str, position: int, most: int) -> int:
    """The first start of a word from `position`, if there is one by `most`."""
    gap = re.compile(r"\s").search(text, position - 1, most) if position else None
    return gap.end() if gap else position


def _marked(text: str, patterns: Sequence[re.Pattern[str]]) -> tuple[str, ...]:
    plain, pieces, done = folded(text), list[str](), 0
    for span in sorted(match.span() for pattern in patterns for match in pattern.finditer(plain)):
        start, end = _unfolded(text, *span)
        if pieces and start <= done:
            pieces[-1] += text[done:end]
        else:
            pieces += (text[done:start], text[start:end])
        done = max(done, end)
    return (*pieces, text[done:])
