"""The room that is left on the archive's disk."""

import shutil

from revoir.archive.archive import Archive
from revoir.model import limits


def spare_bytes(archive: Archive) -> int:
    """What may still be written before the reserve is touched. Below 0, nothing that runs unasked may write."""
    return shutil.disk_usage(archive.database.path).free - limits.DISK_RESERVE_BYTES
