"""Looking for what should have been forgotten."""

import zstandard

from revoir.archive.archive import Archive
from tests.support.archives import everything_stored


def all_bytes(user):
    """Every file of the user's, then all that the archive holds compressed, in lower case."""
    with Archive.open(user.archive_path) as archive:
        texts = [zstandard.decompress(data) for (data,) in archive.database.run("SELECT data FROM texts")]
    files = [path.read_bytes() for path in user.folder.rglob("*") if path.is_file()]
    return b"\n".join([*files, *texts, everything_stored(user)]).lower()
