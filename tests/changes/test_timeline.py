from revoir.changes.folding import fold
from revoir.changes.timeline import compared_entries
from tests.support.archives import exchange, record_page

URL = "https://a.test/"


def test_differences_are_worked_out_newest_first_and_kept(user, archive):
    for day, text in enumerate("ABA", 1):
        record_page(user, URL, f"<p class={text}>Same", f"2026010{day}")
    assert [entry.differences for entry in compared_entries(archive, 1, seconds=0)] == [None, None, []]
    entries = compared_entries(archive, 1, seconds=0)
    assert [(entry.number, entry.differences) for entry in entries] == [(1, None), (2, []), (1, [])]


def test_a_visit_that_arrives_late_is_compared_with_its_neighbours(user, archive):
    record_page(user, URL, "<p>Same", "20260101")
    record_page(user, URL, "<div>Same", "20260103")
    assert len(fold(compared_entries(archive, 1))) == 1
    record_page(user, URL, "<p>Other", "20260102")
    assert len(fold(compared_entries(archive, 1))) == 3


def test_pictures_do_not_fold_for_having_no_text(user, archive):
    for year in ("2025", "2026"):
        record_page(user, URL, exchange(URL, year, year, content_type="image/png"), year)
    assert len(fold(compared_entries(archive, 1))) == 2
