"""The word-level difference between two texts. Lines are matched first, then the words of those that differ.

RapidFuzz finds a longest common subsequence, at a cost of one cell for each pair of items. Sequences too long for
that are first cut where both hold the same unique run of items. What is still too long counts as replaced whole.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

import regex
from rapidfuzz.distance import Indel, Postfix, Prefix

from revoir.model import limits
from revoir.model.markup.words import TOKENS, words

_LINES = regex.compile(r"[^\n]*\n|[^\n]+")
_ANCHOR_TOKENS = 8
_CHANCE_BYTES = 6
_CONTEXT_CHARACTERS = 160
_CONTEXT_LINES = 2
_WORTH_COLLAPSING = 80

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


@dataclass(frozen=True, slots=True)
class Passage:
    is_collapsed: bool
    pieces: list[Piece]


class AlignedSpan(NamedTuple):
    is_same: bool
    old: slice
    new: slice


class _Match(NamedTuple):
    old: int
    new: int
    length: int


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


def passages(pieces: list[Piece]) -> list[Passage]:
    """Cut for reading: each change with a little around it, and the long unchanged stretches between. None is lost."""
    found = [Passage(False, [])]
    for index, piece in enumerate(pieces):
        text = piece.text
        if piece.change == "same":
            start = _context(text) if index else 0
            end = len(text) - (_context(text[::-1], backwards=True) if index < len(pieces) - 1 else 0)
            if end - start >= _WORTH_COLLAPSING:
                found[-1].pieces.extend(_same(text[:start]))
                found += [Passage(True, _same(text[start:end])), Passage(False, _same(text[end:]))]
                continue
        found[-1].pieces.append(piece)
    return [passage for passage in found if passage.pieces]


class Aligner:
    """All that one aligner is given shares one allowance of work."""

    def __init__(self) -> None:
        self._cells_left = limits.DIFF_CELLS
        self.is_coarse = False

    def align(self, old: Sequence[str], new: Sequence[str], anchor_length: int = 1) -> Iterator[AlignedSpan]:
        """Spans that cover both sequences, in order."""
        numbers: dict[str, int] = {}
        left, right = ([numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new))
        at_old = at_new = 0
        for match in (*self._matches(left, right, anchor_length), _Match(len(old), len(new), 0)):
            if (match.old, match.new) != (at_old, at_new):
                yield AlignedSpan(False, slice(at_old, match.old), slice(at_new, match.new))
            at_old, at_new = match.old + match.length, match.new + match.length
            if match.length:
                yield AlignedSpan(True, slice(match.old, at_old), slice(match.new, at_new))

    def _matches(self, old: list[int], new: list[int], anchor_length: int) -> Iterator[_Match]:
        is_long = len(old) * len(new) > limits.DIFF_CELLS_AT_ONCE and old != new
        cuts = _cuts(old, new, anchor_length) if is_long else []
        for (old_start, new_start), (old_end, new_end) in zip(
            [(0, 0), *cuts], [*cuts, (len(old), len(new))], strict=True
        ):
            for match in self._matches_within(old[old_start:old_end], new[new_start:new_end]):
                yield _Match(old_start + match.old, new_start + match.new, match.length)

    def _matches_within(self, old: list[int], new: list[int]) -> Iterator[_Match]:
        head, tail = shared_ends(old, new)
        old_end, new_end = len(old) - tail, len(new) - tail
        cells = (old_end - head) * (new_end - head)
        if head:
            yield _Match(0, 0, head)
        if cells > min(limits.DIFF_CELLS_AT_ONCE, self._cells_left):
            self.is_coarse |= not set(old[head:old_end]).isdisjoint(new[head:new_end])
        elif cells:
            self._cells_left -= cells
            blocks = Indel.opcodes(old[head:old_end], new[head:new_end]).as_matching_blocks()
            yield from (_Match(head + block.a, head + block.b, block.size) for block in blocks if block.size)
        if tail:
            yield _Match(old_end, new_end, tail)


def shared_ends(old: Sequence[Hashable], new: Sequence[Hashable]) -> tuple[int, int]:
    """How many items they share at the start, and how many of the others at the end."""
    head = Prefix.similarity(old, new)
    return head, Postfix.similarity(old[head:], new[head:])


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


def _same(text: str) -> list[Piece]:
    return [Piece("same", text)] if text else []


def _context(text: str, backwards: bool = False) -> int:
    """How much of the text's start to show: up to the end of a line if one is near, else of a word."""
    near = text[:_CONTEXT_CHARACTERS]
    if ends := [index for index, character in enumerate(near) if character == "\n"][:_CONTEXT_LINES]:
        return ends[-1] + (not backwards)
    space = near.rfind(" ", _CONTEXT_CHARACTERS // 2)
    return len(near) if space < 0 else space + (not backwards)


def _unique_runs(items: list[int], length: int) -> dict[int, int]:
    """Where each run that occurs once begins, by its hash. A collision only makes for a poorer cut."""
    runs = list(map(hash, zip(*(items[offset:] for offset in range(length)), strict=False)))
    counts = Counter(runs)
    return {run: index for index, run in enumerate(runs) if counts[run] == 1}


def _cuts(old: list[int], new: list[int], length: int) -> list[tuple[int, int]]:
    """Places some hundreds of items apart, out of the longest series of unique runs in the same order on both sides."""
    in_new = _unique_runs(new, length)
    pairs = [(index, in_new[run]) for run, index in _unique_runs(old, length).items() if run in in_new]
    ends: list[int] = []
    ranks = []
    for _, position in pairs:
        rank = bisect_left(ends, position)
        ends[rank : rank + 1] = [position]
        ranks.append(rank)
    series: list[tuple[int, int]] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(ends) - len(series) - 1:
            series.append(pair)
    return list({pair[0] // 256: pair for pair in reversed(series)}.values())
