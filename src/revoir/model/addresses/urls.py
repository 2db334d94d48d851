"""URLs, parsed as browsers parse them, and the keys that sort them.

URLs are stored as they were; only look-up keys are loosened. An index finds sets of URLs by ranges of those keys.
"""

import re
from enum import StrEnum
from functools import lru_cache
from string import ascii_letters, digits, punctuation
from urllib.parse import quote

import ada_url

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError

_PARTS = re.compile(r"(?:[a-z][a-z0-9+.-]*://)?(?:[^/?#]*@)?(\[[^\]]*\]|[^/?#:]*)(:\d*)?([^?#]*)\??([^#]*)(.*)", re.S)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = ascii_letters + digits + "-._~"
# Sites and tools differ on escaping these. Not among them: what divides a path or a query, and the wildcard `*`.
_NEEDLESS = _UNRESERVED + "!\"$'(),:<>@[]^`{|}"
_NEEDLESS_IN_PATH, _NEEDLESS_IN_QUERY = _NEEDLESS + "&+=", _NEEDLESS + "/?"
_PLAIN = re.compile("[!-~]*")
_ADDRESS = re.compile(r"[\d.]+|\[.*")

KeyRange = tuple[str, str]  # Both ends are included.

_HIGHEST = "\U0010ffff"
EVERY_KEY: KeyRange = ("", _HIGHEST)


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def as_uri(url: str) -> str:
    return url if _PLAIN.fullmatch(url) else quote(url, safe=punctuation, errors="replace")


def absolute(base: str, reference: str) -> str | None:
    try:
        return ada_url.join_url(base, reference)
    except ValueError:
        return None


def normalised(url: str) -> str | None:
    """The spelling that a browser would request, or None if it is no web URL."""
    try:
        spelled = ada_url.normalize_url(url)
    except ValueError:
        return None
    return spelled if is_web(spelled) else None


def typed_url(text: str) -> str:
    """The URL that a person means. With no scheme it is https, or http for a local address."""
    if len(text) > limits.URL_CHARACTERS:
        raise LimitError(f"a URL has at most {limits.URL_CHARACTERS:,} characters.")
    spelled = text.strip()
    if not re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+(?:[/?#]|$))", spelled):
        host = host_of(spelled.lower())
        spelled = f"{'http' if is_loopback(host) or _ADDRESS.fullmatch(host) else 'https'}://{spelled}"
    url = None if text.lstrip().startswith(("/", ".", "-")) else normalised(spelled)
    if url is None:
        raise BadInputError(f"{text!r} is not a web address. Write it like https://example.org/page.")
    return url


@lru_cache(maxsize=256)
def _parts(url: str) -> tuple[str, ...]:
    found = _PARTS.match(url)
    assert found, "every part is optional"
    return found.groups("")


def host_of(url: str) -> str:
    return _parts(url)[0].rstrip(".")


def port_of(url: str) -> int:
    return int(_parts(url)[1][1:] or (443 if url.startswith("https:") else 80))


def site_of(url: str) -> str:
    return host_of(url).removeprefix("www.")


def is_loopback(host: str) -> bool:
    return host in ("localhost", "[::1]") or host.endswith(".localhost") or bool(re.fullmatch(r"127(\.\d+){3}", host))


def within_site(host: str, site: str) -> bool:
    return host == site or host.endswith("." + site)


def without_fragment(url: str) -> str:
    return url.partition("#")[0]


def page_url(url: str) -> str:
    """A fragment such as `#/inbox`, `#!inbox` or `#inbox/42` is a route and names a page; `#intro` does not."""
    plain, _, fragment = url.partition("#")
    is_route = fragment.startswith("!") or "/" in fragment.partition("=")[0]
    return url if is_route and fragment not in ("/", "!", "!/") else plain


def query_pairs(url: str) -> list[tuple[str, str]]:
    """Names and values as written. A value with no name has the name ''."""
    pairs = (part.partition("=") for part in _parts(url)[3].split("&") if part)
    return [(name, value) if equals else ("", name) for name, equals, value in pairs]


def host_key(host: str) -> str:
    """`org,example` for www.example.org, so that a site and its subdomains sort together."""
    return host if _ADDRESS.fullmatch(host) else ",".join(reversed(host.rstrip(".").removeprefix("www.").split(".")))


@lru_cache(maxsize=1024)
def lookup_key(url: str) -> str:
    """Equal for URLs that differ only in scheme, `www.`, the order of query names, or needless escapes."""
    host, port, path, query, fragment = _parts(url)
    path, query = _unescaped(path or "/", _NEEDLESS_IN_PATH), _unescaped(query, _NEEDLESS_IN_QUERY)
    return f"{host_key(host)}{port}){path}{_ordered(query)}{fragment}"


def former_lookup_key(url: str) -> str:
    """The key that archives of format 3 had. Digests of it mark what was forgotten, and cannot be made again."""
    host, port, path, query, fragment = _parts(url)
    return f"{host_key(host)}{port}){_unescaped((path or '/') + _ordered(query), _UNRESERVED)}{fragment}"


def is_origin_key(key: str) -> bool:
    return key.partition(")")[2] == "/"


def _ordered(query: str) -> str:
    ordered = "&".join(sorted(filter(None, query.split("&")), key=lambda pair: pair.partition("=")[0]))
    return ordered and f"?{ordered}"


def url_with_key(key: str) -> str:
    """One of the URLs that have this look-up key."""
    place, _, rest = key.partition(")")
    host, port = _parts(place)[:2]
    return f"https://{'.'.join(reversed(host.split(',')))}{port}{rest}"


def _unescaped(text: str, needless: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        character = chr(int(escape[0][1:], 16))
        return character if character in needless else escape[0].upper()

    return _ESCAPE.sub(plain, text)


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
