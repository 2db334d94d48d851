"""HTTP headers as an ordered tuple of pairs, which keeps their spelling and repeats."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from email.message import Message
from functools import lru_cache

Headers = tuple[tuple[str, str], ...]

AUDIO_AND_VIDEO = ("audio/", "video/", "application/vnd.yt-ump")  # How their media types begin.

_USUAL_FIELDS = 500
_CONTENT_RANGE = re.compile(r"\s*bytes[ =]\s*(\d{1,18})-(\d{1,18})/(\d{1,18}|\*)", re.IGNORECASE)


def header(headers: Headers, name: str) -> str | None:
    """All values of the header with this lower-case name, joined as HTTP joins them."""
    return by_name(headers).get(name)


def by_name(headers: Headers) -> Mapping[str, str]:
    """Kept, since the proxy asks some 25 things about each exchange. Few of the largest are: each takes megabytes."""
    return (_usual_by_name if len(headers) <= _USUAL_FIELDS else _many_by_name)(headers)


def _by_name(headers: Headers) -> Mapping[str, str]:
    single = {name.lower(): value for name, value in headers}
    if len(single) == len(headers):
        return single
    values = defaultdict(list)
    for name, value in headers:
        values[name.lower()].append(value)
    return {name: ", ".join(repeats) for name, repeats in values.items()}


_usual_by_name, _many_by_name = lru_cache(maxsize=128)(_by_name), lru_cache(maxsize=4)(_by_name)


def without(headers: Headers, names: Collection[str]) -> Headers:
    if by_name(headers).keys().isdisjoint(names):
        return headers
    return tuple(pair for pair in headers if pair[0].lower() not in names)


@lru_cache(maxsize=128)
def media_type(content_type: str | None) -> str:
    """`text/html` from `Text/HTML; charset=utf-8`; empty if there is none."""
    return (content_type or "").partition(";")[0].partition(",")[0].strip().lower()


def decoded_length(headers: Headers) -> int | None:
    """Content-Length, where that is the size of the decoded body."""
    length = header(headers, "content-length") or ""
    is_coded = header(headers, "transfer-encoding") or header(headers, "content-encoding") not in (None, "identity")
    return int(length) if length.isascii() and length.isdigit() and len(length) < 19 and not is_coded else None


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
