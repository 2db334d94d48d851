"""The HTTP message in a record. Tools differ on whether they undo its encodings, and seldom mend the headers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from revoir.formats.warc.records import parse_fields
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.gaps import Cause, Gap, gap_from
from revoir.model.http.body import Body
from revoir.model.http.encodings import UndecodableError, codings, decoded
from revoir.model.http.headers import Headers, header

_END_OF_HEAD = re.compile(rb"\n\r*\n")
# Early servers gave no version, and some send blank lines first. Browsers take both.
_STATUS = re.compile(rb"(\s{0,8})(?:HTTP(?:/[\d.]*)?|ICY)[ \t]+(\d{1,3})\b", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\r\n]*)?\r?\n")
_CHUNK_END = re.compile(rb"\r?\n")
_LINE_BYTES = 4096
_MAGIC = {"gzip": b"\x1f\x8b", "x-gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}
_NOT_TEXT = re.compile(r"[\0-\x08\x0e-\x1a\x1c-\x1f\ufffd]")


@dataclass(frozen=True, slots=True)
class HttpMessage:
    start_line: bytes
    headers: Headers
    block: Body
    offset: int = 0

    @property
    def status(self) -> int | None:
        found = _STATUS.match(self.start_line)
        return int(found[2]) if found else None

    def payload(self) -> Iterator[bytes]:
        chunks = self.block.chunks()
        return chain([next(chunks)[self.offset :]], chunks)

    def unframed(self) -> Iterator[bytes]:
        """The payload without chunk framing, which may be absent whatever the headers say."""
        start, chunks = _peek(self.payload())
        first = _CHUNK_SIZE.match(start)
        is_framed = first is not None and (
            first.end() < len(start) if int(first[1], 16) else start.endswith(b"\r\n\r\n")
        )
        is_said = "chunked" in (header(self.headers, "transfer-encoding") or "").lower()
        return _dechunked(chunks) if is_said and is_framed else chunks


def parse_message(block: Body) -> HttpMessage:
    """Interim answers, such as 100 Continue, are passed over."""
    start, offset = next(block.chunks())[: limits.HEADER_BYTES], 0
    while True:
        offset = status.end(1) if (status := _STATUS.match(start, offset)) else offset
        end = _END_OF_HEAD.search(start, offset)
        if not end and block.size > len(start):
            raise BadInputError(f"its headers are over the limit of {limits.HEADER_BYTES // limits.KIB} KiB")
        first, *lines = start[offset : end.start() if end else None].split(b"\n")
        offset = end.end() if end else len(start)
        message = HttpMessage(first.strip(), parse_fields(lines), block, offset)
        if message.status not in (100, 102, 103) or not _STATUS.match(start, offset):
            return message


def is_response(block: Body) -> bool:
    return bool(_STATUS.match(next(block.chunks())))


def body_of(message: HttpMessage) -> tuple[Body | None, Gap | None]:
    """Without its encodings, and the reason if it is not whole."""
    body, encoding = Body(), None
    try:
        start, chunks = _peek(message.unframed())
        encoding = _encoding_in_force(header(message.headers, "content-encoding"), start)
        for piece in decoded(chunks, encoding):
            body.write(piece)
    except BadInputError as error:
        return body if body.size else None, gap_from(error)
    length = header(message.headers, "content-length") or ""
    is_measured = message.status in (200, 206) and not any(map(_alters_length, message.headers))
    if is_measured and re.fullmatch(r"[0-9]{1,18}", length) and int(length) > body.size:
        return body if body.size else None, Gap(Cause.FILE_HOLDS_PART, f"{body.size:,} of the body's {int(length):,}")
    return body, None


def _alters_length(field: tuple[str, str]) -> bool:
    """Also under the names that tools give to an encoding that they removed."""
    return field[0].lower().endswith(("content-encoding", "transfer-encoding")) and field[1].lower() != "identity"


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    start = b""
    while len(start) < _LINE_BYTES and (more := next(chunks, None)) is not None:
        start += more
    return start[:_LINE_BYTES], chain([start], chunks)


def _encoding_in_force(encoding: str | None, start: bytes) -> str | None:
    if not (names := codings(encoding)):
        return None
    if magic := _MAGIC.get(names[-1]):
        return encoding if start[: len(magic)] == magic[: len(start)] else None
    # Brotli and deflate have no signature, but what they make is never a run of clean text.
    is_text = len(start) > 16 and not _NOT_TEXT.search(start.decode(errors="replace")[:-1])
    return None if is_text else encoding


def _dechunked(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pieces, data, at = iter(chunks), b"", 0

    def take(pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        nonlocal data, at
        while not (found := pattern.match(data, at, at + _LINE_BYTES)):
            if len(data) - at >= _LINE_BYTES or (more := next(pieces, None)) is None:
                raise UndecodableError(Cause.BAD_CHUNKS)
            data, at = data[at:] + more, 0
        at = found.end()
        return found

    while left := int(take(_CHUNK_SIZE)[1], 16):
        while left:
            if at == len(data):
                if (more := next(pieces, None)) is None:
                    raise UndecodableError(Cause.CHUNKS_CUT)
                data, at = more, 0
            yield (piece := data[at : at + left])
            at, left = at + len(piece), left - len(piece)
        take(_CHUNK_END)
