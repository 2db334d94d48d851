"""`revoir browse`, `save`, `desktop`, `serve`, `ca`, `open` and `service`, and the first run's questions."""

import gc
import signal
import sys
import textwrap
import threading
import webbrowser
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import click

from revoir.api.saving import Saving
from revoir.api.service import ServiceControl
from revoir.cli.options import at_options, echo_json, echo_lines, echo_remark, json_option, pass_topic, where_options
from revoir.home.managers import DEFAULT_PORT, DEFAULT_PROXY_PORT, LOOPBACK
from revoir.home.user import User
from revoir.hosting.browsing.first_run import QUESTION, accept_answer, introduction
from revoir.hosting.hosts import Hosting, Served
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError, NotStoredError
from revoir.model.outcomes import LONGEST_PAGE_SECONDS, PAGE_SECONDS, Saved
from revoir.model.text import counted, printable
from revoir.system.environment import has_display
from revoir.system.stopping import until_stopped, wait_until_stopped

_PORT = click.IntRange(0, 65535)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option("--from-desktop", is_flag=True, hidden=True)
@pass_topic(Hosting)
def browse(hosting: Hosting, urls: tuple[str, ...], from_desktop: bool) -> None:
    """Open the recording browser and the manager.

    If the browser is already open, the URLs open there as new tabs. Closing the browser, or Ctrl-C, stores what is
    left and exits.
    """
    if not hosting.browse(urls, click.echo, partial(introduce, hosting.user), unattended=from_desktop):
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
    introduce(hosting.user)
    click.echo(hosting.add_desktop_entry(default=make_default))
    if make_default:
        click.echo("Revoir is now the default browser.", err=True)
    else:
        click.echo("Revoir is in the applications menu. With --default it also becomes the default browser.", err=True)


@click.command()
@click.option("--port", type=_PORT, default=DEFAULT_PORT, show_default=True, help="0 picks a free port.")
@click.option(
    "--proxy-port", type=_PORT, help=f"0 picks a free port.  [default: {DEFAULT_PROXY_PORT}, or 0 with --port 0]"
)
@click.option("--common-port", type=_PORT, default=0, help="For the common archive.  [default: a free port]")
@click.option(
    "--host",
    default=LOOPBACK,
    show_default=True,
    metavar="ADDRESS",
    help="Listen on this address of the machine, for other devices. The manager then uses TLS.",
)
@click.option("--name", metavar="HOST", help="With --host: the name by which others reach this machine.")
@click.option("--certificate", type=_FILE, help="With --host: a PEM certificate to use, not one from `revoir ca`.")
@click.option("--key", type=_FILE, help="The certificate's key, if that is in another file.")
@pass_topic(Hosting)
def serve(hosting: Hosting, /, **options: Any) -> None:
    """Run the manager and the recording proxy for all users, and print a link that signs a browser in as you."""
    with until_stopped(), hosting.serve(**options) as served:
        click.echo(served.link)
        echo_lines(_about_serving(hosting.user, served), err=True)
        gc.freeze()  # Or the collector would walk the whole program again and again.
        gc.set_threshold(20_000)
        wait_until_stopped()


@click.command()
@pass_topic(Hosting)
def ca(hosting: Hosting) -> None:
    """Print the path of the proxy's CA certificate. Revoir never installs it."""
    click.echo(hosting.ca())


@click.command("open")
@click.argument("url", required=False)
@at_options
@click.option("--interactive", is_flag=True, help="Run the page with its scripts, in a window with no network.")
@pass_topic(Hosting)
def open_page(hosting: Hosting, url: str | None, at: str | None, clock: str, interactive: bool) -> None:
    """Show a stored page in the viewer or the replay window; with no URL, the list of pages."""
    with until_stopped():
        if interactive and url is None:
            raise BadInputError("--interactive needs the URL of a stored page.")
        if interactive and url is not None:
            hosting.replay(url, at, clock)
            return
        with hosting.viewer(url, at, clock) as shown:
            if shown.was_running:
                _show(shown.link)
                return
            # A browser that was not yet running may keep its caller waiting until it closes.
            threading.Thread(target=_show, args=(shown.link,), daemon=True).start()
            wait_until_stopped()


@click.group()
def service() -> None:
    """The process that writes the archives and does the background work. It starts and ends by itself."""


@service.command()
@json_option
@pass_topic(ServiceControl)
def status(control: ServiceControl, as_json: bool) -> None:
    """Show whether the service is running, and what for."""
    found = control.service_status()
    if as_json:
        echo_json(found)
        return
    if found.running:
        click.echo(f"The service is running, as process {found.pid}." + " It is installed." * found.installed)
    else:
        click.echo("The service is not running. It starts when something needs it.")
    if found.starts_at_login and not found.installed:
        click.echo("The installed service, which serves the manager, is stopped. `revoir service install` starts it.")
    for name, each in found.archives.items():
        kept = f" It stays open because {each.kept_open}." if each.kept_open else ""
        stopped = f" Recording has stopped: {each.problem}" if each.problem else ""
        click.echo(printable(f"The archive of {name} is open, with {counted(each.sources, 'source')}.{kept}{stopped}"))
    for name in found.locked:
        click.echo(f"The archive of {name} is locked, so nothing is being recorded. `revoir service unlock` opens it.")


@service.command()
@pass_topic(ServiceControl)
def stop(control: ServiceControl) -> None:
    """Store what is waiting, and end the service. A browser or proxy that is recording starts it again."""
    click.echo("The service has stopped." if control.stop_service() else "The service was not running.")


@service.command()
@pass_topic(ServiceControl)
def unlock(control: ServiceControl) -> None:
    """Give the service an encrypted archive's passphrase, which it holds until it is stopped."""
    control.unlock()
    click.echo("The archive is unlocked. `revoir service stop` locks it again.")


@service.command()
@pass_topic(Hosting)
def install(hosting: Hosting) -> None:
    """Start the service now and at every login, so that the manager is always at one address."""
    click.echo(hosting.install_service())
    echo_remark(f"Whenever it runs, the manager is at http://{LOOPBACK}:{DEFAULT_PORT}/. `revoir open` signs you in.")


@service.command()
@pass_topic(Hosting)
def remove(hosting: Hosting) -> None:
    """Stop the installed service, and no longer start it at login. Nothing that is stored is deleted."""
    click.echo("The service no longer starts at login." if hosting.remove_service() else "It was not installed.")


@service.command()
@click.option("--home", type=click.Path(path_type=Path), help="The folder for all data, in place of REVOIR_HOME.")
@click.option("--port", type=_PORT, help="The manager's port, if not the usual one.")
@click.pass_obj
def run(user: User, home: Path | None, port: int | None) -> None:
    """Run the service and the manager until they are stopped. This is what `install` starts at login."""
    from revoir.hosting.installed import run_installed  # Slow to import.

    run_installed(User(home.absolute(), user.name) if home else user, port)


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


def introduce(user: User, *, is_for_extension: bool = False) -> None:
    """Asks only where someone can answer. Otherwise the user stays unintroduced, and the browser shows the same.

    Whoever installs the extension is always told, since that is the consent to record in another browser.
    """
    if (is_introduced := user.settings().introduced) and not is_for_extension:
        return
    for paragraph in introduction(user, is_for_extension=is_for_extension):
        click.echo(textwrap.fill(paragraph, 80, break_long_words=False, break_on_hyphens=False) + "\n", err=True)
    while not is_introduced and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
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


def _show(link: str) -> None:
    if not (has_display() and webbrowser.open(link)):
        click.echo(link)


def _about_serving(user: User, served: Served) -> Iterator[str]:
    password = "password that `revoir token --proxy`" if served.is_over_tls else "token that `revoir token`"
    if served.proxy:
        yield f"The proxy is at {served.proxy}. Its login is {user.name}, with the {password} prints."
    else:
        yield f"{user.folder} is read-only, so there is no proxy and nothing is recorded."
    if served.is_over_tls:
        yield f"That one only records. The token, which also opens the past, is taken at {LOOPBACK} and over TLS."
    if not served.is_own_archive_open:
        yield f"{user.name}'s archive cannot be opened; the link above says why. The other users are served."
