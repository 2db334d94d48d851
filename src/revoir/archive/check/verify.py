"""Checking that the archive holds what was written, and that what is derived agrees with it."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from cachetools import LRUCache

from revoir.archive.archive import Archive
from revoir.archive.bodies.deltas import MAX_DEPTH, Bases
from revoir.archive.bodies.packed_headers import unpack_if_intact
from revoir.archive.check.structure import faults
from revoir.archive.fulltext.index import SearchIndex
from revoir.archive.statistics.sums import are_sums_right
from revoir.archive.write.counting import PAGE_FIGURES, PAGE_SIZES
from revoir.archive.write.derived import digest_of_visit
from revoir.model import limits
from revoir.model.addresses.urls import lookup_key
from revoir.model.errors import DamageError, FileDamageError, NotStoredError
from revoir.model.gaps import Cause

SALVAGE_NOTE = "salvage"  # The row of `meta` that tells of a salvage, until a repair has shown it to the user.
_BASES_BYTES = 64 * limits.MIB
_WRONG_ROWS = f"""
    SELECT url FROM pages WHERE
        (visits, versions, first_visit, last_visit, dwell_ms) IS NOT (
            SELECT {PAGE_FIGURES} FROM visits WHERE page_id = pages.id)
        OR NOT EXISTS (SELECT 1 FROM visits WHERE page_id = pages.id)
        OR (logical_size, physical_size) IS NOT ({PAGE_SIZES})"""
# Depth first, so that each delta finds its base just decoded.
_CHAINS = f"""
    WITH RECURSIVE sound (id, depth) AS (
        SELECT id, 0 FROM bodies WHERE base_id IS NULL
        UNION ALL SELECT bodies.id, depth + 1 FROM sound JOIN bodies ON base_id = sound.id
        WHERE depth < {MAX_DEPTH} AND base_id < bodies.id ORDER BY 2 DESC)"""
BROKEN_CHAINS = f"{_CHAINS} SELECT id FROM bodies WHERE base_id IS NOT NULL AND id NOT IN (SELECT id FROM sound)"
# During a forget `chunks` is a view. Without the LIMIT, SQLite would read all of that for each body.
STORED_SIZE = """SELECT coalesce(sum(bytes), 0)
    FROM (SELECT length(data) AS bytes FROM chunks WHERE body_id = bodies.id LIMIT -1)"""
WRONG_SIZES = f"SELECT id FROM bodies WHERE stored_size != ({STORED_SIZE})"
_UNINDEXED = """SELECT DISTINCT url FROM visits JOIN pages ON pages.id = page_id
    WHERE NOT EXISTS (SELECT 1 FROM appearances JOIN texts ON texts.id = text_id WHERE visit_id = visits.id)
    AND NOT EXISTS (SELECT 1 FROM index_queue WHERE kind = 'visit' AND item_id = visits.id)"""
_PAGES_OF_VISITS = "SELECT DISTINCT url FROM visits JOIN pages ON pages.id = page_id WHERE visits.id IN ({})"
_PAGES_OF_TEXT = _PAGES_OF_VISITS.format("SELECT visit_id FROM appearances WHERE ?1 IN (text_id, label_id, change_id)")
_PAGES_MISSING_A_PART = _PAGES_OF_VISITS.format("""
    SELECT visit_id FROM visit_bodies WHERE body_id NOT IN (SELECT id FROM bodies)
    UNION SELECT visit_id FROM components
        WHERE exchange_id NOT IN (SELECT id FROM exchanges) OR url_id NOT IN (SELECT id FROM urls)
    UNION SELECT id FROM visits WHERE version_id NOT IN (SELECT id FROM versions) AND version_id IS NOT NULL""")
# An exchange that belongs to no page is named by its own URL.
_NAMES_OF_EXCHANGES = """SELECT DISTINCT coalesce(pages.url, urls.url) FROM exchanges
    JOIN urls ON urls.id = exchanges.url_id LEFT JOIN components ON exchange_id = exchanges.id
    LEFT JOIN visits ON visits.id = visit_id LEFT JOIN pages ON pages.id = page_id WHERE {}"""
_NAMES_OF_BODY = f"""{_PAGES_OF_VISITS.format("SELECT visit_id FROM visit_bodies WHERE body_id = ?1")}
    UNION {_NAMES_OF_EXCHANGES.format("exchanges.body_id = ?1")}"""


@dataclass(frozen=True, slots=True)
class Damage:
    what: str
    pages: tuple[str, ...] = ()


def verify(archive: Archive) -> Iterator[Damage]:
    """Reads everything. What a repair has already marked as lost is not found again: see `pages_with_losses`."""
    is_sound = True
    for check in (_file, _bodies, _headers, _addresses, _list, _versions, _texts):
        try:
            for damage in check(archive):
                is_sound &= check is not _file
                yield damage
        except FileDamageError:
            if is_sound:
                yield Damage("the database file is damaged: a part of it cannot be read")
            is_sound = False
        except Exception:  # The rows of a file that is not sound may hold anything.
            if is_sound:
                raise


def pages_with_losses(archive: Archive) -> tuple[str, ...]:
    """Those that lack something which damage destroyed."""
    lost = [body_id for (body_id,) in archive.database.run("SELECT id FROM bodies WHERE is_lost")]
    gaps = f"exchanges.error IN ('{Cause.DAMAGED_BODY}', '{Cause.DAMAGED_HEADERS}')"
    return tuple(sorted({*_names_of_bodies(archive, lost), *_urls(archive, _NAMES_OF_EXCHANGES.format(gaps))}))


def _file(archive: Archive) -> Iterator[Damage]:
    for fault in list(faults(archive.database.connection)):
        pages = _urls(archive, _PAGES_MISSING_A_PART) if fault.endswith("gone") else ()
        yield Damage(f"the database file is damaged: {fault}", pages)
    if note := archive.database.value("SELECT value FROM meta WHERE name = ?", (SALVAGE_NOTE,)):
        yield Damage(note)


def _bodies(archive: Archive) -> Iterator[Damage]:
    if broken := [body_id for (body_id,) in archive.database.run(BROKEN_CHAINS)]:
        yield Damage("a chain of deltas is broken", _names_of_bodies(archive, broken))
    if damaged := list(damaged_bodies(archive)):
        what = "body does not match its hash" if len(damaged) == 1 else "bodies do not match their hashes"
        yield Damage(f"{len(damaged):,} {what}", _names_of_bodies(archive, damaged))


def damaged_bodies(archive: Archive) -> Iterator[int]:
    bases: Bases = LRUCache(_BASES_BYTES, len)
    db = archive.database
    for body_id in array("q", (body_id for (body_id,) in db.rows(f"{_CHAINS} SELECT id FROM sound"))):
        try:
            sha256 = db.value("SELECT sha256 FROM bodies WHERE id = ? AND NOT is_lost", (body_id,))
            if sha256 is not None and not archive.bodies.is_intact(body_id, sha256, bases):
                yield body_id
        except FileDamageError:
            yield body_id
        except NotStoredError:  # It was deleted meanwhile.
            continue


def _headers(archive: Archive) -> Iterator[Damage]:
    for exchange_id in exchanges_with_damaged_headers(archive):
        pages = _urls(archive, _NAMES_OF_EXCHANGES.format("exchanges.id = ?"), exchange_id)
        yield Damage(f"the headers of exchange {exchange_id} cannot be read", pages)


def exchanges_with_damaged_headers(archive: Archive) -> list[int]:
    rows = archive.database.rows("SELECT id, headers FROM exchanges")
    return [exchange_id for exchange_id, headers in rows if not unpack_if_intact(headers)]


def _addresses(archive: Archive) -> Iterator[Damage]:
    if altered := altered_addresses(archive):
        pages = _names(archive, _NAMES_OF_EXCHANGES.format("urls.id = ?"), altered)
        yield Damage("an address does not match its look-up key", pages)


def altered_addresses(archive: Archive) -> dict[int, str]:
    """The key of each, by its id."""
    rows = archive.database.rows("SELECT id, url, key FROM urls")
    return {url_id: key for url_id, url, key in rows if key != lookup_key(url)}


def _list(archive: Archive) -> Iterator[Damage]:
    db = archive.database
    with db.transaction(write=False):
        if wrong := [body_id for (body_id,) in db.run(WRONG_SIZES)]:
            yield Damage("the stored size of a body is wrong", _names_of_bodies(archive, wrong))
        if pages := _urls(archive, _WRONG_ROWS):
            yield Damage("the list's counts and sizes are wrong", pages)
        if pages := pages_whose_uses_differ(archive):
            yield Damage("the record of which bodies a page uses is wrong", pages)
        if not are_sums_right(db):
            yield Damage("the sums for the statistics of space are wrong")


def pages_whose_uses_differ(archive: Archive) -> tuple[str, ...]:
    pages = archive.database.rows("SELECT id, url FROM pages")
    return tuple(url for page_id, url in pages if not _uses_agree(archive, page_id))


def _uses_agree(archive: Archive, page_id: int) -> bool:
    db = archive.database
    uses = Counter(
        body_id
        for (visit_id,) in db.run("SELECT id FROM visits WHERE page_id = ?", (page_id,))
        for (body_id,) in db.run("SELECT body_id FROM visit_bodies WHERE visit_id = ?", (visit_id,))
    )
    return dict(uses) == dict(db.run("SELECT body_id, uses FROM page_bodies WHERE page_id = ?", (page_id,)))


def _versions(archive: Archive) -> Iterator[Damage]:
    db = archive.database
    sql = """SELECT visits.id, url, digest FROM visits JOIN versions ON versions.id = version_id
        JOIN pages ON pages.id = visits.page_id"""
    with db.transaction(write=False):
        for visit_id, url, digest in db.rows(sql):
            if digest_of_visit(db, visit_id) != digest:
                yield Damage(f"visit {visit_id} does not match its version", (url,))


def _texts(archive: Archive) -> Iterator[Damage]:
    db = archive.database
    with db.transaction(write=False):
        if wrong := _urls(archive, _UNINDEXED):
            yield Damage("visits are missing from the search index", wrong)
        for (text_id,) in db.rows("SELECT id FROM texts"):
            try:
                SearchIndex(db).text(text_id)
            except DamageError as error:
                yield Damage(str(error), _urls(archive, _PAGES_OF_TEXT, text_id))
        unreadable = _PAGES_OF_VISITS.format("SELECT new_visit FROM text_differences WHERE NOT json_valid(differences)")
        if wrong := _urls(archive, unreadable):
            yield Damage("a time line's text differences cannot be read", wrong)


def _names_of_bodies(archive: Archive, body_ids: Iterable[int]) -> tuple[str, ...]:
    return _names(archive, _NAMES_OF_BODY, body_ids)


def _names(archive: Archive, sql: str, ids: Iterable[int]) -> tuple[str, ...]:
    return tuple(sorted({url for row_id in ids for url in _urls(archive, sql, row_id)}))


def _urls(archive: Archive, sql: str, *bindings: int) -> tuple[str, ...]:
    with suppress(FileDamageError):  # That is reported anyway.
        return tuple(url for (url,) in archive.database.run(sql, bindings))
    return ()
