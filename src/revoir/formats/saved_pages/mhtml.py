"""Reading MHTML (RFC 2557), a page and its components saved as one MIME message.

Parts are read one at a time: the standard library's parser would hold them all, several times over. Those with no web
address (`cid:`) cannot be components, so they go inside the page's rendering.
"""

import binascii
import re
from collections.abc import Iterator
from dataclasses import replace
from email import message_from_string, policy
from email.message import Message
from itertools import chain
from typing import BinaryIO

from revoir.formats.importing.importer import Importer
from revoir.formats.saved_pages.inlining import Inliner, Part
from revoir.formats.saved_pages.page import SavedPage
from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError
from revoir.model.moments import parse_http_date

_CUT = "it is cut short: the last part does not end."
_LINE_BYTES = 64 * limits.KIB


def read(file: BinaryIO, importer: Importer) -> None:
    message = _read_header(file)
    parts = _read_parts(file, message)
    if (root := next(parts, None)) is None:
        raise BadInputError("it holds no page.")
    before = []
    start = str(message.get_param("start") or "").strip("<>")
    while start and root.cid != f"cid:{start}" and (following := next(parts, None)):
        before.append(root)
        root = following
    location = _header_text(message, "snapshot-content-location") or root.location
    root = replace(root, location=location or _header_text(message, "content-location"))
    saved = parse_http_date(_header_text(message, "date"))
    page = SavedPage("mhtml", root, saved, importer, _header_text(message, "subject"))
    _add_parts(page, root, chain(before, parts), importer)


def _add_parts(page: SavedPage, root: Part, parts: Iterator[Part], importer: Importer) -> None:
    inlined: dict[str, Part] = {}
    inlined_bytes = 0
    try:
        for part in parts:
            if url := page.web_address(part):
                if not importer.allows(url):
                    continue
                page.add_component(url, part)
            if part.cid or not url:
                inlined_bytes += len(part.data)
                if inlined_bytes <= limits.RENDERING_CHARACTERS:
                    inlined.update(dict.fromkeys(filter(None, (part.cid, "" if url else part.location)), part))
    finally:
        if root.is_html:
            inliner = Inliner(inlined.get)
            markup = inliner.document(root)
            page.add_rendering(markup, is_whole=inliner.room >= 0 and inlined_bytes <= limits.RENDERING_CHARACTERS)


def _read_header(file: BinaryIO) -> Message:
    lines = bytearray()
    while line := file.readline(limits.HEADER_BYTES):
        if not line.strip():
            return message_from_string(lines.decode("utf-8-sig", "replace"))
        lines += line
        if len(lines) > limits.HEADER_BYTES:
            raise LimitError(f"a part's headers are over the limit of {limits.HEADER_BYTES // limits.KIB} KiB.")
    raise BadInputError(_CUT)


def _header_text(message: Message, name: str) -> str:
    """Unfolded, and with encoded words decoded."""
    value = re.sub(r"\r?\n", "", message.get(name, "")).strip()
    return str(policy.default.header_factory("subject", value)) if "=?" in value else value


def _read_parts(file: BinaryIO, message: Message) -> Iterator[Part]:
    if not (boundary := message.get_boundary()):
        raise BadInputError("it is corrupt: its header names no boundary between the parts.")
    delimiter = b"--" + boundary.encode()
    _, is_last = _read_to(delimiter, file)
    while not is_last:
        headers = _read_header(file)
        encoded, is_last = _read_to(delimiter, file)
        cid = _header_text(headers, "content-id").strip("<>")
        yield Part(
            location=_header_text(headers, "content-location").replace("\t", ""),
            cid=cid and f"cid:{cid}",
            content_type=" ".join(headers.get("content-type", "text/plain").split()),
            data=_decoded(encoded, _header_text(headers, "content-transfer-encoding").lower()),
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
