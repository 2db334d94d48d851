"""`python -m benchmarks.faults machine` fills a real disk."""

import os
import shutil

from revoir.archive.archive import Archive
from revoir.archive.db.reserve import OPENING_BYTES
from revoir.archive.removal.purge import sparing_room
from tests.support.archives import record_page


def test_a_full_disk_is_lent_room_which_is_then_taken_back(user, monkeypatch):
    record_page(user, "https://a.test/", os.urandom(3_000_000))
    reserve, log = user.folder / "reserve", user.archive_path.with_suffix(".sqlite-wal")
    size, full = reserve.stat().st_size, shutil.disk_usage(user.folder)._replace(free=0)
    assert size > user.archive_path.stat().st_size
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with Archive.open(user.archive_path) as archive:
        assert reserve.stat().st_size == size - OPENING_BYTES
        with sparing_room(archive):
            archive.database.run("DELETE FROM chunks")
            assert reserve.stat().st_size == 0 and log.stat().st_size < 100_000
        assert archive.database.value("PRAGMA secure_delete") == 1
    assert reserve.stat().st_size == size
