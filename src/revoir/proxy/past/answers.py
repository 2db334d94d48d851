"""One request, answered from a snapshot. `origins` has the rules for pages in browsers."""

from dataclasses import dataclass, replace

from revoir.archive.archive import Archive
from revoir.model.addresses.commands import Snapshot, named, spell
from revoir.model.gaps import is_withheld
from revoir.model.http.headers import Headers, header, without
from revoir.model.http.purposes import REFERRING_KINDS, is_websocket
from revoir.model.moments import http_date, local_time
from revoir.model.stored import StoredExchange
from revoir.model.values import Kind, Request
from revoir.proxy.past import live_pages, origins, pages
from revoir.proxy.past.live_pages import LivePages
from revoir.proxy.past.origins import OpenOrigins, OpenPage, asking_origin, is_from_browser, is_navigation, origin_of
from revoir.proxy.wire.requests import OwnResponse
from revoir.replay.content import gap_cause, stored_response
from revoir.replay.resolver import Resolution, Resolver
from revoir.replay.snapshots import resolve_in

_NOT_FOR_THIS_PAGE = "Or it was, but the page that asks for it now did not. Reloading the page may help."
_IN_THE_VIEWER = "`revoir open` shows the page as you saw it."
_THROUGH_WORKER = (
    "This site's service worker is from the live web, so it is given no page of the past. "
    "Reload in a few seconds, or hold Shift and reload now."
)


@dataclass(frozen=True, slots=True)
class Past:
    archive: Archive
    snapshot: Snapshot
    opened: OpenOrigins
    live: LivePages
    way_back: str

    def answer(self, request: Request) -> OwnResponse:
        headers = request.headers
        if header(headers, "service-worker") and header(headers, "referer") == request.url:
            return pages.idle_worker()  # An installed worker looks for its update.
        if header(headers, "service-worker") or is_websocket(headers):
            return self._not_seen(request, "Service workers and WebSockets are not replayed.")
        if origins.is_through_worker(headers):
            return pages.page(headers, 404, "Not seen", _THROUGH_WORKER, self.way_back)
        asker = asking_origin(headers)
        if asker is None and header(headers, "sec-fetch-site") == "same-origin":
            asker = origin_of(request.url)
        if self._may_be_a_pretence(request):
            return self._by_detour(request)
        if is_navigation(headers) or asker is None or not is_from_browser(headers):
            return self._for_anyone(request, asker)
        if (page := self.opened.pages.get(asker)) is None:
            self.live.add(asker)
            return self._not_seen(request, "The page that asks was not opened in this snapshot. Reload it.")
        is_preflight = request.method == "OPTIONS" and request.url not in self.opened.detours
        if is_preflight and (leave := origins.preflight_headers(headers)):
            return OwnResponse(204, leave)
        return self._for_page(request, asker, page)

    def _may_be_a_pretence(self, request: Request) -> bool:
        """Whether it is a navigation over plain HTTP, to where a live tab may be open."""
        url, headers = request.url, request.headers
        if not (is_navigation(headers) and header(headers, "sec-fetch-site") is None and is_from_browser(headers)):
            return False
        if url in self.opened.detours:
            return True
        is_contested = url.startswith("http:") and self.live.may_have_tab(origin_of(url))
        return is_contested and not live_pages.is_due_frame(self.archive, self.opened, url)

    def _by_detour(self, request: Request) -> OwnResponse:
        if waiting := self.opened.detours.get(request.url):
            return pages.onward(waiting.url)
        if not (first := self.opened.detours.get(header(request.headers, "referer") or "")):
            return live_pages.detour(self.opened, request)
        asked = first if first.url == request.url else request  # A stored redirect may have led on.
        response = self._for_anyone(asked, asking_origin(first.headers))
        return replace(response, headers=response.headers + live_pages.NO_FRAMING)

    def _is_withheld(self, request: Request, found: Resolution) -> bool:
        return live_pages.is_withheld(self.archive, self.opened, self.live, request, found.exchange)

    def _for_page(self, request: Request, asker: str, page: OpenPage) -> OwnResponse:
        found = self._resolve(request, page)
        if origin_of(request.url) != asker:
            found = self._as_asked_then(found, asker, page)
        if found is None or self._is_withheld(request, found):
            return self._not_seen(request, _NOT_FOR_THIS_PAGE)
        if found.exchange.kind in REFERRING_KINDS:  # What these load names them, not the page, as its Referer.
            self.opened.open(request.url)
        return self._replay(request, found, seal=False)

    def _for_anyone(self, request: Request, asker: str | None) -> OwnResponse:
        is_new = origin_of(request.url) not in self.opened.pages
        found = self._resolve(request, self.opened.pages.get(asker or origin_of(request.url), OpenPage()))
        may_open = is_navigation(request.headers) or not is_from_browser(request.headers)
        if not may_open and (found is None or self._is_withheld(request, found)):
            return self._not_seen(request, _NOT_FOR_THIS_PAGE)
        if found is None:
            return self._not_seen(request, self._first_seen(request.url))
        is_tab = origins.is_tab(request.headers)
        response = self._replay(request, found, seal=not is_tab and not self._is_shared(found, request, asker))
        if may_open:
            visit = Resolver(self.archive).page(request.url, self.snapshot.moment)
            self.opened.open(request.url, visit, is_page=visit is not None or is_tab)
        if not is_tab:
            return response
        # Or the browser would fill the page with components that it had from the live web before it used the proxy.
        clearing = {"Clear-Site-Data": '"cache"'} if is_new else {}
        added = origins.no_opener(request.headers) | clearing
        return replace(response, headers=(*without(response.headers, set(map(str.lower, added))), *added.items()))

    def _resolve(self, request: Request, page: OpenPage) -> Resolution | None:
        return resolve_in(self.archive, self.snapshot, request, page.visit, page.count(request))

    def _as_asked_then(self, found: Resolution | None, asker: str, page: OpenPage) -> Resolution | None:
        theirs = found and origins.asked_then(self.archive, found.exchange, asker, page, self.snapshot.moment)
        return replace(found, exchange=theirs) if found and theirs else None

    def _is_shared(self, found: Resolution, request: Request, asker: str | None) -> bool:
        """Whether an open page used this very answer then, and in the same way: naming itself, or not."""
        if asker:
            page = self.opened.pages.get(asker)
            return page is not None and self._as_asked_then(found, asker, page) == found
        exchange, origin = found.exchange, origin_of(request.url)
        others = [page for other, page in list(self.opened.pages.items()) if other != origin]
        return asking_origin(exchange.request_headers) is None and any(
            exchange in origins.own_exchanges(self.archive, page, exchange.url) for page in others
        )

    def _replay(self, request: Request, found: Resolution, *, seal: bool) -> OwnResponse:
        """Validators are ignored: a 304 would leave the client with what it has from the live web."""
        exchange, content = found.exchange, Resolver(self.archive).content(found)
        stored = stored_response(found.exchange, content, _range(request.headers, exchange))
        if is_withheld(exchange.error) and exchange.kind is Kind.DOCUMENT:
            cause = f"{exchange.url} was seen on {local_time(exchange.seen)}, but {exchange.error}."
            return pages.page(request.headers, 404, "No source", cause, _IN_THE_VIEWER, self.way_back)
        if content is None or stored is None or stored.status == 304:
            return self._not_seen(request, f"It was asked for on {local_time(exchange.seen)}: {gap_cause(exchange)}.")
        headers = (*without(stored.headers, ("memento-datetime",)), ("Memento-Datetime", http_date(exchange.seen)))
        if exchange.kind in live_pages.NAMING:
            self.opened.texts.append(exchange)
        if seal:
            headers = origins.sealed(headers, request.headers)
        body = content.stream(stored.start, stored.end) if stored.end > stored.start else iter(())
        return OwnResponse(stored.status, headers, body)

    def _first_seen(self, url: str) -> str:
        first = Resolver(self.archive).first_exchange(url)
        if first is None:
            return "It is not in the archive at any other time."
        how = "" if first.method == "GET" else f", with {first.method} (method and body must match)"
        return f"It was first seen on {local_time(first.seen)}{how}: {spell('first', url)}"

    def _not_seen(self, request: Request, *details: str) -> OwnResponse:
        lacking = f"{request.url} was not seen as of {named(self.snapshot.moment)}."
        return pages.page(request.headers, 404, "Not seen", lacking, *details, self.way_back)


def _range(headers: Headers, exchange: StoredExchange) -> str | None:
    """A piece of the past must not be added to a piece of the live file."""
    condition = header(headers, "if-range")
    validators = (None, header(exchange.headers, "etag"), header(exchange.headers, "last-modified"))
    return header(headers, "range") if condition in validators else None
