"""The exact containment join, as a prefix filter on sparse matrices.

A set that may miss k members shares at least one of any k + 1 with whatever contains it. So only its rarest members
need looking up, and the few pairs that survive are counted in full. A longer prefix is a sharper filter: of k + e
members, at least e must be shared.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from revoir.consistency.containment import allowed_misses

Members = NDArray[np.int64]  # A set: sorted, without repeats.

_CELLS = 2_000_000  # Of one step's arrays, which bounds the memory.


def containment_join(sets: Sequence[Members], p: Fraction) -> Iterator[tuple[int, int]]:
    """Every (i, j) where i is not j and sets[i] is contained in sets[j] at tolerance p, in order of i."""
    sizes = np.array([len(members) for members in sets], dtype=np.int64)
    budgets = np.array([allowed_misses(size, p) for size in sizes.tolist()], dtype=np.int64)
    rows, frequencies = _by_rarity(sets)
    holders = _matrix(rows, len(frequencies)).T.tocsr()
    lengths = np.minimum(sizes, budgets + 2 + budgets // 2)
    prefixes = [row[:length] for row, length in zip(rows, lengths, strict=True)]
    work = np.array([min(len(sets), frequencies[prefix].sum()) for prefix in prefixes], dtype=np.int64)
    marks = np.zeros(len(frequencies), dtype=np.bool_)
    for start, end in _steps(work):
        shared = _matrix(prefixes[start:end], len(frequencies)) @ holders
        for i, (first, last) in enumerate(pairwise(shared.indptr.tolist()), start):
            if budgets[i] == sizes[i]:  # It need share nothing.
                yield from ((i, j) for j in range(len(sets)) if j != i)
                continue
            others = shared.indices[first:last][shared.data[first:last] >= lengths[i] - budgets[i]]
            is_counted, needed = lengths[i] == sizes[i], int(sizes[i] - budgets[i])
            for j in others.tolist():
                if j != i and (is_counted or _count_shared(rows[i], rows[j], marks) >= needed):
                    yield i, j


def _by_rarity(sets: Sequence[Members]) -> tuple[list[NDArray[np.int32]], NDArray[np.int64]]:
    """The sets with their members numbered from the rarest, and how many sets hold each number."""
    everything = np.concatenate([np.empty(0, dtype=np.int64), *sets])
    everything.sort()
    starts = np.flatnonzero(np.append(True, everything[1:] != everything[:-1])[: len(everything)])
    members, counts = everything[starts], np.diff(starts, append=len(everything))
    del everything
    order = np.argsort(counts, kind="stable")
    numbers = np.empty(len(order), dtype=np.int32)
    numbers[order] = np.arange(len(order))
    return [np.sort(numbers[members.searchsorted(one)]) for one in sets], counts[order]


def _matrix(rows: Sequence[NDArray[np.int32]], width: int) -> csr_array:
    columns = np.concatenate([np.empty(0, dtype=np.int32), *rows])
    ends = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return csr_array((np.ones(len(columns), dtype=np.int32), columns, ends), shape=(len(rows), width))


def _steps(work: NDArray[np.int64]) -> Iterator[tuple[int, int]]:
    cuts = np.flatnonzero(np.diff(np.cumsum(work) // _CELLS)) + 1
    return pairwise([0, *cuts.tolist(), len(work)])


def _count_shared(one: NDArray[np.int32], other: NDArray[np.int32], marks: NDArray[np.bool_]) -> int:
    if 8 * len(one) < len(other):
        return int(np.count_nonzero(other.take(other.searchsorted(one), mode="clip") == one))
    marks[one] = True
    count = np.count_nonzero(marks.take(other))
    marks[one] = False
    return int(count)
