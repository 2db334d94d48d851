"""What requests and responses have in common: their heads, which keep the order and spelling of their fields."""

import re
from functools import lru_cache

from revoir.model import limits
from revoir.model.http.headers import Headers, header, without

TOKEN = r"[\w!#$%&'*+.^`|~-]++"
MOST_HEAD_BYTES = 2 * limits.HEADER_BYTES + 4 * limits.URL_CHARACTERS  # Before its parts are held to their own limits.
_FIELD = re.compile(rf"[\r\n]({TOKEN})[ \t]*+:[ \t]*+((?:[^\r\n]*[^\r\n \t])?)", re.ASCII)
_FOLD = re.compile(r"[\r\n](?<![\r\n]{2})[\r\n]*+[ \t]++")
_FOR_ONE_HOP = """connection keep-alive proxy-authenticate proxy-authentication-info proxy-authorization
    proxy-connection te trailer transfer-encoding upgrade"""
_HOP_BY_HOP = frozenset(_FOR_ONE_HOP.split())
_FRAMING = frozenset(("content-length", "host"))
_UPGRADING = frozenset(("connection", "upgrade"))


def fields(text: str) -> Headers:
    """Those that follow the first line. As in a browser, a folded line is joined, and one with no name is dropped."""
    is_folded = "\n " in text or "\n\t" in text
    return tuple(_FIELD.findall(_FOLD.sub(" ", text) if is_folded else text))


def is_too_large(text: str, headers: Headers) -> bool:
    size = sum(len(name) + len(value) for name, value in headers) if len(text) > limits.HEADER_BYTES else 0
    return size > limits.HEADER_BYTES or len(headers) > limits.PROXY_HEADERS


@lru_cache(maxsize=32)
def listed(value: str | None) -> frozenset[str]:
    """The items of a header's value, in lower case."""
    return frozenset(item.strip(" \t") for item in (value or "").lower().split(",")) - {""}


def keeps_alive(headers: Headers, *, is_modern: bool) -> bool:
    options = listed(header(headers, "connection"))
    return "close" not in options and (is_modern or "keep-alive" in options)


def end_to_end(headers: Headers, *, upgrading: bool = False) -> Headers:
    """The headers to pass on."""
    dropped = _HOP_BY_HOP | listed(header(headers, "connection")) - _FRAMING
    return without(headers, dropped - _UPGRADING if upgrading else dropped)


def head(first_line: str, headers: Headers) -> bytes:
    return "\r\n".join([first_line, *map(": ".join, headers), "\r\n"]).encode(errors="surrogateescape")
