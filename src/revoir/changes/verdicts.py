"""The filter `changed`: whether a page's time line has more than one row."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.archive.changes import keep_verdict, sightings, uncompared_pages
from revoir.archive.mutes import muted_places
from revoir.archive.write.redraws import uncounted_pages
from revoir.changes.timeline import TimeLine
from revoir.model.errors import ArchiveError
from revoir.model.query.filters import Condition, Filter, Group, Not, fields_in


def with_verdicts(archive: Archive, where: Filter, seconds: float = math.inf) -> tuple[Filter, int]:
    """Compares the pages that the filter needs compared, for about this long. Gives how many are left.

    Those match neither a test of `changed` or `versions` nor its negation, so nothing is deleted on a guess. The filter
    takes along what the archive could not keep.
    """
    deadline = time.monotonic() + seconds

    def may_go_on() -> bool:
        return time.monotonic() < deadline

    fields = fields_in(where)
    due = uncounted_pages(archive.database, None) if "versions" in fields else []
    uncounted, _ = compare_redraws(archive, due, may_go_on)
    verdicts, left = compare_pages(archive, may_go_on) if "changed" in fields else ({}, 0)
    return _knowing(where, tuple(verdicts.items()), tuple(uncounted)), max(left, len(uncounted))


def compare_pages(archive: Archive, may_go_on: Callable[[], bool]) -> tuple[dict[int, bool], int]:
    page_ids, verdicts = uncompared_pages(archive.database), {}
    for page_id in page_ids:
        if not may_go_on():
            break
        if (verdict := _verdict(archive, page_id, TimeLine(archive, page_id), may_go_on)) is not None:
            verdicts[page_id] = verdict
    return verdicts, len(page_ids) - len(verdicts)


def compare_redraws(
    archive: Archive, page_ids: list[int], may_go_on: Callable[[], bool]
) -> tuple[list[int], list[int]]:
    """Gives the pages whose counts are still not final, and the damaged ones among them."""
    finished, damaged = set(), []
    for page_id in page_ids:
        if not may_go_on():
            break
        line = TimeLine(archive, page_id)
        is_compared = line.compare_redraws(may_go_on)
        _verdict(archive, page_id, line, may_go_on)
        if line.was_refused:  # Only what is kept is counted, and each further page would wait for the lock.
            break
        if line.is_damaged:
            damaged.append(page_id)
        elif is_compared:
            finished.add(page_id)
    return [page_id for page_id in page_ids if page_id not in finished], damaged


def _verdict(archive: Archive, page_id: int, line: TimeLine, may_go_on: Callable[[], bool]) -> bool | None:
    """One that is kept also says that the page's redraws are all known."""
    db = archive.database
    muted, verdict = muted_places(db, page_id), None
    for _, entry in line.compare():
        if line.is_damaged:
            break
        if any(one.is_edit(muted) for one in entry.differences or ()):
            verdict = True
        if verdict or not may_go_on():
            break
    else:
        verdict = False
    line.keep()
    if verdict is not None and not line.was_refused and line.compare_redraws(lambda: False):
        try:
            with db.transaction():
                if (line.sightings, muted) == (sightings(db, page_id), muted_places(db, page_id)):
                    keep_verdict(db, page_id, verdict)
        except ArchiveError:
            line.was_refused = True
    return verdict


def _knowing(where: Filter, verdicts: tuple[tuple[int, bool], ...], uncounted: tuple[int, ...]) -> Filter:
    match where:
        case Not(part):
            return Not(_knowing(part, verdicts, uncounted))
        case Group(joiner, parts):
            return Group(joiner, tuple(_knowing(part, verdicts, uncounted) for part in parts))
        case Condition() if where.field.name == "versions":
            return replace(where, uncounted=uncounted)
        case Condition():
            return replace(where, verdicts=verdicts) if where.field.name == "changed" else where
