"""`revoir list` and `revoir sites`."""

import itertools
import json
import shutil
import sys
from collections.abc import Iterable, Iterator

import click

from revoir.archive.archive import Archive
from revoir.archive.read.pages import TEXT_SORTS
from revoir.changes.counts import VersionCounter
from revoir.cli.options import echo_json, json_option, pass_archive, where_option
from revoir.cli.salvaging import amid_output
from revoir.model.addresses.urls import site_of
from revoir.model.annotations import Marks
from revoir.model.moments import local_time, rfc3339
from revoir.model.query.filters import Filter
from revoir.model.stored import Page
from revoir.model.text import human_duration, human_size, printable

_BATCH = 100


def page_json(page: Page, marks: Marks) -> dict[str, object]:
    return {
        "url": page.url,
        "title": page.title,
        "visits": page.visits,
        "versions": page.versions,
        "first_visit": rfc3339(page.first_visit),
        "last_visit": rfc3339(page.last_visit),
        "dwell_seconds": page.dwell_seconds,
        "logical_size": page.logical_size,
        "physical_size": page.physical_size,
        "valid": page.problem is None,
        "problem": page.problem,
        "content": page.has_content,
        "site": site_of(page.url),
        "pinned": marks.pinned,
        "tags": marks.tags,
        "note": marks.note,
    }


@click.command("list")
@click.option("--sort", default="last_visit", metavar="FIELD", help="Newest and largest come first; text from A to Z.")
@click.option("--reverse", is_flag=True, help="Turn the order around.")
@click.option("--limit", type=click.IntRange(0, 2**62), metavar="N", help="At most this many pages.")
@where_option
@json_option
@pass_archive
def list_pages(archive: Archive, sort: str, reverse: bool, limit: int | None, where: Filter, as_json: bool) -> None:
    """List the stored pages."""
    if sort == "versions":
        VersionCounter(archive).compare(archive.pages.ids(where))
    pages = archive.pages.list(sort, (sort not in TEXT_SORTS) != reverse, limit, where=where)
    echo_pages(archive, pages, as_json, _why_none(archive))


@click.command()
@click.option("--sort", default="pages", metavar="FIELD", help="Newest and largest come first; sites from A to Z.")
@click.option("--reverse", is_flag=True, help="Turn the order around.")
@where_option
@json_option
@pass_archive
def sites(archive: Archive, sort: str, reverse: bool, where: Filter, as_json: bool) -> None:
    """List the stored pages' sites."""
    rows = archive.pages.sites(where, sort, (sort not in TEXT_SORTS) != reverse)
    if as_json:
        echo_json(
            [
                row._asdict() | {"first_visit": rfc3339(row.first_visit), "last_visit": rfc3339(row.last_visit)}
                for row in rows
            ]
        )
        return
    line = "{:16}  {:>6}  {:>6}  {:>12}  {:>12}  {}".format
    click.echo(
        line("Last visit", "Pages", "Visits", "Dwell", "Logical size", "Site") if rows else _why_none(archive),
        err=not rows,
    )
    for row in rows:
        figures = row.pages, row.visits, human_duration(row.dwell_seconds), human_size(row.logical_size)
        click.echo(line(local_time(row.last_visit)[:16], *figures, printable(row.site)))


def echo_pages(archive: Archive, pages: Iterator[Page], as_json: bool, if_none: str) -> None:
    # Counting versions keeps what it compared, and the connection that is reading the list cannot commit.
    with Archive.open(archive.database.path) as writable:
        counter = VersionCounter(writable)
        marked = _with_marks(writable, counter, pages)
        if first := next(marked, None):
            with amid_output():
                (_print_json if as_json else _print_table)(itertools.chain([first], marked))
        elif as_json:
            click.echo("[]")
        else:
            click.echo(if_none, err=True)
    if counter.unfinished:
        click.echo(f"revoir: {counter.notice}", err=True)


def _why_none(archive: Archive) -> str:
    if archive.pages.count():
        return "No page matches."
    return "Nothing is stored yet. Run `revoir browse`, or `revoir save URL`."


def _with_marks(archive: Archive, counter: VersionCounter, pages: Iterator[Page]) -> Iterator[tuple[Page, Marks]]:
    while batch := counter.counted(list(itertools.islice(pages, _BATCH))):
        marks = archive.annotations.of_pages([page.id for page in batch])
        yield from ((page, marks[page.id]) for page in batch)


def _print_json(marked: Iterable[tuple[Page, Marks]]) -> None:
    for number, (page, marks) in enumerate(marked):
        sys.stdout.write(f"{',' if number else '['}\n{json.dumps(page_json(page, marks))}")
    click.echo("\n]")


def _print_table(marked: Iterable[tuple[Page, Marks]]) -> None:
    title_width = max(20, min(60, shutil.get_terminal_size().columns - 100))
    row = f"{{:16}}  {{:>6}}  {{:>8}}  {{:>10}}  {{:>8}}  {{:{title_width}.{title_width}}}  {{}}\n".format
    sys.stdout.write(row("Last visit", "Visits", "Versions", "Dwell", "Size", "Title", "URL"))
    for page, marks in marked:
        remark = page.problem if page.has_content else "no content"
        title = "* " * marks.pinned + printable(f"[{remark}] {page.title}" if remark else page.title)
        figures = page.visits, page.versions, human_duration(page.dwell_seconds), human_size(page.physical_size)
        sys.stdout.write(row(local_time(page.last_visit)[:16], *figures, title, printable(page.url)))
