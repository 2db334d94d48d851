"""Finding and deleting the visits that thinning drops. It spares the pages that a purge spares."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from revoir.archive.archive import Archive
from revoir.archive.read.visits import IS_COPY
from revoir.archive.removal.purge import PROTECTED, delete_unless_protected
from revoir.archive.removal.scrub import release_space
from revoir.archive.write.counting import IS_VISIT
from revoir.model.moments import HOUR
from revoir.model.moments.parsing import parse_period
from revoir.model.retention.thinning import Seen, Thinning, thinned, thinning_for

_LONGEST_DAY = 25 * HOUR  # When the clocks go back.
_PAGES = f"SELECT id, url FROM pages WHERE max(visits, versions) > 1 AND id NOT IN {PROTECTED}"
_VISITS = f"SELECT {IS_COPY}, started, id FROM visits WHERE page_id = ? AND ({IS_VISIT}) = ? ORDER BY id DESC"


class SurplusVisits(NamedTuple):
    page_id: int
    url: str
    visit_ids: list[int]
    crawl_ids: list[int]
    kept: int  # Visits.


def surpluses(
    archive: Archive, thinnings: Sequence[Thinning], current: int, *, in_any_zone: bool = False
) -> Iterator[SurplusVisits]:
    """The service cannot know the user's time zone, so it takes as today all that is today `in_any_zone`."""
    db, midnight = archive.database, current - _LONGEST_DAY if in_any_zone else parse_period("today", current)[0]
    pages = db.run(_PAGES) if thinnings else []
    for page_id, url in pages:
        if thinning := thinning_for(url, thinnings):
            # Each kind by itself, so that a crawl never takes a visit's place.
            visits, crawls = ([Seen(*row) for row in db.run(_VISITS, (page_id, kind))] for kind in (True, False))
            visit_ids, crawl_ids = (
                [one.id for one in thinned(seen, thinning.tiers, current, midnight)] for seen in (visits, crawls)
            )
            if visit_ids or crawl_ids:
                yield SurplusVisits(page_id, url, visit_ids, crawl_ids, len(visits) - len(visit_ids))


def thin(archive: Archive, found: Iterable[SurplusVisits]) -> Iterator[int]:
    """Deletes one visit at each step and yields its id, so that the caller can do other work between."""
    has_deleted = False
    for surplus in found:
        for visit_id in (*surplus.visit_ids, *surplus.crawl_ids):
            if not delete_unless_protected(archive, surplus.page_id, [visit_id]):
                break
            has_deleted = True
            yield visit_id
    if has_deleted:
        release_space(archive)
