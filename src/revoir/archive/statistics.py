"""Totals over the whole archive."""

from dataclasses import dataclass

from revoir.archive.archive import Archive

# The large tables, exchanges and bodies, are each read once.
_TOTALS = """SELECT
    (SELECT count(*) FROM pages),
    (SELECT count(*) FROM versions),
    (SELECT coalesce(sum(visits), 0) FROM pages),
    exchange_count,
    (SELECT count(*) FROM renderings),
    body_count,
    exchange_bytes + (SELECT coalesce(sum(size), 0) FROM (
        SELECT body_id FROM renderings UNION ALL SELECT thumbnail_id FROM renderings
        UNION ALL SELECT body_id FROM dropped_text
    ) CROSS JOIN bodies ON body_id = bodies.id),
    distinct_bytes,
    stored_bytes
    FROM (SELECT coalesce(sum(uses), 0) AS exchange_count, coalesce(sum(size * uses), 0) AS exchange_bytes
        FROM (SELECT body_id, count(*) AS uses FROM exchanges GROUP BY body_id) LEFT JOIN bodies ON body_id = id),
    (SELECT count(*) AS body_count, coalesce(sum(size), 0) AS distinct_bytes,
        coalesce(sum(stored_size), 0) AS stored_bytes FROM bodies)"""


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
