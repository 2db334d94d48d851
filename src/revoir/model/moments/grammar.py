"""A whole text: one moment, a range with two ends, or a range with one."""

import re
from contextlib import suppress
from datetime import timedelta, timezone
from enum import StrEnum

from revoir.model.durations import length_in
from revoir.model.errors import BadInputError
from revoir.model.moments.dates import names_a_day, read_alone
from revoir.model.moments.describing import local_time
from revoir.model.moments.ends import End, latest_begun, read_ends
from revoir.model.moments.instants import BEGINNING, END, to_datetime
from revoir.model.moments.periods import AGO, local_date, read_period
from revoir.model.moments.phrases import Phrase, read_phrase
from revoir.model.moments.readings import Kind, NoMomentError, Reading, ambiguous, no_moment
from revoir.model.numerals import NUMBER, plainly_spelled

LONGEST = 200


class Bound(StrEnum):
    """The one end of an open range. `since` and `until` include the period that they name."""

    BEFORE = "before"
    AFTER = "after"
    SINCE = "since"
    UNTIL = "until"


_BOUNDS = {
    "on or before|no later than|until|till?|up (?:to|until)|through": Bound.UNTIL,
    "on or after|no earlier than|since|from|starting(?: from)?": Bound.SINCE,
    "before|earlier(?: than)?|prior to|older(?: than)?": Bound.BEFORE,
    "after|later(?: than)?|(?:newer|younger|more recent(?:ly)?)(?: than)?": Bound.AFTER,
}
# The bound that each sets on a date, and on an age: more than 30 days ago is *before* then. None is for words that
# people use both ways round.
_COMPARISONS = {
    "at least|more than or equal to": (Bound.SINCE, Bound.UNTIL),
    "at most|less than or equal to|no more than": (Bound.UNTIL, Bound.SINCE),
    "greater than or equal to|>=|≥": (Bound.SINCE, None),
    "<=|≤": (Bound.UNTIL, None),
    "(?:more|longer)(?: than)?|over|above": (Bound.AFTER, Bound.BEFORE),
    "(?:less|fewer|shorter)(?: than)?|under|below": (Bound.BEFORE, Bound.AFTER),
    "(?:greater|larger|bigger)(?: than)?|>": (Bound.AFTER, None),
    "smaller(?: than)?|<": (Bound.BEFORE, None),
}
BOUND_WORDS = "|".join((*_BOUNDS, *_COMPARISONS, "within"))

_TO = r" (?:up to|up until|to|until|till?|through|thru) | ?(?:\.{2,3}|->|→|~|〜) ?| -{1,2} "
_AND_BEFORE = r",? and until |(?<!\bday),? (?:and |but )?before "  # But not in `the day before yesterday`.
_DATE_IN_DIGITS = r"(?<![\d:])(?:\d{4}[-/]\d\d?[-/]\d\d?(?:-\d\d?$)?|\d\d?-\d\d?-\d{4})(?!\d)"


def read(text: str, current: int, *, as_range: bool = False) -> Reading:
    """`as_range` says that a range is wanted, so that `09:00-11:00` is no time with an offset."""
    if len(text) > LONGEST:
        raise BadInputError(f"a moment has at most {LONGEST} characters.")
    spelled = re.sub(r"""^["'“](.+)["'”]$|^(.*[a-z]{3})\.$""", r"\1\2", plainly_spelled(text))
    try:
        reading = _Reader(current).whole(spelled, as_range)
        for edge in {reading.since, reading.until} - {BEGINNING, END}:
            local_time(edge)  # Whatever is accepted can also be shown.
    except (ValueError, ArithmeticError, OSError):
        raise BadInputError(f"{text!r} is not a moment: the calendar has no such day or time.") from None
    return reading


def bound_of(words: str, moment: str) -> tuple[Bound | None, str]:
    """What `in` or one of `BOUND_WORDS` says of a moment, and the moment to use. None is for a range with two ends."""
    plain = plainly_spelled(moment)
    is_length, has_year = length_in(plain) is not None, re.search(r"\d{4}", plain)
    age = f"{moment} ago" if is_length else moment if re.search(f" {AGO}$", plain) else None
    is_recent = re.match(
        r"(?:the )?(?:last|past) (?:\d|a |half|hour|day|minute)|the (?:last|past|weekend)|past ", plain
    )
    if words in ("in", "within") or (words == "over" and is_recent):
        return (Bound.SINCE, age) if age and (is_length or words == "within") else (None, moment)
    if bound := next((bound for pattern, bound in _BOUNDS.items() if re.fullmatch(pattern, words)), None):
        if is_length and words in ("after", "from", "until", "till", "up to", "later than"):
            raise ambiguous(f"{words} {moment}", f"before {age}", f"since {age}")
        return bound, age or moment
    of_date, of_age = next(bounds for pattern, bounds in _COMPARISONS.items() if re.fullmatch(pattern, words))
    if age and of_age:
        return of_age, age
    if age or is_recent or (of_age and not has_year and words not in ("at least", "at most")):
        raise ambiguous(f"{words} {moment}", f"before {age or moment}", f"since {age or moment}")
    return of_date, moment


class _Reader:
    def __init__(self, current: int) -> None:
        self._current, self._today = current, local_date(current)

    def whole(self, text: str, as_range: bool) -> Reading:
        """Of the errors, the first that is about the meaning says more than one about an unknown word."""
        if not as_range and re.search(r"\d:\d\d ?-\d\d:\d\d$", text):
            with suppress(NoMomentError):
                self._phrase(text)  # As a moment, it may mean the offset as well as the range.
        errors: list[Exception] = []
        for attempt in (self._joined, self._open, self._within_a_day, self._alone, self._dashed):
            try:
                if reading := attempt(text, as_range):
                    return reading
            except (BadInputError, ValueError) as error:
                errors.append(error)
        errors.sort(key=lambda error: (isinstance(error, NoMomentError), isinstance(error, ValueError)))
        raise errors[0] if errors else no_moment(text)

    def _end(self, text: str) -> End:
        return read_period(text, self._current) or self._phrase(text)

    def _phrase(self, text: str) -> Phrase:
        phrase = read_phrase(text, self._today, to_datetime(self._current).astimezone().hour)
        if phrase.has_doubtful_offset and _may_end_a_range(phrase):
            moment, _, after = text.rpartition("-")
            raise ambiguous(text, f"{moment.strip()} to {after}", f"{moment.strip()} UTC-{after}")
        return phrase

    def _alone(self, text: str, as_range: bool) -> Reading | None:
        end = self._end(text)
        if isinstance(end, Reading):
            return end
        if as_range and end.has_doubtful_offset and " -" not in text:
            return None
        return read_alone(end, self._today)

    def _joined(self, text: str, as_range: bool) -> Reading | None:
        """`A to B`, `between A and B`, `after A and before B`."""
        opening = re.match("(?:(between|from|since|after) )?", text)
        assert opening
        joiners = {"between": f" and |{_TO}", None: _TO}.get(opening[1], f"{_AND_BEFORE}|{_TO}")
        rest = text[opening.end() :]
        if not (joiner := re.search(joiners, rest)):
            return self._dashed(rest, as_range) if opening[1] in ("between", "from") else None
        start, end = self._ends(text, rest[: joiner.start()], rest[joiner.end() :])
        since = start.until + 1 if opening[1] == "after" else start.since
        until = end.since - 1 if "before" in joiner[0] else end.until
        if since > until:
            raise BadInputError(f"the range {text!r} ends before it begins.")
        return Reading(since, until, Kind.RANGE)

    def _dashed(self, text: str, as_range: bool) -> Reading | None:
        """Dates such as `2-Nov` have dashes of their own, so each dash is tried."""
        readings, errors = {}, []
        for dash in re.finditer(" ?--? ?", text):
            first, last = text[: dash.start()], text[dash.end() :]
            if any(date.start() < dash.start() < date.end() for date in re.finditer(_DATE_IN_DIGITS, text)):
                continue
            try:
                start, end = self._ends(text, first, last)
                readings[Reading(start.since, end.until, Kind.RANGE)] = f"{first} to {last}"
            except NoMomentError:
                continue
            except (BadInputError, ValueError) as error:
                errors.append(error)
        if len(readings) > 1:
            raise ambiguous(text, *readings.values())
        if errors and not readings:
            raise errors[-1]
        return next(iter(readings), None)

    def _ends(self, text: str, first: str, last: str) -> tuple[Reading, Reading]:
        if age := re.fullmatch(rf"{NUMBER} ?([a-z]+) {AGO}", last):  # `2 to 3 weeks ago`
            is_count = re.fullmatch(NUMBER, first) and len(first) < 4
            first = f"{first} {age[1]} ago" if is_count else f"{first} ago" if length_in(first) else first
        end = self._end(last)  # First, because stray words come last, as in a search.
        return read_ends(text, self._end(first), end, self._current)

    def _open(self, text: str, as_range: bool) -> Reading | None:
        found = re.fullmatch(
            rf"({BOUND_WORDS})(?: |(?<![a-z]))(.+)", re.sub("^(?:from )?(.+) onwards?$", r"from \1", text)
        )
        if not found:
            return None
        bound, moment = bound_of(found[1], found[2])
        if bound is None:
            return self._alone(moment, as_range)
        end = self._end(moment)
        reading = end if isinstance(end, Reading) else read_alone(end, self._today)
        if bound is Bound.SINCE and isinstance(end, Phrase) and not end.has_date:
            reading = latest_begun(reading, end, self._current)
        return _bounded(bound, reading)

    def _within_a_day(self, text: str, as_range: bool) -> Reading | None:
        """`yesterday from 14:00 to 15:00`, `Monday before noon`."""
        if not (found := re.fullmatch("(.+?),? (from|between|since|after|before) (.+)", text)):
            return None
        day, opening, times = found.groups()
        phrase = self._phrase(day)
        if not names_a_day(phrase) or phrase.time:
            return None
        whole = read_alone(phrase, self._today)
        spelled = f"{opening} {day} {times}"
        if reading := self._joined(spelled, as_range):
            return reading
        if reading := self._open(spelled, as_range):
            return Reading(max(reading.since, whole.since), min(reading.until, whole.until), Kind.RANGE)
        return None


def _may_end_a_range(phrase: Phrase) -> bool:
    """Whether the offset, read as a time of day, is later than the time before it."""
    assert phrase.time and isinstance(phrase.zone, timezone)
    return -phrase.zone.utcoffset(None) > timedelta(microseconds=phrase.time.start)


def _bounded(bound: Bound, reading: Reading) -> Reading:
    since, until = {
        Bound.BEFORE: (BEGINNING, reading.since - 1),
        Bound.AFTER: (reading.until + 1, END),
        Bound.SINCE: (reading.since, END),
        Bound.UNTIL: (BEGINNING, reading.until),
    }[bound]
    return Reading(since, until, Kind.RANGE)
