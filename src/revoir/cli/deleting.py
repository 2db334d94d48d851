"""What the commands that delete share: their options, their previews and their question."""

import sys

import click

from revoir.archive.removal.purge import Plan
from revoir.model.errors import BadInputError
from revoir.model.moments import local_time
from revoir.model.text import human_size, printable
from revoir.record.intake.deleting_settings import Preview


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise BadInputError("nothing was changed or deleted: there is no terminal to ask on. Add --yes.")
    click.confirm(question, abort=True, err=True)


def show_plan(plan: Plan) -> None:
    if plan.steps:
        click.echo(f"{'Frees':>9} {'In all':>9} {'Size':>9} {'Visits':>6}  {'Last visit':16}  URL")
    total = 0
    for step in plan.steps:
        each, total = step.candidate, total + step.room
        sizes = " ".join(f"{human_size(size):>9}" for size in (step.room, total, each.physical_size))
        url = printable(each.url) + ("" if each.is_page else " (no visit)")
        click.echo(f"{sizes} {each.visits:>6}  {local_time(each.last_visit)[:16]}  {url}")


def show_preview(preview: Preview) -> None:
    click.echo(printable(preview.summary))
    for each in preview.surpluses:
        click.echo(f"{len(each.visit_ids):>6} to delete {each.kept:>6} to keep  {printable(each.url)}")
    if preview.purge:
        show_plan(preview.purge)
