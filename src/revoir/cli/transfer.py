"""`revoir import` and `revoir export`."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import click
from rich import progress as bars
from rich.console import Console

from revoir.api.transfer import ExportPlan, ImportedFile, Transfer
from revoir.cli.options import at_options, during_option, pass_topic, where_options
from revoir.model.errors import BadInputError
from revoir.model.text import counted, human_size, printable
from revoir.system.environment import FILE_PASSPHRASE, PASSPHRASE, given_passphrase


@contextmanager
def _showing_progress(amount: bars.ProgressColumn) -> Iterator[tuple[bars.Progress, Callable[[int, int], None]]]:
    """The bar appears when the first progress is reported, and again if it has been stopped for a question."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the work ends as tidily as on Ctrl-C.
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (bars.SpinnerColumn(), bars.BarColumn(), amount, bars.TimeRemainingColumn())
    bar = bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("", total=None)

    def show(done: int, total: int) -> None:
        if console.is_terminal:
            bar.start()
            bar.update(task, completed=done, total=total)

    try:
        yield bar, show
    finally:
        if console.is_terminal:
            bar.stop()


@click.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("--restore", is_flag=True, help="Also take in what you once forgot.")
@pass_topic(Transfer)
def import_(transfer: Transfer, paths: tuple[Path, ...], restore: bool) -> None:
    """Import archives, saved pages, history or bookmarks, from files or folders.

    The format is told from the content: Revoir's exchange file, WARC, ARC, WACZ or HAR; a page saved by SingleFile, by
    Safari or as MHTML; a browser's history or bookmarks; or an export of Pocket, Instapaper, Pinboard, Raindrop or
    Google Takeout. Importing a file again adds nothing.
    """
    with _showing_progress(bars.DownloadColumn()) as (bar, show):
        ask, report = partial(_passphrase, transfer, bar), partial(_report, bar.console)
        files = transfer.import_files(*paths, restore=restore, passphrase=ask, progress=show, on_file=report)
    tried, failed = sum(not file.is_skipped for file in files), sum(bool(file.problem) for file in files)
    if not tried:
        raise BadInputError(f"there is nothing to import in {', '.join(map(str, paths))}.")
    if failed and len(files) > 1:
        raise BadInputError(f"{failed:,} of {counted(tried, 'file')} could not be imported in full.")
    if failed:
        sys.exit(BadInputError.exit_code)


def _report(console: Console, file: ImportedFile) -> None:
    console.print(printable("revoir: " * bool(file.problem) + file.line))
    for remark in file.tally.remarks:
        console.print(printable(f"  {remark}"))


def _passphrase(transfer: Transfer, bar: bars.Progress, name: str) -> str | None:
    # An encrypted archive's own passphrase has been tried already.
    given = given_passphrase(FILE_PASSPHRASE) or (None if transfer.is_encrypted else given_passphrase(PASSPHRASE))
    if given or not sys.stdin.isatty():
        return given
    bar.stop()
    typed: str = click.prompt(f"Passphrase of {printable(name)}", hide_input=True, err=True)
    return typed


@click.command()
@click.argument("out", type=click.Path(dir_okay=False, readable=False, path_type=Path))
@click.argument("url", required=False)
@where_options
@during_option("Only the visits of this period: yesterday, 2026-11…")
@at_options
@click.option(
    "--without-signed-in/--with-signed-in",
    default=None,
    help="Leave out, or keep without asking, the pages that may have been recorded while signed in.",
)
@click.option("--plain", is_flag=True, help="From an encrypted archive, write a file that anyone can read.")
@pass_topic(Transfer)
def export(transfer: Transfer, out: Path, **options: Any) -> None:
    """Write pages to a file: .zip (for another Revoir), .warc.gz, .wacz, .html (one page) or .csv (the list).

    With a URL, that page alone; with --at too, its one visit as of that moment.
    """
    with _showing_progress(bars.TaskProgressColumn()) as (_, show):
        file = transfer.export(out, **options, review=partial(_review, options["without_signed_in"]), progress=show)
    for warning in file.warnings:
        click.echo(f"revoir: {printable(warning)}", err=True)
    secrecy = ", encrypted" if file.is_encrypted else ", not encrypted" * transfer.is_encrypted
    click.echo(printable(f"Wrote {out}: {counted(file.pages, 'page')}, {human_size(file.size)}{secrecy}."))


def _review(without_signed_in: bool | None, plan: ExportPlan) -> bool | None:
    """Whether to leave out what was recorded while signed in, if the user has to be asked and can be."""
    if matching := plan.pages + (plan.signed_in if without_signed_in else 0):
        outcome = "Left out." if without_signed_in else "--without-signed-in leaves those out."
        more = f" {outcome} (A page counts if Revoir did not see its request.)" if plan.signed_in else ""
        click.echo(f"Recorded while signed in: {plan.signed_in:,} of {counted(matching, 'page')}.{more}", err=True)
    if without_signed_in is not None or not plan.holds_signed_in:
        return None
    if not plan.signed_in:
        click.echo("Some requests that belong to no page were made while signed in.", err=True)
    if sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty():
        return not click.confirm("Include them?", default=None, err=True)
    return None
