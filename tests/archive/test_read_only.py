"""`python -m benchmarks.faults machine` does the like on a real read-only mount."""

import os
import shutil
import stat

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.archive.crypto.encryption import rewrite, sole_use
from revoir.archive.crypto.keys import Key
from revoir.home.user import User
from revoir.model.errors import UnwritableError
from revoir.model.query.search_query import parse_query
from revoir.search.indexer import catch_up
from revoir.search.results import search
from revoir.web.server import Manager
from tests.support.archives import record_page
from tests.support.servers.manager import Client


@pytest.mark.parametrize("is_encrypted", [False, True])
@pytest.mark.parametrize("left_out", [("*-wal", "*-shm"), ("*-shm",), ()])
def test_a_backup_is_read_and_left_untouched(user, tmp_path, monkeypatch, left_out, is_encrypted):
    record_page(user, "https://a.test/", "<p>fern")
    with Archive.open(user.archive_path) as archive:
        catch_up(archive)
    if is_encrypted:
        with sole_use(user.archive_path):
            rewrite(user.archive_path, None, Key.new("correct horse"))
    with Archive.open(user.archive_path):  # So the second page is in the log alone.
        record_page(user, "https://b.test/", "<p>fern")
        backup = User(shutil.copytree(user.home, tmp_path / "backup", ignore=shutil.ignore_patterns(*left_out)))
    paths = [backup.home, *backup.home.rglob("*")]
    for path in paths:
        path.chmod(path.stat().st_mode & ~stat.S_IWUSR)
    # Modes do not bind root.
    monkeypatch.setattr(
        os, "access", lambda path, mode: os.path.exists(path) and os.stat(path).st_mode >> 6 & mode == mode
    )
    before = {path: path.read_bytes() for path in paths if path.is_file() and path.suffix != ".sqlite-shm"}
    unindexed = int("*-wal" not in left_out)
    with Archive.open(backup.archive_path) as archive:
        assert len(list(archive.pages.list())) == 1 + unindexed and not list(verify(archive))
        found = search(archive, parse_query("fern"))
        assert (found.total, found.waiting) == (1, unindexed)
        with pytest.raises(UnwritableError, match="read-only"):
            archive.database.run("DELETE FROM pins")
    with Manager(backup, 0) as manager:
        assert "a.test" in Client(manager.port, backup.token()).get("/").text
    assert {*paths} == {backup.home, *backup.home.rglob("*")}
    assert before == {path: path.read_bytes() for path in before}
