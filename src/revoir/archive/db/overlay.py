"""Letting SQLite write to files that must stay as they are: the blocks that change are held in memory.

This is how a read-only archive is upgraded, and how the WAL or journal of a browser's history is applied.
"""

from collections.abc import Mapping
from io import SEEK_END, BytesIO
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO
from uuid import uuid4

import apsw

_BLOCK = 4096
_SUFFIXES = ("", "-wal", "-journal")


class _File:
    """What SQLite asks of an open file. Only the first connection writes, before any other opens, so no locks."""

    def __init__(self, original: BinaryIO) -> None:
        self.original = original
        self._size = original.seek(0, SEEK_END)
        self._written: dict[int, bytes] = {}
        self._seeking = Lock()

    def _block(self, number: int) -> bytes:
        block = self._written.get(number, b"")
        if not block:
            with self._seeking:
                self.original.seek(number * _BLOCK)
                block = self.original.read(_BLOCK)
        return block.ljust(_BLOCK, b"\0")

    def xRead(self, amount: int, offset: int) -> bytes:
        end, first = min(offset + amount, self._size), offset // _BLOCK
        data = b"".join(map(self._block, range(first, (end - 1) // _BLOCK + 1)))
        return data[offset % _BLOCK :][: max(end - offset, 0)]

    def xWrite(self, data: bytes, offset: int) -> None:
        first, end = offset // _BLOCK, offset + len(data)
        numbers = range(first, (end - 1) // _BLOCK + 1)
        blocks = bytearray(b"".join(map(self._block, numbers)))
        blocks[offset % _BLOCK : offset % _BLOCK + len(data)] = data
        self._written |= {number: bytes(blocks[(number - first) * _BLOCK :][:_BLOCK]) for number in numbers}
        self._size = max(self._size, end)

    def xTruncate(self, size: int) -> None:
        self._size = size

    def xFileSize(self) -> int:
        return self._size

    def xSectorSize(self) -> int:
        return _BLOCK

    def _nothing(self, *_: object) -> bool:
        return False

    xClose = xSync = xLock = xUnlock = xCheckReservedLock = xFileControl = xDeviceCharacteristics = _nothing


class _FileSystem(apsw.VFS):
    def __init__(self) -> None:
        super().__init__("overlay", "")
        self.files: dict[str, _File] = {}

    def xFullPathname(self, name: str) -> str:
        return name

    def xOpen(self, name: str | apsw.URIFilename | None, flags: list[int]) -> Any:
        flags[1] = flags[0]
        return self.files[name.filename() if isinstance(name, apsw.URIFilename) else str(name)]

    def xAccess(self, pathname: str, flags: int) -> bool:
        return pathname in self.files and self.files[pathname].xFileSize() > 0

    def xDelete(self, filename: str, syncdir: bool) -> None:
        self.files[filename].xTruncate(0)


_file_system = _FileSystem()  # The cipher's layer keeps a pointer to it for as long as the process lives.


class Overlay:
    def __init__(self, originals: Mapping[str, BinaryIO]) -> None:
        """`originals` are by the suffix of their names, and are closed with it."""
        self._name = uuid4().hex
        _file_system.files |= {self._name + suffix: _File(originals.get(suffix) or BytesIO()) for suffix in _SUFFIXES}

    def connect(self) -> apsw.Connection:
        return apsw.Connection(self._name, apsw.SQLITE_OPEN_READWRITE, "multipleciphers-overlay")

    def close(self) -> None:
        for suffix in _SUFFIXES:
            _file_system.files.pop(self._name + suffix).original.close()


def files_of(path: Path) -> dict[str, Path]:
    """A database with its WAL or journal, by suffix."""
    return {suffix: file for suffix in _SUFFIXES if (file := Path(f"{path.resolve()}{suffix}")).exists()}
