"""A whole text: one moment, a range with two ends, or a range with one."""

import re
from contextlib import suppress
from datetime import timedelta, timezone

from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END, local_day, local_time, to_datetime
from revoir.model.moments.bounds import AGO, BOUND_WORDS, Bound, bound_of
from revoir.model.moments.dates import names_a_day, read_alone
from revoir.model.moments.ends import End, latest_begun, read_ends
from revoir.model.moments.phrases import DatePhrase, read_phrase
from revoir.model.moments.readings import NoMomentError, TimeKind, TimeReading, ambiguous, no_moment
from revoir.model.moments.standalone import WITHOUT_YEAR, read_period
from revoir.model.units import NUMBER, length_in, plainly_spelled

_TO = r" (?:up to|up until|to|until|till?|through|thru) | ?(?:\.{2,3}|->|→|~|〜) ?| -{1,2} |/(?=\d{4}-\d\d-)"
_AND_BEFORE = r",? and until |(?<!\bday),? (?:and |but )?before "  # But not in `the day before yesterday`.
_MOST_DASHES = 8  # Two dates with offsets, and `--` between them.
_DATE_IN_DIGITS = r"(?<![\d:/])(?:\d{4}([-/])\d\d?\1\d\d?(?:-\d\d?$)?|\d\d?-\d\d?-\d{4})(?!\d)"


def read_text(text: str, current: int, as_range: bool) -> TimeReading:
    if len(text) > limits.MOMENT_CHARACTERS:
        raise BadInputError(f"a moment has at most {limits.MOMENT_CHARACTERS} characters.")
    spelled = re.sub(r"""^["'“](.+)["'”]$|^(.*[a-z]{3})\.$""", r"\1\2", plainly_spelled(text))
    try:
        reading = _Reader(current).whole(spelled, as_range)
        for edge in {reading.since, reading.until} - {BEGINNING, END}:
            local_time(edge)  # Whatever is accepted can also be shown.
    except (ValueError, ArithmeticError, OSError):
        raise BadInputError(f"{text!r} is not a moment: the calendar has no such day or time.") from None
    return reading


class _Reader:
    def __init__(self, current: int) -> None:
        self._current, self._today = current, local_day(current)

    def whole(self, text: str, as_range: bool) -> TimeReading:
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

    def _phrase(self, text: str) -> DatePhrase:
        phrase = read_phrase(text, self._today, to_datetime(self._current).astimezone().hour)
        if phrase.has_doubtful_offset and _may_end_a_range(phrase):
            moment, _, after = text.rpartition("-")
            raise ambiguous(text, f"{moment.strip()} to {after}", f"{moment.strip()} UTC-{after}")
        return phrase

    def _alone(self, text: str, as_range: bool) -> TimeReading | None:
        end = self._end(text)
        if isinstance(end, TimeReading):
            return end
        if as_range and end.has_doubtful_offset and " -" not in text:
            return None
        return read_alone(end, self._today)

    def _joined(self, text: str, as_range: bool) -> TimeReading | None:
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
        return TimeReading(since, until, TimeKind.RANGE)

    def _dashed(self, text: str, as_range: bool) -> TimeReading | None:
        """Dates such as `2-Nov` have dashes of their own, so each dash is tried."""
        if text.count("-") > _MOST_DASHES:
            return None
        readings, errors = {}, []
        for dash in re.finditer(" ?--? ?", text):
            first, last = text[: dash.start()], text[dash.end() :]
            if any(date.start() < dash.start() < date.end() for date in re.finditer(_DATE_IN_DIGITS, text)):
                continue
            try:
                start, end = self._ends(text, first, last)
                readings[TimeReading(start.since, end.until, TimeKind.RANGE)] = f"{first} to {last}"
            except NoMomentError:
                continue
            except (BadInputError, ValueError) as error:
                errors.append(error)
        if len(readings) > 1:
            raise ambiguous(text, *readings.values())
        if errors and not readings:
            raise errors[-1]
        return next(iter(readings), None)

    def _ends(self, text: str, first: str, last: str) -> tuple[TimeReading, TimeReading]:
        if age := re.fullmatch(rf"{NUMBER} ?([a-z]+) {AGO}", last):  # `2 to 3 weeks ago`
            is_count = re.fullmatch(NUMBER, first) and len(first) < 4
            first = f"{first} {age[1]} ago" if is_count else f"{first} ago" if length_in(first) else first
        for one, other in ((first, last), (last, first)):
            if re.fullmatch(WITHOUT_YEAR, one) and re.search(r"\d{4}", other):
                raise BadInputError(f"{text!r} is ambiguous: give {one!r} its year.")
        end = self._end(last)  # First, because stray words come last, as in a search.
        return read_ends(text, self._end(first), end, self._current)

    def _open(self, text: str, as_range: bool) -> TimeReading | None:
        spelled = re.sub("^(?!from )(?=.+ onwards?$)", "from ", text)
        if not (found := re.fullmatch(rf"({BOUND_WORDS})(?: |(?<![a-z]))(.+)", spelled)):
            return None
        bound, moment = bound_of(found[1], found[2])
        if bound is None:
            return self._alone(moment, as_range)
        end = self._end(moment)
        reading = end if isinstance(end, TimeReading) else read_alone(end, self._today)
        if bound is Bound.SINCE and isinstance(end, DatePhrase) and not end.has_date:
            reading = latest_begun(reading, end, self._current)
        if reading.kind is TimeKind.RECENT and bound in (Bound.AFTER, Bound.UNTIL):  # That would be nothing, or all.
            raise ambiguous(text, f"before {moment}", f"in {moment}")
        return bound.of(reading)

    def _within_a_day(self, text: str, as_range: bool) -> TimeReading | None:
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
        reading = self._open(spelled, as_range)
        if reading and (since := max(reading.since, whole.since)) <= (until := min(reading.until, whole.until)):
            return TimeReading(since, until, TimeKind.RANGE)
        return None


def _may_end_a_range(phrase: DatePhrase) -> bool:
    """Whether the offset, read as a time of day, is later than the time before it."""
    assert phrase.time and isinstance(phrase.zone, timezone)
    return -phrase.zone.utcoffset(None) > timedelta(microseconds=phrase.time.start)
