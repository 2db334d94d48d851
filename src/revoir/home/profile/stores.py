"""What the profile's stores have in common: files, caches, SQLite databases, and addresses inside other data."""

import os
import re
import shutil
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from revoir.system.files import write_private
from revoir.system.folders import browser_cache_folder

Covers = Callable[[str], bool]
"""Whether a URL is one of those to remove."""

_URL = re.compile(r"https?://[^\x00-\x20\x7f-\U0010ffff\"^]+")
_ENTRY_HEADER = struct.Struct("<12xI8x")  # Gives the key's length.
_HASH_CHARACTERS = 16

_IsUnwanted = Callable[[bytes, int], bool]
"""Is given an entry's key, and when it was written."""


def is_linked(path: Path) -> bool:
    """Whether the way to it leads through a link, perhaps into another browser's profile. It is then left alone."""
    return Path(os.path.realpath(path)) != path


def overwrite(path: Path, data: bytes) -> None:
    if not is_linked(path):
        write_private(path, data)


def remove(path: Path) -> None:
    if is_linked(path):
        return
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_matching(folder: Path, *patterns: str) -> None:
    for path in {path for pattern in patterns for path in folder.glob(pattern)}:
        remove(path)


def urls_in(data: object) -> list[str]:
    """Finds both sites in a partitioned key such as `https://a.example/^0https://b.example`."""
    text = data.decode("latin-1") if isinstance(data, bytes) else data
    return _URL.findall(text) if isinstance(text, str) else []


def names(data: object, covers: Covers) -> bool:
    return any(map(covers, urls_in(data)))


class Tables:
    """One of the browser's databases. Its tables and columns vary between versions."""

    def __init__(self, connection: apsw.Connection) -> None:
        self.connection = connection
        self.names = {name for (name,) in connection.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}

    def delete(self, table: str, is_unwanted: Callable[..., bool], columns: str | None = None) -> None:
        """`is_unwanted` is given each row's values, in these columns or else in all."""
        if table in self.names:
            every = ", ".join(f'"{row[1]}"' for row in self.connection.execute(f'PRAGMA table_info("{table}")'))
            self.connection.create_scalar_function("is_unwanted", is_unwanted)
            self.connection.execute(f'DELETE FROM "{table}" WHERE is_unwanted({columns or every})')

    def delete_naming(self, table: str, covers: Covers) -> None:
        self.delete(table, lambda *values: any(names(value, covers) for value in values))

    def delete_orphans(self, table: str, column: str, parent: str, key: str = "id") -> None:
        if {table, parent} <= self.names:
            self.connection.execute(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT {key} FROM {parent})")

    def select(self, table: str, columns: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(f"SELECT {columns} FROM {table}").fetchall() if table in self.names else []


@contextmanager
def edited(path: Path) -> Iterator[Tables]:
    """One transaction. If it changes anything the file is written anew, since SQLite leaves copies of moved rows."""
    with closing(_opened(path)) as connection:
        connection.execute("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY").fetchall()
        with connection:
            yield Tables(connection)
        if connection.total_changes():
            connection.execute("VACUUM")


def network_caches(profile: Path) -> list[Path]:
    root = browser_cache_folder(profile)
    return [folder for folder in (root / "Cache/Cache_Data", *root.glob("Code Cache/*")) if folder.is_dir()]


def has_entry_files(cache: Path) -> bool:
    """On Windows, entries share files, so that such a cache can only be removed whole."""
    return (cache / "index-dir").is_dir()


def remove_entries(cache: Path, is_unwanted: _IsUnwanted) -> bool:
    """Whether there were any. An entry is a few files, which are named by a hash and begin with its key."""
    files = [path for path in cache.glob("*_[01s]") if len(path.name) == _HASH_CHARACTERS + 2]
    hashes = {path.name[:_HASH_CHARACTERS] for path in files if is_unwanted(*_key_and_time(path))}
    if hashes:
        remove_matching(cache, "index-dir/*", "todelete_*")  # The browser makes a new index.
    for path in files:
        if path.name[:_HASH_CHARACTERS] in hashes:
            remove(path)
    return bool(hashes)


def _opened(path: Path) -> apsw.Connection:
    """A missing database is an empty one. So is one that cannot be read, which the browser would discard too."""
    if path.is_file() and not is_linked(path):
        connection = apsw.Connection(str(path))
        try:
            connection.execute("SELECT count(*) FROM sqlite_schema").fetchall()
        except (apsw.CorruptError, apsw.NotADBError):
            connection.close()
            remove_matching(path.parent, path.name, f"{path.name}-*")
        else:
            return connection
    return apsw.Connection(":memory:")


def _key_and_time(path: Path) -> tuple[bytes, int]:
    with path.open("rb", buffering=0) as file:
        header, status = file.read(_ENTRY_HEADER.size), os.fstat(file.fileno())
        length = _ENTRY_HEADER.unpack(header)[0] if len(header) == _ENTRY_HEADER.size else 0
        return file.read(min(length, status.st_size)), status.st_mtime_ns // 1000
