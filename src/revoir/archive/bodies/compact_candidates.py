"""Which older bodies a body may resemble. Each query reads a bounded number of rows, and none leaves the host."""

import math
from typing import NamedTuple
from urllib.parse import urlsplit

from revoir.archive.db.database import Database, Row
from revoir.model.http.body import CHUNK_BYTES

_NEARBY = 16
_USABLE = f"bodies.id < :body AND bodies.size <= {CHUNK_BYTES}"
_EXCHANGE = """SELECT exchanges.id AS item, url, key, kind, seen, url_id AS owner
    FROM exchanges JOIN urls ON urls.id = url_id WHERE body_id = ? LIMIT 1"""
_RENDERING = """SELECT renderings.id, url, key, source_id, started, page_id FROM renderings
    JOIN visits ON visits.id = visit_id JOIN pages ON pages.id = page_id WHERE body_id = ? LIMIT 1"""
_EARLIER_ANSWERS = f"""SELECT bodies.id FROM (
        SELECT body_id FROM exchanges WHERE url_id = :owner AND seen <= :time ORDER BY seen DESC LIMIT {_NEARBY})
    CROSS JOIN bodies ON bodies.id = body_id WHERE {_USABLE} ORDER BY 1 DESC LIMIT 1"""
_EARLIER_RENDERINGS = f"""SELECT bodies.id FROM (
        SELECT id FROM visits WHERE page_id = :owner AND started <= :time ORDER BY started DESC LIMIT {_NEARBY}) AS v
    CROSS JOIN bodies ON bodies.id = (SELECT body_id FROM renderings INDEXED BY renderings_by_visit
        WHERE visit_id = v.id AND body_id < :body AND taken <= (SELECT taken FROM renderings WHERE id = :item)
        ORDER BY taken DESC LIMIT 1)
    WHERE {_USABLE} ORDER BY 1 DESC LIMIT 1"""
_SOURCE = (
    f"SELECT bodies.id FROM exchanges JOIN bodies ON bodies.id = body_id WHERE exchanges.id = :detail AND {_USABLE}"
)
_SIBLING_ANSWERS = f"""SELECT bodies.id, size, url FROM (
        SELECT * FROM (SELECT id FROM exchanges WHERE id < :item ORDER BY id DESC LIMIT {_NEARBY * 4})
        UNION SELECT (SELECT id FROM exchanges WHERE url_id = near.id ORDER BY seen LIMIT 1) FROM (
            SELECT * FROM (SELECT id FROM urls WHERE key < :key ORDER BY key DESC LIMIT {_NEARBY})
            UNION ALL SELECT * FROM (SELECT id FROM urls WHERE key >= :key ORDER BY key LIMIT {_NEARBY})) AS near
    ) AS found CROSS JOIN exchanges ON exchanges.id = found.id CROSS JOIN urls ON urls.id = url_id
    CROSS JOIN bodies ON bodies.id = body_id WHERE kind = :detail AND {_USABLE}"""
_SIBLING_RENDERINGS = f"""SELECT bodies.id, size, url FROM (
        SELECT visit_id, body_id FROM renderings WHERE id < :item ORDER BY id DESC LIMIT {_NEARBY * 4})
    CROSS JOIN visits ON visits.id = visit_id CROSS JOIN pages ON pages.id = page_id
    CROSS JOIN bodies ON bodies.id = body_id WHERE {_USABLE}"""


class Candidates(NamedTuple):
    own: list[int]  # The URL's previous body; for a rendering, the previous one and the source.
    siblings: list[int]  # The likeliest first.


def candidates(db: Database, body_id: int, size: int) -> Candidates:
    if use := db.row(_EXCHANGE, (body_id,)):
        return _search(db, body_id, size, use, [_EARLIER_ANSWERS], _SIBLING_ANSWERS)
    if use := db.row(_RENDERING, (body_id,)):
        return _search(db, body_id, size, use, [_EARLIER_RENDERINGS, _SOURCE], _SIBLING_RENDERINGS)
    return Candidates([], [])


def _search(db: Database, body_id: int, size: int, use: Row, own_queries: list[str], sibling_query: str) -> Candidates:
    names = dict(zip(("item", "url", "key", "detail", "time", "owner"), use, strict=True), body=body_id)
    own = [found for sql in own_queries for (found,) in db.run(sql, names)]
    host = urlsplit(str(names["url"])).netloc
    distances = {
        found: abs(math.log((found_size + 1) / (2 * size)))  # A somewhat larger sibling has more to offer.
        for found, found_size, url in db.run(sibling_query, names)
        if found not in own and urlsplit(url).netloc == host
    }
    return Candidates(own, sorted(distances, key=distances.__getitem__))
