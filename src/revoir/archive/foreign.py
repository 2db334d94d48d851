"""Opening another program's SQLite database, which that program may have locked and be writing to.

Its files are copied into memory, where SQLite applies the WAL or rolls back the journal. The originals are only read,
no lock is taken, and nothing reaches the disk.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import apsw

from revoir.model import limits
from revoir.model.errors import BadInputError, LimitError

_NAME = "copy"
_ENDINGS = ("", "-wal", "-journal")
_TRIES = 20


class _MemoryFile:
    """SQLite's file interface. Nobody else has the file, so locks do nothing."""

    def __init__(self, data: bytearray) -> None:
        self._data = data

    def xRead(self, amount: int, offset: int) -> bytes:
        return bytes(self._data[offset : offset + amount])

    def xWrite(self, data: bytes, offset: int) -> None:
        if offset > len(self._data):
            self.xTruncate(offset)
        self._data[offset : offset + len(data)] = data

    def xTruncate(self, size: int) -> None:
        _check_size(size)
        self._data[size:] = bytes(max(0, size - len(self._data)))

    def xFileSize(self) -> int:
        return len(self._data)

    def xSectorSize(self) -> int:
        return 4096

    def _nothing(self, *_: object) -> bool:
        return False

    xLock = xUnlock = xSync = xClose = xCheckReservedLock = xDeviceCharacteristics = xFileControl = _nothing


class _MemoryFiles(apsw.VFS):
    def __init__(self, files: dict[str, bytearray]) -> None:
        self.name = f"revoir-copy-{os.urandom(8).hex()}"
        self._files = files
        super().__init__(self.name, "")

    def xFullPathname(self, name: str) -> str:
        return name

    def xAccess(self, pathname: str, flags: int) -> bool:
        return bool(self._files.get(pathname))

    def xDelete(self, filename: str, syncdir: bool) -> None:
        self._files.pop(filename, None)

    def xOpen(self, name: Any, flags: Any) -> Any:
        filename = name.filename() if isinstance(name, apsw.URIFilename) else name
        return _MemoryFile(self._files.setdefault(filename, bytearray()))


@contextmanager
def opened_copy(file: BinaryIO, path: Path | None) -> Iterator[apsw.Connection]:
    """With `path`, the WAL or journal beside it counts too. Damage met in the block is a BadInputError."""
    files = _MemoryFiles(_steady_copy(path.resolve()) if path else {_NAME: _contents(file)})
    try:
        with closing(apsw.Connection(_NAME, vfs=files.name)) as connection:
            # Exclusive mode keeps the WAL's index in memory.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY").fetchall()
            connection.execute("PRAGMA trusted_schema = OFF")
            yield connection
    except (apsw.Error, UnicodeDecodeError) as error:
        raise BadInputError(f"the database is cut short or corrupt ({error}).") from None
    finally:
        files.unregister()


def _steady_copy(path: Path) -> dict[str, bytearray]:
    paths = {_NAME + ending: path.with_name(path.name + ending) for ending in _ENDINGS}
    for _ in range(_TRIES):
        before, copies = _states(paths), {}
        try:
            for name in before:
                with paths[name].open("rb") as file:
                    copies[name] = _contents(file)
        except FileNotFoundError:  # A transaction has just ended.
            continue
        if _states(paths) == before:
            return copies
    raise BadInputError("the browser keeps writing to it. Try again in a moment.")


def _states(paths: dict[str, Path]) -> dict[str, tuple[int, int]]:
    states = {}
    for name, path in paths.items():
        with suppress(FileNotFoundError):
            status = path.stat()
            states[name] = (status.st_size, status.st_mtime_ns)
    return states


def _contents(file: BinaryIO) -> bytearray:
    _check_size(file.seek(0, os.SEEK_END))
    file.seek(0)
    data = bytearray()
    while block := file.read(limits.MIB):
        data += block
    return data


def _check_size(size: int) -> None:
    if size > limits.HISTORY_BYTES:
        raise LimitError(f"it is over the limit of {limits.HISTORY_BYTES // limits.GIB} GiB for a browser's history.")
