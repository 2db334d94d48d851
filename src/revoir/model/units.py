"""Numbers, sizes and lengths of time as people type them."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from revoir.model.errors import BadInputError
from revoir.model.text import counted, human_size

_GROUPED = r"[1-9]\d{0,2}(?:[, ]\d{3}){1,5}(?:\.\d{1,9})?"
NUMBER = rf"(?:{_GROUPED}|\d{{1,18}}(?:[.,]\d{{1,9}})?|\.\d{{1,9}})(?!\d)"

_ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {word: value for value, word in enumerate(_ONES + _TEENS, 1)} | {
    word: 10 * tens for tens, word in enumerate(_TENS, 2)
}
_IN_WORDS = rf"\b(?:({'|'.join(_TENS)})[ -]({'|'.join(_ONES)})|({'|'.join(_VALUES)}))\b"

_DECIMAL = "k(?:ilo)?|m(?:ega?)?|g(?:iga?)?|t(?:era)?"
_BINARY = "ki(?:bi)?|mi|mebi|gi(?:bi)?|ti|tebi"
_SIZE = rf"({NUMBER}) ?(?:(?:({_DECIMAL})|({_BINARY}))(?:[bos]|bs| ?bytes?)?|b|bytes?)?"

_DAY = 86_400_000
_DAYS_IN_MONTH, _DAYS_IN_YEAR = 30, 365


def plainly_spelled(text: str) -> str:
    """Lower case, single spaces, one kind of dash and of apostrophe, and numbers in digits."""
    plain = unicodedata.normalize("NFKC", text).lower()
    plain = re.sub("[\u200b-\u200f\u202a-\u202e\ufeff]", "", plain)  # Invisible; they come with pasted dates.
    plain = re.sub("[‘’]", "'", re.sub("[\u2010-\u2015\u2212]", "-", " ".join(plain.split())))
    return re.sub(_IN_WORDS, lambda words: str(sum(_VALUES[word] for word in words.groups() if word)), plain)


def parse_decimal(number: str, *, is_whole: bool = False) -> Decimal:
    """What `NUMBER` matched. `1,500` is a thousand and a half only of something that `is_whole`, such as bytes."""
    if not re.fullmatch(_GROUPED, number):
        return Decimal(number.replace(",", "."))
    if not is_whole and re.fullmatch(r"\d+,\d+", number):
        raise BadInputError(f"{number!r} is ambiguous. Write {number.replace(',', '')} or {number.replace(',', '.')}.")
    return Decimal(re.sub("[, ]", "", number))


def parse_size(text: str) -> int:
    """`1.5 MB` is 1,500,000 bytes; `1.5 MiB` is 1,572,864."""
    found = re.fullmatch(_SIZE, plainly_spelled(text))
    if not found:
        raise BadInputError(f"{text!r} is not a size. Write it like 500 kB, 1.5 GB or 2 GiB.")
    number, decimal, binary = found.groups()
    unit = (1024 if binary else 1000) ** " kmgt".index((decimal or binary or " ")[0])
    return min(int(parse_decimal(number, is_whole=unit == 1) * unit), 2**62)


def exact_size(size: int) -> str:
    """Text that reads back as just that size."""
    return human_size(size) if parse_size(human_size(size)) == size else f"{size} B"


class Length(NamedTuple):
    """Months and days are counted on the calendar, across changes of summer time. The rest is elapsed time."""

    months: int = 0
    days: int = 0
    milliseconds: int = 0

    @property
    def in_milliseconds(self) -> int:
        years, months = divmod(self.months, 12)
        return (years * _DAYS_IN_YEAR + months * _DAYS_IN_MONTH + self.days) * _DAY + self.milliseconds


_UNITS = {
    "y|yrs?|years?": Length(months=12),
    "mos?|mths?|months?": Length(months=1),
    "fortnights?": Length(days=14),
    "w|wks?|weeks?": Length(days=7),
    "d|days?": Length(days=1),
    "h|hrs?|hours?": Length(milliseconds=3_600_000),
    "m|mins?|minutes?": Length(milliseconds=60_000),
    "s|secs?|seconds?": Length(milliseconds=1000),
    "ms|milliseconds?": Length(milliseconds=1),
}
_FRACTIONS = {
    r"\b(?:a )?half[ -](?:an? )?": "0.5 ",
    r"\b(?:a )?quarter (?:of an )?(?=hour)": "0.25 ",
    r"\ban? (?=[a-z])": "1 ",
    r"(\d+) and 0\.5 ": r"\1.5 ",
}
_LARGEST_FIRST = "".join(rf"(?:({NUMBER})[ -]?(?:{unit})(?![a-z])\.?(?:,? and |,? |(?=\d)|$))?" for unit in _UNITS)
_CLOCK = r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d)"
_NAMED = (("year", _DAYS_IN_YEAR * _DAY), ("day", _DAY), ("hour", 3_600_000), ("minute", 60_000), ("second", 1000))


def length_in(text: str) -> Length | None:
    """Of plainly spelled text in which every number has its unit: `1h30` could mean minutes or seconds."""
    spelled = re.sub(r"\b(?:(\d+)|an?) ([a-z]+) and a half$", lambda half: f"{half[1] or 1}.5 {half[2]}", text)
    for words, digits in _FRACTIONS.items():
        spelled = re.sub(words, digits, spelled)
    if not spelled or not (found := re.fullmatch(_LARGEST_FIRST, spelled)):
        return None
    months = days = milliseconds = Decimal(0)
    for number, unit in zip(found.groups("0"), _UNITS.values(), strict=True):
        count = parse_decimal(number, is_whole=0 < unit.milliseconds <= 1000)
        months += count * unit.months
        days += count * unit.days
        milliseconds += count * unit.milliseconds
    days += months % 1 * _DAYS_IN_MONTH
    return Length(int(months), int(days), round(milliseconds + days % 1 * _DAY))


def parse_milliseconds(text: str) -> int:
    """`90` (seconds), `1.5 min`, `1 h 05 min`, `an hour` or `1:30`."""
    cleaned = plainly_spelled(text)
    if clock := re.fullmatch(_CLOCK, cleaned):
        return ((int(clock[1] or 0) * 60 + int(clock[2])) * 60 + int(clock[3])) * 1000
    if (length := length_in(f"{cleaned} s" if re.fullmatch(NUMBER, cleaned) else cleaned)) is None:
        raise BadInputError(f"{text!r} is not a duration. Write it like 30 s, 5 min, 1 h 30 min or 2 weeks.")
    return min(length.in_milliseconds, 2**62)


def describe_duration(milliseconds: int) -> str:
    """In the largest unit that gives it exactly."""
    name, unit = next((each for each in _NAMED if milliseconds and milliseconds % each[1] == 0), ("millisecond", 1))
    return counted(milliseconds // unit, name)
