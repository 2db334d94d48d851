"""Upgrading an archive that cannot be written, such as a backup: the pages that change are held in memory."""

from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import apsw

_BLOCK = 4096
_SUFFIXES = ("", "-wal", "-journal")


class _File:
    """What SQLite asks of an open file. Only the upgrade writes, before any other connection opens, so no locks."""

    def __init__(self, path: Path) -> None:
        self._original = path.open("rb") if path.exists() else None
        self._size = path.stat().st_size if self._original else 0
        self._written: dict[int, bytes] = {}
        self._seeking = Lock()

    def close(self) -> None:
        if self._original:
            self._original.close()

    def _block(self, number: int) -> bytes:
        block = self._written.get(number, b"")
        if self._original and not block:
            with self._seeking:
                self._original.seek(number * _BLOCK)
                block = self._original.read(_BLOCK)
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
        return self.files[pathname].xFileSize() > 0

    def xDelete(self, filename: str, syncdir: bool) -> None:
        self.files[filename].xTruncate(0)


_file_system = _FileSystem()  # The cipher's layer keeps a pointer to it for as long as the process lives.


class Overlay:
    def __init__(self, path: Path) -> None:
        self._name = uuid4().hex
        _file_system.files |= {self._name + suffix: _File(Path(f"{path.resolve()}{suffix}")) for suffix in _SUFFIXES}

    def connect(self) -> apsw.Connection:
        return apsw.Connection(self._name, apsw.SQLITE_OPEN_READWRITE, "multipleciphers-overlay")

    def close(self) -> None:
        for suffix in _SUFFIXES:
            _file_system.files.pop(self._name + suffix).close()
