"""The word-level difference between two texts. Lines are matched first, then the words of those that differ."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

import regex

from revoir.changes.diff.alignment import Aligner
from revoir.model import limits
from revoir.model.markup.words import TOKENS, words

_LINES = regex.compile(r"[^\n]*\n|[^\n]+")
_ANCHOR_TOKENS = 8
_CHANCE_BYTES = 6

Change = Literal["same", "removed", "added"]


class Piece(NamedTuple):
    change: Change
    text: str


@dataclass(frozen=True, slots=True)
class TextDiff:
    """Without the added pieces it is the old text; without the removed ones, the new.

    It is coarse if a limit made some stretch count as replaced whole.
    """

    pieces: list[Piece]
    is_coarse: bool

    @property
    def is_same(self) -> bool:
        return all(piece.change == "same" for piece in self.pieces)

    def count(self, change: Change) -> int:
        return sum(len(words(piece.text)) for piece in self.pieces if piece.change == change)


class _Stretch(NamedTuple):
    is_same: bool
    old: str
    new: str


def diff_text(old: str, new: str) -> TextDiff:
    aligner, characters_left = Aligner(), limits.DIFF_CHARACTERS
    stretches: list[_Stretch] = []
    for lines in _stretches(aligner, _LINES.findall(old), _LINES.findall(new), 1):
        size = len(lines.old) + len(lines.new)
        if lines.is_same or not (lines.old and lines.new):
            stretches.append(lines)
        elif size > characters_left:
            aligner.is_coarse = True
            stretches.append(lines)
        else:
            characters_left -= size
            tokens = _stretches(aligner, TOKENS.findall(lines.old), TOKENS.findall(lines.new), _ANCHOR_TOKENS)
            stretches += _without_chance_matches(tokens)
    return TextDiff([piece for stretch in _joined(stretches) for piece in _pieces(stretch)], aligner.is_coarse)


def _stretches(aligner: Aligner, old: list[str], new: list[str], anchor_length: int) -> list[_Stretch]:
    spans = aligner.align(old, new, anchor_length)
    return _joined(_Stretch(span.is_same, "".join(old[span.old]), "".join(new[span.new])) for span in spans)


def _joined(stretches: Iterable[_Stretch]) -> list[_Stretch]:
    groups = ((is_same, list(group)) for is_same, group in groupby(stretches, lambda stretch: stretch.is_same))
    return [
        _Stretch(is_same, "".join(one.old for one in group), "".join(one.new for one in group))
        for is_same, group in groups
    ]


def _without_chance_matches(stretches: list[_Stretch]) -> Iterator[_Stretch]:
    """A space, "the" or "の" that two rewritten phrases share would chop them up."""
    for index, stretch in enumerate(stretches):
        if stretch.is_same and 0 < index < len(stretches) - 1 and "\n" not in stretch.old:
            beside = min(max(len(one.old), len(one.new)) for one in (stretches[index - 1], stretches[index + 1]))
            if len(stretch.old.strip().encode()) <= min(beside - 1, _CHANCE_BYTES):
                stretch = stretch._replace(is_same=False)
        yield stretch


def _pieces(stretch: _Stretch) -> list[Piece]:
    if stretch.is_same:
        return [Piece("same", stretch.old)]
    return [piece for piece in (Piece("removed", stretch.old), Piece("added", stretch.new)) if piece.text]
