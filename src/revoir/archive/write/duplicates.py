"""Uniting a visit that was worked out from Revoir's WARC with the original, which an exchange file brings.

The two have different uids. They are known by a source or a state that both have of the same microsecond.
"""

from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.archive.removal.delete import remove_visits
from revoir.archive.removal.purge import PROTECTED
from revoir.archive.write.merge import Merger
from revoir.model.values import Rendering, Role, Via, name_of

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


class Duplicate(NamedTuple):
    copy_id: int
    original_id: int
    uid: bytes  # The original's.


def duplicates(archive: Archive) -> list[Duplicate]:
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
