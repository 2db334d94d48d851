"""Families: pages that one pattern names, and that each have a list which belongs in the same referenced list."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import median

from revoir.consistency.discovery import naming
from revoir.consistency.discovery.groups import Basis, GroupShape, ItemGroup
from revoir.consistency.discovery.pairs import likely_present
from revoir.consistency.discovery.ranking import Pair, fit, overlap
from revoir.consistency.discovery.site import Site

_PAGES_PER_MEMBER = 6  # A pattern may match so many pages for each one that has the list.
_LEAST_SCORE = 0.1  # What is less may be the menu of a very small site.
_REPEAT_FACTOR = 0.05
_INDEX = re.compile(r"(?:^|/)(?:index\.\w+)?$")


@dataclass(frozen=True)
class Family:
    pattern: str
    referenced: ItemGroup
    members: list[Pair]  # The best for each page.
    views: list[Pair]  # With the other groups that show the same lists.

    def wrappers(self, site: Site) -> dict[str, str]:
        """Ways to cover all members. The first rests on headings, and so is the most likely to fit a new page.

        Each takes the first kind of markup that a page has, and maps to its twin that takes every kind.
        """
        groups = sorted((pair.dependent for pair in self.members), key=lambda group: (group.basis, -len(group.wrapper)))
        if len({group.wrapper for group in groups}) == 1 and groups[0].basis < Basis.TITLE:
            return {groups[0].wrapper: groups[0].wrapper}
        sections = list(self._sections(site))
        return dict(zip(_ways("either", groups, sections), _ways("all", groups, sections), strict=True))

    def _sections(self, site: Site) -> Iterator[ItemGroup]:
        """Each member's list as the parts that have headings, such as its journal papers and its conference papers."""
        pages = [site.pages[pair.dependent.page].groups for pair in self.members]
        pages = [[group for group in groups if group.by_heading and group.shape is GroupShape.LIST] for groups in pages]
        present = likely_present({text for groups in pages for one in groups for text in one.texts}, self.referenced)
        for groups in pages:
            taken: list[ItemGroup] = []
            for group in sorted(groups, key=lambda group: -agreement(group.texts, present)):
                if agreement(group.texts, present) > 0 and not any(overlap(group, other) for other in taken):
                    taken.append(group)
            yield from taken

    def short_name(self, page: str) -> str:
        """From the step of its path that the pattern leaves open."""
        steps = self.pattern[self.pattern.index("*") :].count("/") + 1
        return "/".join((page + "index.html" * page.endswith("/")).split("/")[-steps:])

    def is_index(self, page: str) -> bool:
        """The page that lists the members is not one of them."""
        return bool(_INDEX.search(page)) and "/" not in self.short_name(page)


def _ways(call: str, groups: list[ItemGroup], sections: list[ItemGroup]) -> Iterator[str]:
    for parts in (groups, sections):
        if headed := [group.by_heading for group in parts if group.by_heading]:
            pages = {group.page for group in parts if group.by_heading}
            rest = (group.wrapper for group in groups if group.page not in pages)
            yield naming.joined(call, [naming.under_any_heading(call, headed), *rest])
    for order in (groups, groups[::-1]):
        yield naming.joined(call, (group.wrapper for group in order))


def likely_families(pairs: Iterable[Pair], site: Site, may_try: Callable[[Family], bool]) -> Iterator[Family]:
    """Those with the most evidence first, in one view of each referenced list."""
    alike: dict[tuple[str, ItemGroup, str], list[Pair]] = defaultdict(list)
    for pair in pairs:
        is_list = pair.dependent.shape is not GroupShape.BLOCK and pair.score >= _LEAST_SCORE
        if is_list and not site.is_copy(pair.referenced.page):
            # A program writes the same list in the same way, so one wrapper must find it.
            wrapper = pair.dependent.wrapper if site.is_generated(pair.dependent.page) else ""
            for pattern in site.patterns[pair.dependent.page]:
                alike[pattern, pair.referenced, wrapper].append(pair)
    found = []
    for (pattern, referenced, _), views in alike.items():
        best = {pair.dependent.page: pair for pair in sorted(views, key=lambda pair: pair.score)}
        family = Family(pattern, referenced, [best[page] for page in sorted(best) if len(best) > 1], views)
        members = [pair for pair in family.members if not family.is_index(pair.dependent.page)]
        if len({text for pair in members for text in pair.dependent.texts}) < 2:  # A footer is no list.
            continue
        pages, is_beside = len(site.expand(pattern)), pattern in site.patterns[referenced.page]
        if are_enough(len(members), pages) and (not is_beside or _is_their_head(referenced, members, pages)):
            found.append(replace(family, members=members))
    found.sort(key=lambda family: (-_evidence(family), len(site.expand(family.pattern)), len(family.pattern)))
    return _distinct(found, may_try)


def agreement(texts: Iterable[str], present: set[str]) -> float:
    """A wrapper that strays into other lists finds items that the referenced list lacks."""
    return sum(1 if text in present else -0.6 for text in texts)


def are_enough(members: int, pages: int) -> bool:
    """Whether so many members speak for a pattern that matches so many pages. Two alike may be chance."""
    return pages <= _PAGES_PER_MEMBER * members if members > 2 else members == 2 and pages <= 4


def _is_their_head(referenced: ItemGroup, members: list[Pair], pages: int) -> bool:
    """A page that the pattern matches too, as in a site without folders, may be just one more of their kind."""
    usual = median(len(pair.dependent.texts) for pair in members)
    return len(members) > 2 and 3 * len(members) >= pages and len(referenced.texts) >= 2 * usual


def _evidence(family: Family) -> float:
    return round(fit(sum(pair.score * pair.worth for pair in family.members), family.referenced), 9)


def _distinct(families: Iterable[Family], may_try: Callable[[Family], bool]) -> Iterator[Family]:
    taken: dict[str, list[Pair]] = defaultdict(list)
    for family in families:
        before = [
            [other.referenced.page for other in taken[pair.dependent.page] if overlap(pair.dependent, other.dependent)]
            for pair in family.members
        ]
        if 2 * sum(family.referenced.page in pages or len(pages) > 1 for pages in before) >= len(before):
            continue
        factor = _REPEAT_FACTOR if 2 * sum(map(bool, before)) >= len(before) else 1
        weighed = replace(family, members=[replace(pair, worth=pair.worth * factor) for pair in family.members])
        if may_try(weighed):
            for pair in family.members:
                taken[pair.dependent.page].append(pair)
            yield weighed
