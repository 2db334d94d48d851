import gzip
import io
import os
import random
import zipfile
from contextlib import closing

import pytest

from revoir.model import limits
from revoir.model.errors import ArchiveError
from revoir.model.http.body import SealedFile
from tests.formats.lists.test_bookmarks import EXPORT
from tests.formats.test_har import entry, har
from tests.support.importing import imported, row_counts, stored_bodies


def zipped(name, data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr("datapackage.json", "{}")
        opened.writestr(name, data)
    return buffer.getvalue()


BAD_FILES = {
    "it is empty": b"",
    "it is not a Revoir": gzip.compress(b"Hello"),
    "gzip compression is corrupt": b"\x1f\x8b" + bytes(100),
    "not HAR": b'{"log": {}}',
    "'../up' escapes": zipped("../up", ""),
    "'C:/root' escapes": zipped("C:/root", ""),
    "expands to 2.0 MB": zipped("archive/a.warc", bytes(2_000_000)),
    "zip is cut short": zipped("a", "text")[:-30],
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_its_cause(user, archive, monkeypatch, cause):
    monkeypatch.setattr(limits, "ZIP_EXPANDED_BYTES", 1000)
    assert cause in imported(user, archive, BAD_FILES[cause]).line
    assert not any(row_counts(archive).values())


def test_a_folder_skips_strangers_and_goes_on_past_a_bad_file(revoir, tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    (tmp_path / "in" / "a.har").write_bytes(har(entry("https://c.test/", "x"))[:-50])
    (tmp_path / "in" / "b\x1b.txt").write_text("Notes")
    (tmp_path / "in" / "deep" / "marks").write_bytes(EXPORT)
    os.mkfifo(tmp_path / "in" / "pipe")
    said = revoir("import", "absent", "in", cwd=tmp_path, expect=2).stderr.decode()
    for part in ("absent: no such file", "a.har: it is cut short", "b\ufffd.txt: skipped", "marks: 2 visits", "2 of 3"):
        assert part in said
    assert b"2 visits (0 new)" in revoir("import", tmp_path / "in" / "deep").stderr


def test_a_large_body_arrives_whole_and_the_quota_stops_the_next_file(user, archive):
    text = random.Random(1).randbytes(3_000_000).hex()
    imported(user, archive, har(entry("https://a.test/", text, "text/plain")))
    assert stored_bodies(archive) == {("https://a.test/", text.encode())}
    user.change_settings(quota="1MB", purge="manual")
    with pytest.raises(ArchiveError, match=r"input was not imported.*quota"):
        imported(user, archive, EXPORT)


def test_a_sealed_file_reads_back_from_any_place(tmp_path):
    data = random.Random(1).randbytes(1000)
    with closing(SealedFile(tmp_path)) as file:
        for start in range(0, 1000, 37):
            file.append(data[start : start + 37])
        assert not list(tmp_path.iterdir())
        for start in (0, 15, 16, 17, 990):
            file.seek(start)
            assert file.read(50) == data[start : start + 50]
