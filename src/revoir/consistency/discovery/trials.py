"""Runs the wrappers of likely rules, as a check will. Whatever a candidate reports comes from here.

A budget bounds the work: matching is slow, and a manual's indexes could take minutes for little gain.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from revoir.consistency.checking import PageSource, are_citations
from revoir.consistency.discovery import naming
from revoir.consistency.discovery.families import Family, agreement, are_enough
from revoir.consistency.discovery.groups import Basis, GroupShape, ItemGroup
from revoir.consistency.discovery.pairs import likely_present
from revoir.consistency.discovery.ranking import Pair, score
from revoir.consistency.discovery.site import Furniture, Site, Warn
from revoir.consistency.matching import ItemMatch, Reference, State, match_items
from revoir.consistency.wrappers import PageItem, Wrapper, parse_wrapper
from revoir.model import limits
from revoir.model.errors import LimitError, RevoirError

_PARSED_PAGES = 8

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


@dataclass(frozen=True)
class TrialTexts:
    """Only texts: an item would keep its page's tree in memory."""

    matched: list[str]
    missing: list[str]  # With those that differ.
    differs: list[str]

    @classmethod
    def of(cls, matches: Sequence[ItemMatch]) -> "TrialTexts":
        faults = [fault for match in matches for fault in match.faults]
        return cls(
            [match.item.text for match in matches if not match.is_fault],
            [fault.item.text for fault in faults],
            [fault.item.text for fault in faults if fault.state is State.DIFFERS],
        )


@dataclass(frozen=True)
class FamilyRule:
    wrapper: str
    members: list[Pair]  # Those that the wrapper fits, with their real scores.
    findings: dict[str, TrialTexts]  # For each page that has items.


class Trials:
    def __init__(self, site: Site, source: PageSource, furniture: Furniture, warn: Warn) -> None:
        self._site, self._source, self._furniture, self._warn = site, source, furniture, warn
        self._parsed = lru_cache(_PARSED_PAGES)(lambda name: replace(site.documents.get(name) or source.load(name)))
        self._referenced = lru_cache(1)(self._read_referenced)

    def of_pair(self, pair: Pair) -> tuple[Pair, TrialTexts]:
        """With its real score, which is 0 if it fails. It is quickest to try pairs in the order of `referenced`."""
        items = self._items(pair.dependent.page, parse_wrapper(pair.dependent.wrapper))
        findings = self._compared(items or [], pair.referenced)
        return self._rescored(pair, findings), findings

    def of_family(self, family: Family) -> FamilyRule | None:
        """The rule, if one of the family's wrappers fits enough of its pages."""
        try:
            names = [name for name in self._source.expand(family.pattern) if name != family.referenced.page]
        except (RevoirError, OSError) as error:
            self._warn(f"left out a rule for {family.pattern}: {error}")
            return None
        if not are_enough(len(family.members), len(names)):
            return None
        ways = family.wrappers(self._site)
        if not (wrappers := [one for one in ways if len(one) <= limits.WRAPPER_CHARACTERS]):
            return None
        wrapper = self._best_fitting(wrappers, names, family.referenced)
        # With either(), a page that gains a second kind of markup would have only one kind checked.
        wrapper = self._best_fitting([ways[wrapper], wrapper], names, family.referenced)
        parsed, found = parse_wrapper(wrapper), {}
        for name in names:
            items = None if family.is_index(name) else self._items(name, parsed)
            found[name] = None if items is None else self._compared(items, family.referenced)
        rule = self._rule(family, wrapper, found)
        agreeing = sum(len(one.matched) + len(one.differs) for one in rule.findings.values())
        is_sound = 2 * sum(len(one.missing) - len(one.differs) for one in rule.findings.values()) <= agreeing
        return rule if is_sound and rule.members[1:] and len(rule.wrapper) <= limits.WRAPPER_CHARACTERS else None

    def _best_fitting(self, wrappers: list[str], names: list[str], referenced: ItemGroup) -> str:
        if len(set(wrappers)) == 1:
            return wrappers[0]
        found: dict[Wrapper, list[str]] = {parse_wrapper(wrapper): [] for wrapper in wrappers}
        for name in names:
            for wrapper, keys in found.items():
                keys += (item.key for item in self._items(name, wrapper) or ())
        present = likely_present({key for keys in found.values() for key in keys}, referenced)
        return max(found, key=lambda wrapper: agreement(found[wrapper], present)).text

    def _rule(self, family: Family, wrapper: str, found: dict[str, TrialTexts | None]) -> FamilyRule:
        members = {pair.dependent.page: pair for pair in family.members}
        is_named = all(pair.dependent.basis < Basis.TITLE for pair in family.members)
        fitted, kept, optional, skipped = [], {}, [], []
        for name, findings in found.items():
            if findings is None:
                skipped.append(name)
            elif name in members and (pair := self._rescored(members[name], findings)).score:
                fitted.append(pair)
                kept[name] = findings
            elif not (findings.matched or findings.missing):
                optional.append(name)
            elif findings.matched or findings.differs or is_named or are_citations(findings.missing):
                kept[name] = findings
            else:  # A bare tag finds some other list there.
                skipped.append(name)
        for step, pages in (("optional", optional), ("skip", skipped)):
            wrapper += naming.for_pages(step, dict.fromkeys(map(family.short_name, pages)))
        return FamilyRule(wrapper, fitted, kept)

    def _rescored(self, pair: Pair, findings: TrialTexts) -> Pair:
        weight = self._furniture.weight
        weights = [*map(weight, findings.matched), *(weight(text) / 2 for text in findings.differs)]
        total = len(findings.matched) + len(findings.missing)
        if not weights and pair.dependent.shape is GroupShape.BLOCK and findings.missing:
            weights, total = [weight(findings.missing[0]) / 2], 1  # A copy that has drifted.
        return replace(pair, score=score(pair.dependent, pair.referenced, weights, total))

    def _compared(self, items: list[PageItem], referenced: ItemGroup) -> TrialTexts:
        reference = self._referenced(referenced) if items else None
        try:
            return TrialTexts.of(match_items(items, reference) if reference else [])
        except LimitError as error:
            self._warn(f"left out a comparison with {referenced.page}: {error}")
            return TrialTexts.of([])

    def _read_referenced(self, group: ItemGroup) -> Reference | None:
        items = self._items(group.page, parse_wrapper(group.wrapper))
        return Reference(items) if items else None

    def _items(self, name: str, wrapper: Wrapper) -> list[PageItem] | None:
        """None if the page cannot be read."""
        try:
            return list({item.key: item for item in wrapper.items(self._parsed(name)) if item.key.strip()}.values())
        except (RevoirError, OSError) as error:
            self._warn(str(error))
            return None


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
