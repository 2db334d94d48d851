"""Sockets. This account's own processes meet on a Unix socket, or on a named pipe on Windows."""

import errno
import math
import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

from revoir.model.errors import RevoirError

RESET_ON_CLOSE = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
"""A value for SO_LINGER."""
_BACKLOG = 128
_PIPE_TIMED_OUT = 121


def local_address(name: str) -> str:
    return rf"\\.\pipe\{name}" if sys.platform == "win32" else f"/tmp/{name}/socket"


def is_still_there(address: str) -> bool:
    """A cleaner of temporary files may delete a socket."""
    return sys.platform == "win32" or os.path.exists(address)


def is_listened_on(path: str) -> bool:
    if sys.platform == "win32":
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(path) in (0, errno.EAGAIN)  # A program that hangs lets its queue fill.


def bind_exclusively(held: socket.socket, address: tuple[str, int]) -> None:
    if sys.platform == "win32":  # Or another program could take the port.
        held.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
    held.bind(address)


def connect_locally(address: str, seconds: float) -> Any:
    """Gives the system's kind of `Connection`. Raises TimeoutError if the listener's queue stays full."""
    if sys.platform == "win32":
        try:
            return Client(address)
        except OSError as error:
            raise TimeoutError if error.winerror == _PIPE_TIMED_OUT else error from None
    with socket.socket(socket.AF_UNIX) as opened:
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", math.ceil(seconds), 0))
        try:
            opened.connect(address)
        except BlockingIOError:
            raise TimeoutError from None
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", 0, 0))
        return Connection(opened.detach())


def limit_stalls(connection: Connection, seconds: int) -> None:
    """Reading then raises BlockingIOError if nothing comes for so long. A pipe on Windows has no such limit."""
    if sys.platform != "win32":
        with socket.socket(fileno=os.dup(connection.fileno())) as same:
            same.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", seconds, 0))


@contextmanager
def listening_privately(address: str) -> Iterator[Listener]:
    """The caller makes sure that nobody else of this account is listening there."""
    if sys.platform == "win32":
        with Listener(address) as listener:  # By default only the owner and administrators may write to a pipe.
            yield listener
        return
    folder = Path(address).parent
    folder.mkdir(0o700, exist_ok=True)
    if folder.is_symlink() or folder.stat().st_uid != os.getuid():
        raise RevoirError(f"{folder} belongs to someone else. Delete service.key in Revoir's home to get another.")
    folder.chmod(0o700)
    Path(address).unlink(missing_ok=True)
    listener = Listener(address, backlog=_BACKLOG)
    try:
        os.chmod(address, 0o600)
        yield listener
    finally:
        with suppress(OSError):
            listener.close()
            folder.rmdir()
