"""`revoir service`."""

import click

from revoir.archive.crypto.encryption import is_encrypted
from revoir.cli.options import echo_json, json_option
from revoir.home.user import User
from revoir.model.errors import BadInputError
from revoir.model.moments import human_time, rfc3339
from revoir.model.text import counted, printable
from revoir.protocol.control import keep_unlocked, service_status, stop_service


@click.group()
def service() -> None:
    """The process that writes the archives and does the background work. It starts and ends by itself."""


@service.command()
@json_option
@click.pass_obj
def status(user: User, as_json: bool) -> None:
    """Show whether the service is running, and what for."""
    found = service_status(user.home)
    if as_json:
        users = found.users.items() if found else ()
        echo_json(
            {
                "running": found is not None,
                "pid": found and found.pid,
                "since": found and rfc3339(found.started),
                "archives": {
                    name: {"sources": each.sources, "problem": each.problem, "kept_open": each.kept_open_for}
                    for name, each in users
                },
            }
        )
    elif found:
        click.echo(f"The service has been running since {human_time(found.started)}, as process {found.pid}.")
        for name, each in found.users.items():
            kept = f" It stays open because {each.kept_open_for}." if each.kept_open_for else ""
            stopped = f" Recording has stopped: {each.problem}" if each.problem else ""
            click.echo(printable(f"{name}'s archive is open, with {counted(each.sources, 'source')}.{kept}{stopped}"))
    else:
        click.echo("The service is not running. It starts when something needs it.")


@service.command()
@click.pass_obj
def stop(user: User) -> None:
    """Store what is waiting, and end the service. A browser or proxy that is recording starts it again."""
    click.echo("The service has stopped." if stop_service(user.home) else "The service was not running.")


@service.command()
@click.pass_obj
def unlock(user: User) -> None:
    """Give the service an encrypted archive's passphrase, which it holds until it is stopped."""
    if not is_encrypted(user.archive_path):
        raise BadInputError("the archive is not encrypted, so there is nothing to unlock.")
    keep_unlocked(user)
    click.echo("The archive is unlocked. `revoir service stop` locks it again.")
