"""A part of the web, as the user names it to exclude or forget it: a site, a port of it, or a path and all below it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, combinations, islice, product, starmap
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from revoir.model.addresses.urls import host_of, page_url, port_of, site_of, typed_url, within_site
from revoir.model.errors import BadInputError

_WILDCARD = re.compile(r"^(\w+://)?\*?\.")
_PORT = re.compile(r"(?:\w+://)?[^/?#]*:(\d+)(?:[/?#]|$)")
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*|\[.*\]")
_NETWORK = re.compile(r"(?:\d+\.){3}0/\d\d?")
_WORD = re.compile(r"[\w-]+")
_MOST_CHOICES = 32  # Of a path's beginnings, or of a query's parts. People name the first few.


@dataclass(frozen=True, slots=True)
class Scope:
    """A site includes its subdomains. `path` is all that follows the port, so it may have a query or a route."""

    site: str
    port: int | None = None
    path: str = ""

    @property
    def is_whole_host(self) -> bool:
        return self.port is None and not self.path

    def covers(self, url: str) -> bool:
        is_on_site = within_site(host_of(url), self.site) and self.port in (None, port_of(url))
        return is_on_site and (not self.path or _is_below(url, self.path))

    def __str__(self) -> str:
        """What `parse_scope` reads back. As in an address bar, a slash tells a host of one word from a stray word."""
        port = "" if self.port is None else f":{self.port}"
        return f"{self.site}{port}{self.path}" + "/" * (self.is_whole_host and _is_stray_word(self.site))

    @property
    def description(self) -> str:
        port = "" if self.port is None else f" on port {self.port}"
        if self.path:
            return f"{self} and all below it"
        if _is_stray_word(self.site):
            return f"the site {self.site}{port} and every site that ends in .{self.site}"
        return f"the site {self.site}{port}" + " with its subdomains" * bool(re.search(r"\.\D", self.site))


def parse_scope(text: str) -> Scope:
    """From any way of writing it: `www.Example.org`, `*.example.org`, `localhost:8080`, `https://example.org/r/*`."""
    typed = text.strip()
    if re.search(r"\s", typed) or _is_stray_word(typed):
        # `mybank` is a valid host, but would leave mybank.com recorded while the user believes it is not.
        advice = f", or {typed}/ for a host of that very name" if _WORD.fullmatch(typed) else ""
        raise BadInputError(f"{text!r} is not a whole site name. Write it like example.org{advice}.")
    if _NETWORK.fullmatch(typed):  # As a path, it would leave the whole network recorded.
        raise BadInputError(f"{text!r} is a network. Name each of its hosts, as in 192.168.1.10.")
    address = _WILDCARD.sub("", typed).removesuffix("/*")
    url = page_url(typed_url(address))
    if "*" in url or not _HOST.fullmatch(host_of(url)):
        raise BadInputError(
            f"{text!r} is not a site. Write it like example.org, which includes its subdomains, "
            "or like example.org/path, which includes all below it."
        )
    port, path = _PORT.match(address), url[url.index("/", len("https://")) :]
    path = path if re.search("[?#].", path) else path.rstrip("/?")
    # `www.com` is no way to write all of `com`. A comma would part a path in a list.
    site = re.sub(r"^(www\.)+(?=.*\.|localhost$)", "", host_of(url))
    return Scope(site, int(port[1]) if port else None, path.replace(",", "%2C"))


@lru_cache(maxsize=1024)
def listed_scope(item: str) -> Scope:
    """An item of a stored list is no stray word of a sentence, so it may be a host such as `intranet`."""
    return parse_scope(f"{item.strip()}/" if _is_stray_word(item.strip()) else item)


def typed_site(text: str) -> str:
    """For what applies to whole sites only: `example.org` from any address on it."""
    site = site_of(typed_url(_WILDCARD.sub("", text.strip())))
    if not _HOST.fullmatch(site):
        raise BadInputError(f"{text!r} is not a site. Write it like example.org; its subdomains are included.")
    return site


def _is_stray_word(text: str) -> bool:
    return bool(_WORD.fullmatch(text)) and text.lower() != "localhost"


class UrlPlace(NamedTuple):
    """What follows the port in an address, spelled as it is compared."""

    path: str
    query: tuple[tuple[str, str], ...]
    route: str


def place_of(address: str) -> UrlPlace:
    """Of a URL, or of a scope's path."""
    # Only the part after the host is parsed, which cannot fail.
    parts = urlsplit("//host" + re.sub(r"^[^/?#]+//[^/?#]*", "", address))
    path, route = (re.sub("/+", "/", unquote(each)).casefold().rstrip("/") for each in (parts.path, parts.fragment))
    return UrlPlace(path, tuple(sorted(set(parse_qsl(parts.query.lower(), keep_blank_values=True)))), route)


def places_above(url: str) -> Iterator[UrlPlace]:
    """Those of the scopes that cover a URL, for looking up scopes of which only digests are kept."""
    path, query, route = place_of(url)
    queries = chain([query], *(combinations(query, size) for size in range(min(len(query), _MOST_CHOICES))))
    choices = (islice(each, _MOST_CHOICES) for each in (_beginnings(path), queries, _beginnings(route)))
    return starmap(UrlPlace, product(*choices))


def _beginnings(path: str) -> Iterator[str]:
    return (path[:end] for end in range(len(path) + 1) if not end or not _WORD.match(path[end : end + 1]))


def _is_below(url: str, prefix: str) -> bool:
    found, wanted = place_of(url), place_of(prefix)
    return _begins(found.path, wanted.path) and {*wanted.query} <= {*found.query} and _begins(found.route, wanted.route)


def _begins(path: str, prefix: str) -> bool:
    """`/r/secret` begins `/R/Secret/1` and `/r/secret.json`, which many servers read alike, but not `/r/secrets`."""
    return not prefix or (path.startswith(prefix) and not _WORD.match(path, len(prefix)))
