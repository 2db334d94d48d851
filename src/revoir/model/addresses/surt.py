"""SURT keys, by which other web archives sort and index URLs. They lose too much to serve as identity."""

import re
from urllib.parse import quote

from revoir.model.addresses.urls import host_of, port_of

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
