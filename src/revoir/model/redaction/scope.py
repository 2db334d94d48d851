"""Which bodies are searched for secrets: documents and API answers, but no script, style sheet or media."""

import re
from enum import Enum, auto

from revoir.model.http.headers import charset, media_type
from revoir.model.values import Kind


class Treatment(Enum):
    LEFT_ALONE = auto()
    TEXT = auto()
    BINARY = auto()


_STATIC_KINDS = (Kind.SCRIPT, Kind.STYLE, Kind.IMAGE, Kind.FONT, Kind.MEDIA, Kind.ICON)
_STATIC_PATH = re.compile(r"\.(?:[cm]?js|css|map|wasm|svg|m3u8|mpd|vtt|srt)$", re.IGNORECASE)
_STATIC_TYPE = re.compile(r"^(?:image|audio|video|font)/|^text/(?:css|vtt)$|mpegurl|dash\+xml|wasm|pdf|zip|officedoc")
_DATA_TYPE = re.compile(r"html|json|xml")
_BINARY_DATA_TYPE = re.compile(r"proto|grpc|msgpack|cbor|thrift|bson")
_JSON_START = re.compile(rb"""\s*(?:for ?\(;;\);|while ?\(1\);|\)\]\}',?)?\s*(?:\{\s*"|\[\s*["{\[])""")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1d]")
_SNIFFED_BYTES = 512
_DECLARATION_BYTES = 4096
# By a byte order mark, or by the zeros in the first characters.
_WIDE_STARTS = {
    "utf-32-le": rb"\xff\xfe\0\0|(?:[\t-~]\0\0\0){8}",
    "utf-32-be": rb"\0\0\xfe\xff|(?:\0\0\0[\t-~]){8}",
    "utf-16-le": rb"\xff\xfe|(?:[\t-~]\0){8}",
    "utf-16-be": rb"\xfe\xff|(?:\0[\t-~]){8}",
}
_WIDE_START = re.compile(b"|".join(b"(%b)" % start for start in _WIDE_STARTS.values()))
_LABELLED = {f"utf-{bits}{order}": f"utf-{bits}-{order or 'le'}" for bits in (16, 32) for order in ("", "le", "be")}


def is_static_type(content_type: str | None, kind: Kind) -> bool:
    content = media_type(content_type)
    return bool(_STATIC_TYPE.search(content)) and not _is_page(content, kind)


def _is_page(content: str, kind: Kind) -> bool:
    """An SVG file that is opened by itself runs scripts and has links, as HTML does."""
    return content in ("text/html", "image/svg+xml") and kind in (Kind.DOCUMENT, Kind.FRAME)


def treatment_of(content_type: str | None, kind: Kind, url: str, start: bytes) -> Treatment:
    """Servers mislabel, and pages fetch scripts as data, so the type, the purpose and the address all count."""
    content = media_type(content_type)
    if is_static_type(content_type, kind):
        return Treatment.LEFT_ALONE
    if _is_page(content, kind):
        return Treatment.TEXT
    if kind is Kind.SOCKET:
        return Treatment.BINARY
    if _STATIC_PATH.search(url.partition("?")[0]) and "json" not in content:
        return Treatment.LEFT_ALONE
    if _DATA_TYPE.search(content):
        is_code = kind in (Kind.SCRIPT, Kind.STYLE) and not (_JSON_START.match(start) or start.startswith(b"<"))
        return Treatment.LEFT_ALONE if is_code or url.endswith(".map") else Treatment.TEXT
    if kind in _STATIC_KINDS or ("script" in content and not _JSON_START.match(start)):
        return Treatment.LEFT_ALONE
    if _BINARY_DATA_TYPE.search(content):
        return Treatment.BINARY
    if wide := wide_codec(start, content_type):
        start = start[:_SNIFFED_BYTES].decode(wide, "replace").replace("\ufffd", "\0").encode()
    is_text = content.startswith("text/") or not (_CONTROL.search(start, 0, _SNIFFED_BYTES) or start[:4] == b"%PDF")
    return Treatment.TEXT if is_text else Treatment.LEFT_ALONE


def declared_codec(start: bytes, content_type: str | None) -> str:
    from revoir.model.markup.html import html_codec  # Slow to import, and needed only for a password that is not ASCII.

    return html_codec(start[:_DECLARATION_BYTES], content_type)


def wide_codec(start: bytes, content_type: str | None) -> str | None:
    """The encoding, if it is one in which ASCII text has other bytes."""
    if (found := _WIDE_START.match(start)) and found.lastindex:
        return list(_WIDE_STARTS)[found.lastindex - 1]
    return _LABELLED.get(charset(content_type) or "") if b"\0" in start[:_SNIFFED_BYTES] else None
