"""The browser's caches. An entry is a few files, which are named by a hash and begin with its key."""

import os
import struct
from collections.abc import Callable
from pathlib import Path

from revoir.home.profile.stores import remove, remove_matching
from revoir.system.folders import browser_cache_folder

_ENTRY_HEADER = struct.Struct("<12xI8x")  # Gives the key's length.
_HASH_CHARACTERS = 16

IsUnwanted = Callable[[bytes, int], bool]
"""Is given an entry's key, and when it was written."""


def network_caches(profile: Path) -> list[Path]:
    root = browser_cache_folder(profile)
    return [folder for folder in (root / "Cache/Cache_Data", *root.glob("Code Cache/*")) if folder.is_dir()]


def has_entry_files(cache: Path) -> bool:
    """On Windows, entries share files, so that such a cache can only be removed whole."""
    return (cache / "index-dir").is_dir()


def remove_entries(cache: Path, is_unwanted: IsUnwanted) -> bool:
    """Whether there were any."""
    files = [path for path in cache.glob("*_[01s]") if len(path.name) == _HASH_CHARACTERS + 2]
    hashes = {path.name[:_HASH_CHARACTERS] for path in files if is_unwanted(*_key_and_time(path))}
    if hashes:
        remove_matching(cache, "index-dir/*", "todelete_*")  # The browser makes a new index.
    for path in files:
        if path.name[:_HASH_CHARACTERS] in hashes:
            remove(path)
    return bool(hashes)


def _key_and_time(path: Path) -> tuple[bytes, int]:
    with path.open("rb", buffering=0) as file:
        header, status = file.read(_ENTRY_HEADER.size), os.fstat(file.fileno())
        length = _ENTRY_HEADER.unpack(header)[0] if len(header) == _ENTRY_HEADER.size else 0
        return file.read(min(length, status.st_size)), status.st_mtime_ns // 1000
