"""Orders pairs of groups, so that each finding appears once and no two pages fill the list."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from revoir.consistency.discovery.groups import SHORTEST_BLOCK, Basis, GroupShape, ItemGroup

_SHAPE_FACTORS = {GroupShape.LIST: 1.0, GroupShape.FIELD: 0.7, GroupShape.RECORD: 0.5, GroupShape.BLOCK: 0.4}
_BASIS_FACTORS = {
    Basis.ANCESTOR: 0.98,
    Basis.TITLE: 0.95,
    Basis.TAG: 0.93,
}  # They take in whatever is added to the page later.
_REPEAT_FACTOR = 0.3
_OMISSION_FACTOR = 3
_REFERENCES_PER_LIST = 3


@dataclass(frozen=True, slots=True)
class Pair:
    dependent: ItemGroup
    referenced: ItemGroup
    score: float  # About the number of items that speak for it.
    worth: float  # What kind of finding it is: 1 for a new one, between lists that are kept by hand.

    @property
    def rank(self) -> float:
        return rank([self])


def rank(pairs: Sequence[Pair]) -> float:
    """Of one rule for all these pages. Length counts for little, or the longest indexes would always come first."""
    total = sum(pair.score for pair in pairs)
    worth = sum(pair.worth * pair.score for pair in pairs) / total
    return worth * math.log2(1 + total) * (1 + math.log2(len(pairs)) / 2)


def urgency(matched: int, missing: int, differing: int) -> float:
    """A rule that already fails is the one that the user most needs to see, if enough agrees to show that it is one."""
    is_clear = 3 * (missing - differing) <= matched and differing <= matched + 1
    return _OMISSION_FACTOR if missing and is_clear else 1


def score(dependent: ItemGroup, referenced: ItemGroup, weights: Sequence[float], total: int) -> float:
    """`weights` has one for each matched item, of `total`. 0 if that is too few to propose."""
    matched = min(len(weights), 2 * len(referenced.texts))
    if not matched or 2 * matched < total:
        return 0
    if matched == 1 and (max(map(len, dependent.texts)) < SHORTEST_BLOCK or len(referenced.texts) < total):
        return 0
    # One omission, or one in twenty, is what discovery is for. Many suggest that the lists were never meant to agree.
    agreement = math.sqrt(matched / total) * min(1, (matched + 1 + total / 20) / total) ** 5
    value = sum(weights) / len(weights) * matched * agreement * _SHAPE_FACTORS[dependent.shape]
    value *= 0.5 if total < 3 else 1
    value *= min(1, len(referenced.texts) / matched) * (0.9 if referenced.shape is GroupShape.FIELD else 1)
    value *= _BASIS_FACTORS.get(dependent.basis, 1) * _BASIS_FACTORS.get(referenced.basis, 1)
    # Of two pages that hold the same items, that with the longer list is more likely the one that should hold them all.
    return value * (1 + math.log(len(referenced.texts)) / 100)


def fit(value: float, referenced: ItemGroup) -> float:
    """Compares views of one referenced page: of those that hold the same items, the narrowest is the list itself."""
    return float(value * referenced.characters**-0.03)


def best_first(pairs: Iterable[Pair], covered: Iterable[Pair] = ()) -> list[Pair]:
    """Drops other views of a better or a covered pair, and lowers the worth of those that partly repeat one."""
    views: dict[tuple[ItemGroup, str], list[Pair]] = defaultdict(list)
    for pair in pairs:
        views[pair.dependent, pair.referenced.page].append(pair)
    narrowest = (max(alike, key=lambda pair: fit(pair.score, pair.referenced)) for alike in views.values())
    kept: dict[str, list[Pair]] = defaultdict(list)
    for pair in covered:
        kept[pair.dependent.page].append(pair)
    ranked = []
    for pair in sorted(narrowest, key=lambda pair: _order(pair.score * pair.worth, pair)):
        if factor := _novelty(pair, kept[pair.dependent.page], kept[pair.referenced.page]):
            kept[pair.dependent.page].append(pair)
            ranked.append(replace(pair, worth=pair.worth * factor))
    return sorted(ranked, key=lambda pair: _order(pair.rank, pair))


def overlap(one: ItemGroup, other: ItemGroup) -> bool:
    """Whether two groups of one page are views of the same list."""
    return not set(one.places).isdisjoint(other.places)


def _order(value: float, pair: Pair) -> tuple[float, int, str, str]:
    return -round(value, 9), len(pair.referenced.page), pair.referenced.page, pair.dependent.page


def _novelty(pair: Pair, from_dependent: list[Pair], from_referenced: list[Pair]) -> float:
    """Given the better pairs whose dependent side is on this one's dependent page, and on its referenced page."""
    dependent, referenced = pair.dependent, pair.referenced
    places = set(dependent.places)
    same_list = [other for other in from_dependent if not places.isdisjoint(other.dependent.places)]
    references = {other.referenced.page: len(other.referenced.texts) for other in same_list}
    if len(references) >= _REFERENCES_PER_LIST or referenced.page in references:
        return 0
    back = [other for other in from_referenced if other.referenced.page == dependent.page]
    mirrors = [other for other in back if not places.isdisjoint(other.referenced.places)]
    if mirrors and (len(dependent.texts) == 1 or set(dependent.texts) == set(referenced.texts)):
        return 0
    repeats = len(back) + sum(other.referenced.page == referenced.page for other in from_dependent) / 2
    # What a list lacks of a second, shorter one is no omission: it belongs in the first.
    repeats += sum(2 if length >= len(referenced.texts) else 1 for length in references.values())
    return float(_REPEAT_FACTOR ** min(repeats, 20))
