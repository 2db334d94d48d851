"""Keys that sort URLs: ranges of look-up keys, by which an index finds sets of them, and other archives' SURT keys."""

import re
from enum import StrEnum
from urllib.parse import quote

from revoir.model.addresses.urls import host_of, lookup_key, port_of

KeyRange = tuple[str, str]  # Both ends are included.

_HIGHEST = "\U0010ffff"
EVERY_KEY: KeyRange = ("", _HIGHEST)


class UrlExtent(StrEnum):
    EXACT = "exact"
    PREFIX = "prefix"
    HOST = "host"
    DOMAIN = "domain"


def key_ranges(url: str, extent: UrlExtent) -> list[KeyRange]:
    """In ascending order. A host with no port stands for all its ports."""
    key = lookup_key(url)
    if extent is UrlExtent.EXACT:
        return [(key, key)]
    host = key.partition(")")[0]
    if extent is UrlExtent.PREFIX:
        starts = [f"{key}?" if url.endswith("?") and "?" not in key else key]
    else:
        starts = [host + sign for sign in ("):" if extent is UrlExtent.HOST else "),:")]
    return [(start, start + _HIGHEST) for start in starts]


# SURT keys, by which other web archives sort and index URLs. They lose too much to serve as identity.
_PATH_AND_QUERY = re.compile(r"[^/]*//[^/?#]*([^?#]*)\??([^#]*)")
_PUNCTUATION = "!$%&'()*+,/:;=?@[\\]^`{|}\"<>"


def surt(url: str) -> str:
    """`org,example)/a?x=1&y=2` for `https://www.example.org/A/?y=2&x=1`. The key never holds white space."""
    url = url.lower()
    found = _PATH_AND_QUERY.match(url)
    if found is None:
        return quote(url, safe=_PUNCTUATION).lower()
    host = ",".join(reversed(re.sub(r"^www\d*\.", "", host_of(url)).split(".")))
    port = "" if port_of(url) == (443 if url.startswith("https:") else 80) else f":{port_of(url)}"
    path = found[1].removesuffix("/") or "/"
    query = "&".join(sorted(filter(None, found[2].split("&")), key=lambda pair: pair.split("=", 1)))
    return quote(f"{host}{port}){path}{'?' if query else ''}{query}", safe=_PUNCTUATION).lower()
