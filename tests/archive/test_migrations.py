"""The files in released/ were written by the released Revoir, with what its `show` said of each page."""

import hashlib
import json
import lzma
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.archive.db import database, migrations
from revoir.archive.db.migrations import FORMAT_VERSION
from revoir.archive.write import heuristics
from revoir.home.user import User
from revoir.model.errors import ArchiveError, UnwritableError
from revoir.model.gaps import Cause, Gap, is_abort
from tests.support.archives import record_page
from tests.support.command import Revoir

RELEASED = Path(__file__).with_name("released")
SHOWN = json.loads((RELEASED / "format-2-shown.json").read_text())
PASSPHRASE = "correct horse battery"
COLUMNS = """SELECT sqlite_schema.type, sqlite_schema.name, columns.name, columns.type, "notnull", dflt_value, pk
    FROM sqlite_schema LEFT JOIN pragma_table_info(sqlite_schema.name) AS columns ORDER BY 2, cid"""
OTHER_PARTS = "SELECT sql FROM sqlite_schema WHERE type != 'table' AND sql NOT NULL ORDER BY name"
KILLED_AT_STEP = """
import itertools, os, pathlib, sys, apsw
from revoir.archive.db import migrations
from revoir.archive.archive import Archive
steps = itertools.count()
def step(*_):
    if next(steps) == int(sys.argv[2]):
        os.kill(os.getpid(), 9)
apsw.connection_hooks.append(lambda connection: connection.trace_v2(apsw.SQLITE_TRACE_STMT, step))
Archive.open(pathlib.Path(sys.argv[1])).close()
print(next(steps))
"""


def lay(user, kind="plain"):
    user.archive_path.write_bytes(lzma.decompress((RELEASED / f"format-2-{kind}.sqlite.xz").read_bytes()))
    return user.archive_path


@pytest.fixture(params=["plain", "encrypted"])
def released(request, user, monkeypatch):
    monkeypatch.setenv("REVOIR_PASSPHRASE", PASSPHRASE)
    return lay(user, request.param)


def recorded(path):
    """All that a migration may not alter."""
    with Archive.open(path) as archive:
        run = archive.database.run
        bodies = [hashlib.sha256(archive.bodies.read(one)).digest() for (one,) in run("SELECT id FROM bodies")]
        exchanges = [archive.exchanges.get(one) for (one,) in run("SELECT id FROM exchanges")]
        return bodies, exchanges, run("SELECT uid, started, title FROM visits"), list(verify(archive))


def assert_shows_what_was_shown(revoir):
    for url, then in SHOWN.items():
        now = revoir.json("show", url)
        for name in ("title", "problem", "pinned", "tags", "note", "dwell_seconds", "logical_size"):
            assert now[name] == then[name], (url, name)
        assert [visit["start"] for visit in now["visits"]] == [visit["start"] for visit in then["visits"]]
        assert [{name: one[name] for name in then["components"][0]} for one in now["components"]] == then["components"]
    assert b"<p>lichen fern0" in revoir("cat", "https://a.test/", "--at", "2025").stdout
    assert revoir("cat", "https://a.test/", "--rendered").stdout == b"<p>a second screen"
    assert b"https://a.test/" in revoir("search", "scrolled").stdout
    revoir("verify", "--deep")


def test_all_of_it_opens_and_recording_goes_on(user, released):
    revoir = Revoir(user.home)
    assert_shows_what_was_shown(revoir)
    assert revoir("cat", "https://c.test/feed?token=9f8Kq2LmX7vB4nR1tY6w").stdout == b"<p>Feed"
    assert [page["url"] for page in revoir.json("list", "--filter", "often")] == ["https://a.test/"]
    record_page(user, "https://d.test/", components={"https://cdn.test/s.css": "p{}"})
    revoir("compact")
    revoir("verify", "--deep")


def test_a_released_exchange_file_is_read_whole(revoir):
    revoir("import", RELEASED / "exchange-file-1.zip")
    assert_shows_what_was_shown(revoir)


def test_sentences_become_codes(user, revoir):
    with Archive.open(lay(user)) as archive:
        gaps = [archive.exchanges.first(f"https://b.test/{number}.png").error for number in range(8)]
        assert not archive.database.run("SELECT 1 FROM exchanges WHERE error LIKE '%the origin%'")
    assert gaps[3:] == [
        Gap(Cause.REFUSED, at_upstream_proxy=True),
        Gap(Cause.TLS_FAILED, "WRONG_VERSION_NUMBER"),
        Gap(Cause.OVER_MEDIA_LIMIT, "50.0 MB"),
        Gap(Cause.ORIGINAL_ABSENT),
        Gap(Cause.OTHER, "Something that another tool said"),
    ]
    assert [is_abort(gap) for gap in gaps[:4]] == [True, False, True, False]
    found = revoir.json("list", "--where", 'problem contains "refused the connection"')
    assert [page["url"] for page in found] == ["https://down.test/"]


def test_it_gets_the_shape_of_a_new_archive_however_many_open_it_at_once(user, tmp_path):
    def shape(path):
        with Archive.open(path) as archive:
            assert archive.database.value("PRAGMA user_version") == FORMAT_VERSION
            return archive.database.run(COLUMNS), [sql.split() for (sql,) in archive.database.run(OTHER_PARTS)]

    with ThreadPoolExecutor(4) as openers:
        assert list(openers.map(shape, [lay(user)] * 4)) == [shape(User(tmp_path / "new").archive_path)] * 4


def test_a_kill_at_any_point_loses_nothing(user, tmp_path):
    def open_until(path, step):
        return subprocess.run([sys.executable, "-c", KILLED_AT_STEP, path, str(step)], capture_output=True)

    steps = int(open_until(lay(user), -1).stdout)
    expected = recorded(user.archive_path)
    assert expected[-1] == []
    for step in range(steps // 12, steps, steps // 12):
        path = lay(User(tmp_path / str(step)))
        assert open_until(path, step).returncode == -signal.SIGKILL
        assert recorded(path) == expected


@pytest.mark.parametrize("has_log", [False, True])
def test_a_read_only_one_opens_whole_and_is_left_untouched(released, tmp_path, monkeypatch, has_log):
    (writable := User(tmp_path / "copy").archive_path).write_bytes(released.read_bytes())
    expected = recorded(writable)
    if has_log:  # As a crash of the released Revoir leaves it.
        leave_log = (
            "import os, pathlib, sys; from revoir.archive.crypto import keys, passphrase;"
            "path = pathlib.Path(sys.argv[1]);"
            "db = keys.connect(path, passphrase.find_key(path, 0));"
            "db.execute('UPDATE notes SET text = 1'); os._exit(0)"
        )
        subprocess.run([sys.executable, "-c", leave_log, released], check=True)
        released.with_name(released.name + "-shm").unlink()
    before = {path: path.read_bytes() for path in released.parent.iterdir()}
    monkeypatch.setattr(os, "access", lambda *_: False)  # Modes do not bind root.
    assert recorded(released) == expected
    with Archive.open(released) as archive, ThreadPoolExecutor(1) as other:
        note = other.submit(archive.database.value, "SELECT text FROM notes").result()
        assert note == ("1" if has_log else "Water on Fridays")
        with pytest.raises(UnwritableError, match="read-only"):
            archive.database.run("DELETE FROM tags")
    assert {path: path.read_bytes() for path in released.parent.iterdir()} == before


def test_on_a_full_disk_it_borrows_the_reserve_and_gives_it_back(user, monkeypatch):
    path, reserve, lent = lay(user), user.folder / "reserve", []
    reserve.write_bytes(bytes(1_000_000))
    full, migrate_to = shutil.disk_usage(user.folder)._replace(free=0), database.migrate_to
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    monkeypatch.setattr(database, "migrate_to", lambda *step: (lent.append(reserve.stat().st_size), migrate_to(*step)))
    with Archive.open(path):
        assert (set(lent), path.with_suffix(".sqlite-wal").stat().st_size) == ({0}, 0)
    assert reserve.stat().st_size == 1_000_000


def test_format_1_was_never_released(archive, user):
    archive.database.run("PRAGMA user_version = 1")
    with pytest.raises(ArchiveError, match="no released Revoir"):
        Archive.open(user.archive_path)


def test_an_improved_heuristic_is_worked_out_again_and_is_no_damage(user, monkeypatch, caplog):
    expected = recorded(lay(user))
    with Archive.open(user.archive_path) as archive:  # As another method would have left them.
        archive.database.run("UPDATE urls SET key = upper(key); UPDATE pages SET key = upper(key)")
        archive.database.run("UPDATE versions SET digest = randomblob(32)")
        assert list(verify(archive))
    monkeypatch.setattr(heuristics, "_BATCH", 3)
    monkeypatch.setattr(heuristics, "_NOTICED_VISITS", 3)
    monkeypatch.setattr(heuristics, "HEURISTICS", [replace(one, version=99) for one in heuristics.HEURISTICS])
    assert recorded(user.archive_path) == expected
    assert "Upgrading the archive" in caplog.text
    with Archive.open(user.archive_path) as archive:
        assert archive.exchanges.first("http://www.a.test/s.css")
        assert [page.versions for page in archive.pages.spellings("http://a.test/")] == [3]


def test_the_migrations_up_to_format_3_are_frozen():
    """An archive that has had one never has it again, so a change belongs in the files of the next format."""
    scripts = sorted(Path(migrations.__file__).parent.glob("00[23]_*.sql"))
    words = " ".join(word for script in scripts for word in script.read_text().split())
    digest = hashlib.sha256(words.encode()).hexdigest()
    assert digest == "d6608966210c8d571abb790a4a722c70e812546740480474d5bdcf4bbe60835f"
