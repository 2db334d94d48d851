"""Which of the lines that a page dropped a visit keeps.

Clocks, counters and prices change all day without saying anything new, so a line is judged by its shape: its text
without the words that hold a digit.
"""

import re
from collections import Counter
from collections.abc import Iterable

from revoir.model import limits

_WORD_WITH_DIGIT = re.compile(r"(?a)\b[A-Za-z_]*+\d\w*+|(?u:\d)")
_NOT_LETTER = re.compile(r"\W+")

_LINES_OF_A_SHAPE = 30
_LETTERS_OF_A_POST = 4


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
        shape = _NOT_LETTER.sub("", _WORD_WITH_DIGIT.sub("", line))
        # The rows of a list may differ only in their numbers, as a clock does; but they leave by scrolling.
        if not (scrolled and len(shape) >= _LETTERS_OF_A_POST):
            if self._shapes[hash(shape)] >= _LINES_OF_A_SHAPE:
                return False
            self._shapes[hash(shape)] += 1
        self._lines.add(hash(line))
        self._characters += len(line)
        return True
