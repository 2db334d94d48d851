import pytest

from revoir.changes.comparison import last_two_versions
from revoir.changes.folding import fold
from revoir.changes.timeline import compared_entries, neighbours_of
from revoir.model.errors import NotStoredError
from revoir.model.moments import SECOND
from revoir.model.values import Rendering
from revoir.record.recorder import Recorder
from tests.support.archives import at, exchange, record_exchanges, record_page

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


def rows_after(user, archive, *visits):
    for day, (rendering, components) in enumerate(visits, 1):
        record_page(
            user, URL, "<h1>Shop</h1><script></script>", f"2026010{day}", rendering=rendering, components=components
        )
    return fold(compared_entries(archive, 1))


def test_only_what_a_script_drew_differently_makes_a_row(user, archive):
    drawn = ("<p>Open", "<p data-revoir-scroll=0,9>Open", None, "<p>Closed")
    rows = rows_after(user, archive, *((rendering, {}) for rendering in drawn))
    assert [[len(entry.visits) for entry in row.entries] for row in rows] == [[3], [1]]
    assert [(edit.old, edit.new) for edit in rows[1].edits] == [("Open", "Closed")]


@pytest.mark.parametrize(
    "drawn",
    [
        ("<h2><a>Ads: Maker fined 3 billion</a></h2>", "<h2><a>Ads: Maker fined 4 billion</a></h2>"),
        ("<li><input type=checkbox disabled> Ship it", "<li><input type=checkbox disabled checked> Ship it"),
    ],
)
def test_a_headline_about_advertisements_and_a_ticked_task_are_changes(user, archive, drawn):
    assert len(rows_after(user, archive, *((rendering, {}) for rendering in drawn))) == 2


def test_a_lone_visit_is_compared_with_what_it_showed_before_but_not_while_loading(user, archive):
    visit = record_page(user, URL, "<script></script>", rendering="<p>Loading")

    def show(html, seconds):
        with Recorder(user) as recorder:
            recorder.rendering(Rendering(html, visit.started + seconds * SECOND), visit)

    show("<p>Open", 1)
    with pytest.raises(NotStoredError, match="only one version"):
        last_two_versions(archive, 1)
    show("<p>Closed", 60)
    show("<p data-revoir-scroll=0,9>Closed", 70)
    assert [(side.rendering.taken - visit.started) // SECOND for side in last_two_versions(archive, 1)] == [1, 70]


def test_the_viewer_steps_to_what_a_script_drew_differently(user, archive):
    drawn = ("<p>Open", "<p data-revoir-scroll=0,9>Open", "<p>Closed", "<p data-revoir-scroll=0,9>Closed")
    rows_after(user, archive, *((rendering, {}) for rendering in drawn))
    steps = [neighbours_of(archive, archive.visits.get(number)) for number in (1, 2, 3, 4)]
    assert [[one and one.id for one in step] for step in steps] == [[None, 3], [None, 3], [2, None], [2, None]]


@pytest.mark.parametrize(
    ("old", "new", "is_change"),
    [
        (("<img src=a.png>", {"a.png": "1"}), ("<img src=a.png>", {"a.png": "2"}), True),
        (("<img src=a.png>", {"a.png": "1"}), ("<img src=b.png>", {"b.png": "2"}), True),
        (("", {}), ("<img src=b.png>", {"b.png": "2"}), True),
        (("<img src=data:,1>", {}), ("<img src=data:,2>", {}), True),
        (("<svg><path d='M0 1'/></svg>", {}), ("<svg><path d='M0 9'/></svg>", {}), True),
        (("<p style=a>", {"a.png": "1"}), ("<p style=b>", {"b.png": "2"}), True),
        (("<img src=a.png>", {"a.png": "1"}), ("<img src=b.png>", {"b.png": "1"}), False),
        (("<img src=a.png>", {}), ("<img src=a.png>", {"a.png": "scrolled into view"}), False),
        (*((f"<div>Advertisement<img src={n}.png></div>", {f"{n}.png": n}) for n in "ab"), False),
    ],
)
def test_pictures(user, archive, old, new, is_change):
    visits = [(f"<p>Map</p>{html}", {URL + name: data for name, data in loaded.items()}) for html, loaded in (old, new)]
    remarks = [row.remark for row in rows_after(user, archive, *visits)]
    assert remarks == ["", "Only a picture changed."][: 1 + is_change]


def test_a_picture_that_loaded_late_counts_too(user, archive):
    for year in ("2025", "2026"):
        visit = record_page(user, URL, "<p>Map", year, rendering="<p>Map<img loading=lazy src=a.png>")
        assert len(fold(compared_entries(archive, 1))) == 1
        record_exchanges(user, exchange(f"{URL}a.png", year, year), visit=visit)
    assert len(fold(compared_entries(archive, 1))) == 2


def test_data_counts_only_where_no_rendering_shows_its_effect(user, archive):
    for year, rendering in (("2023", None), ("2024", None), ("2025", "<p>Shop"), ("2026", "<p>Shop")):
        record_page(user, URL, "<p>Shop", year, rendering=rendering, components={f"{URL}stock.json": year})
    rows = fold(compared_entries(archive, 1))
    assert [(len(row.entries), "data" in row.remark) for row in rows] == [(1, False), (1, True), (2, True)]


def test_the_arrows_reach_past_a_long_run_of_repeats(user, archive):
    for hour, text in enumerate(["first", *["same"] * 50, "last"]):
        record_page(user, "https://long.test/", f"<p>The {text} edition", at("2026") + hour * 3_600_000_000)
    assert [one.id for one in neighbours_of(archive, archive.visits.get(26))] == [1, 52]
