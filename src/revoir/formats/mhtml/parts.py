"""The parts of a MIME message, one at a time. The standard library's parser would hold them all, several times over."""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email import message_from_string, policy
from email.message import Message
from typing import BinaryIO

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.http.headers import media_type

_CUT = "it is cut short: the last part does not end."
_LINE_BYTES = 64 * limits.KIB


@dataclass(frozen=True, slots=True)
class Part:
    location: str
    cid: str
    content_type: str
    data: bytes

    @property
    def media_type(self) -> str:
        return media_type(self.content_type)

    @property
    def is_html(self) -> bool:
        return self.media_type == "text/html"


def read_header(file: BinaryIO) -> Message:
    lines = bytearray()
    while line := file.readline(limits.HEADER_BYTES):
        if not line.strip():
            return message_from_string(lines.decode("utf-8-sig", "replace"))
        lines += line
        if len(lines) > limits.HEADER_BYTES:
            raise LimitError(f"a part's headers are over the limit of {limits.HEADER_BYTES // limits.KIB} KiB.")
    raise BadInputError(_CUT)


def header_text(message: Message, name: str) -> str:
    """Unfolded, and with encoded words decoded."""
    value = re.sub(r"\r?\n", "", message.get(name, "")).strip()
    return str(policy.default.header_factory("subject", value)) if "=?" in value else value


def read_parts(file: BinaryIO, message: Message) -> Iterator[Part]:
    if not (boundary := message.get_boundary()):
        raise BadInputError("it is corrupt: its header names no boundary between the parts.")
    delimiter = b"--" + boundary.encode()
    _, is_last = _read_to(delimiter, file)
    while not is_last:
        headers = read_header(file)
        encoded, is_last = _read_to(delimiter, file)
        cid = header_text(headers, "content-id").strip("<>")
        yield Part(
            location=header_text(headers, "content-location").replace("\t", ""),
            cid=cid and f"cid:{cid}",
            content_type=" ".join(headers.get("content-type", "text/plain").split()),
            data=_decoded(encoded, header_text(headers, "content-transfer-encoding").lower()),
        )


def _read_to(delimiter: bytes, file: BinaryIO) -> tuple[bytearray, bool]:
    """What comes before the next delimiter, and whether that is the closing one."""
    data = bytearray()
    while line := file.readline(_LINE_BYTES):
        if line.startswith(delimiter) and line[len(delimiter) :].rstrip() in (b"", b"--"):
            del data[len(data) - len(_line_break(data)) :]  # That one belongs to the delimiter.
            return data, line.rstrip() != delimiter
        data += line
        if len(data) > limits.IMPORTED_PART_BYTES:
            raise LimitError(f"one part is over the limit of {limits.IMPORTED_PART_BYTES // limits.MIB} MiB.")
    raise BadInputError(_CUT)


def _line_break(data: bytearray) -> bytes:
    return next(ending for ending in (b"\r\n", b"\n", b"") if data.endswith(ending))


def _decoded(data: bytearray, encoding: str) -> bytes:
    if encoding == "quoted-printable":
        return binascii.a2b_qp(data)
    if encoding != "base64":
        return bytes(data)
    try:
        return binascii.a2b_base64(data.translate(None, b" \t\r\n"), strict_mode=True)
    except binascii.Error:
        raise BadInputError("it is corrupt: a part is not valid base64.") from None
