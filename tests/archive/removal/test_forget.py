import random
import shutil
from dataclasses import replace
from itertools import islice

import pytest

from revoir.archive.archive import Archive
from revoir.archive.bodies.packed_headers import unpack
from revoir.archive.check.verify import verify
from revoir.archive.removal import forget as forget_module
from revoir.archive.removal import scrub
from revoir.archive.removal.forget import begin_forgetting, finish_forgetting, forgetting_steps, is_forgetting
from revoir.archive.removal.forget_plan import plan_forgetting
from revoir.home.user import User
from revoir.model.errors import ArchiveBusyError
from revoir.model.http.body import Body
from revoir.model.retention.forgetting import parse_target
from revoir.model.values import Kind, Request, Role, Via, Visit
from revoir.record.recorder import Recorder
from revoir.upkeep.forgetting import forget
from tests.support.archives import exchange, record_exchanges, record_page
from tests.support.command import wait_for
from tests.support.servers.service import background_work
from tests.support.traces import all_bytes

MARKED = "https://marker.test/"


def planned(archive, address=None, during=None):
    return plan_forgetting(archive, parse_target(address, during, archive.secrets))


def pages(archive):
    return sorted(page.url for page in archive.pages.list())


def stored_urls(archive):
    return sorted(url for (url,) in archive.database.run("SELECT url FROM urls"))


def assert_whole(archive):
    assert list(verify(archive)) == []


def test_a_site_takes_its_subdomains_and_no_lookalike(user, archive):
    going = ["http://a.test:81/", "https://a.test/", "https://www.a.test/x", "https://x.a.test/"]
    for url in [*going, "https://aa.test/", "https://a-b.test/", "https://a1.test/", "https://a.test.b.test/"]:
        record_page(user, url)
    assert sorted(planned(archive, "A.test").whole_pages) == going
    assert planned(archive, "a.test:81").whole_pages == ["http://a.test:81/"]
    assert planned(archive, "a.test/#top").whole_pages == ["https://a.test/"]


def test_a_range_leaves_the_other_visits_and_none_of_its_title(user, archive):
    record_page(user, "https://a.test/", "one", "20260101")
    record_page(user, "https://a.test/", "marker", "20260102", title="marker", dwell_seconds=5)
    record_page(user, "https://a.test/", "one", "20260103")
    record_exchanges(user, exchange("https://b.test/marker", "x", "20260102"), exchange("https://b.test/", "x", "2025"))
    forget(user, archive, planned(archive, during="20260102"))
    [page] = archive.pages.list()
    assert (page.visits, page.versions, page.title, page.dwell_seconds) == (2, 1, "", 0)
    assert stored_urls(archive) == ["https://a.test/", "https://b.test/"]
    assert_whole(archive)
    assert b"marker" not in all_bytes(user)


def test_routes_and_proxy_visits_keep_what_they_share(user, archive):
    first = record_page(user, "https://a.test/", "app", components={"https://a.test/a.js": "js"}, rendering="marker")
    record_page(user, "https://a.test/route", None, "202602", continues=first.uid, rendering="route")
    style = {"https://p.test/p.css": "css"}
    record_page(user, "https://p.test/", "same", "202603", components=style, via=Via.PROXY)
    record_page(user, "https://p.test/", "same", "202604", via=Via.PROXY)
    assert planned(archive, "https://a.test/").needed_exchanges == 2
    forget(user, archive, planned(archive, "https://a.test/"))
    forget(user, archive, planned(archive, during="202603"))
    held = {
        url: {archive.bodies.read(body) for (body,) in archive.database.run(_BODIES, (url,))} for url in pages(archive)
    }
    assert held == {"https://a.test/route": {b"app", b"js", b"route"}, "https://p.test/": {b"same", b"css"}}
    assert_whole(archive)


def test_a_later_route_keeps_only_the_pictures_that_it_showed(user, archive):
    pictures = {"https://cdn.test/marker.png": "marker", "https://a.test/logo.png": "logo"}
    logo = '<img src="/logo.png">'
    shown = f'{logo}<img src="https://cdn.test/marker.png">'
    first = record_page(user, "https://a.test/album", "app", components=pictures, rendering=shown)
    record_page(user, "https://a.test/route", None, "202602", continues=first.uid, rendering=logo)
    forget(user, archive, planned(archive, "https://a.test/album"))
    assert stored_urls(archive) == ["https://a.test/album", "https://a.test/logo.png"]
    assert_whole(archive)
    assert b"marker" not in all_bytes(user)


_BODIES = """SELECT body_id FROM visit_bodies JOIN visits ON visits.id = visit_id JOIN pages ON pages.id = page_id
    WHERE url = ?"""


def test_a_url_that_is_no_page_leaves_the_pages_that_held_it(user, archive):
    record_page(user, "https://a.test/", components={"https://a.test/marker.png": "marker", "https://a.test/b.js": "b"})
    plan = planned(archive, "https://a.test/marker.png")
    assert len(plan.losing_pages) == 1
    forget(user, archive, plan)
    assert stored_urls(archive) == ["https://a.test/", "https://a.test/b.js"]
    assert_whole(archive)
    assert b"marker" not in all_bytes(user)


def test_a_redirect_that_another_page_needs_stays(user, archive):
    hop = exchange("https://short.test/i", status=302, kind=Kind.IMAGE, headers={"Location": "https://a.test/i.png"})
    record_page(user, "https://b.test/", components={"https://short.test/i": hop, "https://a.test/i.png": "i"})
    record_page(user, "https://a.test/")
    forget(user, archive, planned(archive, "a.test"))
    assert stored_urls(archive) == ["https://a.test/i.png", "https://b.test/", "https://short.test/i"]
    packed = archive.database.value("SELECT headers FROM exchanges WHERE status = 302")
    assert dict(unpack(packed)[1])["Location"] == "https://a.test/i.png"


def test_an_open_tab_does_not_bring_its_visit_back(user, archive):
    visit = record_page(user, "https://marker.test/")
    forget(user, archive, planned(archive, "marker.test"))
    with Recorder(user) as recorder:
        recorder.visit(replace(visit, dwell_seconds=9))
        recorder.exchange(exchange("https://marker.test/large", b"marker" * 2**20), visit, Role.EXTRA)
        recorder.visit(Visit("https://b.test/", visit.started + 1, Via.BROWSER, led_by=visit.uid))
    assert archive.database.run("SELECT led_by FROM visits") == [(None,)]
    assert archive.database.value("SELECT count(*) FROM bodies") == 0
    assert b"marker" not in all_bytes(user)


def test_no_copy_stays_where_rows_moved_between_pages(user, archive):
    """With secure_delete alone, this many rows in this order leave stale copies."""
    chance = random.Random(1)
    with archive.write() as writer:
        for number in range(1500):
            site = chance.choice(["marker", "kept", "other"])
            visit = Visit(
                f"https://{site}.test/{chance.random()}", number, Via.BROWSER, title=f"{chance.random()}{site}"
            )
            writer.visit(visit)
            body = chance.randbytes(chance.randrange(600)) + site.encode()  # Too random to compress.
            writer.exchange(exchange(visit.url, body, number), visit.uid, Role.SOURCE)
    archive.database.run("ANALYZE")
    forget(user, archive, planned(archive, "marker.test"))
    assert_whole(archive)
    assert archive.database.value("PRAGMA freelist_count") == 0
    assert b"marker" not in all_bytes(user)


def test_after_any_step_the_archive_is_usable_and_the_work_can_be_finished(user, tmp_path):
    record_page(user, "https://marker.test/", "marker")
    source = exchange("https://b.test/", "kept", request=Request("https://b.test/", headers=[("Referer", MARKED)]))
    record_page(user, "https://b.test/", source)
    for steps in range(7):
        copy = User(shutil.copytree(user.home, tmp_path / str(steps)))
        with Archive.open(copy.archive_path) as archive:
            begin_forgetting(archive, planned(archive, "marker.test"))
            assert len(list(islice(forgetting_steps(archive), steps))) == steps
        record_page(copy, "https://c.test/", "meanwhile")
        with Archive.open(copy.archive_path) as archive:
            assert_whole(archive)
            with background_work(copy):
                wait_for(lambda: not is_forgetting(archive))
            assert pages(archive) == ["https://b.test/", "https://c.test/"]
            assert archive.bodies.read(archive.bodies.find(Body(b"meanwhile").sha256)) == b"meanwhile"
            assert_whole(archive)
        assert b"marker" not in all_bytes(copy)


def test_a_long_read_is_reported_and_not_passed_off_as_success(user, archive, monkeypatch):
    record_page(user, MARKED)
    monkeypatch.setattr(forget_module, "_WAL_SECONDS", 0)
    archive.database.connection.set_busy_timeout(10)
    with Archive.open(user.archive_path) as reader, reader.database.transaction(write=False):
        assert reader.pages.count() == 1
        with pytest.raises(ArchiveBusyError, match="traces remain"):
            forget(user, archive, planned(archive, MARKED))
    assert is_forgetting(archive)
    finish_forgetting(archive)
    assert b"marker" not in all_bytes(user)


def test_tables_are_put_back_whole_in_slices(user, archive, monkeypatch):
    monkeypatch.setattr(scrub, "_ROWS_AT_ONCE", 2)
    urls = [f"https://kept.test/{number}" for number in range(5)]
    for url in (MARKED, *urls):
        record_page(user, url, url)
    forget(user, archive, planned(archive, MARKED))
    assert pages(archive) == stored_urls(archive) == urls
    assert_whole(archive)
