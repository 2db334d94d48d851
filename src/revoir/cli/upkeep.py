"""`revoir verify` and `revoir compact`."""

import sys

import click

from revoir.archive.archive import Archive
from revoir.archive.check.repair import repair as rebuild_derived
from revoir.archive.check.verify import verify as find_damage
from revoir.archive.compact import compact as compact_bodies
from revoir.archive.scrub import release_space
from revoir.archive.search_index import SearchIndex
from revoir.archive.turns import run_in_turns
from revoir.cli.options import pass_archive
from revoir.home.user import User
from revoir.model.errors import DamageError
from revoir.model.text import human_size, printable
from revoir.record.upkeep import CleanUp
from revoir.search.indexer import catch_up


@click.command()
@click.option("--deep", is_flag=True, expose_value=False, help="Changes nothing: every check reads every body.")
@click.option("--repair", is_flag=True, help="First rebuild all that is derived: the list, versions and search index.")
@pass_archive
def verify(archive: Archive, repair: bool) -> None:
    """Check the archive for damage. Exits 1 if there is any."""
    if repair:
        rebuild_derived(archive)
        catch_up(archive)
        click.echo("Rebuilt the list, the versions and the search index.")
    elif not (index := SearchIndex(archive.database)).is_intact():
        index.reset()
        click.echo("The search index was damaged. It will be rebuilt from the stored pages.", err=True)
    is_whole, can_repair = True, False
    for damage in find_damage(archive):
        is_whole, can_repair = False, can_repair or damage.is_derived
        click.echo(printable(damage.what))
        for url in damage.pages:
            click.echo(f"  {printable(url)}")
    if can_repair and not repair:
        click.echo("`revoir verify --repair` rebuilds the list, the versions and the search index.", err=True)
    if not is_whole:
        sys.exit(DamageError.exit_code)
    click.echo("The archive is whole.")


@click.command()
@pass_archive
@click.pass_obj
def compact(user: User, archive: Archive) -> None:
    """Store similar bodies against each other, clean up after purges, and give free space back to the disk."""
    run_in_turns(CleanUp(user, archive).steps())
    before = archive.bodies.stored_bytes()
    archive.bodies.sweep()
    compact_bodies(archive)
    is_released = release_space(archive)
    click.echo(f"Bodies took {human_size(before)} and now take {human_size(archive.bodies.stored_bytes())}.")
    if not is_released:
        click.echo("Another program is reading the archive. Some space will go back once it has finished.", err=True)
