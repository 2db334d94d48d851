import random
import subprocess
import sys

from revoir.archive.archive import Archive
from revoir.archive.bodies.compact import compact
from revoir.changes.timeline import compared_entries
from revoir.home.error_log import ErrorLog
from revoir.model.query.filters import parse_filter
from revoir.model.values import DroppedText, Kind, Request, Role, Via, Visit
from revoir.record.recorder import Recorder
from revoir.search.indexer import catch_up
from tests.support.archives import delete_pages, exchange, record_exchanges, record_page
from tests.support.traces import all_bytes

MARKER = "zqxmarker"
URL = f"https://{MARKER}.test/{MARKER}"
TEXT = "<p>" + " ".join(f"w{number}" for number in random.Random(1).sample(range(9999), 2000))
HOLD_OPEN = """import sys, pathlib; from revoir.archive.archive import Archive
archive = Archive.open(pathlib.Path(sys.argv[1])); print(archive.pages.count(), flush=True); sys.stdin.read()"""


def plant(user):
    for month in ("202601", "202602"):
        marked = f"{TEXT}<p>{MARKER} {month}"
        components = {f"https://cdn.test/{MARKER}.js": MARKER, "https://cdn.test/shared.css": "p {}"}
        fields = {"rendering": f"{marked} seen", "thumbnail": MARKER.encode(), "title": MARKER}
        visit = record_page(user, URL, marked, month, components=components, **fields)
    with Recorder(user) as recorder:
        recorder.dropped_text(DroppedText(f"dropped {MARKER}", visit.started), visit)
    request = Request("https://kept.test/", headers=(("Referer", URL),))
    source = exchange(request.url, TEXT, "202603", request=request, kind=Kind.DOCUMENT)
    record_page(
        user, request.url, source, "202603", led_by=visit.uid, components={"https://cdn.test/shared.css": "p {}"}
    )
    record_exchanges(
        user,
        exchange("https://short.test/1", status=301, headers={"Location": "/2"}),
        exchange("https://short.test/2", f"See {URL}", status=302, headers={"Location": URL}),
        exchange(f"https://api.{MARKER}.test/", MARKER),
    )
    ErrorLog(user).add([f"{MARKER}.test did not answer"])
    with Archive.open(user.archive_path) as archive:
        [page] = archive.pages.spellings(URL)
        archive.annotations.write_note(page.id, f"note {MARKER}")
        archive.annotations.tag([page.id], [MARKER])
        archive.saved_filters.save("mine", parse_filter(f"site is {MARKER}.test"))
        archive.saved_filters.save("often", parse_filter("visits > 3"))
        catch_up(archive)
        compared_entries(archive, page.id, 60)
        assert archive.database.value("SELECT count(*) FROM text_differences")
        compact(archive)
        assert archive.database.value("SELECT count(*) FROM bodies WHERE base_id IS NOT NULL")


def test_a_planted_marker_is_in_no_file_while_another_process_has_the_archive_open(user, revoir):
    plant(user)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLD_OPEN, user.archive_path], **pipes) as other:
        assert other.stdout.readline() == b"2\n"
        assert MARKER.encode() in all_bytes(user)
        said = revoir("forget", f"{MARKER}.test", input=b"y\n").stdout.decode()
        left = all_bytes(user)
    assert all(part in said for part in ("2 visits", "1 page entirely", "notes, tags and pins", "“mine”", URL))
    assert MARKER[1:].encode() not in left  # The index stores a word without what it shares with the one before.
    assert b"short.test" not in left
    assert revoir("cat", "https://kept.test/").stdout.decode() == TEXT
    assert revoir("cat", "https://cdn.test/shared.css").stdout == b"p {}"
    assert b"kept.test" in revoir("search", TEXT.split()[1]).stdout
    assert b"often" in revoir("filters").stdout
    revoir("verify", "--deep")


def test_a_recorder_that_runs_meanwhile_loses_nothing(user, archive, revoir):
    record_page(user, URL)
    bodies = []
    with Recorder(user) as recorder, revoir.start("forget", URL, "--yes") as forgetting:
        while forgetting.poll() is None:
            bodies.append(f"body {len(bodies)}".encode())
            recorder.exchange(exchange(f"https://kept.test/{len(bodies)}", bodies[-1]), None, Role.EXTRA)
            recorder.flush()
    assert (forgetting.returncode, recorder.lost, archive.pages.count()) == (0, 0, 0)
    stored = archive.database.run("SELECT body_id FROM exchanges ORDER BY id")
    assert [archive.bodies.read(body_id) for (body_id,) in stored] == bodies


def test_the_traces_of_a_purged_page_can_still_be_removed(user, archive, revoir):
    record_page(user, URL, MARKER)
    record_exchanges(
        user, exchange("https://kept.test/", request=Request("https://kept.test/", "GET", (("Referer", URL),)))
    )
    catch_up(archive)
    delete_pages(archive, archive.pages.ids())
    revoir("forget", URL, "--yes", expect=1)
    assert MARKER.encode() not in all_bytes(user)


def test_nothing_goes_without_consent_or_on_bad_input(user, archive, revoir):
    record_page(user, "https://a.test/")
    revoir("forget", "a.test", input=b"n\n", expect=1)
    assert b"--yes" in revoir("forget", "a.test", expect=2).stderr
    revoir("forget", "a.test", "--dry-run", "--yes")
    revoir("forget", "--yes", expect=2)
    revoir("forget", "", "--yes", expect=2)
    revoir("forget", "--during", "", "--yes", expect=2)
    revoir("forget", "a.test", "--during", "2001", "--yes", expect=1)
    revoir("forget", "--during", "2001", "--during", "2026", "--yes", expect=2)
    assert archive.pages.count() == 1


def test_a_purged_pages_words_leave_a_large_index_by_the_next_upkeep(user, archive, revoir):
    with archive.write() as writer:
        for number in range(150):
            writer.visit(Visit(f"https://kept.test/{number}", number, Via.BROWSER, title=f"kept{number}"))
    record_page(user, "https://purged.test/", f"<p>{MARKER}")
    catch_up(archive)
    revoir("purge", "--where", "site is purged.test", "--yes")
    revoir("compact")
    assert not any(
        MARKER[1:].encode() in block for (block,) in archive.database.run("SELECT block FROM text_index_data")
    )
    assert b"kept.test/7" in revoir("search", "kept7").stdout


def test_it_says_first_what_it_understood_and_last_what_remains(user, archive, revoir):
    for url in ("https://a.test/", "https://a.test/blog/1", "https://a.test/blogs", "https://x.a.test/"):
        record_page(user, url)
    first, *_, last = revoir("forget", "https://a.test", "--yes").stdout.decode().splitlines()
    assert first == "To be forgotten: the one address https://a.test/, at any time. This deletes 1 visit to 1 page."
    assert "still holds 3 other pages" in last and "Forget a.test " in last
    assert b"a.test/blog and all below it" in revoir("forget", "a.test/blog/*", "--yes").stdout
    assert archive.pages.count() == 2
    first = revoir("forget", "*.a.test", "--during", "2026-01", "--yes").stdout.decode().splitlines()[0]
    assert "the site a.test with its subdomains, from Thursday 1 January 2026" in first and "2 visits" in first
    assert archive.pages.count() == 0


def test_a_tab_still_open_on_a_forgotten_page_does_not_name_it(user, archive, revoir):
    def follow_link(referrer, to):
        record_page(user, to, exchange(to, request=Request(to, headers=(("Referer", referrer),)), kind=Kind.DOCUMENT))

    record_page(user, URL)
    revoir("forget", URL, "--yes")
    follow_link(URL, "https://b.test/1")
    follow_link(f"https://{MARKER}.test/", "https://b.test/2")
    assert MARKER.encode() not in all_bytes(user)
    record_page(user, URL)
    follow_link(URL, "https://b.test/3")
    [visit] = archive.visits.of_page(archive.pages.spellings("https://b.test/3")[0].id)
    assert ("Referer", URL) in archive.visits.source(visit.id).request_headers
