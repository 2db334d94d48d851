"""Walking a JSON document while holding only one of its values.

Unlike ijson, it reads what real HAR files hold: lone surrogates, raw control characters and bytes that are not UTF-8.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError

_SPACE = re.compile(r"[ \t\r\n]*")
_LOOK_AHEAD = 16  # Longer than any literal or escape that the end of a block could split.
_CUT = "it is cut short: the JSON does not end."


class JsonStream:
    """At each step of `members` or `elements`, the caller reads or walks exactly one value."""

    def __init__(self, file: IO[bytes], block_bytes: int = limits.MIB, encoding: str = "utf-8-sig") -> None:
        self._file = file
        self._block_bytes = block_bytes
        self._decoder = codecs.getincrementaldecoder(encoding)("surrogateescape" if "8" in encoding else "replace")
        self._text = ""
        self._at = 0
        self._line = 1

    def members(self) -> Iterator[str]:
        for _ in self._steps("{", "}"):
            name = self.value()
            self._take(":")
            yield str(name)

    def elements(self) -> Iterator[None]:
        return self._steps("[", "]")

    def value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = json.JSONDecoder(strict=False).raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) - _LOOK_AHEAD and not error.msg.startswith("Unterminated string"):
                    raise self._corrupt(error.pos) from None
                if not self._read_more():
                    raise BadInputError(_CUT) from None
            except (RecursionError, ValueError):
                raise LimitError("its JSON is nested too deeply, or has a number that is too long.") from None
            else:
                may_go_on = isinstance(value, int | float) and end > len(self._text) - _LOOK_AHEAD
                if not (may_go_on and self._read_more()):
                    self._at = end
                    return value

    def _steps(self, opening: str, closing: str) -> Iterator[None]:
        self._take(opening)
        while self._peek() != closing:
            yield
            if self._peek() != closing:
                self._take(",")
        self._take(closing)

    def _peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._at)
            assert space, "it matches nothing too"
            self._at = space.end()
            if self._at < len(self._text):
                return self._text[self._at]
            if not self._read_more():
                raise BadInputError(_CUT)

    def _take(self, character: str) -> None:
        if self._peek() != character:
            raise self._corrupt(self._at)
        self._at += 1

    def _read_more(self) -> bool:
        """Doubles what is held, so that parsing a long value again and again stays linear."""
        held = len(self._text) - self._at
        if held >= limits.IMPORTED_PART_BYTES:
            raise LimitError(f"one entry is over the limit of {limits.IMPORTED_PART_BYTES // limits.MIB} MiB.")
        data = self._file.read(max(self._block_bytes, min(held, limits.IMPORTED_PART_BYTES - held)))
        if data:
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + self._decoder.decode(data), 0
        return bool(data)

    def _corrupt(self, position: int) -> BadInputError:
        line = self._line + self._text.count("\n", 0, position)
        return BadInputError(f"it is corrupt: the JSON on line {line:,} cannot be read.")
