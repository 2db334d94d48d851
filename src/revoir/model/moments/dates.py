"""When a phrase was. What it leaves out is taken to be the latest that has begun: `24 Dec`, `Monday`, `the 5th`."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone

from dateutil.relativedelta import relativedelta

from revoir.model.errors import BadInputError
from revoir.model.moments import DAY, HOUR, from_datetime, to_datetime
from revoir.model.moments.phrases import NOON, PARTS_OF_DAY, DatePhrase, Dial, TimeOfDay, hour_alone
from revoir.model.moments.readings import TimeKind, TimeReading, ambiguous, no_moment

_MONTHS_BETWEEN_LEAP_DAYS = 8 * 12


def read_alone(phrase: DatePhrase, today: date) -> TimeReading:
    if phrase.number is not None and (phrase.part or re.search(r"(?:at |@ ?)\d\d?(?![\d:])|clock", phrase.text)):
        take_number_as_hour(phrase)
    settle_part_of_day(phrase)
    if phrase.time and phrase.time.dial is Dial.MIDNIGHT and phrase.has_date:
        day = first_day(phrase, today)
        raise ambiguous(phrase.text, f"{day} 00:00", f"{day} 24:00")
    refuse_either_half(phrase)
    return span_of(phrase, today)


def take_number_as_hour(phrase: DatePhrase) -> None:
    if phrase.number is not None:
        phrase.fill(time=hour_alone(phrase.number))
        phrase.number = None


def refuse_either_half(phrase: DatePhrase) -> None:
    """`2:00` is on the 24-hour clock, but `at 2` could be on either."""
    if phrase.time and phrase.time.dial is Dial.EITHER_HALF and phrase.time.is_on_the_hour:
        raise ambiguous(phrase.text, *(f"{phrase.time.start // HOUR}{half}" for half in ("am", "pm")))


def settle_part_of_day(phrase: DatePhrase) -> None:
    """Makes `evening` a time of day, or `8 in the evening` 20:00. The small hours of a night are on the next day."""
    if phrase.part is None:
        return
    begins, ends = (hour * HOUR for hour in PARTS_OF_DAY[phrase.part])
    if phrase.time is None:
        phrase.time = TimeOfDay(begins, ends - begins, Dial.PART_OF_DAY)
        return
    step = NOON if phrase.time.dial is Dial.EITHER_HALF else DAY
    earliest = {"morning": 0, "night": begins}.get(phrase.part, NOON)
    start = earliest + (phrase.time.start - earliest) % step
    if start >= earliest + NOON + HOUR:
        raise BadInputError(f"{phrase.text!r} names a time that is not in the {phrase.part}.")
    phrase.time = phrase.time._replace(start=start, dial=Dial.HALF_GIVEN)


def names_a_day(phrase: DatePhrase) -> bool:
    return phrase.day is not None or phrase.weekday is not None


def first_day(phrase: DatePhrase, latest: date) -> date:
    """The day on which its date begins. `latest` fills in what was left out."""
    year, month, day, weekday = phrase.year, phrase.month, phrase.day, phrase.weekday
    if phrase.number is not None:
        if phrase.order[-3:] == ["day", "month", "number"] and phrase.number > 9:
            raise BadInputError(f"{phrase.text!r} is ambiguous: write a year with four digits, or a time like 14:00.")
        raise no_moment(phrase.text, str(phrase.number))
    if (year, month, day) == (None, None, None):
        if weekday is None and phrase.time is None:
            raise no_moment(phrase.text)
        return latest - timedelta(days=0 if weekday is None else (latest.weekday() - weekday) % 7)
    is_year_first = phrase.order[:2] == ["year", "month"] and re.match(r"\d{4} [a-z]+$", phrase.text)
    if (day is None and (weekday is not None or phrase.time)) or (year and not month and day) or is_year_first:
        raise no_moment(phrase.text)
    fields = 1 if month is None else month, 1 if day is None else day
    found = _latest_with(month, fields[1], latest) if year is None else date(year, *fields)
    if weekday not in (None, found.weekday()):
        raise BadInputError(f"{phrase.text!r} names two days: {found.day} {found:%B %Y} is a {found:%A}.")
    return found


def _latest_with(month: int | None, day: int, latest: date) -> date:
    for back in range(_MONTHS_BETWEEN_LEAP_DAYS):
        with suppress(ValueError):
            found = (latest - relativedelta(months=back)).replace(day=day)
            if found <= latest and month in (None, found.month):
                return found
    raise ValueError(month, day)


def span_of(phrase: DatePhrase, latest: date) -> TimeReading:
    midnight = datetime.combine(first_day(phrase, latest), time())
    if phrase.time is None:
        unit = relativedelta(days=1) if names_a_day(phrase) else relativedelta(months=1 if phrase.month else 12)
        return _between(midnight, midnight + unit, phrase)
    start = midnight + timedelta(microseconds=phrase.time.start)
    if phrase.time.dial is Dial.PART_OF_DAY:
        return _between(start, start + timedelta(microseconds=phrase.time.length), phrase)
    since = _instant(start, phrase)
    kind = TimeKind.ON_THE_HOUR if phrase.time.is_on_the_hour else TimeKind.PERIOD
    return TimeReading(since, since + phrase.time.length - 1, kind)


def _between(start: datetime, end: datetime, phrase: DatePhrase) -> TimeReading:
    zone = phrase.zone if isinstance(phrase.zone, timezone) else None
    return TimeReading(from_datetime(start.replace(tzinfo=zone)), from_datetime(end.replace(tzinfo=zone)) - 1)


def _instant(wall: datetime, phrase: DatePhrase) -> int:
    """When summer time begins, the clocks skip some times. When it ends, they show some twice."""
    if isinstance(phrase.zone, timezone):
        return from_datetime(wall.replace(tzinfo=phrase.zone))
    either = (to_datetime(from_datetime(wall.replace(fold=fold))).astimezone() for fold in (0, 1))
    shown = sorted({each for each in either if each.replace(tzinfo=None) == wall})
    if not shown:
        raise BadInputError(f"there was no {wall:%Y-%m-%d %H:%M} here: the clocks went forward over it.")
    shown = [each for each in shown if each.tzname() == phrase.zone] or shown
    if len(shown) > 1:
        readings = " or ".join(f"“{each:%Y-%m-%d %H:%M %z}”" for each in shown)
        raise BadInputError(
            f"{phrase.text!r} is ambiguous: the clocks went back, and showed it twice. Write {readings}."
        )
    return from_datetime(shown[0])
