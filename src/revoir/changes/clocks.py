"""Telling a clock, today's date and an age from a time or a date that was edited."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from revoir.model.moments import SECOND, to_datetime

_TIME = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?(?!\d)(?: ?[ap]m\b)?", re.IGNORECASE)
_AGE = re.compile(
    r"(?:\b(?:about|less than|over|almost) )?"
    r"\b(?:\d{1,4}|an?|one|a few) ?(?:s|m|h|d|w|sec|second|min|minute|hr|hour|day|week|month)s? ago\b|\bjust now\b"
    r"|\bil y a \d{1,4} ?(?:s|h|min|seconde|minute|heure|jour|semaine|mois)s?\b"
    r"|\bvor (?:\d{1,4}|eine[mr]) (?:sekunde|minute|stunde|tag|woche|monat)e?n?\b"
    r"|\bhace (?:\d{1,4}|una?) (?:segundo|minuto|hora|día|semana)s?\b"
    r"|\d{1,4} ?(?:秒|分钟?|時間|小时|日|天|週間|周)前",
    re.IGNORECASE,
)
_SIGN_OF_AGE = re.compile("ago|just now|il y a|vor |hace |前")  # Much quicker to look for.
_YEAR = re.compile(r"20\d\d")
_BLANK = "\0"
_HALF_HOUR = 1800
_LAG_SECONDS = 20  # Between the site reading its clock and the visit.
_SKEW_SECONDS = 120  # Of a clock that shows seconds, and so can prove that it keeps pace.
_PACE_SECONDS = 5
_LINE_CHARACTERS = 5000


class ViewingTimes(NamedTuple):
    """When a page's clock may have been read: by the site, or by a script just before the rendering."""

    asked: int
    rendered: int


def without_ages(line: str) -> str:
    return _AGE.sub(_BLANK, line) if _SIGN_OF_AGE.search(line.lower()) else line


def without_clocks(old: str, new: str, old_seen: ViewingTimes, new_seen: ViewingTimes) -> tuple[str, str]:
    """Both lines, less their ages, the day on which each was seen, and the times that kept pace with the visits."""
    if len(old) + len(new) > _LINE_CHARACTERS:
        return old, new
    old, new = without_ages(old), without_ages(new)
    # A script reads the clock at some time while the page loads.
    loading = max(seen.rendered - seen.asked for seen in (old_seen, new_seen)) // SECOND
    leeway = _PACE_SECONDS + min(loading, _LAG_SECONDS)
    for was, now in reversed(list(zip(_TIME.finditer(old), _TIME.finditer(new), strict=False))):
        if any(_kept_pace(was, now, then, later, leeway) for then, later in zip(old_seen, new_seen, strict=True)):
            old, new = _blanked(old, was), _blanked(new, now)
    if old != new and _YEAR.search(old):
        old_day, new_day = next(_todays(old, old_seen.asked), None), next(_todays(new, new_seen.asked), None)
        if old_day and new_day:
            return _blanked(old, old_day), _blanked(new, new_day)
    return old, new


def _blanked(line: str, found: re.Match[str]) -> str:
    return line[: found.start()] + _BLANK + line[found.end() :]


def _kept_pace(old: re.Match[str], new: re.Match[str], old_seen: int, new_seen: int, leeway: int) -> bool:
    """The page's time zone is unknown, but both times must be right in the same one."""
    has_seconds = bool(old[3] and new[3])
    if not has_seconds and int(old[2]) % 15 == int(new[2]) % 15 == 0:
        return False  # Two round times are more likely opening hours.
    (old_zone, old_error), (new_zone, new_error) = _offset(old, old_seen), _offset(new, new_seen)
    if old_zone != new_zone:
        return False
    if has_seconds:
        return abs(old_error) <= _SKEW_SECONDS and abs(old_error - new_error) <= leeway
    return max(abs(old_error), abs(new_error)) <= 30 + _LAG_SECONDS


def _offset(time: re.Match[str], seen: int) -> tuple[int, int]:
    """By how many half hours, and then seconds, a 12-hour clock that showed this time was ahead of UTC."""
    shown = int(time[1]) * 3600 + int(time[2]) * 60 + int(time[3] or 30)
    half_hours, error = divmod(shown - seen // SECOND + _HALF_HOUR // 2, _HALF_HOUR)
    return half_hours % 24, error - _HALF_HOUR // 2


def _todays(line: str, seen: int) -> Iterator[re.Match[str]]:
    """The whole date on which the line was seen, in some time zone."""
    for hours in (0, -12, 14):
        date = to_datetime(seen) + timedelta(hours=hours)
        day, month = rf"0?{date.day}(?:st|nd|rd|th)?", rf"(?:0?{date.month}|{date:%B}|{date:%b})"
        orders = ((day, month, str(date.year)), (month, day, str(date.year)), (str(date.year), month, day))
        whole = "|".join(r"[-./, 年月]{1,2}".join(order) for order in orders)
        yield from re.finditer(rf"(?:(?:{date:%A}|{date:%a}),? )?(?<!\d)(?:{whole})(?!\d)", line, re.IGNORECASE)
