"""Which of the lines that a page dropped a visit keeps.

Clocks, counters and prices change all day without saying anything new, so a line is judged by its shape: its text
without the words that hold a digit.
"""

import re
from collections import Counter
from collections.abc import Iterable

from revoir.model import limits
from revoir.model.values import GAP_MARK

_WORD_WITH_DIGIT = re.compile(r"(?a)\b[A-Za-z_]*+\d\w*+|(?u:\d)")
_NOT_LETTER = re.compile(r"\W+")

_LINES_OF_A_SHAPE = 30
_LETTERS_OF_A_POST = 4

_FULL = "The limit on one visit's dropped text was reached, so later lines are not kept."
_ALIKE = f"Of lines that differ only in numbers, no more than the first {_LINES_OF_A_SHAPE} are kept."
_UNWATCHED = "The page had more text than could be watched, so some lines may be missing."


class DroppedLines:
    """Lets each line of a visit's dropped text through once, and only the first few of a clock or a ticker."""

    def __init__(self) -> None:
        self._lines: set[int] = set()
        self._shapes: Counter[int] = Counter()
        self._characters = 0
        self._gaps: list[str] = []
        self._gaps_told = 0

    def admit(self, lines: Iterable[tuple[str, bool]]) -> list[str]:
        """Each line comes with whether it left while the page was scrolled. An empty one means some were missed."""
        return [line for line, scrolled in lines if self._admits(line, scrolled)]

    def new_gaps(self) -> list[str]:
        """Each cause is given once, as a line to store with the rest."""
        untold, self._gaps_told = self._gaps[self._gaps_told :], len(self._gaps)
        return [GAP_MARK + gap for gap in untold]

    def _refuse(self, gap: str) -> bool:
        if gap not in self._gaps:
            self._gaps.append(gap)
        return False

    def _admits(self, line: str, scrolled: bool) -> bool:
        if not line:
            return self._refuse(_UNWATCHED)
        if hash(line) in self._lines:
            return False
        is_full = len(self._lines) >= limits.DROPPED_LINES_PER_VISIT
        if is_full or self._characters + len(line) > limits.DROPPED_CHARACTERS_PER_VISIT:
            return self._refuse(_FULL)
        shape = _NOT_LETTER.sub("", _WORD_WITH_DIGIT.sub("", line))
        # The rows of a list may differ only in their numbers, as a clock does; but they leave by scrolling.
        if not (scrolled and len(shape) >= _LETTERS_OF_A_POST):
            if self._shapes[hash(shape)] >= _LINES_OF_A_SHAPE:
                return self._refuse(_ALIKE)
            self._shapes[hash(shape)] += 1
        self._lines.add(hash(line))
        self._characters += len(line)
        return True
