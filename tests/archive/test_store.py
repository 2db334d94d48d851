import random
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.archive.archive import Archive
from revoir.archive.check.verify import verify
from revoir.archive.statistics.space import totals
from revoir.model.errors import ArchiveError
from revoir.model.http.body import CHUNK_BYTES, Body
from revoir.model.values import Kind, Rendering, Role, Via, Visit, Window
from revoir.record.recorder import Recorder
from tests.support.archives import at, exchange, record_exchanges, record_page

URL = "https://a.test/"


def only_page(archive):
    [page] = archive.pages.list()
    return page


def test_a_revisit_adds_a_visit_and_no_version(user, archive):
    record_page(user, URL, seen="2025", components={URL + "a.png": b"1", URL + "a.js?_=1": "x"}, dwell_seconds=2)
    before = totals(archive)
    record_page(user, URL, seen="2026", components={URL + "a.js?_=2": "x", URL + "a.png": b"1"}, dwell_seconds=3)
    page = only_page(archive)
    assert (page.visits, page.versions, page.dwell_seconds) == (2, 1, 5)
    assert (page.first_visit, page.last_visit) == (at("2025"), at("2026"))
    assert (page.logical_size, page.physical_size) == (2 * before.distinct_bytes, before.stored_body_bytes)
    assert totals(archive).bodies == before.bodies


def test_a_change_of_the_same_size_adds_a_version_and_one_body(user, archive):
    for seen, image in (("2024", b"A"), ("2025", b"B"), ("2026", b"A")):
        record_page(user, URL, seen=seen, components={URL + "a.png": image})
    page = only_page(archive)
    assert (page.visits, page.versions, totals(archive).bodies) == (3, 2, 3)
    assert [version.visits for version in archive.pages.versions(page.id)] == [2, 1]


def test_a_visit_that_loads_slowly_leaves_no_partial_version(user, archive):
    record_page(user, URL, seen="2025", components={URL + "a.png": b"1"})
    visit = record_page(user, URL, seen="2026")
    record_exchanges(user, exchange(URL + "a.png", b"1"), visit=visit, role=Role.COMPONENT)
    assert (only_page(archive).versions, totals(archive).versions) == (1, 1)


def test_icons_beacons_and_cancelled_requests_make_no_version(user, archive):
    record_page(user, URL, seen="2025")
    incidental = [
        exchange(URL + "favicon.ico", b"i", kind=Kind.ICON),
        exchange(URL + "ping", b"ok", kind=Kind.BEACON),
        exchange(URL + "slow", None, status=None, error="net::ERR_ABORTED"),
    ]
    record_page(user, URL, components={one.request.url: one for one in incidental})
    assert only_page(archive).versions == 1


def test_a_page_says_why_it_is_not_valid(user, archive):
    record_page(user, URL, exchange(URL, "no", status=404))
    assert only_page(archive).problem == "HTTP 404"


def test_updates_to_a_visit_replace_its_figures(user, archive):
    visit = record_page(user, URL, dwell_seconds=1, title="One")
    with Recorder(user) as recorder:
        recorder.visit(replace(visit, dwell_seconds=4.5, title="Two", window=Window(1, 2, 800, 600)))
    page = only_page(archive)
    assert (page.visits, page.dwell_seconds, page.title) == (1, 4.5, "Two")
    assert archive.visits.of_page(page.id)[0].window == Window(1, 2, 800, 600)


def test_a_route_shares_what_its_document_loaded(user, archive):
    first = record_page(user, URL, components={URL + "app.js": "js", URL + "a.png": b"1"})
    record_page(user, URL + "inbox", None, "2027", continues=first.uid, led_by=first.uid)
    record_page(user, URL, None, "2028", continues=first.uid)
    home, route = archive.pages.list()
    [visit] = archive.visits.of_page(route.id)
    assert {one.exchange.url for one in archive.visits.components(visit.id)} == {URL, URL + "app.js", URL + "a.png"}
    assert archive.visits.get(visit.led_by).uid == first.uid
    assert (home.visits, home.versions, route.versions) == (2, 1, 1)


def test_a_replaced_rendering_leaves_no_body_behind(user, archive):
    visit = record_page(user, URL, rendering="<p>0", thumbnail=b"jpeg")
    first = archive.visits.renderings(1)[0].taken
    with Recorder(user) as recorder:
        for tick in range(1, 30):
            taken = first if tick < 10 else first + tick
            recorder.rendering(Rendering(f"<p>{tick}", taken, replaces=taken - 1), visit)
    assert [archive.bodies.read(one.body.id) for one in archive.visits.renderings(1)] == [b"<p>9", b"<p>29"]
    assert archive.bodies.read(only_page(archive).thumbnail_id) == b"jpeg"
    assert totals(archive).bodies == 4


@pytest.mark.parametrize("size", [0, CHUNK_BYTES, CHUNK_BYTES + 1, 2 * CHUNK_BYTES + 77])
def test_bodies_of_any_size_come_back_whole_and_in_ranges(user, archive, size):
    chance = random.Random(size)
    data, body = chance.randbytes(size), Body()
    for offset in range(0, size, 1_000_003):
        body.write(data[offset : offset + 1_000_003])
    assert body.bytes_in_memory <= CHUNK_BYTES
    record_exchanges(user, replace(exchange(URL), body=body))
    body_id = archive.bodies.find(body.sha256)
    assert archive.bodies.read(body_id) == data
    for _ in range(5):
        start, end = sorted(chance.randint(0, size + 5) for _ in range(2))
        assert b"".join(archive.bodies.stream(body_id, start, end)) == data[start:end]
    assert not list(verify(archive))


STEPS = st.lists(
    st.tuples(st.sampled_from(["visit", "route", "exchange", "rendering", "commit"]), *[st.integers(0, 2)] * 3)
)


@settings(max_examples=40)
@given(STEPS)
def test_the_list_agrees_with_the_rows_after_any_writes(tmp_path_factory, steps):
    with Archive.open(tmp_path_factory.mktemp("user") / "archive.sqlite") as archive:
        visits = [Visit(URL, 0, Via.BROWSER)]
        remaining = iter(enumerate(steps))
        for _ in range(len(steps) + 1):
            with archive.write() as writer:
                writer.visit(visits[0])
                for time, (step, one, two, three) in remaining:
                    visit = visits[-1 - one % len(visits)]
                    if step == "commit":
                        break
                    if step == "exchange":
                        writer.exchange(exchange(f"{URL}{two}", str(three), time), visit.uid, list(Role)[two])
                    elif step == "rendering":
                        writer.rendering(Rendering(str(two), time, b"1" if three else None), visit.uid)
                    else:
                        continues = visit.uid if step == "route" else None
                        visits.append(Visit(f"{URL}{two}", time, Via.BROWSER, dwell_seconds=three, continues=continues))
                        writer.visit(visits[-1])
        assert not list(verify(archive))
        run = archive.database.run
        counted = "SELECT page_id, body_id, count(*) FROM visit_bodies JOIN visits ON id = visit_id GROUP BY 1, 2"
        assert run("SELECT * FROM page_bodies ORDER BY 1, 2") == run(counted)


def test_files_are_for_their_owner_only(user, archive):
    record_page(user, URL)
    user.token()
    user.change_settings(paused=True)
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in [user.home, *user.home.rglob("*")]}
    assert any(path.name.endswith("-wal") for path in modes)
    assert not [path for path, mode in modes.items() if mode & 0o077]


def test_a_newer_format_is_refused_and_left_alone(user, revoir):
    record_page(user, URL)
    with Archive.open(user.archive_path) as archive:
        archive.database.run("PRAGMA user_version = 99")
    before = user.archive_path.read_bytes()
    assert b"newer" in revoir("list", expect=2).stderr
    assert user.archive_path.read_bytes() == before


def test_other_files_are_refused(user):
    sqlite3.connect(user.archive_path, isolation_level=None).execute("CREATE TABLE other (x)").connection.close()
    with pytest.raises(ArchiveError, match="not a Revoir archive"):
        Archive.open(user.archive_path)
    user.archive_path.write_bytes(b"junk" * 2000)
    with pytest.raises(ArchiveError, match="not a Revoir archive"):
        Archive.open(user.archive_path)


def test_several_writers_can_make_and_fill_one_archive(user):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: record_page(user, f"{URL}{number}"), range(12)))
    with Archive.open(user.archive_path) as archive:
        assert archive.pages.count() == 12
