"""A file that was cut, emptied or partly overwritten."""

import json
import os
import random
import signal
import subprocess
import sys

import pytest

from revoir.archive.archive import Archive
from revoir.archive.check import damaged_copies
from revoir.archive.check.salvage import replacing
from revoir.archive.check.salvage.replacing import salvage
from revoir.archive.check.verify import verify
from revoir.archive.later_renderings import Drawing
from revoir.model.errors import ArchiveBusyError
from revoir.model.http.fence import RECORDED_HERE
from revoir.model.values import Kind, Role, Via, Visit
from revoir.record.recorder import Recorder
from revoir.web.server import Manager
from tests.archive.test_migrations import assert_shows_what_was_shown, lay
from tests.support import warcs
from tests.support.archives import at, exchange, record_page
from tests.support.command import Revoir, wait_for
from tests.support.damage import PASSPHRASE, overwrite, pages_of, readable
from tests.support.merging import merge
from tests.support.servers.manager import Client

NOISE = random.Random(5).randbytes(4096)
NEW = {"https://new.test/": b"<p>Hello"}
plain_only = pytest.mark.parametrize("stored", ["plain"], indirect=True)
KILLED_AT_STEP = """
import itertools, os, pathlib, sys
from revoir.archive.check.salvage.replacing import salvage
steps = itertools.count()
def step(event, _):
    if event in ("os.rename", "os.remove", "shutil.copyfile") and next(steps) == int(sys.argv[2]):
        os.kill(os.getpid(), 9)
sys.addaudithook(step)
salvage(pathlib.Path(sys.argv[1]))
"""
CRASHING = """
import os, pathlib, sys
from revoir.archive.archive import Archive
archive = Archive.open(pathlib.Path(sys.argv[1]))
archive.database.run("UPDATE notes SET text = 'only in the log'")
os._exit(0)
"""


def cut(path):
    os.truncate(path, path.stat().st_size - 4096)


def spoil_the_list(user):
    overwrite(user.archive_path, pages_of(user, "pages")[-1], NOISE)


def crash(user):
    subprocess.run([sys.executable, "-c", CRASHING, user.archive_path], check=True)


def notes(user):
    with Archive.open(user.archive_path) as archive:
        return {text for (text,) in archive.database.run("SELECT text FROM notes")}


def only_the_salvage_is_reported(user):
    with Archive.open(user.archive_path) as archive:
        return ["salvaged" in damage.what for damage in verify(archive)] == [True]


def test_the_last_4_kib_are_cut_off(user, revoir, stored):
    cut(user.archive_path)
    damaged = user.archive_path.read_bytes()
    assert b"--repair" in revoir("verify", expect=1).stderr
    said = revoir("verify", "--repair").stdout.decode()
    [kept] = damaged_copies.kept(user.archive_path)
    assert ("60 pages with 120 visits" in said, str(kept) in said, kept.read_bytes() == damaged) == (True,) * 3
    assert all(url.removesuffix(".png") in said for url in set(stored) - readable(user, stored))
    assert user.archive_path.read_bytes()[:16] == damaged[:16]  # It is as encrypted as it was.
    record_page(user, *NEW)
    revoir("verify")
    assert readable(user, NEW)


def test_pages_that_lose_all_their_visits_cost_neither_the_rest_nor_their_notes(user, stored):
    with Archive.open(user.archive_path) as archive:
        archive.database.run("PRAGMA foreign_keys = OFF; DELETE FROM visits WHERE page_id IN (9, 10)")
    lost = ["https://site2.test/page8", "https://site0.test/page9"]
    assert sorted(salvage(user.archive_path).losses) == sorted(f"Lost, with all its visits: {url}" for url in lost)
    with Archive.open(user.archive_path) as archive:
        noted = {url for (url,) in archive.database.run("SELECT url FROM pages JOIN notes ON page_id = id")}
        assert (archive.pages.count(), len(noted), lost[1] in noted) == (59, 6, True)
    assert only_the_salvage_is_reported(user)


@plain_only
@pytest.mark.parametrize("tables", [("visits",), ("visits", "pages", "components")], ids=" ".join)
def test_documents_that_lose_their_visits_are_listed_again(user, revoir, stored, tables):
    with Archive.open(user.archive_path) as archive:
        trees = archive.database.run("SELECT name, tbl_name FROM sqlite_schema WHERE rootpage")
    for offset in [offset for tree, table in trees if table in tables for offset in pages_of(user, tree)]:
        overwrite(user.archive_path, offset, NOISE)
    assert "60 pages with 120 visits" in salvage(user.archive_path).summary
    assert only_the_salvage_is_reported(user)
    assert b"https://site1.test/page7 " in revoir("search", "word7").stdout
    assert len(notes(user)) == ("pages" not in tables)  # None passes to another page.


def test_a_later_rendering_is_made_again_and_is_not_taken_for_a_loss(user):
    record_page(user, "https://a.test/", rendering="<p>Seen")
    record_page(user, *NEW, via=Via.PROXY)
    with Archive.open(user.archive_path) as archive:
        assert archive.later_renderings.put(2, Drawing("<p>Hello again"), at("2026"))
    for tree in ("renderings", "renderings_by_visit", "renderings_by_body", "renderings_by_thumbnail"):
        overwrite(user.archive_path, pages_of(user, tree)[0], NOISE)
    assert salvage(user.archive_path).losses == ["May have lost a visit, or a part of one: https://a.test/"]
    with Archive.open(user.archive_path) as archive:
        assert archive.later_renderings.of(2) is None and archive.later_renderings.next_queued(0, 0) == 2
    assert only_the_salvage_is_reported(user)


def test_what_was_imported_never_comes_back_as_recorded_here(user, tmp_path):
    record_page(user, *NEW)
    (path := tmp_path / "theirs.warc").write_bytes(warcs.response("https://new.test/planted.js", b"run()"))
    merge(user, path)
    for offset in pages_of(user, "arrivals"):
        overwrite(user.archive_path, offset, NOISE)
    salvage(user.archive_path)
    with Archive.open(user.archive_path) as archive:
        assert [RECORDED_HERE in archive.exchanges.arrivals(one) for one in (1, 2)] == [True, False]


@plain_only
def test_a_file_that_is_still_being_copied_is_left_alone(user, stored, monkeypatch):
    whole, build = user.archive_path.read_bytes(), replacing.build
    os.truncate(user.archive_path, len(whole) // 2)
    monkeypatch.setattr(replacing, "build", lambda *given: (build(*given), user.archive_path.write_bytes(whole))[0])
    with pytest.raises(ArchiveBusyError, match="still being written"):
        salvage(user.archive_path)
    assert (readable(user, stored), damaged_copies.kept(user.archive_path)) == (set(stored), [])


@pytest.mark.parametrize("link", ["archive", "archive/archive.sqlite"])
def test_a_disk_that_is_not_connected_is_not_damage(user, revoir, link, tmp_path):
    (user.folder / link).parent.mkdir(parents=True, exist_ok=True)
    (user.folder / link).symlink_to(tmp_path / "disk" / link)
    for command in ("list", "verify --repair"):
        assert b"Is its disk connected?" in revoir(*command.split(), expect=2).stderr
    assert not (tmp_path / "disk").exists()


def test_a_list_that_was_partly_printed_is_not_printed_again(user, revoir):
    with Recorder(user) as recorder:
        for number in range(700):
            recorder.visit(Visit(f"https://a.test/{number:03}", at("2026") + number, Via.HISTORY))
    spoil_the_list(user)
    command = ("list", "--json", "--sort", "url")
    assert b"Run the command again" in revoir(*command, expect=1).stderr
    assert len(json.loads(revoir(*command).stdout)) == 700


@pytest.mark.parametrize("lose", [lambda path: os.truncate(path, 0), os.unlink], ids=["empty", "missing"])
def test_an_archive_that_is_gone_is_never_silently_a_new_one(user, revoir, stored, lose):
    start = user.archive_path.read_bytes()[:16]
    lose(user.archive_path)
    for command in ("verify", "list", "verify"):
        assert b"damaged" in revoir(command, expect=1).stderr
    assert b"a new archive was begun" in revoir("verify", "--repair").stdout
    assert (revoir.json("list"), user.archive_path.read_bytes()[:16]) == ([], start)


def test_an_empty_file_is_damage_even_if_no_mark_tells_of_an_archive(user, revoir):
    user.archive_path.touch()
    assert b"empty" in revoir("verify", expect=1).stderr


@pytest.mark.parametrize(
    ("tree", "kind"),
    [
        *(("sqlite_schema", "internal"), ("sqlite_schema", "leaf"), ("chunks", "internal")),
        *((table, "leaf") for table in ("bodies", "urls", "exchanges", "pages", "visits", "components", "renderings")),
    ],
)
def test_what_other_pages_repeat_is_not_lost(user, stored, tree, kind):
    overwrite(user.archive_path, pages_of(user, tree, kind)[0], NOISE)
    assert salvage(user.archive_path).losses == []
    assert only_the_salvage_is_reported(user)
    assert (readable(user, stored), notes(user)) == (set(stored), {"a note"})


@plain_only
@pytest.mark.parametrize("rowid", [1, 4, 6, 100])
def test_a_row_with_an_altered_rowid_is_not_taken_for_another(user, stored, rowid):
    data, leaf = user.archive_path.read_bytes(), pages_of(user, "urls")[0]
    fifth_cell = leaf + int.from_bytes(data[leaf + 16 : leaf + 18])
    assert data[fifth_cell + 1] == 5
    overwrite(user.archive_path, fifth_cell + 1, bytes([rowid]))
    salvage(user.archive_path)
    assert readable(user, stored) == set(stored)


@pytest.mark.parametrize("stored", ["encrypted"], indirect=True)
def test_a_bit_in_an_encrypted_page_costs_one_body_and_not_the_page(user, stored):
    offset = pages_of(user, "chunks")[0] + 4000
    overwrite(user.archive_path, offset, bytes([user.archive_path.read_bytes()[offset] ^ 1]))
    salvage(user.archive_path)
    assert set(stored) - readable(user, stored) == {"https://site0.test/page0"}


@plain_only
def test_a_body_whose_name_is_lost_twice_is_named_again(user, stored):
    for offset in pages_of(user, "sqlite_autoindex_bodies_1") + pages_of(user, "bodies")[:1]:
        overwrite(user.archive_path, offset, NOISE)
    salvage(user.archive_path)
    assert only_the_salvage_is_reported(user)
    assert readable(user, stored) == set(stored)


@plain_only
def test_a_row_that_names_another_body_is_not_believed(user, revoir, stored):
    with Archive.open(user.archive_path) as archive:
        [(body_id, headers)] = archive.database.run("SELECT body_id, headers FROM exchanges WHERE id = 3")
        [(seen,)] = archive.database.run("SELECT seen FROM exchanges WHERE id = 3")
    data, leaf = user.archive_path.read_bytes(), pages_of(user, "exchanges")[0]
    offset = data.index(bytes([body_id]) + headers, data.index(seen.to_bytes(8), leaf))
    overwrite(user.archive_path, offset, bytes([body_id + 2]))
    assert set(stored) - readable(user, stored) == {"https://site0.test/page0"}
    revoir("verify", expect=1)
    revoir("verify", "--repair")
    assert readable(user, stored) == set(stored)


@plain_only
def test_a_rendering_that_names_another_body_is_not_shown(user, revoir, stored):
    with Archive.open(user.archive_path) as archive:
        [(taken, body_id)] = archive.database.run("SELECT taken, body_id FROM renderings WHERE id = 2")
    leaf = pages_of(user, "renderings")[0]
    offset = user.archive_path.read_bytes().index(taken.to_bytes(8) + bytes([body_id]), leaf) + 8
    overwrite(user.archive_path, offset, bytes([body_id + 3]))
    assert revoir("cat", "--rendered", url := "https://site0.test/page0").stdout == stored[url] + b" shown"


def test_what_a_crash_left_in_the_log_is_salvaged(user, stored):
    crash(user)
    overwrite(user.archive_path, 0, NOISE)
    salvage(user.archive_path)
    assert (readable(user, stored), notes(user)) == (set(stored), {"only in the log"})


@pytest.mark.parametrize("kind", ["plain", "encrypted"])
def test_format_2_is_salvaged_and_then_upgraded(user, kind):
    revoir, path = Revoir(user.home, REVOIR_PASSPHRASE=PASSPHRASE), lay(user, kind)
    overwrite(path, 16, NOISE[16:])
    revoir("verify", "--repair")
    assert_shows_what_was_shown(revoir)


@pytest.mark.parametrize("stored", ["encrypted"], indirect=True)
def test_a_wrong_passphrase_changes_nothing(user, stored):
    overwrite(user.archive_path, 0, NOISE)
    before = user.archive_path.read_bytes()
    assert b"wrong passphrase" in Revoir(user.home, REVOIR_PASSPHRASE="another")("verify", "--repair", expect=2).stderr
    assert [path.read_bytes() for path in user.archive_path.parent.iterdir()] == [before]


@plain_only
def test_a_kill_at_any_point_loses_nothing(user, stored):
    crash(user)
    overwrite(user.archive_path, 0, NOISE)
    files = {path: path.read_bytes() for path in user.archive_path.parent.iterdir()}
    for step in range(100):
        damaged_copies.remove(user.archive_path)
        for path, data in files.items():
            path.write_bytes(data)
        done = subprocess.run([sys.executable, "-c", KILLED_AT_STEP, user.archive_path, str(step)])
        salvage(user.archive_path)
        assert (readable(user, stored), notes(user)) == (set(stored), {"only in the log"})
        assert damaged_copies.kept(user.archive_path)[0].read_bytes() == files[user.archive_path]
        if done.returncode != -signal.SIGKILL or step == 7:
            break
    assert step > 4


def test_recording_goes_on_while_others_have_the_archive_open(user, stored):
    overwrite(user.archive_path, pages_of(user, "exchanges")[-1], NOISE)
    damaged = user.archive_path.read_bytes()
    told, [(url, source)] = [], NEW.items()
    with Archive.open(user.archive_path) as reader, Recorder(user, told.append) as recorder:
        recorder.visit(visit := Visit(url, at("2026"), Via.BROWSER))
        recorder.exchange(exchange(url, source, kind=Kind.DOCUMENT), visit, Role.SOURCE)
        wait_for(lambda: recorder.is_idle or recorder.problem)
        assert (recorder.problem, recorder.lost, "salvaged" in told[0]) == (None, 0, True)
        assert reader.exchanges.last(url)
    assert readable(user, stored | NEW) == {*stored, *NEW}
    assert only_the_salvage_is_reported(user)
    assert damaged_copies.kept(user.archive_path)[0].read_bytes() == damaged


@plain_only
@pytest.mark.parametrize(
    "command",
    [
        "list",
        "search word7",
        "cat https://site1.test/page7",
        "export out.warc --with-signed-in",
        "purge --where url=page7 --yes",
    ],
)
def test_a_command_that_meets_the_damage_goes_on(user, revoir, stored, command, tmp_path):
    for tree in ("pages", "exchanges"):
        overwrite(user.archive_path, pages_of(user, tree)[0], NOISE)
    done = revoir(*(word.replace("=", " contains ") for word in command.split()), cwd=tmp_path)
    assert b"salvaged" in done.stderr
    assert b"7" in done.stdout or (tmp_path / "out.warc").exists()
    assert b"salvaged" in revoir("verify", expect=1).stdout


@plain_only
@pytest.mark.parametrize("spoil", [lambda user: cut(user.archive_path), spoil_the_list])
def test_the_manager_goes_on(user, stored, spoil):
    spoil(user)
    with Manager(user, port=0) as manager:
        reply = Client(manager.port, user.token()).get("/")
    assert (reply.status, "Page 59" in reply.text) == (200, True)
    assert damaged_copies.kept(user.archive_path)


@plain_only
@pytest.mark.parametrize("command", ["encrypt", "forget site1.test --yes"])
def test_the_damaged_file_is_not_kept_against_the_users_wish(user, revoir, stored, command):
    cut(user.archive_path)
    done = revoir(*command.split())
    assert b".damaged-" in done.stdout + done.stderr
    assert not any(b"site1.test" in path.read_bytes() for path in user.folder.rglob("*") if path.is_file())
