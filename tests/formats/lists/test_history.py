import sqlite3
from contextlib import closing

import pytest

from revoir.model.moments import LATEST, Moment, rfc3339
from revoir.model.query.filters import parse_filter
from revoir.replay.resolver import Resolver
from tests.support.archives import at, exchange, record_page
from tests.support.browsers.browser import browser_script
from tests.support.importing import all_visits, imported, row_counts
from tests.support.samples import sample
from tests.support.servers.site import Site

LINK, REDIRECTED, FRAME = 0, 0x80000000, 3


def chrome_history(path, *visits, journal="DELETE"):
    """Returns the open connection. A visit is (url, digits of its time, from_visit, transition)."""
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        f"""PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = {journal};
        CREATE TABLE urls (id INTEGER PRIMARY KEY, url, title);
        CREATE TABLE visits (id INTEGER PRIMARY KEY, url, visit_time, from_visit, transition, visit_duration)"""
    )
    for url, when, *rest in visits:
        url_id = database.execute("INSERT INTO urls VALUES (NULL, ?, 'From history')", (url,)).lastrowid
        row = (url_id, at(when) + 11644473600_000000, *rest)
        database.execute("INSERT INTO visits VALUES (NULL, ?, ?, ?, ?, 2500000)", row)
    return database


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [("chrome", 6, "2021-01-17T06:16:15"), ("firefox", 3, "2020-06-27T09:29:54"), ("safari", 2, "2021-04-18T01:03:44")],
)
def test_samples(user, archive, name, count, first):
    path = sample(f"browserexport/{name}.sqlite")
    assert imported(user, archive, path).problem is None
    visits, before = all_visits(archive), row_counts(archive)
    assert (len(visits), rfc3339(visits[0].started)[:19]) == (count, first)
    imported(user, archive, path)
    assert row_counts(archive) == before
    assert "cut short or corrupt" in imported(user, archive, path.read_bytes()[:20_000]).problem


@pytest.mark.parametrize("journal", ["WAL", "TRUNCATE"])
def test_a_locked_history_in_mid_transaction_gives_what_is_committed(user, archive, tmp_path, journal):
    (profile := tmp_path / "profile").mkdir()
    visits = [
        ("https://a.test/", "202401", 0, LINK),
        ("https://short.test/", "202402", 1, LINK),
        ("https://b.test/", "202403", 2, REDIRECTED),
        ("https://frame.test/", "202404", 3, FRAME),
        ("chrome://settings/", "202405", 0, LINK),
    ]
    with closing(chrome_history(profile / "History", *visits, journal=journal)) as database:
        database.executescript(
            """PRAGMA cache_size = 1; BEGIN; UPDATE urls SET title = 'Not committed';
            DELETE FROM visits; INSERT INTO urls VALUES (NULL, zeroblob(500000), '')"""
        )
        before = {path: path.read_bytes() for path in profile.iterdir()}
        assert imported(user, archive, profile / "History").problem is None
        assert {path: path.read_bytes() for path in profile.iterdir()} == before
    first, second = all_visits(archive)
    assert (first.title, first.dwell_seconds, first.started) == ("From history", 2.5, at("202401"))
    assert (second.url, second.led_by) == ("https://b.test/", first.id)


def test_firefox_view_times_go_to_their_visits(user, archive, tmp_path):
    with closing(sqlite3.connect(tmp_path / "places.sqlite")) as database:
        database.executescript(
            """CREATE TABLE moz_places AS SELECT 1 AS id, 'https://a.test/' AS url, NULL AS title;
            CREATE TABLE moz_historyvisits (id, from_visit, place_id, visit_date, visit_type);
            INSERT INTO moz_historyvisits VALUES (1, 0, 1, 1600000000000000, 1), (2, 1, 1, 1700000000000000, 1);
            CREATE TABLE moz_places_metadata (place_id, created_at, total_view_time);
            INSERT INTO moz_places_metadata VALUES (1, 1600000000020, 4000), (1, 1700000000020, 9000)"""
        )
    imported(user, archive, tmp_path / "places.sqlite")
    assert [visit.dwell_seconds for visit in all_visits(archive)] == [4, 9]


def test_a_visit_with_no_content_hides_nothing(user, archive, tmp_path):
    url, moved = "https://a.test/", "https://moved.test/"
    redirect = exchange(moved, "", "2024", status=301, headers={"Location": url}, kind="document")
    record_page(
        user, url, exchange(url, "Gone", "2024", status=404), "2024", title="Real", components={moved: redirect}
    )
    visits = [(url, "2023", 0, LINK), (url, "2025", 0, LINK), (moved, "2025", 0, LINK), (f"{url}new", "2025", 0, LINK)]
    chrome_history(tmp_path / "History", *visits).close()
    imported(user, archive, tmp_path / "History")
    resolver = Resolver(archive)
    stored = resolver.first_visit(url)
    assert stored.started == at("2024")
    assert resolver.page(url, LATEST) == resolver.page(moved, LATEST) == stored
    assert resolver.page(url, Moment(at("202306"))) is None
    assert resolver.page(f"{url}new", LATEST).via == "history"
    [page] = archive.pages.list(where=parse_filter("has content"))
    assert (page.title, page.problem, page.visits) == ("Real", "HTTP 404", 3)


def test_pages_are_marked_until_save_fetches_them(revoir, tmp_path):
    revoir.environment["REVOIR_BROWSER"] = str(browser_script(tmp_path))
    with Site() as site:
        site["/a"] = "<title>Fetched</title>"
        visits = [(site.url(path), "2024", 0, LINK) for path in ("/a", "/b")]
        chrome_history(tmp_path / "History", *visits).close()
        revoir("import", tmp_path / "History")
        assert revoir("list").stdout.count(b"[no content]") == 2
        assert b"no content  (history)" in revoir("show", site.url("/a")).stdout
        assert not site.hits("/a")
        revoir("save", "--where", "url ends with /a and not content")
        assert not site.hits("/b")
    assert [(page["title"], page["content"]) for page in revoir.json("list")] == [
        ("Fetched", True),
        ("From history", False),
    ]
    revoir("save", "--where", "tag is absent", expect=1)
