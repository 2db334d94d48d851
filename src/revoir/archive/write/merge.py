"""Merging another archive's copy of a visit with ours. All that arrives here has passed the privacy filter.

Each rule picks by the two values alone, never by which came first, so imports may be repeated and reordered.
docs/reference/formats.md lists the rules.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import NamedTuple

from revoir.archive.annotations import Annotations, Mute
from revoir.archive.archive import Archive
from revoir.archive.bodies.packed_headers import pack, unpack
from revoir.archive.db.database import Row
from revoir.archive.read.exchanges import pages_named, without_referrers
from revoir.archive.removal.delete import remove_unused_exchanges, remove_visits
from revoir.archive.removal.purge import PROTECTED
from revoir.archive.removal.tombstones import Tombstones
from revoir.archive.write.writer import VisitRow, Writer, window_columns
from revoir.model.addresses.volatile import stable_key
from revoir.model.annotations import merged_notes
from revoir.model.gaps import is_damage
from revoir.model.http.fence import RECORDED_HERE
from revoir.model.values import Exchange, Kind, Provenance, Rendering, Role, Via, Visit, name_of

_DESCRIPTION = "revision, title, window_left, window_top, window_width, window_height"
# A WARC may have lost a page's fragment, so a copy may be on the page without it.
_PAGE_OR_ITS_ROUTES = """(SELECT route.id FROM pages CROSS JOIN pages AS route
    ON route.url BETWEEN pages.url AND pages.url || '$' AND substr(route.url, length(pages.url) + 1, 1) IN ('', '#')
    WHERE pages.id = copy.page_id)"""
_LOSES_NO_MARKS = f"""(copy.page_id NOT IN {PROTECTED}
    OR EXISTS (SELECT 1 FROM visits WHERE page_id = copy.page_id AND (via != 'import' OR id = original.id)))"""
_PAIRS = f"""
    SELECT copy.id, original.id, original.uid, original.via, captures.page, 0, original.started FROM visits AS copy
        CROSS JOIN renderings AS state ON state.visit_id = copy.id
        CROSS JOIN visits AS original ON original.page_id IN {_PAGE_OR_ITS_ROUTES} AND original.via != 'import'
        CROSS JOIN renderings AS same ON same.visit_id = original.id AND same.taken = state.taken
        LEFT JOIN captures ON exchange_id = copy.source_id
        WHERE copy.via = 'import' AND state.taken = (SELECT min(taken) FROM renderings WHERE visit_id = copy.id)
            AND {_LOSES_NO_MARKS}
    UNION ALL
    SELECT copy.id, original.id, original.uid, original.via, captures.page, 1, original.started FROM visits AS copy
        CROSS JOIN exchanges AS source ON source.id = copy.source_id AND source.seen = copy.started
        CROSS JOIN exchanges AS same INDEXED BY exchanges_by_time
            ON same.url_id = source.url_id AND same.seen = source.seen
        CROSS JOIN visits AS original ON original.source_id = same.id AND original.id != copy.id
        LEFT JOIN captures ON exchange_id = copy.source_id
        WHERE copy.via = 'import' AND NOT EXISTS (SELECT 1 FROM renderings
                WHERE visit_id = copy.id AND (taken < original.started OR original.page_id != copy.page_id))
            AND {_LOSES_NO_MARKS}
    ORDER BY 6, 7"""
_IS_ORIGINAL = "visits.id != :copy AND (visits.via != 'import' OR visits.id = :original)"
_STATES_ONLY_IN_COPY = f"""SELECT body_id, taken, until FROM renderings AS state WHERE visit_id = :copy AND NOT EXISTS (
    SELECT 1 FROM visits AS copy CROSS JOIN visits ON visits.page_id IN {_PAGE_OR_ITS_ROUTES}
        CROSS JOIN renderings ON visit_id = visits.id AND taken = state.taken
    WHERE copy.id = :copy AND {_IS_ORIGINAL})"""
_EXCHANGES_ONLY_IN_COPY = f"""SELECT own.id FROM components CROSS JOIN exchanges AS own ON own.id = exchange_id
    WHERE visit_id = :copy AND NOT EXISTS (
        SELECT 1 FROM exchanges AS same INDEXED BY exchanges_by_time
            CROSS JOIN components AS held ON held.exchange_id = same.id CROSS JOIN visits ON visits.id = held.visit_id
        WHERE same.url_id = own.url_id AND same.seen = own.seen AND {_IS_ORIGINAL})"""


def conflicts(archive: Archive, visit: Visit) -> bool:
    """Whether its uid names another visit here."""
    sql = "SELECT 1 FROM visits JOIN pages ON pages.id = page_id WHERE uid = ? AND (url, started) != (?, ?)"
    return bool(archive.database.value(sql, (visit.uid, visit.url, visit.started)))


def import_tombstones(archive: Archive, restore: bool) -> Tombstones:
    tombstones = Tombstones(archive.database)
    if restore:
        tombstones.disregard()
    return tombstones


class Merger(Writer):
    """Where a Writer takes what arrives as the latest state, a Merger compares it with what is there."""

    def __init__(self, writer: Writer, tombstones: Tombstones | None = None, arrival: int = RECORDED_HERE) -> None:
        """Works in that writer's transaction. `arrival` is the number of the import."""
        super().__init__(writer._db, writer._bodies, writer._exchanges, writer._derived)
        self.tombstones = tombstones or writer.tombstones
        self._arrival = arrival

    def merge_visit(self, visit: Visit, revision: int) -> None:
        """Restores one that was deleted."""
        self.restore(visit.uid)
        known = self._find_visit(visit.uid)
        row = known or self._add_visit(visit)
        provenance = visit.provenance or Provenance("", "")
        theirs = (revision, visit.title, *window_columns(visit))
        sql = f"""SELECT {_DESCRIPTION}, person, machine FROM visits JOIN provenances ON provenances.id = provenance_id
            WHERE visits.id = ?"""
        [ours] = self._db.run(sql, (row.id,))
        if not known or _rank(theirs + astuple(provenance)) > _rank(ours):
            sql = f"UPDATE visits SET ({_DESCRIPTION}, provenance_id) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?"
            self._db.run(sql, (*theirs, self._provenance_id(provenance), row.id))
        longer_by = max(visit.dwell_ms - row.dwell_ms, 0)
        sql = """UPDATE visits SET dwell_ms = dwell_ms + ?1,
            led_by = coalesce(led_by, (SELECT ?2 WHERE ?2 NOT IN deleted_visits)),
            environment = coalesce(environment, ?4) WHERE id = ?3"""
        self._db.run(sql, (longer_by, visit.led_by, row.id, visit.environment and json.dumps(visit.environment)))
        self._db.run("UPDATE pages SET dwell_ms = dwell_ms + ? WHERE id = ?", (longer_by, row.page_id))
        self._derived.page_changed(row.page_id)

    def merge_exchange(self, exchange: Exchange, uid: bytes | None, role: Role, staged_id: int | None) -> None:
        visit = self._find_visit(uid)
        if uid and not visit:
            self._bodies.discard(staged_id)
            return
        url_id = self._url_id(exchange.request.url)
        if (
            visit
            and is_damage(exchange.error)
            and any(one.seen == exchange.seen for one in self._exchanges.own(visit.id, url_id))
        ):
            self._bodies.discard(staged_id)  # The other archive has lost what this one holds.
            return
        body_id = None if exchange.body is None else self._bodies.put(exchange.body, staged_id)
        exchange_id = self._arrived(
            lambda: self._twin(exchange, url_id, body_id) or self._exchange_id(exchange, url_id, body_id), self._arrival
        )
        if not visit:
            return
        self._derived.merged(visit.id)
        link = (visit.id, url_id, exchange_id)
        sql = "SELECT role FROM components WHERE (visit_id, url_id, exchange_id) = (?, ?, ?)"
        known_role = self._db.value(sql, link)
        if known_role is None:
            is_replaced = role is Role.SOURCE and self._has_later_source(visit, exchange.seen)
            self._link(visit, (url_id, exchange_id), Role.EXTRA if is_replaced else role, body_id)
        elif known_role == Role.COMPONENT and role is Role.EXTRA:  # Recording demotes, and never promotes.
            self._db.run("UPDATE components SET role = 'extra' WHERE (visit_id, url_id, exchange_id) = (?, ?, ?)", link)
            self._derived.version_changed(visit.id)

    def _has_later_source(self, visit: VisitRow, seen: int) -> bool:
        sql = "SELECT 1 FROM visits JOIN exchanges ON exchanges.id = source_id WHERE visits.id = ? AND seen > ?"
        return bool(self._db.value(sql, (visit.id, seen)))

    def _twin(self, exchange: Exchange, url_id: int, body_id: int | None) -> int | None:
        """The same exchange, but for referrers: forgetting removes those, and so does exporting a selection."""
        sql = """SELECT id, headers FROM exchanges INDEXED BY exchanges_by_time WHERE url_id = ? AND seen = ?
            AND method = ? AND request_digest IS ? AND status IS ? AND body_id IS ?"""
        identity = (url_id, exchange.seen, exchange.request.method, exchange.request_digest, exchange.status, body_id)
        theirs = exchange.request.headers
        stored = [(int(found), *unpack(packed)) for found, packed in self._db.run(sql, identity)]
        alike = [
            (found, ours)
            for found, ours, answer in stored
            if answer == exchange.headers and without_referrers(ours) == without_referrers(theirs)
        ]
        for found, ours in sorted(alike, key=lambda one: one[1] != theirs):
            if set(theirs) <= set(ours):
                return found
            if set(ours) < set(theirs):
                if all(pages_named(self._db, value) for _, value in set(theirs) - set(ours)):
                    sql = "UPDATE exchanges SET headers = ? WHERE id = ?"
                    self._db.run(sql, (pack(theirs, exchange.headers), found))
                return found
        return None

    def settle(self, visit: Visit) -> None:
        """After its exchanges. A proxy's visit gives up a part that it carried over, once it has asked for it."""
        if visit.via is not Via.PROXY or not (row := self._find_visit(visit.uid)):
            return
        sql = """SELECT exchange_id, body_id, seen < ?, method, url, kind FROM components
            JOIN exchanges ON exchanges.id = exchange_id JOIN urls ON urls.id = components.url_id
            WHERE visit_id = ? AND role = 'component'"""
        parts = [
            (exchange_id, body_id, is_carried, (method, stable_key(url, Kind(kind))))
            for exchange_id, body_id, is_carried, method, url, kind in self._db.run(sql, (visit.started, row.id))
        ]
        asked = {name for _, _, is_carried, name in parts if not is_carried}
        for exchange_id, body_id, is_carried, name in parts:
            if is_carried and name in asked:
                self._db.run("DELETE FROM components WHERE visit_id = ? AND exchange_id = ?", (row.id, exchange_id))
                remove_unused_exchanges(self._db, [exchange_id])
                self._derived.body_used(row.page_id, body_id, -1)
                self._derived.merged(row.id)
                self._derived.version_changed(row.id)

    def merge_rendering(self, rendering: Rendering, uid: bytes) -> None:
        if states := self._states_of(uid):
            states.merge(rendering)

    def place(
        self, source_id: int, uid: bytes | None, roles: Mapping[int, Role], wanted: set[int], frame_ids: list[int]
    ) -> None:
        """For a document of a WARC, once its visit has been worked out, or found not to be one."""
        self.captures.placed(source_id, wanted, frame_ids)
        if uid:
            for exchange_id, role in roles.items():
                self.adopt(uid, exchange_id, role)

    def page_url(self, uid: bytes) -> str | None:
        sql = "SELECT url FROM visits JOIN pages ON pages.id = page_id WHERE uid = ?"
        url: str | None = self._db.value(sql, (uid,))
        return url

    def merge_marks(
        self, url: str, pinned: bool, tags: Sequence[str], note: str, changed: int, mutes: Sequence[tuple[str, bool]]
    ) -> None:
        if (page_id := self._db.value("SELECT id FROM pages WHERE url = ?", (url,))) is None:
            return
        if pinned:
            self._db.run("INSERT OR IGNORE INTO pins VALUES (?)", (page_id,))
        for tag in tags:
            self._db.run("INSERT OR IGNORE INTO tags VALUES (?, ?)", (page_id, tag))
        for place, is_site_wide in mutes:
            Annotations(self._db).mute(Mute(page_id, place, is_site_wide))
        if note:
            self._merge_note(page_id, url, (note, changed))

    def _merge_note(self, page_id: int, url: str, theirs: tuple[str, int]) -> None:
        ours = self._db.row("SELECT text, changed FROM notes WHERE page_id = ?", (page_id,)) or theirs
        merged = (merged_notes(ours[0], theirs[0]), max(ours[1], theirs[1]))
        for text, changed in {ours, theirs} - {merged}:  # Removing the merged note must keep these out too.
            self.tombstones.add_note(url, text, changed)
        sql = """INSERT INTO notes VALUES (?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET text = ?2, changed = ?3 WHERE text != ?2 OR changed < ?3"""
        self._db.run(sql, (page_id, *merged))


class Duplicate(NamedTuple):
    copy_id: int
    original_id: int
    uid: bytes  # The original's.


def duplicates(archive: Archive) -> list[Duplicate]:
    """The visits that were worked out from Revoir's WARC, and whose originals an exchange file has brought.

    The two have different uids. They are known by a source or a state that both have of the same microsecond.
    """
    found: dict[int, Duplicate] = {}
    for copy_id, original_id, uid, via, page, *_ in archive.database.run(_PAIRS):
        is_original = via != Via.IMPORT or page == name_of("page", uid.hex())
        if is_original and found.keys().isdisjoint((copy_id, original_id)):
            found[copy_id] = Duplicate(copy_id, original_id, uid)
    return list(found.values())


def unite(archive: Archive, duplicate: Duplicate) -> None:
    """What only the copy holds passes to its original, since the WARC may be the later."""
    copy_id, original_id, uid = duplicate
    db, ids = archive.database, {"copy": copy_id, "original": original_id}
    with archive.write() as writer:
        for body_id, taken, until in db.run(_STATES_ONLY_IN_COPY, ids):
            html = archive.bodies.read(body_id).decode(errors="replace")
            Merger(writer).merge_rendering(Rendering(html, taken, until=until), uid)
        for (exchange_id,) in db.run(_EXCHANGES_ONLY_IN_COPY, ids):
            writer.adopt(uid, exchange_id, Role.EXTRA)
        sql = "UPDATE visits SET led_by = ?1 WHERE led_by = (SELECT uid FROM visits WHERE id = ?2) AND uid != ?1"
        db.run(sql, (uid, copy_id))
    with db.transaction():
        remove_visits(archive, [copy_id])


def _rank(description: Row) -> list[tuple[bool, object]]:
    """Orders rows that may hold NULL."""
    return [(value is not None, value) for value in description]
