"""A page's time line. The differences between successive versions are worked out once, and kept in the archive."""

import functools
import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby, pairwise

from revoir.archive.archive import Archive
from revoir.archive.changes import Sighting, Step, keep_differences, kept_differences, sightings
from revoir.changes.differences import Difference, Nature, differences
from revoir.changes.folding import Entry
from revoir.model.errors import ArchiveError, BadInputError
from revoir.search.text import visit_text

_STEPS_PER_TRANSACTION = 500
_UNREADABLE = [Difference(Nature.EDIT, "", "", "")]


def entries_of(archive: Archive, page_id: int) -> list[Entry]:
    """Oldest first, without their differences. No body is read."""
    numbers: dict[int, int] = {}
    runs = groupby(sightings(archive.database, page_id), lambda visit: visit.version_id)
    return [Entry(numbers.setdefault(version_id, len(numbers) + 1), list(visits)) for version_id, visits in runs]


def compared_entries(archive: Archive, page_id: int, seconds: float = math.inf) -> list[Entry]:
    """With their differences. Those not yet kept are worked out newest first, for about this long."""
    entries, kept = entries_of(archive, page_id), kept_differences(archive.database, page_id)
    text_of = functools.lru_cache(2)(functools.partial(_text, archive))
    missing = []
    for old, new in pairwise(entries):
        step = Step(old.shown.id, old.shown.body_id, new.shown.id, new.shown.body_id)
        if step in kept:
            new.differences = [Difference(Nature(nature), *rest) for nature, *rest in json.loads(kept[step])]
        else:
            missing.append((step, old, new))
    found: list[tuple[Step, str]] = []
    deadline = time.monotonic() + seconds
    for step, old, new in reversed(missing):
        new.differences = _differences(old.shown, new.shown, text_of)
        found.append((step, json.dumps(new.differences)))
        if time.monotonic() >= deadline:
            break
    with suppress(ArchiveError):  # A locked, full or read-only archive can still be read.
        for start in range(0, len(found), _STEPS_PER_TRANSACTION):
            keep_differences(archive.database, found[start : start + _STEPS_PER_TRANSACTION])
    return entries


def _differences(old: Sighting, new: Sighting, text_of: Callable[[int], str]) -> list[Difference]:
    if old.body_id == new.body_id and (old.status, old.error) == (new.status, new.error):
        return []
    new_text, old_text = text_of(new.id), text_of(old.id)
    if not (old_text or new_text):
        return _UNREADABLE  # Two pictures, say, are not alike for having no text.
    return differences(old_text, new_text, old.started, new.started)


def _text(archive: Archive, visit_id: int) -> str:
    visit = archive.visits.get(visit_id)
    try:
        return visit_text(archive, visit) if visit else ""
    except BadInputError:  # Past a limit. The version gets a row of its own, and comparing it names the cause.
        return ""
