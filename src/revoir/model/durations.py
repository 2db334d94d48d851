"""Lengths of time as people type them."""

import re
from decimal import Decimal

from revoir.model.errors import BadInputError

_MILLISECONDS = {
    "ms|milliseconds?": 1,
    "|s|secs?|seconds?": 1000,
    "m|mins?|minutes?": 60_000,
    "h|hrs?|hours?": 3_600_000,
    "d|days?": 86_400_000,
}
_PART = re.compile(r"(\d{1,9}(?:\.\d{1,9})?|an?(?= )) ?([a-z]*)(?: |$|(?<=[a-z]))")
_CLOCK = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):([0-5]\d)")


def parse_milliseconds(text: str) -> int:
    """`90` (seconds), `1.5 min`, `1 h 05 min`, `an hour` or `1:30`."""
    cleaned = " ".join(text.lower().split())
    if clock := _CLOCK.fullmatch(cleaned):
        return ((int(clock[1] or 0) * 60 + int(clock[2])) * 60 + int(clock[3])) * 1000
    total, at = Decimal(0), 0
    while part := _PART.match(cleaned, at):
        scale = next((scale for unit, scale in _MILLISECONDS.items() if re.fullmatch(unit, part[2])), None)
        if scale is None or (not part[2] and part[0] != cleaned):  # `1h30` could mean minutes or seconds.
            break
        total, at = total + Decimal(1 if part[1].isalpha() else part[1]) * scale, part.end()
    if not cleaned or at < len(cleaned):
        raise BadInputError(f"{text!r} is not a duration. Write it like 30 s, 5 min or 1 h 30 min.")
    return min(round(total), 2**62)
