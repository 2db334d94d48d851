"""Finding an archive's passphrase: in this process's memory, the environment, the system keyring, or by asking."""

import getpass
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from revoir.archive.crypto.keys import Key, opens, salt_of
from revoir.model.errors import PassphraseError, RevoirError
from revoir.system.environment import PASSPHRASE, given_passphrase

_SERVICE = "Revoir"
_ATTEMPTS = 3
_BUSY_MS = 10_000

_unlocked: dict[bytes, Key] = {}
_sought_in_vain: set[bytes] = set()

is_unattended = threading.Event()
"""Set in a process that must ask nobody. It tries the keyring once, since a locked one puts up a dialog each time."""


def find_key(path: Path, busy_ms: int) -> Key | None:
    """None for a plain archive."""
    salt = salt_of(path)
    return key_that_fits(path, salt, lambda key: opens(path, key, busy_ms)) if salt else None


def key_that_fits(path: Path, salt: bytes, fits: Callable[[Key], bool]) -> Key:
    if salt in _unlocked:
        return _unlocked[salt]
    tried = False
    for passphrase in () if salt in _sought_in_vain else _candidates(salt):
        tried = True
        if fits(key := Key(passphrase, salt)):
            hold(key)
            return key
    if is_unattended.is_set():
        _sought_in_vain.add(salt)
        raise PassphraseError(
            "the archive is encrypted, and its passphrase is not in the system keyring. "
            "`revoir encrypt --keyring` puts it there."
        )
    if tried:
        raise PassphraseError(
            f"wrong passphrase for {path} (or the file's first page is damaged, which `revoir verify --repair` mends)."
        )
    raise PassphraseError(
        f"{path} is encrypted, and there is no passphrase for it. Set {PASSPHRASE}, or run this on a terminal. "
        "`revoir encrypt --keyring` keeps the passphrase in the system keyring."
    )


def held_key(salt: bytes) -> Key | None:
    return _unlocked.get(salt)


def hold(key: Key) -> None:
    """Until this process ends."""
    _unlocked[key.salt] = key


def require_passphrase(path: Path, passphrase: str | None) -> None:
    """Holds the key if it fits. A plain archive needs none."""
    if salt := salt_of(path):
        key = Key(passphrase or "", salt)
        if not passphrase or (key != _unlocked.get(salt) and not opens(path, key, _BUSY_MS)):
            raise PassphraseError(f"{path} is encrypted, and the service was not given its passphrase.")
        hold(key)


def can_ask() -> bool:
    """Other threads serve other people, or run while something else has the terminal."""
    on_terminal = any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    return on_terminal and not is_unattended.is_set() and threading.current_thread() is threading.main_thread()


def from_keyring(salt: bytes) -> str | None:
    import keyring  # Slow to import.

    with suppress(keyring.errors.KeyringError):  # There is none, or it stays locked.
        return keyring.get_password(_SERVICE, salt.hex())
    return None


def has_keyring() -> bool:
    import keyring.backends.fail

    return not isinstance(keyring.get_keyring(), keyring.backends.fail.Keyring)


def add_to_keyring(key: Key) -> None:
    """Under the salt, so the entry follows an archive that is moved, and old and new can exist side by side."""
    import keyring

    with suppress(keyring.errors.KeyringError):
        keyring.set_password(_SERVICE, key.salt.hex(), key.passphrase)
    if from_keyring(key.salt) != key.passphrase:
        raise RevoirError("there is no system keyring that takes the passphrase, or it is locked. Nothing was changed.")


def remove_from_keyring(key: Key) -> None:
    import keyring

    if from_keyring(key.salt) is not None:
        try:
            keyring.delete_password(_SERVICE, key.salt.hex())
        except keyring.errors.KeyringError as error:
            raise RevoirError(f"the system keyring did not remove its entry {key.salt.hex()}: {error}") from None


def _candidates(salt: bytes) -> Iterator[str]:
    if given := given_passphrase(PASSPHRASE):
        yield given
    if stored := from_keyring(salt):  # A server has one variable, but may open several people's archives.
        yield stored
    if not given and can_ask():
        for attempt in range(_ATTEMPTS):
            yield getpass.getpass("Wrong passphrase. Try again: " if attempt else "Passphrase: ")
