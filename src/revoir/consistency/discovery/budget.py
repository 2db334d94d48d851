"""Bounds the work of trying rules. Matching is slow, and a manual's indexes could take minutes for little gain."""

from collections.abc import Sequence

from revoir.consistency.discovery.groups import Group
from revoir.consistency.discovery.ranking import Pair
from revoir.consistency.discovery.site import Site, Warn

# The unit is the work of matching one character of a citation.
_FOR_EACH_RULE = 600
_SITE_BYTES = 800  # A larger site has a unit to spend for so many bytes.
_PAGE_BYTES = 500  # Parsing so many bytes takes a unit,
_ITEM_CHARACTERS = 20  # and so does wrapping so many characters,
_INDEXED_CHARACTERS = 4  # or indexing so many of the referenced side.
_CITATION = 150  # Longer items take time in the square of their length.

_PAGE_SHARE = 0.08  # The most that a rule may take for each of its pages,
_RULE_SHARE = 0.7  # and in all.
_FAVOURED = 5  # The best hand-kept lists are what discovery is for, so they have a reserve of their own.
_RESERVE = 4
_HAND_KEPT = 0.5


class Budget:
    """Ask it about rules best first."""

    def __init__(self, site: Site, rules: int, warn: Warn) -> None:
        self._sizes = {name: len(document.data) for name, document in site.documents.items()}
        self._left = self._whole = max(rules * _FOR_EACH_RULE, sum(self._sizes.values()) / _SITE_BYTES)
        self._favoured, self._reserve = _FAVOURED, _RESERVE * self._whole
        self._wrapped: set[Group] = set()
        self._indexed: set[Group] = set()
        self._warn = warn

    def renew(self) -> None:
        """All but the reserve, so that families do not leave single pages with nothing."""
        self._left, self._favoured = self._whole, _FAVOURED

    def allows(self, pages: str, pairs: Sequence[Pair]) -> bool:
        """Whether to try one rule for these, which share their referenced side."""
        referenced = pairs[0].referenced
        is_favoured = self._favoured > 0 and max(pair.worth for pair in pairs) >= _HAND_KEPT
        most = min(self._left, min(_RULE_SHARE, _PAGE_SHARE * len(pairs)) * self._whole)
        cost = sum(self._to_wrap(pair.dependent) for pair in pairs)
        cost += self._to_wrap(referenced) * (referenced not in self._wrapped)
        if cost > most and not is_favoured:
            return False
        if matching := _to_match(pairs):
            cost += matching + referenced.characters / _INDEXED_CHARACTERS * (referenced not in self._indexed)
        self._favoured -= is_favoured
        if is_favoured and cost <= self._reserve:
            self._reserve -= cost
        elif cost <= most:
            self._left -= cost
        else:
            if is_favoured:
                self._warn(f"{pages} in {referenced.page} is too long to try. A higher --limit allows more work.")
            return False
        self._wrapped.add(referenced)
        self._indexed.update([referenced] if matching else [])
        return True

    def _to_wrap(self, group: Group) -> float:
        return self._sizes[group.page] / _PAGE_BYTES + group.characters / _ITEM_CHARACTERS


def _to_match(pairs: Sequence[Pair]) -> float:
    """Items that the other side has word for word cost next to nothing. Those not compared yet may not be such."""
    unknown = len(pairs) - 1 + sum(len(pair.dependent.places) - len(pair.dependent.texts) for pair in pairs)
    verbatim = set(pairs[0].referenced.texts)
    lengths = (len(text) for pair in pairs for text in pair.dependent.texts if text not in verbatim)
    return unknown + sum(length * max(1, length / _CITATION) for length in lengths)
