"""Reading an archive that cannot be written, such as a backup. SQLite would otherwise make files beside it."""

import os
from pathlib import Path

import apsw

from revoir.system.files import SQLITE_VFS_WITHOUT_LOCKS

_WITHOUT_LOCKS = f"multipleciphers-{SQLITE_VFS_WITHOUT_LOCKS}"
_FLAGS = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI


def is_read_only(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK))


def connect(path: Path) -> tuple[apsw.Connection, str]:
    """Also gives the locking mode, which is to be set after the key."""
    real = path.resolve()
    has_log, has_log_index = (real.with_name(real.name + suffix).exists() for suffix in ("-wal", "-shm"))
    if not has_log:
        return apsw.Connection(f"{real.as_uri()}?immutable=1", _FLAGS), "NORMAL"
    if has_log_index:  # Someone else may be writing it, and SQLite keeps in step with them.
        return apsw.Connection(str(real), _FLAGS), "NORMAL"
    # The log holds the latest pages. In this mode SQLite builds its index in memory.
    return apsw.Connection(str(real), _FLAGS, _WITHOUT_LOCKS), "EXCLUSIVE"
