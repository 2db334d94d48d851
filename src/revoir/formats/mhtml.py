"""Reading MHTML (RFC 2557), a page and its components saved as one MIME message.

Parts are read one at a time: the standard library's parser would hold them all, several times over. Those with no web
address (`cid:`) cannot be components, so they go inside the page's rendering.
"""

import base64
import binascii
import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email import message_from_string, policy
from email.message import Message
from typing import BinaryIO
from urllib.parse import unquote

from revoir.formats.importing.files import UnknownFormatError
from revoir.formats.importing.importer import Importer, derived_uid
from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, normalised, without_fragment
from revoir.model.errors import BadInputError, LimitError
from revoir.model.http.body import Body
from revoir.model.http.headers import media_type
from revoir.model.http.purposes import kind_answered
from revoir.model.markup.html import decode_html
from revoir.model.markup.sources import outline
from revoir.model.moments import now, parse_http_date
from revoir.model.values import Exchange, Kind, Rendering, Request, Role, Via, Visit
from revoir.protocol.messages import ImportedRendering
from revoir.replay.rewrite.css import decode_css

_CUT = "it is cut short: the last part does not end."
_LINE_BYTES = 64 * limits.KIB
_FRAME_DEPTH = 8  # Each level escapes the one within it again.
_TAG = re.compile(r"""<([a-zA-Z][^\s/<>]*+)((?:[^"'<>]++|"[^"]*+"|'[^'<>]*+')*+)>""")
_ATTRIBUTE = re.compile(r"""([^\s"'=/]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s"']++))?""")
_CID_IN_CSS = re.compile(r"""(?<=url\()(["']|&quot;|)(cid:[^\s"'()&]++)\1""")
_FRAME_ADDRESSES = {"iframe": "src", "frame": "src", "embed": "src", "object": "data"}


@dataclass(frozen=True, slots=True)
class _Part:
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
    page = _Page(message, root, importer)
    try:
        for part in before:
            page.add(part)
        for part in parts:
            page.add(part)
    finally:
        page.finish()


class _Page:
    def __init__(self, message: Message, root: _Part, importer: Importer) -> None:
        location = _header_text(message, "snapshot-content-location") or root.location
        url = normalised(location or _header_text(message, "content-location"))
        if url is None:
            raise UnknownFormatError("it does not name the web address that it was saved from.")
        saved = parse_http_date(_header_text(message, "date"))
        self._importer, self._root = importer, root
        self._inlined: dict[str, _Part] = {}
        self._inlined_bytes = 0
        title = outline(url, [root.data], root.content_type).title or _header_text(message, "subject")
        uid = derived_uid("mhtml", url, saved or 0, Body(root.data).sha256.hex())
        self._visit = Visit(url, saved or now(), Via.IMPORT, title, uid=uid)
        self._is_repeat = False
        if not saved:  # Its exchanges would be stored again, at a new time.
            importer.flush()
            self._is_repeat = importer.archive.visits.page_of(uid) is not None
            importer.warn("it has no date, so the visit is dated when it was first imported")
        importer.visit(self._visit)
        self._store(url, root, Kind.DOCUMENT, Role.SOURCE)

    def add(self, part: _Part) -> None:
        url = absolute(self._visit.url, part.location) if part.location else None
        is_on_web = url is not None and is_web(url)
        if url and is_on_web and not self._importer.allows(url):
            return
        if url and is_on_web and without_fragment(url) != without_fragment(self._visit.url):
            kind = Kind.FRAME if part.is_html else kind_answered(Request(url), part.media_type)
            self._store(url, part, kind, Role.COMPONENT)
        if part.cid or not is_on_web:
            self._inlined_bytes += len(part.data)
            if self._inlined_bytes <= limits.RENDERING_CHARACTERS:
                references = (part.cid, "" if is_on_web else part.location)
                self._inlined.update(dict.fromkeys(filter(None, references), part))

    def finish(self) -> None:
        if self._root.is_html and not self._is_repeat:
            inliner = _Inliner(self._inlined)
            markup = inliner.document(self._root, 0)
            if inliner.room < 0 or self._inlined_bytes > limits.RENDERING_CHARACTERS:
                self._importer.warn("the page is so large that some of its parts were left out of its rendering")
            self._importer.add(ImportedRendering(Rendering(markup, self._visit.started), self._visit))

    def _store(self, url: str, part: _Part, kind: Kind, role: Role) -> None:
        if not self._is_repeat:
            headers = (("Content-Type", part.content_type),)
            exchange = Exchange(Request(url), self._visit.started, kind, 200, headers, Body(part.data))
            self._importer.exchange(exchange, self._visit, role)


class _Inliner:
    """`room` is negative if a part that the page refers to did not fit."""

    def __init__(self, parts: Mapping[str, _Part]) -> None:
        self.room = limits.RENDERING_CHARACTERS
        self._parts = parts

    def document(self, part: _Part, depth: int) -> str:
        markup = _TAG.sub(lambda tag: self._tag(tag, depth), decode_html(part.data, part.content_type))
        return self._css(markup)

    def _part(self, reference: str) -> _Part | None:
        part = self._parts.get(reference) or self._parts.get(unquote(reference))
        self.room -= len(part.data) + 100 if part else 0
        return part if self.room >= 0 else None

    def _css(self, text: str) -> str:
        return _CID_IN_CSS.sub(lambda found: _data_url(part) if (part := self._part(found[2])) else found[0], text)

    def _tag(self, tag: re.Match[str], depth: int) -> str:
        name = tag[1].lower()
        attributes = {key.lower(): html.unescape(value.strip("\"'")) for key, value in _ATTRIBUTE.findall(tag[2])}
        if name == "template" and "shadowmode" in attributes:
            return '<template shadowrootmode="open">'
        address = _FRAME_ADDRESSES.get(name) or next((key for key in ("src", "href") if key in attributes), "")
        if name == "a" or not (part := self._part(attributes.get(address, ""))):
            return tag[0]
        del attributes[address]
        if name == "link" and part.media_type == "text/css":
            css = self._css(decode_css(part.data, part.content_type, "utf-8")).replace("</", "<\\/")
            return f'<style media="{html.escape(attributes.get("media", "all"))}">{css}</style>'
        if name not in _FRAME_ADDRESSES or not part.is_html:
            attributes[address] = _data_url(part)
        elif depth < _FRAME_DEPTH:
            attributes["srcdoc"] = self.document(part, depth + 1)
            attributes |= {"data-revoir-url": part.location} if is_web(part.location) else {}
        written = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
        return f"<{name}{written}{'/' * tag[2].endswith('/')}>"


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


def _read_parts(file: BinaryIO, message: Message) -> Iterator[_Part]:
    if not (boundary := message.get_boundary()):
        raise BadInputError("it is corrupt: its header names no boundary between the parts.")
    delimiter = b"--" + boundary.encode()
    _, is_last = _read_to(delimiter, file)
    while not is_last:
        headers = _read_header(file)
        encoded, is_last = _read_to(delimiter, file)
        cid = _header_text(headers, "content-id").strip("<>")
        yield _Part(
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


def _data_url(part: _Part) -> str:
    return f"data:{re.sub(r'[^-+./a-z0-9]', '', part.media_type)};base64,{base64.b64encode(part.data).decode()}"
