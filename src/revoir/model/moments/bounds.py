"""The words that open a range at one end, in a range or a filter: `since`, `older than`, `more than`, `<`."""

import re
from enum import StrEnum

from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END
from revoir.model.moments.readings import TimeKind, TimeReading, ambiguous
from revoir.model.units import length_in, plainly_spelled

AGO = "(?:ago|back|old)"
_UP_TO_NOW = r"last (?:\d|half|hour|day|minute)|the (?:last|past|weekend)|past "


class Bound(StrEnum):
    """The one end of an open range. `since` and `until` include the period that they name."""

    BEFORE = "before"
    AFTER = "after"
    SINCE = "since"
    UNTIL = "until"

    def of(self, reading: TimeReading) -> TimeReading:
        since, until = {
            Bound.BEFORE: (BEGINNING, reading.since - 1),
            Bound.AFTER: (reading.until + 1, END),
            Bound.SINCE: (reading.since, END),
            Bound.UNTIL: (BEGINNING, reading.until),
        }[self]
        return TimeReading(since, until, TimeKind.RANGE)


_BOUNDS = {
    "on or before|no later than|until|till?|up (?:to|until)": Bound.UNTIL,
    "on or after|no earlier than|since|from|starting(?: from)?": Bound.SINCE,
    "before|earlier than|prior to|older than": Bound.BEFORE,
    "after|(?:later|newer|younger|more recent(?:ly)?) than": Bound.AFTER,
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


def bound_of(words: str, moment: str) -> tuple[Bound | None, str]:
    """What `in` or one of `BOUND_WORDS` says of a moment, and the moment to use. None is for a range with two ends."""
    plain = plainly_spelled(moment)
    is_length = length_in(plain) is not None
    age = f"{moment} ago" if is_length else moment if re.search(rf" {AGO}\.?$", plain) else None
    if words in ("in", "within") or (words == "over" and re.match(_UP_TO_NOW, plain)):
        return (Bound.SINCE, age) if age and (is_length or words == "within") else (None, moment)
    if words == "from":
        return _from(moment, plain)
    if bound := next((bound for pattern, bound in _BOUNDS.items() if re.fullmatch(pattern, words)), None):
        if (is_length and words in ("after", "until", "till", "later than")) or (age and words == "up to"):
            raise _either_side(words, moment, age)
        return bound, age or moment
    of_date, of_age = next(bounds for pattern, bounds in _COMPARISONS.items() if re.fullmatch(pattern, words))
    if age and of_age:
        return of_age, age
    if age or re.match(_UP_TO_NOW, plain):
        raise _either_side(words, moment, age)
    if of_age and not re.search(r"\d{4}", plain):
        raise BadInputError(
            f"“{words} {moment}” is ambiguous. Give an age, as in “{words} 30 days ago”, or write “before” or “after”."
        )
    return of_date, moment


def _from(moment: str, plain: str) -> tuple[Bound | None, str]:
    """Pages "from yesterday" are as likely yesterday's as all since."""
    if re.search(r" (?:to|until|till?|through|-) |\.\.", plain):
        return None, moment
    start = re.sub(r"(?i) on(?:wards?)?$", "", moment)
    if start == moment and not re.search(r"\d:\d\d|\d ?[ap]\.?m|noon|midnight", plain):
        raise ambiguous(f"from {moment}", f"since {moment}", f"in {moment}")
    return Bound.SINCE, start


def _either_side(words: str, moment: str, age: str | None) -> BadInputError:
    return ambiguous(f"{words} {moment}", f"before {age or moment}", f"since {age or moment}")
