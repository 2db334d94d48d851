"""The records of a WARC or ARC file, plain or gzipped in any number of members.

A record is given only once it is known to be whole: all its bytes came, and what follows is a record or the end.
Anything else raises BadInputError, after the records before it. (warcio gives a cut record as if it were whole.)
"""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, by_name, header
from revoir.model.text import counted

_PIECE_BYTES = 256 * limits.KIB
_WARC_START = re.compile(rb"WARC/[01]\.\d+\s*")
# Version 1 ends in type and length; version 2 has five more fields between them. URLs and types may hold spaces.
_ARC_START = re.compile(rb"([a-zA-Z][\w+.-]*:.*?) \S++ (\d{8,17}) ([^\s;]*+).* (\d{1,18})\s*")


@dataclass(frozen=True)
class Record:
    """ARC records are given the fields that they would have in a WARC."""

    fields: Headers
    block: Body
    was_gzipped: bool  # Then a checksum vouches for it.

    @cached_property
    def _by_name(self) -> Mapping[str, str]:
        return by_name(self.fields)

    def field(self, name: str) -> str:
        return self._by_name.get(name, "").removeprefix("<").removesuffix(">")

    @cached_property
    def type(self) -> str:
        return self.field("warc-type").lower()


class _DamageError(Exception):
    pass


def parse_fields(lines: list[bytes]) -> Headers:
    """Of a record or an HTTP message, with folded lines joined."""
    fields: list[tuple[str, str]] = []
    for line in map(_text, lines):
        name, colon, value = line.partition(":")
        if line.startswith((" ", "\t")) and fields:
            fields[-1] = (fields[-1][0], f"{fields[-1][1]} {line.strip()}".strip())
        elif colon and name.strip():
            fields.append((name.strip(), value.strip()))
    return tuple(fields)


def _text(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1")


def records(file: IO[bytes]) -> Iterator[Record]:
    count = 0
    try:
        for record in _Reader(file).records():
            yield record
            count += 1
    except EOFError:
        raise BadInputError(f"it is cut short after {counted(count, 'whole record')}.") from None
    except (_DamageError, gzip.BadGzipFile, zlib.error) as error:
        raise BadInputError(f"it is corrupt after {counted(count, 'whole record')}: {error}.") from None


class _Reader:
    def __init__(self, file: IO[bytes]) -> None:
        is_gzipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        self._file = file
        self._stream = gzip.GzipFile(fileobj=file, mode="rb") if is_gzipped else file
        self._is_arc = False
        self._expanded = 0

    def records(self) -> Iterator[Record]:
        line = self._next_start()
        self._is_arc = line.startswith(b"filedesc:")
        while line:
            record = self._record(line)
            try:
                line = self._next_start()
            except (EOFError, gzip.BadGzipFile) as error:
                # A failed checksum speaks of this record; a cut or a bad start, of the next.
                if isinstance(error, EOFError) or str(error).startswith("Not a gzipped"):
                    yield record
                raise
            if line.endswith(b"\n") and not self._is_start(line):
                raise _DamageError("a record does not end where its length says")
            yield record

    def _is_start(self, line: bytes) -> bool:
        return bool((_ARC_START if self._is_arc else _WARC_START).fullmatch(line))

    def _next_start(self) -> bytes:
        while (line := self._line().removeprefix(b"\xef\xbb\xbf")) and not line.strip(b"\r\n\t \0"):
            pass
        return line

    def _line(self) -> bytes:
        line = self._counted(self._stream.readline(limits.HEADER_BYTES))
        if len(line) == limits.HEADER_BYTES:
            raise _DamageError(f"a line is over the limit of {limits.HEADER_BYTES // limits.KIB} KiB")
        return line

    def _record(self, start: bytes) -> Record:
        if not start.endswith(b"\n"):
            raise EOFError
        if not self._is_start(start):
            raise _DamageError("it does not begin as WARC 0.17 to 1.1 or ARC does")
        fields = _arc_fields(start) if self._is_arc else self._warc_fields()
        if not re.fullmatch(r"[0-9]{1,18}", length := header(fields, "content-length") or ""):
            raise _DamageError("a record has no length")
        return Record(fields, self._block(int(length)), self._stream is not self._file)

    def _warc_fields(self) -> Headers:
        lines, size = [], 0
        while (line := self._line()).strip(b"\r\n"):
            lines.append(line)
            if (size := size + len(line)) > limits.HEADER_BYTES:
                raise _DamageError(f"a record's fields are over the limit of {limits.HEADER_BYTES // limits.KIB} KiB")
        if not line.endswith(b"\n"):
            raise EOFError
        return parse_fields(lines)

    def _block(self, length: int) -> Body:
        block = Body()
        while block.size < length:
            if not (piece := self._counted(self._stream.read(min(_PIECE_BYTES, length - block.size)))):
                raise EOFError
            block.write(piece)
        return block

    def _counted(self, data: bytes) -> bytes:
        self._expanded += len(data)
        is_large = self._expanded > limits.ZIP_EXPANDED_BYTES
        if is_large and self._expanded > self._file.tell() * limits.DECOMPRESSION_RATIO:
            raise LimitError(f"it expands to more than {limits.DECOMPRESSION_RATIO} times its size.")
        return data


def _arc_fields(line: bytes) -> Headers:
    found = _ARC_START.fullmatch(line)
    assert found
    url, date, content_type, length = map(_text, found.groups())
    return (
        ("WARC-Type", "response"),
        ("WARC-Target-URI", url),
        ("WARC-Date", date),
        ("Content-Type", content_type),
        ("Content-Length", length),
    )
