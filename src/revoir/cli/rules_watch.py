"""`revoir rules watch`."""

from dataclasses import asdict
from pathlib import Path

import click

from revoir.cli.rules_history import failed_deliveries
from revoir.cli.rules_since import manager_origin
from revoir.consistency.rules import RuleFile
from revoir.consistency.watching.alerts import KEYRING_SERVICE, Courier, keyring_name
from revoir.consistency.watching.settings import WatchSettings, change_watch_settings, read_watch_settings
from revoir.home.user import User
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.text import printable


@click.command()
@click.argument("files", nargs=-1, type=click.Path(dir_okay=False, resolve_path=True))
@click.option("--stop", is_flag=True, help="Stop watching FILES.")
@click.option("--every", metavar="DURATION", help="How often rules are checked, such as 30m.  [at first: 1h]")
@click.option("--webhook", metavar="URL", help="Post alerts here, as JSON. '' turns it off.")
@click.option("--email", metavar="ADDRESS", help="Send alerts to this address. '' turns it off.")
@click.option("--sender", metavar="ADDRESS", help="Send them from this address.  [default: --email]")
@click.option("--smtp", metavar="URL", help="smtps://HOST[:PORT] for TLS, or smtp://HOST[:PORT] for STARTTLS.")
@click.option("--login", metavar="NAME", help="Your name on the SMTP server.")
@click.option("--password", is_flag=True, help="Ask for the SMTP password, and keep it in the system's keyring.")
@click.option("--test", is_flag=True, help="Send a test alert now.")
@click.pass_obj
def watch(
    user: User, /, files: tuple[str, ...], *, stop: bool, password: bool, test: bool, **given: str | None
) -> None:
    """Have `revoir serve` watch these rule FILES beside your own, and say where alerts go. Prints the settings."""
    known = read_watch_settings(user).files
    for file in files:
        if stop and file not in known:
            raise BadInputError(f"{file} is not among the watched files.")
        if not stop and not (Path(file).is_file() and RuleFile(Path(file)).read()):
            raise BadInputError(f"{file} holds no rules.")
    changes = {name: value.strip() for name, value in given.items() if value is not None}
    if files or changes:
        change_watch_settings(user, watch=files, unwatch=files if stop else (), **changes)
    settings = read_watch_settings(user)
    if password:
        _keep_password(user, settings)
    for name, value in asdict(settings).items():
        click.echo(printable(f"{name}: {(', '.join(value) if name == 'files' else value) or 'none'}"))
    for line in failed_deliveries(user):
        click.echo(printable(line), err=True)
    if test:
        Courier(user, settings, manager_origin(user), is_confined=False).send_test()
        click.echo(f"A test alert was sent by {' and '.join(settings.channels)}.")


def _keep_password(user: User, settings: WatchSettings) -> None:
    import keyring.errors  # Slow to import.

    if not (settings.smtp and settings.login):
        raise BadInputError("--password needs --smtp and --login.")
    password = click.prompt("SMTP password", hide_input=True, err=True)
    try:
        keyring.set_password(KEYRING_SERVICE, keyring_name(user, settings), password)
    except keyring.errors.KeyringError as error:
        raise RevoirError(f"the keyring cannot be used, so set REVOIR_SMTP_PASSWORD instead: {error}") from error
