"""`python -m benchmarks.faults machine` fills a real disk."""

import os
import shutil

import pytest

from revoir.api.library import Library
from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.archive.db.reserve import OPENING_BYTES
from revoir.archive.removal import forget
from revoir.archive.removal.scrub import sparing_room
from revoir.model.errors import UnwritableError
from tests.support.archives import everything_stored, record_page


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


def test_forgetting_borrows_the_room(user, archive, monkeypatch):
    record_page(user, "https://a.test/doomed")
    reserve, full, left = user.folder / "reserve", shutil.disk_usage(user.folder)._replace(free=0), []
    size, rewrite = reserve.stat().st_size, forget.rewrite_tables
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    monkeypatch.setattr(forget, "rewrite_tables", lambda db: left.append(reserve.stat().st_size) or rewrite(db))
    with Library(user) as library:
        library.forget(library.plan_forget("a.test"))
    assert left == [0] and reserve.stat().st_size == size
    assert b"doomed" not in everything_stored(user)


def test_with_no_room_for_a_table_s_copy_the_page_still_goes_and_the_traces_go_later(user, archive):
    db = archive.database
    for host in ("kept.test", "doomed.test"):
        record_page(user, f"https://{host}/")
    db.run("INSERT INTO meta SELECT 'large' || value, zeroblob(3000) FROM json_each(?)", (str(list(range(3000))),))
    with Library(user) as library:
        forget.begin_forgetting(archive, library.plan_forget("doomed.test").matches)
    db.run(f"PRAGMA max_page_count = {db.value('PRAGMA page_count') + 2000}")
    with pytest.raises(UnwritableError, match="it is deleted, but traces remain"):
        forget.finish_forgetting(archive)
    assert [page.url for page in archive.pages.list()] == ["https://kept.test/"] and not list(verify(archive))
    assert not db.value("SELECT 1 FROM sqlite_schema WHERE name = 'twin'")
    db.run("PRAGMA max_page_count = 1000000")
    forget.finish_forgetting(archive)
    assert b"doomed" not in everything_stored(user)
