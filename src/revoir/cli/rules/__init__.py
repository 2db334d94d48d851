"""`revoir rules`, and the options that its commands share. Those in `checking` import the matcher, which is slow."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from revoir.cli.options import LazyGroup
from revoir.model import limits

SUBCOMMANDS = {
    "accept": "rules.checking:accept",
    "add": "rules.keeping:add",
    "check": "rules.checking:check",
    "discover": "rules.checking:discover",
    "fix": "rules.checking:fix",
    "folder": "rules.keeping:folder",
    "list": "rules.keeping:list_rules",
    "remove": "rules.keeping:remove",
    "same": "rules.checking:same",
    "try": "rules.checking:try_rule",
    "watch": "rules.keeping:watch",
}

file_option = click.option(
    "--file", "-f", type=click.Path(dir_okay=False, path_type=Path), help="The rule file.  [default: your own]"
)


@click.group(cls=LazyGroup, lazy=SUBCOMMANDS)
def rules() -> None:
    """Find where a site's pages should agree, and check that they do."""


def rule_arguments(command: Callable[..., None]) -> Callable[..., None]:
    """Passes the command `dependent`, `referenced`, `tolerance`, `n` and `exceptions`."""

    @click.argument("dep")
    @click.argument("dep_wrapper", metavar="WRAPPER")
    @click.argument("ref")
    @click.argument("ref_wrapper", metavar="WRAPPER")
    @click.option("--tolerance", metavar="P", help="Let the N-gram test decide, with this share missing at most.")
    @click.option("--n", "-n", type=click.IntRange(1, limits.GRAM_CHARACTERS), help="Gram length.  [default: 5]")
    @click.option("--except", "exceptions", multiple=True, metavar="ITEM", help="An item that may be missing.")
    @functools.wraps(command)
    def with_sides(*args: Any, dep: str, dep_wrapper: str, ref: str, ref_wrapper: str, **options: Any) -> None:
        if options["n"] is None:
            del options["n"]
        command(*args, dependent=(dep, dep_wrapper), referenced=(ref, ref_wrapper), **options)

    return with_sides
