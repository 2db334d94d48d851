"""`revoir stats`."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from datetime import date
from typing import Any

import click

from revoir.archive.archive import Archive
from revoir.archive.statistics.activity import Activity, Tally, activity
from revoir.archive.statistics.space import Space, space
from revoir.cli.options import echo_json, json_option, pass_archive
from revoir.model.moments import LATEST
from revoir.model.moments.periods import parse_during
from revoir.model.retention.growth import explain
from revoir.model.text import human_duration, human_size, printable

_TABLES = ("day", "hour", "site", "person", "machine", "type", "growth")
_BAR = 24


@click.command()
@click.option("--by", "tables", type=click.Choice(_TABLES), multiple=True, help="Add this breakdown. JSON has all.")
@click.option("--during", metavar="PERIOD", help="Break down only the visits of this day or range.")
@json_option
@pass_archive
def stats(archive: Archive, tables: tuple[str, ...], during: str | None, as_json: bool) -> None:
    """Show how much the archive holds, when and where you browsed, and how the archive grows."""
    period = parse_during(during) if during else LATEST
    browsing = _breakdowns(activity(archive, period)) if tables or during or as_json else {}
    used = space(archive, date.today())
    if as_json:
        echo_json(_json(browsing, used))
        return
    for text in _summary(used):
        click.echo(text)
    for table in tables or (("day", "site") if during else ()):
        for text in _table(table, browsing, used):
            click.echo(printable(text))


def _breakdowns(found: Activity) -> dict[str, list[Tally[Any]]]:
    return {
        "day": found.days,
        "hour": found.hours,
        "site": found.sites,
        "person": found.people,
        "machine": found.machines,
    }


def _totals(used: Space) -> dict[str, int]:
    return asdict(used.totals) | {
        "deduplication_saved_bytes": used.saved_by_deduplication,
        "compression_saved_bytes": used.saved_by_compression,
    }


def _json(browsing: Mapping[str, list[Tally[Any]]], used: Space) -> dict[str, object]:
    visits = {
        f"by_{name}": [
            {name: str(one.key) if name == "day" else one.key, "visits": one.visits, "dwell_seconds": one.dwell_seconds}
            for one in tallies
        ]
        for name, tallies in browsing.items()
    }
    return {
        **_totals(used),
        **visits,
        "space_by_site": [{"site": site, "bytes": size} for site, size in used.sites.items()],
        "space_by_type": [{"type": kind, "bytes": size} for kind, size in used.types.items()],
        "growth": [{"day": str(day), "bytes": size} for day, size in used.added.items()],
        "in_a_year": used.projection and asdict(used.projection),
    }


def _summary(used: Space) -> Iterator[str]:
    for name, value in _totals(used).items():
        yield f"{name.replace('_', ' '):26} {human_size(value) if name.endswith('_bytes') else f'{value:,}':>10}"
    size = human_size(used.projection.disk_bytes) if used.projection else "unknown"
    yield f"{'disk bytes in a year':26} {size:>10}  {explain(used.projection)}"


def _table(name: str, browsing: Mapping[str, list[Tally[Any]]], used: Space) -> Iterator[str]:
    if name in browsing:
        yield from ("", f"Visits and time by {name}")
        most = max((tally.visits for tally in browsing[name]), default=0)
        for tally in browsing[name]:
            time, key = human_duration(tally.dwell_seconds), str(tally.key) or "unnamed"
            yield f"{tally.visits:9,} {time:>13}  {_bar(tally.visits, most)}  {key}"
        if not browsing[name]:
            yield "There is nothing to tell apart."
    tables: dict[str, Mapping[Any, int]] = {"site": used.sites, "type": used.types, "growth": used.added}
    if sizes := tables.get(name):
        yield from ("", "Space added by day" if name == "growth" else f"Space by {name}")
        most = max(sizes.values())
        for key, size in sizes.items():
            yield f"{human_size(size):>9}  {_bar(size, most)}  {key}"


def _bar(value: int, most: int) -> str:
    return ("#" * round(_BAR * value / (most or 1))).ljust(_BAR)
