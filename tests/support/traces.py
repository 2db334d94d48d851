"""Looking for what should have been forgotten."""

import zstandard

from revoir.archive.archive import Archive
from tests.support.archives import bytes_under, everything_stored


def all_bytes(user):
    """Every file of the user's, then all that the archive holds compressed, in lower case."""
    with Archive.open(user.archive_path) as archive:
        texts = [zstandard.decompress(data) for (data,) in archive.database.run("SELECT data FROM texts")]
    return b"\n".join([bytes_under(user.folder), *texts, everything_stored(user)]).lower()
