"""What deleting would free, worked out without deleting: a body goes with the last that holds it."""

from collections import defaultdict

from revoir.archive.database import Database
from revoir.model.purge import Candidate

LOOSE = "NOT EXISTS (SELECT 1 FROM components WHERE exchange_id = exchanges.id)"
_OF_PAGE = "SELECT body_id FROM page_bodies WHERE page_id = ? ORDER BY body_id DESC"
_OF_URL = f"""SELECT DISTINCT body_id FROM exchanges INDEXED BY exchanges_by_time
    WHERE url_id = (SELECT url_id FROM exchanges WHERE id = ?) AND body_id IS NOT NULL AND {LOOSE} ORDER BY 1 DESC"""
_HOLDERS = f"""SELECT (SELECT count(*) FROM page_bodies WHERE body_id = ?1)
    + (SELECT count(DISTINCT url_id) FROM exchanges WHERE body_id = ?1 AND {LOOSE})"""


class Ledger:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._holders: dict[int, int] = {}
        self._grown: dict[int, int] = {}
        self._adopted: defaultdict[int, list[int]] = defaultdict(list)

    @property
    def is_exact(self) -> bool:
        return not self._grown

    def release(self, candidate: Candidate) -> int:
        """The stored bytes that go with it, after all that was released before."""
        freed = 0
        for (body_id,) in self._db.run(_OF_PAGE if candidate.is_page else _OF_URL, (candidate.id,)):
            self._holders[body_id] = (self._holders.get(body_id) or self._db.value(_HOLDERS, (body_id,))) - 1
            if not self._holders[body_id]:
                freed += self._delete(body_id)
        return freed

    def _delete(self, body_id: int) -> int:
        """If deltas against it stay, one of them is taken to grow to its size and to stand in as the others' base."""
        size = self._size(body_id)
        self._grown.pop(body_id, None)
        deltas = [delta for (delta,) in self._db.run("SELECT id FROM bodies WHERE base_id = ?", (body_id,))]
        staying = [delta for delta in deltas + self._adopted.pop(body_id, []) if self._holders.get(delta) != 0]
        if not staying:
            return size
        heir = staying.pop()
        self._adopted[heir] += staying
        smaller, self._grown[heir] = sorted((size, self._size(heir)))
        return smaller

    def _size(self, body_id: int) -> int:
        sql = "SELECT stored_size FROM bodies WHERE id = ?"
        return self._grown.get(body_id) or int(self._db.value(sql, (body_id,)))
