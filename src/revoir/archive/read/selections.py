"""What an export needs to know about the visits that it was asked for."""

import json
from collections.abc import Collection, Iterator

from revoir.archive.archive import Archive
from revoir.archive.bodies.packed_headers import unpack
from revoir.archive.db.conditions import Where
from revoir.archive.db.database import Row
from revoir.archive.read import exchanges
from revoir.archive.read.exchanges import pages_named
from revoir.archive.write.counting import IS_VISIT
from revoir.model.http.headers import Headers
from revoir.model.moments import Moment
from revoir.model.query.filters import EVERYTHING, Filter
from revoir.model.stored import StoredExchange
from revoir.model.values import Via

_BATCH = 500


def visits_and_pages(
    archive: Archive, where: Filter, page_ids: Collection[int] | None, during: Moment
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
    return archive.database.rows(sql, (*bindings, during.since, during.until))


def sources_of(archive: Archive, page_id: int) -> list[tuple[int | None, Via]]:
    """The id of each source that the page's visits have, and how they reached the archive."""
    rows = archive.database.run("SELECT DISTINCT source_id, via FROM visits WHERE page_id = ?", (page_id,))
    return [(source_id, Via(via)) for source_id, via in rows]


def content_of_document(archive: Archive, source_id: int) -> Iterator[StoredExchange]:
    """The documents, data and downloads of all visits with this source, as opposed to styles, images and so on."""
    sql = f"""SELECT {exchanges.COLUMNS} FROM exchanges {exchanges.JOINS}
        WHERE (exchanges.id = ?1 OR kind IN ('document', 'frame', 'api', 'socket', 'other')) AND exchanges.id IN (
            SELECT exchange_id FROM visits CROSS JOIN components ON visit_id = visits.id WHERE source_id = ?1)"""
    return map(exchanges.exchange_from, archive.database.rows(sql, (source_id,)))


def requests_answered_by(archive: Archive, url: str, body_id: int) -> Iterator[tuple[Headers, Via]]:
    """The headers of the visits' requests that got this body from this URL, oldest first."""
    sql = """SELECT headers, via FROM exchanges CROSS JOIN urls ON urls.id = exchanges.url_id
        CROSS JOIN components ON exchange_id = exchanges.id CROSS JOIN visits ON visits.id = visit_id
        WHERE body_id = ? AND urls.url = ? AND exchanges.status != 304 ORDER BY seen"""
    return ((unpack(packed)[0], Via(via)) for packed, via in archive.database.rows(sql, (body_id, url)))


def loose_exchanges(archive: Archive) -> Iterator[StoredExchange]:
    """Those that belong to no visit. No statement stays open between them."""
    sql = f"""SELECT {exchanges.COLUMNS} FROM exchanges {exchanges.JOINS} WHERE exchanges.id > ?
        AND NOT EXISTS (SELECT 1 FROM components WHERE exchange_id = exchanges.id) ORDER BY exchanges.id LIMIT ?"""
    last = 0
    while rows := archive.database.run(sql, (last, _BATCH)):
        yield from map(exchanges.exchange_from, rows)
        last = rows[-1][0]


def pages_of_referrer(archive: Archive, referrer: str) -> set[int]:
    return pages_named(archive.database, referrer)
