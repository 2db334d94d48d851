"""Writing the search index. Each distinct text is held once; an appearance says where a visit showed it."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import apsw
import zstandard

from revoir.archive.db.database import Database, run_to_end
from revoir.model import limits
from revoir.model.errors import DamageError, FileDamageError
from revoir.model.moments import DAY, MINUTE, now
from revoir.model.query.query_terms import index_terms
from revoir.model.stored import StoredVisit

_CREATE = """CREATE VIRTUAL TABLE text_index
    USING fts5(label, body, content = '', contentless_delete = 1, tokenize = 'ascii')"""
_APPEAR = """INSERT INTO appearances (visit_id, place, place_id, page_id, seen, published, text_id, label_id, origin,
    change_id) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    (page_id, seen, published, text_id, label_id, origin, change_id) = (?4, ?5, ?6, ?7, ?8, ?9, ?10)"""
_RELABEL = """UPDATE appearances SET (page_id, published, label_id) = (?2, ?3, ?4)
    WHERE visit_id = ?1 AND (page_id, published, label_id) != (?2, ?3, ?4)"""
_UNREAD = f"""SELECT shown.place, shown.id, shown.seen, body_id FROM (
        SELECT 2 AS place, id, taken AS seen, body_id FROM renderings WHERE visit_id = :visit
        UNION ALL SELECT 3, later.id, started, body_id FROM later_renderings AS later
            CROSS JOIN visits ON visits.id = visit_id WHERE visit_id = :visit AND shortfall IS NULL
        UNION ALL SELECT 0, id, seen, body_id FROM dropped_text WHERE visit_id = :visit) AS shown
    LEFT JOIN appearances AS known ON (known.visit_id, known.place, known.place_id) = (:visit, shown.place, shown.id)
    WHERE {{condition}} AND (SELECT size FROM bodies WHERE id = body_id) <= {limits.PARSED_BYTES}
    ORDER BY shown.seen LIMIT :limit"""
_IS_NEW = "known.visit_id IS NULL"
_HAS_FAILED = "known.visit_id NOT NULL AND origin IS NULL"
_ANNOTATIONS = """SELECT text FROM notes WHERE page_id = ?1 AND text != ''
    UNION ALL SELECT tag FROM tags WHERE page_id = ?1"""
_LACKS_A_TABLE = """SELECT count(*) < 4 FROM sqlite_schema
    WHERE name IN ('text_index_config', 'text_index_data', 'text_index_docsize', 'text_index_idx')"""
_FAILED = """INSERT INTO index_failures VALUES (:visit, :error, :wait, :now + :wait) ON CONFLICT DO UPDATE SET
    error = :error, wait = min(max(wait * 4, :wait, :least), :most),
    due = :now + min(max(wait * 4, :wait, :least), :most)"""
_IS_DUE = "due NOT BETWEEN :now AND :now + wait"  # Also if the clock has stepped back.
_JOBS_AT_ONCE = 300
_UNREAD_AT_ONCE = 20
_TEXTS_AT_ONCE = 50  # FTS5 merges several pages for each one that is deleted.
_ROWS_AT_ONCE = 100
_MERGED_PAGES = 200
_STRUCTURE_ID = 10  # FTS5's list of segments. Their pages have higher ids.
_RESETTING = "resetting_index"
_LONGEST_WAIT = 7 * DAY
_NEVER = 1000 * 366 * DAY  # Another try would meet the same limit.
_SIGNS_OF_DAMAGE = ("text_index", "fts5 file format", "SQL logic error")


class Place(IntEnum):
    """Where a visit showed a text. Of two that match, the higher is the better one to open."""

    DROPPED = 0
    SOURCE = 1
    RENDERING = 2
    LATER = 3  # A rendering that was made later.


@dataclass(frozen=True, slots=True)
class IndexJob:
    id: int
    kind: str
    item_id: int


@dataclass(frozen=True, slots=True)
class Text:
    """Made outside any transaction, so that the write lock is held only to insert it."""

    digest: bytes
    data: bytes
    terms: str
    is_label: bool = False

    @classmethod
    def of(cls, text: str, terms: str | None = None, *, is_label: bool = False) -> "Text":
        encoded = text.encode(errors="replace")
        digest = hashlib.sha256(bytes([is_label]) + encoded).digest()[:16]
        data = zstandard.ZstdCompressor(9, write_checksum=True).compress(encoded)
        return cls(digest, data, index_terms(text) if terms is None else terms, is_label)

    @property
    def plain(self) -> str:
        return zstandard.decompress(self.data).decode()


@dataclass(frozen=True, slots=True)
class Appearance:
    """`text` is an id if the index holds it already. A state's `change` is what it has beyond a text that it shares."""

    place: Place
    place_id: int
    seen: int
    published: int
    text: Text | int
    origin: bytes | None
    change: Text | None = None


class Failure(NamedTuple):
    """Why some of a visit's text could not be read, and the microseconds until the first new try."""

    error: str
    wait: int

    @classmethod
    def of_limit(cls, error: str) -> "Failure":
        return cls(error, _NEVER)


class Unread(NamedTuple):
    """A state or a dropped text that is not in the index."""

    place: Place
    place_id: int
    seen: int
    body_id: int


class VisitTexts(NamedTuple):
    """Its source, and what was unread of the rest."""

    visit: StoredVisit
    label: Text
    appearances: Sequence[Appearance]
    failure: Failure | None = None


@contextmanager
def noticing_damage() -> Iterator[None]:
    """SQLite reports a missing part of the index, or a spoilt setting, as if the SQL were wrong."""
    try:
        yield
    except apsw.SQLError as error:
        if any(sign in str(error) for sign in _SIGNS_OF_DAMAGE):
            raise DamageError(f"the search index is damaged ({error}).") from None
        raise


class SearchIndex:
    def __init__(self, database: Database) -> None:
        self._db = database

    def last_job_id(self) -> int:
        return self._db.value("SELECT max(id) FROM index_queue") or 0

    def next_jobs(self, up_to: int) -> list[IndexJob]:
        """One for each item. The newest first: what was just read should not wait behind an import."""
        sql = "SELECT id, kind, item_id FROM index_queue WHERE id <= ? ORDER BY id DESC LIMIT ?"
        jobs: dict[tuple[str, int], IndexJob] = {}
        for job_id, kind, item_id in self._db.run(sql, (up_to, _JOBS_AT_ONCE)):
            jobs.setdefault((kind, item_id), IndexJob(job_id, kind, item_id))
        return list(jobs.values())

    def waiting_visits(self) -> int:
        return int(self._db.value("SELECT count(DISTINCT item_id) FROM index_queue WHERE kind = 'visit'"))

    def failures(self) -> list[tuple[str, str, bool]]:
        """The pages with text that could not be read, each with the cause and whether it will be tried again."""
        return self._db.run(f"""SELECT url, index_failures.error, min(wait) < {_NEVER} FROM index_failures
            CROSS JOIN visits ON visits.id = visit_id JOIN pages ON pages.id = page_id GROUP BY url""")

    def limit_met_by(self, origin: bytes) -> Failure | None:
        """For a text that is not read again, because another visit has the same body."""
        sql = f"""SELECT error FROM appearances CROSS JOIN index_failures USING (visit_id)
            WHERE origin = ? AND wait = {_NEVER} LIMIT 1"""
        has_any = self._db.value(f"SELECT 1 FROM index_failures WHERE wait = {_NEVER} LIMIT 1")
        return Failure.of_limit(error) if has_any and (error := self._db.value(sql, (origin,))) else None

    def queue_retries(self) -> None:
        due = f"""SELECT 'visit', visit_id FROM index_failures WHERE {_IS_DUE}
            AND NOT EXISTS (SELECT 1 FROM index_queue WHERE kind = 'visit' AND item_id = visit_id)"""
        if self._db.row(f"{due} LIMIT 1", {"now": now()}):  # Without one, the write lock is not taken.
            self._db.run(f"INSERT INTO index_queue (kind, item_id) {due}", {"now": now()})

    def text_from(self, origin: bytes) -> int | None:
        sql = """SELECT texts.id FROM appearances CROSS JOIN texts ON texts.id = text_id
            WHERE origin = ? AND change_id IS NULL LIMIT 1"""
        text_id: int | None = self._db.value(sql, (origin,))
        return text_id

    def text(self, text_id: int) -> str:
        data = self._db.value("SELECT data FROM texts WHERE id = ?", (text_id,))
        try:
            return zstandard.decompress(data or b"").decode()
        except (zstandard.ZstdError, UnicodeDecodeError):
            raise DamageError("the search index is damaged (a text cannot be read).") from None

    def unread(self, visit_id: int) -> list[Unread]:
        """Those that could not be read before, and the next few new ones."""
        return self._unread(visit_id, _HAS_FAILED, -1) + self._unread(visit_id, _IS_NEW, _UNREAD_AT_ONCE)

    def _unread(self, visit_id: int, condition: str, limit: int) -> list[Unread]:
        rows = self._db.run(_UNREAD.format(condition=condition), {"visit": visit_id, "limit": limit})
        return [Unread(Place(place), *rest) for place, *rest in rows]

    def shared_text_id(self, visit_id: int) -> int | None:
        """The text of the visit's latest indexed state."""
        sql = "SELECT text_id FROM appearances WHERE visit_id = ? AND place = ? ORDER BY place_id DESC LIMIT 1"
        text_id: int | None = self._db.value(sql, (visit_id, int(Place.RENDERING)))
        return text_id

    def finish(self, jobs: Sequence[tuple[IndexJob, VisitTexts | None]]) -> None:
        """In one transaction. A visit's job comes with its texts, unless the visit is gone."""
        added: list[tuple[int, Text]] = []
        with self._noticing_a_missing_table(), self._changing():
            for job, texts in jobs:
                if texts and not self._put_visit(job, texts, added):
                    continue
                if job.kind == "page":
                    self._put_annotations(job.item_id, added)
                elif job.kind == "text":
                    self._db.run("DELETE FROM text_index WHERE rowid = ?", (job.item_id,))
                sql = "DELETE FROM index_queue WHERE kind = ? AND item_id = ? AND id <= ?"
                self._db.run(sql, (job.kind, job.item_id, job.id))
            for text_id, text in added:  # Last, since FTS5 would write a segment between any two other statements.
                column = "label" if text.is_label else "body"
                self._db.run(f"INSERT INTO text_index (rowid, {column}) VALUES (?, ?)", (text_id, text.terms))

    def _put_visit(self, job: IndexJob, texts: VisitTexts, added: list[tuple[int, Text]]) -> bool:
        """Does nothing if another process was quicker. The job stays if more is unread, or its base has gone."""
        visit, label, appearances, failure = texts
        known = [("texts", one.text) for one in appearances if isinstance(one.text, int)]
        known += [("renderings", one.place_id) for one in appearances if one.place is Place.RENDERING]
        known += [("later_renderings", one.place_id) for one in appearances if one.place is Place.LATER]
        if not all(self._exists(*row) for row in [("index_queue", job.id), ("visits", visit.id), *known]):
            return False
        label_id = self._text_id(label, added)
        for one in appearances:
            text_id = one.text if isinstance(one.text, int) else self._text_id(one.text, added)
            where = (visit.id, int(one.place), one.place_id, visit.page_id)
            change_id = self._text_id(one.change, added) if one.change else None
            self._db.run(_APPEAR, (*where, one.seen, one.published, text_id, label_id, one.origin, change_id))
        self._db.run(_RELABEL, (visit.id, visit.page_id, appearances[0].published, label_id))
        if failure:
            waits = {"wait": failure.wait, "least": MINUTE, "most": max(_LONGEST_WAIT, failure.wait)}
            self._db.run(_FAILED, {"visit": visit.id, "error": failure.error, "now": now(), **waits})
        else:
            self._db.run(f"DELETE FROM index_failures WHERE visit_id = ? AND wait < {_NEVER}", (visit.id,))
        return len(appearances) <= _UNREAD_AT_ONCE or not self._unread(visit.id, _IS_NEW, 1)

    def _put_annotations(self, page_id: int, added: list[tuple[int, Text]]) -> None:
        self._db.run("DELETE FROM annotation_texts WHERE page_id = ?", (page_id,))
        if lines := [line for (line,) in self._db.run(_ANNOTATIONS, (page_id,))]:
            text_id = self._text_id(Text.of("\n".join(lines), is_label=True), added)
            self._db.run("INSERT INTO annotation_texts VALUES (?, ?)", (page_id, text_id))

    def scrubbing_steps(self) -> Iterator[None]:
        """Rewrites the index without the words of deleted texts, which until then are only marked as deleted."""
        sql = "SELECT id, item_id FROM index_queue WHERE kind = 'text' LIMIT ?"
        self.finish_reset()
        with noticing_damage():
            while jobs := self._db.run(sql, (_TEXTS_AT_ONCE,)):
                with self._changing():
                    for job_id, text_id in jobs:
                        self._db.run("DELETE FROM text_index WHERE rowid = ?", (text_id,))
                        self._db.run("DELETE FROM index_queue WHERE id = ?", (job_id,))
                yield
            # A merge that is under way has already copied some of those words, so it must end before ours begins.
            while self._merge(_MERGED_PAGES):
                yield
            tainted = self._segments_with_deleted_texts()
            # A negative number begins a merge of all segments. FTS5 drops one when a few new segments appear beside it.
            has_worked = self._merge(-_MERGED_PAGES)
            while has_worked:
                tainted &= self._segments_with_deleted_texts()
                yield
                has_worked = self._merge(_MERGED_PAGES) or (bool(tainted) and self._merge(-_MERGED_PAGES))

    def _segments_with_deleted_texts(self) -> set[int]:
        """FTS5 keeps the marks of a segment's deleted rows in pages whose ids begin at (65,536 + segment) << 37."""
        return {segment for (segment,) in self._db.run("SELECT id >> 37 FROM text_index_data WHERE id >= 1 << 53")}

    def _merge(self, pages: int) -> bool:
        """Whether there was any work to do."""
        before = self._db.connection.total_changes()
        with self._db.write_lock.indexing:
            self._db.run("INSERT INTO text_index (text_index, rank) VALUES ('merge', ?)", (pages,))
        return self._db.connection.total_changes() - before > 1

    def is_intact(self) -> bool:
        try:
            with noticing_damage():
                return self._db.run("PRAGMA integrity_check(text_index)") == [("ok",)]
        except DamageError:
            return False

    @contextmanager
    def _noticing_a_missing_table(self) -> Iterator[None]:
        """SQLite reports one as if the whole file were damaged."""
        try:
            yield
        except FileDamageError:
            if self._db.value(_LACKS_A_TABLE):
                raise DamageError("the search index is damaged (a part of it is missing).") from None
            raise

    def reset(self) -> None:
        """Empties the index and queues everything, to be read again from the bodies."""
        with self._db.write_lock.indexing:
            run_to_end(self._db.short_transactions(self._resetting_steps()))

    def finish_reset(self) -> None:
        """If one was interrupted."""
        with self._db.write_lock.indexing:
            if self._db.value("SELECT 1 FROM meta WHERE name = ?", (_RESETTING,)):
                self.reset()

    def _resetting_steps(self) -> Iterator[None]:
        """Everything is queued before anything goes, so that the archive verifies after each step."""
        db, last_old_job = self._db, self.last_job_id()
        db.run("INSERT OR IGNORE INTO meta VALUES (?, 1)", (_RESETTING,))
        for kind, table, column in (
            ("visit", "visits", "id"),
            ("page", "notes", "page_id"),
            ("page", "tags", "page_id"),
        ):
            sql = f"""INSERT INTO index_queue (kind, item_id) SELECT DISTINCT '{kind}', {column} FROM {table}
                WHERE {column} > ? ORDER BY {column} LIMIT {_ROWS_AT_ONCE} RETURNING item_id"""
            queued = [(0,)]
            while queued := db.run(sql, max(queued)):
                yield
        yield from self._deleting("index_queue", where=f"id <= {last_old_job}")
        yield from self._deleting("appearances", "visit_id, place, place_id")
        self._disown_segments()
        for table in ("annotation_texts", "texts", "text_index_docsize"):
            yield from self._deleting(table)
        yield from self._deleting("text_index_data", where=f"id > {_STRUCTURE_ID}")
        yield from self._deleting("text_index_idx", "segid, term")
        yield from self._deleting("index_queue", where="kind = 'text'")
        # SQLite reads this table before it lets the index be dropped.
        db.run("CREATE TABLE IF NOT EXISTS text_index_config (k PRIMARY KEY, v) WITHOUT ROWID")
        db.run("DELETE FROM text_index_config; INSERT INTO text_index_config VALUES ('version', 4)")
        db.run(f"DROP TABLE IF EXISTS text_index; DROP TABLE IF EXISTS text_index_config; {_CREATE}")
        db.run("DELETE FROM meta WHERE name = ?", (_RESETTING,))

    def _disown_segments(self) -> None:
        """FTS5 empties an index only all at once. Given an empty one's records, it ignores the other rows."""
        if self._has_table("text_index_data"):
            self._db.run(f"""{_CREATE.replace("text_index", "empty_index")};
                INSERT OR REPLACE INTO text_index_data SELECT * FROM empty_index_data; DROP TABLE empty_index;
                PRAGMA writable_schema = RESET""")  # Or this connection would remember the old ones.

    def _has_table(self, table: str) -> bool:
        """A damaged index may lack one."""
        return bool(self._db.value("SELECT 1 FROM sqlite_schema WHERE name = ?", (table,)))

    def _deleting(self, table: str, key: str = "rowid", where: str = "1") -> Iterator[None]:
        sql = f"DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE {where} LIMIT {_ROWS_AT_ONCE})"
        while self._has_table(table) and self._db.change(sql):
            yield

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """A transaction, which waits while a forget is writing the index's tables anew."""
        with self._db.write_lock.indexing, self._db.transaction():
            yield

    def _exists(self, table: str, row_id: int) -> bool:
        return bool(self._db.value(f"SELECT 1 FROM {table} WHERE id = ?", (row_id,)))

    def _text_id(self, text: Text, added: list[tuple[int, Text]]) -> int:
        text_id: int | None = self._db.value("SELECT id FROM texts WHERE digest = ?", (text.digest,))
        if text_id is None:
            text_id = self._db.insert("INSERT INTO texts (digest, data) VALUES (?, ?)", (text.digest, text.data))
            added.append((text_id, text))
        return text_id
