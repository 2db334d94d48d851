"""The test on character N-grams.

One set is contained in another at tolerance p when |dep - ref| <= floor(p * |dep|), in exact arithmetic.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Set
from fractions import Fraction

from revoir.model.errors import BadInputError

N = 5
TOLERANCE = Fraction(15, 100)

_NUMBER = re.compile(r"(\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(e-?\d{1,2})? ?(%?)", re.IGNORECASE)


def parse_tolerance(text: str) -> Fraction:
    if (found := _NUMBER.fullmatch(text.strip())) is not None:
        p = Fraction(found[1] + (found[2] or "")) / (100 if found[3] else 1)
        if p <= 1:
            return p
    raise BadInputError(f"{text!r} is not a tolerance. Give a number from 0 to 1, such as 0.15, or 15%.")


def allowed_misses(size: int, p: Fraction | float) -> int:
    # A float stands for the decimal that was written: in binary, 0.29 * 100 is below 29.
    return math.floor((p if isinstance(p, Fraction) else Fraction(str(p))) * size)


def is_contained(dependent: Set[object], referenced: Set[object], p: Fraction | float = TOLERANCE) -> bool:
    return len(dependent - referenced) <= allowed_misses(len(dependent), p)


def miss_ratio(dependent: Set[object], referenced: Set[object]) -> float:
    return len(dependent - referenced) / len(dependent) if dependent else 0.0


def folded(text: str) -> str:
    """Without differences of case, width and white space."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def grams(blocks: Iterable[str], n: int = N) -> set[str]:
    """No gram crosses from one block to the next, so their order does not count. A short block is its own gram."""
    found: set[str] = set()
    for text in map(folded, blocks):
        if text:
            found.update(text[start : start + n] for start in range(max(1, len(text) - n + 1)))
    return found
