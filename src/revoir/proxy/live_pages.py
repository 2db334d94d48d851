"""Keeping the past from a live tab of the same origin, which the proxy cannot see closing.

Such a tab can send any request that a page of the past can, so where one may be open, scripts and frames get little:

- A page, a frame or data goes to them only if a page that is open in the past asked for it at the time, and no more
  often than it did. Pictures, sheets, scripts and fonts do not go to a page that is known to be live.
- Over plain HTTP a script can pose as a tab. So a tab is first led through another origin, where no script can follow.
"""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress

from aiohttp import web

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model import purposes
from revoir.model.headers import header
from revoir.model.stored import StoredExchange
from revoir.model.urls import host_of, port_of
from revoir.model.values import Kind, Request
from revoir.proxy.past_origins import OpenOrigins, OpenPage, asking_origin, origin_of, own_exchanges

_REMEMBERED = 20_000
_TAB_LASTS_SECONDS = 7 * 24 * 3600
_MARKING_SECONDS = 3600
_DETOURS = 100
_DETOUR_PORTS = (7388, 7389)
_DATA = (Kind.DOCUMENT, Kind.FRAME, Kind.API, Kind.BEACON, Kind.OTHER)
NO_FRAMING = {"Content-Security-Policy": "frame-ancestors 'none'"}


class LivePages:
    """The origins and pages that one user's browsers have had from the live web, as hashes.

    A tab outlasts the proxy. So a file's date tells the next run that there were some, though not where.
    """

    def __init__(self, user: User) -> None:
        self._seen: dict[int, None] = {}
        self._mark, self._marked = user.folder / "proxy-used-live", 0.0
        self._unknown_until = self._mark.stat().st_mtime + _TAB_LASTS_SECONDS if self._mark.exists() else 0.0

    def note(self, request: Request) -> None:
        if asker := asking_origin(request.headers):
            self.add(asker)
        if purposes.kind_asked(request) in (Kind.DOCUMENT, Kind.FRAME):
            self.add(origin_of(request.url))
            self.add(request.url)
        if time.time() > self._marked + _MARKING_SECONDS:
            self._marked = time.time()
            with suppress(OSError):  # Browsing goes on with a full disk.
                self._mark.touch(0o600)

    def may_have_tab(self, origin: str) -> bool:
        return origin in self or time.time() < self._unknown_until

    def add(self, origin_or_url: str) -> None:
        key = hash(origin_or_url)
        self._seen[key] = self._seen.pop(key, None)
        if len(self._seen) > _REMEMBERED:
            self._seen.pop(next(iter(self._seen)), None)

    def __contains__(self, origin_or_url: str) -> bool:
        return hash(origin_or_url) in self._seen


def is_withheld(
    archive: Archive, opened: OpenOrigins, live: LivePages, request: Request, found: StoredExchange
) -> bool:
    """For a browser's request that is not a tab's."""
    headers, referer = request.headers, header(request.headers, "referer")
    may_be_live = live.may_have_tab(asking_origin(headers) or origin_of(request.url))
    if not may_be_live:  # A tab may also have been opened without the proxy.
        is_page = found.kind is Kind.DOCUMENT and purposes.type_of(found.headers) in purposes.HTML_TYPES
        if not is_page or purposes.kind_asked(request) in (Kind.DOCUMENT, Kind.FRAME):
            return False
    elif found.kind not in _DATA:
        if not referer or asking_origin(headers) != origin_of(request.url):
            return False
        is_live_only = referer in live and all(page.url != referer for page in _pages(opened))
        return is_live_only and not _asked_then(archive, _pages(opened), found, referer)
    pages = _asked_then(archive, _pages(opened), found, referer)
    return not any(page.count_given(found.url) < times for page, times in pages)


def is_frame_of_open_page(archive: Archive, opened: OpenOrigins, url: str) -> bool:
    return any(one.kind is Kind.FRAME for page in _pages(opened) for one in own_exchanges(archive, page, url))


def _pages(opened: OpenOrigins) -> list[OpenPage]:
    return [page for page in list(opened.pages.values()) if page.url]


def _asked_then(
    archive: Archive, pages: Iterable[OpenPage], found: StoredExchange, referer: str | None
) -> list[tuple[OpenPage, int]]:
    """The pages that asked for this URL with this Referer at the time, and how often."""
    counted = []
    for page in pages:
        own = [one for one in own_exchanges(archive, page, found.url) if one.kind is not Kind.DOCUMENT]
        if own and referer in (page.url, *map(_referer, own)):
            counted.append((page, len(own)))
        elif referer == page.url and found.kind is not Kind.DOCUMENT and _referer(found) in (page.url, None):
            counted.append((page, 1))  # That visit had it from the cache, or it was stored with no visit.
    return counted


def _referer(exchange: StoredExchange) -> str | None:
    return header(exchange.request_headers, "referer")


def detour(opened: OpenOrigins, url: str) -> web.Response | None:
    """The next step of a navigation over plain HTTP; None once it has come back.

    A script's request that poses as one has a header for which the other origin would have to give leave.
    """
    if url in opened.returning:
        opened.returning.discard(url)
        return None
    if target := opened.detours.pop(url, None):
        opened.returning.add(target)
    else:
        port = next(port for port in _DETOUR_PORTS if port != port_of(url))
        opened.detours[target := f"http://{host_of(url)}:{port}/{secrets.token_hex(16)}"] = url
        for oldest in list(opened.detours)[:-_DETOURS]:
            opened.detours.pop(oldest, None)
    return web.Response(status=307, headers={"Location": target, "Cache-Control": "no-store"})
