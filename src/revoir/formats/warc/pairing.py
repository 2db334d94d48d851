"""Pairing requests with responses. Either may come first, and others may lie between them."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from revoir.formats.warc.records import Record
from revoir.model import limits
from revoir.model.errors import BadInputError

_HELD_RECORDS = 100
_HELD_BYTES = 32 * limits.MIB
_ANSWERS = ("response", "revisit", "resource")

Pair = tuple[Record | None, Record]


@dataclass(eq=False, slots=True)
class _Held:
    record: Record
    position: int
    id: str
    links: set[str]
    url: str

    def is_linked_to(self, other: "_Held") -> bool:
        return self.id in other.links or other.id in self.links


def pairs(records: Iterable[Record]) -> Iterator[Pair]:
    """Each answer, with its request if it has one. Damage is raised after all that came before it."""
    window = _Window()
    try:
        for position, record in enumerate(records):
            window.add(record, position)
            while window.is_full:
                yield window.take()
    except BadInputError:
        yield from window.rest()
        raise
    yield from window.rest()


class _Window:
    def __init__(self) -> None:
        self._answers: deque[_Held] = deque()
        self._requests: deque[_Held] = deque()
        self._answer_bytes = self._request_bytes = 0

    def add(self, record: Record, position: int) -> None:
        links = {value.strip("<>") for name, value in record.fields if name.lower() == "warc-concurrent-to"}
        held = _Held(record, position, record.field("warc-record-id"), links, record.field("warc-target-uri"))
        if record.type in _ANSWERS:
            self._answers.append(held)
            self._answer_bytes += record.block.size
        elif record.type == "request":
            self._requests.append(held)
            self._request_bytes += record.block.bytes_in_memory
            while len(self._requests) > 2 * _HELD_RECORDS or self._request_bytes > _HELD_BYTES:
                self._drop(self._requests[0])

    def _drop(self, request: _Held) -> None:
        self._requests.remove(request)
        self._request_bytes -= request.record.block.bytes_in_memory

    @property
    def is_full(self) -> bool:
        # The latest answer always stays, since its request may be next.
        return len(self._answers) > (1 if self._answer_bytes > _HELD_BYTES else _HELD_RECORDS)

    def rest(self) -> Iterator[Pair]:
        while self._answers:
            yield self.take()

    def take(self) -> Pair:
        answer = self._answers.popleft()
        self._answer_bytes -= answer.record.block.size
        if request := self._request_of(answer):
            self._drop(request)
        return request.record if request else None, answer.record

    def _request_of(self, answer: _Held) -> _Held | None:
        alike = [request for request in self._requests if request.url == answer.url]
        if linked := next(filter(answer.is_linked_to, alike), None):
            return linked
        date = answer.record.field("warc-date")
        near = (
            one for one in alike if abs(one.position - answer.position) == 1 or one.record.field("warc-date") == date
        )
        rivals = [other for other in self._answers if other.url == answer.url]
        free = (one for one in near if not any(map(one.is_linked_to, rivals)))
        return min(free, key=lambda one: one.record.field("warc-date") != date, default=None)
