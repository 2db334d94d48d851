"""The `revoir` command."""

import os
import sys
from contextlib import suppress
from functools import partial

import click

from revoir.api.service import spare_room
from revoir.cli.lazy_group import LazyGroup
from revoir.cli.salvaging import SalvagedError, salvaging
from revoir.home.user import COMMON, DEFAULT_USER, User
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.text import printable
from revoir.system.environment import withdraw_passphrases, write_any_text

COMMANDS = {
    "browse": "recording:browse",
    "ca": "serving:ca",
    "cat": "reading:cat",
    "common": "users:common",
    "compact": "upkeep:compact",
    "config": "settings:config",
    "desktop": "recording:desktop",
    "diff": "changes:diff",
    "encrypt": "upkeep:encrypt",
    "exclude": "settings:exclude",
    "export": "transfer:export",
    "filters": "annotations:filters",
    "forget": "removal:forget",
    "import": "transfer:import_",
    "list": "finding:list_pages",
    "note": "annotations:note",
    "open": "serving:open_page",
    "pause": "settings:pause",
    "reindex": "finding:reindex",
    "pin": "annotations:pin",
    "purge": "removal:purge",
    "redact": "removal:redact",
    "resume": "settings:resume",
    "rules": "rules:rules",
    "save": "recording:save",
    "search": "finding:search",
    "serve": "serving:serve",
    "service": "serving:service",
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
    "wrap": "rules.wrap:wrap",
}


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
    context.with_resource(salvaging(user, context.invoked_subcommand))
    if context.invoked_subcommand is None:
        from revoir.cli.recording import browse

        context.invoke(browse)


def main() -> None:
    os.umask(0o077)
    withdraw_passphrases()
    write_any_text()
    run = partial(revoir, prog_name="revoir", windows_expand_args=False)  # It would expand even a quoted * or %.
    try:
        with suppress(SalvagedError):
            run()  # Unless that is raised, it ends the process.
        run()
    except RevoirError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), RevoirError.exit_code)


def _fail(message: str, exit_code: int) -> None:
    click.echo("revoir: " + "\n".join(map(printable, message.split("\n"))), err=True)
    sys.exit(exit_code)
