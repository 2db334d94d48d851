"""A check's result, in the terms that histories and alerts keep.

Since when the pages have disagreed is found by checking the rule at earlier and earlier moments.
"""

import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby

from revoir.archive.archive import Archive
from revoir.archive.rule_history import RuleHistory
from revoir.consistency.checking import PageResult, RuleResult, check_rule
from revoir.consistency.matching import ItemMatch, State
from revoir.consistency.pages.document import is_url
from revoir.consistency.pages.sources import PageLoader
from revoir.consistency.rules import Rule, RuleFile, RuleSide
from revoir.consistency.watching.succession import FileCheck
from revoir.consistency.watching.watched import history_key
from revoir.home.user import User
from revoir.model import limits
from revoir.model.moments import END, Moment
from revoir.model.rule_events import WHOLE_RULE, Fault, Since
from revoir.model.stored import StoredVisit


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


def dated_by_versions(
    user: User, archive: Archive, result: RuleResult, faults: Collection[Fault], until: int = END
) -> list[Fault]:
    """Those of these missing items that the archive can date, since it holds both sides."""
    dates: dict[Fault, Since] = {}
    for page in result.pages:
        if wanted := {fault for fault in faults if fault.page == page.name and not fault.is_broken}:
            dates |= _dates_on(user, archive, _narrowed(result.rule, page), wanted, until)
    return [replace(fault, since=dates[fault]) for fault in faults if fault in dates]


def _narrowed(rule: Rule, page: PageResult) -> Rule:
    return replace(rule, dependent=RuleSide(page.name, rule.dependent.wrapper))


def _dates_on(user: User, archive: Archive, rule: Rule, faults: set[Fault], until: int) -> dict[Fault, Since]:
    sides = [_new_versions(archive, side.page, until) for side in (rule.dependent, rule.referenced)]
    if not all(sides):
        return {}
    both_known = max(visits[0].started for visits in sides)
    changes = sorted((visit for visits in sides for visit in visits), key=lambda visit: (visit.started, visit.id))
    first: dict[Fault, StoredVisit] = {}
    unbounded = set(faults)  # Those that every version so far has had.
    for visit in reversed(changes[-limits.RULE_VERSIONS_SEARCHED :]):
        if visit.started < both_known or not unbounded:
            break
        with PageLoader(user, Moment(until)) as pages:
            then = check_rule(rule, pages)
        # A page that was down says nothing either way. An optional one that had no items does.
        if then.pages and not any(page.problem for page in then.pages):
            unbounded.intersection_update(missing_items(then))
            first |= dict.fromkeys(unbounded, visit)
        until = visit.started - 1
    return {fault: _since(archive, visit, is_bounded=fault not in unbounded) for fault, visit in first.items()}


def _since(archive: Archive, first: StoredVisit, *, is_bounded: bool) -> Since:
    before = archive.visits.as_of(first.page_id, Moment(first.started - 1), copies_only=True) if is_bounded else None
    return Since(first.started, first.url, before.id if before else None, first.id)


def _visits_to(archive: Archive, url: str, until: int = END) -> list[StoredVisit]:
    """Oldest first. After a redirect, those to the page where it ends."""
    if not is_url(url):
        return []
    page_ids = RuleHistory(archive).page_ids(url)
    visits = [visit for page_id in page_ids for visit in archive.visits.of_page(page_id)]
    return sorted((visit for visit in visits if visit.version_id and visit.started <= until), key=lambda v: v.started)


def _new_versions(archive: Archive, url: str, until: int) -> list[StoredVisit]:
    return [next(run) for _, run in groupby(_visits_to(archive, url, until), lambda visit: visit.version_id)]
