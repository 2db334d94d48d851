"""Where the space goes. Each body counts once, so every breakdown adds up to the stored bytes of all bodies."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from revoir.archive.activity import quarter_sql
from revoir.archive.archive import Archive
from revoir.archive.statistics import Totals, totals
from revoir.model.growth import Projection, project
from revoir.model.periods import local_day

# No site has a space in its name.
SHARED = "shared by sites"
NO_PAGE = "of no page"

_BY_SITE = """SELECT iif(page_count > 1 AND EXISTS (
        SELECT 1 FROM page_bodies AS later CROSS JOIN pages AS other ON other.id = later.page_id
        WHERE later.body_id = bodies.id AND other.site != pages.site), :shared, site), sum(stored_size)
    FROM (SELECT body_id, min(page_id) AS first_page, count(*) AS page_count FROM page_bodies GROUP BY body_id)
    CROSS JOIN bodies ON bodies.id = body_id CROSS JOIN pages ON pages.id = first_page GROUP BY 1"""
# A body has the type and time of its first use. Its `added` would date all of an import to one day.
_BY_FIRST_USE = f"""SELECT coalesce(type, 'other'), {quarter_sql("coalesce(time, added)")}, sum(stored_size)
    FROM bodies LEFT JOIN (
        SELECT body_id, type, min(time) AS time FROM (
            SELECT body_id, kind AS type, min(seen) AS time FROM exchanges WHERE body_id IS NOT NULL GROUP BY body_id
            UNION ALL SELECT body_id, 'rendering', taken FROM renderings
            UNION ALL SELECT thumbnail_id, 'thumbnail', taken FROM renderings
            UNION ALL SELECT body_id, 'dropped text', seen FROM dropped_text
        ) GROUP BY body_id
    ) ON body_id = bodies.id GROUP BY 1, 2"""
# Unlike the size on disk, this does not swing with the write-ahead log.
_DATABASE_BYTES = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""


@dataclass(frozen=True, slots=True)
class Space:
    """Sites and types are largest first; `added` is by local day, in order."""

    totals: Totals
    sites: dict[str, int]
    types: dict[str, int]
    added: dict[date, int]
    projection: Projection | None

    @property
    def saved_by_deduplication(self) -> int:
        return self.totals.logical_bytes - self.totals.distinct_bytes

    @property
    def saved_by_compression(self) -> int:
        return self.totals.distinct_bytes - self.totals.stored_body_bytes


def space(archive: Archive, today: date) -> Space:
    database = archive.database
    types: Counter[str] = Counter()
    added: Counter[date] = Counter()
    with database.transaction(write=False):  # The parts must add up even while recording goes on.
        whole = totals(archive)
        sites = Counter[str](dict(database.run(_BY_SITE, {"shared": SHARED})))
        if rest := whole.stored_body_bytes - sites.total():
            sites[NO_PAGE] = rest
        for kind, quarter, size in database.run(_BY_FIRST_USE):
            types[kind] += size
            added[local_day(quarter)] += size
        projection = project(added, today, database.value(_DATABASE_BYTES))
    return Space(whole, dict(sites.most_common()), dict(types.most_common()), dict(sorted(added.items())), projection)
