"""Sorting the differences between the texts of two successive versions by what they could be.

One pair of versions cannot tell a ticker from a changed price. So each doubtful difference gets a name for its place
on the page, and `folding` sees whether that place ever holds still.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from revoir.changes.alignment import Aligner, Span, shared_start
from revoir.changes.words import Piece, diff_text
from revoir.model import limits
from revoir.model.clocks import only_time_passed
from revoir.model.words import words

_NUMBER = re.compile(r"(?:(?<!\w)[-+−▲▼])?\d+(?:[.,:]\d+)*")
_MONEY = re.compile(r"[$€£¥￥₹₩円元]|\b(?:USD|EUR|GBP|JPY|CHF|price|prix|costs?|dollars?|euros?)\b|価格|价格", re.I)
_AD_LABEL = re.compile(r"\W*(?:ads?|advert|advertisement|sponsored|publicité|広告|广告)\s*(?:$|[:：|\]】·–—])", re.I)
_SHORT_CHARACTERS = 200
_EXCERPT_CHARACTERS = 90
_AROUND_CHARACTERS = 35


class Nature(StrEnum):
    EDIT = "edit"
    CLOCK = "clock"
    AD = "ad"
    NUMBER = "number"
    MONEY = "money"
    SWAP = "swap"  # A short line gave way to an unrelated one.


class Difference(NamedTuple):
    nature: Nature
    place: str
    old: str
    new: str

    @property
    def pieces(self) -> list[Piece]:
        return diff_text(self.old, self.new).pieces


def differences(old: str, new: str, old_seen: int, new_seen: int) -> list[Difference]:
    pair = _Pair(old.splitlines(), new.splitlines(), old_seen, new_seen)
    found = list(islice(pair.differences(), limits.FOLDED_DIFFERENCES + 1))
    if len(found) > limits.FOLDED_DIFFERENCES:
        return [found[0]._replace(nature=Nature.EDIT)]
    return found


class _Pair:
    def __init__(self, old: list[str], new: list[str], old_seen: int, new_seen: int) -> None:
        self._old, self._new, self._seen = old, new, (old_seen, new_seen)
        self._shapes = _NUMBER.sub("#", "\n".join(new)).split("\n")

    def differences(self) -> Iterator[Difference]:
        # Lines are matched without their numbers, or a column of figures would match itself out of step.
        old_shapes = _NUMBER.sub("#", "\n".join(self._old)).split("\n")
        repeats: Counter[tuple[str, str]] = Counter()
        for span in Aligner().align(old_shapes[: len(self._old)], self._shapes[: len(self._new)]):
            if not span.is_same:
                yield from self._in_words(span)
                continue
            for index, old in enumerate(self._old[span.old], span.new.start):
                setting = (self._shape(index - 1), self._shapes[index])
                repeats[setting] += 1
                if old != self._new[index]:
                    yield from self._in_numbers(old, index, repeats[setting])

    def _shape(self, index: int) -> str:
        return self._shapes[index] if 0 <= index < len(self._shapes) else ""

    def _is_clock(self, old: str, new: str) -> bool:
        return only_time_passed(old, new, *self._seen)

    def _in_numbers(self, old: str, index: int, repeat: int) -> Iterator[Difference]:
        new, label = self._new[index], self._shape(index - 1)
        if self._is_clock(old, new):
            yield _difference(Nature.CLOCK, "", old, new)
            return
        line = _place(label, self._shapes[index], repeat)
        for position, (was, now) in enumerate(zip(_NUMBER.finditer(old), _NUMBER.finditer(new), strict=False)):
            if was[0] != now[0]:
                around = f"{label[-20:]} {new[max(now.start() - 20, 0) : now.end() + 8]}"
                is_money = ":" not in now[0] and _MONEY.search(around)
                excerpts = _excerpt(old, *was.span()), _excerpt(new, *now.span())
                yield Difference(Nature.MONEY if is_money else Nature.NUMBER, f"{line}.{position}", *excerpts)

    def _in_words(self, span: Span) -> Iterator[Difference]:
        old, new = self._old[span.old], self._new[span.new]
        if len(old) != len(new):
            yield _difference(Nature.EDIT, "", " ".join(old), " ".join(new))
            return
        before, after = self._shape(span.new.start - 1), self._shape(span.new.stop)
        for offset, (was, now) in enumerate(zip(old, new, strict=True)):
            is_short = max(len(was), len(now)) <= _SHORT_CHARACTERS
            is_labelled = (offset == 0 and _AD_LABEL.fullmatch(before)) or all(map(_AD_LABEL.match, (was, now)))
            if self._is_clock(was, now):
                nature = Nature.CLOCK
            elif is_short and is_labelled:
                nature = Nature.AD
            elif is_short and 3 * len(new) <= len(self._new) and _are_unrelated(was, now):
                nature = Nature.SWAP
            else:
                nature = Nature.EDIT
            yield _difference(nature, _place(before, after, offset), was, now)


def _are_unrelated(old: str, new: str) -> bool:
    old_words, new_words = set(words(old)), set(words(new))
    return 2 * len(old_words & new_words) < max(len(old_words), len(new_words))


def _place(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=6).hexdigest()


def _difference(nature: Nature, place: str, old: str, new: str) -> Difference:
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    return Difference(nature, place, _excerpt(old, head, len(old) - tail), _excerpt(new, head, len(new) - tail))


def _excerpt(line: str, start: int, end: int) -> str:
    start, end = max(0, start - _AROUND_CHARACTERS), min(end, start + _EXCERPT_CHARACTERS) + _AROUND_CHARACTERS
    return f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"
