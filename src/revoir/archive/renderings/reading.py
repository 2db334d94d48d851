"""Finding the states of a visit. One may have many thousands, so most questions read a single row."""

from revoir.archive.database import Bindings, Database
from revoir.model.stored import StoredBody, StoredRendering

_SELECT = """SELECT renderings.id, visit_id, taken, thumbnail_id, until, bodies.id, sha256, size
    FROM renderings CROSS JOIN bodies ON bodies.id = body_id"""


class Renderings:
    def __init__(self, database: Database) -> None:
        self._db = database

    def _all(self, condition: str, bindings: Bindings) -> list[StoredRendering]:
        rows = self._db.run(f"{_SELECT} WHERE {condition}", bindings)
        return [
            StoredRendering(rendering_id, visit_id, taken, StoredBody(*body), thumbnail_id, until)
            for rendering_id, visit_id, taken, thumbnail_id, until, *body in rows
        ]

    def get(self, visit_id: int, rendering_id: int) -> StoredRendering | None:
        return next(iter(self._all("renderings.id = ? AND visit_id = ?", (rendering_id, visit_id))), None)

    def since(self, visit_id: int, time: int, limit: int = -1) -> list[StoredRendering]:
        """Those taken at that time or later, the earliest first."""
        return self._all("visit_id = ? AND taken >= ? ORDER BY taken, renderings.id LIMIT ?", (visit_id, time, limit))

    def up_to(self, visit_id: int, time: int, limit: int = -1) -> list[StoredRendering]:
        """Those taken at that time or earlier, the latest first."""
        condition = "visit_id = ? AND taken <= ? ORDER BY taken DESC, renderings.id DESC LIMIT ?"
        return self._all(condition, (visit_id, time, limit))

    def count(self, visit_id: int, up_to: int) -> int:
        sql = "SELECT count(*) FROM renderings WHERE visit_id = ? AND taken <= ?"
        return int(self._db.value(sql, (visit_id, up_to)))
