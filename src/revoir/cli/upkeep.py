"""`revoir verify`."""

import sys

import click

from revoir.archive.archive import Archive
from revoir.archive.search_index import SearchIndex
from revoir.archive.verify import verify as find_damage
from revoir.cli.options import pass_archive
from revoir.model.errors import DamageError
from revoir.model.text import printable


@click.command()
@click.option("--deep", is_flag=True, help="Also read every body and check it against its hash.")
@pass_archive
def verify(archive: Archive, deep: bool) -> None:
    """Check the archive for damage. Exits 1 if there is any."""
    is_whole = True
    if not (index := SearchIndex(archive.database)).is_intact():
        index.reset()
        click.echo("The search index was damaged. It will be rebuilt from the stored pages.", err=True)
    for damage in find_damage(archive, deep=deep):
        is_whole = False
        click.echo(printable(damage.what))
        for url in damage.pages:
            click.echo(f"  {printable(url)}")
    if not is_whole:
        sys.exit(DamageError.exit_code)
    click.echo("The archive is whole.")
