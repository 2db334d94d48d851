"""What an export needs to know about the visits that it was asked for."""

import json
from collections.abc import Collection, Iterator

from revoir.archive import exchanges
from revoir.archive.conditions import Where
from revoir.archive.counting import IS_VISIT
from revoir.archive.database import Database, Row
from revoir.archive.packed_headers import unpack
from revoir.model.filters import EVERYTHING, Filter
from revoir.model.headers import Headers
from revoir.model.moments import Moment
from revoir.model.stored import StoredExchange

_BATCH = 500


def visits_and_pages(
    database: Database, where: Filter, page_ids: Collection[int] | None, during: Moment
) -> Iterator[Row]:
    """The ids of each visit or crawl and its page, and whether it is a visit. Oldest first."""
    test = Where(where)
    pages = f"SELECT id FROM pages WHERE ({test.sql})"
    bindings = list(test.bindings)
    if page_ids is not None:
        pages += " AND id IN (SELECT value FROM json_each(?))"
        bindings.append(json.dumps(list(page_ids)))
    # Without a condition on pages, the index gives the order and SQLite sorts nothing in memory.
    among = "" if where == EVERYTHING and page_ids is None else f"page_id IN ({pages}) AND"
    sql = f"SELECT id, page_id, {IS_VISIT} FROM visits WHERE {among} started BETWEEN ? AND ? ORDER BY started, id"
    return database.rows(sql, (*bindings, during.since, during.until))


def content_requests(database: Database, page_id: int) -> Iterator[Headers]:
    """The headers with which a page's visits asked for documents and data, as opposed to styles, images and so on."""
    sql = """SELECT headers FROM visits CROSS JOIN components ON visit_id = visits.id
        CROSS JOIN exchanges ON exchanges.id = exchange_id
        WHERE page_id = ? AND (role = 'source' OR kind IN ('document', 'frame', 'api'))"""
    return (unpack(packed)[0] for (packed,) in database.rows(sql, (page_id,)))


def loose_exchanges(database: Database) -> Iterator[StoredExchange]:
    """Those that belong to no visit. No statement stays open between them."""
    sql = f"""SELECT {exchanges.COLUMNS} FROM exchanges {exchanges.JOINS} WHERE exchanges.id > ?
        AND NOT EXISTS (SELECT 1 FROM components WHERE exchange_id = exchanges.id) ORDER BY exchanges.id LIMIT ?"""
    last = 0
    while rows := database.run(sql, (last, _BATCH)):
        yield from map(exchanges.exchange_from, rows)
        last = rows[-1][0]
