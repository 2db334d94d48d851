"""Telling whether two texts differ only in what was redacted."""

import re

from revoir.model import limits
from revoir.model.redaction.stand_ins import REDACTED, without_claims

# Where a body must keep its length, a stand-in is cut short or padded with hyphens.
_ANY_STAND_IN = re.compile(rf"{REDACTED}(?:-password|-[0-9a-f]{{1,16}})?-*")


def are_alike(one: str, other: str) -> bool:
    one, other = without_claims(one), without_claims(other)
    return one == other or _could_come_from(one, other) or _could_come_from(other, one)


def _could_come_from(redacted: str, original: str) -> bool:
    first, *rest = _ANY_STAND_IN.split(redacted)
    if not (rest and original.startswith(first) and original.endswith(rest[-1])):
        return False
    position, end = len(first), len(original) - len(rest[-1])
    for kept in rest[:-1]:
        start = original.find(kept, position + 1, min(end, position + limits.SECRET_BYTES + len(kept)))
        if start < 0:
            return False
        position = start + len(kept)
    return 0 < end - position <= limits.SECRET_BYTES
