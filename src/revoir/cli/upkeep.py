"""`revoir verify`, `compact` and `encrypt`."""

import sys
from unicodedata import normalize

import click

from revoir.api.upkeep.maintenance import Maintenance
from revoir.cli.options import echo_lines, echo_remark, pass_topic
from revoir.model.errors import DamageError, PassphraseError
from revoir.model.text import human_size, printable
from revoir.system.environment import NEW_PASSPHRASE, PASSPHRASE, given_passphrase

_NO_RECOVERY = "Without the passphrase nobody can read the archive, you included: there is no way to recover it."
_NO_CHECKSUMS = "A plain archive has no checksum for titles, notes, tags or times, so a change to one may be missed."
_WHAT_TO_DO = (
    "Visiting these pages again, or importing a backup, heals what has the same bytes. "
    "`revoir verify --repair` deals with the rest."
)


@click.command()
@click.option("--deep", is_flag=True, expose_value=False, help="Changes nothing: every check reads every body.")
@click.option(
    "--repair", is_flag=True, help="First salvage a damaged file, mark what is lost, and rebuild all that is derived."
)
@pass_topic(Maintenance)
def verify(library: Maintenance, repair: bool) -> None:
    """Check the archive for damage, reading all of it. Exits 1 if there is any that no repair has dealt with."""
    if repair:
        echo_lines([*library.repair(), "Rebuilt the list, the versions and the search index."])
    found = library.verify()
    for damage in found.damage:
        echo_lines([damage.what, *(f"  {url}" for url in damage.pages)])
    if found.damage:
        echo_remark(_WHAT_TO_DO)
        sys.exit(DamageError.exit_code)
    if losses := found.lacking:
        click.echo("These lack what damage destroyed, until you visit them or import a backup:")
        echo_lines(f"  {url}" for url in losses)
    for copy in found.damaged_files:
        click.echo(printable(f"A damaged file is kept at {copy}. Delete it when you no longer need it."))
    if found.is_encrypted:
        click.echo("All the rest is sound." if losses else "The archive is whole.")
    else:
        sound = "All the rest is sound, as far as it has checksums." if losses else "Every body and header is whole."
        echo_lines([sound, _NO_CHECKSUMS])


@click.command()
@pass_topic(Maintenance)
def compact(library: Maintenance) -> None:
    """Store similar bodies against each other, clean up after purges, and give free space back to the disk."""
    done = library.compact()
    click.echo(f"Bodies took {human_size(done.before_bytes)} and now take {human_size(done.after_bytes)}.")
    if not done.is_released:
        echo_remark("Another program is reading the archive. Some space will go back once it has finished.")


@click.command()
@click.option(
    "--keyring/--no-keyring",
    "in_keyring",
    default=None,
    help="Keep the passphrase in the system keyring, or take it out. On an encrypted archive, this alone is done.",
)
@pass_topic(Maintenance)
def encrypt(library: Maintenance, in_keyring: bool | None) -> None:
    """Encrypt the archive, or change its passphrase.

    Passphrases are asked for, or taken from REVOIR_PASSPHRASE and, for a change, REVOIR_NEW_PASSPHRASE. The recording
    browser's history and cache are cleared, now and whenever it exits.
    """
    if in_keyring is None or not library.is_encrypted or given_passphrase(NEW_PASSPHRASE):
        set_passphrase(library, in_keyring)
    else:
        library.keep_in_keyring(in_keyring)
        echo_remark(f"The passphrase is {'' if in_keyring else 'not '}in the system keyring.")


def set_passphrase(library: Maintenance, in_keyring: bool | None) -> None:
    changing = library.is_encrypted
    done = library.encrypt(lambda: _new_passphrase(changing), keyring=in_keyring)
    for copy in done.deleted:
        echo_remark(f"Deleted {copy}, which a salvage had kept, since the new passphrase does not protect it.")
    echo_remark("The passphrase is changed." if changing else f"The archive is encrypted. {_NO_RECOVERY}")
    if not done.in_keyring:
        echo_remark("To start Revoir without a terminal, as from the desktop, run `revoir encrypt --keyring`.")


def _new_passphrase(changing: bool) -> str:
    if given := given_passphrase(NEW_PASSPHRASE) or (not changing and given_passphrase(PASSPHRASE)):
        return given
    if not any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr)):
        raise PassphraseError(
            f"the archive is encrypted already. To change its passphrase, set {NEW_PASSPHRASE} or use a terminal."
            if changing
            else f"there is no passphrase to encrypt with. Set {PASSPHRASE}, or run this on a terminal."
        )
    echo_remark("The archive is encrypted already. This changes its passphrase." if changing else _NO_RECOVERY)
    while True:
        first: str = click.prompt("New passphrase", hide_input=True, err=True)
        if normalize("NFKC", first) == normalize("NFKC", click.prompt("The same again", hide_input=True, err=True)):
            return first
        echo_remark("The two differ.")
