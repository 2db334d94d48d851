"""What is at an archive's path: nothing yet, nothing any more, or a file that can only be read, such as a backup.

A mark beside the archive's folder says that there was one. It also repeats an encrypted archive's salt, which is no
secret, and without which a file whose start is overwritten could never be decrypted.
"""

import os
from contextlib import suppress
from pathlib import Path

from revoir.model.errors import DamageError, broken_link


def _mark_of(path: Path) -> Path:
    return path.parent.with_name(f"{path.parent.name}-mark")


def was_there(path: Path) -> bool:
    return _mark_of(path).exists()


def require_its_disk(path: Path) -> None:
    if path.is_symlink() and not path.resolve().parent.exists():
        raise broken_link(path)


def is_new(path: Path) -> bool:
    """Raises DamageError if the archive is gone or empty. SQLite would take either for a new one."""
    require_its_disk(path)
    if not was_there(path) and not path.exists():  # In this order, since another process may be making both.
        return True
    if not path.exists() or not path.stat().st_size:
        raise DamageError(
            f"the archive is damaged: {path} is {'empty' if path.exists() else 'missing'}. If it is on a disk that "
            "is not connected, connect that. Otherwise put a backup in place of its folder, "
            "or run `revoir verify --repair` to begin a new archive."
        )
    return False


def mark(path: Path, salt: bytes | None) -> None:
    """Never raises, so that an archive opens on a full or read-only disk."""
    with suppress(OSError):
        if not was_there(path) or marked_salt(path) != salt:
            _mark_of(path).touch(0o600)
            _mark_of(path).write_bytes(salt or b"")


def marked_salt(path: Path) -> bytes | None:
    with suppress(FileNotFoundError):
        return _mark_of(path).read_bytes() or None
    return None


def is_read_only(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK))
