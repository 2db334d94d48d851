"""The two ends of a range. Each takes from the other what it leaves out: the day, month, year, zone, am or pm.

An end that comes out before its start is on the next day, week or year only if that makes a short range. Otherwise
the ends were as likely typed in the wrong order, and the range is refused.
"""

import re
from datetime import date, timedelta

from revoir.model.errors import BadInputError
from revoir.model.moments import DAY, HOUR, local_day
from revoir.model.moments.dates import (
    first_day,
    names_a_day,
    read_alone,
    refuse_either_half,
    settle_part_of_day,
    span_of,
    take_number_as_hour,
)
from revoir.model.moments.phrases import NOON, DatePhrase, Dial
from revoir.model.moments.readings import TimeKind, TimeReading, ambiguous, no_moment

_LONGEST_OVER_MIDNIGHT = 12 * HOUR
_MOST_DAYS_OVER_SUNDAY = 4
_MOST_MONTHS_OVER_NEW_YEAR = 6
_ONE_DAY = timedelta(days=1)

End = DatePhrase | TimeReading


def read_ends(text: str, first: End, last: End, current: int) -> tuple[TimeReading, TimeReading]:
    if isinstance(first, DatePhrase) and isinstance(last, DatePhrase):
        start, end = _both_phrases(text, first, last, current)
    else:
        start, end = _beside(text, first, last, current), _beside(text, last, first, current)
        if start.is_age and end.is_age:  # `between 2 and 3 weeks ago`
            start, end = sorted((start, end), key=lambda reading: reading.since)
        elif isinstance(first, DatePhrase) and not first.has_date and end.kind is TimeKind.NOW:
            start = latest_begun(start, first, current)
    if {start.kind, end.kind} & {TimeKind.LENGTH, TimeKind.RECENT}:
        raise no_moment(text)
    if start.since > end.until:
        raise _reversed(text)
    return start, end


def latest_begun(today: TimeReading, phrase: DatePhrase, current: int) -> TimeReading:
    """In the morning, `since 19:30` can only be yesterday's."""
    return today if today.since <= current else span_of(phrase, local_day(current) - _ONE_DAY)


def _reversed(text: str) -> BadInputError:
    return BadInputError(
        f"the range {text!r} ends before it begins. Put the earlier end first, or give each end its whole date."
    )


def _beside(text: str, end: End, other: End, current: int) -> TimeReading:
    """Beside an end such as `now` or `20261102`, which has no fields to lend."""
    if isinstance(end, TimeReading):
        return end
    assert isinstance(other, TimeReading)
    today, reading = local_day(current), read_alone(end, local_day(current))
    is_near = other.kind is TimeKind.TIME_AGO or local_day(other.since) == today
    lacks_year = end.year is None and re.search(r"\d{4}", text.replace(end.text, ""))
    if lacks_year or not (is_near or end.has_date):
        raise BadInputError(f"{text!r} is ambiguous: give {end.text!r} its whole date.")
    return reading


def _both_phrases(text: str, first: DatePhrase, last: DatePhrase, current: int) -> tuple[TimeReading, TimeReading]:
    today = local_day(current)
    _settle_numbers(text, first, last)
    settle_part_of_day(first)
    settle_part_of_day(last)
    _share_half_of_day(first, last)
    first.zone, last.zone = first.zone or last.zone, last.zone or first.zone
    ends_at_midnight = bool(last.time) and _ends_at_midnight(first, last, today)
    if first.has_date and last.has_date:
        _share_dates(text, first, last, today)
    else:
        _share_day(text, first, last, current)
    start, end = span_of(first, today), span_of(last, today)
    return start, TimeReading(end.since, end.since - 1) if ends_at_midnight else end


def _settle_numbers(text: str, first: DatePhrase, last: DatePhrase) -> None:
    """A bare number is the same thing as its neighbour across the dash: `2-5 Nov`, `2-5pm`."""
    if first.number is not None and last.number is not None:
        if not any(names_a_day(end) or end.part for end in (first, last)):
            raise no_moment(text)
        take_number_as_hour(first)
        take_number_as_hour(last)
    elif first.order[-1] == "number":
        _settle_number(first, next((name for name in last.order if name != "weekday"), ""), last)
    elif last.order[0] == "number":
        _settle_number(last, "time" if first.time else "day" if first.day else "", first)
    for end in (first, last):
        if end.part or " at " in end.text:
            take_number_as_hour(end)


def _settle_number(end: DatePhrase, neighbour: str, other: DatePhrase) -> None:
    if neighbour == "time":
        take_number_as_hour(end)
    elif neighbour == "day" and end.day is None and not (other.is_named_day or end.part):
        end.day, end.number = end.number, None


def _share_half_of_day(first: DatePhrase, last: DatePhrase) -> None:
    """`2-5pm` and `9am-5`: the shorter range."""
    start, end = first.time, last.time
    if start and end and not (first.has_date and last.has_date):
        if start.dial is Dial.EITHER_HALF and end.dial is Dial.HALF_GIVEN:
            earlier = end.start - (end.start - start.start) % NOON
            first.time = start._replace(start=earlier % DAY, dial=Dial.HALF_GIVEN)
        elif end.dial is Dial.EITHER_HALF and (
            start.dial is Dial.HALF_GIVEN or (end.is_on_the_hour and start.start > NOON)
        ):
            later = start.start + (end.start - start.start) % NOON
            last.time = end._replace(start=later % DAY, dial=Dial.HALF_GIVEN)
        elif start.dial is Dial.EITHER_HALF and end.dial is Dial.FULL and end.start > NOON:  # `9 to 17`
            first.time = start._replace(dial=Dial.FULL)
    refuse_either_half(first)
    refuse_either_half(last)


def _ends_at_midnight(first: DatePhrase, last: DatePhrase, today: date) -> bool:
    """`to midnight` and `to 24:00` end with the day, and take no minute of the next."""
    assert last.time
    if last.time.dial is Dial.MIDNIGHT:
        last.time = last.time._replace(start=DAY, dial=Dial.FULL)
    elif last.part and last.time.start >= DAY and last.has_date:  # `2am last night` is today.
        last.move_to(first_day(last, today) + _ONE_DAY)
        last.time = last.time._replace(start=last.time.start - DAY)
    return last.time.start == DAY


def _share_day(text: str, first: DatePhrase, last: DatePhrase, current: int) -> None:
    """At least one end is only a time of day."""
    today, dated = local_day(current), first if first.has_date else last
    if (dated.has_date and not names_a_day(dated)) or not all(end.has_date or end.time for end in (first, last)):
        raise no_moment(text)
    day = first_day(dated, today)
    overlap = first.time.start - last.time.start if first.time and last.time else 0
    is_over_midnight = overlap >= DAY - _LONGEST_OVER_MIDNIGHT
    if is_over_midnight and not first.has_date:
        if not last.has_date:
            day -= _ONE_DAY * (span_of(first, today).since > current)
        elif last.part or day == today:
            day -= _ONE_DAY
        else:
            raise ambiguous(text, *(f"{start} {first.text} to {_clock(last)}" for start in (day - _ONE_DAY, day)))
    first.move_to(day)
    last.move_to(day + _ONE_DAY * is_over_midnight)


def _clock(phrase: DatePhrase) -> str:
    assert phrase.time
    return f"{phrase.time.start // HOUR:02}:{phrase.time.start % HOUR * 60 // HOUR:02}"


def _share_dates(text: str, first: DatePhrase, last: DatePhrase, today: date) -> None:
    if _is_weekday_alone(last) and first.weekday is not None:
        start = first_day(first, today)
        last.move_to(start + _days_between(text, first, last))
    elif _is_weekday_alone(first) and last.day:
        end = first_day(last, today)
        is_by_weekday = last.weekday is not None and not last.is_named_day
        first.move_to(end - _days_between(text, first, last) if is_by_weekday else first_day(first, end))
    elif not (last.is_named_day or _is_weekday_alone(last)):
        _share_month_and_year(first, last, today)


def _is_weekday_alone(phrase: DatePhrase) -> bool:
    return (phrase.year, phrase.month, phrase.day) == (None, None, None)


def _days_between(text: str, first: DatePhrase, last: DatePhrase) -> timedelta:
    assert first.weekday is not None and last.weekday is not None
    days = (last.weekday - first.weekday) % 7
    if last.weekday < first.weekday and days > _MOST_DAYS_OVER_SUNDAY:
        raise _reversed(text)
    return timedelta(days=days)


def _share_month_and_year(first: DatePhrase, last: DatePhrase, today: date) -> None:
    if first.month is None and first.day is not None:
        first.month = last.month
    if first.year is None and last.year is not None and first.month:
        first.year = last.year - _is_over_new_year(first.month, last.month or first.month)
    start = first_day(first, today)
    if last.month is None and last.day is not None:
        last.month = start.month
    if last.year is None and last.month:
        last.year = start.year + _is_over_new_year(start.month, last.month)


def _is_over_new_year(first_month: int, last_month: int) -> bool:
    return last_month < first_month and last_month + 12 - first_month <= _MOST_MONTHS_OVER_NEW_YEAR
