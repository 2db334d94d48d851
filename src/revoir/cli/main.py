"""The `revoir` command."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from revoir.api.service import spare_room
from revoir.cli.options import LazyGroup, echo_lines
from revoir.home.user import COMMON, DEFAULT_USER, User
from revoir.model.errors import BadInputError, FileDamageError, RevoirError
from revoir.model.text import printable
from revoir.system.environment import withdraw_passphrases, write_any_text

if TYPE_CHECKING:
    from revoir.api.upkeep.maintenance import Maintenance

COMMANDS = {
    "browse": "hosting:browse",
    "ca": "hosting:ca",
    "cat": "reading:cat",
    "common": "users:common",
    "compact": "upkeep:compact",
    "config": "settings:config",
    "desktop": "hosting:desktop",
    "diff": "changes:diff",
    "encrypt": "upkeep:encrypt",
    "exclude": "settings:exclude",
    "export": "transfer:export",
    "extension": "extension:extension",
    "filters": "annotations:filters",
    "forget": "removal:forget",
    "import": "transfer:import_",
    "list": "finding:list_pages",
    "note": "annotations:note",
    "open": "hosting:open_page",
    "pause": "settings:pause",
    "reindex": "finding:reindex",
    "pin": "annotations:pin",
    "purge": "removal:purge",
    "redact": "removal:redact",
    "render": "reading:render",
    "resume": "settings:resume",
    "rules": "rules:rules",
    "save": "hosting:save",
    "search": "finding:search",
    "serve": "hosting:serve",
    "service": "hosting:service",
    "show": "reading:show",
    "sites": "finding:sites",
    "stats": "history:stats",
    "timeline": "changes:timeline",
    "status": "settings:status",
    "tag": "annotations:tag",
    "thin": "removal:thin",
    "token": "settings:token",
    "trail": "history:trail",
    "users": "users:users",
    "verify": "upkeep:verify",
    "video": "reading:video",
    "wrap": "rules.wrap:wrap",
}
# Running these a second time does no harm, however far they had come.
_REPEATABLE = {
    *("cat", "diff", "list", "search", "show", "sites", "stats", "timeline", "trail", "video"),
    *("compact", "export", "forget", "import", "purge", "redact", "reindex", "thin"),
}
_NOT_FROM_DAMAGE = (RevoirError, OSError, click.ClickException, click.Abort, click.exceptions.Exit)


class _SalvagedError(FileDamageError):
    """The command was cut short, and may simply be run again."""


@click.group(
    cls=LazyGroup, lazy=COMMANDS, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option("--user", "user_name", default=DEFAULT_USER, metavar="NAME", help="Whose archive to use.")
@click.version_option(package_name="revoir")
@click.pass_context
def revoir(context: click.Context, user_name: str) -> None:
    """Record every page you view, and see it again offline. With no command, opens the recording browser."""
    context.obj = user = User.named(user_name)
    if user.name == COMMON and context.invoked_subcommand in (None, "browse", "save", "serve", "token"):
        raise BadInputError("only its members' proxy requests go into the common archive. Run this as one of them.")
    if not user.exists and context.invoked_subcommand != "users":
        from revoir.home.users import required

        required(user)
    elif user.exists and not user.is_read_only:
        context.with_resource(spare_room(user))
    context.with_resource(_salvaging(user, context.invoked_subcommand))
    if context.invoked_subcommand is None:
        from revoir.cli.hosting import browse

        context.invoke(browse)


def main() -> None:
    gc.freeze()  # What is imported lasts, and going through it for garbage would slow every command.
    os.umask(0o077)
    withdraw_passphrases()
    write_any_text()
    run = partial(revoir, prog_name="revoir", windows_expand_args=False)  # It would expand even a quoted * or %.
    try:
        with suppress(_SalvagedError):
            run()  # Unless that is raised, it ends the process.
        run()
    except RevoirError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), RevoirError.exit_code)


def _fail(message: str, exit_code: int) -> None:
    click.echo("revoir: " + "\n".join(map(printable, message.split("\n"))), err=True)
    sys.exit(exit_code)


@contextmanager
def _salvaging(user: User, command: str | None) -> Iterator[None]:
    """A command that meets a damaged file has it salvaged, and then runs again. `verify` only reports."""
    try:
        with _blaming_damage(user):
            yield
    except FileDamageError as error:
        if command == "verify":
            raise
        echo_lines(_maintenance(user).salvage(), err=True)
        message = "the archive's file was damaged. Run the command again."
        raise (_SalvagedError if _may_repeat(command, error) else FileDamageError)(message) from None


def _may_repeat(command: str | None, error: FileDamageError) -> bool:
    if error.is_amid_output or "-" in sys.argv:  # Standard input cannot be read again.
        return False
    frees_an_amount = any(argument.startswith("--free") for argument in sys.argv)
    return error.is_on_opening or (command in _REPEATABLE and not frees_an_amount)


@contextmanager
def _blaming_damage(user: User) -> Iterator[None]:
    """An altered row or schema can make any code fail, in any way."""
    try:
        yield
    except _NOT_FROM_DAMAGE:
        raise
    except Exception:
        _maintenance(user).require_sound()
        raise


def _maintenance(user: User) -> "Maintenance":
    from revoir.api.upkeep.maintenance import Maintenance  # Slow to import, and seldom needed.

    return Maintenance(user)
