"""Encrypting a file's parts. Each is one Cobblestone-256 message, bound to its name so that none can be swapped."""

from collections.abc import Callable, Iterable, Iterator

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag

from revoir.archive.crypto.keys import Key
from revoir.formats.exchange_file.records import MANIFEST, Encryption
from revoir.model.errors import BadInputError
from revoir.system.environment import FILE_PASSPHRASE


def new_key(passphrase: str) -> tuple[bytes, Encryption]:
    key = Key.new(passphrase)
    return key.derived, Encryption(key.salt, b"".join(sealed([], key.derived, MANIFEST)))


def find_key(encryption: Encryption, own: str | None, ask: Callable[[], str | None]) -> bytes:
    """`own` is the importing archive's passphrase, which is often the same."""
    if own and (key := _key_if_right(encryption, own)):
        return key
    given = ask()
    if given and (key := _key_if_right(encryption, given)):
        return key
    problem = "wrong passphrase for this encrypted file" if given else "it is encrypted, and needs a passphrase"
    raise BadInputError(f"{problem}. Give that of the archive it came from, when asked or in {FILE_PASSPHRASE}.")


def _key_if_right(encryption: Encryption, passphrase: str) -> bytes | None:
    key = Key(passphrase, encryption.salt).derived
    try:
        list(unsealed([encryption.check], key, MANIFEST))
    except InvalidTag:
        return None
    return key


def sealed(pieces: Iterable[bytes], key: bytes, name: str) -> Iterator[bytes]:
    encryptor = Cobblestone256Encryptor(key, name.encode())
    yield from map(encryptor.update, pieces)
    yield encryptor.finalize()


def unsealed(pieces: Iterable[bytes], key: bytes, name: str) -> Iterator[bytes]:
    """Raises InvalidTag."""
    decryptor = Cobblestone256Decryptor(key, name.encode())
    yield from map(decryptor.update, pieces)
    yield decryptor.finalize()
