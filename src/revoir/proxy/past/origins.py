"""What a page in a browser may have from the past. Its browser signs in to the proxy for it, so the login says nothing.

1. A tab may open anything, as may a client that is no browser. The page that opened the tab loses hold of it.
2. A page gets components only if its origin was opened in this snapshot: one left open from the live web gets none.
3. From another origin it gets only what it asked for at the time. The refusal is the same whatever is stored.
4. A request that hides its page is answered *sealed*: with headers that keep every other origin from using the answer.

`live_pages` has further rules for an origin that may also have a live tab.
"""

import re
from collections import Counter, deque
from dataclasses import dataclass, field

from revoir.archive.archive import Archive
from revoir.model.addresses.urls import host_of, is_web, normalised, port_of
from revoir.model.http.headers import Headers, header, without
from revoir.model.moments import Moment
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.values import Request

_OPEN_ORIGINS = 1000
_RECENT_PAGES = 20
_RECENT_TEXTS = 200
_COUNTED_REQUESTS = 10_000
_CANDIDATES = 500
_CHROMIUM = re.compile(r"Chrome/(\d{1,4})")
_FIRST_WITH_NOOPENER = 131
_FRAMES = ("iframe", "frame", "embed", "object")


@dataclass(slots=True)
class OpenPage:
    """The page last opened at an origin, and how often it has made each request."""

    visit: StoredVisit | None = None
    url: str = ""
    _asked: Counter[int] = field(default_factory=Counter)
    _given: Counter[str] = field(default_factory=Counter)

    def count_given(self, url: str) -> int:
        """How often this stored URL has been given out on this page's behalf before."""
        self._given[url] += 1
        return self._given[url] - 1

    def count(self, request: Request) -> int:
        """How many like requests came before this one."""
        key = hash((request.method, request.url))
        earlier = self._asked[key]
        if earlier or len(self._asked) < _COUNTED_REQUESTS:
            self._asked[key] += 1
        return earlier


@dataclass(slots=True)
class OpenOrigins:
    """The origins that one client has been given from the past, since it `entered` its snapshot."""

    entered: int
    pages: dict[str, OpenPage] = field(default_factory=dict)
    recent: deque[OpenPage] = field(default_factory=lambda: deque(maxlen=_RECENT_PAGES))
    """The pages last opened, of which one origin may have several, in tabs of their own."""
    texts: deque[StoredExchange] = field(default_factory=lambda: deque(maxlen=_RECENT_TEXTS))
    """The answers last given that can name a component."""
    detours: dict[str, Request] = field(default_factory=dict)

    def open(self, url: str, visit: StoredVisit | None = None, *, is_page: bool = False) -> None:
        origin = origin_of(url)
        page = self.pages.pop(origin, None) or OpenPage()
        if is_page:
            self.recent.append(page := OpenPage(visit or page.visit, url))
        self.pages[origin] = page
        for oldest in list(self.pages)[:-_OPEN_ORIGINS]:
            self.pages.pop(oldest, None)


def origin_of(url: str) -> str:
    return f"{url.partition(':')[0]}://{host_of(url)}:{port_of(url)}"


def asking_origin(headers: Headers) -> str | None:
    """That of the page which made a request. A page can hide it, but cannot name another."""
    urls = (normalised(url) for name in ("origin", "referer") if (url := header(headers, name)))
    return next((origin_of(url) for url in urls if url and is_web(url)), None)


def is_from_browser(headers: Headers) -> bool:
    marked = any(header(headers, name) is not None for name in ("sec-fetch-site", "origin"))
    return marked or (header(headers, "user-agent") or "").startswith("Mozilla/")


def is_navigation(headers: Headers) -> bool:
    """Over plain HTTP browsers send no Sec-Fetch-*, and a frame looks like a tab."""
    if header(headers, "sec-fetch-site") is None:
        return header(headers, "upgrade-insecure-requests") is not None
    return header(headers, "sec-fetch-mode") == "navigate" and header(headers, "sec-fetch-dest") not in _FRAMES


def is_tab(headers: Headers) -> bool:
    return header(headers, "sec-fetch-dest") == "document"


def is_through_worker(headers: Headers) -> bool:
    """Whether it is a navigation whose answer a service worker would get, and could keep as the live page."""
    is_passed_on = is_navigation(headers) and header(headers, "sec-fetch-dest") == "empty"
    return is_passed_on or header(headers, "service-worker-navigation-preload") is not None


def no_opener(headers: Headers) -> dict[str, str]:
    """`same-origin` would leave a tab with an opener that has that policy too, but only Chromium knows the other."""
    chromium = _CHROMIUM.search(header(headers, "user-agent") or "")
    is_known = chromium and int(chromium[1]) >= _FIRST_WITH_NOOPENER
    return {"Cross-Origin-Opener-Policy": "noopener-allow-popups" if is_known else "same-origin"}


def is_from_page(headers: Headers) -> bool:
    """Whether some page, other than one of the proxy's own, caused the request."""
    return (
        header(headers, "origin") is not None
        or header(headers, "sec-fetch-site") not in (None, "none")
        or not (header(headers, "referer") or "http://#").startswith("http://#")
    )


def asked_then(
    archive: Archive, found: StoredExchange, origin: str, page: OpenPage, moment: Moment
) -> StoredExchange | None:
    """`found`, if this origin's pages used its URL then. An answer to another's credentials gives way to their own."""
    if asking_origin(found.request_headers) == origin:
        return found
    theirs = own_exchanges(archive, page, found.url)
    for url in archive.exchanges.spellings(found.url):
        time_line = archive.exchanges.time_line(url.id, found.method, found.request_digest, moment, _CANDIDATES)
        theirs += [one for one in time_line if asking_origin(one.request_headers) == origin]
    is_personal = any(header(found.request_headers, name) for name in ("cookie", "authorization"))
    if found in theirs or (theirs and not is_personal):
        return found
    alike = (one for one in theirs if one.method == found.method and one.seen <= found.seen)
    return max(alike, key=lambda one: one.seen, default=None)


def own_exchanges(archive: Archive, page: OpenPage, url: str) -> list[StoredExchange]:
    if not (visit := page.visit):
        return []
    return [
        one for spelling in archive.exchanges.spellings(url) for one in archive.exchanges.own(visit.id, spelling.id)
    ]


def sealed(response: Headers, request: Headers) -> Headers:
    sharing = ("access-control-allow-origin", "timing-allow-origin") if header(request, "origin") else ()
    return (
        *without(response, ("cross-origin-resource-policy", *sharing)),
        ("Cross-Origin-Resource-Policy", "same-origin"),
        ("Content-Security-Policy", "frame-ancestors 'self'"),
    )


def preflight_headers(request: Headers) -> Headers | None:
    """Leave to ask. It tells nothing, since the request that follows is judged by itself."""
    if not (method := header(request, "access-control-request-method")):
        return None
    return (
        ("Access-Control-Allow-Origin", header(request, "origin") or "null"),
        ("Access-Control-Allow-Credentials", "true"),
        ("Access-Control-Allow-Methods", method),
        ("Access-Control-Allow-Headers", header(request, "access-control-request-headers") or ""),
        ("Access-Control-Max-Age", "0"),
        ("Cache-Control", "no-store"),
    )
