"""Keeps a page that was not recorded from being named by the requests that follow it.

A `Referer` or `Origin` is stored only if it names something that this source has recorded, and has not passed over
since. So it does not matter how the page went unseen: in a pause, from the client's cache, or before a restart. Only
hashes are held, and only in memory.
"""

import re
from dataclasses import replace
from urllib.parse import unquote

from cachetools import FIFOCache

from revoir.model.addresses.urls import is_web, without_fragment
from revoir.model.redaction.secrets import REDACTED
from revoir.model.values import Exchange, Kind

_REMEMBERED = 50_000
_NAMING_THE_ASKER = ("referer", "origin", "ping-from")
_NEVER_REFER = (Kind.IMAGE, Kind.FONT, Kind.MEDIA, Kind.ICON, Kind.BEACON)
_ORIGIN = re.compile(r"[^/]*//[^/?#]*")
_ADDRESS_IN_QUERY = re.compile(r"(?<==)https?(?::|%3[Aa])[^&#]*")


class Referrers:
    def __init__(self) -> None:
        self._is_recorded: FIFOCache[int, bool] = FIFOCache(_REMEMBERED)

    def note_page(self, url: str, *, is_recorded: bool) -> None:
        """For a document, frame or route. Between sites, a browser names it by its origin alone."""
        self._note(url, is_recorded)
        if origin := _ORIGIN.match(url):
            self._note(origin[0], is_recorded)

    def note_request(self, url: str, kind: Kind | None, *, is_recorded: bool) -> None:
        """`kind` is None while it is unknown."""
        if kind in (Kind.DOCUMENT, Kind.FRAME, None):
            self.note_page(url, is_recorded=is_recorded)
        elif is_recorded and kind not in _NEVER_REFER:
            self._note(url, True)

    def cleaned(self, exchange: Exchange) -> Exchange:
        request = exchange.request
        unrecorded = {
            value
            for name, value in request.headers
            if name.lower() in _NAMING_THE_ASKER and is_web(value) and not self._was_recorded(value)
        }
        url = request.url
        if exchange.kind not in (Kind.DOCUMENT, Kind.FRAME):  # Visitor counters report `document.referrer`.
            url = _ADDRESS_IN_QUERY.sub(
                lambda found: REDACTED if self._was_passed_over(unquote(found[0])) else found[0], url
            )
        if not unrecorded and url == request.url:
            return exchange
        # An answer may repeat the origin, to allow it.
        asked, answered = (
            tuple(pair for pair in each if pair[1] not in unrecorded) for each in (request.headers, exchange.headers)
        )
        return replace(exchange, request=replace(request, url=url, headers=asked), headers=answered)

    def _note(self, url: str, is_recorded: bool) -> None:
        self._is_recorded[hash(without_fragment(url))] = is_recorded

    def _states(self, address: str) -> set[bool | None]:
        """`https://example.org/` names both a home page and an origin."""
        url = without_fragment(address)
        origin = url.removesuffix("/")
        return {self._is_recorded.get(hash(each)) for each in (url, origin if _ORIGIN.fullmatch(origin) else url)}

    def _was_recorded(self, address: str) -> bool:
        return self._states(address) - {None} == {True}

    def _was_passed_over(self, address: str) -> bool:
        return False in self._states(address)
