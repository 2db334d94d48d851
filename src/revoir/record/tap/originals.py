"""Which request brought each recent answer over the network, for when a cache or service worker gives it again."""

from collections import OrderedDict

from revoir.model.headers import header
from revoir.record.tap.open_exchange import OpenExchange, header_pairs

_REMEMBERED = 5000


class Originals:
    def __init__(self) -> None:
        self._requests: OrderedDict[int, str] = OrderedDict()

    def note(self, answered: OpenExchange) -> None:
        if answered.wire_index is not None and answered.status == 200:
            self._requests[key := _key(answered)] = answered.id
            self._requests.move_to_end(key)
            if len(self._requests) > _REMEMBERED:
                self._requests.popitem(last=False)

    def request_id(self, answered: OpenExchange) -> str | None:
        return self._requests.get(_key(answered))


def _key(answered: OpenExchange) -> int:
    headers = header_pairs(answered.response["headers"]) if answered.response else ()
    edition = header(headers, "etag") or header(headers, "last-modified") or header(headers, "date")
    return hash((answered.request.method, answered.request.url, edition))
