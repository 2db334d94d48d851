"""`revoir rules discover`, `try`, `check`, `fix`, `accept` and `same`."""

import gc
import shlex
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from revoir.api.rules.checks import RuleChecks
from revoir.cli.options import at_options, echo_json, echo_lines, echo_remark, echo_result, json_option, pass_topic
from revoir.cli.rules import file_option, rule_arguments
from revoir.model import limits
from revoir.model.text import counted, printable

if TYPE_CHECKING:
    from revoir.consistency.discovery.proposal import ProposedRule

_SHOWN = 5
_LINE = 160


@click.command()
@click.argument("site")
@click.option("--limit", type=click.IntRange(1, 10_000), default=100, show_default=True, help="Rules to propose.")
@click.option(
    "--max-pages", type=click.IntRange(1), default=limits.CRAWL_PAGES, show_default=True, help="Pages to read."
)
@at_options
@json_option
@pass_topic(RuleChecks)
def discover(checks: RuleChecks, /, as_json: bool, **options: Any) -> None:
    """Propose rules for a folder or a site, best first."""
    gc.set_threshold(100_000)  # Millions of small objects stay alive, and the collector would walk them all.
    candidates = checks.discover_rules(progress=_show_progress, **options)
    if as_json:
        echo_json(candidates)
        return
    if not candidates:
        echo_remark("No two pages share a list or a block of text.")
    for number, candidate in enumerate(candidates, 1):
        click.echo("\n".join(map(printable, _lines(number, candidate))) + "\n")


def _show_progress(done: int, known: int) -> None:
    if done == known or done % 25 == 0:
        click.echo(f"Read {done:,} of {counted(known, 'page')}.", err=True)


def _lines(number: int, candidate: "ProposedRule") -> Iterator[str]:
    dependent, referenced, differs = candidate.dependent, candidate.referenced, set(candidate.differs)
    pages = "" if candidate.pages == [dependent.page] else f" ({counted(len(candidate.pages), 'page')})"
    lacking = [text for text in candidate.missing if text not in differs]
    counts = f"{candidate.matched:,} matched, {len(lacking):,} missing"
    counts += f", {len(candidate.differs):,} different" if candidate.differs else ""
    yield f"{number}. {dependent.page}{pages} in {referenced.page}: {counts}"
    for label, texts in (("such as", candidate.examples[:2]), ("missing", lacking), ("differs", candidate.differs)):
        yield from (f"   {label}  {text if len(text) <= _LINE else text[:_LINE] + '…'}" for text in texts[:_SHOWN])
        if len(texts) > _SHOWN:
            yield f"   {label}  and {len(texts) - _SHOWN:,} more"
    yield "   revoir rules add " + shlex.join([dependent.page, dependent.wrapper, referenced.page, referenced.wrapper])


@click.command("try")
@rule_arguments
@at_options
@json_option
@pass_topic(RuleChecks)
def try_rule(checks: RuleChecks, /, as_json: bool, **options: Any) -> None:
    """Tell whether every item on DEP is among the items on REF. Exits 1 if not, or if the rule is broken."""
    trial = checks.try_rule(**options)
    echo_result(trial.verdict, trial.text.split("\n"), as_json)
    sys.exit(0 if trial.verdict.holds else 1)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "--format", "form", type=click.Choice(["text", "json", "junit"], False), default="text", help="How to report."
)
@click.option("--json", "form", flag_value="json", help="The same as --format json.")
@click.option("--junit", "form", flag_value="junit", help="The same as --format junit.")
@file_option
@at_options
@pass_topic(RuleChecks)
def check(checks: RuleChecks, /, form: str, **options: Any) -> None:
    """Check the rules, or the named ones. Exits 1 if one is violated or broken."""
    report = checks.check_rules(**options)
    if form == "json":
        echo_json(report.rules)
    else:
        click.echo(report.junit.encode() if form == "junit" else report.text)
    sys.exit(0 if report.holds else 1)


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--apply", is_flag=True, help="Write the patch, then check again.")
@file_option
@pass_topic(RuleChecks)
def fix(checks: RuleChecks, /, **options: Any) -> None:
    """Print a patch that adds the rules' missing items to local files. Exits 1 if something cannot be fixed."""
    report = checks.fix_rules(**options)
    for patch in report.patches:
        if sys.stdout.isatty():
            for line in patch.text.splitlines():
                click.secho(printable(line.expandtabs()), fg={"+": "green", "-": "red"}.get(line[:1]))
        else:
            click.echo(patch.data, nl=False)
    echo_lines(report.notes, err=True)
    sys.exit(0 if report.is_complete else 1)


@click.command()
@click.argument("name")
@click.argument("items", nargs=-1, required=True, metavar="ITEM...")
@click.option("--undo", is_flag=True, help="Take these exceptions back.")
@file_option
@pass_topic(RuleChecks)
def accept(checks: RuleChecks, /, **options: Any) -> None:
    """Let a rule hold although these items are missing or differ. Give each as `check` prints it."""
    checks.accept_items(**options)


@click.command()
@click.argument("name")
@click.argument("item")
@click.argument("other", required=False)
@click.option("--undo", is_flag=True, help="Take that back. OTHER may then be left out.")
@file_option
@pass_topic(RuleChecks)
def same(checks: RuleChecks, /, **options: Any) -> None:
    """Say that ITEM, on the dependent page, and OTHER, on the referenced page, are the same."""
    checks.declare_same(**options)
