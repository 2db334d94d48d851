"""A temporary file for an upload, which may hold credentials. The disk keeps nothing that could be read later."""

import io
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_BLOCK_BYTES = 16


class SealedFile(io.RawIOBase):
    """It has no name, and its key never leaves this object. Append all of it, then read."""

    name = ""

    def __init__(self, folder: Path) -> None:
        self.size = 0
        self._key = os.urandom(32)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - closed with this object

    def append(self, data: bytes) -> None:
        self._file.seek(self.size)
        self._file.write(self._crypt(data, self.size))
        self.size += len(data)

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        view, offset = memoryview(buffer), self._file.tell()
        data = self._crypt(self._file.read(len(view)), offset)
        view[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._file.close()
        super().close()

    def _crypt(self, data: bytes, offset: int) -> bytes:
        block, within = divmod(offset, _BLOCK_BYTES)
        cipher = Cipher(algorithms.AES(self._key), modes.CTR(block.to_bytes(_BLOCK_BYTES))).encryptor()
        cipher.update(bytes(within))
        return cipher.update(data)
