"""`revoir rules`: keeping rules, and what its other commands share."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from revoir.cli.lazy_group import LazyGroup
from revoir.cli.options import echo_json, json_option
from revoir.cli.rules_history import drop_history
from revoir.consistency.containment import parse_tolerance
from revoir.consistency.grams import N
from revoir.consistency.rules import Rule, RuleFile, Side, default_file, rule_json
from revoir.consistency.watching.watched import archive_file
from revoir.consistency.wrappers import parse_wrapper
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.text import printable

# These need the matcher, which is slow to import.
SUBCOMMANDS = {
    "try": "rules_check:try_rule",
    "check": "rules_check:check",
    "accept": "rules_settle:accept",
    "same": "rules_settle:same",
    "fix": "rules_fix:fix",
    "watch": "rules_watch:watch",
    "discover": "rules_discover:discover",
}


@click.group(cls=LazyGroup, lazy=SUBCOMMANDS)
def rules() -> None:
    """Find where a site's pages should agree, and check that they do."""


def file_option(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --file, and passes the command one `rule_file`."""

    @click.option("--file", "-f", "path", type=click.Path(dir_okay=False, path_type=Path), help="Default: your own.")
    @functools.wraps(command)
    def with_file(*args: Any, path: Path | None, **options: Any) -> None:
        context = click.get_current_context()
        if path is not None and not path.exists() and context.info_name not in ("add", "folder"):
            raise BadInputError(f"there is no file {path}.")
        names = options.get("names") or ([options["name"]] if context.info_name != "add" and "name" in options else [])
        command(*args, rule_file=_own_file(context.obj, names) if path is None else RuleFile(path), **options)

    return with_file


def _own_file(user: User, names: Sequence[str]) -> RuleFile:
    """The one that has these rules."""
    for file in (default_file(user), archive_file(user)) if names else ():
        if {rule.name for rule in file.read()}.issuperset(names):
            return file
    return default_file(user)


def rule_arguments(command: Callable[..., None]) -> Callable[..., None]:
    """Passes the command `dependent`, `referenced`, `tolerance`, `n` and `exceptions`."""

    @click.argument("dep")
    @click.argument("dep_wrapper", metavar="WRAPPER")
    @click.argument("ref")
    @click.argument("ref_wrapper", metavar="WRAPPER")
    @click.option("--tolerance", metavar="P", help="Let the N-gram test decide, with this share missing at most.")
    @click.option("--n", "-n", type=click.IntRange(1, limits.GRAM_CHARACTERS), default=N, help=f"Gram length ({N}).")
    @click.option("--except", "exceptions", multiple=True, metavar="ITEM", help="An item that may be missing.")
    @functools.wraps(command)
    def with_sides(*args: Any, dep: str, dep_wrapper: str, ref: str, ref_wrapper: str, **options: Any) -> None:
        parse_wrapper(dep_wrapper)
        parse_wrapper(ref_wrapper)
        if not (dep.strip() and ref.strip()):
            raise BadInputError("a page is empty. Give a URL, a file or a pattern.")
        if options["tolerance"] is not None:
            options["tolerance"] = parse_tolerance(options["tolerance"])
        command(*args, dependent=Side(dep, dep_wrapper), referenced=Side(ref, ref_wrapper), **options)

    return with_sides


@rules.command()
@rule_arguments
@click.option("--name", help="Default: made from the pages' names.")
@click.option("--fix", is_flag=True, help="Let the rule add missing items to the referenced file by itself.")
@click.option("--every", metavar="DURATION", help="How often `revoir serve` checks it, such as 6h.")
@file_option
@click.pass_obj
def add(
    user: User, /, rule_file: RuleFile, dependent: Side, referenced: Side, name: str | None, **options: Any
) -> None:
    """Keep a rule: every item on DEP is among the items on REF. Quote a pattern such as 'people/*.html'."""
    dependent, referenced = (Side(rule_file.located(side.page), side.wrapper) for side in (dependent, referenced))
    name = (name or "").strip() or rule_file.free_name(dependent, referenced)
    rule_file.add(Rule(name, dependent, referenced, **options))
    drop_history(user, rule_file, name)
    click.echo(printable(f"Added {name} to {rule_file.path}."))


@rules.command()
@click.argument("url", required=False)
@click.argument("source", required=False, metavar="[FOLDER]")
@click.option("--remove", "removes", is_flag=True, help="Take back what was said of URL.")
@file_option
def folder(rule_file: RuleFile, url: str | None, source: str | None, removes: bool) -> None:
    """Say that the site at URL is published from FOLDER, so that its rules can be fixed. Lists the folders."""
    if url is not None or removes:
        if url is None or removes == (source is not None):
            raise BadInputError("give a site's URL, and either its folder or --remove.")
        rule_file.set_folder(url, source)
    for site in rule_file.folders():
        click.echo(printable(f"{site.url}  {site.path}"))


@rules.command("list")
@file_option
@json_option
@click.pass_obj
def list_rules(user: User, rule_file: RuleFile, as_json: bool) -> None:
    """List the rules. Without --file, also those that read only the archive."""
    archive_only = archive_file(user)
    files = [rule_file, archive_only] if rule_file.path == default_file(user).path else [rule_file]
    found = [(rule, file.path == archive_only.path) for file in files for rule in file.read()]
    if as_json:
        echo_json([rule_json(rule) | {"archive_only": is_confined} for rule, is_confined in found])
        return
    if not found:
        click.echo(printable(_no_rules(rule_file)), err=True)
    for rule, is_confined in found:
        lines = [rule.name + (" (only from the archive)" if is_confined else " (fixes itself)" * rule.fix)]
        lines.append(f"  each of  {rule.dependent.page}  {rule.dependent.wrapper}")
        lines.append(f"  is in    {rule.referenced.page}  {rule.referenced.wrapper}")
        lines += [f"  except   {text}" for text in rule.exceptions]
        for pair in rule.same:
            lines += [f"  same     {pair.dependent}", f"    as     {pair.referenced}"]
        click.echo("\n".join(map(printable, lines)))


@rules.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option("--yes", is_flag=True, help="Do not ask.")
@file_option
@click.pass_obj
def remove(user: User, rule_file: RuleFile, names: tuple[str, ...], yes: bool) -> None:
    """Remove rules. Asks first."""
    listed = printable(", ".join(rule.name for rule in rule_file.named(names)))
    if not yes:
        click.confirm(f"Remove {listed}?", abort=True, err=True)
    rule_file.remove(*names)
    drop_history(user, rule_file, *names)
    click.echo(f"Removed {listed}.")


def is_archive_only(user: User, rule_file: RuleFile) -> bool:
    """Not if it is named by --file, which is then checked like any other."""
    return click.get_current_context().params["path"] is None and rule_file.path == archive_file(user).path


def chosen_rules(rule_file: RuleFile, names: tuple[str, ...]) -> list[Rule]:
    if not (chosen := rule_file.named(names)):
        raise BadInputError(_no_rules(rule_file))
    return chosen


def _no_rules(rule_file: RuleFile) -> str:
    return f"{rule_file.path} has no rules. `revoir rules add` adds one, and --file names another file."
