"""Bodies: named by SHA-256, stored once, compressed in chunks so that any range can be read.

A damaged body is never given out. When its bytes come again they heal it, and with it every delta that rests on it.
"""

import hashlib
import json
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import zstandard

from revoir.archive.bodies.deltas import DAMAGED, QUICK_LEVEL, Bases, Deltas, decode
from revoir.archive.db.database import Database
from revoir.model.errors import DamageError, NotStoredError
from revoir.model.http.body import CHUNK_BYTES, Body, LazyBody
from revoir.model.moments import DAY, now
from revoir.model.stored import StoredBody

_WORTH_COMPACTING = range(256, CHUNK_BYTES + 1)
_INCOMPRESSIBLE = 0.95
_TRUSTED_SECONDS = 1  # A body that comes again and again is checked this often.
_UNUSED = """
    NOT EXISTS (SELECT 1 FROM exchanges WHERE body_id = bodies.id)
    AND NOT EXISTS (SELECT 1 FROM page_bodies WHERE body_id = bodies.id)
"""
_INDEX_AGAIN = """INSERT INTO index_queue (kind, item_id)
    SELECT DISTINCT 'visit', visit_id FROM visit_bodies WHERE body_id = ?"""
# A salvage may not have learnt a lost body's size.
_GROWTH = "(:size - (SELECT size FROM bodies WHERE id = :id))"
_RESIZE = f"""
    UPDATE pages SET logical_size = logical_size + uses * {_GROWTH} FROM page_bodies
        WHERE page_id = pages.id AND body_id = :id;
    UPDATE summed SET exchange_bytes = exchange_bytes
        + {_GROWTH} * (SELECT count(*) FROM exchanges WHERE body_id = :id AND id <= last_exchange);
    UPDATE bodies SET size = :size WHERE id = :id"""


class _Quick(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(QUICK_LEVEL, write_checksum=True).compress


_quick = _Quick()


class Bodies:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._deltas = Deltas(database)
        self._trusted: set[int] = set()
        self._trusted_until = 0.0

    def find(self, sha256: bytes) -> int | None:
        body_id: int | None = self._db.value("SELECT id FROM bodies WHERE sha256 = ?", (sha256,))
        return body_id

    def held(self, names: list[bytes]) -> set[bytes]:
        """Those of these SHA-256 names that the archive has."""
        sql = "SELECT json_group_array(value) FROM json_each(?) JOIN bodies ON sha256 = unhex(value)"
        return set(map(bytes.fromhex, json.loads(self._db.value(sql, (json.dumps([name.hex() for name in names]),)))))

    def stored_bytes(self) -> int:
        return int(self._db.value("SELECT coalesce(sum(stored_size), 0) FROM bodies"))

    def read(self, body_id: int) -> bytes:
        return b"".join(self.stream(body_id))

    def lazy(self, body: StoredBody) -> LazyBody:
        return LazyBody(body.size, body.sha256, partial(self.stream, body.id))

    def stream(self, body_id: int, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """The bytes from `start` up to, and not including, `end`. Each step may run on any thread."""
        if not (row := self._db.row("SELECT id, sha256, size FROM bodies WHERE id = ?", (body_id,))):
            raise NotStoredError("that body is no longer in the archive.")
        yield from self.fetch(StoredBody(*row), start, end)

    def fetch(self, body: StoredBody, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """As `stream`, for a caller that has the body's row."""
        end = body.size if end is None else min(end, body.size)
        if body.size > CHUNK_BYTES:
            yield from self._chunks(body.id, body.size, start, end)
        elif start < end:
            # A frame's own checksum also passes another body's frame, to which a damaged row may lead.
            if hashlib.sha256(data := self._deltas.read(body.id)).digest() != body.sha256:
                raise DamageError(DAMAGED)
            yield data[start:end]

    def is_intact(self, body_id: int, sha256: bytes, bases: Bases | None = None) -> bool:
        return self.hash_as_stored(body_id, bases) == sha256

    def hash_as_stored(self, body_id: int, bases: Bases | None = None) -> bytes | None:
        """None if it cannot be decoded."""
        size = self._db.value("SELECT size FROM bodies WHERE id = ?", (body_id,)) or 0
        digest = hashlib.sha256()
        with suppress(DamageError):
            is_small = size <= CHUNK_BYTES
            for data in [self._deltas.read(body_id, bases)] if is_small else self._chunks(body_id, size, 0, size):
                digest.update(data)
            return digest.digest()
        return None

    def _chunks(self, body_id: int, size: int, start: int, end: int) -> Iterator[bytes]:
        for offset in range(start - start % CHUNK_BYTES, end, CHUNK_BYTES):
            chunk = self._chunk(body_id, offset // CHUNK_BYTES, min(CHUNK_BYTES, size - offset))
            yield chunk[max(start - offset, 0) : end - offset]

    def _chunk(self, body_id: int, position: int, size: int) -> bytes:
        # During a forget `chunks` is a view, and for a join SQLite would read all of that into memory.
        sql = "SELECT (SELECT data FROM chunks WHERE body_id = bodies.id AND position = ?) FROM bodies WHERE id = ?"
        if not (row := self._db.row(sql, (position, body_id))):
            raise NotStoredError("that body is no longer in the archive.")
        return decode(row[0], size)

    def _has_chunk(self, body_id: int, position: int, chunk: bytes) -> bool:
        with suppress(DamageError):
            return self._chunk(body_id, position, len(chunk)) == chunk
        return False

    def put(self, body: Body, staged_id: int | None = None) -> int:
        """Inside a transaction. With `staged_id`, gives that body its name instead of writing the chunks."""
        if (known := self.find(body.sha256)) is not None:
            self.discard(staged_id)
            if body.size <= CHUNK_BYTES and not self._is_trusted(known, body.sha256):
                self._deltas.replace(known, _quick.compress(body.read()), None)
                self._deltas.queue(known)
                self._healed(known, body.size)
            return known
        sql = "UPDATE bodies SET sha256 = ? WHERE id = ?"
        if staged_id is not None and self._db.change(sql, (body.sha256, staged_id)):  # Unless it has been deleted.
            return staged_id
        frames = [_quick.compress(chunk) for chunk in body.chunks()]
        body_id = self._add(body.sha256, body.size, sum(map(len, frames)))
        for position, frame in enumerate(frames):
            self._db.run("INSERT INTO chunks VALUES (?, ?, ?)", (body_id, position, frame))
        if body.size in _WORTH_COMPACTING and len(frames[0]) < body.size * _INCOMPRESSIBLE:
            self._deltas.queue(body_id)
        return body_id

    def stage(self, body: Body) -> Iterator[int]:
        """Writes a large body under no name, one short transaction to a step. Yields the id to give to `put`."""
        if body.size <= CHUNK_BYTES:
            return
        if (known := self.find(body.sha256)) is not None:
            yield from self._healing_steps(known, body)
            return
        with self._db.transaction():
            body_id = self._add(None, body.size, 0)
        for position, chunk in enumerate(body.chunks()):
            frame = _quick.compress(chunk)
            with self._db.transaction():
                self._db.run("INSERT INTO chunks VALUES (?, ?, ?)", (body_id, position, frame))
                self._db.run("UPDATE bodies SET stored_size = stored_size + ? WHERE id = ?", (len(frame), body_id))
            yield body_id

    def _is_trusted(self, body_id: int, sha256: bytes) -> bool:
        if time.monotonic() > self._trusted_until:
            self._trusted, self._trusted_until = set(), time.monotonic() + _TRUSTED_SECONDS
        if body_id not in self._trusted and self.is_intact(body_id, sha256):
            self._trusted.add(body_id)
        return body_id in self._trusted

    def _healing_steps(self, body_id: int, body: Body) -> Iterator[int]:
        """For a large body. They end early if it is deleted meanwhile."""
        was_damaged = False
        with suppress(NotStoredError):
            for position, chunk in enumerate(body.chunks()):
                if not self._has_chunk(body_id, position, chunk):
                    was_damaged, frame = True, _quick.compress(chunk)
                    with self._db.transaction():
                        if self.find(body.sha256) == body_id:
                            self._deltas.replace(body_id, frame, None, position)
                yield body_id
            if was_damaged or self._db.value("SELECT is_lost FROM bodies WHERE id = ?", (body_id,)):
                with self._db.transaction():
                    self._healed(body_id, body.size)

    def _healed(self, body_id: int, size: int) -> None:
        """Inside a transaction. What was indexed without these bytes is read again."""
        self._db.run(_RESIZE, {"id": body_id, "size": size})
        for one in self._deltas.dependants(body_id):
            lost = self._db.value("SELECT sha256 FROM bodies WHERE id = ? AND is_lost", (one,))
            if lost and (one == body_id or self.is_intact(one, lost)):
                self._db.run("UPDATE bodies SET is_lost = 0 WHERE id = ?", (one,))
            self._db.run(_INDEX_AGAIN, (one,))

    def _add(self, sha256: bytes | None, size: int, stored_size: int) -> int:
        sql = "INSERT INTO bodies (sha256, size, stored_size, added) VALUES (?, ?, ?, ?)"
        return self._db.insert(sql, (sha256, size, stored_size, now()))

    def discard(self, staged_id: int | None) -> None:
        if staged_id is not None:
            self._db.run("DELETE FROM bodies WHERE id = ? AND sha256 IS NULL", (staged_id,))

    def delete_if_unused(self, body_id: int) -> None:
        """Inside a transaction. Being a base is not a use: what rests on it is stored anew."""
        if self._db.value(f"SELECT 1 FROM bodies WHERE id = ? AND {_UNUSED}", (body_id,)):
            self._deltas.detach(body_id)
            self._db.run("DELETE FROM bodies WHERE id = ?", (body_id,))

    def sweep(self, older_than: int = DAY) -> None:
        """Removes the large bodies that a crash left half written. A recent one may still have a writer."""
        sql = "SELECT id FROM bodies WHERE sha256 IS NULL AND added < ?"
        for (body_id,) in self._db.run(sql, (now() - older_than,)):
            self.discard(body_id)
