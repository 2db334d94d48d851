"""`revoir trail` and `stats`."""

from collections.abc import Iterator

import click
from msgspec.structs import asdict, astuple

from revoir.api.pages.history import BrowsingHistory, PeriodTrails, Stats, VisitTrail
from revoir.cli.options import at_options, echo_json, echo_lines, echo_result, json_option, pass_topic
from revoir.model.errors import BadInputError
from revoir.model.moments import local_time
from revoir.model.retention.growth import explain
from revoir.model.text import counted, human_duration, human_size
from revoir.model.trails import Line, TrailStep, lines, walk

_TABLES = ("day", "hour", "site", "person", "machine", "type", "growth")
_BAR = 24


@click.command()
@click.argument("url", required=False)
@click.option("--visit", type=click.IntRange(1, 2**62), metavar="ID", help="The visit with this id.")
@click.option("--during", metavar="PERIOD", help="A day or a range: yesterday, 2026-11, 2026-11-02..2026-11-08")
@at_options
@json_option
@pass_topic(BrowsingHistory)
def trail(
    history: BrowsingHistory,
    url: str | None,
    visit: int | None,
    during: str | None,
    at: str | None,
    clock: str,
    as_json: bool,
) -> None:
    """Show how you got to a page and where you went next, or the browsing of a period (by default, the last day)."""
    if sum(given is not None for given in (url, visit, during)) > 1:
        raise BadInputError("give only one of a URL, --visit and --during.")
    if url is None and at is not None:
        raise BadInputError("--at chooses among the visits to a URL. For a day or a range, use --during.")
    named = visit or url
    found = history.trails(during) if named is None else history.trail(named, at=at, clock=clock)
    echo_result(found, _around(found) if isinstance(found, VisitTrail) else _period(found), as_json)


@click.command()
@click.option("--by", "tables", type=click.Choice(_TABLES), multiple=True, help="Add this breakdown. JSON has all.")
@click.option("--during", metavar="PERIOD", help="Break down only the visits of this day or range.")
@json_option
@pass_topic(BrowsingHistory)
def stats(history: BrowsingHistory, tables: tuple[str, ...], during: str | None, as_json: bool) -> None:
    """Show how much the archive holds, when and where you browsed, and how the archive grows."""
    found = history.stats(during, breakdowns=bool(tables or during or as_json))
    if as_json:
        echo_json(found)
        return
    click.echo("\n".join(_summary(found)))
    for table in tables or (("day", "site") if during else ()):
        echo_lines(_table(table, found))


def _around(found: VisitTrail) -> Iterator[str]:
    yield from (f"  {_text(step)}" for step in found.before)
    yield f"> {_text(found.visit)}"
    yield from (f"  {text}" for line in lines([found.visit, *found.after]) for text in _drawn(line)[1:])


def _period(found: PeriodTrails) -> Iterator[str]:
    since = f"from {local_time(found.since)}" if found.since else "up"
    yield f"{counted(len(found.visits), 'visit')} {since} to {local_time(found.until)}"
    for line in lines(found.visits):
        yield from ("", *_drawn(line))
    if found.moves:
        yield from ("", "Moves between sites")
        yield from (f"{move.count:7,}  {move.source} -> {move.target}" for move in found.moves)


def _drawn(line: Line) -> list[str]:
    return [
        ("|  " * (depth - 1) + "+- " if depth and is_first else "|  " * depth) + _text(step)
        for step, depth, is_first in walk(line)
    ]


def _text(step: TrailStep) -> str:
    return "  ".join(filter(None, (local_time(step.started), step.title, step.url)))


def _summary(found: Stats) -> Iterator[str]:
    for name, value in asdict(found).items():
        if isinstance(value, int):
            yield f"{name.replace('_', ' '):26} {human_size(value) if name.endswith('_bytes') else f'{value:,}':>10}"
    size = human_size(found.in_a_year.disk_bytes) if found.in_a_year else "unknown"
    yield f"{'disk bytes in a year':26} {size:>10}  {explain(found.in_a_year)}"


def _table(name: str, found: Stats) -> Iterator[str]:
    fields = asdict(found)
    if (tallies := fields.get(f"by_{name}")) is not None:
        yield from ("", f"Visits and time by {name}")
        most = max((tally.visits for tally in tallies), default=0)
        for key, visits, seconds in map(astuple, tallies):
            yield f"{visits:9,} {human_duration(seconds):>13}  {_bar(visits, most)}  {str(key) or 'unnamed'}"
        if not tallies:
            yield "There is nothing to tell apart."
    if sizes := dict(map(astuple, found.growth if name == "growth" else fields.get(f"space_by_{name}", ()))):
        yield from ("", "Space added by day" if name == "growth" else f"Space by {name}")
        most = max(sizes.values())
        yield from (f"{human_size(size):>9}  {_bar(size, most)}  {key}" for key, size in sizes.items())


def _bar(value: int, most: int) -> str:
    return ("#" * round(_BAR * value / (most or 1))).ljust(_BAR)
