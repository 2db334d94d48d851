"""Which visits of the common archive came from one member."""

from revoir.archive.archive import Archive
from revoir.archive.removal.tombstones import Span, Tombstones

_VISITS = "SELECT visits.id, uid FROM visits JOIN provenances ON provenances.id = provenance_id WHERE person = ?"
_URLS = """SELECT url FROM visits JOIN components ON visit_id = visits.id JOIN urls ON urls.id = url_id WHERE uid = ?1
    UNION SELECT url FROM visits JOIN pages ON pages.id = page_id WHERE uid = ?1"""


def contributed(common: Archive, person: str) -> list[int]:
    return [visit_id for visit_id, _ in common.database.rows(_VISITS, (person,))]


def no_longer_held(common: Archive, person: str, own: Archive) -> list[int]:
    """Those of which the member's own archive, if it has them at all, lacks a URL or a span of time."""
    visits, tombstones = common.database.run(_VISITS, (person,)), Tombstones(own.database)
    return [
        visit_id
        for visit_id, uid in visits
        if not _urls(common, uid) <= _urls(own, uid)
        or any(_has_exchange(common, visit_id, span) for span in tombstones.spans(uid))
    ]


def deleted(common: Archive, person: str, own: Archive) -> list[int]:
    """Those that the member's own archive has deleted. This never takes one that is still on its way there."""
    return [visit_id for visit_id, uid in common.database.run(_VISITS, (person,)) if own.visits.was_deleted(uid)]


def _has_exchange(archive: Archive, visit_id: int, span: Span) -> bool:
    sql = "SELECT 1 FROM components JOIN exchanges ON id = exchange_id WHERE visit_id = ? AND seen BETWEEN ? AND ?"
    return bool(archive.database.run(sql, (visit_id, *span)))


def _urls(archive: Archive, uid: bytes) -> set[str]:
    return {url for (url,) in archive.database.rows(_URLS, (uid,))}
