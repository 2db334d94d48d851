"""The filters `changed`, which asks whether a page's time line has more than one row, and `versions`."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.changes.timeline import TimeLine
from revoir.model.errors import ArchiveError
from revoir.model.query.filters import Condition, Filter, FilterGroup, Not, fields_in
from revoir.protocol.calls import REFUSALS, Job, in_service, owner_of

_BUSY_MS = 2000


def with_verdicts(archive: Archive, where: Filter, seconds: float = math.inf) -> tuple[Filter, int]:
    """Compares the pages that the filter needs compared, for about this long. Gives how many are left.

    Those match neither a test of `changed` or `versions` nor its negation, so nothing is deleted on a guess. The filter
    takes along what the archive could not keep.
    """
    counts, judges = (field in fields_in(where) for field in ("versions", "changed"))
    may_go_on, verdicts = within(seconds), None
    if seconds > 0 and ((counts and archive.changes.uncounted()) or (judges and archive.changes.uncompared())):
        with suppress(*REFUSALS):
            verdicts = compare_pages(owner_of(archive), counts, judges, seconds)
    uncompared = archive.changes.uncompared() if judges else []
    if verdicts is None:
        verdicts = _verdicts(archive, uncompared, may_go_on, keeps=False)
    uncounted = archive.changes.uncounted() if counts else []
    left = max(len(uncompared - verdicts.keys()), len(uncounted))
    return _knowing(where, tuple(verdicts.items()), tuple(uncounted)), left


def within(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() < deadline


@in_service
def compare_pages(job: Job, counts: bool, judges: bool, seconds: float) -> dict[int, bool]:
    """Finishes counting versions, or says of each uncompared page whether it has changed, or both."""
    archive, may_go_on = job.archive, within(seconds)
    with archive.waiting_at_most(_BUSY_MS):
        compare_redraws(archive, archive.changes.uncounted() if counts else [], may_go_on)
        return _verdicts(archive, archive.changes.uncompared() if judges else [], may_go_on, keeps=True)


@in_service
def count_pages(job: Job, page_ids: list[int], seconds: float) -> None:
    with job.archive.waiting_at_most(_BUSY_MS):
        compare_redraws(job.archive, page_ids, within(seconds))


def compare_redraws(archive: Archive, page_ids: list[int], may_go_on: Callable[[], bool]) -> list[int]:
    """In the service. Gives the pages that are too damaged to be counted."""
    damaged = []
    for page_id in page_ids:
        if not may_go_on():
            break
        line, muted = TimeLine(archive, page_id), archive.annotations.muted_places(page_id)
        line.redraws(may_go_on)
        if not _keep(archive, page_id, line, muted, _verdict(line, muted, may_go_on)):
            break  # Only what is kept is counted, and each further page would wait for the lock.
        if line.is_damaged:
            damaged.append(page_id)
    return damaged


def _verdicts(archive: Archive, page_ids: list[int], may_go_on: Callable[[], bool], keeps: bool) -> dict[int, bool]:
    verdicts = {}
    for page_id in page_ids:
        if not may_go_on():
            break
        line, muted = TimeLine(archive, page_id), archive.annotations.muted_places(page_id)
        if (verdict := _verdict(line, muted, may_go_on)) is not None:
            verdicts[page_id] = verdict
        keeps = keeps and _keep(archive, page_id, line, muted, verdict)
    return verdicts


def _verdict(line: TimeLine, muted: set[str], may_go_on: Callable[[], bool]) -> bool | None:
    for _, entry in line.compare():
        if line.is_damaged:
            return None
        if any(one.is_edit(muted) for one in entry.differences or ()):
            return True
        if not may_go_on():
            return None
    return False


def _keep(archive: Archive, page_id: int, line: TimeLine, muted: set[str], verdict: bool | None) -> bool:
    """False if the archive is locked or full. A verdict that is kept also says that all the redraws are known."""
    changes = archive.changes
    with suppress(ArchiveError):
        changes.keep_differences(line.found, line.stale())
        if verdict is not None and line.redraws(lambda: False) is not None:
            with archive.write():
                if (line.sightings, muted) == (changes.sightings(page_id), archive.annotations.muted_places(page_id)):
                    changes.keep_verdict(page_id, verdict)
        return True
    return False


def _knowing(where: Filter, verdicts: tuple[tuple[int, bool], ...], uncounted: tuple[int, ...]) -> Filter:
    match where:
        case Not(part):
            return Not(_knowing(part, verdicts, uncounted))
        case FilterGroup(joiner, parts):
            return FilterGroup(joiner, tuple(_knowing(part, verdicts, uncounted) for part in parts))
        case Condition() if where.field.name == "versions":
            return replace(where, uncounted=uncounted)
        case Condition():
            return replace(where, verdicts=verdicts) if where.field.name == "changed" else where
