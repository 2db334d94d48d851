"""Dates and weekdays. A year is a term of its own, since either side may leave it out."""

from collections.abc import Iterable, Iterator

from revoir.consistency.matching.reading.figures.patterns import TAKEN, Found, written_as
from revoir.consistency.matching.reading.terms import Term
from revoir.consistency.matching.reading.vocabulary import ERAS, MONTHS, WEEKDAYS, WEEKS, any_of
from revoir.consistency.tokens import plain

TO = r" ?(?:[-–—~〜]|\b(?:to|until|till|through|thru|au|à)\b|から) ?"
_YEAR = r"(?P<year>(?:1[789]|20)\d\d)"
_MONTH_NUMBER = r"(?P<month>1[0-2]|0?[1-9])"
_MONTH = rf"(?<!\p{{L}})(?P<month>{any_of(MONTHS)})(?!\p{{L}})"
_UP_TO_31 = r"3[01]|[0-2]?\d"
_DAY = r"(?<!\d[.:]?)(?P<day>3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th|er)?(?!\d|[:.]\d\d\b|h| ?[ap]m\b)"
_SLASHED = rf"(?P<one>{_UP_TO_31})/(?P<other>{_UP_TO_31})"
_MONTH_IN_A_RANGE = rf"{_MONTH}(?=\.?{TO}{any_of(MONTHS)}\b)|(?<=\b{any_of(MONTHS)}\.?{TO}){_MONTH}"
_TWO_LETTERS = "(?:Mo|Tu|We|Th|Fr|Sa|Su)"  # They name a day only beside another day.
_WEEKDAY = (
    rf"(?:{any_of(name for name in WEEKDAYS if len(name) > 2)}"
    rf"|(?-i:{_TWO_LETTERS}(?=[-–/,] ?{_TWO_LETTERS}\b)|(?<=\b{_TWO_LETTERS}[-–/,] ?){_TWO_LETTERS}))"
)
_JAPANESE_DAYS = rf" ?(?P<day>\d\d?)(?: ?日)?(?:(?:{TO}|・)(?P<day>\d\d?)(?= ?日))?(?:(?<=日)| ?日)"
_JAPANESE_WEEKDAY = "(?P<day>[月火水木金土日])"
_LAST_SHORT_YEAR = 60  # '60 is 2060, and '61 is 1961.


def _year(found: Found) -> Iterator[Term]:
    if text := found.groupdict().get("year"):
        year, start = 1 if text == "元" else int(text), found.start("year")
        if era := found.groupdict().get("era"):
            year, start = year + ERAS[era], found.start("era")
        elif len(text) == 2:
            year += 1900 if year > _LAST_SHORT_YEAR else 2000
        yield Term((start, found.end("year")), "year", str(year))


def _date(found: Found) -> Iterator[Term]:
    yield from _year(found)
    month = int(name) if (name := found["month"]).isdigit() else MONTHS[plain(name)]
    days = found.spans("day") if "day" in found.groupdict() else []
    if not days:
        yield Term(found.span("month"), "date", f"month {month}")
    for start, end in days:
        key = f"date {month}/{int(found.string[start:end])}"
        if len(days) == 1:
            start, end = min(start, found.start("month")), max(end, found.end("month"))
        yield Term((start, end + found.string.startswith("日", end)), "date", key, frozenset([f"month {month}"]))


@written_as(
    rf"(?<![\d/]){_SLASHED}/(?P<year>(?:1[789]|20)?\d\d)(?!\d)",
    rf"(?<![a-z\d/.,])(?!\d/\d(?!\d| ?\()|24/7){_SLASHED}(?![\d/]|[.,:]\d)",
)
def _slashed(found: Found) -> Iterator[Term]:
    """Either of day and month may come first, but two such dates must agree as they are written."""
    yield from _year(found)
    one, other = int(found["one"]), int(found["other"])
    readings = [(month, day) for month, day in ((one, other), (other, one)) if month <= 12]
    also = [key for month, day in readings for key in (f"date {month}/{day}", f"month {month}")]
    key = also[0] if len(readings) == 1 else f"{one}/{other}"
    yield Term((found.start("one"), found.end("other")), "date", key, frozenset(also))


def _days(found: Found, days: Iterable[int]) -> Iterator[Term]:
    return (Term(found.span(), "weekday", f"weekday {day}") for day in days)


@written_as(
    rf"\b(?P<day>{_WEEKDAY})s?\.?{TO}(?P<day>{_WEEKDAY})s?\b",
    rf"(?<!\p{{Han}}){_JAPANESE_WEEKDAY}(?:曜日?)?{TO}{_JAPANESE_WEEKDAY}(?:曜日?|(?!\p{{Han}}))",
)
def _weekday_range(found: Found) -> Iterator[Term]:
    first, last = (WEEKDAYS[plain(name)] for name in found.captures("day"))
    return _days(found, ((first + step - 1) % 7 + 1 for step in range((last - first) % 7 + 1)))


@written_as(
    rf"{_JAPANESE_WEEKDAY}曜日?",
    rf"(?<!(?<!毎)\p{{Han}}|{TAKEN}(?=日)|\p{{Hiragana}}){_JAPANESE_WEEKDAY}{{1,7}}"
    r"(?![^\P{Han}祝]|[\p{Hiragana}\p{Katakana}])",
    # The "Sun" of "Sun hat" stays a word, which can still be paired with a Sunday.
    rf"\b(?P<day>{_WEEKDAY})(?:(?<=\w{{6}})s)?\b(?!(?<!\w{{6}}) (?!(?:and|et|at|de|à|from|{_WEEKDAY})\b)\p{{L}})",
)
def _weekdays(found: Found) -> Iterator[Term]:
    return _days(found, (WEEKDAYS[plain(name)] for name in found.captures("day")))


@written_as(rf"(?<![a-z定]){any_of(WEEKS)}(?![a-z])")
def _week(found: Found) -> Iterator[Term]:
    return _days(found, WEEKS[plain(found[0])])


_in_one_piece = written_as(
    rf"(?<!\d[.-]?){_YEAR}([-/.]){_MONTH_NUMBER}\2(?P<day>{_UP_TO_31})(?![-.]?\d)(?:T(?=\d))?",
    rf"(?<![\d.])(?P<day>{_UP_TO_31})([.-]) ?{_MONTH_NUMBER}\2 ?{_YEAR}(?![-.]?\d)",
)(_date)
_month_and_year = written_as(
    rf"(?<!\d[.-]?){_YEAR}[/.]{_MONTH_NUMBER}(?![\d/]|\.\d)", rf"(?<![\d/])(?=\d\d){_MONTH_NUMBER}/{_YEAR}(?!\d)"
)(_date)
_year_alone = written_as(
    rf"(?P<era>{any_of(ERAS)}) ?(?P<year>\d\d?|元) ?年|(?<!\d)(?P<year>\d{{4}}) ?年",
    r"['’](?<=\p{L}\.? ?.)(?P<year>\d\d)\b",
)(_year)
_with_a_named_month = written_as(
    rf"(?<!\d){_MONTH_NUMBER} ?月(?!曜)(?:{_JAPANESE_DAYS})?",
    rf"(?:{_DAY}(?:{TO}| ?& ?| and | et ))?{_DAY}\.?[ -]?(?:of )?{_MONTH}",
    rf"{_MONTH}\.? ?{_DAY}(?:(?:{TO}| ?& ?| and ){_DAY})?",
    _MONTH_IN_A_RANGE,
    rf"{_MONTH}(?=\.?,? (?:19|20)\d\d)|(?<=(?:19|20)\d\d,? ){_MONTH}(?! \p{{L}})",
)(_date)
in_digits = [*_in_one_piece, *_slashed, *_month_and_year, *_year_alone, *_with_a_named_month]
in_words = [*written_as(_MONTH_IN_A_RANGE)(_date), *_weekday_range, *_weekdays, *_week]
