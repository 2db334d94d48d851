"""A way of writing a figure is a pattern, with the function that reads its matches as terms."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import regex

from revoir.consistency.matching.reading.terms import Term

Found: TypeAlias = "regex.Match[str]"
_Read = Callable[[Found], Iterable[Term]]
TAKEN = "\0"  # Stands for each character that an earlier pattern has read.


class Notation(NamedTuple):
    pattern: "regex.Pattern[str]"
    read: _Read


def written_as(*patterns: str) -> Callable[[_Read], list[Notation]]:
    """Turns a function into its forms, which are tried in this order and ignore case."""
    return lambda read: [Notation(regex.compile(pattern, regex.IGNORECASE), read) for pattern in patterns]
