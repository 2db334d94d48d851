"""What a typed text means where a moment is wanted, and where a range is."""

import re

from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END, Clock, Moment, describe_range, local_day, now
from revoir.model.moments.readings import TimeKind, TimeReading, ambiguous, is_time_of_day, refuse_minutes_as_months
from revoir.model.units import plainly_spelled


def read(text: str, current: int, *, as_range: bool = False) -> TimeReading:
    """`as_range` says that a range is wanted, so that `09:00-11:00` is no time with an offset."""
    from revoir.model.moments.grammar import read_text  # Slow to import, and most commands name no moment.

    return read_text(text, current, as_range)


def parse_moment(text: str, clock: Clock = Clock.SEEN, current: int | None = None) -> Moment:
    """As of the end of the period that the text names. A range also rules out what came before it."""
    current = current or now()
    since, until, kind = read(text, current)
    if kind is TimeKind.RANGE:
        return Moment(max(since, current) if until == END else until, since, clock)
    return Moment(since if kind is TimeKind.LENGTH else until, clock=clock)


def parse_period(text: str, current: int | None = None) -> tuple[int, int]:
    """The first and last microsecond of the period that the text names. An instant is both."""
    is_year = len(text) == 4 and text.isdecimal()  # Other programs ask for everything since the year 1000.
    since, until, _ = read(f"the year {text}" if is_year else text, current or now())
    return since, until


def parse_range(text: str, current: int | None = None, *, to_delete: bool = False) -> tuple[int, int]:
    """As `parse_period`, but `3 days ago` stands for its day, `10 minutes ago` for the time since, `3pm` for its hour.

    `to_delete` also refuses what has one reading in the grammar, but is as likely a slip for another.
    """
    current = current or now()
    reading = read(text, current, as_range=True)
    if to_delete:
        _refuse_slips(plainly_spelled(text), reading, current)
    if reading.kind is TimeKind.TIME_AGO:
        return reading.since, current
    if reading.since == reading.until and reading.kind in (TimeKind.DAYS_AGO, TimeKind.NOW, TimeKind.PERIOD):
        return parse_period(local_day(reading.since).isoformat())
    return reading.whole


def _refuse_slips(text: str, reading: TimeReading, current: int) -> None:
    years = (
        re.findall(r"\d+", text)
        if re.fullmatch(r"(?:\d{4}|[- .]|from|to|between|and|since|after|before|until)+", text)
        else []
    )
    is_of_the_web = all(1990 <= int(year) <= local_day(current).year for year in years)
    if not is_of_the_web and all(map(is_time_of_day, years)):
        raise ambiguous(text, re.sub(r"(\d\d)(\d\d)", r"\1:\2", text), re.sub(r"\d{4}", r"the year \g<0>", text))
    if reading.kind is TimeKind.RANGE and reading.until < current:  # Up to now, minutes are the smaller reading.
        refuse_minutes_as_months(text)
    if reading.since > current:
        raise BadInputError(
            f"{text!r} has not come yet: it is {describe_range(reading.since, reading.until)}. "
            "Name an earlier day, as in “yesterday 14:00 to 15:00”."
        )
    if reading.since == reading.until and reading.kind in (TimeKind.NOW, TimeKind.PERIOD):
        raise BadInputError(f"{text!r} is one instant. Write a range, such as “the last 15 minutes” or “today”.")
    bound, _, clock = text.partition(" ")
    if reading.since == BEGINNING and re.fullmatch(r"\d\d?(?:[:.]\d\d)* ?(?:[ap]\.?m\.?)?|noon|midday", clock):
        raise ambiguous(text, f"today {bound} {clock}", f"{bound} today {clock}")


def parse_during(text: str, *, to_delete: bool = False) -> Moment:
    """As `parse_range`, but a range with no end, such as `since noon`, ends now."""
    current = now()
    since, until = parse_range(text, current, to_delete=to_delete)
    return Moment(max(since, current) if until == END else until, since)
