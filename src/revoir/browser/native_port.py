"""The standard input and output of a native-messaging host, as the pipe that a `Connection` reads and writes.

Each native message is `{"text": ...}`, with the next piece of what the pipe carries.
"""

import io
import json
import os
import struct
import sys
from typing import IO, Any, cast

from revoir.browser.cdp import Connection

_LENGTH = struct.Struct("=I")
_PIECE_BYTES = 400_000  # Escaped, it is still under the 1 MB that a browser takes.


def connect_to_extension() -> Connection:
    """From here on, whatever prints goes to standard error, where it cannot break the port."""
    reader, writer = (os.fdopen(os.dup(number), mode) for number, mode in ((0, "rb"), (1, "wb")))
    os.dup2(sys.stderr.fileno(), 1)
    return Connection(cast(IO[bytes], _Reader(reader)), cast(IO[bytes], _Writer(writer)))


class _Reader(io.RawIOBase):
    def __init__(self, port: IO[bytes]) -> None:
        self._port = port

    def read(self, _: int = -1, /) -> bytes:
        """One piece, whatever its size."""
        try:
            [length] = _LENGTH.unpack(self._port.read(_LENGTH.size))
            text: str = json.loads(self._port.read(length))["text"]
        except (struct.error, ValueError):  # The browser has closed the port, perhaps within a message.
            return b""
        return text.encode(errors="replace")


class _Writer(io.RawIOBase):
    def __init__(self, port: IO[bytes]) -> None:
        self._port = port

    def write(self, data: Any, /) -> int:
        for start in range(0, len(data), _PIECE_BYTES):
            message = json.dumps({"text": data[start : start + _PIECE_BYTES].decode("ascii")}).encode()
            self._port.write(_LENGTH.pack(len(message)) + message)
        return len(data)

    def flush(self) -> None:
        self._port.flush()
