"""Grouping exchanges into visits, from headers and times alone. It does no I/O and reads no clock.

Rules:
- A client is an address and a User-Agent. Clients never share a visit.
- A top-level document begins a visit when it is answered; redirects on the way join that visit.
- Any other request belongs to the visit that its Referer names: the page, or one of its frames, style sheets or
  scripts. A Referer cut down to an origin names the latest visit that used that origin.
- It is a component while the page is loading, and an extra once the page has settled.
- What belongs to a page that may not be recorded, or was opened in a pause, is not recorded, at any depth.
- Every table forgets its oldest entries, so memory is bounded.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from cachetools import LRUCache

from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, normalised, without_fragment
from revoir.model.addresses.volatile import stable_key
from revoir.model.http import purposes
from revoir.model.http.headers import Headers, header
from revoir.model.values import Kind, Request, Role, Via, Visit

QUIET = 2_000_000
"""A page has settled when it has had nothing loading for this many microseconds."""
LONGEST_SETTLING = 15_000_000
REMEMBERED = 5000
_REDIRECTS_REMEMBERED = 100
_CALLS_REMEMBERED = 200
_ORIGIN = re.compile(r"[^/]*//[^/]*/?")
_INCIDENTAL = (Kind.BEACON, Kind.ICON, Kind.SOCKET, Kind.OTHER)

_Value = TypeVar("_Value")


class _Recent(Generic[_Value]):
    """Keeps hashes in place of names, which can be long and private."""

    def __init__(self, size: int) -> None:
        self._values: LRUCache[int, _Value] = LRUCache(size)

    def get(self, *name: object) -> _Value | None:
        return self._values.get(hash(name))

    def take(self, *name: object) -> _Value | None:
        return self._values.pop(hash(name), None)

    def put(self, value: _Value, *name: object) -> None:
        self._values[hash(name)] = value


@dataclass(eq=False, slots=True)
class OpenVisit:
    """With no `visit`, it stands for a page that may not be recorded."""

    visit: Visit | None
    answered: int = 0
    active: int = 0
    loading: int = 0
    media_bytes: int = 0
    frames: frozenset[str] = frozenset()
    """The frames that its source names."""
    calls: set[int] = field(default_factory=set)
    hidden_url: str = ""
    """Of a page that was not recorded. If it may be by now, it was opened in a pause."""

    def is_loading(self, now: int) -> bool:
        return now - self.answered <= LONGEST_SETTLING and (self.loading > 0 or now - self.active <= QUIET)


@dataclass(eq=False, slots=True, weakref_slot=True)
class Placement:
    """Where an exchange belongs. It is final once answered, except that a redirect joins the visit it ends in."""

    client: tuple[str, str | None]
    request: Request
    seen: int
    kind: Kind | None
    owner: OpenVisit | None = None
    role: Role = Role.EXTRA
    redirects: tuple["Placement", ...] = ()
    awaited_by: OpenVisit | None = None

    @property
    def visit(self) -> Visit | None:
        return self.owner.visit if self.owner else None


class Grouping:
    def __init__(self, allows: Callable[[str], bool]) -> None:
        self._allows = allows
        self._pages: _Recent[OpenVisit] = _Recent(REMEMBERED)
        self._components: _Recent[OpenVisit] = _Recent(REMEMBERED)
        self._origins: _Recent[OpenVisit] = _Recent(REMEMBERED)
        self._latest: _Recent[OpenVisit] = _Recent(REMEMBERED)
        self._redirects: _Recent[tuple[Placement, ...]] = _Recent(_REDIRECTS_REMEMBERED)

    def asked(self, address: str, request: Request, now: int) -> Placement | None:
        """None if it must leave no trace."""
        place = Placement((address, header(request.headers, "user-agent")), request, now, purposes.kind_asked(request))
        if not self._allows(request.url):
            if place.kind is Kind.DOCUMENT:
                self._latest.put(hidden := OpenVisit(None, now, now, hidden_url=request.url), place.client)
                self._pages.put(hidden, place.client, request.url)
                # Only a path may be excluded, and other sites are told only the origin of the page that asks.
                self._origins.put(hidden, place.client, _origin(request.url))
            elif place.kind is Kind.FRAME:
                place.owner = OpenVisit(None, now, now)
                self._remember_component(place)
            return None
        place.redirects = self._redirected_here(place)
        place.owner, is_sure = self._owner(place)
        if self._is_undeclared_frame(place):
            place.kind = Kind.FRAME
        if place.owner and not place.visit and (place.kind is not Kind.DOCUMENT or purposes.is_prefetch(request)):
            self._remember_component(place)
            return None
        if is_sure and place.owner and self._shapes_version(place, place.owner):
            place.role, place.awaited_by = Role.COMPONENT, place.owner
            place.owner.loading += 1
        return place

    def answered(self, place: Placement, status: int | None, headers: Headers, now: int) -> None:
        """Call once. A status of None means that the origin failed to answer."""
        content_type = purposes.type_of(headers)
        location = header(headers, "location") if status and 300 < status < 400 else None
        if place.kind is None:
            # A redirect's own type tells nothing of what it leads to.
            place.kind = purposes.kind_answered(place.request, "text/html" if location else content_type)
        if place.kind is Kind.DOCUMENT or content_type == purposes.EVENT_STREAM:
            self.ended(place, now)
            place.role = Role.EXTRA
        if place.kind is not Kind.DOCUMENT:
            self._remember_component(place)
        elif (
            purposes.is_prefetch(place.request)
            or place.request.method in ("HEAD", "OPTIONS")
            or purposes.gives_no_visit(place.request, status)
        ):
            place.owner = None
        elif not location:
            is_markup = content_type in ("", *purposes.HTML_TYPES)
            self._begin_visit(place, now, has_components=is_markup and status not in purposes.NO_CONTENT)
        else:
            place.owner = None
        if location and place.kind in (Kind.DOCUMENT, Kind.FRAME) and (target := absolute(place.request.url, location)):
            hops, place.redirects = (*place.redirects, place)[-limits.REDIRECTS :], ()
            self._redirects.put(hops, place.client, without_fragment(target))

    def ended(self, place: Placement, now: int) -> None:
        if awaiting := place.awaited_by:
            place.awaited_by = None
            if awaiting.is_loading(now):
                awaiting.active = now
            awaiting.loading -= 1

    def _redirected_here(self, place: Placement) -> tuple[Placement, ...]:
        hops = self._redirects.take(place.client, place.request.url) if place.kind in (Kind.DOCUMENT, None) else None
        return hops if hops and place.seen - hops[-1].seen <= LONGEST_SETTLING else ()

    def _is_undeclared_frame(self, place: Placement) -> bool:
        """Over plain HTTP, a browser asks for a frame just as it does for a page."""
        if place.kind is not Kind.DOCUMENT or purposes.is_declared(place.request) or not place.owner:
            return False
        if place.owner.hidden_url and self._allows(place.owner.hidden_url):
            return False  # Its frames came in the pause, so this is a link.
        if not place.visit or (place.redirects and place.redirects[0].kind is Kind.FRAME):
            return True
        return place.request.url in place.owner.frames and place.owner.is_loading(place.seen)

    def _owner(self, place: Placement) -> tuple[OpenVisit | None, bool]:
        """The visit that made the request, and whether that is more than a guess."""
        named = [normalised(url) for name in ("referer", "origin") if (url := header(place.request.headers, name))]
        referrers = [without_fragment(url) for url in named if url and is_web(url)]
        if not all(map(self._allows, referrers)):
            return OpenVisit(None), True
        latest = self._latest.get(place.client)
        loading = latest if latest and latest.is_loading(place.seen) else None
        if referrers:
            return self._named_by(referrers[0], place, loading)
        if place.kind is Kind.DOCUMENT or header(place.request.headers, "sec-fetch-site") == "none":
            return None, True
        return (loading if purposes.is_from_browser(place.request) else None), True

    def _named_by(self, referrer: str, place: Placement, loading: OpenVisit | None) -> tuple[OpenVisit | None, bool]:
        origin = _origin(referrer)
        page, by_origin = self._pages.get(place.client, referrer), self._origins.get(place.client, origin)
        if referrer == origin and by_origin:
            if place.kind is Kind.SOCKET:  # A handshake has no Referer, and its Origin does not mean the home page.
                return by_origin, True
            is_home_page = page and _origin(place.request.url) == origin and not by_origin.is_loading(place.seen)
            return (page if is_home_page else by_origin), True
        earlier = self._components.get(place.client, referrer)
        if page and not (earlier and earlier.answered > page.answered) and not (earlier and not earlier.visit):
            return page, True
        if earlier and (not earlier.visit or earlier.is_loading(place.seen)):
            return earlier, True
        # A style sheet that came from the client's cache still asks for its images.
        if loading and referrer.partition("?")[0].endswith(".css"):
            return loading, True
        if earlier and loading and loading.visit and earlier.visit and loading.visit.url == earlier.visit.url:
            return loading, True
        return earlier or by_origin, False  # Perhaps a route that a single-page app moved to.

    def _shapes_version(self, place: Placement, owner: OpenVisit) -> bool:
        request = place.request
        if place.kind in (Kind.DOCUMENT, *_INCIDENTAL) or purposes.is_prefetch(request):
            return False
        if not owner.is_loading(place.seen):
            return False
        if place.kind not in (Kind.API, None) or request.method != "GET":
            return True
        call = hash(stable_key(request.url, Kind.API))
        is_polling = call in owner.calls
        if len(owner.calls) < _CALLS_REMEMBERED:
            owner.calls.add(call)
        return not is_polling

    def _begin_visit(self, place: Placement, now: int, *, has_components: bool) -> None:
        url, leader = place.request.url, place.visit
        visit = Visit(url, place.seen, Via.PROXY, led_by=leader.uid if leader else None)
        place.owner = place.awaited_by = owner = OpenVisit(visit, now, now, loading=1)
        place.role = Role.SOURCE
        for redirect in place.redirects:
            redirect.owner = owner
        self._pages.put(owner, place.client, url)
        self._components.take(place.client, url)
        if has_components:
            self._origins.put(owner, place.client, _origin(url))
            self._latest.put(owner, place.client)

    def _remember_component(self, place: Placement) -> None:
        """It may be the Referer of further requests."""
        if place.owner and (place.kind in purposes.REFERRING_KINDS or (place.kind is None and not place.visit)):
            self._components.put(place.owner, place.client, place.request.url)
            origin = _origin(place.request.url)
            known = self._origins.get(place.client, origin)
            # An origin that has a page of its own still loading keeps it.
            if not (known and known.visit and _origin(known.visit.url) == origin and known.is_loading(place.seen)):
                self._origins.put(place.owner, place.client, origin)


def _origin(url: str) -> str:
    found = _ORIGIN.match(url)
    return found[0] if found else url
