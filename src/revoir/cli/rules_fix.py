"""`revoir rules fix`: adding missing items to local files."""

import sys
from collections.abc import Iterable

import click

from revoir.cli.rules import chosen_rules, file_option, is_archive_only
from revoir.cli.rules_since import since_by_checks
from revoir.consistency import reports
from revoir.consistency.checking import Outcome, check_rule
from revoir.consistency.fixing import Plan
from revoir.consistency.pages.sources import Pages
from revoir.consistency.rules import RuleFile
from revoir.home.user import User
from revoir.model.errors import BadInputError
from revoir.model.markup.html import html_codec
from revoir.model.text import counted, printable


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--apply", "writes", is_flag=True, help="Write the patch, then check again.")
@file_option
@click.pass_obj
def fix(user: User, rule_file: RuleFile, names: tuple[str, ...], writes: bool) -> None:
    """Print a patch that adds the rules' missing items to local files. Exits 1 if something cannot be fixed."""
    chosen = chosen_rules(rule_file, names)
    if is_archive_only(user, rule_file):
        raise BadInputError(f"{chosen[0].name} reads only the archive, so it has no file to fix.")
    with Pages(user, base=rule_file.base) as pages:
        plan = Plan([check_rule(rule, pages) for rule in chosen], pages)
        _print_patch(plan)
        if writes:
            _tell(f"Added {counted(len(one.added), 'item')} to {one.document.name}." for one in plan.apply())
        elif plan.changes:
            _tell(["Nothing was written. Add --apply to write this."])
        elif not (plan.problems or plan.conflicts or plan.unpublished):
            _tell(["Nothing is missing."])
        again = [check_rule(rule, pages) for rule in chosen] if writes else []
    _tell([*pages.warnings, *plan.problems, *plan.conflicts, *plan.unpublished])
    if again:
        since_by_checks(user, rule_file, again)  # A later fault is dated from this check.
        click.echo(reports.as_text(again), err=True)
    sys.exit(1 if plan.problems or plan.conflicts or any(result.state is not Outcome.HOLDS for result in again) else 0)


def _print_patch(plan: Plan) -> None:
    """A terminal gets text that it can show; anything else gets the file's own bytes."""
    for change in plan.changes:
        if sys.stdout.isatty():
            codec = html_codec(change.original, change.document.content_type)
            for line in change.patch().decode(codec, "replace").splitlines():
                click.secho(printable(line.expandtabs()), fg={"+": "green", "-": "red"}.get(line[:1]))
        else:
            click.echo(change.patch(), nl=False)


def _tell(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(line), err=True)
