"""How large the archive will be in a year, if it goes on as it has lately."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

YEAR_DAYS = 365
RECENT_DAYS = 90
FEWEST_DAYS = 7  # Weekdays and weekends differ.
ROUGH_DAYS = 30  # At first every style and font is new, so the early days overstate.


@dataclass(frozen=True, slots=True)
class Projection:
    days_measured: int
    is_rough: bool
    body_bytes_per_day: int
    stored_body_bytes: int
    disk_bytes: int


def project(added: Mapping[date, int], today: date, database_bytes: int) -> Projection | None:
    """None while there is too little history. The rest of the database is taken to grow in step with the bodies."""
    days = min((today - min(added, default=today)).days + 1, RECENT_DAYS)
    stored = sum(added.values())
    if days < FEWEST_DAYS or not stored:
        return None
    rate = sum(size for day, size in added.items() if 0 <= (today - day).days < days) / days
    then = stored + rate * YEAR_DAYS
    return Projection(days, days < ROUGH_DAYS, round(rate), round(then), round(database_bytes * then / stored))


def explain(projection: Projection | None) -> str:
    if projection is None:
        return f"A projection needs at least {FEWEST_DAYS} days of history."
    basis = f"At the pace of the last {projection.days_measured} days."
    return f"{basis} That is little history, so this is rough, and probably high." if projection.is_rough else basis
