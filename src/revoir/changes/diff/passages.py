"""A difference cut for reading: each change with a little around it, and the long unchanged stretches between."""

from dataclasses import dataclass

from revoir.changes.diff.words import Piece

_CONTEXT_CHARACTERS = 160
_CONTEXT_LINES = 2
_WORTH_COLLAPSING = 80


@dataclass(frozen=True, slots=True)
class Passage:
    is_collapsed: bool
    pieces: list[Piece]


def passages(pieces: list[Piece]) -> list[Passage]:
    """Together they hold all the text of the pieces, in order."""
    found = [Passage(False, [])]
    for index, piece in enumerate(pieces):
        text = piece.text
        if piece.change == "same":
            start = _context(text) if index else 0
            end = len(text) - (_context(text[::-1], backwards=True) if index < len(pieces) - 1 else 0)
            if end - start >= _WORTH_COLLAPSING:
                found[-1].pieces.extend(_same(text[:start]))
                found += [Passage(True, _same(text[start:end])), Passage(False, _same(text[end:]))]
                continue
        found[-1].pieces.append(piece)
    return [passage for passage in found if passage.pieces]


def _same(text: str) -> list[Piece]:
    return [Piece("same", text)] if text else []


def _context(text: str, backwards: bool = False) -> int:
    """How much of the text's start to show: up to the end of a line if one is near, else of a word."""
    near = text[:_CONTEXT_CHARACTERS]
    if ends := [index for index, character in enumerate(near) if character == "\n"][:_CONTEXT_LINES]:
        return ends[-1] + (not backwards)
    space = near.rfind(" ", _CONTEXT_CHARACTERS // 2)
    return len(near) if space < 0 else space + (not backwards)
