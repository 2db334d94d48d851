"""Reading HAR, the JSON log that developer tools and debugging proxies save: its entries, and their visits."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from typing import Any, BinaryIO
from urllib.parse import urlencode

from dateutil.parser import isoparse
from w3lib.encoding import resolve_encoding

from revoir.formats.importing.importer import Importer, derived_uid
from revoir.formats.importing.json_stream import JsonStream
from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, normalised, without_fragment
from revoir.model.errors import BadInputError
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, charset, header, media_type, without
from revoir.model.http.purposes import (
    BY_LABEL,
    HTML_TYPES,
    REDIRECTS,
    REFERRING_KINDS,
    is_declared,
    is_prefetch,
    kind_answered,
    kind_asked,
)
from revoir.model.markup.html import html_codec
from revoir.model.markup.sources import outline
from revoir.model.moments import SECOND, from_datetime
from revoir.model.text import well_formed
from revoir.model.values import Exchange, Kind, Request, Role, Via, Visit

_SETTLED_AFTER = 10 * SECOND
_Json = dict[str, Any]
_FIREFOX_CUTS_AT = 1024 * 1024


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


def _take(section: str, item: Any, grouping: "_Grouping") -> None:
    if section == "pages":
        title = str(item.get("title") or "")
        grouping.titles[str(item["id"])] = "" if is_web(title) else title  # Chrome gives the URL.
    elif exchange := _exchange_of(item):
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


def _exchange_of(entry: _Json) -> Exchange | None:
    """None for what is not HTTP, such as a `data:` URL or a WebSocket."""
    url = normalised(well_formed(entry["request"]["url"]))
    if url is None:
        return None
    request, response = _request(url, entry["request"]), entry["response"]
    started = isoparse(entry["startedDateTime"].strip())
    if not 1970 <= started.year <= 9000:
        raise ValueError(f"the year {started.year} is impossible")
    seen = from_datetime(started if started.tzinfo else started.replace(tzinfo=UTC))
    status, content = int(response["status"]), response.get("content") or {}
    headers = _response_headers(response, content)
    kind = _kind(request, entry.get("_resourceType"), media_type(header(headers, "content-type")), status)
    failure = Gap.from_browser(well_formed(str(response["_error"]))) if response.get("_error") else None
    if not 100 <= status <= 999:
        return Exchange(request, seen, kind, error=failure or Gap(Cause.HAR_NO_ANSWER))
    if not content.get("text"):
        is_empty = status in (204, 304, *REDIRECTS) or request.method == "HEAD" or _is_empty(response, headers)
        if is_empty and not failure:
            return Exchange(request, seen, kind, status, headers, Body())
        return Exchange(request, seen, kind, status, headers, None, failure or Gap(Cause.HAR_NO_BODY))
    data, headers = _data(content, headers)
    if _FIREFOX_CUTS_AT in (len(data), len(content["text"])) and int(content.get("size") or 0) > len(data):
        failure = failure or Gap(Cause.HAR_HOLDS_START)
    # With a 304, the text is the browser's cached copy.
    return Exchange(request, seen, kind, 200 if status == 304 else status, headers, Body(data), failure)


def _request(url: str, request: _Json) -> Request:
    headers, posted = _headers(request), request.get("postData") or {}
    fields = [(field["name"], field.get("value") or "") for field in posted.get("params") or ()]
    text = well_formed(posted.get("text") or urlencode(fields))
    if text and posted.get("mimeType") and not header(headers, "content-type"):
        headers += (("Content-Type", well_formed(posted["mimeType"])),)
    return Request(url, well_formed(request.get("method", "GET").upper()), headers, text.encode() or None)


def _headers(message: _Json) -> Headers:
    """Without HTTP/2's pseudo-headers. Some tools join the values of one name with line breaks."""
    return tuple(
        (well_formed(pair["name"]).strip(), well_formed(value))
        for pair in message.get("headers") or ()
        if not pair["name"].startswith(":")
        for value in str(pair.get("value", "")).replace("\r", "").split("\n")
    )


def _response_headers(response: _Json, content: _Json) -> Headers:
    headers = _headers(response)
    if "/" in (content.get("mimeType") or "") and not header(headers, "content-type"):
        headers += (("Content-Type", well_formed(content["mimeType"])),)
    if response.get("redirectURL") and not header(headers, "location"):
        headers += (("Location", well_formed(response["redirectURL"])),)
    return headers


def _is_empty(response: _Json, headers: Headers) -> bool:
    """A size of 0 is also what tools write when they kept nothing, so nothing else may speak of a body."""
    if (length := header(headers, "content-length")) is not None:
        return length.strip() == "0"
    content = response.get("content") or {}
    return content.get("text") == "" and content.get("size") == 0 and not content.get("comment")


def _data(content: _Json, headers: Headers) -> tuple[bytes, Headers]:
    """Text was decoded when the file was saved, so it is put back into the charset that it declares."""
    text: str = content["text"]
    if str(content.get("encoding")).lower() == "base64":
        return base64.b64decode("".join(text.split()), validate=True), headers
    try:
        utf8 = text.encode(errors="surrogateescape")
    except UnicodeError:
        utf8 = well_formed(text).encode()
    content_type = header(headers, "content-type")
    if media_type(content_type) in HTML_TYPES:
        codec = html_codec(utf8, content_type)
    else:
        codec = resolve_encoding(charset(content_type) or "utf-8") or "utf-8"
    if codec == "utf-8":
        return utf8, headers
    with suppress(UnicodeError, LookupError):
        return text.encode(codec, "surrogateescape"), headers
    return utf8, (*without(headers, {"content-type"}), ("Content-Type", f"{media_type(content_type)}; charset=utf-8"))


def _kind(request: Request, resource_type: str | None, content_type: str, status: int) -> Kind:
    if is_prefetch(request):
        return Kind.OTHER
    declared = kind_asked(request) if header(request.headers, "sec-fetch-dest") else None
    labelled = None if resource_type == Kind.OTHER else BY_LABEL.get(resource_type or "")
    if kind := declared or labelled or kind_asked(request):
        return kind
    is_page = content_type in HTML_TYPES and request.method == "GET" and status < 400
    return Kind.DOCUMENT if is_page else kind_answered(request, content_type)
