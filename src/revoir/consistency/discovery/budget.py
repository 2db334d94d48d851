"""Bounds the work of trying rules. Matching is slow, and a manual's indexes could take minutes for little gain."""

from collections.abc import Sequence, Set
from functools import cache

from revoir.consistency.discovery.groups import ItemGroup
from revoir.consistency.discovery.ranking import Pair
from revoir.consistency.discovery.site import Site, Warn

# The unit is the work of matching one character of a citation.
_FOR_EACH_RULE = 600
_SITE_BYTES = 800  # A larger site has a unit to spend for so many bytes.
_PAGE_BYTES = 500  # Parsing so many bytes takes a unit,
_ITEM_CHARACTERS = 20  # and so does wrapping so many characters,
_INDEXED_CHARACTERS = 4  # or indexing so many of the referenced side.
_WRAPPERS_PER_PARSE = 4  # So many of its members' wrappers take a family as long as parsing its pages.
_CITATION = 150  # Longer items take time in the square of their length.

_PAGE_SHARE = 0.08  # The most that a rule may take for each of its pages,
_RULE_SHARE = 0.7  # and in all. Its referenced side may serve other rules too, so that is no part of its share.
_RESERVE = 4  # Hand-kept lists are what discovery is for, so they have a reserve of their own.
_HAND_KEPT = 0.5
_SPARE = 3  # A small site is quickly read. If it has no hand-kept list, that leaves time for its long indexes.
_SMALL_SITE = 40_000_000  # Bytes


class TrialBudget:
    """Ask it about rules best first."""

    def __init__(self, site: Site, rules: int) -> None:
        self._expand = site.expand
        self._sizes = {name: len(document.data) for name, document in site.documents.items()}
        size = sum(self._sizes.values())
        self._left = self._whole = max(rules * _FOR_EACH_RULE, size / _SITE_BYTES)
        self._spare = _SPARE * self._whole * max(0, 1 - size / _SMALL_SITE)
        self._reserve = _RESERVE * self._whole
        self._texts_of = cache(lambda group: frozenset(group.texts))
        self._wrapped: set[ItemGroup] = set()
        self._indexed: set[ItemGroup] = set()
        self._allowed: set[str] = set()
        self._refused: dict[str, float] = {}  # With each rule's worth.

    def renew(self) -> None:
        """All but the reserve and the spare time, so that families do not leave single pages with nothing."""
        self._left = self._whole

    def allows(self, pages: str, pairs: Sequence[Pair]) -> bool:
        """Whether to try one rule for these, which share their referenced side."""
        referenced, worth = pairs[0].referenced, max(pair.worth for pair in pairs)
        name, matching = f"{pages} in {referenced.page}", _to_match(pairs, self._texts_of(referenced))
        cost = own = matching + sum(self._to_wrap(pair.dependent) for pair in pairs) + self._to_fit(pages, pairs)
        if referenced not in self._wrapped:
            cost += self._to_wrap(referenced)
        if matching and referenced not in self._indexed:
            cost += referenced.characters / _INDEXED_CHARACTERS
        spared = min(self._spare, cost - own)
        if worth >= _HAND_KEPT and cost <= self._reserve:
            self._reserve -= cost
            self._spare = 0
        elif cost - spared <= self._left and own <= min(_RULE_SHARE, _PAGE_SHARE * len(pairs)) * self._whole:
            self._left -= cost - spared
            self._spare -= spared
        else:
            self._refused.setdefault(name, worth)
            return False
        self._allowed.add(name)
        self._wrapped.add(referenced)
        self._indexed.update([referenced] if matching else [])
        return True

    def report(self, warn: Warn) -> None:
        """Names the best rule that was not tried, and counts the others."""
        if names := [name for name in self._refused if name not in self._allowed]:
            best = max(names, key=lambda name: self._refused[name] >= _HAND_KEPT)
            others = (
                f", as are {len(names) - 1:,} more"
                if len(names) > 2
                else "".join(f", as is {name}" for name in names if name != best)
            )
            warn(f"{best} is too long to try{others}. A higher --limit allows more work.")

    def _to_fit(self, pattern: str, pairs: Sequence[Pair]) -> float:
        """A family's wrappers are run on every page that its pattern names, whether a member or not."""
        if len(pairs) == 1:
            return 0
        members, wrappers = {pair.dependent.page for pair in pairs}, {pair.dependent.wrapper for pair in pairs}
        passes = len(wrappers) / _WRAPPERS_PER_PARSE
        return sum(self._sizes[name] * (passes + (name not in members)) for name in self._expand(pattern)) / _PAGE_BYTES

    def _to_wrap(self, group: ItemGroup) -> float:
        return self._sizes[group.page] / _PAGE_BYTES + group.characters / _ITEM_CHARACTERS


def _to_match(pairs: Sequence[Pair], verbatim: Set[str]) -> float:
    """Items that the other side has word for word cost next to nothing. Those not compared yet may not be such."""
    unknown = len(pairs) - 1 + sum(len(pair.dependent.places) - len(pair.dependent.texts) for pair in pairs)
    lengths = (len(text) for pair in pairs for text in pair.dependent.texts if text not in verbatim)
    return unknown + sum(length * max(1, length / _CITATION) for length in lengths)
