"""Periods that stand alone: digits, ages, and the names of weeks, seasons and quarters."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from revoir.model.moments import HOUR, MINUTE, SECOND, from_datetime, local_day, parse_http_date, to_datetime
from revoir.model.moments.bounds import AGO
from revoir.model.moments.readings import TimeKind, TimeReading, ambiguous, refuse_time_as_year
from revoir.model.units import Length, length_in

SHIFTS = {"last": -1, "previous": -1, "this": 0, "current": 0, "next": 1}
SHIFT = f"({'|'.join(SHIFTS)})"

_STAMP_UNITS = {
    4: relativedelta(years=1),
    6: relativedelta(months=1),
    8: relativedelta(days=1),
    10: relativedelta(hours=1),
    12: relativedelta(minutes=1),
    14: relativedelta(seconds=1),
    17: relativedelta(microseconds=1000),
    20: relativedelta(microseconds=1),
}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASON = f"({'|'.join(_SEASONS)})"
WITHOUT_YEAR = rf"(?:the )?(?:{_SEASON}|q[1-4]|week \d\d?)"
_HTTP_DATE = r"[a-z]{3,9}, \d\d[ -][a-z]{3}[ -](?:\d\d|\d{4}) \d\d:\d\d:\d\d gmt"


def whole_days(first: date, length: relativedelta) -> TimeReading:
    since, after = (from_datetime(datetime.combine(day, time())) for day in (first, first + length))
    return TimeReading(since, after - 1)


def monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def stamped(digits: str) -> TimeReading | None:
    """Digits as web archives write them, in UTC."""
    if not digits.isdecimal() or len(digits) not in _STAMP_UNITS:
        return None
    full = digits + "00000101000000000000"[len(digits) :]
    month, day, hour, minute, second = (int(full[at : at + 2]) for at in range(4, 14, 2))
    start = datetime(int(full[:4]), month, day, hour, minute, second, int(full[14:]), UTC)
    return TimeReading(from_datetime(start), from_datetime(start + _STAMP_UNITS[len(digits)]) - 1)


def read_period(text: str, current: int) -> TimeReading | None:
    bare = re.sub("^(?:in|on|at|during) ", "", text)
    if year := re.fullmatch(r"(?:the )?year (\d{4})", bare):
        return stamped(year[1])
    if reading := stamped(bare):
        refuse_time_as_year(bare[:4] if len(bare) <= 6 else "")
        return reading
    if re.fullmatch(_HTTP_DATE, bare) and (when := parse_http_date(bare)) is not None:
        return TimeReading(when, when + SECOND - 1)
    if bare in ("now", "right now"):
        return TimeReading(current, current, TimeKind.NOW)
    if bare in ("this hour", "this minute"):
        local, unit = to_datetime(current).astimezone(), HOUR if bare == "this hour" else MINUTE
        since = current - (local.minute * MINUTE + local.second * SECOND + local.microsecond) % unit
        return TimeReading(since, since + unit - 1)
    if earlier := re.fullmatch("earlier (?:today|this (week|month|year))", bare):
        today = local_day(current)
        whole = _named(f"this {earlier[1]}", today) or whole_days(today, relativedelta(days=1))
        return TimeReading(whole.since, current, TimeKind.RECENT)
    return _counted_back(text, current) or _named(bare.removeprefix("the "), local_day(current))


def _counted_back(text: str, current: int) -> TimeReading | None:
    if (age := re.fullmatch(f"(.+) {AGO}", text)) and (length := length_in(age[1])):
        then = _before(current, length)
        return TimeReading(
            then, then, TimeKind.DAYS_AGO if any(length[:2]) and not length.milliseconds else TimeKind.TIME_AGO
        )
    if recent := re.fullmatch(r"(?:(?:in|during|over|within|for) )?(the |this )?(last|past|previous) (.+)", text):
        article, which, amount = recent.groups()
        # A bare `last week` is the calendar's, but `last hour` is the past 60 minutes.
        is_calendar = which == "previous" or (which == "last" and not article and amount in ("week", "month", "year"))
        length = length_in(amount) or (None if is_calendar or amount.endswith("s") else length_in(f"1 {amount}"))
        return TimeReading(_before(current, length), current, TimeKind.RECENT) if length else None
    if (hours := re.fullmatch(r"(\d\d?)h([0-5]\d)?", text)) and int(hours[1]) < 24:
        amount = f"{hours[1]} h" + (f" {hours[2]} min" if hours[2] else "")
        raise ambiguous(text, f"the last {amount}", f"{amount} ago", f"{int(hours[1]):02}:{hours[2] or '00'}")
    length = length_in(text)
    return TimeReading(_before(current, length), current, TimeKind.LENGTH) if length else None


def _before(current: int, length: Length) -> int:
    if length.months or length.days:
        wall = to_datetime(current).astimezone().replace(tzinfo=None)
        current = from_datetime(wall - relativedelta(months=length.months, days=length.days))
    return current - length.milliseconds * 1000


def _named(text: str, today: date) -> TimeReading | None:
    for pattern, read in _NAMES.items():
        if found := re.fullmatch(pattern, text):
            return read(found, today)
    return None


def _week(found: re.Match[str], today: date) -> TimeReading:
    shift = SHIFTS[found[1]] if found.lastindex else -2
    return whole_days(monday_of(today) + timedelta(weeks=shift), relativedelta(weeks=1))


def _numbered_week(found: re.Match[str], today: date) -> TimeReading:
    year, week, _ = today.isocalendar()
    number = int(found["week"])
    return whole_days(
        date.fromisocalendar(int(found["year"] or year - (number > week)), number, 1), relativedelta(weeks=1)
    )


def _weekend(found: re.Match[str], today: date) -> TimeReading:
    shift = SHIFTS[found[1]] if found[1] else -(today.weekday() < 5)
    return whole_days(monday_of(today) + timedelta(weeks=shift, days=5), relativedelta(days=2))


def _months(found: re.Match[str], today: date) -> TimeReading:
    length = relativedelta(months=(count := _MONTHS_IN[found[2]]))
    return whole_days(date(today.year, (today.month - 1) // count * count + 1, 1) + length * SHIFTS[found[1]], length)


def _quarter(found: re.Match[str], today: date) -> TimeReading:
    month = int(found["quarter"]) * 3 - 2
    return whole_days(date(int(found["year"] or today.year - (month > today.month)), month, 1), relativedelta(months=3))


def _season(found: re.Match[str], today: date) -> TimeReading:
    """Three whole months. A bare season is the latest that has begun, and `last` the latest that has ended."""
    which, name, year = found.groups()
    month, length = (_SEASONS[name] + 6 * _is_southern(today.year) - 1) % 12 + 1, relativedelta(months=3)
    if year and month == 12:
        raise ambiguous(found[0], *(f"Dec {first} to Feb {first + 1}" for first in (int(year) - 1, int(year))))
    if year or which == "this":
        return whole_days(date(int(year or today.year - (month == 12 and today.month < 7)), month, 1), length)
    starts = (date(today.year - back, month, 1) for back in range(3))
    return whole_days(next(start for start in starts if (start + length if which else start) <= today), length)


def _is_southern(year: int) -> bool:
    """Whether the local clocks are on summer time in January."""
    january, july = (datetime(year, month, 1).astimezone().utcoffset() or timedelta() for month in (1, 7))
    return january > july


_NAMES: dict[str, Callable[[re.Match[str], date], TimeReading]] = {
    f"{SHIFT} week": _week,
    "week before last": _week,
    r"(?P<year>\d{4})[- ]?w(?P<week>\d\d)": _numbered_week,
    r"week (?P<week>\d\d?)(?:,? (?:of )?(?P<year>\d{4}))?": _numbered_week,
    f"(?:{SHIFT} )?weekend": _weekend,
    f"{SHIFT} (month|quarter|year)": _months,
    r"q(?P<quarter>[1-4])(?: (?P<year>\d{4}))?": _quarter,
    r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])": _quarter,
    rf"(?:(last|this) (?=[a-z]+$))?{_SEASON}(?: (?:of )?(\d{{4}}))?": _season,
}
