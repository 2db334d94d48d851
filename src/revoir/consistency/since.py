"""Since when a rule's pages have disagreed, found by checking it at earlier and earlier moments."""

from collections.abc import Collection
from dataclasses import replace
from itertools import groupby

from revoir.archive.archive import Archive
from revoir.archive.rule_history import RuleHistory
from revoir.consistency.checking import PageResult, Result, check_rule
from revoir.consistency.rules import Rule, Side
from revoir.consistency.sources import Pages, is_url
from revoir.home.user import User
from revoir.model import limits
from revoir.model.moments import END, Moment, local_time, rfc3339
from revoir.model.rule_events import Fault, Since
from revoir.model.stored import StoredVisit


def missing_items(result: Result) -> list[Fault]:
    failing = [(page, match) for page, match in result.missing if not page.holds]
    return [Fault(page.name, fault.item.text) for page, match in failing for fault in match.faults]


def since_when(
    user: User, archive: Archive, result: Result, faults: Collection[Fault], until: int = END
) -> Since | None:
    """When the oldest of these missing items went missing. None if the archive does not hold both sides."""
    wanted, found = set(faults), []
    names = {fault.page for fault in faults}
    for page in result.pages:
        if page.name in names and (since := _since_on(user, archive, _narrowed(result.rule, page), wanted, until)):
            found.append(since)
    return min(found, key=lambda since: since.time, default=None)


def since_lines(since: Since, origin: str) -> list[str]:
    """`origin` is the manager's."""
    if since.before is None:
        return [f"The pages have disagreed since {local_time(since.time)} or earlier: {origin}/visits/{since.after}"]
    return [
        f"The pages have disagreed since {local_time(since.time)}, when {since.page} was seen changed.",
        f"Before: {origin}/visits/{since.before}",
        f"After: {origin}/visits/{since.after}",
    ]


def since_json(since: Since, origin: str) -> dict[str, str | None]:
    return {
        "time": rfc3339(since.time),
        "page": since.page,
        "before": None if since.before is None else f"{origin}/visits/{since.before}",
        "after": f"{origin}/visits/{since.after}",
    }


def _narrowed(rule: Rule, page: PageResult) -> Rule:
    return replace(rule, dependent=Side(page.name, rule.dependent.wrapper))


def _since_on(user: User, archive: Archive, rule: Rule, faults: set[Fault], until: int) -> Since | None:
    sides = [_new_versions(archive, side.page, until) for side in (rule.dependent, rule.referenced)]
    if not all(sides):
        return None
    both_known = max(visits[0].started for visits in sides)
    changes = sorted((visit for visits in sides for visit in visits), key=lambda visit: (visit.started, visit.id))
    first: StoredVisit | None = None
    for visit in reversed(changes[-limits.RULE_VERSIONS_SEARCHED :]):
        if visit.started < both_known:
            break
        with Pages(user, Moment(until)) as pages:
            then = check_rule(rule, pages)
        if not faults.isdisjoint(missing_items(then)):
            first = visit
        elif not then.problems:  # A page that was down says nothing either way.
            before = archive.visits.as_of(first.page_id, Moment(first.started - 1), copies_only=True) if first else None
            return Since(first.started, first.url, before.id if before else None, first.id) if first else None
        until = visit.started - 1
    return Since(first.started, first.url, None, first.id) if first else None


def _visits_to(archive: Archive, url: str, until: int = END) -> list[StoredVisit]:
    """Oldest first. After a redirect, those to the page where it ends."""
    if not is_url(url):
        return []
    page_ids = RuleHistory(archive.database).page_ids(url)
    visits = [visit for page_id in page_ids for visit in archive.visits.of_page(page_id)]
    return sorted((visit for visit in visits if visit.version_id and visit.started <= until), key=lambda v: v.started)


def _new_versions(archive: Archive, url: str, until: int) -> list[StoredVisit]:
    return [next(run) for _, run in groupby(_visits_to(archive, url, until), lambda visit: visit.version_id)]
