"""Which visit each entry of a HAR file belongs to.

Entries that name a page belong to it: its first document is the source, and later ones are frames unless they say
that they are not. Entries that name none are placed by their Referer.
"""

from dataclasses import replace

from revoir.formats.har.entries import REDIRECTS
from revoir.formats.importing.importer import Importer, derived_uid
from revoir.model import limits
from revoir.model.addresses.urls import absolute, without_fragment
from revoir.model.http.headers import header, media_type
from revoir.model.http.purposes import HTML_TYPES, is_declared
from revoir.model.markup.sources import outline
from revoir.model.moments import SECOND
from revoir.model.values import Exchange, Kind, Role, Via, Visit

_SETTLED_AFTER = 10 * SECOND
_REFERRED_TO = (Kind.FRAME, Kind.STYLE, Kind.SCRIPT)


class Grouping:
    def __init__(self, importer: Importer) -> None:
        self.titles: dict[str, str] = {}
        self._importer = importer
        self._by_page: dict[str, Visit] = {}
        self._by_referrer: dict[str, Visit] = {}
        self._frames: dict[str, Visit] = {}
        self._redirects: list[Exchange] = []

    def add(self, exchange: Exchange, page: str) -> None:
        url = without_fragment(exchange.request.url)
        referrer = self._by_referrer.get(header(exchange.request.headers, "referer") or "")
        visit = self._by_page.get(page) if page else referrer
        if exchange.kind is Kind.DOCUMENT and visit and not is_declared(exchange.request):
            is_frame = self._frames.get(url) is visit or (page and exchange.seen < visit.started + _SETTLED_AFTER)
            exchange = replace(exchange, kind=Kind.FRAME) if is_frame else exchange
        if exchange.kind is not Kind.DOCUMENT:
            self._add_component(exchange, visit)
        elif exchange.status in REDIRECTS:
            self._redirects.append(exchange)
            if len(self._redirects) > limits.REDIRECTS:
                self._importer.exchange(self._redirects.pop(0))
        else:
            self._begin(exchange, page, referrer)

    def finish(self) -> None:
        while self._redirects:
            self._importer.exchange(self._redirects.pop(0))

    def _add_component(self, exchange: Exchange, visit: Visit | None) -> None:
        is_early = visit and exchange.seen < visit.started + _SETTLED_AFTER
        self._importer.exchange(exchange, visit, Role.COMPONENT if is_early else Role.EXTRA)
        if visit and exchange.kind in _REFERRED_TO:
            self._by_referrer[exchange.request.url] = visit

    def _begin(self, source: Exchange, page: str, leader: Visit | None) -> None:
        url, content_type = without_fragment(source.request.url), header(source.headers, "content-type")
        title, frames = "", frozenset[str]()
        if source.body and media_type(content_type) in HTML_TYPES:
            title, frames = outline(url, source.body.chunks(), content_type)
        if not title and page not in self._by_page:
            title = self.titles.get(page, "")
        uid = derived_uid("har", url, source.seen)
        led_by = leader.uid if leader and leader.uid != uid else None
        visit = Visit(source.request.url, source.seen, Via.IMPORT, title, led_by=led_by, uid=uid)
        self._importer.visit(visit)
        for redirect in self._take_redirects_to(url):
            self._importer.exchange(redirect, visit)
        self._importer.exchange(source, visit, Role.SOURCE)
        # Requests to another origin name only the page's origin.
        self._by_page[page] = self._by_referrer[url] = self._by_referrer[absolute(url, "/") or url] = visit
        self._frames.update(dict.fromkeys(frames, visit))

    def _take_redirects_to(self, url: str) -> list[Exchange]:
        chain = []
        for redirect in self._redirects[::-1]:
            target = absolute(redirect.request.url, header(redirect.headers, "location") or "")
            if without_fragment(target or "") == url:
                self._redirects.remove(redirect)
                chain.append(redirect)
                url = without_fragment(redirect.request.url)
        return chain[::-1]
