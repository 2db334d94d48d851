"""`revoir rules try` and `revoir rules check`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from revoir.cli.options import echo_json, json_option, moment_options
from revoir.cli.rules import chosen_rules, file_option, is_archive_only, rule_arguments
from revoir.cli.rules_since import manager_origin, since_by_checks, since_by_versions
from revoir.consistency import reports
from revoir.consistency.checking import Outcome, check_rule
from revoir.consistency.fixing import fix_rule
from revoir.consistency.pages.sources import Pages
from revoir.consistency.rules import Rule, RuleFile
from revoir.consistency.watching.since import since_json, since_lines
from revoir.home.user import User
from revoir.model.moments import Moment
from revoir.model.text import printable


@contextmanager
def _pages(user: User, moment: Moment, base: Path, *, may_fetch: bool = True) -> Iterator[Pages]:
    is_live = may_fetch and click.get_current_context().params["at"] is None
    with Pages(user, None if is_live else moment, base=base) as pages:
        yield pages
    for warning in pages.warnings:
        click.echo(printable(warning), err=True)


@click.command("try")
@rule_arguments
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


@click.command()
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


def _let_fix_themselves(chosen: list[Rule], pages: Pages) -> None:
    for rule in (rule for rule in chosen if rule.fix):
        fixed = fix_rule(rule, pages)
        added = [f"Added to {rule.referenced.page}: {text}" for text in fixed.added]
        for line in [*added, *fixed.unpublished, *fixed.problems, *fixed.conflicts]:
            click.echo(printable(line), err=True)
