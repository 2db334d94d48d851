"""Working through the queue of bodies to store more tightly. Only the swap of a frame takes the write lock.

Each query for the older bodies that one may resemble reads a bounded number of rows, and none leaves the host.
"""

import hashlib
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import urlsplit

from revoir.archive.archive import Archive
from revoir.archive.bodies.deltas import MAX_DEPTH, QUICK_LEVEL, Deltas, encode, encode_checked
from revoir.archive.db.database import Database, Row, run_to_end
from revoir.archive.statistics.sums import catch_up_sums
from revoir.model import limits
from revoir.model.errors import DamageError, NotStoredError
from revoir.model.http.body import CHUNK_BYTES

_SIBLINGS_TRIED = 5
_SIBLING_DEPTH = 8  # Leaves most of a chain for the page's own versions.
# A read decodes the whole chain, so a sibling's may hold three times the body's bytes. A little is always quick.
_SIBLING_CHAIN_TIMES = 3
_QUICK_CHAIN_BYTES = 64 * limits.KIB
_CLOSE_ENOUGH = 0.2  # Of the stored size. Past this, no other base is tried.
_WORTH_A_BASE = 0.95
_NEARBY = 16
_USABLE = f"bodies.id < :body AND bodies.size <= {CHUNK_BYTES}"
_EXCHANGE = """SELECT exchanges.id AS item, url, key, kind, seen, url_id AS owner
    FROM exchanges JOIN urls ON urls.id = url_id WHERE body_id = ? LIMIT 1"""
_RENDERING = """SELECT renderings.id, url, key, source_id, started, page_id FROM renderings
    JOIN visits ON visits.id = visit_id JOIN pages ON pages.id = page_id WHERE body_id = ? LIMIT 1"""
_LATER_RENDERING = """SELECT 0, url, key, source_id, started, page_id FROM later_renderings
    JOIN visits ON visits.id = visit_id JOIN pages ON pages.id = page_id WHERE body_id = ? LIMIT 1"""
_EARLIER_ANSWERS = f"""SELECT bodies.id FROM (
        SELECT body_id FROM exchanges WHERE url_id = :owner AND seen <= :time ORDER BY seen DESC LIMIT {_NEARBY})
    CROSS JOIN bodies ON bodies.id = body_id WHERE {_USABLE} ORDER BY 1 DESC LIMIT 1"""
_EARLIER_RENDERINGS = f"""SELECT bodies.id FROM (
        SELECT id FROM visits WHERE page_id = :owner AND started <= :time ORDER BY started DESC LIMIT {_NEARBY}) AS v
    CROSS JOIN bodies ON bodies.id = (SELECT body_id FROM renderings INDEXED BY renderings_by_visit
        WHERE visit_id = v.id AND body_id < :body AND taken <= (SELECT taken FROM renderings WHERE id = :item)
        ORDER BY taken DESC LIMIT 1)
    WHERE {_USABLE} ORDER BY 1 DESC LIMIT 1"""
_EARLIER_LATER_RENDERINGS = f"""SELECT bodies.id FROM (
        SELECT id FROM visits WHERE page_id = :owner ORDER BY started DESC LIMIT {_NEARBY}) AS v
    CROSS JOIN later_renderings ON visit_id = v.id CROSS JOIN bodies ON bodies.id = body_id
    WHERE {_USABLE} ORDER BY 1 DESC LIMIT 1"""
_SOURCE = (
    f"SELECT bodies.id FROM exchanges JOIN bodies ON bodies.id = body_id WHERE exchanges.id = :detail AND {_USABLE}"
)
_EARLIER_VALUE = f"""SELECT bodies.id FROM (SELECT name FROM storage_items WHERE body_id = :body LIMIT 1) AS own
    CROSS JOIN storage_items AS item USING (name) CROSS JOIN bodies ON bodies.id = body_id
    WHERE {_USABLE} ORDER BY item.id DESC LIMIT 1"""
_SIBLING_ANSWERS = f"""SELECT bodies.id, size, url FROM (
        SELECT * FROM (SELECT id FROM exchanges WHERE id < :item ORDER BY id DESC LIMIT {_NEARBY * 4})
        UNION SELECT (SELECT id FROM exchanges WHERE url_id = near.id ORDER BY seen LIMIT 1) FROM (
            SELECT * FROM (SELECT id FROM urls WHERE key < :key ORDER BY key DESC LIMIT {_NEARBY})
            UNION ALL SELECT * FROM (SELECT id FROM urls WHERE key >= :key ORDER BY key LIMIT {_NEARBY})) AS near
    ) AS found CROSS JOIN exchanges ON exchanges.id = found.id CROSS JOIN urls ON urls.id = url_id
    CROSS JOIN bodies ON bodies.id = body_id WHERE kind = :detail AND {_USABLE}"""
_SIBLING_RENDERINGS = f"""SELECT bodies.id, size, url FROM (
        SELECT visit_id, body_id FROM renderings WHERE id < :item ORDER BY id DESC LIMIT {_NEARBY * 4})
    CROSS JOIN visits ON visits.id = visit_id CROSS JOIN pages ON pages.id = page_id
    CROSS JOIN bodies ON bodies.id = body_id WHERE {_USABLE}"""


def compact(archive: Archive) -> None:
    """Runs the queue to its end."""
    run_to_end(Compactor(archive).steps())
    catch_up_sums(archive)


class Compactor:
    def __init__(self, archive: Archive) -> None:
        self._db = archive.database
        self._deltas = Deltas(archive.database)

    def steps(self, added_before: int | None = None) -> Iterator[None]:
        """One body to a step, oldest first. What is recorded meanwhile is left for the next run."""
        last = self._db.value("SELECT max(body_id) FROM compact_queue")
        sql = """SELECT id, sha256, stored_size, added FROM compact_queue CROSS JOIN bodies ON bodies.id = body_id
            WHERE body_id <= ? ORDER BY body_id LIMIT 1"""
        while row := self._db.row(sql, (last,)):
            body_id, sha256, stored_size, added = row
            if added_before is not None and added >= added_before:
                return
            frame, base_id = None, None
            with suppress(NotStoredError, DamageError):  # Deleted meanwhile, or for `revoir verify` to report.
                frame, base_id = self._tightest(body_id, sha256, stored_size)
            self._finish(body_id, frame, base_id)
            yield

    def _tightest(self, body_id: int, sha256: bytes, stored_size: int) -> tuple[bytes, int | None]:
        data = self._deltas.read(body_id)
        if hashlib.sha256(data).digest() != sha256:
            raise DamageError("a stored body does not match its hash.")
        best_id, best, least = None, b"", stored_size * _WORTH_A_BASE
        for base_id in self._bases(body_id, len(data)):
            with suppress(NotStoredError, DamageError):
                base = self._deltas.read(base_id)
                if (size := len(encode(data, base, QUICK_LEVEL))) < least:
                    best_id, best, least = base_id, base, size
            if least < stored_size * _CLOSE_ENOUGH:
                break
        return encode_checked(data, best), best_id

    def _bases(self, body_id: int, size: int) -> Iterator[int]:
        own, siblings = _candidates(self._db, body_id, size)
        height = self._deltas.height(body_id)
        for base_id in own:
            # When a chain is full, a new one branches off near its start.
            choices = [base_id, *reversed(self._deltas.chain(base_id)[1:])]
            yield from islice((one for one in choices if self._fits(one, MAX_DEPTH - height)), 1)
        depth = min(_SIBLING_DEPTH, MAX_DEPTH - height)
        most_bytes = max(_SIBLING_CHAIN_TIMES * size, _QUICK_CHAIN_BYTES)
        quick = (one for one in siblings if self._deltas.chain_bytes(one) <= most_bytes)
        yield from islice((one for one in quick if self._fits(one, depth)), _SIBLINGS_TRIED)

    def _fits(self, base_id: int, depth: int) -> bool:
        return 0 < len(self._deltas.chain(base_id)) <= depth and self._deltas.has_room(base_id)

    def _finish(self, body_id: int, frame: bytes | None, base_id: int | None) -> None:
        """Ids are never reused, so a base that still exists has the bytes that the frame was made against."""
        with self._db.transaction():
            if base_id is not None and not self._fits(base_id, MAX_DEPTH - self._deltas.height(body_id)):
                return  # Another thread took the base away. The body stays queued.
            is_ours = self._db.change("DELETE FROM compact_queue WHERE body_id = ?", (body_id,))
            stored_size = self._db.value("SELECT stored_size FROM bodies WHERE id = ?", (body_id,))
            if is_ours and frame is not None and len(frame) < stored_size:
                self._deltas.replace(body_id, frame, base_id)


def _candidates(db: Database, body_id: int, size: int) -> tuple[list[int], list[int]]:
    """The URL's previous body (for a rendering, also its source); and its siblings, the likeliest first."""
    if use := db.row(_EXCHANGE, (body_id,)):
        return _search(db, body_id, size, use, [_EARLIER_ANSWERS], _SIBLING_ANSWERS)
    if use := db.row(_RENDERING, (body_id,)):
        return _search(db, body_id, size, use, [_EARLIER_RENDERINGS, _SOURCE], _SIBLING_RENDERINGS)
    if use := db.row(_LATER_RENDERING, (body_id,)):
        return _search(db, body_id, size, use, [_EARLIER_LATER_RENDERINGS, _SOURCE], _SIBLING_RENDERINGS)
    return [found for (found,) in db.run(_EARLIER_VALUE, {"body": body_id})], []


def _search(
    db: Database, body_id: int, size: int, use: Row, own_queries: list[str], sibling_query: str
) -> tuple[list[int], list[int]]:
    names = dict(zip(("item", "url", "key", "detail", "time", "owner"), use, strict=True), body=body_id)
    own = [found for sql in own_queries for (found,) in db.run(sql, names)]
    host = urlsplit(str(names["url"])).netloc
    distances = {
        found: abs(math.log((found_size + 1) / (2 * size)))  # A somewhat larger sibling has more to offer.
        for found, found_size, url in db.run(sibling_query, names)
        if found not in own and urlsplit(url).netloc == host
    }
    return own, sorted(distances, key=distances.__getitem__)
