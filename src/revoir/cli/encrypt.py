"""`revoir encrypt`."""

import click

from revoir.archive.archive import Archive
from revoir.archive.check import damaged_copies
from revoir.archive.crypto import passphrase
from revoir.archive.crypto.encryption import rewrite, sole_use
from revoir.archive.crypto.keys import Key, normalised
from revoir.home.plain_traces import clear_plain_traces
from revoir.home.user import User
from revoir.model.errors import PassphraseError
from revoir.system.environment import NEW_PASSPHRASE, PASSPHRASE, given_passphrase
from revoir.upkeep.common_archive import require_consent_to_encrypt

_NO_RECOVERY = "Without the passphrase nobody can read the archive, you included: there is no way to recover it."


@click.command()
@click.option(
    "--keyring/--no-keyring",
    "in_keyring",
    default=None,
    help="Keep the passphrase in the system keyring, or take it out. On an encrypted archive, this alone is done.",
)
@click.pass_obj
def encrypt(user: User, in_keyring: bool | None) -> None:
    """Encrypt the archive, or change its passphrase.

    Passphrases are asked for, or taken from REVOIR_PASSPHRASE and, for a change, REVOIR_NEW_PASSPHRASE. The recording
    browser's history and cache are cleared, now and whenever it exits.
    """
    with Archive.open(user.archive_path) as archive:
        old = archive.database.key
    if old is None or in_keyring is None or given_passphrase(NEW_PASSPHRASE):
        set_passphrase(user, old, in_keyring)
    elif in_keyring:
        passphrase.add_to_keyring(old)
        _say("The passphrase is in the system keyring.")
    else:
        passphrase.remove_from_keyring(old)
        _say("The passphrase is not in the system keyring.")


def set_passphrase(user: User, old: Key | None, in_keyring: bool | None) -> None:
    """`in_keyring` None: as it was."""
    if old is None:
        require_consent_to_encrypt(user)
    with sole_use(user.archive_path):  # Refuse before anything is typed.
        pass
    new = Key.new(_new_passphrase(changing=old is not None))
    if in_keyring is None:
        in_keyring = old is not None and passphrase.from_keyring(old.salt) is not None
    with sole_use(user.archive_path):
        # Both come before the commit, so that no interruption leaves an encrypted archive without them.
        if in_keyring:
            passphrase.add_to_keyring(new)
        clear_plain_traces(user)
        _say("Encrypting…")
        copies = damaged_copies.kept(user.archive_path)
        rewrite(user.archive_path, old, new)
    for copy in copies:
        _say(f"Deleted {copy}, which a salvage had kept, since the new passphrase does not protect it.")
    _say("The passphrase is changed." if old else f"The archive is encrypted. {_NO_RECOVERY}")
    if old:
        passphrase.remove_from_keyring(old)
    if not in_keyring:
        _say("To start Revoir without a terminal, as from the desktop, run `revoir encrypt --keyring`.")


def _new_passphrase(changing: bool) -> str:
    if given := given_passphrase(NEW_PASSPHRASE) or (not changing and given_passphrase(PASSPHRASE)):
        return given
    if not passphrase.can_ask():
        raise PassphraseError(
            f"the archive is encrypted already. To change its passphrase, set {NEW_PASSPHRASE} or use a terminal."
            if changing
            else f"there is no passphrase to encrypt with. Set {PASSPHRASE}, or run this on a terminal."
        )
    _say("The archive is encrypted already. This changes its passphrase." if changing else _NO_RECOVERY)
    while True:
        first: str = click.prompt("New passphrase", hide_input=True, err=True)
        if normalised(first) == normalised(click.prompt("The same again", hide_input=True, err=True)):
            return first
        _say("The two differ.")


def _say(message: str) -> None:
    click.echo(message, err=True)
