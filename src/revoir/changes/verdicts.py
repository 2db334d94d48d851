"""The filter `changed`: whether a page's time line has more than one row."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.archive.changes import keep_verdict, sightings, uncompared_pages
from revoir.archive.mutes import muted_places
from revoir.changes.timeline import TimeLine
from revoir.model.errors import ArchiveError
from revoir.model.filters import Condition, Filter, Group, Not, fields_in


def with_verdicts(archive: Archive, where: Filter, seconds: float = math.inf) -> tuple[Filter, int]:
    """Compares the pages that the filter needs compared, for about this long. Gives how many are left.

    Those match neither `changed` nor `not changed`. The filter takes along what the archive could not keep.
    """
    if "changed" not in fields_in(where):
        return where, 0
    deadline = time.monotonic() + seconds
    verdicts, left = compare_pages(archive, lambda: time.monotonic() < deadline)
    return _knowing(where, tuple(verdicts.items())), left


def compare_pages(archive: Archive, may_go_on: Callable[[], bool]) -> tuple[dict[int, bool], int]:
    page_ids, verdicts = uncompared_pages(archive.database), {}
    for page_id in page_ids:
        if not may_go_on():
            break
        if (verdict := _verdict(archive, page_id, may_go_on)) is not None:
            verdicts[page_id] = verdict
    return verdicts, len(page_ids) - len(verdicts)


def _verdict(archive: Archive, page_id: int, may_go_on: Callable[[], bool]) -> bool | None:
    db, line = archive.database, TimeLine(archive, page_id)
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
    if verdict is not None:
        with suppress(ArchiveError), db.transaction():
            if (line.sightings, muted) == (sightings(db, page_id), muted_places(db, page_id)):
                keep_verdict(db, page_id, verdict)
    return verdict


def _knowing(where: Filter, verdicts: tuple[tuple[int, bool], ...]) -> Filter:
    match where:
        case Not(part):
            return Not(_knowing(part, verdicts))
        case Group(joiner, parts):
            return Group(joiner, tuple(_knowing(part, verdicts) for part in parts))
        case Condition():
            return replace(where, verdicts=verdicts) if where.field.name == "changed" else where
