"""A command that meets a damaged file has it salvaged, and then runs again."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from revoir.home.user import User
from revoir.model.errors import FileDamageError, RevoirError
from revoir.model.text import printable

if TYPE_CHECKING:
    from revoir.api.upkeep.maintenance import Maintenance

# Running these a second time does no harm, however far they had come.
_REPEATABLE = {
    *("cat", "diff", "list", "search", "show", "sites", "stats", "timeline", "trail"),
    *("compact", "export", "forget", "import", "purge", "redact", "reindex", "thin"),
}
_NOT_FROM_DAMAGE = (RevoirError, OSError, click.ClickException, click.Abort, click.exceptions.Exit)


class SalvagedError(FileDamageError):
    """The command was cut short, and may simply be run again."""


@contextmanager
def salvaging(user: User, command: str | None) -> Iterator[None]:
    """`verify` only reports."""
    try:
        with _blaming_damage(user):
            yield
    except FileDamageError as error:
        if command == "verify":
            raise
        for line in _maintenance(user).salvage():
            click.echo(printable(line), err=True)
        message = "the archive's file was damaged. Run the command again."
        raise (SalvagedError if _may_repeat(command, error) else FileDamageError)(message) from None


@contextmanager
def amid_output() -> Iterator[None]:
    """For reading on after a part has been printed. A second run would print that part twice."""
    try:
        yield
    except FileDamageError as error:
        error.is_amid_output = True
        raise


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
