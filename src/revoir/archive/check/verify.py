"""Checking that the archive holds what was written, and that what is derived agrees with it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from revoir.archive.archive import Archive
from revoir.archive.counting import PAGE_FIGURES
from revoir.archive.deltas import MAX_DEPTH
from revoir.archive.derived import digest_of_visit
from revoir.archive.packed_headers import unpack_if_intact
from revoir.archive.search_index import SearchIndex
from revoir.archive.sums import are_sums_right
from revoir.model.body import CHUNK_BYTES
from revoir.model.errors import DamageError

_INCOMPLETE_BODIES = f"""
    SELECT id FROM bodies WHERE sha256 IS NOT NULL AND (max(1, (size + {CHUNK_BYTES - 1}) / {CHUNK_BYTES}), stored_size)
        IS NOT (SELECT count(*), sum(length(data)) FROM chunks WHERE body_id = bodies.id)"""
_WRONG_ROWS = f"""
    SELECT url FROM pages WHERE
        (visits, versions, first_visit, last_visit, dwell_ms) IS NOT (
            SELECT {PAGE_FIGURES} FROM visits WHERE page_id = pages.id)
        OR NOT EXISTS (SELECT 1 FROM visits WHERE page_id = pages.id)
        OR (logical_size, physical_size) IS NOT (
            SELECT coalesce(sum(size * uses), 0), coalesce(sum(stored_size), 0)
            FROM page_bodies JOIN bodies ON bodies.id = body_id WHERE page_id = pages.id)"""
_BROKEN_CHAINS = f"""
    WITH RECURSIVE sound (id, depth) AS (
        SELECT id, 0 FROM bodies WHERE base_id IS NULL
        UNION ALL SELECT bodies.id, depth + 1 FROM sound JOIN bodies ON base_id = sound.id
        WHERE depth < {MAX_DEPTH} AND base_id < bodies.id)
    SELECT id FROM bodies WHERE base_id IS NOT NULL AND id NOT IN (SELECT id FROM sound)"""
_UNINDEXED = """SELECT DISTINCT url FROM visits JOIN pages ON pages.id = page_id
    WHERE NOT EXISTS (SELECT 1 FROM appearances JOIN texts ON texts.id = text_id WHERE visit_id = visits.id)
    AND NOT EXISTS (SELECT 1 FROM index_queue WHERE kind = 'visit' AND item_id = visits.id)"""
_PAGES_OF_VISITS = "SELECT DISTINCT url FROM visits JOIN pages ON pages.id = page_id WHERE visits.id IN ({})"
_PAGES_OF_TEXT = _PAGES_OF_VISITS.format("SELECT visit_id FROM appearances WHERE text_id = ?1 OR label_id = ?1")
_PAGES_OF_BODY = _PAGES_OF_VISITS.format("SELECT visit_id FROM visit_bodies WHERE body_id = ?")
_RESTING_ON = """WITH RECURSIVE resting (id) AS (
    SELECT ? UNION SELECT bodies.id FROM resting JOIN bodies ON base_id = resting.id) SELECT id FROM resting"""
_PAGES_MISSING_A_PART = _PAGES_OF_VISITS.format("""
    SELECT visit_id FROM visit_bodies WHERE body_id NOT IN (SELECT id FROM bodies)
    UNION SELECT visit_id FROM components
        WHERE exchange_id NOT IN (SELECT id FROM exchanges) OR url_id NOT IN (SELECT id FROM urls)
    UNION SELECT id FROM visits WHERE version_id NOT IN (SELECT id FROM versions) AND version_id IS NOT NULL""")
_PAGES_OF_EXCHANGE = """SELECT DISTINCT url FROM components JOIN visits ON visits.id = visit_id
    JOIN pages ON pages.id = page_id WHERE exchange_id = ?"""


@dataclass(frozen=True, slots=True)
class Damage:
    what: str
    pages: tuple[str, ...] = ()
    is_derived: bool = False  # So `repair` mends it.


def verify(archive: Archive) -> Iterator[Damage]:
    try:
        with archive.database.transaction(write=False):
            yield from _structure(archive)
            yield from _derived(archive)
            yield from _contents(archive)
            yield from _derived_contents(archive)
    except DamageError as error:
        yield Damage(str(error))


def _structure(archive: Archive) -> Iterator[Damage]:
    db = archive.database
    for (finding,) in db.run("PRAGMA integrity_check"):
        if finding != "ok":
            yield Damage(f"the database file is damaged: {finding}")
    sql = 'SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'
    if gone := [f"{count} in {table} refer to {parent} that are gone" for table, parent, count in db.run(sql)]:
        yield Damage("; ".join(gone), _urls(archive, _PAGES_MISSING_A_PART))
    for (body_id,) in db.run(_INCOMPLETE_BODIES):
        resting = [row[0] for row in db.run(_RESTING_ON, (body_id,))]
        yield Damage(f"body {body_id} is incomplete", _pages_of_bodies(archive, resting))
    if broken := [row[0] for row in db.run(_BROKEN_CHAINS)]:
        yield Damage("a chain of deltas is broken", _pages_of_bodies(archive, broken))


def _derived(archive: Archive) -> Iterator[Damage]:
    if wrong := _urls(archive, _WRONG_ROWS):
        yield Damage("the list's counts and sizes are wrong", wrong, is_derived=True)
    pages = archive.database.rows("SELECT id, url FROM pages")
    if wrong := tuple(url for page_id, url in pages if not _uses_agree(archive, page_id)):
        yield Damage("the record of which bodies a page uses is wrong", wrong, is_derived=True)
    if wrong := _urls(archive, _UNINDEXED):
        yield Damage("visits are missing from the search index", wrong, is_derived=True)
    if not are_sums_right(archive.database):
        yield Damage("the sums for the statistics of space are wrong", is_derived=True)


def _uses_agree(archive: Archive, page_id: int) -> bool:
    db = archive.database
    uses = Counter(
        body_id
        for (visit_id,) in db.run("SELECT id FROM visits WHERE page_id = ?", (page_id,))
        for (body_id,) in db.run("SELECT body_id FROM visit_bodies WHERE visit_id = ?", (visit_id,))
    )
    return dict(uses) == dict(db.run("SELECT body_id, uses FROM page_bodies WHERE page_id = ?", (page_id,)))


def _contents(archive: Archive) -> Iterator[Damage]:
    db = archive.database
    for body_id, sha256 in db.rows("SELECT id, sha256 FROM bodies WHERE sha256 IS NOT NULL"):
        if not archive.bodies.is_intact(body_id, sha256):
            yield Damage(f"body {body_id} does not match its hash", _urls(archive, _PAGES_OF_BODY, body_id))
    for exchange_id, headers in db.rows("SELECT id, headers FROM exchanges"):
        if not unpack_if_intact(headers):
            pages = _urls(archive, _PAGES_OF_EXCHANGE, exchange_id)
            yield Damage(f"the headers of exchange {exchange_id} cannot be read", pages)


def _derived_contents(archive: Archive) -> Iterator[Damage]:
    db = archive.database
    for (text_id,) in db.rows("SELECT id FROM texts"):
        try:
            SearchIndex(db).text(text_id)
        except DamageError as error:
            yield Damage(str(error), _urls(archive, _PAGES_OF_TEXT, text_id), is_derived=True)
    unreadable = _PAGES_OF_VISITS.format("SELECT new_visit FROM text_differences WHERE NOT json_valid(differences)")
    if wrong := _urls(archive, unreadable):
        yield Damage("a time line's text differences cannot be read", wrong, is_derived=True)
    sql = """SELECT visits.id, url, digest FROM visits JOIN versions ON versions.id = version_id
        JOIN pages ON pages.id = visits.page_id"""
    for visit_id, url, digest in db.rows(sql):
        if digest_of_visit(db, visit_id) != digest:
            yield Damage(f"visit {visit_id} does not match its version", (url,), is_derived=True)


def _pages_of_bodies(archive: Archive, body_ids: list[int]) -> tuple[str, ...]:
    return tuple(sorted({url for body_id in body_ids for url in _urls(archive, _PAGES_OF_BODY, body_id)}))


def _urls(archive: Archive, sql: str, *bindings: int) -> tuple[str, ...]:
    return tuple(url for (url,) in archive.database.run(sql, bindings))
