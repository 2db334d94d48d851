"""Times of day. 7:30 may be 7:30 pm, but it is not taken for 19:30, nor 07:30 for either."""

from collections.abc import Iterator

from revoir.consistency.matching.reading.figures.dates import TO
from revoir.consistency.matching.reading.figures.patterns import Found, written_as
from revoir.consistency.matching.reading.terms import Term

_HOUR = r"(?<!\d[:.,]?)(?P<hour>2[0-4]|[01]?\d)"
_MINUTE = r"(?P<minute>[0-5]\d)"
_AM_OR_PM = r"(?P<half>[ap])\.? ?m\b"
_JAPANESE_HALVES = {"午前": "a", "朝": "a", "午後": "p", "夕方": "p", "夜": "p"}
_JAPANESE_HALF = rf"(?:(?P<half>{'|'.join(_JAPANESE_HALVES)}) ?)?"
_NO_PAGES = r"(?!\d|,\d{3}|[-–]\d+\b(?![:.]\d| ?[aph]))"  # 17:10-19 is a volume and its pages.
_NOON = 12
_EITHER = " am or pm"


def _keys(hour: int, minute: int) -> set[str]:
    """As a bare number: 19.30, 19.3 and 1930."""
    dotted = f"{hour}.{minute:02}"
    return {f"{hour:02}{minute:02}", dotted, dotted.rstrip("0").rstrip(".")}


def _noon(found: Found) -> Iterator[Term]:
    yield Term(
        found.span(),
        "time",
        "0:00" if found["night"] else "12:00",
        frozenset([f"12:00{_EITHER}", "12", found[0].lower()]),
    )


@written_as(r"(?<!\d)(?P<hours>\d\d?) ?(?:hrs?|hours?|時間) ?(?:(?P<minutes>\d\d?) ?(?:min(?:ute)?s?\b|分)|半)")
def _duration(found: Found) -> Iterator[Term]:
    yield Term(found.span(), "duration", f"{(int(found['hours']) * 60 + int(found['minutes'] or 30)) * 60}s")


@written_as(
    rf"{_HOUR}(?:[:.]{_MINUTE})?(?={TO}(?P<until>\d\d?)(?:[:.]\d\d)? ?{_AM_OR_PM})",
    rf"{_HOUR}\.{_MINUTE}(?=(?:(?:,| and| &| for| /) \d\d?[.:]\d\d)+ ?[ap]\.?m\b)",
    rf"{_HOUR}(?:[:.]{_MINUTE})? ?{_AM_OR_PM}",
    rf"{_JAPANESE_HALF}{_HOUR} ?時(?!間|限) ?(?:(?P<minute>[0-5]?\d) ?分(?!間|おき|毎|ごと)|(?P<minute>半))?",
    rf"{_JAPANESE_HALF}{_HOUR}:{_MINUTE}(?::00)?{_NO_PAGES}(?: ?h(?:rs)?\b)?",
    rf"(?<![\d.,])(?P<hour>[01]\d|2[0-3]){_MINUTE} ?hrs\b",
    rf"{_HOUR} ?(?P<h>h|heures?|uhr|o['’]clock)(?: ?{_MINUTE}(?![\d.,]?\d)(?: ?min\b)?|\b)",
)
def _time(found: Found) -> Iterator[Term]:
    groups = {name: text.lower() for name, text in found.groupdict().items() if text}
    hour, minute = int(groups["hour"]), int(groups.get("minute", "0").replace("半", "30"))
    half = _JAPANESE_HALVES.get(groups.get("half", ""), groups.get("half"))
    if "until" in groups and hour % _NOON > int(groups["until"]) % _NOON:  # 9-5pm
        half = "a"
    is_certain = half or groups["hour"].startswith("0") or hour > _NOON
    is_24_hour_land = half == "p" and groups["half"] in _JAPANESE_HALVES  # There, a bare 8:40 is in the morning.
    also = set() if is_24_hour_land else {f"{hour}:{minute:02}{_EITHER}", *_keys(hour, minute)}
    if "h" in groups:  # 1h30 may be a duration.
        also.add(f"{(hour * 60 + minute) * 60}s")
    if half:
        hour = hour % _NOON + (_NOON if half == "p" else 0)
    key = f"{hour % 24}:{minute:02}{'' if is_certain else _EITHER}"
    yield Term(found.span(), "time", key, frozenset(also | _keys(hour, minute)))


def place_in_the_day(times: list[Term]) -> None:
    """In `9–5` and in `1:00, 3:45, 6:30 pm`, the other times tell which half of the day is meant."""
    clocks = [tuple(map(int, term.key.removesuffix(_EITHER).split(":"))) for term in times]
    ends_in_pm = bool(times) and times[-1].text.lower().replace(".", "").endswith("pm")
    for index, (term, (hour, minute)) in enumerate(zip(times, clocks, strict=True)):
        if term.ends_range and hour > _NOON:  # The 4 of a bare 8-4
            term.also |= _keys(hour - _NOON, minute)
        follows_later = term.ends_range and index > 0 and hour < clocks[index - 1][0]
        leads_to_pm = ends_in_pm and hour + _NOON <= clocks[-1][0]
        if term.key.endswith(_EITHER) and hour < _NOON and (follows_later or leads_to_pm):
            term.also |= {f"{hour + _NOON}:{minute:02}", *_keys(hour + _NOON, minute)}


in_digits = [*written_as(r"\b12(?::00)? ?(?:noon|(?P<night>midnight))\b")(_noon), *_duration, *_time]
noon_in_words = written_as(
    r"\b(?:noon|midday|(?<!-)(?-i:midi)|(?P<night>midnight|minuit))\b(?! ?-?(?!to|till|until|and|et|à)\p{L})|正午"
)(_noon)
