"""Telling what an export lacks because the archive is damaged. The rest is written all the same."""

from collections.abc import Callable

from revoir.model.gaps import Cause, Gap
from revoir.model.moments import rfc3339

LOST_BODY = Gap(Cause.DAMAGED_BODY)
MISSING = "missing from the export"


def report_missing(warn: Callable[[str], None], what: str, time: int, gap: Gap | None = LOST_BODY) -> None:
    warn(f"{MISSING}: {what} ({rfc3339(time)}): {gap}.")
