"""Which visits of the common archive came from one member."""

from revoir.archive.archive import Archive

_VISITS = "SELECT visits.id, uid FROM visits JOIN provenances ON provenances.id = provenance_id WHERE person = ?"
_URLS = """SELECT url FROM visits JOIN components ON visit_id = visits.id JOIN urls ON urls.id = url_id WHERE uid = ?1
    UNION SELECT url FROM visits JOIN pages ON pages.id = page_id WHERE uid = ?1"""


def contributed(common: Archive, person: str) -> list[int]:
    return [visit_id for visit_id, _ in common.database.rows(_VISITS, (person,))]


def no_longer_held(common: Archive, person: str, own: Archive) -> list[int]:
    """Those that name a URL which the member's own copy of the visit, if there is one, does not."""
    visits = common.database.run(_VISITS, (person,))
    return [visit_id for visit_id, uid in visits if not _urls(common, uid) <= _urls(own, uid)]


def deleted(common: Archive, person: str, own: Archive) -> list[int]:
    """Those that the member's own archive has deleted. This never takes one that is still on its way there."""
    return [visit_id for visit_id, uid in common.database.run(_VISITS, (person,)) if own.visits.was_deleted(uid)]


def _urls(archive: Archive, uid: bytes) -> set[str]:
    return {url for (url,) in archive.database.rows(_URLS, (uid,))}
