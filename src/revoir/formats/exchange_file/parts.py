"""An exchange file, opened: its records in order, and each body where a record says it is.

An encrypted part is one Cobblestone-256 message, bound to its name so that none can be swapped.
"""

import hashlib
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from importlib import import_module
from itertools import count
from types import ModuleType
from typing import IO, cast

import msgspec
import zstandard
from cryptography.exceptions import InvalidTag

from revoir.archive.crypto.keys import Key
from revoir.formats.exchange_file import records
from revoir.formats.exchange_file.records import MANIFEST, PART_BYTES, BodyAt, Encryption, Record
from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError, RevoirError
from revoir.model.http.body import CHUNK_BYTES, LazyBody
from revoir.model.text import human_size
from revoir.system.environment import FILE_PASSPHRASE

_READ_BYTES = 64 * limits.KIB
_PARTS_HELD = 16
_WINDOW_BYTES = 8 * limits.MIB
_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


def damaged(cause: str) -> BadInputError:
    return BadInputError(f"the exchange file is damaged: {cause}.")


class Parts:
    def __init__(self, zip_file: zipfile.ZipFile, own_passphrase: str | None, ask: Callable[[], str | None]) -> None:
        self._zip = zip_file
        self._key: bytes | None = None
        self._small_part = lru_cache(maxsize=_PARTS_HELD)(partial(self._whole, limit=PART_BYTES))
        if encryption := self._manifest().encryption:
            self._key = find_key(encryption, own_passphrase, ask)

    def _manifest(self) -> records.Manifest:
        with self._member(records.MANIFEST) as member:
            data = member.read(_READ_BYTES)
            if (version := msgspec.json.decode(data, type=records.Versioned).version) > records.VERSION:
                raise BadInputError(
                    f"it has format version {version}, which is newer than this Revoir reads ({records.VERSION}). "
                    "Upgrade Revoir to import it."
                )
            return msgspec.json.decode(data, type=records.Manifest)

    def records(self, spend: Callable[[int], None] = lambda size: None) -> Iterator[Record]:
        """`spend` is told the size of each part."""
        for name in map(records.records_part, count()):
            data = self._whole(name, limits.EXCHANGE_RECORDS_BYTES)
            spend(len(data))
            with _explained(name):
                found = _decoder.decode_lines(data)
            for record in found:
                if isinstance(record, records.EndRecord):
                    return
                yield record

    def lazy(self, body: BodyAt) -> LazyBody:
        """A small one is read at once, so that damage is met at its record."""
        stream = partial(self.chunks, body) if body.size > CHUNK_BYTES else partial(iter, list(self.chunks(body)))
        return LazyBody(body.size, bytes.fromhex(body.sha256), stream)

    def chunks(self, body: BodyAt) -> Iterator[bytes]:
        """As `Body.chunks` cuts them. Raises at the end unless they have the body's hash and size."""
        name, digest, size = records.bodies_part(body.part), hashlib.sha256(), 0
        if body.size > PART_BYTES:
            chunks = self._expanded(name, CHUNK_BYTES)
        else:
            chunks = iter([self._small_part(name)[body.offset : body.offset + body.size]])
        for chunk in chunks:
            digest.update(chunk)
            if (size := size + len(chunk)) > body.size:
                break
            yield chunk
        if (size, digest.hexdigest()) != (body.size, body.sha256):
            raise damaged(f"a body in {name} does not match its hash")

    def _whole(self, name: str, limit: int) -> bytes:
        data = bytearray()
        for piece in self._expanded(name, PART_BYTES):
            data += piece
            if len(data) > limit:
                raise LimitError(f"its part {name} expands past the limit of {limit // limits.MIB} MiB.")
        return bytes(data)

    def _expanded(self, name: str, size: int) -> Iterator[bytes]:
        with self._member(name) as member:
            pieces = iter(partial(member.read, _READ_BYTES), b"")
            source = _Pieces(unsealed(pieces, self._key, name) if self._key else pieces)
            decompressor = zstandard.ZstdDecompressor(max_window_size=_WINDOW_BYTES)
            reader = decompressor.stream_reader(cast(IO[bytes], source), read_across_frames=True)
            while data := reader.read(size):
                yield data

    @contextmanager
    def _member(self, name: str) -> Iterator[IO[bytes]]:
        try:
            info = self._zip.getinfo(name)
        except KeyError:
            raise damaged(f"{name} is missing") from None
        with _explained(name), self._zip.open(info) as member:
            yield member


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidTag:
        raise damaged(f"{name} was altered") from None
    except (msgspec.DecodeError, zstandard.ZstdError, UnicodeError, RecursionError) as error:
        raise damaged(f"in {name}, {error}") from None


class _Pieces:
    """As much of a file as zstandard needs."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)

    def read(self, size: int) -> bytes:
        return next(self._pieces, b"")


class Budget:
    """How far a file may expand. One body of the greatest size always fits, however well it compresses."""

    def __init__(self, file_size: int) -> None:
        self._limit = self._left = limits.BODY_BYTES + file_size * limits.EXCHANGE_FILE_RATIO

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise LimitError(f"it expands past the limit of {human_size(self._limit)}.")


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


def _cobblestone() -> ModuleType:
    """The last release of cryptography that has wheels for Intel Macs lacks it."""
    try:
        return import_module("cryptography.cobblestone")
    except ImportError:
        raise RevoirError("an encrypted exchange file needs version 51 or later of the package cryptography.") from None


def sealed(pieces: Iterable[bytes], key: bytes, name: str) -> Iterator[bytes]:
    encryptor = _cobblestone().Cobblestone256Encryptor(key, name.encode())
    yield from map(encryptor.update, pieces)
    yield encryptor.finalize()


def unsealed(pieces: Iterable[bytes], key: bytes, name: str) -> Iterator[bytes]:
    """Raises InvalidTag."""
    decryptor = _cobblestone().Cobblestone256Decryptor(key, name.encode())
    yield from map(decryptor.update, pieces)
    yield decryptor.finalize()
