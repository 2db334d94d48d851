"""What an export needs to know about the visits that it was asked for."""

from collections.abc import Iterator

from revoir.archive import exchanges
from revoir.archive.conditions import Where
from revoir.archive.counting import IS_VISIT
from revoir.archive.database import Database
from revoir.archive.packed_headers import unpack
from revoir.model.filters import Filter
from revoir.model.headers import Headers
from revoir.model.moments import Moment
from revoir.model.stored import StoredExchange

_BATCH = 500


def visits_and_pages(database: Database, where: Filter, during: Moment) -> list[tuple[int, int, bool]]:
    """The ids of each visit or crawl and its page, and whether it is a visit. Oldest first."""
    test = Where(where)
    sql = f"""SELECT id, page_id, {IS_VISIT} FROM visits WHERE page_id IN (SELECT id FROM pages WHERE {test.sql})
        AND started BETWEEN ? AND ? ORDER BY started, id"""
    return database.run(sql, (*test.bindings, during.since, during.until))


def content_requests(database: Database, visit_id: int) -> Iterator[Headers]:
    """The headers with which a visit asked for documents and data, as opposed to styles, images and the like."""
    sql = """SELECT headers FROM components CROSS JOIN exchanges ON exchanges.id = exchange_id
        WHERE visit_id = ? AND (role = 'source' OR kind IN ('document', 'frame', 'api'))"""
    return (unpack(packed)[0] for (packed,) in database.run(sql, (visit_id,)))


def loose_exchanges(database: Database) -> Iterator[StoredExchange]:
    """Those that belong to no visit. No statement stays open between them."""
    sql = f"""SELECT {exchanges.COLUMNS} FROM exchanges {exchanges.JOINS} WHERE exchanges.id > ?
        AND NOT EXISTS (SELECT 1 FROM components WHERE exchange_id = exchanges.id) ORDER BY exchanges.id LIMIT ?"""
    last = 0
    while rows := database.run(sql, (last, _BATCH)):
        yield from map(exchanges.exchange_from, rows)
        last = rows[-1][0]
