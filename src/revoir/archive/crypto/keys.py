"""From a passphrase to a key, and from a key to a connection.

An encrypted archive begins with its 16-byte salt, where a plain one has SQLite's signature. The salt begins with a
tag that names the derivation. SQLite is given the derived key, so a further connection costs nothing.
"""

import os
import unicodedata
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Self

import apsw

from revoir.archive.db.presence import is_read_only
from revoir.system.files import SQLITE_VFS_WITHOUT_LOCKS

CIPHER = "chacha20"  # With a Poly1305 tag on every page.
_TAG = b"Rvk1"
_SIGNATURE = b"SQLite format 3\0"
_SALT_BYTES = 16
_WITHOUT_LOCKS = f"multipleciphers-{SQLITE_VFS_WITHOUT_LOCKS}"
_READ_ONLY = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI


@dataclass(frozen=True)
class Key:
    passphrase: str = field(repr=False)
    salt: bytes

    @classmethod
    def new(cls, passphrase: str) -> Self:
        return cls(passphrase, _TAG + os.urandom(_SALT_BYTES - len(_TAG)))

    @property
    def derived(self) -> bytes:
        return _derive(self.passphrase, self.salt)

    @property
    def raw(self) -> str:
        return "raw:" + (self.derived + self.salt).hex()


def normalised(passphrase: str) -> str:
    """Keyboards and systems spell the same letters in different code points."""
    return unicodedata.normalize("NFKC", passphrase)


def connect(
    path: Path, key: Key | None, flags: int = apsw.SQLITE_OPEN_READWRITE, *, is_checked: bool = True
) -> apsw.Connection:
    """Unless `is_checked`, an encrypted page that has been altered is read all the same."""
    if is_read_only(path):
        connection, locking_mode = _connect_read_only(path)
    else:
        connection, locking_mode = apsw.Connection(str(path), flags=flags), "NORMAL"
    give_key(connection, key, is_checked=is_checked)
    connection.pragma("locking_mode", locking_mode)
    return connection


def give_key(connection: apsw.Connection, key: Key | None, *, is_checked: bool = True) -> None:
    if key:
        connection.pragma("cipher", CIPHER)
        if not is_checked:
            connection.pragma("hmac_check", False)
        connection.pragma("key", key.raw)


def salt_of(path: Path) -> bytes | None:
    """None unless the file is an encrypted archive."""
    return start if (start := _start_of(path)).startswith(_TAG) else None


def is_plain(path: Path) -> bool:
    """A file whose start is damaged is neither this nor encrypted."""
    return _start_of(path) == _SIGNATURE


def _start_of(path: Path) -> bytes:
    if not path.exists() or not path.stat().st_size:  # SQLite would delete the log of an empty file.
        return b""
    # Read by SQLite, because closing a file of our own would drop this process's locks on it.
    with closing(connect(path, None, apsw.SQLITE_OPEN_READONLY)) as connection:
        return connection.read("main", 0, 0, _SALT_BYTES)[1]


def opens(path: Path, key: Key, busy_ms: int) -> bool:
    # Read-only, so that a wrong key can never touch the WAL that a crash left.
    with closing(connect(path, key, apsw.SQLITE_OPEN_READONLY)) as connection:
        connection.set_busy_timeout(busy_ms)
        try:
            connection.pragma("application_id")
        except apsw.NotADBError:
            return False
        except apsw.CorruptError:  # The first page was decrypted, and tells of more pages than there are.
            pass
    return True


@lru_cache(maxsize=256)
def _derive(passphrase: str, salt: bytes) -> bytes:
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id  # Slow to import, and a plain archive has no key.

    argon = Argon2id(salt=salt, length=32, iterations=3, lanes=4, memory_cost=64 * 1024)  # In KiB.
    return argon.derive(normalised(passphrase).encode("utf-8", "surrogatepass"))


def _connect_read_only(path: Path) -> tuple[apsw.Connection, str]:
    """SQLite would otherwise make files beside it. Also gives the locking mode, which is to be set after the key."""
    real = path.resolve()
    has_log, has_log_index = (real.with_name(real.name + suffix).exists() for suffix in ("-wal", "-shm"))
    if not has_log:
        return apsw.Connection(f"{real.as_uri()}?immutable=1", _READ_ONLY), "NORMAL"
    if has_log_index:  # Someone else may be writing it, and SQLite keeps in step with them.
        return apsw.Connection(str(real), _READ_ONLY), "NORMAL"
    # The log holds the latest pages. In this mode SQLite builds its index in memory.
    return apsw.Connection(str(real), _READ_ONLY, _WITHOUT_LOCKS), "EXCLUSIVE"
