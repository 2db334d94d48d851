"""`revoir export`."""

import signal
import sys
from dataclasses import replace
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress

from revoir.archive.archive import Archive
from revoir.cli.options import addressed, given_once, moment_options, pass_archive, where_option
from revoir.formats.exporting import export as exporting
from revoir.formats.exporting.selection import Chosen, Selection
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.moments import END, LATEST, Moment
from revoir.model.moments.periods import parse_during
from revoir.model.query.filters import Filter
from revoir.model.text import counted, human_size, printable
from revoir.replay.resolver import Resolver


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, readable=False, path_type=Path))
@click.argument("url", required=False)
@where_option
@click.option(
    "--during",
    metavar="RANGE",
    multiple=True,
    callback=given_once,
    help="Only the visits of this period: yesterday, 2026-11…",
)
@moment_options
@click.option(
    "--without-signed-in/--with-signed-in",
    default=None,
    help="Leave out, or keep without asking, the pages that may have been recorded while signed in.",
)
@click.option("--plain", is_flag=True, help="From an encrypted archive, write a file that anyone can read.")
@pass_archive
def export(
    archive: Archive,
    out: Path,
    url: str | None,
    where: Filter,
    during: str | None,
    moment: Moment,
    without_signed_in: bool | None,
    plain: bool,
) -> None:
    """Write pages to a file: .zip (for another Revoir), .warc.gz, .wacz, .html (one page) or .csv (the list).

    With a URL, that page alone; with --at too, its one visit as of that moment.
    """
    found = exporting.format_for(archive, out.name, plain=plain)
    period = LATEST if during is None else parse_during(during)
    selection = Selection(where, during=period, without_signed_in=bool(without_signed_in))
    if url is not None:
        selection = _narrowed(archive, selection, *addressed(archive, url, moment))
    elif moment.until != END:
        raise BadInputError("--at needs a URL. To export a period, use --during.")
    chosen = selection.choose(archive)
    if chosen.page_ids or chosen.signed_in:
        click.echo(_signed_in_line(chosen, selection), err=True)
    needs_answer = url is None and found.is_web_archive
    if without_signed_in is None and chosen.holds_signed_in() and _leaves_them_out(chosen, needs_answer=needs_answer):
        chosen = replace(selection, without_signed_in=True).choose(archive)
    _write(chosen, out, plain)
    held = f"{counted(len(chosen.page_ids), 'page')}, {human_size(out.stat().st_size)}"
    secrecy = "" if archive.database.key is None else ", not encrypted" if plain else ", encrypted"
    click.echo(printable(f"Wrote {out}: {held}{secrecy}."))


def _narrowed(archive: Archive, selection: Selection, url: str, moment: Moment) -> Selection:
    if moment.until != END and selection.during != LATEST:
        raise BadInputError("give either --at or --during, not both.")
    visit = Resolver(archive).page(url, moment)
    if visit is None:
        raise NotStoredError(f"the archive holds no page at {url}{'' if moment.until == END else ' as of then'}.")
    during = selection.during if moment.until == END else Moment(visit.started, visit.started)
    return replace(selection, page_ids=[visit.page_id], during=during, shown_at=moment)


def _signed_in_line(chosen: Chosen, selection: Selection) -> str:
    matching = len(chosen.page_ids) + (chosen.signed_in if selection.without_signed_in else 0)
    line = f"Recorded while signed in: {chosen.signed_in:,} of {counted(matching, 'page')}."
    if not chosen.signed_in:
        return line
    outcome = "Left out." if selection.without_signed_in else "--without-signed-in leaves those out."
    return f"{line} {outcome} (A page counts if Revoir did not see its request.)"


def _leaves_them_out(chosen: Chosen, *, needs_answer: bool) -> bool:
    if not chosen.signed_in:
        click.echo("Some requests that belong to no page were made while signed in.", err=True)
    if sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty():
        return not click.confirm("Include them?", default=None, err=True)
    if needs_answer:
        raise BadInputError(
            "nothing was written, because the file may show what only you could see. "
            "Add --without-signed-in to leave that out, or --with-signed-in to include it."
        )
    return False


def _write(chosen: Chosen, out: Path, plain: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the unfinished file is removed.
    warnings: list[str] = []
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Exporting", total=None)

        def show(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        exporting.export(chosen, out, show, plain=plain, warn=warnings.append)
    for warning in warnings:
        click.echo(f"revoir: {printable(warning)}", err=True)
