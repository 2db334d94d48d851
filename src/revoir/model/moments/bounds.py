"""The words that open a range at one end, in a range or a filter: `since`, `older than`, `more than`, `<`."""

import re
from enum import StrEnum

from revoir.model.durations import length_in
from revoir.model.moments.instants import BEGINNING, END
from revoir.model.moments.readings import Kind, Reading, ambiguous
from revoir.model.numerals import plainly_spelled

AGO = "(?:ago|back|old)"
_UP_TO_NOW = r"last (?:\d|half|hour|day|minute)|the (?:last|past|weekend)|past "


class Bound(StrEnum):
    """The one end of an open range. `since` and `until` include the period that they name."""

    BEFORE = "before"
    AFTER = "after"
    SINCE = "since"
    UNTIL = "until"

    def of(self, reading: Reading) -> Reading:
        since, until = {
            Bound.BEFORE: (BEGINNING, reading.since - 1),
            Bound.AFTER: (reading.until + 1, END),
            Bound.SINCE: (reading.since, END),
            Bound.UNTIL: (BEGINNING, reading.until),
        }[self]
        return Reading(since, until, Kind.RANGE)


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


def bound_of(words: str, moment: str) -> tuple[Bound | None, str]:
    """What `in` or one of `BOUND_WORDS` says of a moment, and the moment to use. None is for a range with two ends."""
    plain = plainly_spelled(moment)
    is_length, has_year = length_in(plain) is not None, re.search(r"\d{4}", plain)
    age = f"{moment} ago" if is_length else moment if re.search(f" {AGO}$", plain) else None
    is_recent = re.match(_UP_TO_NOW, plain)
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
