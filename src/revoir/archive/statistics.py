"""Totals over the whole archive."""

from dataclasses import dataclass

from revoir.archive.archive import Archive

_TOTALS = """SELECT
    (SELECT count(*) FROM pages),
    (SELECT count(*) FROM versions),
    (SELECT coalesce(sum(visits), 0) FROM pages),
    (SELECT count(*) FROM exchanges),
    (SELECT count(*) FROM renderings),
    (SELECT count(*) FROM bodies),
    (SELECT coalesce(sum(size * uses), 0) FROM (
        SELECT body_id, count(*) AS uses FROM exchanges GROUP BY body_id UNION ALL SELECT body_id, 1 FROM renderings
        UNION ALL SELECT thumbnail_id, 1 FROM renderings UNION ALL SELECT body_id, 1 FROM dropped_text
    ) CROSS JOIN bodies ON body_id = bodies.id),
    (SELECT coalesce(sum(size), 0) FROM bodies),
    (SELECT coalesce(sum(stored_size), 0) FROM bodies)"""


@dataclass(frozen=True, slots=True)
class Totals:
    pages: int
    versions: int
    visits: int
    exchanges: int
    renderings: int
    bodies: int
    logical_bytes: int
    distinct_bytes: int
    stored_body_bytes: int
    disk_bytes: int


def disk_bytes(archive: Archive) -> int:
    path = archive.database.path
    return sum(file.stat().st_size for file in (path, path.with_name(f"{path.name}-wal")) if file.exists())


def totals(archive: Archive) -> Totals:
    [counts] = archive.database.run(_TOTALS)
    fields = (*counts, disk_bytes(archive))
    return Totals(*fields)
