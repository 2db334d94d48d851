"""What checking and fixing rules give back."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from revoir.api.rules.files import TextPair
from revoir.consistency.checking import PageResult, RuleOutcome, RuleResult
from revoir.consistency.matching import State
from revoir.consistency.reports import faults_on
from revoir.consistency.rules import RuleSide


class DifferingPair(TextPair, frozen=True):
    """`marked` has both texts, with the difference in [[ ]]."""

    marked: list[str]


class ItemVerdicts(Struct, frozen=True, kw_only=True):
    """`missing` also has the items that differ. Those that are `accepted` are the rule's exceptions."""

    missing: list[str]
    differs: list[DifferingPair]
    variants: list[TextPair]
    accepted: list[str]
    present: int
    miss_ratio: float | None


class PageVerdict(ItemVerdicts, frozen=True):
    page: str
    holds: bool
    problem: str | None


class RuleVerdict(ItemVerdicts, frozen=True):
    """Its items are those of all its dependent `pages`. A rule with `problems` is broken."""

    holds: bool
    state: RuleOutcome
    problems: list[str]
    pages: list[PageVerdict]


class Disagreement(Struct, frozen=True):
    """When a rule's pages were first seen to disagree.

    `before` and `after` link to `page` around its change. For files, `held` is the last check without the fault.
    """

    time: datetime
    page: str
    before: str | None
    after: str | None
    held: datetime | None


class CheckedRule(RuleVerdict, frozen=True):
    """A rule as `rules` lists it, with its verdict."""

    name: str
    dependent: RuleSide
    referenced: RuleSide
    exceptions: list[str]
    same: list[TextPair]
    fix: bool
    tolerance: float | None
    n: int
    every: str | None
    since: Disagreement | None


class RuleTrial(Struct, frozen=True):
    """`text` says the verdict in words."""

    verdict: RuleVerdict
    text: str


class RuleReport(Struct, frozen=True):
    """Whether all `rules` hold, and the same in words and as JUnit XML."""

    holds: bool
    rules: list[CheckedRule]
    text: str
    junit: str


class FilePatch(Struct, frozen=True):
    """A unified diff, in the bytes of the file that it changes and as text."""

    data: bytes
    text: str


class FixReport(Struct, frozen=True):
    """`notes` say what was written, and what is left. It `is_complete` if the user has nothing to settle by hand."""

    patches: list[FilePatch]
    notes: list[str]
    is_complete: bool


def verdict_fields(result: RuleResult) -> dict[str, Any]:
    pages = [PageVerdict(page.name, page.holds, page.problem, **_item_fields([page])) for page in result.pages]
    whole = {
        "holds": result.state is RuleOutcome.HOLDS,
        "state": result.state,
        "problems": result.problems,
        "pages": pages,
    }
    return whole | _item_fields(result.pages)


def _item_fields(pages: Sequence[PageResult]) -> dict[str, Any]:
    return {
        "missing": list(dict.fromkeys(match.item.text for page in pages for match in page.missing)),
        "differs": [
            DifferingPair(fault.item.text, fault.spelling or "", list(fault.difference.lines()))
            for fault in faults_on(pages)
            if fault.difference
        ],
        "variants": [TextPair(match.item.key, match.spelling or "") for page in pages for match in page.variants],
        "accepted": [match.item.text for page in pages for match in page.distinct(State.ACCEPTED)],
        "present": sum(len(page.distinct(State.PRESENT)) for page in pages),
        "miss_ratio": max((page.miss_ratio for page in pages if page.miss_ratio is not None), default=None),
    }
