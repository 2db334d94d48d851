"""Lining up two sequences within a fixed amount of work.

RapidFuzz finds a longest common subsequence, at a cost of one cell for each pair of items. Sequences too long for
that are first cut where both hold the same unique run of items. What is still too long counts as replaced whole.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from revoir.model import limits


class AlignedSpan(NamedTuple):
    is_same: bool
    old: slice
    new: slice


class _Match(NamedTuple):
    old: int
    new: int
    length: int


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
        head = shared_start(old, new)
        tail = shared_start(old[head:][::-1], new[head:][::-1])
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


def shared_start(old: Sequence[object], new: Sequence[object]) -> int:
    differing = (index for index, (left, right) in enumerate(zip(old, new, strict=False)) if left != right)
    return next(differing, min(len(old), len(new)))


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
