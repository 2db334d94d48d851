"""What passes between archives: what a merge needs to know of a visit, and what a member gave the common archive."""

from collections.abc import Iterator

from revoir.archive.archive import Archive
from revoir.archive.db.database import Row
from revoir.archive.read.exchanges import COLUMNS, JOINS, exchange_from
from revoir.archive.removal.tombstones import Span, Tombstones
from revoir.model.moments import MINUTE
from revoir.model.redaction.stand_ins import REDACTED
from revoir.model.stored import StoredBody, StoredExchange
from revoir.model.values import Provenance

_CONTRIBUTED = "SELECT visits.id, uid FROM visits JOIN provenances ON provenances.id = provenance_id WHERE person = ?"
_URLS = """SELECT url FROM visits JOIN components ON visit_id = visits.id JOIN urls ON urls.id = url_id WHERE uid = ?1
    UNION SELECT url FROM visits JOIN pages ON pages.id = page_id WHERE uid = ?1"""
_HEIR = f"""SELECT uid FROM pages CROSS JOIN visits ON page_id = pages.id
    CROSS JOIN exchanges ON exchanges.id = source_id
    WHERE url = ?1 AND started BETWEEN ?2 - {MINUTE} AND ?2 + {MINUTE} AND seen = ?2 ORDER BY started"""


def revision_and_leader(archive: Archive, visit_id: int) -> tuple[int, bytes | None, int | None]:
    """Last is the leader's page, if the archive holds it."""
    sql = """SELECT this.revision, this.led_by, leader.page_id
        FROM visits AS this LEFT JOIN visits AS leader ON leader.uid = this.led_by WHERE this.id = ?"""
    [(revision, led_by, page_id)] = archive.database.run(sql, (visit_id,))
    return revision, led_by, page_id


def stored_body(archive: Archive, body_id: int) -> StoredBody:
    [row] = archive.database.run("SELECT id, sha256, size FROM bodies WHERE id = ?", (body_id,))
    return StoredBody(*row)


def dropped_bodies(archive: Archive, visit_id: int) -> list[tuple[int, StoredBody]]:
    """Each with when it was seen."""
    sql = """SELECT seen, bodies.id, sha256, size FROM dropped_text JOIN bodies ON bodies.id = body_id
        WHERE visit_id = ? ORDER BY seen, dropped_text.id"""
    return [(seen, StoredBody(*body)) for seen, *body in archive.database.run(sql, (visit_id,))]


def note_time_and_mutes(archive: Archive, page_id: int) -> tuple[int, tuple[tuple[str, bool], ...]]:
    return archive.annotations.note_time_and_mutes(page_id)


def rename_person(archive: Archive, old: Provenance, person: str) -> None:
    """The new revision carries the name to archives that already hold these visits."""
    database = archive.database
    with database.transaction():
        sql = "SELECT id FROM provenances WHERE person = ? AND machine = ?"
        if person == old.person or (old_id := database.value(sql, (old.person, old.machine))) is None:
            return
        database.run("INSERT OR IGNORE INTO provenances (person, machine) VALUES (?, ?)", (person, old.machine))
        ids = (database.value(sql, (person, old.machine)), old_id)
        database.run("UPDATE visits SET provenance_id = ?, revision = revision + 1 WHERE provenance_id = ?", ids)
        database.run("DELETE FROM provenances WHERE id = ?", (old_id,))


def url_and_title(archive: Archive, uid: bytes) -> Row | None:
    return archive.database.row(
        "SELECT url, visits.title FROM visits JOIN pages ON pages.id = page_id WHERE uid = ?", (uid,)
    )


def shown_at(archive: Archive, uid: bytes, time: int) -> list[StoredBody]:
    """The rendering and the dropped text that a visit has of that instant."""
    sql = """WITH visit AS (SELECT id FROM visits WHERE uid = ?1) SELECT id, sha256, size FROM bodies WHERE id IN (
        SELECT body_id FROM renderings WHERE visit_id IN visit AND taken = ?2
        UNION ALL SELECT body_id FROM dropped_text WHERE visit_id IN visit AND seen = ?2)"""
    return [StoredBody(*row) for row in archive.database.run(sql, (uid, time))]


def exchanges_seen_at(archive: Archive, seen: int, method: str, like_url: str = "") -> list[StoredExchange]:
    """Their URLs agree with `like_url` up to either's first stand-in. A file dated in seconds has many of one time."""
    sql = f"""SELECT {COLUMNS} FROM exchanges {JOINS} WHERE seen + 0 = ?1 AND method = ?2 AND (
        substr(url, 1, length(?4)) = ?4 OR instr(url, ?5) AND instr(?3, substr(url, 1, instr(url, ?5) - 1)) = 1)"""
    bindings = (seen, method, like_url, like_url.partition(REDACTED)[0], REDACTED)
    return [exchange_from(row) for row in archive.database.run(sql, bindings)]


def last_exchange_id(archive: Archive) -> int:
    return archive.database.value("SELECT max(id) FROM exchanges") or 0


def contributed(common: Archive, person: str) -> list[int]:
    return [visit_id for visit_id, _ in common.database.rows(_CONTRIBUTED, (person,))]


def no_longer_held(common: Archive, person: str, own: Archive) -> list[int]:
    """Those of which the member's own archive, if it has them at all, lacks a URL or a span of time."""
    tombstones = Tombstones(own.database)
    return [
        visit_id
        for visit_id, uid, own_uid in _with_own_uids(common, person, own)
        if not _urls(common, uid) <= _urls(own, own_uid)
        or any(_has_exchange(common, visit_id, span) for span in tombstones.spans(own_uid))
    ]


def deleted(common: Archive, person: str, own: Archive) -> list[int]:
    """Those that the member's own archive has deleted. This never takes one that is still on its way there."""
    return [visit_id for visit_id, _, uid in _with_own_uids(common, person, own) if own.visits.was_deleted(uid)]


def _with_own_uids(common: Archive, person: str, own: Archive) -> Iterator[tuple[int, bytes, bytes]]:
    """In the member's own archive, the extension's visit may have taken the place of the proxy's."""
    for visit_id, uid in common.database.run(_CONTRIBUTED, (person,)):
        shared = common.visits.get(visit_id) if own.visits.was_deleted(uid) else None
        heir = own.database.value(_HEIR, (shared.url, shared.started)) if shared else None
        yield visit_id, uid, heir or uid


def _has_exchange(archive: Archive, visit_id: int, span: Span) -> bool:
    sql = "SELECT 1 FROM components JOIN exchanges ON id = exchange_id WHERE visit_id = ? AND seen BETWEEN ? AND ?"
    return bool(archive.database.run(sql, (visit_id, *span)))


def _urls(archive: Archive, uid: bytes) -> set[str]:
    return {url for (url,) in archive.database.rows(_URLS, (uid,))}
