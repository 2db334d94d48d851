"""A check's result, in the terms that histories and alerts keep."""

import zlib
from collections.abc import Iterator

from revoir.consistency.checking import RuleResult
from revoir.consistency.matching import ItemMatch, State
from revoir.consistency.rules import Rule, RuleFile
from revoir.consistency.watching.succession import FileCheck
from revoir.consistency.watching.watched import history_key
from revoir.model.rule_events import WHOLE_RULE, Fault


def faults_of(result: RuleResult) -> list[Fault]:
    problems = [(WHOLE_RULE, result.problem), *((page.name, page.problem) for page in result.pages)]
    return [Fault(page, problem, is_broken=True) for page, problem in problems if problem] + missing_items(result)


def file_check(file: RuleFile, result: RuleResult) -> FileCheck:
    sides = [(side.page, side.wrapper) for side in (result.rule.dependent, result.rule.referenced)]
    key = "/".join(
        history_key(file.path.resolve(), part) for part in (result.rule.name, sides)
    )  # It goes with the rule.
    return FileCheck(key, faults_of(result), list(listed_items(result)))


def missing_items(result: RuleResult) -> list[Fault]:
    """Also those that differ."""
    sides = checksum_of_sides(result.rule)
    return [
        _fault(page.name, fault, sides) for page, match in result.missing if not page.holds for fault in match.faults
    ]


def checksum_of_sides(rule: Rule) -> int:
    texts = (text for side in (rule.dependent, rule.referenced) for text in (side.page, side.wrapper))
    return zlib.crc32("\n".join(texts).encode(errors="replace"))


def listed_items(result: RuleResult) -> set[Fault]:
    """Every item of the dependent pages, as a fault would name it."""
    return {item for item, _ in _entries(result)}


def excused_items(result: RuleResult) -> set[Fault]:
    """Those that are no faults only because the user says so: by an exception, a declaration or a tolerance."""
    unresolved = (State.ACCEPTED, State.MISSING, State.DIFFERS)
    return {item for item, match in _entries(result) if match.state in unresolved or match.is_declared}


def _entries(result: RuleResult) -> Iterator[tuple[Fault, ItemMatch]]:
    for page in result.pages:
        for match in page.matches:
            yield from ((Fault(page.name, entry.item.text), entry) for entry in (match, *match.parts))


def _fault(page: str, match: ItemMatch, sides: int) -> Fault:
    marked = match.difference.lines() if match.difference else ()
    return Fault(page, match.item.text, other=match.spelling or "", marked=marked, sides=sides)
