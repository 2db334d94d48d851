"""Numbers as people type them, in sizes, durations and moments."""

import re
import unicodedata
from decimal import Decimal

from revoir.model.errors import BadInputError

_GROUPED = r"[1-9]\d{0,2}(?:[, ]\d{3}){1,5}(?:\.\d{1,9})?"
NUMBER = rf"(?:{_GROUPED}|\d{{1,18}}(?:[.,]\d{{1,9}})?|\.\d{{1,9}})(?!\d)"

_ONES = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_VALUES = {word: value for value, word in enumerate(_ONES + _TEENS, 1)} | {
    word: 10 * tens for tens, word in enumerate(_TENS, 2)
}
_IN_WORDS = rf"\b(?:({'|'.join(_TENS)})[ -]({'|'.join(_ONES)})|({'|'.join(_VALUES)}))\b"


def plainly_spelled(text: str) -> str:
    """Lower case, single spaces, one kind of dash and of apostrophe, and numbers in digits."""
    plain = unicodedata.normalize("NFKC", text).lower()
    plain = re.sub("[\u200b-\u200f\u202a-\u202e\ufeff]", "", plain)  # Invisible; they come with pasted dates.
    plain = re.sub("[‘’]", "'", re.sub("[\u2010-\u2015\u2212]", "-", " ".join(plain.split())))
    return re.sub(_IN_WORDS, lambda words: str(sum(_VALUES[word] for word in words.groups() if word)), plain)


def parse_decimal(number: str, *, is_whole: bool = False) -> Decimal:
    """What `NUMBER` matched. `1,500` is a thousand and a half only of something that `is_whole`, such as bytes."""
    if not re.fullmatch(_GROUPED, number):
        return Decimal(number.replace(",", "."))
    if not is_whole and re.fullmatch(r"\d+,\d+", number):
        raise BadInputError(f"{number!r} is ambiguous. Write {number.replace(',', '')} or {number.replace(',', '.')}.")
    return Decimal(re.sub("[, ]", "", number))
