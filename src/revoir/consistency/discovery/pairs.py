"""Which groups might be contained in which.

The containment test on N-grams finds lists that are nearly whole on the other side. A list of four that lacks one, or
one in another citation style, is far past its tolerance, and N-grams saturate at a looser one. Runs of three words
do not, so a second join uses them, and a third finds copied blocks.

Each join is exact, and is a prefix filter on sparse matrices. A set that may miss k members shares at least one of
any k + 1 with whatever contains it. So only its rarest members need looking up, and the few pairs that survive are
counted in full. A longer prefix is a sharper filter: of k + e members, at least e must be shared.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import chain, pairwise

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import csr_array

from revoir.consistency.containment import TOLERANCE, N, allowed_misses, folded
from revoir.consistency.discovery.groups import GroupShape, ItemGroup
from revoir.consistency.tokens import UNSPACED

_LIST_TOLERANCE = Fraction(82, 100)
_BLOCK_TOLERANCE = Fraction(40, 100)
_SMALLEST_SET = 4
_SHORT_ITEM = 80
_STOCK_PAGES = 15
_ITEM_SHARE = 0.17  # Of an item's runs of words: a short title is about that much of a citation.
_EXPECTED_SHARE = 0.12  # Less will do where the two pages are known to be related.
_WORD = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_ASCII_SEPARATORS = {code: " " for code in range(128) if not (chr(code).isalnum() or chr(code) == "_")}
_MULTIPLIER = 0x1E3779B97F4A7C15

Members = NDArray[np.int64]  # A set: sorted, without repeats.

_CELLS = 2_000_000  # Of one step's arrays, which bounds the memory.


def gram_set(texts: Sequence[str]) -> Members:
    """What `grams` gives for their lines, as 64-bit hashes."""
    blocks = [folded(block).ljust(N, "\1") for text in texts for block in text.split("\n") if block]
    codes = np.frombuffer("\0".join(blocks).encode("utf-32-le", "replace"), dtype=np.int32)
    count = max(0, len(codes) - N + 1)
    hashes, is_whole = np.zeros(count, dtype=np.int64), np.ones(count, dtype=np.bool_)
    for offset in range(N):
        window = codes[offset : offset + count]
        hashes = hashes * _MULTIPLIER + window
        is_whole &= window != 0
    return _distinct(hashes[is_whole])


def _distinct(members: Members) -> Members:
    members = np.sort(members)
    return members.compress(np.append(True, members[1:] != members[:-1])[: len(members)])


def _words(text: str) -> list[str]:
    return text.lower().translate(_ASCII_SEPARATORS).split() if text.isascii() else _WORD.findall(folded(text))


class _Runs(dict[str, "array[int]"]):
    """Each text's runs of three words, hashed. A shorter text is one run."""

    def __missing__(self, text: str) -> "array[int]":
        words = _words(text)
        runs = zip(words, words[1:], words[2:], strict=False) if len(words) > 2 else [tuple(words)] * bool(words)
        self[text] = found = array("q", set(map(hash, runs)))
        return found

    def of_all(self, texts: Iterable[str]) -> Members:
        return _distinct(np.frombuffer(b"".join(map(self.__getitem__, texts)), dtype=np.int64))


def lists_for_grams(groups: Sequence[ItemGroup]) -> list[ItemGroup]:
    """Those of three or more short items. Long items have runs of words enough, and prose would saturate."""
    lists = (group for group in groups if group.shape is not GroupShape.BLOCK and len(group.texts) > 2)
    return [group for group in lists if sum(map(len, group.texts)) <= _SHORT_ITEM * len(group.texts)]


def _joined(groups: list[ItemGroup], sets: list[Members], p: Fraction) -> Iterator[tuple[ItemGroup, ItemGroup]]:
    filled = [index for index, members in enumerate(sets) if len(members) >= _SMALLEST_SET]
    for i, j in containment_join([sets[index] for index in filled], p):
        dependent, referenced = groups[filled[i]], groups[filled[j]]
        if dependent.page != referenced.page and len(dependent.texts) <= 3 * len(referenced.texts):
            yield dependent, referenced


def _stock_phrases(groups: Sequence[ItemGroup], runs: _Runs) -> Members:
    """Runs of words on so many pages that they pair everything with everything."""
    texts: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        texts[group.page].update(group.texts)
    members, pages = np.unique(np.concatenate([runs.of_all(()), *map(runs.of_all, texts.values())]), return_counts=True)
    return members[pages > _STOCK_PAGES]


def _without(members: Members, others: Members) -> Members:
    if not len(others):
        return members
    return members.compress(others.take(others.searchsorted(members), mode="clip") != members)


def _pairs(groups: Sequence[ItemGroup], runs: _Runs) -> Iterator[tuple[ItemGroup, ItemGroup]]:
    lists = lists_for_grams(groups)
    yield from _joined(lists, [gram_set(group.texts) for group in lists], TOLERANCE)
    stock = _stock_phrases(groups, runs)
    for is_block, p in ((False, _LIST_TOLERANCE), (True, _BLOCK_TOLERANCE)):
        alike = [group for group in groups if (group.shape is GroupShape.BLOCK) == is_block]
        yield from _joined(alike, [_without(runs.of_all(group.texts), stock) for group in alike], p)


def likely_pairs(groups: Sequence[ItemGroup]) -> Iterator[tuple[ItemGroup, ItemGroup, list[str]]]:
    """A dependent group, a referenced one on another page, and the dependent texts that seem to be in it."""
    runs, openings = _Runs(), cache(_openings)
    dependents: dict[ItemGroup, dict[ItemGroup, None]] = defaultdict(dict)
    for dependent, referenced in _pairs(groups, runs):
        dependents[referenced][dependent] = None
    for referenced, found in dependents.items():
        present = _likely_present(
            {text for group in found for text in group.texts}, referenced, runs, openings, _ITEM_SHARE
        )
        for dependent in found:
            if 2 * len(texts := list(filter(present.__contains__, dependent.texts))) >= len(dependent.texts):
                yield dependent, referenced, texts


def _likely_present(
    texts: set[str], referenced: ItemGroup, runs: _Runs, openings: Callable[[str], Iterable[int]], share: float
) -> set[str]:
    known = set(chain.from_iterable(map(runs.__getitem__, referenced.texts)))
    touching = (text for text in texts if not known.isdisjoint(runs[text]))
    present = {text for text in touching if len(known.intersection(runs[text])) >= share * len(runs[text])}
    if names := [text for text in texts - present if len(runs[text]) == 1]:
        # A name counts where it opens a line, as in an index. In the middle of prose it would be chance.
        known = set(chain.from_iterable(map(openings, referenced.texts)))
        present.update(name for name in names if runs[name][0] in known)
    return present


def _openings(text: str) -> "array[int]":
    lines = [tuple(_words(line[:_SHORT_ITEM])) for line in text.split("\n")]
    return array("q", {hash(words[:length]) for words in lines for length in (1, 2, 3)})


def likely_present(texts: set[str], referenced: ItemGroup) -> set[str]:
    """Those that seem to be in a list where their page's items belong, by a test much quicker than matching."""
    return _likely_present(texts, referenced, _Runs(), _openings, _EXPECTED_SHARE)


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
