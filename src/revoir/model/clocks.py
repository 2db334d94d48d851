"""Telling a line that shows the current time from one whose time or date was edited."""

import re
from datetime import timedelta

from revoir.model.moments import to_datetime
from revoir.model.words import words

_TIME = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?", re.IGNORECASE)
_AGE = re.compile(
    r"\b(?:\d{1,4}|an?) ?(?:s|m|h|d|sec|second|min|minute|hr|hour|day|week|month)s? ago\b|\bjust now\b"
    r"|\bil y a \d{1,4} ?(?:s|h|min|seconde|minute|heure|jour|semaine|mois)s?\b"
    r"|\d{1,4} ?(?:秒|分钟?|時間|小时|日|天|週間|周)前",
    re.IGNORECASE,
)
_DRIFT_MINUTES = 2
_LINE_CHARACTERS = 5000


def only_clocks_differ(old: str, new: str, old_seen: int, new_seen: int) -> bool:
    """The same question as `only_time_passed`, of whole texts."""
    old_lines, new_lines = old.splitlines(), new.splitlines()
    return len(old_lines) == len(new_lines) and all(
        was == now or only_time_passed(was, now, old_seen, new_seen)
        for was, now in zip(old_lines, new_lines, strict=True)
    )


def only_time_passed(old: str, new: str, old_seen: int, new_seen: int) -> bool:
    """Whether the lines differ only in ages ("5 minutes ago"), the day they were seen, and a time that kept pace."""
    if len(old) + len(new) > _LINE_CHARACTERS:
        return False
    old, new = _AGE.sub("…", old), _AGE.sub("…", new)
    if _kept_pace(_TIME.search(old), _TIME.search(new), old_seen, new_seen):
        old, new = _TIME.sub("…", old, 1), _TIME.sub("…", new, 1)
    if old == new:
        return True
    old_words, new_words = words(old), words(new)
    if len(old_words) != len(new_words):
        return False
    differing = [pair for pair in zip(old_words, new_words, strict=True) if pair[0] != pair[1]]
    return (
        bool(differing)
        and _is_today([pair[0] for pair in differing], old_words, old_seen)
        and _is_today([pair[1] for pair in differing], new_words, new_seen)
    )


def _kept_pace(old: re.Match[str] | None, new: re.Match[str] | None, old_seen: int, new_seen: int) -> bool:
    """The page's time zone is unknown, but both times must be right in the same one."""
    if not (old and new) or all(not time[3] and int(time[2]) % 15 == 0 for time in (old, new)):
        return False  # Two round times are more likely opening hours.
    zone = _zone(old, old_seen)
    return zone is not None and zone == _zone(new, new_seen)


def _zone(time: re.Match[str], seen: int) -> int | None:
    """By how many half hours a 12-hour clock that showed this time was ahead of UTC."""
    half_hours, drift = divmod(int(time[1]) * 60 + int(time[2]) - seen // 60_000_000 + _DRIFT_MINUTES, 30)
    return half_hours % 24 if drift <= 2 * _DRIFT_MINUTES else None


def _is_today(differing: list[str], line: list[str], seen: int) -> bool:
    """Whether the line holds the whole date on which it was seen, in some time zone, and the words are part of it."""
    present = {word.lstrip("0") for word in line}
    for hours in (-12, 0, 14):
        day = to_datetime(seen) + timedelta(hours=hours)
        fields = [{str(day.year)}, {str(day.month), f"{day:%B}", f"{day:%b}"}, {str(day.day)}]
        spellings = {f"{day:%A}", f"{day:%a}"}.union(*fields)
        if all(present & field for field in fields) and all(word.lstrip("0") in spellings for word in differing):
            return True
    return False
