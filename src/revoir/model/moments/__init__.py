"""Points and ranges of time: as stored (microseconds since 1970, UTC), as shown, and as typed.

docs/reference/filters-and-moments.md describes what can be typed.

The grammar uses every word, or refuses. Its layers, from the bottom:

- `standalone` reads what stands alone: `20261102`, `3 days ago`, `the last hour`, `last spring`.
- `phrases` reads the fields of a date and a time of day, and `dates` finds when that was.
- `ends` lets the two ends of a range fill in each other's fields.
- `bounds` knows the words that open a range, and `grammar` finds those and the words that join two ends.
- `parsing` says what a reading means as a moment, and as a range.
"""

import time
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from email.utils import format_datetime, parsedate_to_datetime
from enum import StrEnum

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
BEGINNING = -(2**62)
END = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Clock(StrEnum):
    SEEN = "seen"
    PUBLISHED = "published"


@dataclass(frozen=True, slots=True)
class Moment:
    """As of `until`, by one clock. A range also rules out what came before `since`. Both ends are included."""

    until: int
    since: int = BEGINNING
    clock: Clock = Clock.SEEN


LATEST = Moment(END)


def now() -> int:
    return time.time_ns() // 1000


def from_datetime(when: datetime) -> int:
    """A datetime with no zone is local time."""
    return (when.astimezone(UTC) - _EPOCH) // timedelta(microseconds=1)


def to_datetime(when: int | datetime) -> datetime:
    return when.astimezone(UTC) if isinstance(when, datetime) else _EPOCH + timedelta(microseconds=when)


def stamp(when: int) -> str:
    """The 14 digits that web archives use. As a moment, they mean the end of that second."""
    return exact_stamp(when)[:14]


def exact_stamp(when: int) -> str:
    return f"{to_datetime(when):%Y%m%d%H%M%S%f}".zfill(20)


def rfc3339(when: int | datetime) -> str:
    return to_datetime(when).isoformat(timespec="microseconds").replace("+00:00", "Z")


def http_date(when: int) -> str:
    return format_datetime(to_datetime(when), usegmt=True)


def parse_http_date(text: str | None) -> int | None:
    try:
        when = parsedate_to_datetime(text or "")
        return from_datetime(when if when.tzinfo else when.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        return None


def published(last_modified: str | None, seen: int) -> int:
    """The second clock. A date before the web, or after the exchange was seen, is impossible."""
    claimed = parse_http_date(last_modified) if last_modified else None
    return claimed if claimed is not None and _WEB_BEGAN <= claimed <= seen else seen


_WEB_BEGAN = from_datetime(datetime(1990, 1, 1, tzinfo=UTC))


def local_day(when: int | datetime) -> date:
    return to_datetime(when).astimezone().date()


def local_time(when: int | datetime) -> str:
    return f"{to_datetime(when).astimezone():%Y-%m-%d %H:%M:%S}"


def human_time(when: int | datetime, current: int | None = None) -> str:
    local = to_datetime(when).astimezone()
    days_ago = (to_datetime(current or now()).astimezone().date() - local.date()).days
    if 0 <= days_ago < 7:
        return f"{('Today', 'Yesterday')[days_ago] if days_ago < 2 else f'{local:%A}'} {local:%H:%M}"
    return f"{local.day} {local:%b %Y %H:%M}"


def describe_range(since: int, until: int) -> str:
    """Both ends, to the second and with the zone, in words that read back as the same range."""
    if since == BEGINNING:
        return "at any time" if until == END else f"until {describe_instant(until)}"
    if until == END:
        return f"since {describe_instant(since)}"
    (first_day, first_time, first_zone), (last_day, last_time, last_zone) = _spelt_out(since), _spelt_out(until)
    first = f"{first_day} {first_time}" + ("" if first_zone == last_zone else f" {first_zone}")
    last = ("" if first_day == last_day else f"{last_day} ") + f"{last_time} {last_zone}"
    return f"from {first} to {last}"


def describe_instant(when: int) -> str:
    return " ".join(_spelt_out(when))


def _spelt_out(when: int) -> tuple[str, str, str]:
    """The local day, time and zone."""
    local = to_datetime(when).astimezone()
    zone = timezone(local.utcoffset() or timedelta()).tzname(None)
    return f"{local:%A} {local.day} {local:%B} {local.year:04}", f"{local:%H:%M:%S}", zone
