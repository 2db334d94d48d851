"""A body on its way to the archive."""

import errno
import hashlib
import io
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

from revoir.model import limits
from revoir.model.gaps import BodyLimitError, Cause

CHUNK_BYTES = 4 * limits.MIB
_CIPHER_BLOCK_BYTES = 16


class SealedFile:
    """A temporary file with no name, under a key that never leaves this object. Append all of it, then read.

    It may hold credentials, and the disk keeps nothing of it that could be read later.
    """

    def __init__(self, folder: Path | None = None, name: str = "") -> None:
        self.name, self.size = name, 0
        self._key = os.urandom(32)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 - closed with this object
        self.close = weakref.finalize(self, self._file.close)

    def append(self, data: bytes) -> None:
        self._file.seek(self.size)
        self._file.write(self._crypt(data, self.size))
        self.size += len(data)

    def read(self, size: int = -1, /) -> bytes:
        offset = self._file.tell()
        return self._crypt(self._file.read(size), offset)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._file.seek(offset, whence)

    def _crypt(self, data: bytes, offset: int) -> bytes:
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes  # Slow to import; rarely needed.

        block, within = divmod(offset, _CIPHER_BLOCK_BYTES)
        cipher = Cipher(algorithms.AES(self._key), modes.CTR(block.to_bytes(_CIPHER_BLOCK_BYTES))).encryptor()
        cipher.update(bytes(within))
        return cipher.update(data)


class Body:
    """Bytes with their SHA-256, written once and then read. At most one chunk is held in memory."""

    def __init__(self, data: bytes = b"") -> None:
        self.size = 0
        self._spooled_hash = hashlib.sha256()
        self._sha256 = b""
        self._tail = io.BytesIO()  # Gives its bytes without copying them.
        self._file: SealedFile | None = None
        self._reading = threading.Lock()  # Two archives may be storing it at once.
        if data:
            self.write(data)

    def write(self, data: bytes) -> None:
        """Append. Raises LimitError past the body limit, and OSError if there is no room to spool."""
        if self.size + len(data) > limits.BODY_BYTES:
            raise BodyLimitError(Cause.OVER_BODY_LIMIT, f"{limits.BODY_BYTES // limits.GIB} GiB")
        self.size += len(data)
        self._sha256 = b""
        if self.size == len(data) <= CHUNK_BYTES:  # Most bodies come in one piece, which is then not copied.
            self._tail = io.BytesIO(data)
            self._tail.seek(0, io.SEEK_END)
            return
        rest = memoryview(data)
        while len(rest) > (room := CHUNK_BYTES - self._tail.tell()):
            self._tail.write(rest[:room])
            rest = rest[room:]
            self._spool_tail()
        self._tail.write(rest)

    @property
    def sha256(self) -> bytes:
        """Worked out when it is first needed, which in a source is seldom."""
        if not self._sha256:
            (whole := self._spooled_hash.copy()).update(self._tail.getvalue())
            self._sha256 = whole.digest()
        return self._sha256

    @property
    def bytes_in_memory(self) -> int:
        return self._tail.tell()

    def chunks(self) -> Iterator[bytes]:
        """Pieces of CHUNK_BYTES, then the rest. An empty body has one empty chunk."""
        if self._file:
            for offset in range(0, self._file.size, CHUNK_BYTES):
                with self._reading:
                    self._file.seek(offset)
                    chunk = self._file.read(CHUNK_BYTES)
                yield chunk
        yield self._tail.getvalue()

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def _spool_tail(self) -> None:
        # Some way above the reserve, so that one download does not stop the recording of everything else.
        if shutil.disk_usage(tempfile.gettempdir()).free < limits.DISK_RESERVE_BYTES + 3 * CHUNK_BYTES:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        self._file = self._file or SealedFile()
        self._file.append(self._tail.getvalue())
        self._spooled_hash.update(self._tail.getvalue())
        self._tail = io.BytesIO()


class LazyBody(Body):
    """One that lies in an archive or a file, and is read only when it is needed. `stream` cuts it as `chunks` does."""

    def __init__(self, size: int, sha256: bytes, stream: Callable[[], Iterator[bytes]]) -> None:
        super().__init__()
        self.size, self._sha256, self._stream = size, sha256, stream

    def chunks(self) -> Iterator[bytes]:
        return self._stream() if self.size else iter([b""])
