"""Finding the states of a visit. One may have many thousands, so most questions read a single row."""

from revoir.archive.db.database import Bindings, Database, is_listed, witnessed
from revoir.model import limits
from revoir.model.moments import SECOND
from revoir.model.stored import StoredBody, StoredRendering

_SELECT = f"""SELECT renderings.id, visit_id, taken, thumbnail_id, until, bodies.id, sha256, size,
    {is_listed("renderings", "body_id", "renderings_by_body")}
    FROM renderings CROSS JOIN bodies ON bodies.id = body_id"""
_OPEN_TABS = 10


def shown_at_sql(time: str) -> str:
    """The id of the copy that showed a page at a time, where `visits` is the latest that had begun by then.

    An older tab wins if it has changed more recently. The last state of a page that is reloaded does not count as that.
    """
    return f"""coalesce((
        SELECT id FROM (
            SELECT id, (SELECT max(taken) FROM renderings WHERE visit_id = tab.id AND taken <= {time}) AS changed
            FROM visits AS tab WHERE page_id = visits.page_id AND started <= visits.started AND version_id NOT NULL
            ORDER BY started DESC LIMIT {_OPEN_TABS})
        WHERE changed > visits.started + {limits.LOADING_SECONDS * SECOND} ORDER BY changed DESC), visits.id)"""


class Renderings:
    def __init__(self, database: Database) -> None:
        self._db = database

    def _all(self, condition: str, bindings: Bindings) -> list[StoredRendering]:
        rows = witnessed(self._db, f"{_SELECT} WHERE {condition}", bindings)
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

    def visit_shown_at(self, latest_id: int, time: int) -> int:
        sql = f"SELECT {shown_at_sql(':time')} FROM visits WHERE id = :id"
        return self._db.value(sql, {"id": latest_id, "time": time}) or latest_id

    def count(self, visit_id: int, up_to: int) -> int:
        sql = "SELECT count(*) FROM renderings WHERE visit_id = ? AND taken <= ?"
        return int(self._db.value(sql, (visit_id, up_to)))
