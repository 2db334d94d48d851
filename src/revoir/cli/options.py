"""What several commands share: lazy loading, options and output."""

import functools
import importlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import click

from revoir.api.base import Topic, json_text
from revoir.home.user import User
from revoir.model.errors import BadInputError, FileDamageError
from revoir.model.moments import Clock
from revoir.model.query.filters import EVERYTHING, joined, parse_filter
from revoir.model.text import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
clock_option = click.option(
    "--clock",
    type=click.Choice([clock.value for clock in Clock]),
    default="seen",
    show_default=True,
    help="Go by when a page was seen, or by when it says that it was published.",
)


class LazyGroup(click.Group):
    """Imports a command only when it runs, to keep start-up quick. `lazy` gives its place here, as `module:name`."""

    def __init__(self, *, lazy: Mapping[str, str], **options: Any) -> None:
        super().__init__(**options)
        self._lazy = lazy

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, *self._lazy])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._lazy:
            return super().get_command(ctx, cmd_name)
        module, _, name = self._lazy[cmd_name].partition(":")
        command: click.Command = getattr(importlib.import_module(f"revoir.cli.{module}"), name)
        return command


def during_option(text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """It narrows what is deleted or exported, so a second one must not replace the first unsaid."""
    return click.option("--during", metavar="RANGE", multiple=True, callback=_given_once, help=text)


def at_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --at and --clock."""
    at = click.option("--at", metavar="MOMENT", help="As of this moment: 2026-11-02 14:05, 20261102, yesterday…")
    return at(clock_option(command))


def where_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --where and --filter, and passes the command one expression as `where`: None only if neither was given."""

    @click.option("--where", "texts", multiple=True, metavar="EXPR", help="Such as 'url contains 2003 and visits > 1'.")
    @click.option("--filter", "names", multiple=True, metavar="NAME", help="A saved filter; see `revoir filters`.")
    @functools.wraps(command)
    def with_where(*args: Any, texts: tuple[str, ...], names: tuple[str, ...], **options: Any) -> None:
        if names:
            from revoir.api.pages.annotating import Annotating

            with Annotating(click.get_current_context().obj) as saved:
                texts += tuple(map(saved.filter, names))
        parts = list(map(parse_filter, texts))
        if EVERYTHING in parts:  # An unset shell variable must not select every page.
            raise BadInputError("--where is empty. Write it like 'url contains 2003'.")
        command(*args, where=str(joined("and", parts)) if texts[1:] else next(iter(texts), None), **options)

    return with_where


def pass_topic(topic: type[Topic]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Passes that part of the user's library as the first argument."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @click.pass_obj
        @functools.wraps(command)
        def with_topic(user: User, /, *args: Any, **options: Any) -> None:
            with topic(user, echo_remark) as opened:
                command(opened, *args, **options)

        return with_topic

    return decorate


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise BadInputError("nothing was changed or deleted: there is no terminal to ask on. Add --yes.")
    click.confirm(question, abort=True, err=True)


def echo_remark(text: str) -> None:
    click.echo(printable(text), err=True)


def echo_json(value: object) -> None:
    # Escaped to ASCII, so that no page's text can drive the terminal.
    click.echo(json_text(value, indent=2))


def echo_lines(lines: Iterable[str], *, err: bool = False) -> None:
    """Safe for a terminal."""
    click.echo("".join(f"{printable(line)}\n" for line in lines), nl=False, err=err)


def echo_result(result: object, lines: Iterable[str], as_json: bool) -> None:
    if as_json:
        echo_json(result)
    else:
        echo_lines(lines)


@contextmanager
def amid_output() -> Iterator[None]:
    """For reading on after a part has been printed. A second run would print that part twice."""
    try:
        yield
    except FileDamageError as error:
        error.is_amid_output = True
        raise


def _given_once(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(values) > 1:
        raise BadInputError(f"{option.opts[0]} is given more than once. Give one range, such as 'monday to friday'.")
    return values[0] if values else None
