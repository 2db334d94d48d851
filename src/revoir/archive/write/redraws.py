"""Counting redraws: the rows of a time line at which one source was drawn differently. Each counts as a version.

Only a comparison can tell one, so they are counted from the kept differences, and `pages.versions` is without them.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from revoir.archive.db.database import Database
from revoir.archive.write.counting import ALL_VERSIONS
from revoir.model.stored import Page

_AMONG = "id IN (SELECT value FROM json_each(?))"


def uncounted_pages(database: Database, page_ids: Sequence[int] | None) -> list[int]:
    """Of these, or of all, those that may have redraws that no comparison has found yet. The latest first."""
    if database.is_read_only:  # What a comparison found could not be kept.
        return []
    among, bindings = ("1", ()) if page_ids is None else (_AMONG, (json.dumps(page_ids),))
    sql = f"""SELECT id FROM pages WHERE {among} AND visits > 1 AND id NOT IN (SELECT page_id FROM page_changes)
        AND EXISTS (
            SELECT 1 FROM visits WHERE page_id = pages.id AND version_id NOT NULL
                AND EXISTS (SELECT 1 FROM renderings WHERE visit_id = visits.id)
            GROUP BY version_id HAVING count(*) > 1)
        ORDER BY last_visit DESC"""
    return [page_id for (page_id,) in database.run(sql, bindings)]


def with_kept_redraws(database: Database, pages: Sequence[Page]) -> list[Page]:
    sql = f"SELECT id, {ALL_VERSIONS} FROM pages WHERE {_AMONG}"
    counts: dict[int, int] = dict(database.run(sql, (json.dumps([page.id for page in pages if page.visits > 1]),)))
    return [replace(page, versions=counts[page.id]) if page.id in counts else page for page in pages]
