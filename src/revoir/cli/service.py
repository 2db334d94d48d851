"""`revoir service`."""

from pathlib import Path

import click

from revoir.api.service import ServiceControl
from revoir.cli.options import echo_json, json_option, pass_topic
from revoir.home.user import User
from revoir.model.text import counted, printable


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
@click.option("--home", type=click.Path(path_type=Path), help="The folder for all data, in place of REVOIR_HOME.")
@click.option("--port", type=click.IntRange(0, 65535), help="The manager's port, if not the usual one.")
@click.pass_obj
def run(user: User, home: Path | None, port: int | None) -> None:
    """Run the service and the manager until they are stopped. This is what `install` starts at login."""
    from revoir.hosting.serving import run_installed  # Slow to import.

    run_installed(User(home.absolute(), user.name) if home else user, port)
