"""Keeping the past from a live tab of the same origin, which the proxy cannot see closing.

Such a tab can send any request that a page of the past can, so where one may be open, scripts and frames get little:

- A page, a frame or data goes to them only if a page that is open in the past asked for it at the time, and no more
  often than it did.
- A picture, sheet, script or font goes to them only if a page just opened in the past used it at the time. It is not
  counted: at the time, the browser's cache hid the repeats.
- Over plain HTTP a script or a frame can pose as a tab. So a tab is first led through a page at another origin, which
  neither can load, and comes back with that page as its Referer, which neither can forge.
"""

import posixpath
import re
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from revoir.archive.archive import Archive
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import host_of, port_of
from revoir.model.http import purposes
from revoir.model.http.headers import header
from revoir.model.stored import StoredExchange
from revoir.model.values import Kind, Request
from revoir.proxy.past.origins import OpenOrigins, OpenPage, asking_origin, origin_of, own_exchanges
from revoir.proxy.wire.requests import OwnResponse

_REMEMBERED = 20_000
_TAB_LASTS_SECONDS = 7 * 24 * 3600
_MARKING_SECONDS = 3600
_DETOURS = 32
_SEARCHED_BYTES = 8 * limits.MIB
_DETOUR_PORTS = (7388, 7389)
_DATA = (Kind.DOCUMENT, Kind.FRAME, Kind.API, Kind.BEACON, Kind.OTHER)
NAMING = (Kind.DOCUMENT, Kind.FRAME, Kind.STYLE, Kind.SCRIPT, Kind.API)
NO_FRAMING = (("Content-Security-Policy", "frame-ancestors 'none'"),)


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
    elif _kind(found) not in _DATA:
        return purposes.is_from_browser(request) and not _is_component(archive, opened, live, request, found)
    pages = _asked_then(archive, opened, _pages(opened), found, referer)
    return not any(page.count_given(found.url) < times for page, times in pages)


def _kind(found: StoredExchange) -> Kind:
    """What a service worker fetched for its page looks like data, even a picture."""
    asked = Request(found.url, found.method, found.request_headers)
    return purposes.kind_answered(asked, purposes.type_of(found.headers)) if found.kind is Kind.API else found.kind


def _is_component(
    archive: Archive, opened: OpenOrigins, live: LivePages, request: Request, found: StoredExchange
) -> bool:
    pages, referer = [*opened.recent, *_pages(opened)], header(request.headers, "referer")
    is_own = asking_origin(request.headers) == origin_of(request.url)
    if referer and is_own and referer in live and all(page.url != referer for page in pages):
        return bool(_asked_then(archive, opened, pages, found, referer))  # Else it is the live page that asks.
    is_used = any(own_exchanges(archive, page, found.url) for page in reversed(pages))
    return is_used or _is_named(archive, opened, found)


def _is_named(archive: Archive, opened: OpenOrigins, found: StoredExchange) -> bool:
    """A visit lacks what the browser had in its cache then. So this looks for the URL in what has been given out."""
    url = urlsplit(found.url)
    name, query = unquote(posixpath.basename(url.path)), f"?{url.query}" if url.query else ""
    for holder in reversed(list(opened.texts)):
        data = b"".join(archive.bodies.stream(holder.body.id, 0, _SEARCHED_BYTES)) if holder.body else b""
        text = data.decode(errors="replace")
        if _kind(holder) is Kind.SCRIPT and _kind(found) in (Kind.SCRIPT, Kind.STYLE):
            # Bundlers join a name from parts.
            if name and all(part in text for part in re.findall(r"[^\W_]+", name + query)):
                return True
        elif name in text or posixpath.basename(url.path) in text:
            bases = (urlsplit(base).path for base in (holder.url, *(page.url for page in list(opened.recent)[-1:])))
            relative = {posixpath.relpath(url.path, posixpath.dirname(base)) for base in bases}
            paths = (f"//{url.netloc}{url.path}", url.path, *relative, *(f"./{one}" for one in relative))
            text = unquote(text.replace("&amp;", "&").replace("\\/", "/"))
            spellings = (re.escape(unquote(path + query)) for path in paths)
            if any(re.search(rf"{one}(?<![\w/.-]{one})(?![\w/.?=-])", text) for one in spellings):
                return True
    return False


def is_due_frame(archive: Archive, opened: OpenOrigins, url: str) -> bool:
    """Whether an open page had this frame at the time, and has yet to get it."""
    return any(
        page.count_given(url) < times
        for page in _pages(opened)
        if (times := sum(one.kind is Kind.FRAME for one in own_exchanges(archive, page, url)))
    )


def _pages(opened: OpenOrigins) -> list[OpenPage]:
    return [page for page in list(opened.pages.values()) if page.url]


def _asked_then(
    archive: Archive, opened: OpenOrigins, pages: Iterable[OpenPage], found: StoredExchange, referer: str | None
) -> list[tuple[OpenPage, int]]:
    """The pages that asked for this URL with this Referer at the time, and how often."""
    counted, named_then = [], header(found.request_headers, "referer")
    for page in pages:
        own = [one for one in own_exchanges(archive, page, found.url) if one.kind is not Kind.DOCUMENT]
        if own and referer in (page.url, *(header(one.request_headers, "referer") for one in own)):
            counted.append((page, len(own)))
        elif (referer == page.url and found.kind is not Kind.DOCUMENT) and (
            named_then == page.url or (named_then is None and _is_named(archive, opened, found))
        ):
            counted.append((page, 1))  # That visit had it from the cache, or it was stored with no visit.
    return counted


def detour(opened: OpenOrigins, request: Request) -> OwnResponse:
    """Sends a navigation over plain HTTP to `pages.onward`, and keeps it for when the tab comes back."""
    port = next(port for port in _DETOUR_PORTS if port != port_of(request.url))
    opened.detours[target := f"http://{host_of(request.url)}:{port}/{secrets.token_hex(16)}"] = request
    for oldest in list(opened.detours)[:-_DETOURS]:
        opened.detours.pop(oldest, None)
    return OwnResponse(303, (("Location", target), ("Cache-Control", "no-store")))
