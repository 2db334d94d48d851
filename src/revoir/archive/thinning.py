"""Finding and deleting the visits that thinning drops. It spares the pages that a purge spares."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.archive.purge import PROTECTED, delete_unless_protected
from revoir.archive.scrub import release_space
from revoir.model.moments import parse_period
from revoir.model.thinning import Seen, Thinning, thinned, thinning_for

_PAGES = f"SELECT id, url FROM pages WHERE max(visits, versions) > 1 AND id NOT IN {PROTECTED}"
_VISITS = """SELECT coalesce(status < 400 AND body_id IS NOT NULL, 0), started, visits.id
    FROM visits LEFT JOIN exchanges ON exchanges.id = source_id WHERE page_id = ? ORDER BY visits.id DESC"""


class Surplus(NamedTuple):
    page_id: int
    url: str
    visit_ids: list[int]
    kept: int


def surpluses(archive: Archive, thinnings: Sequence[Thinning], current: int) -> Iterator[Surplus]:
    db, (midnight, _) = archive.database, parse_period("today", current)
    pages = db.run(_PAGES) if thinnings else []
    for page_id, url in pages:
        if thinning := thinning_for(url, thinnings):
            visits = [Seen(*row) for row in db.run(_VISITS, (page_id,))]
            if dropped := thinned(visits, thinning.tiers, current, midnight):
                yield Surplus(page_id, url, [visit.id for visit in dropped], len(visits) - len(dropped))


def thin(archive: Archive, found: Iterable[Surplus]) -> Iterator[int]:
    """Deletes one visit at each step and yields its id, so that the caller can do other work between."""
    has_deleted = False
    for surplus in found:
        for visit_id in surplus.visit_ids:
            if not delete_unless_protected(archive, surplus.page_id, [visit_id]):
                break
            has_deleted = True
            yield visit_id
    if has_deleted:
        release_space(archive)
