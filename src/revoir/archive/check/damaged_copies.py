"""The files that salvaging leaves beside the archive. Nothing can be taken out of them, so they go whole."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from revoir.model.moments import now, stamp

if TYPE_CHECKING:
    from filelock import BaseFileLock


def salvage_lock(path: Path) -> "BaseFileLock":
    from filelock import FileLock  # Slow to import.

    return FileLock(path.parent.with_name("salvage.lock"), mode=0o600)


def workshop_of(path: Path) -> Path:
    """The folder in which a salvage builds the next file."""
    real = path.resolve()
    return real.with_name(f"{real.name}.salvaging")


def new_name(path: Path) -> Path:
    real = path.resolve()
    return real.with_name(f"{real.name}.damaged-{stamp(now())}-{len(kept(path)) + 1}")


def kept(path: Path) -> list[Path]:
    """Oldest first, each with its write-ahead log if it had one."""
    real = path.resolve()
    return sorted(real.parent.glob(f"{real.name}.damaged-*"))


def remove(path: Path) -> None:
    if kept(path) or workshop_of(path).exists():
        with salvage_lock(path):
            for file in kept(path):
                file.unlink()
            shutil.rmtree(workshop_of(path), ignore_errors=True)
