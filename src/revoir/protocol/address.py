"""Where a home's service listens, and how each end proves that it can read the home's key.

The socket lies outside the home, whose path may be too long for one, and which people copy.
"""

import hashlib
import os
from functools import cache
from pathlib import Path

from revoir.system.files import private_folder, write_private
from revoir.system.sockets import local_address

_KEY_BYTES = 32


def lock_path(home: Path) -> Path:
    """The running service holds this file locked."""
    return private_folder(home) / "service.lock"


def mark_path(home: Path) -> Path:
    """Its lock tells which process the service is. Others take `lock_path` too, to keep the service out."""
    return home / "service.process"


def read_key(home: Path) -> bytes:
    """Raises FileNotFoundError if no service has ever run."""
    return (home / "service.key").read_bytes()


def make_key(home: Path) -> bytes:
    """For the holder of the lock. The key is kept, so that a service can start on a full disk."""
    path = home / "service.key"
    if not path.exists() or path.stat().st_size != _KEY_BYTES:
        write_private(path, os.urandom(_KEY_BYTES))
    return read_key(home)


def address_of(home: Path, key: bytes) -> str:
    """It depends on nothing in the environment. A copy of the home has another."""
    return local_address("revoir-" + hashlib.sha256(os.fsencode(home.resolve()) + key).hexdigest()[:24])


def release_on_disk() -> int:
    """It changes when Revoir is upgraded."""
    return _last_change(str(Path(__file__).parent.parent))


running_release = cache(release_on_disk)


def _last_change(folder: str) -> int:
    with os.scandir(folder) as found:
        times = [
            _last_change(each.path) if each.is_dir() else each.stat().st_mtime_ns
            for each in found
            if each.name != "__pycache__"
        ]
    return max(times, default=0)
