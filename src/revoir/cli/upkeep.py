"""`revoir verify` and `revoir compact`."""

import math
import sys
from collections.abc import Sequence
from contextlib import suppress

import click

from revoir.archive.archive import Archive
from revoir.archive.bodies.compact import compact as compact_bodies
from revoir.archive.check import damaged_copies
from revoir.archive.check.repair import repair as rebuild_derived
from revoir.archive.check.repair import take_salvage_note
from revoir.archive.check.salvage.replacing import salvage
from revoir.archive.check.verify import pages_with_losses
from revoir.archive.check.verify import verify as find_damage
from revoir.archive.db.database import run_to_end
from revoir.archive.fulltext.index import SearchIndex
from revoir.archive.removal.scrub import release_space
from revoir.changes.counts import VersionCounter
from revoir.cli.options import pass_archive
from revoir.home.user import User
from revoir.model.errors import DamageError, FileDamageError
from revoir.model.text import human_size, printable
from revoir.protocol.calls import Job
from revoir.search.indexer import index_queued
from revoir.upkeep.clean_up import CleanUp

_WHAT_TO_DO = (
    "Visiting these pages again, or importing a backup, heals what has the same bytes. "
    "`revoir verify --repair` deals with the rest."
)


@click.command()
@click.option("--deep", is_flag=True, expose_value=False, help="Changes nothing: every check reads every body.")
@click.option(
    "--repair", is_flag=True, help="First salvage a damaged file, mark what is lost, and rebuild all that is derived."
)
@click.pass_obj
def verify(user: User, repair: bool) -> None:
    """Check the archive for damage, reading all of it. Exits 1 if there is any that no repair has dealt with."""
    path = user.archive_path
    if repair:
        _repair(user)
    with Archive.open(path) as archive:
        with suppress(FileDamageError):  # That is reported next.
            _reset_a_damaged_index(archive)
        is_sound = True
        for damage in find_damage(archive):
            is_sound = False
            _list(damage.what, damage.pages)
        if not is_sound:
            click.echo(_WHAT_TO_DO, err=True)
            sys.exit(DamageError.exit_code)
        losses, is_encrypted = pages_with_losses(archive), bool(archive.database.key)
    if losses:
        _list("These lack what damage destroyed, until you visit them or import a backup:", losses)
    for copy in damaged_copies.kept(path):
        click.echo(printable(f"A damaged file is kept at {copy}. Delete it when you no longer need it."))
    if is_encrypted:
        click.echo("All the rest is sound." if losses else "The archive is whole.")
    else:
        click.echo(
            "All the rest is sound, as far as it has checksums." if losses else "Every body and header is whole."
        )
        click.echo(
            "A plain archive has no checksum for titles, notes, tags or times, so a change to one may be missed."
        )


def _reset_a_damaged_index(archive: Archive) -> None:
    if not (index := SearchIndex(archive.database)).is_intact():
        index.reset()
        click.echo("The search index was damaged. It will be rebuilt from the stored pages.", err=True)


def _repair(user: User) -> None:
    path = user.archive_path
    if not (salvaged := salvage(path, may_begin_anew=True)):
        with Archive.open(path) as archive:
            rebuild_derived(archive)
    with Archive.open(path) as archive:
        if summary := take_salvage_note(archive):
            click.echo(summary)
        if salvaged:
            for line in salvaged.losses:
                click.echo(printable(line))
        index_queued(user)
    click.echo("Rebuilt the list, the versions and the search index.")


def _list(heading: str, urls: Sequence[str]) -> None:
    click.echo("\n  ".join(map(printable, (heading, *urls))))


@click.command()
@pass_archive
@click.pass_obj
def compact(user: User, archive: Archive) -> None:
    """Store similar bodies against each other, clean up after purges, and give free space back to the disk."""
    run_to_end(CleanUp(Job(user, archive)).steps())
    VersionCounter(archive, math.inf).compare()
    before = archive.bodies.stored_bytes()
    archive.bodies.sweep()
    compact_bodies(archive)
    is_released = release_space(archive)
    click.echo(f"Bodies took {human_size(before)} and now take {human_size(archive.bodies.stored_bytes())}.")
    if not is_released:
        click.echo("Another program is reading the archive. Some space will go back once it has finished.", err=True)
