"""The number of versions in lists agrees with the time line."""

import math

import pytest

from revoir.api.library import Library
from revoir.archive.annotations import Mute
from revoir.archive.archive import Archive
from revoir.changes import counts, verdicts
from revoir.changes.counts import VersionCounter
from revoir.changes.differences import Nature
from revoir.changes.folding import fold
from revoir.changes.timeline import compared_entries
from revoir.changes.verdicts import with_verdicts
from revoir.model.moments import SECOND
from revoir.model.query.filters import parse_filter
from revoir.model.values import Rendering
from revoir.record.recorder import Recorder
from tests.support.archives import record_page
from tests.support.command import wait_for
from tests.support.servers.service import background_work

APP, PLAIN = "https://a.test/app", "https://a.test/plain"


def draw(user, *renderings):
    return [
        record_page(user, APP, "<script></script>", f"2026010{day}", rendering=rendering)
        for day, rendering in enumerate(renderings, 1)
    ]


def with_redraws(archive, pages):
    return VersionCounter(archive, math.inf).counted(pages)


def versions(archive):
    """The same whether the list counts them itself or the service has kept the count."""
    [page] = with_redraws(archive, [archive.pages.get(1)])
    VersionCounter(archive, math.inf).compare()
    assert not archive.changes.uncounted() and with_redraws(archive, [archive.pages.get(1)]) == [page]
    return page.versions


def test_what_scripts_drew_is_listed_sorted_and_filtered_by(user, archive, revoir):
    draw(user, "<p>Open", "<p data-revoir-scroll=0,9>Open", "<p>Closed", "<p>Sold")
    for day, text in enumerate(("<p>One", "<p>Two"), 1):
        record_page(user, PLAIN, text, f"2026020{day}")
    with_verdicts(archive, parse_filter("changed"))  # It stops at the first change that it finds.
    listed = revoir.json("list", "--sort", "versions")
    assert [(page["url"], page["versions"]) for page in listed] == [(APP, 3), (PLAIN, 2)]
    assert len(fold(compared_entries(archive, 1))) == 3
    assert [page["url"] for page in revoir.json("list", "--where", "versions > 2")] == [APP]


def test_noise_and_muted_parts_do_not_count(user, archive):
    assert {nature for nature in Nature if nature.is_noise} == {"clock", "ad"}, "as archive/write/counting.py has them"
    draw(user, *(f"<p>Posted {age} minutes ago</p><h2>Seen by {seen}</h2>" for age, seen in ((2, 5), (7, 5), (9, 6))))
    assert versions(archive) == 2
    [edit] = fold(compared_entries(archive, 1))[1].edits
    archive.annotations.mute(Mute(1, edit.place, False))
    assert versions(archive) == 1
    archive.annotations.unmute(1, edit.place)
    assert versions(archive) == 2


def test_a_visit_that_comes_to_show_the_same_stops_counting(user, archive):
    _, visit = draw(user, "<p>Open", "<p>One moment")
    assert versions(archive) == 2
    with Recorder(user) as recorder:
        recorder.rendering(Rendering("<p>Open", visit.started + 60 * SECOND), visit)
    assert versions(archive) == 1


def draw_two_pages(user):
    for url in (APP, PLAIN):
        for day, text in enumerate(("<p>Open", "<p>Closed"), 1):
            record_page(user, url, "<script></script>", f"2026010{day}", rendering=text)


def test_a_list_has_one_allowance_for_all_its_pages_and_compact_does_the_rest(user, archive, revoir):
    draw_two_pages(user)
    counter = VersionCounter(archive, 1e-9)
    assert [counter.counted([page])[0].versions for page in list(archive.pages.list())] == [1, 1]
    assert "not final for 2 pages" in counter.notice
    revoir("compact")
    assert [page.versions for page in VersionCounter(archive, 0).counted(list(archive.pages.list()))] == [2, 2]


def test_a_list_has_outstanding_counts_kept_and_otherwise_needs_no_service(user, archive, monkeypatch):
    draw_two_pages(user)
    monkeypatch.setattr(counts, "SECONDS_TO_COUNT", 60.0)
    with Library(user) as library:
        assert len(archive.changes.uncounted()) == 2 and len(list(library.pages())) == 2
        assert not archive.changes.uncounted()
        monkeypatch.setattr("revoir.protocol.calls.connect", lambda *_: pytest.fail("the service was asked"))
        assert [page.versions for page in library.pages()] == [2, 2]


def test_upkeep_counts_in_the_background(user, archive):
    draw_two_pages(user)
    with background_work(user):
        wait_for(lambda: not archive.changes.uncounted())
    assert [page.versions for page in VersionCounter(archive, 0).counted(list(archive.pages.list()))] == [2, 2]


@pytest.mark.parametrize("text", ["versions = 1", "not versions > 1", "not (versions > 1 or pinned)", "versions > 1"])
def test_no_filter_selects_a_page_by_a_count_that_is_not_final(user, archive, text, monkeypatch):
    monkeypatch.setattr(verdicts, "_BUSY_MS", 1)
    draw_two_pages(user)
    where, left = with_verdicts(archive, parse_filter(text), 0)
    assert (archive.pages.ids(where), left) == ([], 2)
    with Archive.open(user.archive_path) as other, other.database.transaction():
        where, left = with_verdicts(archive, parse_filter(text))
    assert (archive.pages.ids(where), left) == ([], 2)
    where, left = with_verdicts(archive, parse_filter(text))
    assert (archive.pages.count(where), left) == (2 * (text == "versions > 1"), 0)


def test_a_locked_archive_is_counted_without_waiting(user, archive):
    draw_two_pages(user)
    with Archive.open(user.archive_path) as other, other.database.transaction():
        assert [page.versions for page in with_redraws(archive, list(archive.pages.list()))] == [2, 2]
