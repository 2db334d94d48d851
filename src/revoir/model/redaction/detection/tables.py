"""Secrets in a column whose heading names a credential: in a CSV or TSV file, or in a page's table."""

import re
from collections.abc import Iterator

from revoir.model import limits
from revoir.model.redaction.detection import names
from revoir.model.redaction.detection.findings import SecretKind, SecretSpan

_HEADING_BYTES = 4 * limits.KIB
_CELL_BYTES = limits.MIB
_HEADING = rb'(?:"[^"<\r\n]{0,80}+"|[^",;\t<{\r\n]{0,80}+)'
# A browser shows a text file in a `pre`.
_HEADINGS = re.compile(
    rb"(?:\xef\xbb\xbf|<.{0,1000}?<pre\b[^<>]*+>)?(?:[\r\n]|(?:sep=|# )[^\n]*+\n)*+(?!sep=|# )"
    rb"(?P<row>%b(?P<separator>[,;\t])%b(?:(?P=separator)%b)*+)(?=[\r\n])" % (_HEADING, _HEADING, _HEADING),
    re.DOTALL,
)
_QUOTED = re.compile(rb'"((?:[^"]++|"")*+)"?')
_BARE = {mark: re.compile(rb"((?:[^%b\r\n<]++|<(?!/pre>))*+)" % mark) for mark in (b",", b";", b"\t")}

_ROW = re.compile(rb"<tr\b|</table", re.IGNORECASE)
_CELL = re.compile(rb"<t([dh])\b[^<>]*+>", re.IGNORECASE)
_ONE_WORD = re.compile(rb"(?:\s*+<[^<>]*+>)*+\s*+([^\s<>]++)\s*+(?:<|$)")


class DelimitedText:
    """Reads a CSV or TSV file as it comes. In any other content it finds nothing, and stops at the first line."""

    def __init__(self) -> None:
        self._is_table: bool | None = None
        self._secret_columns: dict[int, str] = {}
        self._separator = b""
        self._column = 0
        self._rest = b""

    @property
    def unread(self) -> int:
        """How many of the last bytes are a cell that may go on."""
        return len(self._rest) if self._is_table else 0

    def feed(self, piece: bytes, *, may_go_on: bool = False) -> Iterator[SecretSpan]:
        """Places count from the start of this piece, so a cell that began before it has a negative one."""
        if self._is_table is False:
            return
        data, offset = self._rest + piece, len(self._rest)
        position = 0 if self._is_table else self._read_headings(data)
        while self._is_table and position < len(data):
            cell = _QUOTED.match(data, position) or _BARE[self._separator].match(data, position)
            assert cell
            if may_go_on and cell.end() == len(data) and len(cell[0]) < _CELL_BYTES:
                break
            if name := self._secret_columns.get(self._column):
                value = cell[1].decode(errors="replace").strip()
                if kind := names.secret_in_column(name, value):
                    yield SecretSpan(cell.start(1) - offset, cell.end(1) - offset, kind, value, name)
            position, after = cell.end() + 1, data[cell.end() : cell.end() + 1]
            self._column = 0 if after in b"\r\n" else self._column + (after == self._separator)
            self._is_table = not data.startswith(b"</pre>", cell.end())
        self._rest = b"" if self._is_table is False else data[position:]

    def _read_headings(self, data: bytes) -> int:
        if not (found := _HEADINGS.match(data, 0, _HEADING_BYTES)):
            self._is_table = None if len(data) < _HEADING_BYTES else False
            return 0
        self._separator = found["separator"]
        cells = re.findall(rb"(%b)%b" % (_HEADING, self._separator), found["row"] + self._separator)
        headings = (cell.decode(errors="replace").strip('" ') for cell in cells)
        self._secret_columns = {number: name for number, name in enumerate(headings) if names.heads_secrets(name)}
        is_sentence = self._separator + b" " in found["row"] and any(b" " in cell.strip() for cell in cells)
        self._is_table = bool(self._secret_columns) and not is_sentence
        return found.end() + 1


def under_heading(data: bytes, name: str, heading_end: int, end: int) -> Iterator[SecretSpan]:
    """For a table in HTML. Only a row of nothing but headings names columns."""
    start = data.rfind(b"<tr", max(0, heading_end - _HEADING_BYTES), heading_end)
    if start < 0 or not names.heads_secrets(name):
        return
    column = len(_CELL.findall(data, start, heading_end)) - 1
    for row_end in _ROW.finditer(data, heading_end, end):
        cells = list(_CELL.finditer(data, start, row_end.start()))
        is_headings = all(cell[1] in b"hH" for cell in cells)
        if is_headings != (start < heading_end):
            return
        if not is_headings and 0 <= column < len(cells):
            cell_end = cells[column + 1].start() if column + 1 < len(cells) else row_end.start()
            if word := _ONE_WORD.match(data, cells[column].end(), cell_end):
                value = word[1].decode(errors="replace")
                if (kind := names.secret_under_key(name, value)) and kind is not SecretKind.CSRF:
                    yield SecretSpan(*word.span(1), kind, value, name)
        if row_end[0].startswith(b"</"):
            return
        start = row_end.start()
