"""HTTP headers as an ordered tuple of pairs, which keeps their spelling and repeats."""

import re
from collections.abc import Container
from dataclasses import dataclass
from email.message import Message

Headers = tuple[tuple[str, str], ...]

AUDIO_AND_VIDEO = ("audio/", "video/", "application/vnd.yt-ump")  # How their media types begin.

_CONTENT_RANGE = re.compile(r"\s*bytes[ =]\s*(\d{1,18})-(\d{1,18})/(\d{1,18}|\*)", re.IGNORECASE)


def header(headers: Headers, name: str) -> str | None:
    """All values of the header with this lower-case name, joined as HTTP joins them."""
    size = len(name)
    values = [value for key, value in headers if len(key) == size and key.lower() == name]
    return ", ".join(values) if values else None


def without(headers: Headers, names: Container[str]) -> Headers:
    return tuple(pair for pair in headers if pair[0].lower() not in names)


def media_type(content_type: str | None) -> str:
    """`text/html` from `Text/HTML; charset=utf-8`; empty if there is none."""
    return (content_type or "").partition(";")[0].partition(",")[0].strip().lower()


def charset(content_type: str | None) -> str | None:
    message = Message()
    message["content-type"] = " ".join((content_type or "").split())
    return message.get_content_charset()


@dataclass(frozen=True, slots=True)
class ContentRange:
    start: int
    total: int | None


def content_range(headers: Headers) -> ContentRange | None:
    found = _CONTENT_RANGE.match(header(headers, "content-range") or "")
    return ContentRange(int(found[1]), None if found[3] == "*" else int(found[3])) if found else None
