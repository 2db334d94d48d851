"""`revoir serve`, `ca`, `open` and `service`."""

import gc
import threading
import webbrowser
from pathlib import Path
from typing import Any

import click

from revoir.api.service import ServiceControl
from revoir.cli.options import at_options, echo_json, echo_remark, json_option, pass_topic
from revoir.home.managers import DEFAULT_PORT, DEFAULT_PROXY_PORT, LOOPBACK
from revoir.home.user import User
from revoir.hosting.hosts import Hosting
from revoir.model.errors import BadInputError
from revoir.model.text import counted, printable
from revoir.system.environment import has_display
from revoir.system.stopping import until_stopped, wait_until_stopped

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 picks a free port."
)
@click.option(
    "--proxy-port",
    type=click.IntRange(0, 65535),
    help=f"0 picks a free port.  [default: {DEFAULT_PROXY_PORT}, or 0 with --port 0]",
)
@click.option(
    "--common-port", type=click.IntRange(0, 65535), default=0, help="For the common archive.  [default: a free port]"
)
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
        password = "password that `revoir token --proxy`" if served.is_over_tls else "token that `revoir token`"
        if served.proxy:
            echo_remark(
                f"The proxy is at {served.proxy}. Its login is {hosting.user.name}, with the {password} prints."
            )
        else:
            echo_remark(f"{hosting.user.folder} is read-only, so there is no proxy and nothing is recorded.")
        if served.is_over_tls:
            echo_remark(
                f"That one only records. The token, which also opens the past, is taken at {LOOPBACK} and over TLS."
            )
        if not served.is_own_archive_open:
            echo_remark(
                f"{hosting.user.name}'s archive cannot be opened; the link above says why. The other users are served."
            )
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


def _show(link: str) -> None:
    if not (has_display() and webbrowser.open(link)):
        click.echo(link)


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
@click.option("--port", type=click.IntRange(0, 65535), help="The manager's port, if not the usual one.")
@click.pass_obj
def run(user: User, home: Path | None, port: int | None) -> None:
    """Run the service and the manager until they are stopped. This is what `install` starts at login."""
    from revoir.hosting.installed import run_installed  # Slow to import.

    run_installed(User(home.absolute(), user.name) if home else user, port)
