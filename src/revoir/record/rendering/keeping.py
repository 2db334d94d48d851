"""What a visit keeps of a page that goes on changing, and how often it looks. Functions on values, free of I/O.

Clocks, counters and prices change all day without saying anything new, so a passage is judged by its shape: its text
without the words that hold a digit.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from revoir.model import limits

_WORD_WITH_DIGIT = re.compile(r"(?a)\b[A-Za-z_]*+\d\w*+|(?u:\d)")
_NOT_LETTER = re.compile(r"[^\w\n]+")

SUBSTANTIAL_LETTERS = 200
FEWEST_LETTERS = 30  # Less than this is a placeholder, such as "Loading, please wait".
_COPIES_AT_EACH_THRESHOLD = 20
_LINES_OF_A_SHAPE = 30
_LETTERS_OF_A_POST = 4

Passages = Mapping[int, int]
"""The number of letters in each passage, by the hash of its shape."""


def _shapes(text: str) -> list[str]:
    return _NOT_LETTER.sub("", _WORD_WITH_DIGIT.sub("", text)).split("\n")


def passages(text: str) -> Passages:
    return {hash(shape): len(shape) for shape in _shapes(text) if shape}


@dataclass(frozen=True, slots=True)
class History:
    """The passages of a visit's latest rendering, and of the `copies` kept before it."""

    latest: Passages = field(default_factory=dict)
    kept: frozenset[int] = frozenset()
    copies: int = 0


def advance(history: History, new: Passages) -> tuple[History, bool]:
    """The history after a new rendering, and whether the previous one stays.

    It stays if it holds substantial text, or half of all its text, that is in neither the new one nor a kept one.
    The bar rises as copies gather, so that a page with endless new text cannot fill the archive.
    """
    lost = sum(size for shape, size in history.latest.items() if shape not in new and shape not in history.kept)
    bar = max(FEWEST_LETTERS, min(SUBSTANTIAL_LETTERS, sum(history.latest.values()) // 2))
    if lost < bar << (history.copies // _COPIES_AT_EACH_THRESHOLD) or history.copies >= limits.RENDERINGS_PER_VISIT - 1:
        return History(new, history.kept, history.copies), False
    return History(new, history.kept.union(history.latest), history.copies + 1), True


class DroppedLines:
    """Lets each line of a visit's dropped text through once, and only the first few of a clock or a ticker."""

    def __init__(self) -> None:
        self._lines: set[int] = set()
        self._shapes: Counter[int] = Counter()
        self._characters = 0

    def admit(self, lines: Iterable[tuple[str, bool]]) -> list[str]:
        """Each line comes with whether it left while the page was being scrolled."""
        return [line for line, scrolled in lines if self._admits(line, scrolled)]

    def _admits(self, line: str, scrolled: bool) -> bool:
        is_full = len(self._lines) >= limits.DROPPED_LINES_PER_VISIT
        if is_full or hash(line) in self._lines or self._characters + len(line) > limits.DROPPED_CHARACTERS_PER_VISIT:
            return False
        shape = "".join(_shapes(line))
        # The rows of a list may differ only in their numbers, as a clock does; but they leave by scrolling.
        if not (scrolled and len(shape) >= _LETTERS_OF_A_POST):
            if self._shapes[hash(shape)] >= _LINES_OF_A_SHAPE:
                return False
            self._shapes[hash(shape)] += 1
        self._lines.add(hash(line))
        self._characters += len(line)
        return True


SHORTEST_PAUSE = 1.0
LONGEST_PAUSE = 60.0
_PAUSE_PER_COST = 20


def pause_before_rendering(unprompted: int, cost: float) -> float:
    """Seconds from a change to its rendering, after so many in a row that the user did not prompt."""
    return max(min(SHORTEST_PAUSE * 2 ** min(unprompted, 10), LONGEST_PAUSE), cost * _PAUSE_PER_COST)
