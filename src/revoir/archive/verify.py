"""Checking that the archive holds what was written, and that what is derived agrees with it."""

from collections.abc import Iterator
from dataclasses import dataclass

from revoir.archive.archive import Archive
from revoir.archive.derived import digest_of_visit
from revoir.archive.packed_headers import unpack
from revoir.model.body import CHUNK_BYTES
from revoir.model.errors import DamageError

_INCOMPLETE_BODIES = f"""
    SELECT id FROM bodies WHERE sha256 IS NOT NULL AND (max(1, (size + {CHUNK_BYTES - 1}) / {CHUNK_BYTES}), stored_size)
        IS NOT (SELECT count(*), sum(length(data)) FROM chunks WHERE body_id = bodies.id)"""
_WRONG_ROWS = """
    SELECT url FROM pages WHERE
        (visits, first_visit, last_visit, dwell_ms, versions) IS NOT (
            SELECT count(*), min(started), max(started), sum(dwell_ms), count(DISTINCT version_id)
            FROM visits WHERE page_id = pages.id)
        OR (logical_size, physical_size) IS NOT (
            SELECT coalesce(sum(size * uses), 0), coalesce(sum(stored_size), 0)
            FROM page_bodies JOIN bodies ON bodies.id = body_id WHERE page_id = pages.id)"""
_PAGES_OF_BODY = "SELECT url FROM page_bodies JOIN pages ON pages.id = page_id WHERE body_id = ?"
_PAGES_OF_EXCHANGE = """SELECT DISTINCT url FROM components JOIN visits ON visits.id = visit_id
    JOIN pages ON pages.id = page_id WHERE exchange_id = ?"""


@dataclass(frozen=True, slots=True)
class Damage:
    what: str
    pages: tuple[str, ...] = ()


def verify(archive: Archive, *, deep: bool) -> Iterator[Damage]:
    """With `deep`, also reads every body and header and recomputes every version."""
    try:
        with archive.database.transaction(write=False):
            yield from _structure(archive, deep)
            if deep:
                yield from _contents(archive)
    except DamageError as error:
        yield Damage(str(error))


def _structure(archive: Archive, deep: bool) -> Iterator[Damage]:
    db = archive.database
    for (finding,) in db.run("PRAGMA integrity_check" if deep else "PRAGMA quick_check"):
        if finding != "ok":
            yield Damage(f"the database file is damaged: {finding}")
    for table, parent, count in db.run('SELECT "table", parent, count(*) FROM pragma_foreign_key_check GROUP BY 1, 2'):
        yield Damage(f"{count} in {table} refer to {parent} that are gone")
    for (body_id,) in db.run(_INCOMPLETE_BODIES):
        yield Damage(f"body {body_id} is incomplete", _urls(archive, _PAGES_OF_BODY, body_id))
    if wrong := _urls(archive, _WRONG_ROWS):
        yield Damage("the list's counts and sizes are wrong", wrong)


def _contents(archive: Archive) -> Iterator[Damage]:
    db = archive.database
    for body_id, sha256 in db.rows("SELECT id, sha256 FROM bodies WHERE sha256 IS NOT NULL"):
        if not archive.bodies.is_intact(body_id, sha256):
            yield Damage(f"body {body_id} does not match its hash", _urls(archive, _PAGES_OF_BODY, body_id))
    for exchange_id, headers in db.rows("SELECT id, headers FROM exchanges"):
        try:
            unpack(headers)
        except DamageError:
            pages = _urls(archive, _PAGES_OF_EXCHANGE, exchange_id)
            yield Damage(f"the headers of exchange {exchange_id} cannot be read", pages)
    sql = """SELECT visits.id, url, digest FROM visits JOIN versions ON versions.id = version_id
        JOIN pages ON pages.id = visits.page_id"""
    for visit_id, url, digest in db.rows(sql):
        if digest_of_visit(db, visit_id) != digest:
            yield Damage(f"visit {visit_id} does not match its version", (url,))


def _urls(archive: Archive, sql: str, *bindings: int) -> tuple[str, ...]:
    return tuple(url for (url,) in archive.database.run(sql, bindings))
