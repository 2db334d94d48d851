"""`revoir rules`: trying, keeping and checking rules."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from revoir.cli.lazy_group import LazyGroup
from revoir.cli.options import echo_json, json_option, moment_options
from revoir.cli.rules_since import drop_history, manager_origin, since_by_checks, since_by_versions
from revoir.consistency import reports
from revoir.consistency.checking import Outcome, check_rule
from revoir.consistency.containment import parse_tolerance
from revoir.consistency.fixing import fix_rule
from revoir.consistency.grams import N
from revoir.consistency.pages.sources import Pages
from revoir.consistency.rules import Rule, RuleFile, Same, Side, default_file
from revoir.consistency.watching.since import since_json, since_lines
from revoir.consistency.watching.watched import archive_file
from revoir.consistency.wrappers import parse_wrapper
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.moments import Moment
from revoir.model.text import printable

SUBCOMMANDS = {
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


def _rule_arguments(command: Callable[..., None]) -> Callable[..., None]:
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


@contextmanager
def _pages(user: User, moment: Moment, base: Path, *, may_fetch: bool = True) -> Iterator[Pages]:
    is_live = may_fetch and click.get_current_context().params["at"] is None
    with Pages(user, None if is_live else moment, base=base) as pages:
        yield pages
    for warning in pages.warnings:
        click.echo(printable(warning), err=True)


@rules.command("try")
@_rule_arguments
@moment_options
@json_option
@click.pass_obj
def try_rule(user: User, /, moment: Moment, as_json: bool, **parts: Any) -> None:
    """Tell whether every item on DEP is among the items on REF. Exits 1 if not, or if the rule is broken."""
    with _pages(user, moment, Path.cwd()) as pages:
        result = check_rule(Rule("try", **parts), pages)
    if as_json:
        echo_json(reports.result_json(result))
    else:
        click.echo("\n".join(map(printable, [*reports.details(result), f"Result: {result.state}."])))
    sys.exit(0 if result.state is Outcome.HOLDS else 1)


@rules.command()
@_rule_arguments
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
        echo_json([reports.rule_json(rule) | {"archive_only": is_confined} for rule, is_confined in found])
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


@rules.command()
@click.argument("name")
@click.argument("items", nargs=-1, required=True, metavar="ITEM...")
@click.option("--undo", is_flag=True, help="Take these exceptions back.")
@file_option
def accept(rule_file: RuleFile, name: str, items: tuple[str, ...], undo: bool) -> None:
    """Let a rule hold although these items are missing or differ. Give each as `check` prints it."""
    (rule_file.undo_accept if undo else rule_file.accept)(name, *items)


@rules.command()
@click.argument("name")
@click.argument("item")
@click.argument("other", required=False)
@click.option("--undo", is_flag=True, help="Take that back. OTHER may then be left out.")
@file_option
def same(rule_file: RuleFile, name: str, item: str, other: str | None, undo: bool) -> None:
    """Say that ITEM, on the dependent page, and OTHER, on the referenced page, are the same."""
    if undo:
        rule_file.undo_same(name, item, other)
    elif other is None:
        raise BadInputError("give both texts: the item, and what the referenced page has for it.")
    else:
        rule_file.declare_same(name, Same(item, other))


@rules.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--format", "form", type=click.Choice(["text", "json", "junit"], case_sensitive=False), default="text")
@click.option("--json", "form", flag_value="json", help="The same as --format json.")
@click.option("--junit", "form", flag_value="junit", help="The same as --format junit.")
@file_option
@moment_options
@click.pass_obj
def check(user: User, rule_file: RuleFile, names: tuple[str, ...], form: str, moment: Moment) -> None:
    """Check the rules, or the named ones. Exits 1 if one is violated or broken."""
    chosen = chosen_rules(rule_file, names)
    with _pages(user, moment, rule_file.base, may_fetch=not is_archive_only(user, rule_file)) as pages:
        if pages.moment is None:  # Looking at the past changes no file.
            _let_fix_themselves(chosen, pages)
        results = [check_rule(rule, pages) for rule in chosen]
    since = since_by_versions(user, results, moment.until) | since_by_checks(user, rule_file, results)
    origin = manager_origin(user) if since else ""
    if form == "json":
        dated = {name: since_json(each, origin) for name, each in since.items()}
        echo_json([each | {"since": dated.get(str(each["name"]))} for each in reports.as_json(results)])
    elif form == "junit":
        click.echo(reports.as_junit(results).encode())
    else:
        click.echo(reports.as_text(results, {name: since_lines(each, origin) for name, each in since.items()}))
    sys.exit(0 if all(result.state is Outcome.HOLDS for result in results) else 1)


def is_archive_only(user: User, rule_file: RuleFile) -> bool:
    """Not if it is named by --file, which is then checked like any other."""
    return click.get_current_context().params["path"] is None and rule_file.path == archive_file(user).path


def chosen_rules(rule_file: RuleFile, names: tuple[str, ...]) -> list[Rule]:
    if not (chosen := rule_file.named(names)):
        raise BadInputError(_no_rules(rule_file))
    return chosen


def _let_fix_themselves(chosen: list[Rule], pages: Pages) -> None:
    for rule in (rule for rule in chosen if rule.fix):
        fixed = fix_rule(rule, pages)
        added = [f"Added to {rule.referenced.page}: {text}" for text in fixed.added]
        for line in [*added, *fixed.unpublished, *fixed.problems, *fixed.conflicts]:
            click.echo(printable(line), err=True)


def _no_rules(rule_file: RuleFile) -> str:
    return f"{rule_file.path} has no rules. `revoir rules add` adds one, and --file names another file."
