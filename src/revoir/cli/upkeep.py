"""`revoir stats` and `revoir verify`."""

import sys
from dataclasses import asdict

import click

from revoir.archive import statistics
from revoir.archive.archive import Archive
from revoir.archive.verify import verify as find_damage
from revoir.cli.options import echo_json, json_option, pass_archive
from revoir.model.errors import DamageError
from revoir.model.text import human_size, printable


@click.command()
@json_option
@pass_archive
def stats(archive: Archive, as_json: bool) -> None:
    """Show how much the archive holds."""
    totals = asdict(statistics.totals(archive))
    if as_json:
        echo_json(totals)
        return
    for name, value in totals.items():
        click.echo(f"{name.replace('_', ' '):18} {human_size(value) if name.endswith('_bytes') else f'{value:,}':>10}")


@click.command()
@click.option("--deep", is_flag=True, help="Also read every body and check it against its hash.")
@pass_archive
def verify(archive: Archive, deep: bool) -> None:
    """Check the archive for damage. Exits 1 if there is any."""
    is_whole = True
    for damage in find_damage(archive, deep=deep):
        is_whole = False
        click.echo(printable(damage.what))
        for url in damage.pages:
            click.echo(f"  {printable(url)}")
    if not is_whole:
        sys.exit(DamageError.exit_code)
    click.echo("The archive is whole.")
