"""`revoir save`."""

import signal
import sys
from collections.abc import Iterator
from typing import BinaryIO

import click
import webencodings
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from revoir.api.saving import Saving
from revoir.archive.archive import Archive
from revoir.archive.crypto.encryption import unlock
from revoir.cli.options import where_option
from revoir.formats.url_list import read_url_list
from revoir.home.user import User
from revoir.model import limits
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError, LimitError, NotStoredError
from revoir.model.outcomes import LONGEST_PAGE_SECONDS, PAGE_SECONDS, Saved
from revoir.model.query.filters import EVERYTHING, Filter
from revoir.model.redaction.secrets import without_login
from revoir.model.text import counted, printable


@click.command()
@click.argument("addresses", metavar="[URL]...", nargs=-1)
@click.option(
    "--from", "lists", type=click.File("rb"), multiple=True, metavar="FILE", help="Read URLs from FILE, one to a line."
)
@click.option(
    "--timeout",
    type=click.FloatRange(1, LONGEST_PAGE_SECONDS),
    default=PAGE_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="The longest wait for one page.",
)
@where_option
@click.pass_obj
def save(user: User, addresses: tuple[str, ...], lists: tuple[BinaryIO, ...], timeout: float, where: Filter) -> None:
    """Record pages in a headless browser. A URL or FILE of - reads standard input.

    With a filter, also fetches the matching pages that are listed already, as in --where 'tag is work and not content'.
    """
    urls = list(dict.fromkeys([*_urls(addresses, lists), *_matching(user, where)]))
    if not urls and where != EVERYTHING:
        raise NotStoredError("no page matches, so there is nothing to save.")
    if not urls:
        raise BadInputError("there is nothing to save. Give a URL, or a list of them with --from FILE.")
    unlock(user.archive_path)  # Before the progress bar has the terminal.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # Flush and clean up, as for Ctrl-C.
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Saving", total=len(urls))

        def done(saved: Saved) -> None:
            console.print(printable(_line(saved)))
            progress.advance(task)

        results = Saving(user).save(urls, timeout, done)
    failures = [result for result in results if result.problem]
    if len(urls) == 1 and failures:
        sys.exit(NotStoredError.exit_code)
    if failures:
        raise NotStoredError(f"{len(failures)} of {counted(len(urls), 'page')} could not be saved.")


def _matching(user: User, where: Filter) -> list[str]:
    if where == EVERYTHING:
        return []
    with Archive.open(user.archive_path) as archive:
        return [page.url for page in archive.pages.list(where=where)]


def _line(saved: Saved) -> str:
    url = without_login(saved.url)  # These lines often end up in a log.
    if saved.problem:
        return f"Not saved: {url}: {saved.problem}"
    if saved.has_failed:
        return f"Failed visit to {url}: {saved.remark}"
    return f"Saved {url}" + (f" ({saved.remark})" if saved.remark else "")


def _urls(addresses: tuple[str, ...], lists: tuple[BinaryIO, ...]) -> Iterator[str]:
    for address in addresses:
        yield from _listed(sys.stdin.buffer) if address == "-" else [typed_url(address)]
    for file in lists:
        yield from _listed(file)


def _listed(file: BinaryIO) -> list[str]:
    data = file.read(limits.PARSED_BYTES + 1)
    if len(data) > limits.PARSED_BYTES:
        raise LimitError(f"{file.name} is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB for a list.")
    try:
        text, _ = webencodings.decode(data, "utf-8", errors="strict")
    except UnicodeError:
        raise BadInputError(f"{file.name} is not UTF-8 text.") from None
    try:
        return read_url_list(text, lambda remark: click.echo(printable(f"{file.name}, {remark}"), err=True))
    except BadInputError as error:
        raise BadInputError(f"{file.name}, {error}") from None
