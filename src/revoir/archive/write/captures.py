"""Storing the exchanges of other tools' files, so that revisits find their originals in any order of import."""

from collections.abc import Callable
from dataclasses import asdict, replace

from revoir.archive.bodies.packed_headers import pack
from revoir.archive.db.database import Database
from revoir.archive.read.exchanges import Exchanges
from revoir.archive.write.derived import Derived
from revoir.model.http.headers import Headers, header
from revoir.model.http.revalidation import refreshed_headers
from revoir.model.moments import DAY, published
from revoir.model.stored import StoredExchange
from revoir.model.values import ORIGINAL_ABSENT, Capture, Exchange, Kind, Payload

_NAMES_OF_BODY = (
    "body_record = :record",
    "place = :place AND (algorithm IS NOT :algorithm OR digest IS :digest)",
    "digest = :digest",
)
_MARK = "UPDATE captures SET pending = 2 WHERE NOT pending AND exchange_id IN"


class CaptureWriter:
    """Lives for one transaction."""

    def __init__(self, database: Database, exchanges: Exchanges, derived: Derived) -> None:
        self._db = database
        self._exchanges = exchanges
        self._derived = derived

    def repeated(self, revisit: Exchange, payload: Payload) -> tuple[Exchange, int | None]:
        """The revisit as a full answer, and its body; or as a gap."""
        for condition in _NAMES_OF_BODY:
            sql = f"SELECT exchange_id FROM captures WHERE state = 'whole' AND {condition} LIMIT 1"
            if (found := self._db.value(sql, asdict(payload))) and (original := self._exchanges.get(found)):
                assert original.body
                kind, status, headers = _completed(revisit, original)
                whole = replace(revisit, kind=kind, status=status, headers=headers, redacted=original.redacted)
                return whole, original.body.id
        return replace(revisit, error=ORIGINAL_ABSENT), None

    def store(self, exchange: Exchange, url_id: int, body_id: int | None, add: Callable[[], int]) -> int:
        """`add` stores the exchange, unless this record was imported before."""
        capture = exchange.capture
        assert capture
        exchange_id = self._known(exchange, capture, url_id, body_id) or add()
        is_whole = body_id is not None and exchange.error is None
        state = "whole" if is_whole else "awaiting" if exchange.error == ORIGINAL_ABSENT else "other"
        names = asdict(capture.payload) | {"id": exchange_id, "seen": exchange.seen, "state": state}
        names |= {"own": capture.record, "url": capture.url, "page": capture.page, "referrer": capture.referrer}
        names |= {"target": capture.redirects_to, "pending": exchange.kind is Kind.DOCUMENT}
        names |= {"is_crawl": capture.is_crawl}
        sql = """INSERT INTO captures VALUES (:id, :seen, :own, :url, :page, :referrer, :target, :state, :record,
            :place, :algorithm, :digest, :is_crawl, :pending)
            ON CONFLICT DO UPDATE SET pending = iif(:pending, 1, pending),
            referrer = coalesce(referrer, :referrer)"""
        self._db.run(sql, names)
        sql = f"""{_MARK} (SELECT source_id FROM wants
            WHERE name IN (:url, :page, :referrer) AND seen BETWEEN :seen - {DAY} AND :seen + {DAY})"""
        self._db.run(sql, names)
        if is_whole and not capture.is_revisit:
            self._fill_gaps(exchange_id, capture.payload)
        return exchange_id

    def _known(self, exchange: Exchange, capture: Capture, url_id: int, body_id: int | None) -> int | None:
        sql = """SELECT id FROM captures CROSS JOIN exchanges ON id = exchange_id
            WHERE url = ? AND captures.seen = ? AND record = ? AND url_id = ? AND (body_id IS ? OR ?)"""
        bindings = (capture.url, exchange.seen, capture.record, url_id, body_id, capture.is_revisit)
        if not (found := self._db.value(sql, bindings)) or not (known := self._exchanges.get(found)):
            return None
        if exchange.request.headers and not known.request_headers:  # A cut had parted it from its request.
            sql = "UPDATE exchanges SET method = ?, request_digest = ?, kind = ?, headers = ? WHERE id = ?"
            headers = pack(exchange.request.headers, known.headers)
            self._db.run(sql, (exchange.request.method, exchange.request_digest, exchange.kind, headers, known.id))
        return known.id

    def _fill_gaps(self, original_id: int, payload: Payload) -> None:
        for condition in _NAMES_OF_BODY:
            sql = f"SELECT exchange_id FROM captures WHERE state = 'awaiting' AND {condition}"
            for (gap_id,) in self._db.run(sql, asdict(payload)):
                gap, original = self._exchanges.get(gap_id), self._exchanges.get(original_id)
                assert gap and original
                self._fill(gap, original)

    def _fill(self, gap: StoredExchange, original: StoredExchange) -> None:
        assert original.body
        kind, status, headers = _completed(gap, original)
        second_clock = published(header(headers, "last-modified"), gap.seen)
        sql = """UPDATE exchanges SET kind = ?, status = ?, headers = ?, published = ?, body_id = ?, redacted = ?,
            error = NULL WHERE id = ?"""
        packed = pack(gap.request_headers, headers)
        self._db.run(sql, (kind, status, packed, second_clock, original.body.id, original.redacted, gap.id))
        self._db.run("UPDATE captures SET state = 'whole' WHERE exchange_id = ?", (gap.id,))
        if kind is Kind.DOCUMENT:
            self._db.run(f"{_MARK} (?)", (gap.id,))
        sql = "SELECT id, page_id, source_id FROM components JOIN visits ON id = visit_id WHERE exchange_id = ?"
        for visit_id, page_id, source_id in self._db.run(sql, (gap.id,)):
            self._derived.body_used(page_id, original.body.id)
            self._derived.version_changed(visit_id)
            self._derived.page_changed(page_id)
            self._db.run("INSERT INTO index_queue (kind, item_id) VALUES ('visit', ?)", (visit_id,))
            self._db.run(f"{_MARK} (?)", (source_id,))

    def placed(self, source_id: int, wanted: set[int], frame_ids: list[int]) -> None:
        """The source is looked at again if an exchange with one of the `wanted` names is imported."""
        sql = "UPDATE captures SET pending = 0 WHERE exchange_id = ?"
        if not self._db.change(sql, (source_id,)):
            return
        sql = "INSERT OR IGNORE INTO wants SELECT ?, seen, id FROM exchanges WHERE id = ?"
        for name in wanted:
            self._db.run(sql, (name, source_id))
        sql = "UPDATE exchanges SET kind = ?2 WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM visits WHERE source_id = ?1)"
        for frame_id in frame_ids:
            self._db.run(sql, (frame_id, Kind.FRAME))


def _completed(revisit: Exchange | StoredExchange, original: StoredExchange) -> tuple[Kind, int | None, Headers]:
    if revisit.headers and revisit.status != 304:
        return revisit.kind, revisit.status, revisit.headers
    kind = original.kind if revisit.kind is Kind.OTHER else revisit.kind
    return kind, original.status, refreshed_headers(original.headers, revisit.headers)
