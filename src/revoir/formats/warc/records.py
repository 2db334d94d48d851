"""The records of a WARC or ARC file, plain or gzipped in any number of members.

A record is given only once it is known to be whole: all its bytes came, and what follows is a record or the end.
Anything else raises BadInputError, after the records before it. (warcio gives a cut record as if it were whole.)
"""

import gzip
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, by_name, header
from revoir.model.text import counted
from revoir.model.values import GAP_FIELD

_PIECE_BYTES = 256 * limits.KIB
_WARC_START = re.compile(rb"WARC/[01]\.\d+\s*")
# Version 1 ends in type and length; version 2 has five more fields between them. URLs and types may hold spaces.
_ARC_START = re.compile(rb"([a-zA-Z][\w+.-]*:.*?) \S++ (\d{8,17}) ([^\s;]*+).* (\d{1,18})\s*")
_HELD_RECORDS = 100
_HELD_BYTES = 32 * limits.MIB
_ANSWERS = ("response", "revisit", "resource")


@dataclass(frozen=True)
class WarcRecord:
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


Pair = tuple[WarcRecord | None, WarcRecord]


@dataclass(eq=False, slots=True)
class _Held:
    record: WarcRecord
    position: int
    id: str
    links: set[str]
    url: str

    def is_linked_to(self, other: "_Held") -> bool:
        return self.id in other.links or other.id in self.links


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


def records(file: IO[bytes]) -> Iterator[WarcRecord]:
    count = 0
    try:
        for record in _Reader(file).records():
            yield record
            count += 1
    except EOFError:
        raise BadInputError(f"it is cut short after {counted(count, 'whole record')}.") from None
    except (_DamageError, gzip.BadGzipFile, zlib.error) as error:
        raise BadInputError(f"it is corrupt after {counted(count, 'whole record')}: {error}.") from None


def pairs(records: Iterable[WarcRecord]) -> Iterator[Pair]:
    """Each response, with its request if it has one. Either may come first, and others may lie between them.

    Damage is raised after all that came before it.
    """
    window = _Window()
    try:
        for position, record in enumerate(records):
            window.add(record, position)
            while window.is_full:
                yield window.take()
    except BadInputError:
        yield from window.rest()
        raise
    yield from window.rest()


class _Reader:
    def __init__(self, file: IO[bytes]) -> None:
        is_gzipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        self._file = file
        self._stream = gzip.GzipFile(fileobj=file, mode="rb") if is_gzipped else file
        self._is_arc = False
        self._expanded = 0

    def records(self) -> Iterator[WarcRecord]:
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

    def _record(self, start: bytes) -> WarcRecord:
        if not start.endswith(b"\n"):
            raise EOFError
        if not self._is_start(start):
            raise _DamageError("it does not begin as WARC 0.17 to 1.1 or ARC does")
        fields = _arc_fields(start) if self._is_arc else self._warc_fields()
        if not re.fullmatch(r"[0-9]{1,18}", length := header(fields, "content-length") or ""):
            raise _DamageError("a record has no length")
        return WarcRecord(fields, self._block(int(length)), self._stream is not self._file)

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


class _Window:
    def __init__(self) -> None:
        self._answers: deque[_Held] = deque()
        self._requests: deque[_Held] = deque()
        self._answer_bytes = self._request_bytes = 0

    def add(self, record: WarcRecord, position: int) -> None:
        links = {value.strip("<>") for name, value in record.fields if name.lower() == "warc-concurrent-to"}
        held = _Held(record, position, record.field("warc-record-id"), links, record.field("warc-target-uri"))
        if record.type in _ANSWERS or (record.type == "metadata" and record.field(GAP_FIELD.lower())):
            self._answers.append(held)
            self._answer_bytes += record.block.size
        elif record.type == "request":
            self._requests.append(held)
            self._request_bytes += record.block.bytes_in_memory
            while len(self._requests) > 2 * _HELD_RECORDS or self._request_bytes > _HELD_BYTES:
                self._drop(self._requests[0])

    def _drop(self, request: _Held) -> None:
        self._requests.remove(request)
        self._request_bytes -= request.record.block.bytes_in_memory

    @property
    def is_full(self) -> bool:
        # The latest answer always stays, since its request may be next.
        return len(self._answers) > (1 if self._answer_bytes > _HELD_BYTES else _HELD_RECORDS)

    def rest(self) -> Iterator[Pair]:
        while self._answers:
            yield self.take()

    def take(self) -> Pair:
        answer = self._answers.popleft()
        self._answer_bytes -= answer.record.block.size
        if request := self._request_of(answer):
            self._drop(request)
        return request.record if request else None, answer.record

    def _request_of(self, answer: _Held) -> _Held | None:
        alike = [request for request in self._requests if request.url == answer.url]
        if linked := next(filter(answer.is_linked_to, alike), None):
            return linked
        date = answer.record.field("warc-date")
        near = (
            one for one in alike if abs(one.position - answer.position) == 1 or one.record.field("warc-date") == date
        )
        rivals = [other for other in self._answers if other.url == answer.url]
        free = (one for one in near if not any(map(one.is_linked_to, rivals)))
        return min(free, key=lambda one: one.record.field("warc-date") != date, default=None)


def _text(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1")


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
