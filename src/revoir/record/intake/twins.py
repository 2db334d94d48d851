"""Recognising an exchange that reaches the archive twice, because the extension's browser goes through the proxy.

Twins have the same URL, method, User-Agent and answer, and began at nearly the same time. Each is matched once, with
the nearest, whichever arrives first. For the writer's thread. All of it can be done again if a transaction fails.
"""

from collections import deque
from dataclasses import dataclass, replace

from cachetools import LRUCache

from revoir.archive.write.twins import Twin, TwinWriter
from revoir.archive.write.writer import Writer
from revoir.model.http.headers import header
from revoir.model.moments import SECOND
from revoir.model.values import Exchange, Role, Via, Visit
from revoir.model.versions import role_in_version
from revoir.protocol.calls import Job

_REQUESTS_REMEMBERED = 5000
_REPEATS_REMEMBERED = 16
_VISITS_REMEMBERED = 5000
_REPORTED_LATE = 2 * SECOND  # The extension may hear of a request after the proxy has it.
_QUEUED = 30 * SECOND  # A browser holds requests back while its connections are busy.


@dataclass(slots=True)
class _Record:
    """`answer` is its status, Date and digest, each None if it is not known."""

    twin: Twin
    answer: tuple[object, ...]
    partner: int | None = None  # When its twin was seen.


class Twins:
    """One for each archive."""

    def __init__(self, job: Job) -> None:
        self._archive = job.archive
        self._records: dict[Via, LRUCache[int, deque[_Record]]] = {
            via: LRUCache(_REQUESTS_REMEMBERED) for via in (Via.EXTENSION, Via.PROXY)
        }
        self._heirs: LRUCache[bytes | None, bytes | None] = LRUCache(_VISITS_REMEMBERED)
        self._times: LRUCache[int, int] = LRUCache(_REQUESTS_REMEMBERED)

    def heir(self, uid: bytes | None) -> bytes | None:
        """The extension's visit that has taken this one's place, or else this one."""
        return self._heirs[uid] if uid in self._heirs and self._archive.visits.was_deleted(uid) else uid

    def visit(self, visit: Visit, writer: Writer) -> None:
        writer.visit(replace(visit, led_by=self.heir(visit.led_by)) if visit.led_by in self._heirs else visit)

    def exchange(self, exchange: Exchange, visit: Visit | None, role: Role, writer: Writer, staged: int | None) -> None:
        """`role` is the most that it can have. An exchange of no visit is taken to be the proxy's."""
        uid, via = (visit.uid, visit.via) if visit else (None, Via.PROXY)
        if (heir := self.heir(uid)) != uid:  # What only the proxy saw is no part of the page.
            uid, role = heir, Role.EXTRA
        writer.exchange(exchange, uid, role_in_version(exchange, role), staged)
        if via not in self._records or not (name := _name(exchange)):
            return
        record = self._remember(via, name, _Record(Twin(exchange.seen, uid, role), _answer(exchange)))
        if via is Via.EXTENSION:
            pairs = [(record, other) for other in self._records[Via.PROXY].get(name, ())]
        else:
            pairs = [(other, record) for other in self._records[Via.EXTENSION].get(name, ())]
        if pairs := [pair for pair in pairs if _may_be_twins(*pair)]:
            self._unite(writer, exchange.request.url, *min(pairs, key=lambda pair: abs(_delay(*pair))))

    def make_extra(self, uid: bytes, url: str, seen: int, writer: Writer) -> None:
        """Its twin may have taken its place."""
        for time in {seen, self._times.get(hash((url, seen)), seen)}:
            writer.make_extra(uid, url, time)

    def _remember(self, via: Via, name: int, record: _Record) -> _Record:
        """One comes again for a route that began while it was loading."""
        records = self._records[via].setdefault(name, deque(maxlen=_REPEATS_REMEMBERED))
        if known := next((one for one in records if one.twin.seen == record.twin.seen), None):
            return known if known.partner is None else replace(record, partner=known.partner)
        records.append(record)
        return record

    def _unite(self, writer: Writer, url: str, watched: _Record, relayed: _Record) -> None:
        watched.partner, relayed.partner = relayed.twin.seen, watched.twin.seen
        self._times[hash((url, watched.twin.seen))] = (theirs := relayed.twin).seen
        if (heir := self.heir(theirs.visit_uid)) != theirs.visit_uid:
            theirs = Twin(theirs.seen, heir, Role.EXTRA)
        if TwinWriter(self._archive, writer).unite(url, watched.twin, theirs):
            self._heirs[theirs.visit_uid] = watched.twin.visit_uid


def _name(exchange: Exchange) -> int | None:
    agent = header(exchange.request.headers, "user-agent")
    return hash((exchange.request.url, exchange.request.method, agent)) if agent else None


def _answer(exchange: Exchange) -> tuple[object, ...]:
    """The proxy sees a 304 where the page sees the copy that it confirms."""
    is_exact = exchange.status != 304 and not (exchange.error or exchange.redacted)
    digest = exchange.body.sha256 if is_exact and exchange.body and exchange.body.size else None
    return None if exchange.status == 304 else exchange.status, header(exchange.headers, "date"), digest


def _may_be_twins(watched: _Record, relayed: _Record) -> bool:
    are_free = watched.partner in (None, relayed.twin.seen) and relayed.partner in (None, watched.twin.seen)
    agreed = [pair[0] == pair[1] for pair in zip(watched.answer, relayed.answer, strict=True) if None not in pair]
    longest = _QUEUED if agreed else _REPORTED_LATE  # Else a request that failed would get the answer to its retry.
    return are_free and all(agreed) and -_REPORTED_LATE <= _delay(watched, relayed) <= longest


def _delay(watched: _Record, relayed: _Record) -> int:
    return relayed.twin.seen - watched.twin.seen
