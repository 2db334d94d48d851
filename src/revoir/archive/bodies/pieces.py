"""The bytes of streams that are still open, appended as they arrive, so that a crash does not lose them.

Such a stream has an exchange whose error is OPEN. Its pieces go with that exchange.
"""

from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.archive.removal.delete import remove_exchanges
from revoir.archive.removal.tombstones import Tombstones
from revoir.archive.write.writer import Writer
from revoir.model.addresses.urls import lookup_key
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.values import Exchange, Request

OPEN = Gap(Cause.STILL_OPEN)

_FIND = """SELECT exchanges.id FROM urls CROSS JOIN exchanges ON url_id = urls.id
    WHERE key = ? AND url = ? AND seen = ? AND error = ?"""
_LEFT = """SELECT exchange_id, uid FROM (SELECT DISTINCT exchange_id FROM pieces)
    LEFT JOIN components USING (exchange_id) LEFT JOIN visits ON visits.id = visit_id GROUP BY exchange_id"""


class Pieces:
    """Write inside the writer's transaction."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._db = archive.database

    def exist(self) -> bool:
        return bool(self._db.run("SELECT 1 FROM pieces LIMIT 1"))

    def was_forgotten(self, url: str, seen: int) -> bool:
        return Tombstones(self._db).has_exchange(url, seen)

    def has(self, exchange: Exchange) -> bool:
        return bool(self._find(exchange))

    def add(self, writer: Writer, exchange: Exchange, visit_uid: bytes | None, offset: int, data: bytes) -> None:
        """A later piece of a stream that has been deleted is dropped."""
        if offset == 0:
            writer.exchange(replace(exchange, body=None, error=OPEN), visit_uid)
        for exchange_id in self._find(exchange):
            self._db.run("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?)", (exchange_id, offset, data))
            if exchange.redacted:
                self._db.run("UPDATE exchanges SET redacted = 1 WHERE id = ?", (exchange_id,))

    def drop(self, exchange: Exchange) -> None:
        remove_exchanges(self._archive, self._find(exchange))

    def join_all(self, writer: Writer) -> None:
        """Makes bodies of them. A stream that another process is still recording goes on from there."""
        for exchange_id, visit_uid in self._db.run(_LEFT):
            joined = self._joined(exchange_id)
            remove_exchanges(self._archive, [exchange_id])
            writer.exchange(joined, visit_uid)

    def _find(self, exchange: Exchange) -> list[int]:
        url = exchange.request.url
        return [exchange_id for (exchange_id,) in self._db.run(_FIND, (lookup_key(url), url, exchange.seen, OPEN.code))]

    def _joined(self, exchange_id: int) -> Exchange:
        stored = self._archive.exchanges.get(exchange_id)
        assert stored
        body = Body(self._archive.bodies.read(stored.body.id) if stored.body else b"")
        sql = "SELECT position, data FROM pieces WHERE exchange_id = ? ORDER BY position"
        for position, data in self._db.rows(sql, (exchange_id,)):
            if position == body.size:  # Recording may have been paused in between.
                body.write(data)
        request = Request(stored.url, stored.method, stored.request_headers)
        answer = (stored.status, stored.headers, body, OPEN)
        return Exchange(request, stored.seen, stored.kind, *answer, stored.request_digest, redacted=stored.redacted)
