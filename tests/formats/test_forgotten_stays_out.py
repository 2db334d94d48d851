from contextlib import closing

import pytest

from revoir.archive.check.verify import verify
from revoir.archive.removal import tombstones
from revoir.archive.removal.tombstones import Tombstones
from revoir.model.moments import LATEST, SECOND
from revoir.model.values import ROUTE_FIELD, Kind, Rendering, Request, Visit
from revoir.record.intake.quota import Room
from revoir.record.recorder import Recorder
from revoir.replay.resolver import Resolver
from tests.formats.lists.test_history import LINK, chrome_history
from tests.formats.test_har import entry, har
from tests.support import warcs
from tests.support.archives import at, exchange, record_page
from tests.support.importing import all_visits, imported, stored_bodies
from tests.support.traces import all_bytes

URL = "https://zqxjkw.test/zqxjkw"
NOON = at("20240501100000")  # In the zone of the HAR entries.


def record_browsing(user):
    """The page that stays has the same source as the one that goes, so a WARC holds it as a revisit."""
    parts = {"https://cdn.test/zqxjkw.png": "zqxjkw picture"}
    first = record_page(
        user, URL, "<p>Same", NOON + 700_123, components=parts, rendering="<p>zqxjkw seen", title="zqxjkw"
    )
    request = Request("https://kept.test/", headers=(("Referer", URL),))
    source = exchange(request.url, "<p>Same", NOON + 9 * SECOND, request=request, kind=Kind.DOCUMENT)
    record_page(user, request.url, source, source.seen, led_by=first.uid)


def urls(archive):
    return [visit.url for visit in all_visits(archive)]


@pytest.mark.parametrize("name", ["out.warc.gz", "out.wacz", "out.zip"])
@pytest.mark.parametrize("is_purged_first", [False, True])
def test_revoirs_own_export(user, archive, revoir, tmp_path, name, is_purged_first):
    record_browsing(user)
    revoir("export", tmp_path / name, "--with-signed-in")
    if is_purged_first:
        revoir("purge", "--where", "site is zqxjkw.test", "--yes")
    revoir("forget", "zqxjkw.test", "--yes", expect=int(is_purged_first))
    outcome = imported(user, archive, tmp_path / name)
    assert (outcome.tally.deleted, outcome.tally.warnings, urls(archive)) == (1, [], ["https://kept.test/"])
    assert b"zqxjkw" not in all_bytes(user)
    assert list(verify(archive)) == []
    imported(user, archive, tmp_path / name, restore=True)
    assert urls(archive) == [URL, "https://kept.test/"]
    assert ("https://cdn.test/zqxjkw.png", b"zqxjkw picture") in stored_bodies(archive)


@pytest.mark.parametrize("what", [["zqxjkw.test"], [URL], ["--during", "2024-05-01 10:00:00 to 2024-05-01 10:00:05"]])
def test_what_the_browser_and_other_tools_noted_of_it(user, archive, revoir, tmp_path, what):
    record_browsing(user)
    revoir("forget", *what, "--yes")
    with closing(chrome_history(tmp_path / "History", (URL, NOON + 4 * SECOND, 0, LINK))):
        pass
    page = (
        entry(URL, "zqxjkw", page="1"),
        entry("https://cdn.test/zqxjkw.js", "zqxjkw", "text/javascript", page="1", second=4),
    )
    rounded = warcs.response(URL, b"zqxjkw", warcs.HTML, date="2024-05-01T10:00:00Z")
    bookmark = (
        f'<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><DT><A HREF="{URL}" ADD_DATE="{NOON // SECOND + 3}">zqxjkw</A></DL>'
    )
    for file in (tmp_path / "History", har(*page), rounded, bookmark.encode()):
        assert imported(user, archive, file).tally.deleted == 1
    assert urls(archive) == ["https://kept.test/"]
    assert b"zqxjkw" not in all_bytes(user)


def test_an_imported_visit_stays_out_and_other_visits_to_its_page_come_in(user, archive, revoir, tmp_path):
    imported(user, archive, har(entry(URL, "first")))
    revoir("forget", "zqxjkw.test", "--yes")
    with closing(chrome_history(tmp_path / "History", (URL, "20240601", 0, LINK))):
        pass
    for file in (har(entry(URL, "first"), entry(URL, "second", second=30)), tmp_path / "History"):
        imported(user, archive, file)
    record_page(user, URL, "third", "2025")
    assert stored_bodies(archive) == {(URL, b"second"), (URL, b"third")}
    assert urls(archive) == [URL] * 3


@pytest.mark.parametrize("what", [["zqxjkw.test"], [URL], ["--during", "May 2024"]])
def test_an_imported_visit_comes_back_after_a_purge_but_not_once_it_is_forgotten(user, archive, revoir, what):
    files = har(entry(URL, "zqxjkw")), warcs.response(URL, b"zqxjkw", date="2024-05-02T10:00:00Z")
    for _ in range(2):
        assert [imported(user, archive, file).tally.new_visits for file in files] == [1, 1]
        revoir("purge", "--where", "site is zqxjkw.test", "--yes")
    revoir("forget", *what, "--yes", expect=1)
    assert [imported(user, archive, file).tally.deleted for file in files] == [1, 1]
    assert b"zqxjkw" not in all_bytes(user)


def test_a_forget_during_the_import_of_a_large_body_harms_neither(user, archive, revoir, monkeypatch):
    record_page(user, URL)
    body, require = bytes(range(256)) * 40_000, Room.require

    def forget_between_chunks(room, size):
        if archive.database.value("SELECT 1 FROM bodies WHERE sha256 IS NULL") and archive.pages.count():
            revoir("forget", URL, "--yes")
        require(room, size)

    monkeypatch.setattr(Room, "require", forget_between_chunks)
    assert imported(user, archive, warcs.response("https://kept.test/film.mp4", body)).problem is None
    assert stored_bodies(archive) == {("https://kept.test/film.mp4", body)}
    assert list(verify(archive)) == []


@pytest.mark.parametrize(
    ("name", "path"), [("out.warc.gz", "/r/secret/*"), ("out.zip", "/R/Secret?b=2/*"), ("out.zip", "/r#/mail/*")]
)
def test_pages_that_were_purged_before_their_path_was_forgotten(user, archive, revoir, tmp_path, name, path):
    gone, kept = "https://old.a.test/r/secret/1?a=1&b=2#/mail/7", "https://old.a.test/r/secrets?b=2"
    record_page(user, gone, exchange(gone.partition("#")[0], "<p>One", NOON, kind=Kind.DOCUMENT), NOON)
    record_page(user, kept, "<p>Two", NOON + 9 * SECOND)
    revoir("export", tmp_path / name, "--with-signed-in")
    revoir("purge", "--where", "site is old.a.test", "--yes")
    revoir("forget", f"a.test{path}", "--yes", expect=1)
    imported(user, archive, tmp_path / name)
    assert urls(archive) == [kept]


@pytest.mark.parametrize("what", ["a.test/app#/mail/*", "https://a.test/app#/mail/7"])
@pytest.mark.parametrize("name", ["out.warc", "out.wacz", "older.warc"])
def test_a_route_that_was_purged_before_it_was_forgotten(user, archive, revoir, tmp_path, name, what):
    app, file, is_older = "https://a.test/app", tmp_path / name, name.startswith("older")
    for number, (route, word) in enumerate((("#/mail/7", "zqxjkw"), ("#/help/1", "help"))):
        source = exchange(app, f"<p>{word}", NOON + 9 * number * SECOND, kind=Kind.DOCUMENT)
        parts = {f"https://a.test/{word}.png": word}
        record_page(user, app + route, source, source.seen, components=parts, rendering=f"<p>{word} seen")
    record_page(user, "https://a.test/other", "<p>Other", NOON + 99 * SECOND)
    revoir("export", file, "--with-signed-in")
    if is_older:
        file.write_bytes(file.read_bytes().replace(ROUTE_FIELD.encode(), b"Unknown"))
    revoir("purge", "--where", "site is a.test", "--yes")
    revoir("forget", what, "--yes", expect=1)
    imported(user, archive, file)
    bodies = {body for _, body in stored_bodies(archive)}
    assert bodies == {b"<p>Other"} | (set() if is_older else {b"<p>help", b"help"})
    assert b"zqxjkw" not in all_bytes(user)


def test_so_does_a_route_that_went_on_in_a_document_that_stays(user, archive, revoir, tmp_path):
    first = record_page(user, "https://a.test/app", "<p>App", NOON)
    route = Visit("https://a.test/app#/mail/7", NOON + 9 * SECOND, first.via, continues=first.uid)
    with Recorder(user) as recorder:
        recorder.visit(route)
        recorder.exchange(exchange("https://a.test/zqxjkw", "zqxjkw", route.started, kind=Kind.API), route)
        recorder.rendering(Rendering("<p>zqxjkw", route.started), route)
    revoir("export", tmp_path / "out.warc", "--with-signed-in")
    revoir("purge", "--where", "site is a.test", "--yes")
    revoir("forget", "a.test/app#/mail/*", "--yes", expect=1)
    assert imported(user, archive, tmp_path / "out.warc").tally.deleted == 1
    assert urls(archive) == [first.url]
    assert b"zqxjkw" not in all_bytes(user)


def test_another_spelling_finds_a_page_and_an_earlier_releases_tombstone_keeps_it_out(user, archive, monkeypatch):
    url = "https://wiki.test/C%2B%2B_%28language%29"
    record_page(user, url, "<p>Stored", NOON)
    assert Resolver(archive).page("https://wiki.test/C++_(language)", LATEST).url == url
    with monkeypatch.context() as earlier:
        earlier.setattr(tombstones, "lookup_key", lambda _: "test,wiki)/C%2B%2B_%28language%29")
        Tombstones(archive.database).add_exchange(url, NOON)
    (now := Tombstones(archive.database)).exist = True
    assert now.has_exchange(url, NOON)
