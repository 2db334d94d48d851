"""What deleting would free, worked out without deleting: a body goes with the last that holds it."""

from typing import NamedTuple

from revoir.archive.bodies.deltas import MAX_DELTAS, Deltas, encode
from revoir.archive.db.database import Database
from revoir.archive.read.exchanges import LOOSE
from revoir.archive.statistics.sums import ALL_LOOSE
from revoir.model import limits
from revoir.model.errors import DamageError
from revoir.model.retention.purge import Candidate

_OF_PAGE = "SELECT body_id FROM page_bodies WHERE page_id = ? ORDER BY body_id DESC"
_OF_URL = f"""SELECT DISTINCT body_id FROM exchanges INDEXED BY exchanges_by_time
    WHERE url_id = (SELECT url_id FROM exchanges WHERE id = ?) AND body_id IS NOT NULL AND {LOOSE} ORDER BY 1 DESC"""
_HOLDERS = f"""SELECT (SELECT count(*) FROM page_bodies WHERE body_id = ?1)
    + (SELECT count(DISTINCT url_id) FROM exchanges WHERE body_id = ?1 AND {LOOSE})"""
_COMPONENTS = "SELECT count(*) FROM visits JOIN components ON visit_id = visits.id WHERE page_id = ?"
_ALL_ROWS = f"""SELECT (SELECT count(*) FROM visits) + (SELECT count(*) FROM components)
    + (SELECT count(*) FROM exchanges WHERE {ALL_LOOSE})"""
_SCHEMA_BYTES = "SELECT count(*) * page_size FROM sqlite_schema, pragma_page_size WHERE rootpage > 0"
_LEAST_ROW_BYTES = 100  # In a small archive, all rows fit into the pages that the tables begin with.
_MOST_ROW_BYTES = 1000
_MOST_INDEX_FOR_A_BYTE = 10
_COMPRESSED_BYTES = 64 * limits.MIB


class Overhead:
    """An estimate of rows and index entries, which for small pages outweigh the bodies.

    Each visit and exchange has an equal share. What is more than rows can take is the search index, and goes by bodies.
    """

    def __init__(self, database: Database, used: int, stored: int) -> None:
        self._db = database
        size, rows = max(used - stored - database.value(_SCHEMA_BYTES), 0), max(database.value(_ALL_ROWS), 1)
        index = min(max(size - rows * _MOST_ROW_BYTES, 0), stored * _MOST_INDEX_FOR_A_BYTE)
        self._for_a_row: float = (size - index) / rows
        self._for_a_byte: float = index / max(stored, 1)

    def rows(self, candidate: Candidate) -> int:
        components = self._db.value(_COMPONENTS, (candidate.id,)) if candidate.is_page else 0
        return max(round(self._for_a_row * (candidate.visits + components)), _LEAST_ROW_BYTES + len(candidate.url))

    def index(self, freed: int) -> int:
        return round(self._for_a_byte * max(freed, 0))


class _Stored(NamedTuple):
    size: int
    base_id: int | None


class Ledger:
    """What deleting would free, worked out without deleting: a body goes with the last that holds it.

    It follows `Deltas.detach`, with its changes held in memory over what the database says.
    """

    def __init__(self, database: Database) -> None:
        self._db = database
        self._deltas = Deltas(database)
        self._holders: dict[int, int] = {}
        self._anew: dict[int, _Stored] = {}
        self._adopted: dict[int, set[int]] = {}
        self._budget = _COMPRESSED_BYTES

    @property
    def is_exact(self) -> bool:
        return not self._anew

    def release(self, candidate: Candidate) -> int:
        """The stored bytes that go with it, after all that was released before."""
        freed = 0
        for (body_id,) in self._db.run(_OF_PAGE if candidate.is_page else _OF_URL, (candidate.id,)):
            holders = (self._holders.get(body_id) or self._db.value(_HOLDERS, (body_id,))) - 1
            if holders:
                self._holders[body_id] = holders
            else:
                freed += self._delete(body_id)
        return freed

    def _delete(self, body_id: int) -> int:
        size, base_id = self._stored(body_id)
        freed, heir_id = size, base_id
        for delta_id in self._resting_on(body_id):
            if heir_id is not None and len(self._resting_on(heir_id)) >= MAX_DELTAS:
                heir_id = None
            before = self._stored(delta_id).size
            after = self._compressed_size(delta_id, heir_id) or (before if heir_id else max(before, size))
            self._anew[delta_id] = _Stored(after, heir_id)
            freed -= after - before
            if heir_id is None:
                heir_id = delta_id
            else:
                self._adopted.setdefault(heir_id, set()).add(delta_id)
        self._adopted.pop(body_id, None)
        if self._anew.pop(body_id, None) or base_id is not None:
            self._holders[body_id] = 0
        else:  # It rests on nothing, so `_resting_on` will never ask whether it has gone.
            self._holders.pop(body_id, None)
        return freed

    def _compressed_size(self, body_id: int, base_id: int | None) -> int | None:
        """None once enough has been compressed for one preview, or if the body cannot be read."""
        if self._budget <= 0:
            return None
        try:
            data, base = self._deltas.read(body_id), b"" if base_id is None else self._deltas.read(base_id)
        except DamageError:  # A damaged page must still be purgeable.
            return None
        self._budget -= len(data) + len(base)
        return len(encode(data, base))

    def _resting_on(self, base_id: int) -> list[int]:
        stored = {delta_id for (delta_id,) in self._db.run("SELECT id FROM bodies WHERE base_id = ?", (base_id,))}
        return sorted(each for each in stored | self._adopted.get(base_id, set()) if self._holders.get(each) != 0)

    def _stored(self, body_id: int) -> _Stored:
        sql = "SELECT stored_size, base_id FROM bodies WHERE id = ?"
        return self._anew.get(body_id) or _Stored(*self._db.run(sql, (body_id,))[0])
