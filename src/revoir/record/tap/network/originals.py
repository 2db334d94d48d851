"""Which request brought each recent answer over the network, for when a cache or service worker gives it again.

Requests that are not recorded count too: what a page loaded while recording was paused, or just as it was left, is in
the memory cache for the next page. Only hashes and request ids are held, and only in memory.
"""

from cachetools import FIFOCache

from revoir.browser.cdp import Json
from revoir.model.addresses.urls import without_fragment
from revoir.model.http.headers import header
from revoir.record.tap.network.open_exchange import OpenExchange, header_pairs

_REMEMBERED = 10_000


class OriginalRequests:
    """A request and the headers that crossed the network for it are reported by two processes, in either order."""

    def __init__(self) -> None:
        self._asked: FIFOCache[str, int] = FIFOCache(_REMEMBERED)
        self._editions: FIFOCache[str, int] = FIFOCache(_REMEMBERED)
        self._requests: FIFOCache[tuple[int, int], str] = FIFOCache(_REMEMBERED)

    def asked(self, event: Json) -> None:
        """Takes `Network.requestWillBeSent`."""
        sent = event["request"]
        self._asked[event["requestId"]] = hash((sent["method"], without_fragment(sent["url"])))
        self._join(event["requestId"])

    def answered(self, event: Json) -> None:
        """Takes `Network.responseReceivedExtraInfo`, which comes even after the page has stopped reporting."""
        if event["statusCode"] == 200:
            self._editions[event["requestId"]] = _edition(event)
            self._join(event["requestId"])

    def request_id(self, again: OpenExchange) -> str | None:
        if again.response is None:
            return None
        return self._requests.get((hash((again.request.method, again.request.url)), _edition(again.response)))

    def _join(self, request_id: str) -> None:
        if request_id in self._asked and request_id in self._editions:
            self._requests[self._asked[request_id], self._editions[request_id]] = request_id


def _edition(response: Json) -> int:
    headers = header_pairs(response["headers"])
    return hash(header(headers, "etag") or header(headers, "last-modified") or header(headers, "date"))
