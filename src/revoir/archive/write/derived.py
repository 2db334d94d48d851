"""Keeping what is derived in step with what is recorded: each visit's outcome and version, and each page's row."""

import json
from collections import Counter
from contextlib import suppress
from threading import Lock

from cachetools import LRUCache, cached

from revoir.archive.bodies.store import Bodies
from revoir.archive.db.database import CHOSEN, Database
from revoir.archive.read.visits import BRINGS_CONTENT, IS_COPY, Visits
from revoir.archive.write.client_cache import allow_for_cache
from revoir.model.errors import DamageError, LimitError, NotStoredError
from revoir.model.gaps import WITHHELD, Cause
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.http.purposes import HTML_TYPES
from revoir.model.outcomes import Outcome, versioned
from revoir.model.values import Kind, Via
from revoir.model.versions import VersionPart, version_digest

_STATES_REMEMBERED = 256
# The status and the error are the latest visit's. A failed visit gives its title and thumbnail only if all failed.
_SHOWN = f"page_id = pages.id AND (pages.versions = 0 AND {BRINGS_CONTENT} OR {IS_COPY})"
_WITHHELD = ", ".join(f"'{cause}'" for cause in WITHHELD)
_LATEST_VISIT = f"""
    UPDATE pages SET
        (status, error) = (
            SELECT status, iif({IS_COPY} AND error IN ({_WITHHELD}), NULL, error)
            FROM visits LEFT JOIN exchanges ON exchanges.id = source_id
            WHERE page_id = pages.id AND {BRINGS_CONTENT} ORDER BY started DESC LIMIT 1),
        title = coalesce(
            (SELECT title FROM visits WHERE title != '' AND {_SHOWN} ORDER BY started DESC LIMIT 1),
            (SELECT title FROM visits WHERE title != '' AND page_id = pages.id AND source_id IS NULL
                ORDER BY started DESC LIMIT 1), ''),
        thumbnail_id = (
            SELECT picture FROM (
                SELECT started, coalesce(
                    (SELECT thumbnail_id FROM renderings WHERE visit_id = visits.id AND thumbnail_id NOT NULL
                        ORDER BY taken DESC),
                    (SELECT thumbnail_id FROM later_renderings WHERE visit_id = visits.id)) AS picture
                FROM visits WHERE {_SHOWN} ORDER BY started DESC LIMIT 10)
            WHERE picture NOT NULL ORDER BY started DESC LIMIT 1)
    WHERE id = ?
"""
_STALE = """SELECT visit_id, page_id, body_id, thumbnail_id FROM later_renderings
    CROSS JOIN visits ON visits.id = visit_id WHERE is_stale"""
_DROP_STALE = """DELETE FROM later_renderings WHERE visit_id = :visit; DELETE FROM later_loans WHERE visit_id = :visit;
    INSERT OR IGNORE INTO render_queue VALUES (:visit)"""
_OUTCOMES = f"""SELECT column1 FROM (VALUES {", ".join(f"('{outcome}')" for outcome in Outcome)})
    WHERE EXISTS (SELECT 1 FROM visits WHERE page_id = ? AND outcome = column1)"""
# The second kind is from the extension too, by way of a WARC.
_GOES_BY_TEXT = f"(via = '{Via.EXTENSION}' OR (SELECT error FROM exchanges WHERE id = source_id) = '{Cause.NOT_GIVEN}')"
_LAST_STATE = f"""SELECT body_id, sha256 FROM visits CROSS JOIN renderings ON visit_id = visits.id
    CROSS JOIN bodies ON bodies.id = body_id
    WHERE visits.id = ? AND {_GOES_BY_TEXT} ORDER BY taken DESC, renderings.id DESC LIMIT 1"""


def digest_of_visit(database: Database, visit_id: int) -> bytes:
    return _digest_of_text(database, visit_id) or _digest_of_parts(database, visit_id)


def _digest_of_text(database: Database, visit_id: int) -> bytes | None:
    """Which bodies the extension gets depends on the browser and its caches, so its pages go by what they showed."""
    if not (state := database.row(_LAST_STATE, (visit_id,))):
        return None
    bodies = Bodies(database)
    source = Visits(database, bodies).source(visit_id)
    if source and (source.media_type in ("", *HTML_TYPES) or not source.body):
        with suppress(DamageError, LimitError, NotStoredError):
            return _digest_of_state(bodies, *state)
    return None


@cached(LRUCache(_STATES_REMEMBERED), key=lambda _bodies, _body_id, sha256: sha256, lock=Lock())
def _digest_of_state(bodies: Bodies, body_id: int, _sha256: bytes) -> bytes:
    """A visit is given its version again with each part that it gains."""
    from revoir.model.markup.text_digest import text_digest  # Its parser is slow to import.

    return text_digest(bodies.read(body_id))


def _digest_of_parts(database: Database, visit_id: int) -> bytes:
    sql = """SELECT role = 'source', url, kind, status, sha256
        FROM components JOIN exchanges ON exchanges.id = exchange_id JOIN urls ON urls.id = components.url_id
        LEFT JOIN bodies ON bodies.id = body_id WHERE visit_id = ? AND role != 'extra'"""
    return version_digest(
        VersionPart(is_source, url, Kind(kind), status, sha256)
        for is_source, url, kind, status, sha256 in database.run(sql, (visit_id,))
    )


class Derived:
    """Notes what one transaction changes, and applies the consequences together, before it commits."""

    def __init__(self, database: Database, bodies: Bodies) -> None:
        self._db = database
        self._bodies = bodies
        self._pages: set[int] = set()
        self._visits: set[int] = set()
        self._merged: set[int] = set()
        self._uses: Counter[tuple[int, int]] = Counter()
        self._sources: dict[int, Body] = {}

    def source_written(self, body_id: int, body: Body) -> None:
        if body.size <= CHUNK_BYTES:
            self._sources[body_id] = body

    def page_changed(self, page_id: int) -> None:
        self._pages.add(page_id)

    def version_changed(self, visit_id: int) -> None:
        self._visits.add(visit_id)

    def merged(self, visit_id: int) -> None:
        """The archive that recorded this visit has already allowed for its client's cache."""
        self._merged.add(visit_id)

    def body_used(self, page_id: int, body_id: int | None, times: int = 1) -> None:
        if body_id is not None:
            self._uses[page_id, body_id] += times

    def apply(self) -> None:
        self._drop_stale_renderings()
        if not (self._pages or self._visits or self._uses):
            return
        of_visits = self._db.run(f"SELECT page_id FROM visits WHERE id {CHOSEN}", (json.dumps(list(self._visits)),))
        kept = {page_id: self._judge(page_id) for page_id in self._pages.union(row[0] for row in of_visits)}
        for visit_id in sorted(self._visits):
            self._assign_version(visit_id, kept)
        self._count_sizes()
        for page_id in self._pages:
            self._db.run(_LATEST_VISIT, (page_id,))
        touched = {*kept, *(page_id for page_id, _ in self._uses)}
        self._db.run(f"DELETE FROM page_changes WHERE page_id {CHOSEN}", (json.dumps(list(touched)),))
        for noted in (self._pages, self._visits, self._uses):
            noted.clear()

    def _drop_stale_renderings(self) -> None:
        """Triggers mark them, so that nothing drawn from what is forgotten or redacted outlives the transaction."""
        for visit_id, page_id, *body_ids in self._db.run(_STALE):
            self._db.run(_DROP_STALE, {"visit": visit_id})
            self.page_changed(page_id)
            for body_id in body_ids:
                self.body_used(page_id, body_id, -1)

    def _judge(self, page_id: int) -> set[Outcome]:
        """Gives the outcomes that make versions of this page, and notes the visits that gain or lose one."""
        from revoir.archive.write.outcomes import Judge  # Its parser is slow to import, and most commands only read.

        # A new state clears its visit's outcome.
        sql = f"SELECT id FROM visits WHERE page_id = ? AND outcome IS NULL AND {_GOES_BY_TEXT}"
        self._visits.update(visit_id for (visit_id,) in self._db.run(sql, (page_id,)))
        Judge(self._db, self._bodies, self._sources).judge_new(page_id)
        present = [Outcome(code) for (code,) in self._db.run(_OUTCOMES, (page_id,))]
        kept = versioned(present)
        for outcome in present:
            misfiled = "version_id IS NULL" if outcome in kept else "version_id > 0"
            sql = f"SELECT id FROM visits INDEXED BY visits_by_outcome WHERE page_id = ? AND outcome = ? AND {misfiled}"
            for (visit_id,) in self._db.run(sql, (page_id, outcome)):
                self._pages.add(page_id)
                if visit_id not in self._visits:
                    self.merged(visit_id)  # Its components stay as they are.
                    self._visits.add(visit_id)
        return kept

    def _assign_version(self, visit_id: int, kept: dict[int, set[Outcome]]) -> None:
        """A visit that is still loading moves from version to version, and leaves none behind."""
        sql = "SELECT page_id, version_id, outcome FROM visits WHERE id = ?"
        if not (visit := self._db.row(sql, (visit_id,))):
            return
        page_id, previous, outcome = visit
        for body_id, times in () if visit_id in self._merged else allow_for_cache(self._db, visit_id):
            self.body_used(page_id, body_id, times)
        version_id, added = None, 0
        if outcome in kept[page_id]:
            identity = (page_id, digest_of_visit(self._db, visit_id))
            version_id = self._db.value("SELECT id FROM versions WHERE page_id = ? AND digest = ?", identity)
            if version_id is None:
                version_id, added = self._db.insert("INSERT INTO versions (page_id, digest) VALUES (?, ?)", identity), 1
        self._db.run("UPDATE visits SET version_id = ? WHERE id = ?", (version_id, visit_id))
        if previous is not None:
            sql = "DELETE FROM versions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM visits WHERE version_id = ?1)"
            added -= len(self._db.run(sql + " RETURNING id", (previous,)))
        if added:
            self._db.run("UPDATE pages SET versions = versions + ? WHERE id = ?", (added, page_id))

    def _count_sizes(self) -> None:
        logical: Counter[int] = Counter()
        physical: Counter[int] = Counter()
        released = set()
        for use, change in self._uses.items():
            page_id, body_id = use
            sql = """SELECT size, stored_size, coalesce(uses, 0) FROM bodies
                LEFT JOIN page_bodies ON page_id = ? AND body_id = bodies.id WHERE bodies.id = ?"""
            [(size, stored_size, before)] = self._db.run(sql, use)
            after = before + change
            logical[page_id] += size * change
            physical[page_id] += stored_size * (bool(after) - bool(before))
            if after:
                sql = "INSERT INTO page_bodies VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET uses = excluded.uses"
                self._db.run(sql, (*use, after))
            else:
                self._db.run("DELETE FROM page_bodies WHERE page_id = ? AND body_id = ?", use)
                released.add(body_id)
        for page_id, change in logical.items():
            sql = """UPDATE pages SET logical_size = logical_size + ?, physical_size = physical_size + ?, is_summed = 0
                WHERE id = ?"""
            self._db.run(sql, (change, physical[page_id], page_id))
        for body_id in sorted(released, reverse=True):  # Deltas before their bases, to spare storing them anew.
            self._bodies.delete_if_unused(body_id)
