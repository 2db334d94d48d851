"""`revoir trail`."""

from collections.abc import Iterable
from dataclasses import asdict

import click

from revoir.archive.archive import Archive
from revoir.archive.read import trails
from revoir.archive.statistics import activity
from revoir.cli.options import addressed, echo_json, json_option, moment_options, pass_archive
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import BEGINNING, END, Moment, local_day, local_time, now, rfc3339
from revoir.model.moments.periods import parse_during
from revoir.model.text import counted, printable
from revoir.model.trails import Line, Step, lines, walk
from revoir.replay.resolver import Resolver


@click.command()
@click.argument("url", required=False)
@click.option("--visit", "visit_id", type=click.IntRange(1, 2**62), metavar="ID", help="The visit with this id.")
@click.option("--during", metavar="PERIOD", help="A day or a range: yesterday, 2026-11, 2026-11-02..2026-11-08")
@moment_options
@json_option
@pass_archive
def trail(
    archive: Archive, url: str | None, visit_id: int | None, during: str | None, moment: Moment, as_json: bool
) -> None:
    """Show how you got to a page and where you went next, or the browsing of a period (by default, the last day)."""
    if sum(given is not None for given in (url, visit_id, during)) > 1:
        raise BadInputError("give only one of a URL, --visit and --during.")
    if url is not None:
        visit_id = _visit_to(archive, *addressed(archive, url, moment))
    elif moment.until != END:
        raise BadInputError("--at chooses among the visits to a URL. For a day or a range, use --during.")
    if visit_id is not None:
        _show_visit(trails.of_visit(archive, visit_id), as_json)
    else:
        _show_period(archive, during or str(local_day(trails.last_start(archive, END) or now())), as_json)


def _visit_to(archive: Archive, url: str, moment: Moment) -> int:
    visit = Resolver(archive).page(url, moment)
    if visit is None:
        raise NotStoredError(f"there is no visit to {url}{'' if moment.until == END else ' as of that moment'}.")
    return visit.id


def _show_visit(found: trails.Trail, as_json: bool) -> None:
    if as_json:
        echo_json({"before": _json(found.before), "visit": _json([found.visit])[0], "after": _json(found.after)})
        return
    for step in found.before:
        click.echo(f"  {_text(step)}")
    click.echo(f"> {_text(found.visit)}")
    for line in lines([found.visit, *found.after]):
        for text in _drawn(line)[1:]:
            click.echo(f"  {text}")


def _show_period(archive: Archive, during: str, as_json: bool) -> None:
    period = parse_during(during)
    steps, moves = trails.during(archive, period), trails.moves(archive, period)
    if as_json:
        echo_json(
            {
                "since": None if period.since == BEGINNING else rfc3339(period.since),
                "until": rfc3339(period.until),
                "visits": _json(steps),
                "sites": [{"site": site.key, "visits": site.visits} for site in activity.by_site(archive, period)],
                "moves": [asdict(move) for move in moves],
            }
        )
        return
    since = "up" if period.since == BEGINNING else f"from {local_time(period.since)}"
    click.echo(f"{counted(len(steps), 'visit')} {since} to {local_time(period.until)}")
    for line in lines(steps):
        click.echo("\n".join(["", *_drawn(line)]))
    if moves:
        click.echo("\nMoves between sites")
    for move in moves:
        click.echo(printable(f"{move.count:7,}  {move.source} -> {move.target}"))


def _drawn(line: Line) -> list[str]:
    return [
        ("|  " * (depth - 1) + "+- " if depth and is_first else "|  " * depth) + _text(step)
        for step, depth, is_first in walk(line)
    ]


def _text(step: Step) -> str:
    return printable("  ".join(filter(None, (local_time(step.started), step.title, step.url))))


def _json(steps: Iterable[Step]) -> list[dict[str, object]]:
    """Flat, since JSON readers refuse deep nesting; `led_by` gives the tree."""
    return [asdict(step) | {"started": rfc3339(step.started)} for step in steps]
