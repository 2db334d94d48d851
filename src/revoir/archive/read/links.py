"""What the archive holds of many pages at once, for marking a document's links."""

import json

from revoir.archive.archive import Archive
from revoir.archive.read.visits import IS_COPY
from revoir.model.moments import END

_FIRST = f"""WITH firsts AS MATERIALIZED (
        SELECT wanted.value AS key, (
            SELECT min((SELECT started FROM visits WHERE page_id = pages.id AND {IS_COPY} ORDER BY started))
            FROM pages WHERE pages.key = wanted.value
        ) AS started FROM json_each(?1) AS wanted
    ), found AS (
        SELECT key, started, CASE WHEN started <= ?2 THEN 0 ELSE EXISTS (
            SELECT 1 FROM urls JOIN exchanges ON url_id = urls.id
            WHERE urls.key = firsts.key AND seen <= coalesce(started, {END}) AND status BETWEEN 301 AND 308
        ) END AS redirected FROM firsts
    )
    SELECT json_group_object(key, json_array(started, redirected)) FROM found WHERE started NOT NULL OR redirected"""


def first_visits(archive: Archive, keys: list[str], until: int) -> dict[str, tuple[int | None, bool]]:
    """By look-up key: when the page was first stored and, unless that was by `until`, whether it redirected before.

    Others are left out.
    """
    found = json.loads(archive.database.value(_FIRST, (json.dumps(keys), until)))
    return {key: (started, bool(redirected)) for key, (started, redirected) in found.items()}
