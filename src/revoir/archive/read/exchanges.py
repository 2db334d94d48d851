"""Reading exchanges: a URL's time line, a visit's own, and the pages that their request headers name."""

from collections.abc import Iterator
from dataclasses import dataclass

from revoir.archive.bodies.packed_headers import unpack_if_intact
from revoir.archive.db.database import Database, Row
from revoir.model.addresses.urls import absolute, is_origin_key, lookup_key, site_of
from revoir.model.gaps import SUBSTITUTES, Cause, Gap, stored_gap
from revoir.model.http.fence import RECORDED_HERE
from revoir.model.http.headers import Headers, header
from revoir.model.moments import Moment
from revoir.model.outcomes import is_sign_in_address
from revoir.model.stored import StoredBody, StoredExchange
from revoir.model.values import Kind

# A row that its index contradicts has been altered on the disk, and may now name another exchange's body.
_LACKS_ITS_BODY = """exchanges.body_id NOT NULL AND bodies.is_lost IS NOT 0 OR NOT EXISTS (
    SELECT 1 FROM exchanges AS listed INDEXED BY exchanges_by_body WHERE listed.body_id IS exchanges.body_id
    AND (listed.seen, listed.kind, listed.id) = (exchanges.seen, exchanges.kind, exchanges.id))"""
COLUMNS = f"""exchanges.id, urls.url, method, seen, published, kind, exchanges.status,
    iif({_LACKS_ITS_BODY}, '{Cause.DAMAGED_BODY}', exchanges.error), request_digest,
    headers, bodies.id, bodies.sha256, bodies.size, exchanges.redacted"""
JOINS = "JOIN urls ON urls.id = exchanges.url_id LEFT JOIN bodies ON bodies.id = exchanges.body_id"
LOOSE = "NOT EXISTS (SELECT 1 FROM components WHERE exchange_id = exchanges.id)"  # Of no visit.
_SUBSTITUTES = ", ".join(f"'{cause}'" for cause in SUBSTITUTES)
# An exchange that was a page's source, or a redirect on the way to one, is as good as that visit. Needs `urls`.
IS_GOOD = f"""CASE
    WHEN exchanges.status IS NULL OR exchanges.status >= 400 OR (exchanges.error NOT NULL AND exchanges.body_id IS NULL)
        THEN 0
    WHEN exchanges.status IN (301, 302, 303, 307, 308) THEN exchanges.kind != 'document' OR NOT EXISTS (
        SELECT 1 FROM components CROSS JOIN visits AS ended ON ended.id = visit_id
        WHERE exchange_id = exchanges.id AND (ended.version_id IS NULL OR ended.outcome = 'sign-in'))
    ELSE coalesce(
        (SELECT max(shown.version_id NOT NULL) FROM visits AS shown CROSS JOIN pages AS own ON own.id = shown.page_id
            WHERE shown.source_id = exchanges.id AND own.key = urls.key),
        (exchanges.error IS NULL OR exchanges.status = 206 OR exchanges.kind = 'media'
            OR exchanges.error IN ({_SUBSTITUTES}))
            AND (exchanges.kind != 'document' OR (SELECT size FROM bodies WHERE id = exchanges.body_id) > 0), 0)
    END"""
_SELECT = f"SELECT {COLUMNS} FROM exchanges {JOINS}"
_OWN = f"SELECT {COLUMNS} FROM components CROSS JOIN exchanges ON exchanges.id = exchange_id {JOINS}"
REFERRERS = frozenset({"referer", "origin", "ping-from", "ping-to"})


def exchange_from(row: Row) -> StoredExchange:
    """A damaged one is a gap, so that it troubles nothing that lists it among others."""
    exchange_id, url, method, seen, published, kind, status, error, digest, packed, body_id, sha256, size = row[:13]
    gap, headers = stored_gap(error), unpack_if_intact(packed)
    body = None if body_id is None or error == Cause.DAMAGED_BODY else StoredBody(body_id, sha256, size)
    if headers is None:  # Without them, a range cannot be placed.
        gap, headers, body = Gap(Cause.DAMAGED_HEADERS), ((), ()), None if status == 206 else body
    is_redacted = bool(row[13])
    return StoredExchange(
        exchange_id, url, method, seen, published, Kind(kind), status, gap, digest, *headers, body, is_redacted
    )


@dataclass(frozen=True, slots=True)
class StoredUrl:
    id: int
    url: str


class Exchanges:
    def __init__(self, database: Database) -> None:
        self._db = database

    def get(self, exchange_id: int) -> StoredExchange | None:
        row = self._db.row(f"{_SELECT} WHERE exchanges.id = ?", (exchange_id,))
        return exchange_from(row) if row else None

    def arrivals(self, exchange_id: int) -> set[int]:
        rows = self._db.run("SELECT arrival FROM arrivals WHERE exchange_id = ?", (exchange_id,))
        return {arrival for (arrival,) in rows} or {RECORDED_HERE}

    def spellings(self, url: str) -> list[StoredUrl]:
        """The stored URLs with this one's look-up key, itself included."""
        return [StoredUrl(*row) for row in self._db.run("SELECT id, url FROM urls WHERE key = ?", (lookup_key(url),))]

    def time_line(
        self,
        url_id: int,
        method: str,
        request_digest: bytes | None,
        moment: Moment,
        limit: int,
        *,
        good_only: bool = False,
    ) -> Iterator[StoredExchange]:
        """The answers to one request up to a moment, latest first.

        The latest is usually all that is wanted. An open cursor would do as well, but one that an error kept alive
        would hold its thread to an old view of the archive.
        """
        same_request = "request_digest = :digest" if request_digest else "request_digest IS NULL"
        order = "seen DESC" if moment.clock == "seen" else "published DESC, seen DESC"
        sql = f"""{_SELECT} WHERE url_id = :url AND method = :method AND {same_request}
            AND {IS_GOOD if good_only else 1}
            AND {moment.clock} BETWEEN :since AND :until ORDER BY {order}, exchanges.id DESC LIMIT :limit"""
        bindings = {"url": url_id, "method": method, "digest": request_digest}
        bindings |= {"since": moment.since, "until": moment.until}
        if latest := self._db.row(sql, bindings | {"limit": 1}):
            yield exchange_from(latest)
            rows = self._db.run(sql, bindings | {"limit": limit})
            yield from (exchange_from(row) for row in rows if row[0] != latest[0])

    def is_good(self, exchange: StoredExchange) -> bool:
        """Whether it is neither a failure, nor empty, nor a wall, nor a redirect to one of those."""
        is_good = self._db.value(f"SELECT {IS_GOOD} FROM exchanges {JOINS} WHERE exchanges.id = ?", (exchange.id,))
        return bool(is_good) and not self.leaves_to_sign_in(exchange)

    def leaves_to_sign_in(self, exchange: StoredExchange) -> bool:
        """Of a redirect that ended in no visit, only the address is known."""
        target = header(exchange.headers, "location") if exchange.is_redirect else None
        if not target or not is_sign_in_address(absolute(exchange.url, target) or ""):
            return False
        sql = f"SELECT kind != 'document' OR {LOOSE} FROM exchanges WHERE id = ?"
        return bool(self._db.value(sql, (exchange.id,)))

    def redirects(self, url: str, after: int, until: int) -> list[StoredExchange]:
        """Those of top-level documents at exactly this URL."""
        sql = f"""{_SELECT} WHERE key = ? AND url = ? AND seen > ? AND seen <= ? AND kind = 'document'
            AND method = 'GET' AND status IN (301, 302, 303, 307, 308)"""
        return [exchange_from(row) for row in self._db.run(sql, (lookup_key(url), url, after, until))]

    def first(self, url: str) -> StoredExchange | None:
        return self._at_one_end(url, "ASC")

    def last(self, url: str) -> StoredExchange | None:
        return self._at_one_end(url, "DESC")

    def _at_one_end(self, url: str, order: str) -> StoredExchange | None:
        """One look-up for each spelling, however often it was asked for."""
        sql = f"""{_SELECT} WHERE exchanges.id IN (
            SELECT (SELECT id FROM exchanges WHERE url_id = spelling.id ORDER BY seen {order} LIMIT 1)
            FROM urls AS spelling WHERE key = ?) ORDER BY seen {order} LIMIT 1"""
        row = self._db.row(sql, (lookup_key(url),))
        return exchange_from(row) if row else None

    def gap_after(self, exchange: StoredExchange, until: int) -> StoredExchange | None:
        sql = f"""{_SELECT} WHERE url_id = (SELECT url_id FROM exchanges WHERE id = ?) AND method = ?
            AND seen > ? AND seen <= ? AND error IS NOT NULL ORDER BY seen DESC LIMIT 1"""
        row = self._db.row(sql, (exchange.id, exchange.method, exchange.seen, until))
        return exchange_from(row) if row else None

    def own(self, visit_id: int, url_id: int) -> list[StoredExchange]:
        """A visit's exchanges with one URL, in the order they were made."""
        sql = f"{_OWN} WHERE visit_id = ? AND components.url_id = ? ORDER BY seen, exchanges.id"
        return [exchange_from(row) for row in self._db.run(sql, (visit_id, url_id))]

    def own_with_any_query(self, visit_id: int, url: str) -> list[StoredExchange]:
        path = lookup_key(url).partition("?")[0]
        sql = f"{_OWN} WHERE visit_id = ? AND key >= ? AND key < ? ORDER BY seen, exchanges.id"
        return [exchange_from(row) for row in self._db.run(sql, (visit_id, path + "?", path + "@"))]

    def pieces(self, url: str) -> list[StoredExchange]:
        """Every stored part of a body at this URL: ranges, and downloads that were cut short."""
        sql = f"""{_SELECT} WHERE key = ? AND url = ? AND body_id IS NOT NULL
            AND (status = 206 OR (status = 200 AND error IS NOT NULL))"""
        return [exchange_from(row) for row in self._db.run(sql, (lookup_key(url), url))]

    def whole_bodies(self, url_id: int, limit: int) -> Iterator[StoredExchange]:
        """A URL's latest complete answers."""
        sql = f"""{_SELECT} WHERE url_id = ? AND method = 'GET' AND status = 200 AND error IS NULL
            AND body_id IS NOT NULL ORDER BY seen DESC LIMIT ?"""
        return (one for one in map(exchange_from, self._db.run(sql, (url_id, limit))) if not one.error)


def pages_named(database: Database, referrer: str) -> set[int]:
    """Between sites, a browser gives only the origin, which may stand for any page of its site."""
    key = lookup_key(referrer)
    if is_origin_key(key):
        rows = database.run("SELECT id FROM pages WHERE site = ?", (site_of(referrer),))
    else:  # A referrer has no fragment, and a route may.
        rows = database.run("SELECT id FROM pages WHERE key = ?1 OR (key > ?1 || '#' AND key < ?1 || '$')", (key,))
    return {page_id for (page_id,) in rows}


def without_referrers(headers: Headers) -> Headers:
    return tuple(pair for pair in headers if pair[0].lower() not in REFERRERS)
