"""What matching says of one dependent item."""

import enum
import re
from collections.abc import Iterable
from dataclasses import dataclass

from revoir.consistency.wrappers import PageItem

_IN_A_CODE = re.compile("[A-Za-z][A-Za-z0-9]")
Marked = tuple[tuple[str, bool], ...]  # A text in pieces, each with whether it is marked.


class State(enum.StrEnum):
    PRESENT = "present"
    VARIANT = "variant"
    DIFFERS = "differs"
    MISSING = "missing"
    ACCEPTED = "accepted"  # Missing or differing, and one of the rule's exceptions.


@dataclass(frozen=True, slots=True)
class MarkedTexts:
    dependent: Marked
    referenced: Marked

    def lines(self) -> tuple[str, str]:
        """Both texts, with the marked pieces in double brackets."""
        return _bracketed(self.dependent), _bracketed(self.referenced)


@dataclass(frozen=True, slots=True)
class ItemMatch:
    item: PageItem
    state: State
    other: PageItem | None = None
    spelling: str | None = None  # The referenced side's text, for a variant or an item that differs.
    difference: MarkedTexts | None = None
    is_declared: bool = False  # A variant because the user says so.
    parts: tuple["ItemMatch", ...] = ()  # Of an item that is a whole list: its entries.

    @property
    def is_fault(self) -> bool:
        return self.state in (State.MISSING, State.DIFFERS)

    @property
    def faults(self) -> list["ItemMatch"]:
        return [match for match in self.parts or [self] if match.is_fault] if self.is_fault else []


def of_whole_list(item: PageItem, parts: Iterable[ItemMatch]) -> ItemMatch:
    """It has the worst state of its entries."""
    parts = tuple(parts)
    worst_first = (State.MISSING, State.DIFFERS, State.ACCEPTED, State.VARIANT, State.PRESENT)
    state = min((part.state for part in parts), key=worst_first.index)
    other = next((part.other for part in parts if part.other), None)
    spelling = " ".join(part.spelling or part.item.text for part in parts) if state is State.VARIANT else None
    return ItemMatch(item, state, other, spelling, parts=parts)


def marked(text: str, spans: Iterable[tuple[int, int]]) -> Marked:
    """Spans with only a space between them become one mark."""
    text = text.replace("\n", " ")
    edges = [0]
    for start, end in sorted(spans):
        while start and _IN_A_CODE.fullmatch(text, start - 1, start + 1):  # Of A4, and not only its 4
            start -= 1
        if len(edges) > 1 and not text[edges[-1] : start].strip():
            edges[-1] = max(edges[-1], end)
        else:
            edges += [start, end]
    pieces = zip(edges, [*edges[1:], len(text)], strict=True)
    return tuple((text[start:end], index % 2 == 1) for index, (start, end) in enumerate(pieces) if start < end)


def _bracketed(text: Marked) -> str:
    return "".join(f"[[{piece}]]" if is_marked else piece for piece, is_marked in text)
