"""Redacting the pieces of a stream that is still open, which are stored before its end is known."""

import re

from revoir.model import limits
from revoir.model.http.headers import header
from revoir.model.redaction.detection.randomness import is_random
from revoir.model.redaction.known import KnownValues
from revoir.model.redaction.redactor import ContentSearch, Redactor, SlidingRedactor
from revoir.model.redaction.scope import Treatment, treatment_of, wide_codec
from revoir.model.values import Exchange

_WORD_BACKWARDS = re.compile(rb"[\w+/=.~%\\-]*")
_OPEN_FIELD = re.compile(rb"<(?:input|meta)\b[^<>]*$", re.IGNORECASE)
_HARMLESS_START = 3


class StreamRedactor:
    """Gives all that has come, except for a last word that may be the start of a secret."""

    def __init__(self, redactor: Redactor, exchange: Exchange, reading: ContentSearch, known: KnownValues) -> None:
        """The exchange's body is the first piece."""
        assert exchange.body
        start, content_type = exchange.body.read(), header(exchange.headers, "content-type")
        self._treatment = treatment_of(content_type, exchange.kind, exchange.request.url, start)
        self._is_wide = self._treatment is Treatment.TEXT and wide_codec(start, content_type) is not None
        reading.keeps_length |= self._treatment is Treatment.BINARY
        self._reading, self._known = reading, known
        self._window = SlidingRedactor(redactor, reading)
        self._tail = b""

    @property
    def has_redacted(self) -> bool:
        return bool(self._reading.findings)

    def feed(self, piece: bytes) -> bytes:
        if self._treatment is Treatment.LEFT_ALONE:
            return piece
        if self._is_wide:  # No page streams UTF-16 or UTF-32. It is stored when it is whole.
            return b""
        self._tail = (self._tail + piece)[-limits.SECRET_BYTES :]
        return self._window.feed(piece, self._doubtful_end())

    def _doubtful_end(self) -> int:
        word, field = _WORD_BACKWARDS.match(self._tail[::-1]), _OPEN_FIELD.search(self._tail)
        assert word
        lengths = [len(field[0]) if field else 0, word.end() if is_random(word[0][::-1].decode(), 5) else 0]
        for value in (value.encode(errors="replace") for value in self._known.values()):
            start = self._tail.rfind(value[:_HARMLESS_START])
            if start >= 0 and value.startswith(self._tail[start:]):
                lengths.append(len(self._tail) - start)
        return max(lengths)
