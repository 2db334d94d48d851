"""Bodies stored against other bodies.

The rules:
- Only a body of one chunk is a delta or a base.
- A base is older than its delta (its id is lower), so a chain cannot loop.
- A chain has at most MAX_DEPTH deltas, which bounds a read. A base has at most MAX_DELTAS, which bounds a deletion.
- A chain is fetched by one statement, so a reader sees it wholly before or wholly after another process changes it.
- A new frame is read back before it replaces the old one.
"""

from collections.abc import MutableMapping

import zstandard

from revoir.archive.db.database import Database
from revoir.model.errors import DamageError, NotStoredError
from revoir.model.http.body import CHUNK_BYTES

Bases = MutableMapping[bytes, bytes]  # Decoded, by SHA-256.

DAMAGED = "a stored body is damaged. Run `revoir verify` to see which pages are affected."
MAX_DEPTH = 32
MAX_DELTAS = 8
QUICK_LEVEL = 3
_THOROUGH_LEVEL = 9
_UPWARDS = f"""WITH RECURSIVE chain (id, base_id, size, depth) AS (
    SELECT id, base_id, size, 0 FROM bodies WHERE id = ?
    UNION ALL SELECT bodies.id, bodies.base_id, bodies.size, depth + 1
    FROM chain JOIN bodies ON bodies.id = chain.base_id WHERE depth < {MAX_DEPTH})"""
_LINKS = f"""{_UPWARDS} SELECT (SELECT sha256 FROM bodies WHERE id = chain.base_id), size,
    (SELECT data FROM chunks WHERE body_id = chain.id AND position = 0) FROM chain"""
_DOWNWARDS = f"""WITH RECURSIVE below (id, depth) AS (
    SELECT ?, 0 UNION ALL SELECT bodies.id, depth + 1 FROM below JOIN bodies ON base_id = below.id
    WHERE depth < {MAX_DEPTH})"""


def _dictionary(base: bytes) -> zstandard.ZstdCompressionDict | None:
    return zstandard.ZstdCompressionDict(base, zstandard.DICT_TYPE_RAWCONTENT) if base else None


def encode(data: bytes, base: bytes = b"", level: int = _THOROUGH_LEVEL) -> bytes:
    # With zstd's own window and tables, most of a large base is out of reach.
    bits = max((len(data) + len(base)).bit_length(), 12)
    table_bits = min(bits, 22)
    parameters = zstandard.ZstdCompressionParameters.from_level(
        level, window_log=bits, hash_log=table_bits, chain_log=table_bits, write_checksum=True
    )
    return zstandard.ZstdCompressor(dict_data=_dictionary(base), compression_params=parameters).compress(data)


def decode(frame: bytes | None, size: int, base: bytes = b"") -> bytes:
    try:
        if frame is not None and zstandard.frame_content_size(frame) == size <= CHUNK_BYTES:
            return zstandard.ZstdDecompressor(dict_data=_dictionary(base)).decompress(frame)
    except (zstandard.ZstdError, TypeError):
        pass
    raise DamageError(DAMAGED)


def encode_checked(data: bytes, base: bytes = b"") -> bytes:
    frame = encode(data, base)
    if decode(frame, len(data), base) != data:
        raise DamageError("a body did not read back as it was written.")
    return frame


class Deltas:
    def __init__(self, database: Database) -> None:
        self._db = database

    def read(self, body_id: int, bases: Bases | None = None) -> bytes:
        """A body of one chunk, however it is stored. Whoever reads every body keeps `bases`, to decode each once."""
        links, data = [], b""
        for base_sha256, size, frame in self._db.rows(_LINKS, (body_id,)):
            links.append((base_sha256, size, frame))
            if bases and (data := bases.get(base_sha256, b"")):
                break
        if not links:
            raise NotStoredError("that body is no longer in the archive.")
        for base_sha256, size, frame in reversed(links):
            if data and bases is not None:
                bases[base_sha256] = data
            data = decode(frame, size, data)
        return data

    def chain(self, body_id: int) -> list[int]:
        """The body, its base, and so on. Empty if it has gone."""
        return [link for (link,) in self._db.run(f"{_UPWARDS} SELECT id FROM chain", (body_id,))]

    def chain_bytes(self, body_id: int) -> int:
        """How much is decoded to read the body."""
        return int(self._db.value(f"{_UPWARDS} SELECT total(size) FROM chain", (body_id,)))

    def height(self, body_id: int) -> int:
        """The length of the longest chain that rests on this body."""
        return int(self._db.value(f"{_DOWNWARDS} SELECT max(depth) FROM below", (body_id,)))

    def dependants(self, body_id: int) -> list[int]:
        """The body, and all that is read through it."""
        return [one for (one,) in self._db.run(f"{_DOWNWARDS} SELECT id FROM below", (body_id,))]

    def has_room(self, base_id: int) -> bool:
        return len(self._resting_on(base_id)) < MAX_DELTAS

    def replace(self, body_id: int, frame: bytes, base_id: int | None, position: int = 0) -> None:
        """Inside a transaction."""
        self._db.run("DELETE FROM chunks WHERE body_id = ? AND position = ?", (body_id, position))
        self._db.run("INSERT INTO chunks VALUES (?, ?, ?)", (body_id, position, frame))
        stored_size = self._db.value("SELECT sum(length(data)) FROM chunks WHERE body_id = ?", (body_id,))
        self._account(body_id, stored_size, base_id)

    def queue(self, body_id: int) -> None:
        self._db.run("INSERT OR IGNORE INTO compact_queue VALUES (?)", (body_id,))

    def detach(self, base_id: int) -> None:
        """Inside a transaction. Stores anew all that rests on a body about to be deleted. No chain gets longer."""
        if not (delta_ids := self._resting_on(base_id)):
            return
        heir_id = self._db.value("SELECT base_id FROM bodies WHERE id = ?", (base_id,))
        for body_id in delta_ids:
            if heir_id is not None and not self.has_room(heir_id):
                heir_id = None
            try:
                frame = encode_checked(self.read(body_id), b"" if heir_id is None else self.read(heir_id))
            except DamageError:
                # It is lost already, and must not keep its base from being deleted. `verify` goes on reporting it.
                self._db.run("DELETE FROM chunks WHERE body_id = ?", (body_id,))
                self._account(body_id, 0, None)
                continue
            self.replace(body_id, frame, heir_id)
            if heir_id is None:
                self.queue(body_id)
                heir_id = body_id

    def _resting_on(self, base_id: int) -> list[int]:
        return [row[0] for row in self._db.run("SELECT id FROM bodies WHERE base_id = ? ORDER BY id", (base_id,))]

    def _account(self, body_id: int, stored_size: int, base_id: int | None) -> None:
        sql = """UPDATE pages SET physical_size = physical_size + ?2 - (SELECT stored_size FROM bodies WHERE id = ?1)
            WHERE id IN (SELECT page_id FROM page_bodies WHERE body_id = ?1)"""
        self._db.run(sql, (body_id, stored_size))
        self._db.run("UPDATE bodies SET stored_size = ?, base_id = ? WHERE id = ?", (stored_size, base_id, body_id))
