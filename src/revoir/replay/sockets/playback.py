"""Which recorded message is due, given what the replayed page has sent. Free of I/O; times are the page's own.

- Nothing is due before its recorded time. When the page repeats a message early, time skips to that message.
- What followed a sent message waits until the page repeats it: sends the next one of the same topic. So a heartbeat is
  never taken for a click.
- The wait ends if the page repeats a later message, or falls silent over one from before the moment being shown.
- A reply gets the ids that the page has chosen this time. So it always waits for the request that it names.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from revoir.model.http.socket_log import SocketEvent, SocketReceived, SocketSent
from revoir.model.http.socket_messages import ids_in, topic_of
from revoir.model.moments import SECOND

_SILENCE = SECOND


@dataclass(slots=True)
class _Request:
    """A recorded sent message. `ids` has the page's new value for each of its digests, once it has been repeated."""

    sent: SocketSent
    place: int
    ids: dict[int, bytes] | None = None
    replies: list[tuple[SocketReceived, dict[int, "_Request"]]] = field(default_factory=list)


class Playback:
    def __init__(self, events: list[SocketEvent], moment: int, now: int) -> None:
        self._events, self._moment = events, moment
        self._ahead = max(0, events[0].at - now)
        self._next = self._last_repeated = 0
        self._last_heard = now
        self._requests = {at: _Request(one, at) for at, one in enumerate(events) if isinstance(one, SocketSent)}
        self._unrepeated: defaultdict[int, deque[_Request]] = defaultdict(deque)
        for request in self._requests.values():
            self._unrepeated[request.sent.topic].append(request)
        self._by_id: dict[int, _Request] = {}
        self._released: deque[tuple[SocketReceived, dict[int, _Request]]] = deque()

    @property
    def has_ended(self) -> bool:
        return self._next == len(self._events)

    def page_sent(self, message: bytes, now: int) -> bool:
        """False if nothing is left to take it for."""
        if not (waiting := self._unrepeated.get(topic_of(message))):
            return False
        request = waiting.popleft()
        request.ids = dict(zip(request.sent.ids, (one.value for one in ids_in(message)), strict=False))
        self._released += request.replies
        self._last_repeated, self._last_heard = max(self._last_repeated, request.place), now
        self._ahead = max(self._ahead, request.sent.at - now)
        return True

    def due(self, now: int) -> Iterator[SocketEvent]:
        while self._released:
            yield _with_new_ids(*self._released.popleft())
        while self.next_time() <= now:
            event, request = self._events[self._next], self._requests.get(self._next)
            self._next += 1
            if request:
                self._note_ids(request)
            elif not isinstance(event, SocketReceived):
                yield event
            elif reply := self._unless_unasked(event):
                yield reply

    def next_time(self) -> float:
        """Infinite while only the page can move things on."""
        if self.has_ended:
            return math.inf
        request, at = self._requests.get(self._next), self._events[self._next].at
        if request and request.ids is None and self._next > self._last_repeated:
            return self._last_heard + _SILENCE if at <= self._moment else math.inf
        return at - self._ahead

    def _note_ids(self, request: _Request) -> None:
        """Many requests may carry one id, such as their session's. One that the page passed over does not take it."""
        for digest in request.sent.ids:
            if request.ids is not None or digest not in self._by_id:
                self._by_id[digest] = request

    def _unless_unasked(self, message: SocketReceived) -> SocketReceived | None:
        named = {one.digest: self._by_id[one.digest] for one in ids_in(message.data) if one.digest in self._by_id}
        if unasked := [request for request in named.values() if request.ids is None]:
            unasked[-1].replies.append((message, named))
            return None
        return _with_new_ids(message, named)


def _with_new_ids(message: SocketReceived, named: dict[int, _Request]) -> SocketReceived:
    pieces, position = list[bytes](), 0
    for digest, old, start in ids_in(message.data) if named else ():
        new = (named[digest].ids or {}).get(digest) if digest in named else None
        if new and (message.is_text or len(new) == len(old)):  # Binary data states its own lengths.
            pieces += message.data[position:start], new
            position = start + len(old)
    return replace(message, data=b"".join([*pieces, message.data[position:]]))
