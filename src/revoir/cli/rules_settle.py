"""`revoir rules accept` and `revoir rules same`."""

from collections.abc import Callable
from dataclasses import replace

import click

from revoir.cli.rules import file_option, is_archive_only
from revoir.consistency.checking import Result, check_rule
from revoir.consistency.mistyped import mistyped_exceptions, mistyped_pair
from revoir.consistency.pages.sources import Pages, is_url
from revoir.consistency.rules import Rule, RuleFile, Same
from revoir.home.user import User
from revoir.model.errors import BadInputError
from revoir.model.moments import LATEST
from revoir.model.text import printable


@click.command()
@click.argument("name")
@click.argument("items", nargs=-1, required=True, metavar="ITEM...")
@click.option("--undo", is_flag=True, help="Take these exceptions back.")
@file_option
@click.pass_obj
def accept(user: User, rule_file: RuleFile, name: str, items: tuple[str, ...], undo: bool) -> None:
    """Let a rule hold although these items are missing or differ. Give each as `check` prints it."""
    if undo:
        rule_file.undo_accept(name, *items)
        return
    rule_file.accept(name, *items)
    [rule] = rule_file.named([name])
    if mistakes := _mistakes(user, rule_file, rule, lambda result: mistyped_exceptions(result, items)):
        for line in (*mistakes, "Each exception is kept all the same. `--undo` takes one back."):
            click.echo(printable(line), err=True)


@click.command()
@click.argument("name")
@click.argument("item")
@click.argument("other", required=False)
@click.option("--undo", is_flag=True, help="Take that back. OTHER may then be left out.")
@file_option
@click.pass_obj
def same(user: User, rule_file: RuleFile, name: str, item: str, other: str | None, undo: bool) -> None:
    """Say that ITEM, on the dependent page, and OTHER, on the referenced page, are the same."""
    if undo:
        rule_file.undo_same(name, item, other)
        return
    if other is None:
        raise BadInputError("give both texts: the item, and what the referenced page has for it.")
    [rule], pair = rule_file.named([name]), Same(item, other)
    if mistakes := _mistakes(user, rule_file, replace(rule, same=(pair,)), lambda result: mistyped_pair(result, pair)):
        raise BadInputError(" ".join(mistakes))
    rule_file.declare_same(name, pair)


def _mistakes(user: User, rule_file: RuleFile, rule: Rule, find: Callable[[Result], list[str]]) -> list[str]:
    """By the pages as last stored, and failing that as they are now. An unreadable page may have any text."""
    is_on_web = is_url(rule.dependent.page) or is_url(rule.referenced.page)
    mistakes = []
    for moment in (LATEST, None) if is_on_web and not is_archive_only(user, rule_file) else (LATEST,):
        with Pages(user, moment, base=rule_file.base) as pages:
            result = check_rule(rule, pages)
        if not (found := find(result)):
            return []
        if not result.problems:
            mistakes = found
    if not mistakes:
        click.echo(printable(f"The text could not be compared with the pages: {result.problems[0]}"), err=True)
    return mistakes
