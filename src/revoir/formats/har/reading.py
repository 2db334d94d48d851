"""Reading a HAR file: its entries in order, and the visit that each belongs to."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from revoir.formats.har.entries import REDIRECTS, exchange_of
from revoir.formats.har.json_stream import JsonStream
from revoir.formats.importing.importer import Importer, derived_uid
from revoir.formats.visits.kinds import REFERRING_KINDS
from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, without_fragment
from revoir.model.errors import BadInputError
from revoir.model.http.headers import header, media_type
from revoir.model.http.purposes import HTML_TYPES, is_declared
from revoir.model.markup.sources import outline
from revoir.model.moments import SECOND
from revoir.model.values import Exchange, Kind, Role, Via, Visit


def read(file: BinaryIO, importer: Importer) -> None:
    grouping = _Grouping(importer)
    count = 0
    faults: list[str] = []
    try:
        for section, item in _items(JsonStream(file)):
            count += section == "entries"
            try:
                _take(section, item, grouping)
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
                cause = f"has no {error}" if isinstance(error, KeyError) else f"is malformed ({str(error)[:100]})"
                faults.append(f"entry {count:,} {cause}" if section == "entries" else f"a page {cause}")
    finally:
        grouping.finish()
    if faults:
        raise BadInputError(faults[0] + (f", and {len(faults) - 1:,} more cannot be read." if faults[1:] else "."))


def _take(section: str, item: Any, grouping: "_Grouping") -> None:
    if section == "pages":
        title = str(item.get("title") or "")
        grouping.titles[str(item["id"])] = "" if is_web(title) else title  # Chrome gives the URL.
    elif exchange := exchange_of(item):
        grouping.add(exchange, str(item.get("pageref") or ""))


def _items(stream: JsonStream) -> Iterator[tuple[str, Any]]:
    has_entries = False
    for name in stream.members():
        if name != "log":
            stream.value()
            continue
        for section in stream.members():
            has_entries |= section == "entries"
            if section in ("pages", "entries"):
                yield from ((section, stream.value()) for _ in stream.elements())
            else:
                stream.value()
    if not has_entries:
        raise BadInputError("it is JSON, but not HAR: its log has no entries.")


_SETTLED_AFTER = 10 * SECOND


class _Grouping:
    """Entries that name a page belong to it: its first document is the source, and later ones are frames unless they
    say that they are not. Entries that name none are placed by their Referer.
    """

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
        if visit and exchange.kind in REFERRING_KINDS:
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
