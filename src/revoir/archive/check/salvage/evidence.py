"""When a row and an index give different values for a column, other tables may tell which was written."""

from typing import Any

import apsw

_USES = "SELECT count(*) FROM page_bodies JOIN visits USING (page_id)"
_NEARNESS = "SELECT -abs(1.0 * :value - {})"
_QUERIES = {
    "exchanges.body_id": f"""{_USES} JOIN components ON visit_id = visits.id
        WHERE exchange_id = :id AND body_id = :value""",
    "exchanges.url_id": "SELECT count(*) FROM components WHERE exchange_id = :id AND url_id = :value",
    "exchanges.kind": "SELECT count(*) FROM exchanges WHERE id != :id AND kind = :value",
    "exchanges.seen": f"""{_NEARNESS.format("started")} FROM components JOIN visits ON visits.id = visit_id
        WHERE exchange_id = :id""",
    "renderings.body_id": f"""{_USES} JOIN renderings ON visit_id = visits.id
        WHERE renderings.id = :id AND page_bodies.body_id = :value""",
    "renderings.visit_id": f"{_USES} JOIN renderings USING (body_id) WHERE renderings.id = :id AND visits.id = :value",
    "renderings.taken": f"""{_NEARNESS.format("started")} FROM renderings JOIN visits ON visits.id = visit_id
        WHERE renderings.id = :id""",
    "visits.page_id": """SELECT count(*) FROM visits JOIN versions ON versions.id = version_id
        WHERE visits.id = :id AND versions.page_id = :value""",
    "visits.source_id": """SELECT count(*) FROM components
        WHERE visit_id = :id AND exchange_id = :value AND role = 'source'""",
    "visits.started": f"""{_NEARNESS.format("seen")} FROM visits JOIN exchanges ON exchanges.id = source_id
        WHERE visits.id = :id""",
    "pages.url": "SELECT key = lookup_key(:value) FROM pages WHERE id = :id",
    # If neither key fits the address, it is the row that is damaged.
    "urls.key": "SELECT 2 * (:value = lookup_key(url)) + (:value != key) FROM urls WHERE id = :id",
}


def evidence(draft: apsw.Connection, table: str, column: str, rowid: int, value: Any) -> float:
    """Of two values, the one with the higher figure is to be believed."""
    sql = _QUERIES.get(f"{table}.{column}", "SELECT 0")
    figure, *_ = draft.execute(sql, {"id": rowid, "value": value}).fetchone() or (0,)
    return float(figure or 0)
