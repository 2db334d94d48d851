"""The patterns of dates, times of day and weekdays, each with the function that reads it as terms."""

# ruff: noqa: E501

from collections.abc import Callable, Iterator
from typing import TypeAlias

import regex

from revoir.consistency.matching.reading.terms import Term
from revoir.consistency.matching.reading.vocabulary import ERAS, MONTHS, WEEKDAYS, WEEKS, any_of
from revoir.consistency.tokens import plain

_Found: TypeAlias = "regex.Match[str]"
_Table = list[tuple[str, Callable[[_Found], Iterator[Term]]]]
_MONTHS = {plain(name): number for name, number in MONTHS.items()}
_MONTH = rf"(?<!\p{{L}})(?P<month>{any_of(MONTHS)})(?!\p{{L}})"
_DAY = r"(?<!\d[.:]?)(?P<day>3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er)?(?!\d|[:.]\d\d\b|h| ?[ap]m\b)"
_TO = r" ?(?:[-–—~〜]|\b(?:to|until|till|through|thru|au|à)\b|から) ?"
# Two letters name a day only beside another day.
_TWO_LETTERS = (
    "(?-i:(?:Mo|Tu|We|Th|Fr|Sa|Su)(?=[-–/,] ?[MTWFS][a-z]\\b)|(?<=\\b[MTWFS][a-z][-–/,] ?)(?:Mo|Tu|We|Th|Fr|Sa|Su))"
)
_WEEKDAY = f"(?:{any_of(name for name in WEEKDAYS if name.isascii() and len(name) > 2)}|{_TWO_LETTERS})"
_YOUBI = "[月火水木金土日]"
_HOUR = r"(?<!\d[:.,]?)(?P<hour>2[0-4]|[01]?\d)"
_HALF = r"(?P<half>[ap])\.? ?m\b"
_HALVES = {"午前": "a", "朝": "a", "午後": "p", "夕方": "p", "夜": "p"}
_NOON = 12
_EITHER = " am or pm"


def _year(found: _Found) -> Iterator[Term]:
    if text := found.groupdict().get("year"):
        year = 1 if text == "元" else int(text)
        era = found.groupdict().get("era")
        year += ERAS[era] if era else 0 if len(text) > 2 else 1900 if year > 60 else 2000
        yield Term((found.start("era" if era else "year"), found.end("year")), "year", str(year))


def _date(found: _Found) -> Iterator[Term]:
    yield from _year(found)
    month = int(name) if (name := found["month"]).isdigit() else _MONTHS[plain(name)]
    spans = found.spans("day") if "day" in found.groupdict() else []
    if not spans:
        yield Term(found.span("month"), "date", f"month {month}")
    for start, end in spans:
        key = f"date {month}/{int(found.string[start:end])}"
        if len(spans) == 1:
            start, end = min(start, found.start("month")), max(end, found.end("month"))
        end += found.string[end : end + 1] == "日"
        yield Term((start, end), "date", key, frozenset([f"month {month}"]))


def _slashed(found: _Found) -> Iterator[Term]:
    """Either of day and month may come first, but two such dates must agree as they are written."""
    yield from _year(found)
    one, other = int(found["one"]), int(found["other"])
    readings = [(month, day) for month, day in ((one, other), (other, one)) if month <= 12]
    also = [key for month, day in readings for key in (f"date {month}/{day}", f"month {month}")]
    key = also[0] if len(readings) == 1 else f"{one}/{other}"
    yield Term((found.start("one"), found.end("other")), "date", key, frozenset(also))


def _time(found: _Found) -> Iterator[Term]:
    groups = found.groupdict()
    hour, minute = int(found["hour"]), 30 if groups.get("minute") == "半" else int(groups.get("minute") or 0)
    half = _HALVES.get(groups.get("half") or "", (groups.get("half") or "").lower())
    if groups.get("until") and hour % _NOON > int(found["until"]) % _NOON:  # 9-5pm
        half = "a"
    is_certain = half or found["hour"].startswith("0") or hour > _NOON
    also = {f"{hour}:{minute:02}{_EITHER}", f"{hour}.{minute:02}", *_keys(hour, minute)} - {f"{hour}:{minute:02}"}
    if groups.get("h"):
        also.add(f"{(hour * 60 + minute) * 60}s")
    if half:
        hour = hour % _NOON + (_NOON if half == "p" else 0)
        also |= _keys(hour, minute)
    yield Term(found.span(), "time", f"{hour % 24}:{minute:02}{'' if is_certain else _EITHER}", frozenset(also))


def place_in_the_day(times: list[Term]) -> None:
    """In `9–5` and in `1:00, 3:45, 6:30 pm`, the other times tell which half of the day is meant."""
    hours = [int(term.key.partition(":")[0]) for term in times]
    for index, (term, hour) in enumerate(zip(times, hours, strict=True)):
        follows_later = term.ends_range and index > 0 and hour < hours[index - 1]
        leads_to_pm = times[-1].text.lower().replace(".", "").endswith("pm") and hour + _NOON <= hours[-1]
        if term.key.endswith(_EITHER) and hour < _NOON and (follows_later or leads_to_pm):
            term.also |= _keys(hour + _NOON, int(term.key.partition(":")[2][:2]))


def _keys(hour: int, minute: int) -> set[str]:
    """Also as a bare number: 19.30, 19.3 and 1930."""
    dotted = f"{hour}.{minute:02}"
    return {f"{hour % 24}:{minute:02}", f"{hour:02}{minute:02}", dotted, dotted.rstrip("0").rstrip(".")}


def _duration(found: _Found) -> Iterator[Term]:
    yield Term(found.span(), "duration", f"{(int(found['hours']) * 60 + int(found['minutes'] or 30)) * 60}s")


def _noon(found: _Found) -> Iterator[Term]:
    also = frozenset([f"12:00{_EITHER}", "12"])
    yield Term(found.span(), "time", "0:00" if found["night"] else "12:00", also)


def _days(found: _Found, days: list[int]) -> Iterator[Term]:
    return (Term(found.span(), "weekday", f"weekday {day}") for day in days)


def _weekdays(found: _Found) -> Iterator[Term]:
    return _days(found, [WEEKDAYS[name.lower()] for name in found.captures("day")])


def _weekday_range(found: _Found) -> Iterator[Term]:
    first, last = (WEEKDAYS[name.lower()] for name in found.captures("day"))
    return _days(found, [(first + step - 1) % 7 + 1 for step in range((last - first) % 7 + 1)])


def _week(found: _Found) -> Iterator[Term]:
    return _days(found, WEEKS[found[0].lower()])


_MONTH_IN_A_RANGE = (rf"{_MONTH}(?=\.?{_TO}{any_of(MONTHS)}\b)|(?<=\b{any_of(MONTHS)}\.?{_TO}){_MONTH}", _date)
DATES: _Table = [
    (r"(?<!\d[.-]?)(?P<year>(?:19|20)\d\d)([-/.])(?P<month>1[0-2]|0?[1-9])\2(?P<day>3[01]|[0-2]?\d)(?![-.]?\d)T?", _date),
    (r"(?<![\d.])(?P<day>3[01]|[0-2]?\d)([.-]) ?(?P<month>1[0-2]|0?[1-9])\2 ?(?P<year>(?:19|20)\d\d)(?![-.]?\d)", _date),
    (r"(?<![\d/])(?P<one>3[01]|[0-2]?\d)/(?P<other>3[01]|[0-2]?\d)/(?P<year>(?:19|20)?\d\d)(?!\d)", _slashed),
    (r"(?<![\d/.,])(?!\d/\d(?!\d| ?\()|24/7)(?P<one>3[01]|[0-2]?\d)/(?P<other>3[01]|[0-2]?\d)(?![\d/]|[.,:]\d)", _slashed),
    (r"(?<!\d[.-]?)(?P<year>(?:19|20)\d\d)[/.](?P<month>1[0-2]|0?[1-9])(?![\d/]|\.\d)", _date),
    (r"(?<![\d/])(?P<month>1[0-2]|0[1-9])/(?P<year>(?:19|20)\d\d)(?!\d)", _date),
    (rf"(?P<era>{any_of(ERAS)}) ?(?P<year>\d\d?|元) ?年|(?<!\d)(?P<year>\d{{4}}) ?年|(?<=\p{{L}}\.? ?['’])(?P<year>\d\d)\b", _year),
    (rf"(?<!\d)(?P<month>1[0-2]|0?[1-9]) ?月(?!曜)(?: ?(?P<day>\d\d?)(?: ?日)?(?:{_TO}(?P<day>\d\d?)(?= ?日))?(?:(?<=日)| ?日))?", _date),
    (rf"(?:{_DAY}(?:{_TO}| ?[,&] ?| and | et ))?{_DAY}\.?[ -]?(?:of )?{_MONTH}", _date),
    (rf"{_MONTH}\.? ?{_DAY}(?:(?:{_TO}| ?& ?| and ){_DAY})?", _date),
    _MONTH_IN_A_RANGE,
    (rf"{_MONTH}(?=\.?,? (?:19|20)\d\d)|(?<=(?:19|20)\d\d,? ){_MONTH}(?! \p{{L}})", _date),
]  # fmt: skip
TIMES: _Table = [
    (r"\b12(?::00)? ?(?:noon|(?P<night>midnight))\b", _noon),
    (r"(?<!\d)(?P<hours>\d\d?) ?(?:hrs?|hours?|時間) ?(?:(?P<minutes>\d\d?) ?(?:min(?:ute)?s?\b|分)|半)", _duration),
    (rf"{_HOUR}(?:[:.](?P<minute>[0-5]\d))?(?={_TO}(?P<until>\d\d?)(?:[:.]\d\d)? ?{_HALF})", _time),
    (rf"{_HOUR}(?:[:.](?P<minute>[0-5]\d))? ?{_HALF}", _time),
    (rf"(?:(?P<half>午前|午後|朝|夜|夕方) ?)?{_HOUR}(?: ?時(?!間|限) ?(?:(?P<minute>[0-5]?\d) ?分|(?P<minute>半))?"
     # Not a volume and its pages, as in 17:10-19.
     r"|:(?P<minute>[0-5]\d)(?::00)?(?!\d|[-–]\d+\b(?![:.]\d| ?[aph]))(?: ?h(?:rs)?\b)?)", _time),
    (rf"{_HOUR} ?(?P<h>h|heures?|uhr|o['’]clock)(?: ?(?P<minute>[0-5]\d)(?![\d.,]?\d)(?: ?min\b)?|\b)", _time),
]  # fmt: skip
NAMES: _Table = [
    _MONTH_IN_A_RANGE,
    (r"\b(?:noon|midday|(?<!-)midi|(?P<night>midnight|minuit))\b(?! ?-?(?!to|till|until|and|et|à)\p{L})|正午", _noon),
    (rf"\b(?P<day>{_WEEKDAY})s?\.?{_TO}(?P<day>{_WEEKDAY})s?\b", _weekday_range),
    (rf"(?<!\p{{Han}})(?P<day>{_YOUBI})(?:曜日?)?{_TO}(?P<day>{_YOUBI})(?:曜日?|(?!\p{{Han}}))", _weekday_range),
    (rf"(?P<day>{_YOUBI})曜日?|(?<!(?<!毎)\p{{Han}}|\d|\0(?=日)|\p{{Hiragana}})(?P<day>{_YOUBI})+(?![^\P{{Han}}祝]|\p{{Hiragana}}|\p{{Katakana}})", _weekdays),
    # "Sun" in "Sun hat" stays a word, which can still be paired with a Sunday.
    (rf"\b(?P<day>{_WEEKDAY})(?:(?<=\w{{6}})s)?\b(?!(?<!\w{{6}}) (?!(?:and|et|at|de|à|from|{_WEEKDAY})\b)\p{{L}})", _weekdays),
    (rf"(?<![a-z]){any_of(WEEKS)}(?![a-z])", _week),
]  # fmt: skip
