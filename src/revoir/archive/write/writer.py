"""Adding to the archive. All that arrives here has passed the privacy filter."""

import json
from collections.abc import Callable
from dataclasses import astuple, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from revoir.archive.bodies.packed_headers import pack, unpack_if_intact
from revoir.archive.bodies.store import Bodies
from revoir.archive.db.database import Database
from revoir.archive.read.exchanges import Exchanges
from revoir.archive.removal.tombstones import Tombstones
from revoir.archive.write.captures import CaptureWriter
from revoir.archive.write.derived import Derived
from revoir.archive.write.renderings import RenderingWriter
from revoir.model.addresses.urls import lookup_key, site_of
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import Body
from revoir.model.http.fence import RECORDED_HERE, UNVOUCHED, Fence
from revoir.model.http.headers import header
from revoir.model.http.revalidation import confirms, refreshed_headers
from revoir.model.moments import published
from revoir.model.stored import StoredExchange
from revoir.model.values import DroppedText, Exchange, Provenance, Rendering, RenderingEnd, Role, Visit

_COPIES_CONSIDERED = 50
_IMAGES_INHERITED = 300
# ?3 is 0 for a crawl, whose time stands only until the page's first visit.
_COUNT_VISIT = """UPDATE pages SET visits = visits + ?3, dwell_ms = dwell_ms + ?4,
    first_visit = CASE WHEN ?3 = (visits > 0) THEN min(first_visit, ?1) WHEN ?3 THEN ?1 ELSE first_visit END,
    last_visit = CASE WHEN ?3 = (visits > 0) THEN max(last_visit, ?1) WHEN ?3 THEN ?1 ELSE last_visit END
    WHERE id = ?2"""
_ADD_VISIT = """INSERT INTO visits (uid, page_id, started, led_by, via, provenance_id, is_imported, revision,
        dwell_ms, title, window_left, window_top, window_width, window_height)
    VALUES (?, ?, ?, (SELECT ?4 WHERE ?4 NOT IN deleted_visits), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_INHERIT = """
    INSERT INTO components
    SELECT :visit, components.url_id, exchange_id,
        CASE WHEN :same_page OR role = 'source' OR (role = 'component' AND kind IN ('script', 'style'))
            THEN role ELSE 'extra' END
    FROM components JOIN exchanges ON exchanges.id = exchange_id
    WHERE visit_id = :earlier AND kind != 'beacon' AND (
        role != 'extra' OR kind IN ('script', 'style', 'font') OR exchange_id IN (
            SELECT max(exchange_id) FROM components JOIN exchanges ON exchanges.id = exchange_id
            WHERE visit_id = :earlier AND kind IN ('image', 'frame', 'media')
            GROUP BY components.url_id ORDER BY 1 DESC LIMIT :images))
"""


class VisitRow(NamedTuple):
    id: int
    page_id: int
    dwell_ms: int
    source_id: int | None


def window_columns(visit: Visit) -> tuple[int | None, ...]:
    return astuple(visit.window) if visit.window else (None,) * 4


class Writer:
    """Lives for one transaction. Writing the same visit or exchange again adds nothing."""

    _arrival = RECORDED_HERE

    def __init__(self, database: Database, bodies: Bodies, exchanges: Exchanges, derived: Derived) -> None:
        self._db = database
        self._bodies = bodies
        self._exchanges = exchanges
        self._derived = derived
        self.tombstones = Tombstones(database)
        self.captures = CaptureWriter(database, exchanges, derived)

    def visit(self, visit: Visit) -> None:
        if row := self._find_visit(visit.uid):
            self._update_visit(row, visit)
        elif self._db.value("SELECT 1 FROM deleted_visits WHERE uid = ?", (visit.uid,)):
            return
        else:
            row = self._add_visit(visit)
        if visit.environment:
            sql = "UPDATE visits SET environment = ?1 WHERE id = ?2 AND environment IS NOT ?1"
            self._db.run(sql, (json.dumps(visit.environment), row.id))
        self._derived.page_changed(row.page_id)

    def _update_visit(self, row: VisitRow, visit: Visit) -> None:
        if self.tombstones.spans(visit.uid):  # The tab may still have the title of a forgotten time.
            visit = replace(visit, title="")
        dwell_ms = visit.dwell_ms
        if not (visit.title or visit.window or dwell_ms):
            return
        sql = """UPDATE visits SET dwell_ms = max(dwell_ms, ?1), title = coalesce(nullif(?2, ''), title),
            window_left = coalesce(?3, window_left), window_top = coalesce(?4, window_top),
            window_width = coalesce(?5, window_width), window_height = coalesce(?6, window_height),
            revision = revision + (?2 NOT IN ('', title)
                OR ?3 NOT NULL AND (?3, ?4, ?5, ?6) IS NOT (window_left, window_top, window_width, window_height))
            WHERE id = ?7"""
        self._db.run(sql, (dwell_ms, visit.title, *window_columns(visit), row.id))
        if dwell_ms > row.dwell_ms:
            self._db.run(
                "UPDATE pages SET dwell_ms = dwell_ms + ? WHERE id = ?", (dwell_ms - row.dwell_ms, row.page_id)
            )

    def restore(self, uid: bytes) -> None:
        """Lets a deleted visit be written again."""
        self._db.run("DELETE FROM deleted_visits WHERE uid = ?", (uid,))
        self._db.run("DELETE FROM forgotten_visits WHERE uid = ?", (uid,))

    def _find_visit(self, uid: bytes | None) -> VisitRow | None:
        row = self._db.row("SELECT id, page_id, dwell_ms, source_id FROM visits WHERE uid = ?", (uid,)) if uid else None
        return VisitRow(*row) if row else None

    def _count_visit(self, visit: Visit) -> int:
        """Gives its page."""
        count, dwell_ms = int(visit.via.is_visit), visit.dwell_ms
        if page_id := self._db.value("SELECT id FROM pages WHERE url = ?", (visit.url,)):
            self._db.run(_COUNT_VISIT, (visit.started, page_id, count, dwell_ms))
            return int(page_id)
        sql = """INSERT INTO pages (url, key, site, visits, dwell_ms, first_visit, last_visit)
            VALUES (?, ?, ?, ?, ?, ?6, ?6)"""
        return self._db.insert(
            sql, (visit.url, lookup_key(visit.url), site_of(visit.url), count, dwell_ms, visit.started)
        )

    def _add_visit(self, visit: Visit) -> VisitRow:
        page_id = self._count_visit(visit)
        provenance_id = self._provenance_id(visit.provenance or Provenance("", ""))
        is_imported = self._arrival != RECORDED_HERE
        made = (visit.uid, page_id, visit.started, visit.led_by, visit.via, provenance_id, is_imported)
        described = (bool(visit.title or visit.window), visit.dwell_ms, visit.title, *window_columns(visit))
        row = VisitRow(self._db.insert(_ADD_VISIT, made + described), page_id, visit.dwell_ms, None)
        if earlier := self._find_visit(visit.continues):
            self._inherit(row, earlier)
        return row

    def _provenance_id(self, provenance: Provenance) -> int:
        names = (provenance.person, provenance.machine)
        found: int | None = self._db.value("SELECT id FROM provenances WHERE person = ? AND machine = ?", names)
        return found or self._db.insert("INSERT INTO provenances (person, machine) VALUES (?, ?)", names)

    def _inherit(self, visit: VisitRow, earlier: VisitRow) -> None:
        """A route needs what its document had already loaded, and must stay whole if the earlier page is deleted."""
        ids = {"visit": visit.id, "earlier": earlier.id}
        self._db.run(_INHERIT, ids | {"same_page": visit.page_id == earlier.page_id, "images": _IMAGES_INHERITED})
        sql = "UPDATE visits SET source_id = (SELECT source_id FROM visits WHERE id = :earlier) WHERE id = :visit"
        self._db.run(sql, ids)
        for (body_id,) in self._db.run("SELECT body_id FROM visit_bodies WHERE visit_id = ?", (visit.id,)):
            self._derived.body_used(visit.page_id, body_id)
        self._derived.version_changed(visit.id)

    def exchange(
        self, exchange: Exchange, visit_uid: bytes | None, role: Role = Role.EXTRA, staged_id: int | None = None
    ) -> None:
        """An exchange of a visit that is gone (it was forgotten while open) is dropped with it."""
        visit = self._find_visit(visit_uid)
        if (visit_uid and not visit) or self.tombstones.is_in_span(visit_uid, exchange.seen):
            self._bodies.discard(staged_id)
            return
        url_id = self._url_id(exchange.request.url)
        body_id, arrival = None, self._arrival
        if exchange.capture and exchange.capture.is_revisit:
            exchange, body_id = self.captures.repeated(exchange, exchange.capture.payload)
        elif exchange.status == 304:
            exchange, body_id, arrival = self._revalidated(exchange, url_id)
        if exchange.body is not None:
            body_id = self._bodies.put(exchange.body, staged_id)
            if role is Role.SOURCE:
                self._derived.source_written(body_id, exchange.body)
        add = partial(self._exchange_id, exchange, url_id, body_id)
        store = partial(self.captures.store, exchange, url_id, body_id, add) if exchange.capture else add
        exchange_id = self._arrived(store, arrival)
        if visit:
            self._link(visit, (url_id, exchange_id), role, body_id)

    def _arrived(self, store: Callable[[], int], arrival: int) -> int:
        """Notes how the exchange came that `store` adds, or finds to be there already."""
        if arrival == RECORDED_HERE:
            return store()
        last_id = self._db.value("SELECT max(id) FROM exchanges") or 0
        exchange_id = store()
        earlier = self._exchanges.arrivals(exchange_id) if exchange_id <= last_id else set()
        for each in earlier | {arrival}:
            self._db.run("INSERT OR IGNORE INTO arrivals VALUES (?, ?)", (exchange_id, each))
        return exchange_id

    def adopt(self, visit_uid: bytes, exchange_id: int, role: Role) -> None:
        """Links an exchange that is already stored. An extra may become a component, but never the reverse."""
        visit = self._find_visit(visit_uid)
        row = self._db.row("SELECT url_id, body_id FROM exchanges WHERE id = ?", (exchange_id,))
        if not visit or not row:
            return
        self._link(visit, (row[0], exchange_id), role, row[1])
        sql = """UPDATE components SET role = 'component'
            WHERE (visit_id, url_id, exchange_id, role) = (?, ?, ?, 'extra')"""
        if role is Role.COMPONENT and self._db.change(sql, (visit.id, row[0], exchange_id)):
            self._derived.version_changed(visit.id)

    def make_extra(self, visit_uid: bytes, url: str, seen: int) -> None:
        sql = """UPDATE components SET role = 'extra' WHERE visit_id = ? AND role = 'component' AND EXISTS (
            SELECT 1 FROM exchanges JOIN urls ON urls.id = exchanges.url_id
            WHERE exchanges.id = exchange_id AND url = ? AND seen = ?)"""
        if (visit := self._find_visit(visit_uid)) and self._db.change(sql, (visit.id, url, seen)):
            self._derived.version_changed(visit.id)

    def _url_id(self, url: str) -> int:
        names = (url, lookup_key(url))
        found: int | None = self._db.value("SELECT id FROM urls WHERE url = ? AND key = ?", names)
        return found or self._db.insert("INSERT INTO urls (url, key) VALUES (?, ?)", names)

    def _revalidated(self, exchange: Exchange, url_id: int) -> tuple[Exchange, int | None, int]:
        """Turns a 304 into the full answer that it confirmed. Last is how that counts as having arrived."""
        stored = self._exchanges.whole_bodies(url_id, _COPIES_CONSIDERED)
        copies = (copy for copy in stored if confirms(exchange, copy.headers))
        if (latest := next(copies, None)) is not None:
            vouched = next(filter(self._is_inside_fence, chain([latest], copies)), None)
            copy = vouched or latest
            assert copy.body
            headers = refreshed_headers(copy.headers, exchange.headers)
            # A body that came with it heals the copy, if that is damaged.
            same = exchange.body if exchange.body and exchange.body.sha256 == copy.body.sha256 else None
            whole = replace(exchange, status=200, headers=headers, body=same, error=None, redacted=copy.redacted)
            return whole, copy.body.id, self._arrival if vouched or same else UNVOUCHED
        if exchange.body and exchange.body.size:
            return replace(exchange, status=200), None, self._arrival
        return replace(exchange, body=None, error=Gap(Cause.NO_EARLIER_COPY)), None, self._arrival

    def _is_inside_fence(self, exchange: StoredExchange) -> bool:
        return Fence(self._arrival).admits(exchange, self._exchanges.arrivals(exchange.id))

    def _exchange_id(self, exchange: Exchange, url_id: int, body_id: int | None) -> int:
        identity = (url_id, exchange.seen, exchange.request.method, exchange.request_digest, exchange.status, body_id)
        headers = pack(self.tombstones.without_forgotten_referrers(exchange.request.headers), exchange.headers)
        code = exchange.error and exchange.error.code
        sql = """SELECT id, headers, error FROM exchanges INDEXED BY exchanges_by_time WHERE url_id = ? AND seen = ?
            AND method = ? AND request_digest IS ? AND status IS ? AND body_id IS ?"""
        for found, stored, error in self._db.run(sql, identity):
            if stored == headers:
                return int(found)
            if error == Cause.DAMAGED_HEADERS or not unpack_if_intact(stored):
                sql = "UPDATE exchanges SET headers = ?, error = ? WHERE id = ?"
                self._db.run(sql, (headers, code, found))
                return int(found)
        sql = """INSERT INTO exchanges (url_id, seen, method, request_digest, status, body_id, headers, published, kind,
            error, redacted) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
        second_clock = published(header(exchange.headers, "last-modified"), exchange.seen)
        return self._db.insert(sql, (*identity, headers, second_clock, exchange.kind, code, exchange.redacted))

    def _link(self, visit: VisitRow, ids: tuple[int, int], role: Role, body_id: int | None) -> None:
        if not self._db.change("INSERT OR IGNORE INTO components VALUES (?, ?, ?, ?)", (visit.id, *ids, role)):
            return
        self._derived.body_used(visit.page_id, body_id)
        if role is Role.SOURCE:
            if visit.source_id is not None:
                sql = "UPDATE components SET role = 'extra' WHERE visit_id = ? AND role = 'source' AND exchange_id != ?"
                self._db.run(sql, (visit.id, ids[1]))
            self._db.run("UPDATE visits SET source_id = ? WHERE id = ?", (ids[1], visit.id))
            if self._arrival != RECORDED_HERE and RECORDED_HERE not in self._exchanges.arrivals(ids[1]):
                self._db.run("UPDATE visits SET is_imported = 1 WHERE id = ?", (visit.id,))
            self._derived.page_changed(visit.page_id)
        if role is not Role.EXTRA:
            self._derived.version_changed(visit.id)

    def rendering(self, rendering: Rendering, visit_uid: bytes) -> None:
        if states := self._states_of(visit_uid):
            states.put(rendering)

    def rendering_ended(self, end: RenderingEnd, visit_uid: bytes) -> None:
        if states := self._states_of(visit_uid):
            states.end(end)

    def _states_of(self, uid: bytes) -> RenderingWriter | None:
        visit = self._find_visit(uid)
        return RenderingWriter(self._db, self._bodies, self._derived, visit.id, visit.page_id) if visit else None

    def dropped_text(self, dropped: DroppedText, visit_uid: bytes) -> None:
        if not (visit := self._find_visit(visit_uid)):
            return
        body_id = self._bodies.put(Body(dropped.text.encode()))
        if not self._db.value("SELECT 1 FROM dropped_text WHERE body_id = ? AND visit_id = ?", (body_id, visit.id)):
            sql = "INSERT INTO dropped_text (visit_id, seen, body_id) VALUES (?, ?, ?)"
            self._db.run(sql, (visit.id, dropped.seen, body_id))
            self._derived.body_used(visit.page_id, body_id)
