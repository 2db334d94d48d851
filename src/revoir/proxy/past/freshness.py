"""Keeping a browser from showing its cached live web in the past.

A browser does not ask for what is still fresh in its cache, so a switch to the past could not reach it. So every
answer that could be fresh goes to a browser marked `no-cache`, and the proxy keeps the freshness in its place: while
the origin's lifetime lasts, it confirms a component at once with a 304, and the origin hears no more than before.
A page always goes to its origin, so that each visit is recorded.
"""

import secrets
import time
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from cachetools import FIFOCache

from revoir.model.http import purposes
from revoir.model.http.headers import Headers, by_name, header, without
from revoir.model.values import Kind, Request

_REMEMBERED = 20_000
_ASK_FIRST = (("Cache-Control", "no-cache"),)
_OWN_TAG = 'W/"revoir-'
_FRESH_UNLESS_TOLD = (300, 301, 308, 410)
_SHARE_OF_AGE = 0.1  # RFC 9111, 4.2.2
_CONDITIONS = {"etag": "if-none-match", "last-modified": "if-modified-since"}
_INSISTING = ("cache-control", "pragma", "range")


@dataclass(frozen=True, slots=True)
class _Copy:
    """What a browser holds. `asked` has the headers of a request for that very copy: its validator and its variant."""

    asked: tuple[tuple[str, str | None], ...]
    lifetime: float
    expires: float


class Freshness:
    """One user's. It holds no URLs."""

    def __init__(self) -> None:
        self._copies: FIFOCache[int, _Copy] = FIFOCache(_REMEMBERED)

    def confirms(self, address: str, request: Request) -> bool:
        """Whether the browser would have used its copy without asking."""
        copy = self._copies.get(_key(address, request)) if self._copies and request.method == "GET" else None
        if copy is None or copy.expires <= time.monotonic() or purposes.kind_asked(request) is Kind.DOCUMENT:
            return False
        return _names(request, copy) and by_name(request.headers).keys().isdisjoint(_INSISTING)

    def added_headers(self, address: str, request: Request, status: int, headers: Headers) -> Headers:
        """For an answer that is on its way from the origin to the client."""
        if request.method != "GET" or not purposes.is_from_browser(request):
            return ()
        earlier, directives = self._copies.pop(key := _key(address, request), None), _directives(headers)
        if "no-store" in directives or directives.get("no-cache") == "":
            return ()
        if status == 304:
            if earlier and _names(request, earlier):
                lifetime = _stated_lifetime(headers, directives)
                self._remember(key, earlier.asked, earlier.lifetime if lifetime is None else lifetime, headers)
            elif lifetime := _stated_lifetime(headers, directives):
                self._remember(key, _asking_again(request, headers), lifetime, headers)
            return _ASK_FIRST
        lifetime = _stated_lifetime(headers, directives)
        if lifetime is None and status not in _FRESH_UNLESS_TOLD and not header(headers, "last-modified"):
            return ()
        if status != 200 or purposes.kind_asked(request) is Kind.DOCUMENT:
            return _ASK_FIRST
        lifetime = _guessed_lifetime(headers, directives) if lifetime is None else lifetime
        has_validator = any(header(headers, name) for name in _CONDITIONS)
        tag = () if has_validator or lifetime <= 0 else (("ETag", f'{_OWN_TAG}{secrets.token_hex(8)}"'),)
        self._remember(key, _asking_again(request, headers + tag), lifetime, headers)
        return _ASK_FIRST + tag

    def _remember(self, key: int, asked: tuple[tuple[str, str | None], ...], lifetime: float, headers: Headers) -> None:
        age = max(_seconds(header(headers, "age")), time.time() - _date(headers))
        if asked and lifetime > age:
            self._copies[key] = _Copy(asked, lifetime, time.monotonic() + lifetime - age)


def without_own_tag(headers: Headers) -> Headers:
    """The origin never gave that validator."""
    is_own = (header(headers, "if-none-match") or "").startswith(_OWN_TAG)
    return without(headers, ("if-none-match",)) if is_own else headers


def _key(address: str, request: Request) -> int:
    return hash((address, header(request.headers, "user-agent"), request.url))


def _names(request: Request, copy: _Copy) -> bool:
    return all(header(request.headers, name) == value for name, value in copy.asked)


def _asking_again(request: Request, headers: Headers) -> tuple[tuple[str, str | None], ...]:
    """Empty if no later request can be told to be for this copy."""
    varies = _listed(headers, "vary")
    conditions = [(asking, value) for name, asking in _CONDITIONS.items() if (value := header(headers, name))]
    if "*" in varies or not conditions:
        return ()
    return (conditions[0], *((name, header(request.headers, name)) for name in varies))


def _listed(headers: Headers, name: str) -> list[str]:
    lines = (value.lower() for each, value in headers if each.lower() == name)
    return [part.strip() for line in lines for part in line.split(",") if part.strip()]


def _directives(headers: Headers) -> dict[str, str]:
    parts = (part.partition("=") for part in reversed(_listed(headers, "cache-control") + _listed(headers, "pragma")))
    return {name.strip(): value.strip(' "') for name, _, value in parts}


def _stated_lifetime(headers: Headers, directives: dict[str, str]) -> float | None:
    if "max-age" in directives:
        return _seconds(directives["max-age"])
    if header(headers, "expires") is not None:
        return (_time(headers, "expires") or 0) - _date(headers)
    return 0 if "stale-while-revalidate" in directives else None


def _guessed_lifetime(headers: Headers, directives: dict[str, str]) -> float:
    modified = _time(headers, "last-modified")
    return 0 if modified is None or "must-revalidate" in directives else (_date(headers) - modified) * _SHARE_OF_AGE


def _seconds(text: str | None) -> int:
    return int(text[:12]) if text and text.isascii() and text.isdigit() else 0


def _date(headers: Headers) -> float:
    return _time(headers, "date") or time.time()


def _time(headers: Headers, name: str) -> float | None:
    try:
        return mktime_tz(parts) if (parts := parsedate_tz(header(headers, name))) else None
    except (ValueError, OverflowError):
        return None
