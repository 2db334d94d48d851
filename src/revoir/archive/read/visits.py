"""Reading visits, and what belongs to one."""

import json

from revoir.archive.bodies.store import Bodies
from revoir.archive.db.database import Bindings, Database, Row, is_listed, witnessed
from revoir.archive.read import exchanges
from revoir.archive.read.renderings import Renderings
from revoir.archive.write.counting import IS_VISIT
from revoir.model.gaps import stored_gap
from revoir.model.moments import BEGINNING, END, Clock, Moment
from revoir.model.outcomes import Outcome
from revoir.model.stored import Component, StoredExchange, StoredRendering, StoredVisit, is_usable
from revoir.model.values import DroppedText, Kind, Provenance, Role, Via, Window

_SELECT = """SELECT visits.id, visits.uid, visits.page_id, visits.version_id, pages.url, visits.title, visits.started,
    visits.dwell_ms / 1000.0, leader.id, visits.via,
    visits.window_left, visits.window_top, visits.window_width, visits.window_height,
    coalesce(visits.outcome, 'good')
    FROM visits CROSS JOIN pages ON pages.id = visits.page_id
    LEFT JOIN visits AS leader ON leader.uid = visits.led_by
    LEFT JOIN exchanges AS source ON source.id = visits.source_id"""
BRINGS_CONTENT = "visits.via NOT IN ('history', 'bookmark')"
IS_COPY = "visits.version_id NOT NULL"
_RANK = "CASE visits.outcome {} END".format(" ".join(f"WHEN '{one}' THEN {one.rank}" for one in Outcome))
# For marking all of a document's links at once.
_FIRST_VISITS = f"""WITH firsts AS MATERIALIZED (
        SELECT wanted.value AS key, (
            SELECT min((SELECT started FROM visits WHERE page_id = pages.id AND {IS_COPY} ORDER BY started))
            FROM pages WHERE pages.key = wanted.value
        ) AS started FROM json_each(?1) AS wanted
    ), found AS (
        SELECT key, started, CASE WHEN started <= ?2 THEN 0 ELSE EXISTS (
            SELECT 1 FROM urls JOIN exchanges ON url_id = urls.id
            WHERE urls.key = firsts.key AND seen <= coalesce(started, {END}) AND status BETWEEN 301 AND 308
        ) END AS redirected FROM firsts
    )
    SELECT json_group_object(key, json_array(started, redirected)) FROM found WHERE started NOT NULL OR redirected"""


def _visit(row: Row) -> StoredVisit:
    window = None if row[10] is None else Window(*row[10:14])
    fields: Row = (*row[:8], window, row[8], Via(row[9]), Outcome(row[14]))
    return StoredVisit(*fields)


class Visits:
    def __init__(self, database: Database, bodies: Bodies) -> None:
        self._db = database
        self._bodies = bodies
        self.states = Renderings(database)

    def _all(self, condition: str, bindings: Bindings) -> list[StoredVisit]:
        return [_visit(row) for row in self._db.run(f"{_SELECT} WHERE {condition}", bindings)]

    def _one(self, condition: str, bindings: Bindings) -> StoredVisit | None:
        return next(iter(self._all(f"{condition} LIMIT 1", bindings)), None)

    def get(self, visit_id: int) -> StoredVisit | None:
        return self._one("visits.id = ?", (visit_id,))

    def by_uid(self, uid: bytes) -> StoredVisit | None:
        return self._one("visits.uid = ?", (uid,))

    def page_of(self, uid: bytes) -> int | None:
        page_id: int | None = self._db.value("SELECT page_id FROM visits WHERE uid = ?", (uid,))
        return page_id

    def provenance(self, visit_id: int) -> Provenance:
        sql = """SELECT person, machine FROM visits JOIN provenances ON provenances.id = provenance_id
            WHERE visits.id = ?"""
        return Provenance(*(self._db.row(sql, (visit_id,)) or ("", "")))

    def is_imported(self, visit_id: int) -> bool:
        return bool(self._db.value("SELECT is_imported FROM visits WHERE id = ?", (visit_id,)))

    def latest_window(self) -> Window | None:
        """The user's own, among the last visits."""
        condition = """visits.id > (SELECT max(id) - 1000 FROM visits) AND visits.window_width > 0
            AND NOT visits.is_imported ORDER BY visits.id DESC"""
        return visit.window if (visit := self._one(condition, ())) else None

    def was_deleted(self, uid: bytes | None) -> bool:
        return bool(self._db.value("SELECT 1 FROM deleted_visits WHERE uid = ?", (uid,)))

    def of_page(self, page_id: int) -> list[StoredVisit]:
        return self._all("visits.page_id = ? ORDER BY visits.started, visits.id", (page_id,))

    def in_order(self, since: int, until: int, limit: int) -> list[StoredVisit]:
        """The first visits of a period that have something to show, to any page."""
        condition = f"""visits.started BETWEEN ? AND ? AND {BRINGS_CONTENT} AND {IS_VISIT}
            ORDER BY visits.started, visits.id LIMIT ?"""
        return self._all(condition, (since, until, limit))

    def led_to(self, visit: StoredVisit) -> list[StoredVisit]:
        return self._all("visits.led_by = ? ORDER BY visits.started", (visit.uid,))

    def redirected_by(self, exchange_id: int) -> StoredVisit | None:
        """The visit that a redirect of the top-level document ended in."""
        condition = """visits.id IN (SELECT visit_id FROM components JOIN exchanges ON exchanges.id = exchange_id
            WHERE exchange_id = ? AND kind = 'document') ORDER BY visits.started"""
        return self._one(condition, (exchange_id,))

    def that_loaded(self, exchange_id: int) -> StoredVisit | None:
        condition = "visits.id IN (SELECT visit_id FROM components WHERE exchange_id = ?) ORDER BY visits.started"
        return self._one(condition, (exchange_id,))

    def first(self, page_id: int, *, copies_only: bool) -> StoredVisit | None:
        """Here and in `as_of`, visits from a browser's history or bookmarks do not count."""
        counted = IS_COPY if copies_only else BRINGS_CONTENT
        return self._one(f"visits.page_id = ? AND {counted} ORDER BY visits.started, visits.id", (page_id,))

    def first_visits(self, keys: list[str], until: int) -> dict[str, tuple[int | None, bool]]:
        """By look-up key: when the page was first stored and, unless that was by `until`, whether it redirected before.

        Others are left out.
        """
        found = json.loads(self._db.value(_FIRST_VISITS, (json.dumps(keys), until)))
        return {key: (started, bool(redirected)) for key, (started, redirected) in found.items()}

    def without_content(self, page_id: int, moment: Moment) -> StoredVisit | None:
        """The latest visit from a browser's history or bookmarks, up to a moment."""
        condition = f"""visits.page_id = ? AND visits.started BETWEEN ? AND ? AND NOT {BRINGS_CONTENT}
            ORDER BY visits.started DESC"""
        return self._one(condition, (page_id, moment.since, moment.until))

    def next_start(self, visit: StoredVisit) -> int | None:
        """When the same page was next visited."""
        sql = f"SELECT min(started) FROM visits WHERE page_id = ? AND started > ? AND {BRINGS_CONTENT}"
        start: int | None = self._db.value(sql, (visit.page_id, visit.started))
        return start

    def as_of(self, page_id: int, moment: Moment, *, copies_only: bool) -> StoredVisit | None:
        """The latest copy up to a moment. Without `copies_only`, the latest of those visits that came closest."""
        time = "visits.started" if moment.clock is Clock.SEEN else "source.published"
        order = ("" if copies_only else f"{_RANK}, ") + ("" if moment.clock is Clock.SEEN else f"{time} DESC, ")
        condition = f"""visits.page_id = ? AND {time} BETWEEN ? AND ? AND {IS_COPY if copies_only else BRINGS_CONTENT}
            ORDER BY {order} visits.started DESC, visits.id DESC"""
        return self._one(condition, (page_id, moment.since, moment.until))

    def next_copy(self, visit: StoredVisit) -> StoredVisit | None:
        condition = f"visits.page_id = ? AND visits.started > ? AND {IS_COPY} ORDER BY visits.started"
        return self._one(condition, (visit.page_id, visit.started))

    def source(self, visit_id: int) -> StoredExchange | None:
        sql = f"""SELECT {exchanges.COLUMNS}, {is_listed("visits", "source_id", "visits_by_source")}
            FROM visits JOIN exchanges ON exchanges.id = source_id {exchanges.JOINS} WHERE visits.id = ?"""
        row = next(iter(witnessed(self._db, sql, (visit_id,))), None)
        return exchanges.exchange_from(row) if row else None

    def components(self, visit_id: int, kind: Kind | None = None) -> list[Component]:
        """All its exchanges, the source too, or those of one kind, in the order they were made."""
        sql = f"""SELECT {exchanges.COLUMNS}, role FROM components JOIN exchanges ON exchanges.id = exchange_id
            {exchanges.JOINS} WHERE visit_id = ? AND kind = coalesce(?, kind) ORDER BY seen, exchanges.id"""
        return [Component(exchanges.exchange_from(row), Role(row[-1])) for row in self._db.run(sql, (visit_id, kind))]

    def loaded_urls(self, visit_id: int) -> list[str]:
        """Those of its exchanges that are usable."""
        sql = """SELECT url, status, error FROM components JOIN exchanges ON exchanges.id = exchange_id
            JOIN urls ON urls.id = components.url_id WHERE visit_id = ?"""
        return [url for url, status, error in self._db.run(sql, (visit_id,)) if is_usable(status, stored_gap(error))]

    def renderings(self, visit_id: int) -> list[StoredRendering]:
        """All its states, the earliest first."""
        return self.states.since(visit_id, BEGINNING)

    def has_dropped_text(self, visit_id: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM dropped_text WHERE visit_id = ? LIMIT 1", (visit_id,)))

    def dropped_text(self, visit_id: int) -> list[DroppedText]:
        rows = self._db.run("SELECT body_id, seen FROM dropped_text WHERE visit_id = ? ORDER BY seen, id", (visit_id,))
        return [DroppedText(self._bodies.read(body_id).decode(), seen) for body_id, seen in rows]
