"""Putting stand-ins in the place of secrets that are already stored."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.archive.bodies.packed_headers import pack
from revoir.archive.check.repair import rebuild_page
from revoir.archive.db.database import Row, run_to_end
from revoir.archive.removal.delete import (
    INDEXED_SECRETS,
    deletions_to_clean_up,
    in_batches,
    note_deletion,
    remove_unused_exchanges,
)
from revoir.archive.removal.forget import scrub_index
from revoir.archive.removal.scrub import release_space
from revoir.archive.write.derived import Derived
from revoir.archive.write.merge import Merger
from revoir.archive.write.renderings import TIME_OF, read_anew, replace_shown
from revoir.archive.write.writer import Writer
from revoir.model.addresses.urls import lookup_key
from revoir.model.http.body import Body
from revoir.model.stored import StoredBody, StoredExchange
from revoir.model.values import Exchange

Transaction = Callable[[Archive], AbstractContextManager["Replacer"]]

_VISITS_AT_ONCE = 200
_EXCHANGE_COLUMNS = "url_id, seen, published, method, request_digest, kind, status, error, body_id, headers, redacted"
# A copy is never copied, or a second sweep could keep the first from finding its visits.
_COPY_IF_WIDELY_HELD = f"""INSERT INTO exchanges ({_EXCHANGE_COLUMNS}) SELECT {_EXCHANGE_COLUMNS} FROM exchanges AS own
    WHERE id = ?1 AND EXISTS (SELECT 1 FROM components WHERE exchange_id = ?1 LIMIT 1 OFFSET ?2)
    AND NOT EXISTS (SELECT 1 FROM exchanges WHERE seen + 0 = own.seen + 0 AND kind = own.kind AND id < ?1)
    RETURNING id"""
_MOVE_TO_COPY = """UPDATE components SET exchange_id = ?2 WHERE exchange_id = ?1 AND role != 'source'
    AND visit_id > (SELECT min(visit_id) FROM components WHERE exchange_id = ?1)"""
_TIME_OF_TEXT = TIME_OF | {"later_renderings": "made", "storage_items": "until"}
_OF_VISIT = "JOIN visits ON visits.id = visit_id JOIN pages ON pages.id = page_id WHERE"
# How the rows that may hold a secret get their address. An open stream is cleaned when it ends.
_WITH_URL = {
    "exchanges": "JOIN urls ON urls.id = url_id WHERE own.id NOT IN (SELECT exchange_id FROM pieces) AND",
    "visits": "JOIN pages ON pages.id = page_id WHERE",
    **dict.fromkeys(_TIME_OF_TEXT, _OF_VISIT),
}


def last_ids(archive: Archive) -> dict[str, int]:
    """For each table whose rows may hold a secret."""
    return {table: archive.database.value(f"SELECT max(id) FROM {table}") or 0 for table in _WITH_URL}


def rows_between(archive: Archive, table: str, after: int, last: int) -> Iterator[tuple[int, str]]:
    """The id and the address of each. No statement stays open between them."""
    sql = f"""SELECT own.id, url FROM {table} AS own {_WITH_URL[table]} own.id > ? AND own.id <= ?
        ORDER BY own.id LIMIT 500"""
    while rows := archive.database.run(sql, (after, last)):
        yield from ((row_id, url) for row_id, url in rows)
        after = rows[-1][0]


def shown_in(archive: Archive, table: str, row_id: int) -> tuple[int, StoredBody] | None:
    """The visit and the body of one rendering or dropped text."""
    sql = f"SELECT visit_id, body_id, sha256, size FROM {table} JOIN bodies ON bodies.id = body_id WHERE {table}.id = ?"
    row = archive.database.row(sql, (row_id,))
    return (row[0], StoredBody(*row[1:])) if row else None


def visits_in_order(archive: Archive) -> Iterator[int]:
    """No statement stays open between them, since they are changed on the way."""
    sql = "SELECT started, id FROM visits WHERE (started, id) > (?, ?) ORDER BY started, id LIMIT 500"
    after: tuple[int, ...] = (-(2**63), 0)
    while rows := archive.database.run(sql, after):
        yield from (visit_id for _, visit_id in rows)
        after = rows[-1]


def shown_by(archive: Archive, visit_id: int) -> Iterator[tuple[str, int, StoredBody]]:
    """Its renderings and dropped text, each with its table and id."""
    for table, time in _TIME_OF_TEXT.items():
        sql = f"""SELECT {table}.id, bodies.id, sha256, size FROM {table} JOIN bodies ON bodies.id = body_id
            WHERE visit_id = ? ORDER BY {time}"""
        yield from ((table, row_id, StoredBody(*body)) for row_id, *body in archive.database.run(sql, (visit_id,)))


def scrub_replaced(archive: Archive) -> None:
    """Takes what was replaced while recording out of the search index and the write-ahead log."""
    if deletions_to_clean_up(archive, INDEXED_SECRETS):
        run_to_end(scrub_index(archive))
    if deletions_to_clean_up(archive):
        release_space(archive)


def replacing_exchange(
    archive: Archive, transaction: Transaction, cleaned: StoredExchange, body: Body | None
) -> Iterator[None]:
    """Each visit that holds the exchange gets a new version, and a cached file may be part of thousands.

    Those wait on a copy of the old exchange, and come back a few at a step. The archive is whole between any two.
    """
    staged_id = max(archive.bodies.stage(body), default=None) if body else None
    with transaction(archive) as replacer:
        copy_id = replacer.move_visits_to_copy(cleaned.id)
        replacer.replace_exchange(cleaned, body, staged_id)

    def coming_back() -> Iterator[None]:
        has_more = copy_id is not None
        while copy_id and has_more:
            yield
            with transaction(archive) as replacer:
                has_more = replacer.bring_visits_back(copy_id, cleaned, body)

    steps = coming_back()
    try:
        for _ in steps:
            yield
    finally:
        run_to_end(steps)  # Or the copy would stay.


def replacing_page_url(archive: Archive, transaction: Transaction, page_id: int, url: str) -> Iterator[None]:
    """Most of the work is taking the page's visits out of the index, so that is done first, a few at a step."""
    sql = "SELECT id FROM visits WHERE page_id = ? AND EXISTS (SELECT 1 FROM appearances WHERE visit_id = visits.id)"
    for batch in in_batches(archive.database.run(sql, (page_id,)), _VISITS_AT_ONCE):
        with transaction(archive) as replacer:
            for (visit_id,) in batch:
                replacer.read_anew(visit_id)
        yield
    with transaction(archive) as replacer:
        replacer.replace_page_url(page_id, url)


class Replacer(Writer):
    @classmethod
    @contextmanager
    def transaction(cls, archive: Archive) -> Iterator["Replacer"]:
        """It queues a scrubbing of the files, so that no trace stays even after a crash."""
        db = archive.database
        with db.transaction():
            db.run("INSERT INTO forget_queue (job) VALUES (NULL)")
            yield cls(archive)

    @classmethod
    @contextmanager
    def while_recording(cls, archive: Archive) -> Iterator["Replacer"]:
        """Scrubbing takes long, so it is left to upkeep, or to `scrub_replaced` at the end of the run."""
        with archive.database.transaction():
            yield cls(archive)
            note_deletion(archive.database)

    def __init__(self, archive: Archive) -> None:
        super().__init__(archive.database, archive.bodies, archive.exchanges, Derived(archive.database, archive.bodies))
        self._archive = archive

    def stored_as(self, exchange: Exchange) -> list[StoredExchange]:
        """Nothing, if it has been deleted."""
        url, body = exchange.request.url, exchange.body
        sql = "SELECT exchanges.id FROM exchanges JOIN urls ON urls.id = url_id WHERE key = ? AND url = ? AND seen = ?"
        found = [self._exchanges.get(one) for (one,) in self._db.run(sql, (lookup_key(url), url, exchange.seen))]
        return [one for one in found if one and (not body or (one.body and one.body.sha256 == body.sha256))]

    def renderings_of(self, visit_uid: bytes, html: str) -> list[tuple[int, int]]:
        """The ids of the visit and of each of its states that has this content."""
        sql = """SELECT visit_id, renderings.id FROM visits JOIN renderings ON visit_id = visits.id
            JOIN bodies ON bodies.id = body_id WHERE uid = ? AND sha256 = ?"""
        return [(visit_id, row_id) for visit_id, row_id in self._db.run(sql, (visit_uid, Body(html.encode()).sha256))]

    def replace_exchange(self, cleaned: StoredExchange, body: Body | None, staged_id: int | None = None) -> None:
        db = self._db
        if not (row := self._url_and_body(cleaned.id)):
            self._bodies.discard(staged_id)
            return
        old_url, old_body = row
        url_id, body_id = self._url_id(cleaned.url), self._bodies.put(body, staged_id) if body else old_body
        headers, error = pack(cleaned.request_headers, cleaned.headers), cleaned.error and cleaned.error.code
        sql = "UPDATE exchanges SET (url_id, body_id, headers, error, redacted) = (?, ?, ?, ?, ?) WHERE id = ?"
        db.run(sql, (url_id, body_id, headers, error, cleaned.redacted, cleaned.id))
        db.run("UPDATE components SET url_id = ? WHERE exchange_id = ?", (url_id, cleaned.id))
        db.run("DELETE FROM urls WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM exchanges WHERE url_id = ?1)", (old_url,))
        self._note_new_body(self._visits_holding(cleaned.id), old_body, body_id)
        if body:
            self._bodies.delete_if_unused(old_body)

    def move_visits_to_copy(self, exchange_id: int) -> int | None:
        """If there are many. The first stays, and so do those whose source it is."""
        copy_id: int | None = self._db.value(_COPY_IF_WIDELY_HELD, (exchange_id, _VISITS_AT_ONCE))
        if copy_id:
            self._db.run(_MOVE_TO_COPY, (exchange_id, copy_id))
            sql = "INSERT INTO arrivals SELECT ?2, arrival FROM arrivals WHERE exchange_id = ?1"
            self._db.run(sql, (exchange_id, copy_id))
        return copy_id

    def bring_visits_back(self, copy_id: int, cleaned: StoredExchange, body: Body | None) -> bool:
        """Tells whether more may be left. If the original has been deleted meanwhile, the copy takes its place."""
        old, new = self._url_and_body(copy_id), self._url_and_body(cleaned.id)
        if not (old and new):
            self.replace_exchange(replace(cleaned, id=copy_id), body)
            return False
        sql = "UPDATE components SET url_id = ?, exchange_id = ? WHERE exchange_id = ? AND visit_id = ?"
        for visit_id, _ in (visits := self._visits_holding(copy_id, _VISITS_AT_ONCE)):
            self._db.run(sql, (new[0], cleaned.id, copy_id, visit_id))
        self._note_new_body(visits, old[1], new[1])
        for body_id in remove_unused_exchanges(self._db, [copy_id]):
            self._bodies.delete_if_unused(body_id)
        return bool(visits)

    def _url_and_body(self, exchange_id: int) -> Row | None:
        return self._db.row("SELECT url_id, body_id FROM exchanges WHERE id = ?", (exchange_id,))

    def _visits_holding(self, exchange_id: int, limit: int = -1) -> list[Row]:
        sql = "SELECT id, page_id FROM components JOIN visits ON id = visit_id WHERE exchange_id = ? LIMIT ?"
        return self._db.run(sql, (exchange_id, limit))

    def _note_new_body(self, visits: list[Row], old_body: int | None, body_id: int | None) -> None:
        for visit_id, page_id in visits:
            self._derived.body_used(page_id, body_id)
            self._derived.body_used(page_id, old_body, -1)
            self._derived.merged(visit_id)  # Its components stay as they are.
            self._derived.version_changed(visit_id)
            self.read_anew(visit_id)
        self._derived.apply()

    def replace_shown(self, visit_id: int, table: str, row_id: int, body: Body, *, keeps_thumbnail: bool) -> None:
        replace_shown(self._db, self._bodies, table, row_id, body, keeps_thumbnail=keeps_thumbnail)
        self.read_anew(visit_id)

    def replace_title(self, visit_id: int, title: str) -> None:
        for (page_id,) in self._db.run("UPDATE visits SET title = ? WHERE id = ? RETURNING page_id", (title, visit_id)):
            self._db.run("UPDATE pages SET title = ? WHERE id = ?", (title, page_id))
            self._derived.page_changed(page_id)
        self.read_anew(visit_id)
        self._derived.apply()

    def replace_page_url(self, page_id: int, url: str) -> None:
        db = self._db
        for (visit_id,) in db.run("SELECT id FROM visits WHERE page_id = ?", (page_id,)):
            self.read_anew(visit_id)
        twin = db.value("SELECT id FROM pages WHERE url = ? AND id != ?", (url, page_id))
        if twin:
            self._join_pages(page_id, twin, url)
        else:
            db.run("UPDATE pages SET url = ?, key = ? WHERE id = ?", (url, lookup_key(url), page_id))

    def read_anew(self, visit_id: int) -> None:
        if self._db.value("SELECT 1 FROM appearances WHERE visit_id = ?", (visit_id,)):
            note_deletion(self._db, INDEXED_SECRETS)
        read_anew(self._db, visit_id)

    def _join_pages(self, page_id: int, twin: int, url: str) -> None:
        """The page has been recorded since under its redacted address."""
        db, marks = self._db, self._archive.annotations.of(page_id)
        changed, mutes = self._archive.annotations.note_time_and_mutes(page_id)
        Merger(self).merge_marks(url, marks.pinned, marks.tags, marks.note, changed, mutes)
        db.run("UPDATE visits SET page_id = ?, version_id = NULL WHERE page_id = ?", (twin, page_id))
        db.run("DELETE FROM versions WHERE page_id = ?1; DELETE FROM pages WHERE id = ?1", (page_id, page_id))
        rebuild_page(self._archive, twin)
