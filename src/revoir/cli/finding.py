"""`revoir list`, `sites`, `search` and `reindex`."""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import click

from revoir.api.base import json_text
from revoir.api.pages.finding import ListedPage, PageFinder
from revoir.cli.options import amid_output, at_options, echo_json, json_option, pass_topic, where_options
from revoir.model.moments import local_time
from revoir.model.text import counted, human_duration, human_size, printable

_HITS_LISTED = 20
_Command = Callable[..., None]


def _order_options(usual: str, sorts: Iterable[str], alphabetic: str) -> Callable[[_Command], _Command]:
    text = f"One of {', '.join(sorts)}. Newest and largest come first; {alphabetic} from A to Z."
    sort = click.option("--sort", default=usual, metavar="FIELD", help=text)
    return lambda command: sort(click.option("--reverse", is_flag=True, help="Turn the order around.")(command))


@click.command("list")
@_order_options("last_visit", PageFinder.PAGE_SORTS, "text runs")
@click.option("--limit", type=click.IntRange(0, 2**62), metavar="N", help="At most this many pages.")
@where_options
@json_option
@pass_topic(PageFinder)
def list_pages(
    finder: PageFinder, sort: str, reverse: bool, limit: int | None, where: str | None, as_json: bool
) -> None:
    """List the stored pages."""
    if not echo_pages(finder.pages(where, sort=sort, reverse=reverse, limit=limit), as_json):
        _say_why_none(finder)


@click.command()
@_order_options("pages", PageFinder.SITE_SORTS, "sites run")
@where_options
@json_option
@pass_topic(PageFinder)
def sites(finder: PageFinder, sort: str, reverse: bool, where: str | None, as_json: bool) -> None:
    """List the stored pages' sites."""
    rows = finder.sites(where, sort=sort, reverse=reverse)
    if as_json:
        echo_json(rows)
    elif rows:
        line = "{:16}  {:>6}  {:>6}  {:>12}  {:>12}  {}".format
        click.echo(line("Last visit", "Pages", "Visits", "Dwell", "Logical size", "Site"))
        for row in rows:
            figures = row.pages, row.visits, human_duration(row.dwell_seconds), human_size(row.logical_size)
            click.echo(line(local_time(row.last_visit)[:16], *figures, printable(row.site)))
    else:
        _say_why_none(finder)


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@click.option(
    "--limit", type=click.IntRange(1, 10**9), help=f"At most this many pages. [default: {_HITS_LISTED}; JSON: all]"
)
@at_options
@json_option
@pass_topic(PageFinder)
def search(
    finder: PageFinder, words: tuple[str, ...], limit: int | None, at: str | None, clock: str, as_json: bool
) -> None:
    """Find pages by any text they ever showed, or by title, URL, note or tag.

    QUERY may hold "a phrase", -excluded, begin*, site:example.org, after:2025, before:2026-06 and during:yesterday.
    """
    hits = finder.search(" ".join(words), at=at, clock=clock, limit=limit or (None if as_json else _HITS_LISTED))
    if as_json:
        echo_json(hits)
        return
    for hit in hits:
        pieces = enumerate(map(printable, hit.details.shown.pieces))
        snippet = "".join(click.style(piece, fg="yellow", bold=True) if place % 2 else piece for place, piece in pieces)
        click.secho(printable(hit.title or hit.url), bold=True)
        click.echo(f"  {printable(hit.url)}  {local_time(hit.at)}\n  {snippet}\n")
    if hits.total > len(hits):
        click.echo(f"{counted(hits.total, 'page')} match. --limit lists more.", err=True)
    elif not hits.total:
        click.echo("No page matches.", err=True)


@click.command()
@pass_topic(PageFinder)
def reindex(finder: PageFinder) -> None:
    """Build the search index again from the stored pages."""
    finder.reindex()
    click.echo("The search index is rebuilt.")


def echo_pages(pages: Iterator[ListedPage], as_json: bool) -> bool:
    """Prints each as it is read. Says whether anything was printed."""
    if first := next(pages, None):
        with amid_output():
            (_print_json if as_json else _print_table)(chain([first], pages))
    elif as_json:
        click.echo("[]")
    return bool(first or as_json)


def _say_why_none(finder: PageFinder) -> None:
    empty = "Nothing is stored yet. Run `revoir browse`, or `revoir save URL`."
    click.echo("No page matches." if finder.count() else empty, err=True)


def _print_json(pages: Iterable[ListedPage]) -> None:
    for number, page in enumerate(pages):
        sys.stdout.write(f"{',' if number else '['}\n{json_text(page)}")
    click.echo("\n]")


def _print_table(pages: Iterable[ListedPage]) -> None:
    title_width = max(20, min(60, shutil.get_terminal_size().columns - 100))
    row = f"{{:16}}  {{:>6}}  {{:>8}}  {{:>10}}  {{:>8}}  {{:{title_width}.{title_width}}}  {{}}\n".format
    sys.stdout.write(row("Last visit", "Visits", "Versions", "Dwell", "Size", "Title", "URL"))
    for page in pages:
        remark = page.problem if page.content else "no content"
        title = "* " * page.pinned + printable(f"[{remark}] {page.title}" if remark else page.title)
        figures = page.visits, page.versions, human_duration(page.dwell_seconds), human_size(page.physical_size)
        sys.stdout.write(row(local_time(page.last_visit)[:16], *figures, title, printable(page.url)))
