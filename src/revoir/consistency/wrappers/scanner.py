"""Reading a wrapper's text: its strings, regular expressions and selectors, and errors that point into it."""

import re
import unicodedata

from revoir.consistency.wrappers.selectors import OPAQUE
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.text import printable

_SPACE = re.compile(r"\s*")
_SELECTOR_TOKEN = re.compile(rf"{OPAQUE}|\|\||.", re.S)
# In CSS a lone pipe is always followed at once by a name or a star, so any other one ends the selector.
_PIPE = re.compile(r"\|(?![\w*\\-])|\|[a-z]+\(")
_CLOSERS = {"(": ")", "[": "]"}
_SHOWN = 60


class WrapperSyntaxError(BadInputError):
    def __init__(self, text: str, index: int, cause: str) -> None:
        self.column = index + 1
        before = ("…" if index > _SHOWN else "") + printable(text[max(0, index - _SHOWN) : index])
        after = printable(text[index : index + _SHOWN])
        pointer = " " * sum(map(_width, before)) + "^"
        super().__init__(f"the wrapper is wrong at column {self.column}: {cause}\n  {before}{after}\n  {pointer}")


def _width(character: str) -> int:
    return 0 if unicodedata.combining(character) else 1 + (unicodedata.east_asian_width(character) in ("W", "F"))


def quoted(text: str) -> str:
    """The text as a wrapper's string."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


class Scanner:
    """`index` is always at the start of a token, or at the end."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.index = 0
        self._move_to(0)

    def _move_to(self, index: int) -> None:
        space = _SPACE.match(self.text, index)
        self.index = space.end() if space else index

    def error(self, cause: str, index: int | None = None) -> WrapperSyntaxError:
        return WrapperSyntaxError(self.text, self.index if index is None else index, cause)

    def sees(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.S).match(self.text, self.index)

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := self.sees(pattern):
            self._move_to(found.end())
        return found

    def need(self, pattern: str, cause: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise self.error(cause)

    def string(self) -> str:
        found = self.need(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "this quote is never closed.")
        return re.sub(r"""\\(["'\\])""", r"\1", found[0][1:-1])

    def selector(self) -> str:
        """Up to the first punctuation that CSS cannot have there."""
        start, end = self.index, len(self.text)
        opened: list[int] = []
        for token in _SELECTOR_TOKEN.finditer(self.text, start):
            mark, index = token[0], token.start()
            if not opened and (mark in ("{", "}", ";", ")") or (mark == "|" and _PIPE.match(self.text, index))):
                end = index
                break
            self._follow_brackets(mark, index, opened)
        if opened:
            raise self.error(f"this {self.text[opened[-1]]} is never closed.", opened[-1])
        self._move_to(end)
        return self.text[start:end].rstrip()

    def _follow_brackets(self, mark: str, index: int, opened: list[int]) -> None:
        if mark in ('"', "'"):
            raise self.error("this quote is never closed.", index)
        if mark in _CLOSERS:
            opened.append(index)
            if len(opened) > limits.WRAPPER_DEPTH:
                raise self.error(f"brackets are nested more than {limits.WRAPPER_DEPTH} deep.", index)
        elif mark in _CLOSERS.values() and (not opened or _CLOSERS[self.text[opened.pop()]] != mark):
            raise self.error(f"this {mark} closes nothing.", index)
