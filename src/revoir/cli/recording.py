"""`revoir browse`, `save` and `desktop`, and the first run's questions."""

import signal
import sys
import textwrap
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import click

from revoir.api.saving import Saving
from revoir.cli.options import echo_remark, pass_topic, where_options
from revoir.home.user import User
from revoir.hosting.browsing.first_run import QUESTION, accept_answer, introduction
from revoir.hosting.hosts import Hosting
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.outcomes import LONGEST_PAGE_SECONDS, PAGE_SECONDS, Saved
from revoir.model.text import counted, printable


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--from-desktop", is_flag=True, hidden=True)
@pass_topic(Hosting)
def browse(hosting: Hosting, urls: tuple[str, ...], from_desktop: bool) -> None:
    """Open the recording browser and the manager.

    If the browser is already open, the URLs open there as new tabs. Closing the browser, or Ctrl-C, stores what is
    left and exits.
    """
    if not hosting.browse(urls, click.echo, partial(_introduce, hosting.user), unattended=from_desktop):
        click.echo("Opened in the recording browser that is already running.", err=True)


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
@where_options
@pass_topic(Saving)
def save(
    saving: Saving, addresses: tuple[str, ...], lists: tuple[BinaryIO, ...], timeout: float, where: str | None
) -> None:
    """Record pages in a headless browser. A URL or FILE of - reads standard input.

    With a filter, also fetches the matching pages that are listed already, as in --where 'tag is work and not content'.
    """
    from rich.console import Console  # Slow to import, and `browse` should open a link at once.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

    urls = list(dict.fromkeys([*_urls(saving, addresses, lists), *(saving.matching(where) if where else ())]))
    if not urls and where:
        raise NotStoredError("no page matches, so there is nothing to save.")
    if not urls:
        raise BadInputError("there is nothing to save. Give a URL, or a list of them with --from FILE.")
    saving.ask_passphrase()  # Before the progress bar has the terminal.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # Flush and clean up, as for Ctrl-C.
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (SpinnerColumn(), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Saving", total=len(urls))

        def done(saved: Saved) -> None:
            console.print(printable(_line(saved)))
            progress.advance(task)

        results = saving.save(urls, timeout, done)
    failures = [result for result in results if result.problem]
    if len(urls) == 1 and failures:
        sys.exit(NotStoredError.exit_code)
    if failures:
        raise NotStoredError(f"{len(failures)} of {counted(len(urls), 'page')} could not be saved.")


def _line(saved: Saved) -> str:
    from revoir.model.redaction.secrets import without_login  # Slow to import.

    url = without_login(saved.url)  # These lines often end up in a log.
    if saved.problem:
        return f"Not saved: {url}: {saved.problem}"
    if saved.has_failed:
        return f"Failed visit to {url}: {saved.remark}"
    return f"Saved {url}" + (f" ({saved.remark})" if saved.remark else "")


def _urls(saving: Saving, addresses: tuple[str, ...], lists: tuple[BinaryIO, ...]) -> Iterator[str]:
    for address in addresses:
        yield from saving.urls_in(sys.stdin.buffer) if address == "-" else [typed_url(address)]
    for file in lists:
        yield from saving.urls_in(file)


@click.command()
@click.option("--default", "make_default", is_flag=True, help="Also make Revoir the default browser.")
@click.option("--remove", is_flag=True, help="Remove the entry.")
@pass_topic(Hosting)
def desktop(hosting: Hosting, make_default: bool, remove: bool) -> None:
    """Add Revoir to the applications menu, where it can be chosen as the default browser."""
    if make_default and remove:
        raise click.UsageError("--default and --remove do not go together.")
    if remove:
        entry = hosting.remove_desktop_entry()
        click.echo(f"Removed {entry}" if entry else "There is no desktop entry to remove.", err=True)
        return
    _introduce(hosting.user)
    click.echo(hosting.add_desktop_entry(default=make_default))
    if make_default:
        click.echo("Revoir is now the default browser.", err=True)
    else:
        click.echo("Revoir is in the applications menu. With --default it also becomes the default browser.", err=True)


def _introduce(user: User) -> None:
    """Asks only where someone can answer. Otherwise the user stays unintroduced, and the browser shows the same."""
    if user.settings().introduced:
        return
    for paragraph in introduction(user):
        click.echo(textwrap.fill(paragraph, 80, break_long_words=False, break_on_hyphens=False) + "\n", err=True)
    while sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        answer = click.prompt(f"{QUESTION} (Enter for none)", default="", show_default=False, err=True)
        try:
            accept_answer(user, answer)
        except BadInputError as error:
            click.echo(printable(str(error)), err=True)
        else:
            _offer_encryption(user)
            return


def _offer_encryption(user: User) -> None:
    from revoir.api.upkeep.maintenance import Maintenance
    from revoir.cli.upkeep import set_passphrase

    question = "Keep the passphrase in the system keyring, so that Revoir need not ask for it?"
    with Maintenance(user, echo_remark) as library:
        if not library.is_encrypted and click.confirm("Encrypt the archive now?", err=True):
            set_passphrase(library, library.has_keyring() and click.confirm(question, err=True))
