"""The filter `changed`: whether a page's time line has more than one row."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from revoir.archive.archive import Archive
from revoir.archive.changes import keep_verdict, sightings, uncompared_pages
from revoir.archive.mutes import muted_places
from revoir.archive.redraws import uncounted_pages
from revoir.changes.timeline import TimeLine
from revoir.model.errors import ArchiveError
from revoir.model.filters import Condition, Filter, Group, Not, fields_in


def with_verdicts(archive: Archive, where: Filter, seconds: float = math.inf) -> tuple[Filter, int]:
    """Compares the pages that the filter needs compared, for about this long. Gives how many are left.

    Those match neither `changed` nor `not changed`. The filter takes along what the archive could not keep.
    """
    deadline = time.monotonic() + seconds
    if "versions" in fields_in(where):
        compare_redraws(archive, uncounted_pages(archive.database, None), seconds)
    if "changed" not in fields_in(where):
        return where, 0
    verdicts, left = compare_pages(archive, lambda: time.monotonic() < deadline)
    return _knowing(where, tuple(verdicts.items())), left


def compare_pages(archive: Archive, may_go_on: Callable[[], bool]) -> tuple[dict[int, bool], int]:
    page_ids, verdicts = uncompared_pages(archive.database), {}
    for page_id in page_ids:
        if not may_go_on():
            break
        if (verdict := _verdict(archive, page_id, TimeLine(archive, page_id), may_go_on)) is not None:
            verdicts[page_id] = verdict
    return verdicts, len(page_ids) - len(verdicts)


def compare_redraws(archive: Archive, page_ids: list[int], seconds: float) -> None:
    deadline = time.monotonic() + seconds

    def may_go_on() -> bool:
        return time.monotonic() < deadline

    for page_id in takewhile(lambda _: may_go_on(), page_ids):
        line = TimeLine(archive, page_id)
        line.compare_redraws(may_go_on)
        _verdict(archive, page_id, line, may_go_on)
        if line.was_refused:  # Only what is kept is counted, and each further page would wait for the lock.
            break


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


def _knowing(where: Filter, verdicts: tuple[tuple[int, bool], ...]) -> Filter:
    match where:
        case Not(part):
            return Not(_knowing(part, verdicts))
        case Group(joiner, parts):
            return Group(joiner, tuple(_knowing(part, verdicts) for part in parts))
        case Condition():
            return replace(where, verdicts=verdicts) if where.field.name == "changed" else where
