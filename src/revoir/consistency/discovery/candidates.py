"""From a site's pages to proposed rules."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

from revoir.consistency.checking import PageSource
from revoir.consistency.discovery.families import likely_families
from revoir.consistency.discovery.groups import ItemGroup
from revoir.consistency.discovery.pairs import likely_pairs
from revoir.consistency.discovery.proposal import ProposedRule
from revoir.consistency.discovery.ranking import Pair, best_first, rank, score, urgency
from revoir.consistency.discovery.site import Furniture, Site, Warn
from revoir.consistency.discovery.trials import TrialBudget, Trials, TrialTexts
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.rules import RuleSide

LIMIT = 100
_EXAMPLES = 3
_ROUNDS = 2
_FAMILIES = 20
_LOOKED_AT = 10  # For each rule that is wanted, since some are too large to try.


_Ranked = tuple[float, ProposedRule]


def discover(
    documents: Iterable[LoadedPage], limit: int = LIMIT, warn: Warn = lambda _: None, source: PageSource | None = None
) -> list[ProposedRule]:
    """Best first. `warn` is told of what had to be left out.

    `source` is where the documents came from, if it may have more: a rule must fit every page that a check will find.
    """
    site = Site(documents, warn)
    furniture = Furniture([page.groups for page in site.pages.values()])
    likely = _likely(site, furniture)
    trials = Trials(site, source or site, furniture, warn)
    wanted = max(LIMIT, limit)
    ranked: list[_Ranked] = []
    covered: list[Pair] = []
    budget = TrialBudget(site, wanted)
    families = likely_families(likely, site, lambda family: budget.allows(family.pattern, family.members))
    for family in islice(families, _FAMILIES):
        if rule := trials.of_family(family):
            covered += (pair for pair in family.views if pair.dependent.page in rule.findings)
            dependent = RuleSide(family.pattern, rule.wrapper)
            ranked.append(_ranked(rank(rule.members), dependent, family.referenced, rule.findings))
    budget.renew()
    ranked += _single_pages(likely, covered, trials, budget, wanted)
    budget.report(warn)
    ranked.sort(key=lambda one: -round(one[0] * _urgency(one[1], site), 9))
    return [candidate for _, candidate in ranked[:limit]]


def _urgency(candidate: ProposedRule, site: Site) -> float:
    """What an old copy lacks is no omission. Nor is what a generated list lacks, since a program forgets nothing."""
    referenced = candidate.referenced.page
    if site.is_copy(referenced) or all(map(site.is_generated, [*candidate.pages, referenced])):
        return 1
    return urgency(candidate.matched, len(candidate.missing), len(candidate.differs))


def _likely(site: Site, furniture: Furniture) -> list[Pair]:
    scored, weight = [], cache(furniture.weight)
    for dependent, referenced, texts in likely_pairs(list(furniture.content())):
        if value := score(dependent, referenced, list(map(weight, texts)), len(dependent.texts)):
            scored.append((dependent, referenced, value))
    site.note_copies({(dependent.page, referenced.page) for dependent, referenced, _ in scored})
    return [Pair(one, other, value, site.worth(one, other)) for one, other, value in scored]


def _single_pages(
    likely: list[Pair], covered: list[Pair], trials: Trials, budget: TrialBudget, wanted: int
) -> Iterator[_Ranked]:
    tried: dict[tuple[ItemGroup, ItemGroup], tuple[float, TrialTexts]] = {}
    # A pair that fails the real check makes way for the next view of the same lists.
    for _ in range(_ROUNDS):
        best = best_first(likely, covered)[: _LOOKED_AT * wanted]
        affordable = (pair for pair in best if _sides(pair) in tried or budget.allows(pair.dependent.page, [pair]))
        finalists = [pair for pair in islice(affordable, wanted) if _sides(pair) not in tried]
        for pair in sorted(finalists, key=lambda pair: (pair.referenced.page, pair.referenced.wrapper)):
            real, findings = trials.of_pair(pair)
            tried[_sides(pair)] = real.score, findings
        failed = {sides for sides, (value, _) in tried.items() if not value}
        if not failed or 2 * (len(tried) - len(failed)) > wanted:
            break
        likely = [pair for pair in likely if _sides(pair) not in failed]
    confirmed = (replace(pair, score=tried[_sides(pair)][0]) for pair in likely if _sides(pair) in tried)
    for pair in best_first((pair for pair in confirmed if pair.score), covered):
        page, (_, findings) = pair.dependent.page, tried[_sides(pair)]
        yield _ranked(pair.rank, RuleSide(page, pair.dependent.wrapper), pair.referenced, {page: findings})


def _sides(pair: Pair) -> tuple[ItemGroup, ItemGroup]:
    return pair.dependent, pair.referenced


def _ranked(value: float, dependent: RuleSide, referenced: ItemGroup, pages: dict[str, TrialTexts]) -> _Ranked:
    matched = [text for findings in pages.values() for text in findings.matched]
    missing = [text for findings in pages.values() for text in findings.missing]
    differs = [text for findings in pages.values() for text in findings.differs]
    other = RuleSide(referenced.page, referenced.wrapper)
    candidate = ProposedRule(dependent, other, len(matched), missing, matched[:_EXAMPLES], differs, list(pages))
    return value, candidate
