"""Totals over the whole archive."""

from dataclasses import dataclass
from pathlib import Path

from revoir.archive.archive import Archive
from revoir.archive.statistics.sums import Amounts, current_sums

_COUNTS = """SELECT (SELECT count(*) FROM pages), (SELECT count(*) FROM versions),
    (SELECT coalesce(sum(visits), 0) FROM pages), (SELECT count(*) FROM renderings)"""
_SUMMED = ("exchanges", "bodies", "logical_bytes", "distinct_bytes", "stored_body_bytes")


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


def disk_bytes(path: Path) -> int:
    """Of the archive at this path. It needs no passphrase."""
    return sum(file.stat().st_size for file in (path, path.with_name(f"{path.name}-wal")) if file.exists())


def totals(archive: Archive) -> Totals:
    with archive.database.transaction(write=False):
        return totals_from(archive, current_sums(archive.database))


def totals_from(archive: Archive, sums: Amounts) -> Totals:
    [(pages, versions, visits, renderings)] = archive.database.run(_COUNTS)
    summed = {name: sums["total", name] for name in _SUMMED}
    return Totals(
        pages, versions, visits, renderings=renderings, disk_bytes=disk_bytes(archive.database.path), **summed
    )
