"""format-1.sqlite.xz has three visits to two pages, compacted and indexed, a tag, and an exchange of no visit."""

import lzma
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from revoir.archive.archive import Archive
from revoir.archive.database import FORMAT_VERSION
from revoir.archive.verify import verify
from revoir.home.user import User
from revoir.model.errors import UnwritableError
from tests.support.archives import record_page

SHAPE = """SELECT sqlite_schema.type, sqlite_schema.name, columns.name, columns.type, "notnull", dflt_value
    FROM sqlite_schema LEFT JOIN pragma_table_info(sqlite_schema.name) AS columns ORDER BY 2, cid"""


@pytest.fixture(autouse=True)
def of_format_1(user):
    user.archive_path.write_bytes(lzma.decompress(Path(__file__).with_name("format-1.sqlite.xz").read_bytes()))


def test_all_of_it_opens_and_recording_goes_on(user, revoir):
    totals = revoir.json("stats")
    assert (totals["pages"], totals["visits"], totals["exchanges"]) == (2, 3, 6)
    assert b"moss fern0" in revoir("cat", "https://a.test/", "--at", "2025").stdout
    assert b"lichen fern0" in revoir("cat", "https://a.test/").stdout
    assert b"https://a.test/" in revoir("search", "garden").stdout
    revoir("verify", "--deep")
    record_page(user, "https://d.test/", components={"https://cdn.test/s.css": "p{}"})
    revoir("compact")
    revoir("verify", "--deep")


def test_it_gets_the_shape_of_a_new_archive_however_many_open_it_at_once(user, tmp_path):
    def shape(owner):
        with Archive.open(owner.archive_path) as archive:
            assert archive.database.value("PRAGMA user_version") == FORMAT_VERSION
            return archive.database.run(SHAPE)

    with ThreadPoolExecutor(4) as openers:
        assert list(openers.map(shape, [user] * 4)) == [shape(User(tmp_path / "new"))] * 4


def test_a_read_only_one_is_refused_with_the_remedy(user, monkeypatch):
    path = user.archive_path
    monkeypatch.setattr(os, "access", lambda *_: False)  # Modes do not bind root.
    with pytest.raises(UnwritableError, match="older format"):
        Archive.open(path)


def test_one_that_has_its_sums_already_keeps_them(tmp_path):
    record_page(user := User(tmp_path / "summed"), "https://a.test/")
    with Archive.open(user.archive_path) as archive:
        archive.database.run("PRAGMA user_version = 1")
    with Archive.open(user.archive_path) as archive:
        assert archive.database.value("SELECT count(*) FROM summed") == 1
        assert not list(verify(archive, deep=True))
