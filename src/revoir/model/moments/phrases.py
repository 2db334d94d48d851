"""Reading a date and a time of day into fields. Each piece of the text fills fields, and none is filled twice."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, date, timedelta, timezone
from enum import Enum, auto
from typing import NamedTuple

from revoir.model.errors import BadInputError
from revoir.model.moments import DAY, HOUR, MINUTE, SECOND
from revoir.model.moments.bounds import AGO
from revoir.model.moments.readings import NoMomentError, ambiguous, no_moment, refuse_time_as_year
from revoir.model.moments.standalone import SHIFT, SHIFTS, monday_of

NOON = 12 * HOUR
# The hours at which they begin and end.
PARTS_OF_DAY = {"morning": (6, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (18, 30)}

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])\.?"
)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = (
    "(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)(?![a-z])\\.?"
)
_PART = f"(?P<part>{'|'.join(PARTS_OF_DAY)})"
_DAYS_BACK = {"day before yesterday": 2, "yesterday": 1, "yday": 1, "today": 0, "tomorrow": -1}
_MERIDIEM = r"(?: ?(?P<half>[ap])\.?m\.?)"
_OFFSET = r"(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?"
_ZONE_NAMES = "[ecmp][sd]?t|[cewm]es?t|[abhijkns]st|a[cew][sd]t|ak[sd]t|nz[sd]t|msk|hkt|sgt|sast"
_FILLERS = r"[ ,]*(?:(?:on|at|the|of|in|during) |@ ?)*"


class Dial(Enum):
    """How a time of day was written."""

    FULL = auto()  # `14:00`, `02:00`
    EITHER_HALF = auto()  # `2:00`
    HALF_GIVEN = auto()  # `2pm`
    MIDNIGHT = auto()
    PART_OF_DAY = auto()


class TimeOfDay(NamedTuple):
    """`start` is on the wall clock, from midnight. Its `length` is that of the last digit."""

    start: int
    length: int = MINUTE
    dial: Dial = Dial.FULL
    is_on_the_hour: bool = False


@dataclass(slots=True)
class DatePhrase:
    """`number` could be a day or an hour; the other end of a range may settle which."""

    text: str
    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    number: int | None = None
    time: TimeOfDay | None = None
    part: str | None = None
    zone: timezone | str | None = None  # A text is a name of the local zone.
    is_named_day: bool = False
    has_doubtful_offset: bool = False  # As in `2026-11-02 09:00-11:00`.
    order: list[str] = field(default_factory=list)

    @property
    def has_date(self) -> bool:
        return (self.year, self.month, self.day, self.weekday) != (None,) * 4

    def fill(self, **fields: object) -> None:
        for name, value in fields.items():
            if value is not None:
                if getattr(self, name) is not None:
                    raise no_moment(self.text)
                setattr(self, name, value)
                self.order.append(name)

    def move_to(self, day: date) -> None:
        self.year, self.month, self.day, self.weekday = day.year, day.month, day.day, day.weekday()


def hour_alone(hour: int) -> TimeOfDay:
    if hour > 24:
        raise ValueError(hour)
    return TimeOfDay(hour * HOUR, dial=Dial.EITHER_HALF if 1 <= hour <= 12 else Dial.FULL, is_on_the_hour=True)


def read_phrase(text: str, here: date, hour: int) -> DatePhrase:
    """`here` and `hour` are the local day and hour, from which words such as `tonight` count."""
    scanner = _Scanner(DatePhrase(text), here, hour)
    at = 0
    while at < len(text):
        at = scanner.take_piece(at)
    if scanner.errors:
        raise scanner.errors[0]
    if not scanner.phrase.order:
        raise no_moment(text)
    return scanner.phrase


class _Scanner:
    def __init__(self, phrase: DatePhrase, today: date, hour: int) -> None:
        self.phrase, self._today, self._hour = phrase, today, hour
        self.errors: list[Exception] = []  # They wait, since a stray word further on says that it is no date at all.

    def take_piece(self, at: int) -> int:
        text = self.phrase.text
        for pattern, read in _PIECES:
            # A piece never ends within a word or a number.
            piece = re.compile(rf"{_FILLERS}(?:{pattern})(?!(?<=[a-z])[a-z]|(?<=\d)[\d:])")
            if not (found := piece.match(text, at)):
                continue
            try:
                if read(self, found) is False:
                    continue
            except NoMomentError:
                raise
            except (BadInputError, ValueError) as error:
                self.errors.append(error)
            return found.end()
        raise no_moment(text, text[at:].strip(" ,"))

    def _name_day(self, day: date, part: str | None = None) -> None:
        self.phrase.fill(year=day.year, month=day.month, day=day.day, weekday=day.weekday(), part=part)
        self.phrase.is_named_day = True

    def nearby_day(self, found: re.Match[str]) -> None:
        self._name_day(self._today - timedelta(days=_DAYS_BACK[found[1]]))

    def days_ago(self, found: re.Match[str]) -> None:
        self._name_day(self._today - timedelta(days=int(found[1] or 1) * (7 if found[2] == "week" else 1)))

    def part_of_today(self, found: re.Match[str]) -> None:
        part = found["part"] or "night"
        is_going_on = part == "night" and self._hour + 24 < PARTS_OF_DAY[part][1]
        self._name_day(self._today - timedelta(days=is_going_on), part)

    def last_night(self, found: re.Match[str]) -> None:
        self._name_day(self._today - timedelta(days=1), found[1])

    def day_of_week(self, found: re.Match[str]) -> None:
        shift = SHIFTS[next(word for word in found.groups() if word in SHIFTS)]
        self._name_day(monday_of(self._today) + timedelta(weeks=shift, days=_WEEKDAYS.index(found["weekday"][:3])))

    def last_weekday(self, found: re.Match[str]) -> None:
        back = (self._today.weekday() - _WEEKDAYS.index(found["weekday"][:3])) % 7 or 7
        self._name_day(self._today - timedelta(days=back))

    def weekday(self, found: re.Match[str]) -> None:
        self.phrase.fill(weekday=_WEEKDAYS.index(found["weekday"][:3]))

    def nearby_month_or_year(self, found: re.Match[str]) -> None:
        shift = SHIFTS[found[1]]
        if found[2] == "year":
            return self.phrase.fill(year=self._today.year + shift)
        year, month = divmod(self._today.year * 12 + self._today.month - 1 + shift, 12)
        return self.phrase.fill(year=year, month=month + 1)

    def nearby_named_month(self, found: re.Match[str]) -> None:
        month = _MONTHS.index(found["month"][:3]) + 1
        self.phrase.fill(year=self._today.year - (found[1] == "last" and month >= self._today.month), month=month)

    def date(self, found: re.Match[str]) -> None:
        year, month, day = map(found.groupdict().get, ("year", "month", "day"))
        if year and len(year) < 4:
            raise _two_digit_year(self.phrase.text, year)
        if year and not month:
            refuse_time_as_year(year)
        if month:
            month = month if month.isdecimal() else str(_MONTHS.index(month[:3]) + 1)
        year_number, month_number, day_number = (int(each) if each else None for each in (year, month, day))
        self.phrase.fill(day=day_number, month=month_number, year=year_number)

    def day_and_month_in_digits(self, found: re.Match[str]) -> bool:
        """`25/11/2026`, in either order if only one is possible. Without a year, `14.05` may be a time."""
        first, mark, second, year = int(found[1]), found[2], int(found[3]), found["year"]
        may_be_time = mark == "." and not year and not found[0].endswith(".") and len(found[3]) == 2
        if not 0 < min(first, second) <= 12 or max(first, second) > 31 or (mark == "-" and not year):
            return False
        if may_be_time and self.phrase.has_date:
            return False
        spelled = year if year and len(year) == 4 else "YYYY"
        orders = {(first, second), (second, first)}
        readings = [f"{spelled}-{month:02}-{day:02}" for month, day in sorted(orders, reverse=True) if month <= 12]
        readings += [f"{first}:{found[3]}"] * (may_be_time and first < 24)
        if len(readings) > 1:
            raise ambiguous(self.phrase.text, *readings)
        if year and len(year) < 4:
            raise _two_digit_year(self.phrase.text, year)
        self.phrase.fill(day=max(first, second), month=min(first, second), year=int(year) if year else None)
        return True

    def time(self, found: re.Match[str]) -> None:
        hours, minutes, seconds, fraction, half = map(found.groupdict().get, ("h", "m", "s", "fraction", "half"))
        hour, minute, second = (int(each or 0) for each in (hours, minutes, seconds))
        start = (hour % 12 + 12 * (half == "p") if half else hour) * HOUR + minute * MINUTE + second * SECOND
        if minute > 59 or second > 59 or start > DAY or (half and hour > 12 and (half == "a" or hour > 23)):
            raise ValueError(found[0])
        is_either_half = 1 <= hour <= 12 and f"{hour}" == hours
        dial = Dial.HALF_GIVEN if half else Dial.EITHER_HALF if is_either_half else Dial.FULL
        length = 1 if fraction else SECOND if seconds else MINUTE
        start += int((fraction or "")[:6].ljust(6, "0"))
        self.phrase.fill(time=TimeOfDay(start, length, dial, is_on_the_hour=not minutes))

    def named_time(self, found: re.Match[str]) -> None:
        is_midnight = found[1] == "midnight"
        self.phrase.fill(
            time=TimeOfDay(0, dial=Dial.MIDNIGHT) if is_midnight else TimeOfDay(NOON, dial=Dial.HALF_GIVEN)
        )

    def part_of_day(self, found: re.Match[str]) -> None:
        self.phrase.fill(part=found["part"])

    def zone(self, found: re.Match[str]) -> None:
        self.phrase.fill(zone=_offset(found) if found["sign"] else UTC)

    def bare_offset(self, found: re.Match[str]) -> bool:
        """After a time, a dash more often begins the other end of a range."""
        phrase, has_colon = self.phrase, ":" in found[0]
        if phrase.time is None:
            return False
        if found["sign"] == "-":
            is_real = len(found["hours"]) == 2 and int(found["hours"]) <= 12 and found["minutes"] in (None, "00", "30")
            is_written_by_machine = phrase.time.length < MINUTE or re.search(r"\dt\d", phrase.text)
            if not is_real or not (found["minutes"] or is_written_by_machine):
                return False
            if has_colon and (phrase.year is None or phrase.is_named_day):
                return False
            phrase.has_doubtful_offset = has_colon and not is_written_by_machine
        phrase.fill(zone=_offset(found))
        return True

    def zone_name(self, found: re.Match[str]) -> bool:
        name = found[1].upper()
        if self.phrase.time is None or not (name in time.tzname or re.fullmatch(_ZONE_NAMES, found[1])):
            return False
        if name not in time.tzname:
            raise BadInputError(f"the time zone {name!r} is ambiguous: write an offset such as +01:00.")
        self.phrase.fill(zone=name)
        return True

    def number(self, found: re.Match[str]) -> None:
        phrase = self.phrase
        if phrase.order[-1:] == ["month"] and phrase.day is None and not re.search("at |@|clock", found[0]):
            phrase.fill(day=int(found[1]))
        else:
            phrase.fill(number=int(found[1]))


def _offset(found: re.Match[str]) -> timezone:
    """UTC+2 is two hours east, as people and browsers write it."""
    offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
    return timezone(-offset if found["sign"] == "-" else offset)


def _two_digit_year(text: str, digits: str) -> BadInputError:
    return BadInputError(f"{text!r} is ambiguous: write the year with four digits, such as 20{digits[-2:]}.")


_YEAR, _DAY = r"(?P<year>\d{4})", r"(?P<day>\d\d?)"
_MINUTES_ON = r"(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
# The first that matches is taken, unless its reader returns False.
_PIECES: tuple[tuple[str, Callable[[_Scanner, re.Match[str]], bool | None]], ...] = (
    (rf"{_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?:(?P=mark){_DAY})?", _Scanner.date),
    (rf"(?:(?<=\d)[t_])?(?P<h>\d\d?):{_MINUTES_ON}{_MERIDIEM}?", _Scanner.time),
    (rf"(?:utc|gmt|z)(?: ?{_OFFSET}(?! ?[ap]m))?", _Scanner.zone),
    (f"({'|'.join(_DAYS_BACK)})", _Scanner.nearby_day),
    (rf"(?:(\d{{1,4}})|a) (day|week)s? {AGO}", _Scanner.days_ago),
    (f"this {_PART}|tonight", _Scanner.part_of_today),
    ("last (night|evening)", _Scanner.last_night),
    (f"{_WEEKDAY},? (?:of )?{SHIFT} week", _Scanner.day_of_week),
    (f"(?:{SHIFT} week,?(?: on)?|(this)) {_WEEKDAY}", _Scanner.day_of_week),
    (f"(?:last|previous|(?:this )?past) {_WEEKDAY}", _Scanner.last_weekday),
    (_WEEKDAY, _Scanner.weekday),
    (f"{SHIFT} (month|year)", _Scanner.nearby_month_or_year),
    (f"(last|this) {_MONTH}", _Scanner.nearby_named_month),
    (rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?=t\d| \d\d?:)", _Scanner.date),
    (r"(?<=\d)t(?P<h>\d\d)(?:(?P<m>\d\d)(?P<s>\d\d)?)?", _Scanner.time),
    (rf"{_YEAR}年(?:(?P<month>\d\d?)月(?:{_DAY}日)?)?", _Scanner.date),
    (rf"{_YEAR}[-/]{_MONTH}(?:[-/]{_DAY})?", _Scanner.date),
    (rf"{_YEAR} {_MONTH} {_DAY}", _Scanner.date),
    (rf"{_DAY}[-/]{_MONTH}[-/](?P<year>\d{{4}}|\d\d)", _Scanner.date),
    (rf"{_DAY}(?:st|nd|rd|th|\.)?(?: of)?[ /-]?{_MONTH}", _Scanner.date),
    (rf"{_MONTH}(?:[-/]{_DAY})?[-/]{_YEAR}", _Scanner.date),
    (_MONTH, _Scanner.date),
    (rf"(?P<month>\d\d?)[-/.]{_YEAR}", _Scanner.date),
    (rf"(?P<h>\d\d?)(?:\.?(?P<m>\d\d))?{_MERIDIEM}", _Scanner.time),
    (r"(\d\d?)([-/.])(\d\d?)(?:\2(?P<year>\d{4}|\d\d)|(?<=\d)\.)?", _Scanner.day_and_month_in_digits),
    (r"(?P<h>\d\d?)(?:[.h](?P<m>\d\d)|h)", _Scanner.time),
    ("(?:12 )?(noon|midday|midnight)", _Scanner.named_time),
    (_PART, _Scanner.part_of_day),
    (_OFFSET, _Scanner.bare_offset),
    (rf"{_DAY}(?:st|nd|rd|th)", _Scanner.date),
    (r"(?P<year>\d{4})", _Scanner.date),
    (r"'(?P<year>\d\d)", _Scanner.date),
    (r"(\d\d?)(?: o'?clock)?", _Scanner.number),
    ("([a-z]{2,5})", _Scanner.zone_name),
)
