"""Orders pairs of groups, so that each finding appears once and no two pages fill the list."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from revoir.consistency.discovery.groups import SHORTEST_BLOCK, Group, Shape

_SHAPE_FACTORS = {Shape.LIST: 1.0, Shape.FIELD: 0.7, Shape.RECORD: 0.5, Shape.BLOCK: 0.4}
_REPEAT_FACTOR = 0.3
_REFERENCES_PER_LIST = 3


@dataclass(frozen=True, slots=True)
class Pair:
    dependent: Group
    referenced: Group
    score: float


def score(dependent: Group, referenced: Group, weights: Sequence[float], total: int) -> float:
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
    value *= min(1, len(referenced.texts) / matched) * (0.9 if referenced.shape is Shape.FIELD else 1)
    # Of two lists that hold the same items, the longer is more likely the one that should hold them all.
    return value * (1 + math.log(len(referenced.texts)) / 100)


def best_first(pairs: Iterable[Pair]) -> list[Pair]:
    """Drops other views of a better pair, and lowers the scores of those that partly repeat one."""
    kept: dict[str, list[Pair]] = defaultdict(list)
    ranked = []
    for pair in sorted(pairs, key=_order):
        if factor := _novelty(pair, kept[pair.dependent.page], kept[pair.referenced.page]):
            kept[pair.dependent.page].append(pair)
            ranked.append(Pair(pair.dependent, pair.referenced, pair.score * factor))
    return sorted(ranked, key=_order)


def _order(pair: Pair) -> tuple[float, int, str, str]:
    return -round(pair.score, 9), len(pair.referenced.page), pair.referenced.page, pair.dependent.page


def _novelty(pair: Pair, from_dependent: list[Pair], from_referenced: list[Pair]) -> float:
    """Given the better pairs whose dependent side is on this one's dependent page, and on its referenced page."""
    dependent, referenced = pair.dependent, pair.referenced
    places = set(dependent.places)
    same_list = [other for other in from_dependent if not places.isdisjoint(other.dependent.places)]
    if len(same_list) >= _REFERENCES_PER_LIST or any(other.referenced.page == referenced.page for other in same_list):
        return 0
    back = [other for other in from_referenced if other.referenced.page == dependent.page]
    mirrors = [other for other in back if not places.isdisjoint(other.referenced.places)]
    if mirrors and (dependent.shape is Shape.BLOCK or set(dependent.texts) == set(referenced.texts)):
        return 0
    repeats = len(back) + sum(other.referenced.page == referenced.page for other in from_dependent) / 2
    repeats += sum(len(other.referenced.texts) >= len(referenced.texts) for other in same_list)
    return float(_REPEAT_FACTOR ** min(repeats, 20))
