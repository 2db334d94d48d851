"""Bounds the work of trying rules. Matching is slow, and a manual's indexes could take minutes for little gain."""

from collections.abc import Sequence

from revoir.consistency.discovery.groups import Group
from revoir.consistency.discovery.ranking import Pair
from revoir.consistency.discovery.site import Site

# Costs are in characters of dependent items that have to be matched.
_FOR_EACH_RULE = 800
_BYTES_FOR_EACH = 600  # A larger site has more to spend.
_LARGEST_SHARE = 0.08  # For one page. A family may take up to half.
_PAGE_BYTES = 500
_ITEM_CHARACTERS = 20
_INDEXED_CHARACTERS = 4
_ALWAYS_TRIED = 5
_HAND_KEPT = 0.5


class Budget:
    """Ask it about rules best first."""

    def __init__(self, site: Site, rules: int) -> None:
        self._sizes = {name: len(document.data) for name, document in site.documents.items()}
        self._left = self._whole = max(rules * _FOR_EACH_RULE, sum(self._sizes.values()) / _BYTES_FOR_EACH)
        self._free = _ALWAYS_TRIED
        self._paid: set[tuple[Group, bool]] = set()

    def allows(self, pairs: Sequence[Pair]) -> bool:
        """Whether to try one rule for these, which share their referenced side."""
        if self._free and max(pair.worth for pair in pairs) >= _HAND_KEPT:
            self._free -= 1
            return True
        referenced = pairs[0].referenced
        if (reading := sum(self._to_read(pair.dependent) for pair in pairs)) > self._left:
            return False
        verbatim = set(referenced.texts)
        matched = sum(len(text) for pair in pairs for text in pair.dependent.texts if text not in verbatim)
        shared = {(referenced, False): self._to_read(referenced)}
        shared[referenced, True] = referenced.characters / _INDEXED_CHARACTERS if matched else 0
        unpaid = {key: cost for key, cost in shared.items() if cost and key not in self._paid}
        cost = matched + reading + sum(unpaid.values())
        if cost > min(self._left, min(0.5, _LARGEST_SHARE * len(pairs)) * self._whole):
            return False
        self._left -= cost
        self._paid.update(unpaid)
        return True

    def _to_read(self, group: Group) -> float:
        return self._sizes[group.page] / _PAGE_BYTES + group.characters / _ITEM_CHARACTERS
