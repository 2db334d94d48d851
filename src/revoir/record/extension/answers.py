"""Answers that are known already, for when a page takes one from a cache that the extension cannot see into."""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from cachetools import FIFOCache, LRUCache

from revoir.archive.archive import Archive
from revoir.archive.read.stored_urls import stored_urls
from revoir.model import limits
from revoir.model.addresses.urls import absolute, without_fragment
from revoir.model.errors import RevoirError
from revoir.model.gaps import lacks_content
from revoir.model.http.body import Body
from revoir.model.http.headers import Headers, header
from revoir.model.http.purposes import REDIRECTS
from revoir.model.http.revalidation import refreshed_headers
from revoir.model.moments import LATEST
from revoir.model.stored import StoredExchange
from revoir.model.values import Exchange, Kind
from revoir.record.privacy.referrers import Referrers

STATIC_KINDS = (Kind.IMAGE, Kind.STYLE, Kind.FONT, Kind.SCRIPT)
"""They seldom change without their validators."""
_REMEMBERED = 2000
_BODY_BYTES = 16 * limits.MIB
_COPIES_CONSIDERED = 10
_CSS_URL = re.compile(rb"""(?:url\(\s*+["']?+|@import\s*+["'])(?!data:)([^"')\s]{1,2000}+)""")


TabSession = tuple[int, str]
"""A tab, and the origin of its page. What happened there, the site can know from its `sessionStorage`."""


class SessionAnswers:
    """What the browser gave in each session. No other memory may decide what a page or its site can notice."""

    def __init__(self) -> None:
        self._given: LRUCache[tuple[TabSession, str], tuple[Exchange, Body]] = LRUCache(
            _BODY_BYTES, lambda given: given[1].size + 4 * limits.KIB
        )
        self._refetched: FIFOCache[int, None] = FIFOCache(_REMEMBERED)
        self._missed_at: FIFOCache[int, int] = FIFOCache(_REMEMBERED)

    def note(self, session: TabSession, exchange: Exchange) -> None:
        """Only one whose headers can tell it from another is kept."""
        key, body = (session, exchange.request.url), exchange.body
        self._given.pop(key, None)
        is_whole = (exchange.request.method, exchange.status) == ("GET", 200) and not lacks_content(exchange.error)
        is_dated = is_same_edition(exchange.headers, exchange.headers, is_cached=True)
        if exchange.kind in STATIC_KINDS and is_whole and is_dated and body and body.size < _BODY_BYTES // 4:
            self._given[key] = (exchange, body)

    def note_missed(self, tab: int, url: str, seen: int) -> None:
        """A request that found no page, as one may that is reported before its page is."""
        self._missed_at[hash((tab, url))] = seen

    def given(self, session: TabSession, url: str) -> Exchange | None:
        found = self._given.get((session, url))
        return found[0] if found and found[0].seen > self._missed_at.get(hash((session[0], url)), 0) else None

    def is_first_refetch(self, session: TabSession, urls: Iterable[str]) -> bool:
        """`urls` are the addresses of one answer."""
        keys = [hash((session, url)) for url in urls]
        is_first = not any(key in self._refetched for key in keys)
        self._refetched.update(dict.fromkeys(keys))
        return is_first


class KnownAnswers:
    """The latest for each URL, in memory, and those in the archive, which `archive` gives if it can be read."""

    def __init__(self, archive: Callable[[], Archive]) -> None:
        self.referrers = Referrers()
        self.by_session = SessionAnswers()
        self._archive = archive
        self._heads: LRUCache[str, Exchange] = LRUCache(_REMEMBERED)
        self._bodies: LRUCache[str, Body] = LRUCache(_BODY_BYTES, lambda body: body.size + limits.KIB)
        self._asked_at: FIFOCache[int, int] = FIFOCache(_REMEMBERED)
        self._parts: LRUCache[str, set[str]] = LRUCache(_REMEMBERED // 10)

    def note_request(self, url: str, seen: int) -> None:
        self._asked_at[hash(url)] = seen

    def is_latest(self, exchange: Exchange) -> bool:
        """Whether no later request can have put another answer in the browser's cache."""
        return self._asked_at.get(hash(exchange.request.url), 0) <= exchange.seen

    def parts_of(self, sheet: str) -> list[str]:
        """What a sheet or its imports name and some page has loaded. Firefox takes those from memory with no trace."""
        found = [sheet]
        known = {sheet}
        for url in found:
            parts = [part for part in self._parts.get(url, ()) if part in self._heads and part not in known]
            found += parts
            known.update(parts)
        return found[1:]

    def remember(self, exchange: Exchange, *, is_for_page: bool = True) -> None:
        """A page never takes a document or an API answer from memory unreported, unless a worker fetched it."""
        url, body = exchange.request.url, exchange.body
        if exchange.request.method != "GET" or exchange.status in (None, 206) or not self.is_latest(exchange):
            return
        self._bodies.pop(url, None)
        if is_for_page and exchange.kind in (Kind.DOCUMENT, Kind.FRAME, Kind.API, Kind.BEACON):
            self._heads.pop(url, None)
            return
        self._heads[url] = replace(exchange, body=None)
        if body and not lacks_content(exchange.error) and body.size < _BODY_BYTES // 4:
            self._bodies[url] = body
            if exchange.kind is Kind.STYLE:
                named = {found.decode(errors="replace") for found in _CSS_URL.findall(body.read())[:_REMEMBERED]}
                self._parts[url] = {without_fragment(absolute(url, one) or "") for one in named}

    def recent(self, url: str) -> Exchange | None:
        head = self._heads.get(url)
        return head and replace(head, body=self._bodies.get(url))

    def recent_steps(self, url: str) -> Iterator[Exchange]:
        """Any redirects, and then the answer. One that a later request may have replaced is not given."""
        for _ in range(limits.REDIRECTS):
            if not ((step := self.recent(url)) and self.is_latest(step)):
                return
            yield step
            if not is_redirect(step):
                return
            url = without_fragment(absolute(url, header(step.headers, "location") or "") or "")

    async def same_as(self, wanted: Exchange, *, is_cached: bool) -> Exchange | None:
        """It with the body of another answer that is surely the same. An exact one is preferred."""
        recent = self.recent(wanted.request.url)
        if recent and recent.body and is_same_edition(wanted.headers, recent.headers, is_cached=is_cached):
            return with_body_of(wanted, recent, recent.body)
        return await asyncio.to_thread(self._stored, wanted, is_cached)

    def _copies(self, url: str) -> list[StoredExchange]:
        try:
            archive = self._archive()
            urls = stored_urls(archive, url)
            spellings = [one for one in archive.exchanges.spellings(urls[0]) if one.url in urls]
            lines = (archive.exchanges.time_line(one.id, "GET", None, LATEST, _COPIES_CONSIDERED) for one in spellings)
            return [one for line in lines for one in line if one.status == 200 and not lacks_content(one.error)]
        except RevoirError:  # The recorder reports it.
            return []

    def _stored(self, wanted: Exchange, is_cached: bool) -> Exchange | None:
        for copy in sorted(self._copies(wanted.request.url), key=lambda copy: copy.error is not None):
            is_same = is_same_edition(wanted.headers, copy.headers, is_cached=is_cached)
            if is_same and copy.body and copy.body.size <= limits.EXTENSION_COPY_BYTES:
                try:
                    return with_body_of(wanted, copy, Body(self._archive().bodies.read(copy.body.id)))
                except RevoirError:  # It is damaged, or has just been deleted.
                    continue
        return None


def with_body_of(wanted: Exchange, copy: Exchange | StoredExchange, body: Body) -> Exchange:
    """The copy's headers describe its body, which may have been changed."""
    headers = refreshed_headers(copy.headers, wanted.headers)
    return replace(wanted, status=200, headers=headers, body=body, error=copy.error, redacted=copy.redacted)


def is_redirect(exchange: Exchange) -> bool:
    return exchange.status in REDIRECTS


def is_same_edition(one: Headers, other: Headers, *, is_cached: bool) -> bool:
    """With no validator, only an answer from a cache is known by its date."""
    lengths = {header(headers, "content-length") for headers in (one, other)} - {None}
    if _validator(one) or _validator(other):
        return _validator(one) == _validator(other) and (len(lengths) < 2 or header(one, "etag") is not None)
    return is_cached and len(lengths) < 2 and header(one, "date") == header(other, "date") is not None


def _validator(headers: Headers) -> str | None:
    return header(headers, "etag") or header(headers, "last-modified")
