"""Runs the wrappers of likely rules, as a check will. Whatever a candidate reports comes from here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from revoir.consistency.checking import PageSource, are_citations
from revoir.consistency.discovery import naming
from revoir.consistency.discovery.families import Family, agreement, are_enough
from revoir.consistency.discovery.furniture import Furniture
from revoir.consistency.discovery.groups import Basis, GroupShape, ItemGroup
from revoir.consistency.discovery.pairs import likely_present
from revoir.consistency.discovery.ranking import Pair, score
from revoir.consistency.discovery.site import Site, Warn
from revoir.consistency.matching import ItemMatch, Reference, State, match_items
from revoir.consistency.wrappers import PageItem, Wrapper, parse_wrapper
from revoir.model import limits
from revoir.model.errors import RevoirError

_PARSED_PAGES = 8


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
        return TrialTexts.of(match_items(items, reference) if reference else [])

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
