import asyncio
import gzip
import pydoc
import random
import sys
import time

import pytest

from revoir.archive.archive import Archive
from revoir.archive.bodies import deltas
from revoir.archive.bodies.compact import Compactor, compact
from revoir.archive.check.verify import verify
from revoir.archive.removal.delete import delete_visits
from revoir.model.http.body import Body
from revoir.model.values import Kind, Role, Via, Visit
from revoir.record.recorder import Recorder
from tests.support.archives import at, exchange, record_page
from tests.support.servers.service import background_work, pace_chores

URL = "https://a.test/"


def versions(count, size=20_000):
    chance = random.Random(1)
    text = bytearray(chance.randbytes(size // 2).hex().encode())
    for _ in range(count):
        for _ in range(3):
            place = chance.randrange(size - 40)
            text[place : place + 40] = chance.randbytes(20).hex().encode()
        yield bytes(text)


def record(user, pages):
    with Recorder(user) as recorder:
        for offset, (url, data) in enumerate(pages):
            visit = Visit(url, at("2026") + offset, Via.BROWSER)
            recorder.visit(visit)
            recorder.exchange(exchange(url, data, visit.started, kind=Kind.DOCUMENT), visit, Role.SOURCE)


def record_versions(user, count, size=20_000):
    bodies = list(versions(count, size))
    record(user, [(URL, data) for data in bodies])
    return bodies


def assert_holds(archive, bodies):
    assert [
        archive.bodies.read(body_id) for (body_id,) in archive.database.run("SELECT id FROM bodies ORDER BY id")
    ] == bodies
    assert not list(verify(archive))


def count_deltas(archive):
    return archive.database.value("SELECT count(base_id) FROM bodies")


@pytest.mark.parametrize("size", [20_000, 2_000_000])
def test_thirty_versions_take_a_tenth(user, archive, size):
    bodies = record_versions(user, 30, size)
    compact(archive)
    assert archive.bodies.stored_bytes() <= 0.10 * 30 * len(gzip.compress(bodies[0], 9))
    assert_holds(archive, bodies)
    assert b"".join(archive.bodies.stream(30, 100, 200)) == bodies[-1][100:200]


def test_a_manual_seen_once_takes_four_fifths(user, archive):
    modules = sorted(name for name in sys.modules if name.startswith(f"{asyncio.__name__}."))
    pages = [(URL + name, pydoc.HTMLDoc().docmodule(sys.modules[name]).encode()) for name in modules]
    record(user, pages)
    compact(archive)
    assert 0 < archive.bodies.stored_bytes() <= 0.80 * sum(len(gzip.compress(page, 9)) for _, page in pages)


def test_a_small_page_never_rests_on_a_far_larger_sibling(user, archive):
    small, like_it = versions(2)
    record(user, [(f"{URL}large", small + bytes(1_000_000)), (f"{URL}small", small), (f"{URL}like-it", like_it)])
    compact(archive)
    assert archive.database.run("SELECT base_id FROM bodies ORDER BY id") == [(None,), (None,), (2,)]


def test_renderings_are_compacted_and_hosts_are_kept_apart(user, archive):
    source, first, second, elsewhere = (data.decode() for data in versions(4))
    record_page(user, URL, source, rendering=first)
    record_page(user, URL, source, "2027", rendering=second)
    record_page(user, "https://b.test/", elsewhere)
    compact(archive)
    assert archive.database.run("SELECT base_id FROM bodies ORDER BY id") == [(None,), (1,), (2,), (None,)]


@pytest.mark.parametrize("seed", range(3))
def test_deleting_in_any_order_keeps_the_rest_exact_and_chains_bounded(user, archive, seed):
    chance = random.Random(seed)
    bodies = dict(enumerate(versions(80, 2000), 1))
    record(user, [(URL + chance.choice(["", "", str(number)]), data) for number, data in bodies.items()])
    compact(archive)
    assert count_deltas(archive) > 70
    for visit_id in chance.sample(sorted(bodies), 60):
        delete_visits(archive, [visit_id])
        del bodies[visit_id]
        if chance.random() < 0.3:
            compact(archive)
            assert_holds(archive, list(bodies.values()))
            widest = "SELECT count(base_id) FROM bodies GROUP BY base_id ORDER BY 1 DESC"
            assert archive.database.value(widest) <= deltas.MAX_DELTAS


def test_a_deleted_base_is_gone(user, archive):
    [text] = versions(1)
    record(user, [(URL, text + b"a marker"), (URL, text)])
    compact(archive)
    assert count_deltas(archive) == 1
    delete_visits(archive, [1])
    assert_holds(archive, [text])
    assert archive.bodies.find(Body(text + b"a marker").sha256) is None


def test_a_damaged_delta_does_not_keep_its_base(user, archive):
    record_versions(user, 2)
    compact(archive)
    archive.database.run("UPDATE chunks SET data = x'00' WHERE body_id = 2")
    delete_visits(archive, [1])
    assert archive.database.run("SELECT id FROM bodies") == [(2,)]
    assert {one.pages for one in verify(archive)} == {(URL,)}


@pytest.mark.parametrize("deleted", [1, 2])
def test_another_connection_deletes_while_a_frame_is_made(user, archive, monkeypatch, deleted):
    bodies = record_versions(user, 3)
    tightest = Compactor._tightest

    def interrupted(self, body_id, *rest):
        made = tightest(self, body_id, *rest)
        if body_id == 2:
            with Archive.open(user.archive_path) as other:
                delete_visits(other, [deleted])
        return made

    monkeypatch.setattr(Compactor, "_tightest", interrupted)
    compact(archive)
    del bodies[deleted - 1]
    assert_holds(archive, bodies)
    assert count_deltas(archive) == 1


def test_a_frame_that_reads_back_wrong_is_not_kept(user, archive, monkeypatch):
    bodies = record_versions(user, 2)
    encode = deltas.encode
    monkeypatch.setattr(deltas, "encode", lambda data, base: encode(b"x" * len(data), base))
    compact(archive)
    assert_holds(archive, bodies)


def test_the_background_takes_up_an_interrupted_queue(user, archive, monkeypatch):
    bodies = record_versions(user, 4)
    next(Compactor(archive).steps())
    pace_chores(monkeypatch, 0)
    deadline = time.monotonic() + 30
    with background_work(user):
        while count_deltas(archive) < 3 and time.monotonic() < deadline:
            time.sleep(0.01)
    assert count_deltas(archive) == 3
    assert_holds(archive, bodies)


def test_the_command_shrinks_the_file(user, revoir):
    record_versions(user, 10, 400_000)
    before = user.archive_path.stat().st_size
    assert b"now take" in revoir("compact").stdout
    assert user.archive_path.stat().st_size < before / 2
