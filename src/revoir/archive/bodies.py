"""Bodies: named by SHA-256, stored once, compressed in chunks so that any range can be read."""

import hashlib
import json
import threading
from collections.abc import Iterator
from functools import partial

import zstandard

from revoir.archive.bases import NO_BASES, Bases
from revoir.archive.database import Database
from revoir.archive.deltas import QUICK_LEVEL, Deltas, Encoded, decode
from revoir.model.body import CHUNK_BYTES, Body
from revoir.model.errors import DamageError, NotStoredError
from revoir.model.moments import DAY, now
from revoir.model.stored import StoredBody

_WORTH_COMPACTING = range(256, CHUNK_BYTES + 1)
_INCOMPRESSIBLE = 0.95
_UNUSED = """
    NOT EXISTS (SELECT 1 FROM exchanges WHERE body_id = bodies.id)
    AND NOT EXISTS (SELECT 1 FROM page_bodies WHERE body_id = bodies.id)
"""


class _Quick(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(QUICK_LEVEL, write_checksum=True).compress


_quick = _Quick()


def _cut(encoded: Encoded, start: int, end: int) -> bytes:
    return encoded()[start:end]


class Bodies:
    def __init__(self, database: Database, bases: Bases = NO_BASES) -> None:
        self._db = database
        self._bases = bases
        self._deltas = Deltas(database)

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

    def stream(self, body_id: int, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """The bytes from `start` up to, and not including, `end`. Each step may run on any thread."""
        if not (row := self._db.row("SELECT id, sha256, size FROM bodies WHERE id = ?", (body_id,))):
            raise NotStoredError("that body is no longer in the archive.")
        for decoded in self.fetch(StoredBody(*row), start, end):
            yield decoded()

    def fetch(self, body: StoredBody, start: int = 0, end: int | None = None) -> Iterator[Encoded]:
        """As `stream`, for a caller that decodes later."""
        end = body.size if end is None else min(end, body.size)
        if body.size <= CHUNK_BYTES:
            if start < end:
                kept = self._bases.get(body.sha256)
                yield partial(_cut, kept.as_bytes if kept else self._deltas.fetch(body.id, self._bases), start, end)
            return
        for offset in range(start - start % CHUNK_BYTES, end, CHUNK_BYTES):
            chunk = self._chunk(body.id, offset // CHUNK_BYTES, min(CHUNK_BYTES, body.size - offset))
            yield partial(_cut, chunk, max(start - offset, 0), end - offset)

    def is_intact(self, body_id: int, sha256: bytes) -> bool:
        digest = hashlib.sha256()
        try:
            for chunk in Bodies(self._db, NO_BASES).stream(body_id):
                digest.update(chunk)
        except DamageError:
            return False
        return digest.digest() == sha256

    def _chunk(self, body_id: int, position: int, size: int) -> Encoded:
        sql = "SELECT data FROM bodies LEFT JOIN chunks ON body_id = id AND position = ? WHERE id = ?"
        if not (row := self._db.row(sql, (position, body_id))):
            raise NotStoredError("that body is no longer in the archive.")
        return partial(decode, row[0], size)

    def put(self, body: Body, staged_id: int | None = None) -> int:
        """Inside a transaction. With `staged_id`, gives that body its name instead of writing the chunks."""
        if (known := self.find(body.sha256)) is not None:
            self.discard(staged_id)
            return known
        if staged_id is not None:
            self._db.run("UPDATE bodies SET sha256 = ? WHERE id = ?", (body.sha256, staged_id))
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
        if body.size <= CHUNK_BYTES or self.find(body.sha256) is not None:
            return
        with self._db.transaction():
            body_id = self._add(None, body.size, 0)
        for position, chunk in enumerate(body.chunks()):
            frame = _quick.compress(chunk)
            with self._db.transaction():
                self._db.run("INSERT INTO chunks VALUES (?, ?, ?)", (body_id, position, frame))
                self._db.run("UPDATE bodies SET stored_size = stored_size + ? WHERE id = ?", (len(frame), body_id))
            yield body_id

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

    def sweep(self) -> None:
        """Removes the large bodies that a crash left half written. A recent one may still have a writer."""
        for (body_id,) in self._db.run("SELECT id FROM bodies WHERE sha256 IS NULL AND added < ?", (now() - DAY,)):
            self.discard(body_id)
