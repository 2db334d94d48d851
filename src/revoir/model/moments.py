"""Points in time, as stored (microseconds since 1970, UTC), as typed and as shown.

A moment that names a period means the end of that period. Digits alone are UTC; other forms without an offset are
local time.
"""

import re
import time
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime, parsedate_to_datetime
from enum import StrEnum
from functools import lru_cache

from dateutil.relativedelta import relativedelta

from revoir.model.errors import BadInputError

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
BEGINNING = -(2**62)
END = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
_LONGEST = 100
_UNIT = "(second|minute|hour|day|week|month|year)"
_EXAMPLES = "Write it like 2026-11-02 14:05, 20261102, 2 Nov 2026, yesterday or 3 weeks ago."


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


def to_datetime(when: int) -> datetime:
    return _EPOCH + timedelta(microseconds=when)


def stamp(when: int) -> str:
    """The 14 digits that web archives use. As a moment, they mean the end of that second."""
    return exact_stamp(when)[:14]


def exact_stamp(when: int) -> str:
    return f"{to_datetime(when):%Y%m%d%H%M%S%f}".zfill(20)


def rfc3339(when: int) -> str:
    return to_datetime(when).isoformat(timespec="microseconds").replace("+00:00", "Z")


def http_date(when: int) -> str:
    return format_datetime(to_datetime(when), usegmt=True)


@lru_cache(maxsize=64)  # A site's files were often changed together.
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


def local_time(when: int) -> str:
    return f"{to_datetime(when).astimezone():%Y-%m-%d %H:%M:%S}"


def human_time(when: int, current: int | None = None) -> str:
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


def parse_moment(text: str, clock: Clock = Clock.SEEN, current: int | None = None) -> Moment:
    """One moment, or a range: `20260101-20260301`, or any two forms around `..` or `to`."""
    cleaned = _clean(text)
    ends = re.fullmatch(r"(\d{4,20})-(\d{4,20})", cleaned) or re.fullmatch(r"(.+?) ?(?:\.\.| to ) ?(.+)", cleaned)
    if not ends:
        return Moment(parse_period(text, current)[1], clock=clock)
    since, until = parse_period(ends[1], current)[0], parse_period(ends[2], current)[1]
    if since > until:
        raise BadInputError(f"the range {text!r} ends before it begins.")
    return Moment(until, since, clock)


def parse_period(text: str, current: int | None = None) -> tuple[int, int]:
    """The first and last microsecond of the period that the text names."""
    cleaned = _clean(text)
    try:
        here = to_datetime(current or now()).astimezone().replace(tzinfo=None)
        first, last = _up_to_now(cleaned, here) or _on_the_calendar(cleaned, here)
        local_time(first), local_time(last)  # Whatever is accepted can also be shown.
    except (ValueError, ArithmeticError, OSError):
        raise BadInputError(f"{text!r} is not a moment. {_EXAMPLES}") from None
    return first, last


def _up_to_now(text: str, here: datetime) -> tuple[int, int] | None:
    """`the last 7 days`, `the past week`. A bare `last week` is the calendar's."""
    found = re.fullmatch(rf"(?:the last|(?:the )?past|last(?= \d)) (?:(\d+) ?)?{_UNIT}s?", text)
    if not found:
        return None
    return _on_the_calendar(f"{found[1] or 1} {found[2]} ago", here)[0], from_datetime(here)


def _on_the_calendar(text: str, here: datetime) -> tuple[int, int]:
    start, unit = _in_digits(text) or _in_words(text, here) or _as_date(text, here)
    return from_datetime(start), from_datetime(start + _span(unit, 1)) - 1


def _clean(text: str) -> str:
    if len(text) > _LONGEST:
        raise BadInputError(f"a moment has at most {_LONGEST} characters. {_EXAMPLES}")
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def _span(unit: str, count: int) -> relativedelta:
    return relativedelta(**{f"{unit}s": count})  # type: ignore[arg-type]


def _start_of(when: datetime, unit: str) -> datetime:
    if unit == "week":
        return _start_of(when, "day") - timedelta(days=when.weekday())
    smaller = _FIELDS[_FIELDS.index(unit) + 1 :]
    return when.replace(**{name: int(name in ("month", "day")) for name in smaller})  # type: ignore[arg-type]


def _in_digits(text: str) -> tuple[datetime, str] | None:
    if not text.isdigit():
        return None
    if len(text) not in (4, 6, 8, 10, 12, 14, 17, 20):
        raise ValueError(text)
    full = text + "00000101000000999999"[len(text) :] if len(text) > 14 else text + "00000101000000000000"[len(text) :]
    year, month, day, hour, minute, second = int(full[:4]), *(int(full[at : at + 2]) for at in range(4, 14, 2))
    start = datetime(year, month, day, hour, minute, second, int(full[14:]), UTC)
    return start, _FIELDS[min(len(text) // 2 - 2, 6)]


def _in_words(text: str, here: datetime) -> tuple[datetime, str] | None:
    if text == "now":
        return here, "microsecond"
    if day := re.fullmatch(r"(today|yesterday)(?:,? (?:at )?(.+))?", text):
        midnight = _start_of(here, "day") - timedelta(days=day[1] == "yesterday")
        return _as_date(day[2], midnight) if day[2] else (midnight, "day")
    if period := re.fullmatch(rf"(this|last) {_UNIT}", text):
        return _start_of(here, period[2]) - _span(period[2], int(period[1] == "last")), period[2]
    if ago := re.fullmatch(rf"(\d+|an?) ?{_UNIT}s? ago", text):
        # Hours are counted in elapsed time; days and longer on the calendar, across changes of summer time.
        origin = here.astimezone() if ago[2] in ("second", "minute", "hour") else here
        return origin - _span(ago[2], int(ago[1]) if ago[1].isdigit() else 1), "microsecond"
    return None


def _as_date(text: str, here: datetime) -> tuple[datetime, str]:
    from dateutil import parser  # Slow to import, and most commands name no moment.

    _refuse_ambiguous(text)
    text = re.sub(r"^(\d{4})年(?:(\d+)月)?(?:(\d+)日)?", lambda ymd: "-".join(filter(None, ymd.groups())) + " ", text)
    # People and browsers write UTC+2 for two hours east; the library would read it the POSIX way, as west.
    spelled = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text.upper())
    # A field was given if it comes out the same under two different defaults.
    defaults = datetime(2000, 1, 1), datetime(2004, 3, 31, 1, 1, 1, 1)
    one, other = (parser.parse(spelled, default=default, tzinfos=_zone) for default in defaults)
    given = [name for name in _FIELDS if getattr(one, name) == getattr(other, name)]
    if given and given[-1] == "microsecond" and not re.search(r":\d\d[.,]\d", text):
        given.pop()
    if not given or tuple(given) not in (_FIELDS[at : at + len(given)] for at in (0, 1, 3)):
        raise ValueError(text)
    if given[0] == "hour":
        one = one.replace(year=here.year, month=here.month, day=here.day)
    elif given[0] == "month":
        one = one.replace(year=here.year - ((one.month, one.day) > (here.month, here.day)))
    elif not re.search(r"\d{4}|gmt$", text):
        raise BadInputError(f"{text!r} is ambiguous: write the year with four digits.")
    return one, given[-1]


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None and name not in time.tzname:
        raise BadInputError(f"the time zone {name!r} is ambiguous: write an offset such as +01:00.")
    return offset


def _refuse_ambiguous(text: str) -> None:
    found = re.search(r"(?<![\d:/.-])(\d\d?)([/. -])(\d\d?)(?:\2(\d{2,4}))?(?![\d:])", text)
    if not found or re.search(r"[a-z]{3}", re.sub("utc|gmt", "", text)) or re.match(r"\d{4}", text):
        return
    first, second, year = int(found[1]), int(found[3]), found[4] or "YYYY"
    if first != second and 0 < min(first, second) <= max(first, second) <= 12:
        raise BadInputError(
            f"{text!r} is ambiguous: the day or the month may come first. "
            f"Write {year}-{second:02}-{first:02} or {year}-{first:02}-{second:02}."
        )
