"""Totals, and where the space goes. Each body counts once, so every breakdown adds up to the bytes of all bodies."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from msgspec import Struct

from revoir.archive.archive import Archive
from revoir.archive.statistics.sums import Amounts, current_sums
from revoir.model.moments import local_day
from revoir.model.retention.growth import Projection, project

_COUNTS = """SELECT (SELECT count(*) FROM pages), (SELECT count(*) FROM versions),
    (SELECT coalesce(sum(visits), 0) FROM pages), (SELECT count(*) FROM renderings)"""
_SUMMED = ("exchanges", "bodies", "logical_bytes", "distinct_bytes", "stored_body_bytes")


class Totals(Struct, frozen=True):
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
    with database.transaction(write=False):  # The parts must add up even while recording goes on.
        sums = current_sums(database)
        whole, database_bytes = _totals_from(archive, sums), used_bytes(archive)
    added: Counter[date] = Counter()
    for (kind, start), size in sums.items():
        if kind == "quarter":
            added[local_day(int(start))] += size
    sites, types = _largest_first(sums, "site"), _largest_first(sums, "type")
    return Space(whole, sites, types, dict(sorted(added.items())), project(added, today, database_bytes))


def disk_bytes(path: Path) -> int:
    """Of the archive at this path. It needs no passphrase."""
    return sum(file.stat().st_size for file in (path, path.with_name(f"{path.name}-wal")) if file.exists())


def used_bytes(archive: Archive) -> int:
    """What the quota counts: the database without its free pages."""
    sql = """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    return int(archive.database.value(sql))


def totals(archive: Archive) -> Totals:
    with archive.database.transaction(write=False):
        return _totals_from(archive, current_sums(archive.database))


def _totals_from(archive: Archive, sums: Amounts) -> Totals:
    [(pages, versions, visits, renderings)] = archive.database.run(_COUNTS)
    summed = {name: sums["total", name] for name in _SUMMED}
    return Totals(
        pages, versions, visits, renderings=renderings, disk_bytes=disk_bytes(archive.database.path), **summed
    )


def _largest_first(sums: Amounts, wanted: str) -> dict[str, int]:
    sizes = [(str(key), size) for (kind, key), size in sums.items() if kind == wanted]
    return dict(sorted(sizes, key=lambda item: (-item[1], item[0])))
