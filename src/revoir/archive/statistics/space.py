"""Where the space goes. Each body counts once, so every breakdown adds up to the stored bytes of all bodies."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from revoir.archive.archive import Archive
from revoir.archive.removal.purge import used_bytes
from revoir.archive.statistics.sums import Amounts, current_sums
from revoir.archive.statistics.totals import Totals, totals_from
from revoir.model.moments import local_day
from revoir.model.retention.growth import Projection, project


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
        whole, database_bytes = totals_from(archive, sums), used_bytes(archive)
    added: Counter[date] = Counter()
    for (kind, start), size in sums.items():
        if kind == "quarter":
            added[local_day(int(start))] += size
    sites, types = _largest_first(sums, "site"), _largest_first(sums, "type")
    return Space(whole, sites, types, dict(sorted(added.items())), project(added, today, database_bytes))


def _largest_first(sums: Amounts, wanted: str) -> dict[str, int]:
    sizes = [(str(key), size) for (kind, key), size in sums.items() if kind == wanted]
    return dict(sorted(sizes, key=lambda item: (-item[1], item[0])))
