from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.archive.changes import Sighting
from revoir.changes.clocks import ViewingTimes
from revoir.changes.differences import bounded, text_differences
from revoir.changes.folding import TimelineEntry, fold, strip
from revoir.changes.shown import shown_by
from tests.support.archives import at

MINUTE = 60_000_000
DAY = 24 * 60
ADS = ["Buy red shoes", "Cheap flights here", "Learn Go fast", "Meet singles", "Try our soup"]


def entries_of(parts, minutes=DAY):
    pages = [f"<h1>The heading</h1><div>{part}</div><p>A paragraph that stays.<p>The footer" for part in parts]
    shown = [shown_by(page.encode()) for page in pages]
    times = [at("202603021407") + int(index * minutes * MINUTE) for index in range(len(pages))]
    entries = [TimelineEntry(n, [Sighting(n, n, time, 0, n)]) for n, time in enumerate(times)]
    for n in range(1, len(pages)):
        seen = (ViewingTimes(time, time) for time in times[n - 1 : n + 1])
        entries[n].differences = bounded(text_differences(shown[n - 1], shown[n], *seen))
    return entries


def sizes(parts, minutes=DAY, muted=()):
    return [len(row.entries) for row in fold(entries_of(parts, minutes), muted)]


def listed(items, attributes=""):
    return f"<ul {attributes}>{''.join(f'<li><a href=x>{item}</a>' for item in items)}</ul>"


@pytest.mark.parametrize(
    ("parts", "minutes"),
    [
        (["Same", "<b>Same</b>"], 5),
        (["It is 09:07:12", "It is 09:12:14"], 5),
        (["2026-03-02T14:07:00Z", "2026-03-03T14:07:01Z"], DAY),
        (["London 14:07, Tokyo 23:07", "London 14:12, Tokyo 23:12"], 5),
        (["Mon 2 Mar 2026, 2:07 PM", "Tue 3 Mar 2026, 2:07 PM"], DAY),
        (["2026年3月2日 23:07", "2026年3月3日 00:17"], 70),
        (["Posted 5 minutes ago", "Posted about an hour ago"], 55),
        ([listed(f"Item {n}, {n + age} minutes ago" for n in range(300)) for age in (1, 6)], 5),
        (["Ad: Buy shoes", "Ad: Buy socks"], 5),
        ([f"<div><small>Advertisement</small><p>{ad}</div>" for ad in ADS], 5),
        ([f"<p><span>Sponsored</span> {ad}" for ad in ADS], 5),
        ([f"<aside><h4>Sponsored</h4>{listed(ADS[:count])}</aside>" for count in (1, 3, 2)], 5),
        ([f"<div aria-label=Advertisement><h3>{ad}</h3>20% off</div>" for ad in ADS], 5),
    ],
)
def test_noise_folds(parts, minutes):
    assert sizes(parts, minutes) == [len(parts)]


@pytest.mark.parametrize(
    "parts",
    [
        [f"Confirmed dead: {count}" for count in (3, 4, 7, 11, 18, 26)],
        [f"Confirmed dead: {day + 1} ({day} March 2026, {day} hours ago)" for day in (2, 3, 4, 5)],
        [listed(f"{ADS[day]} {'x' * n}" for n in range(15)) for day in range(5)],
        [f"ACME $10{n}.5 {'+-'[n % 2]}0.{n}%" for n in range(12)],
        ["Opens at 9:00", "Opens at 10:00"],
        ["The train leaves at 14:08", "The train leaves at 14:09"],
        ["The record is 2:07:39", "The record is 2:06:35"],
        ["Due 5 March 2026", "Due 9 March 2026"],
        ["We never sell data.", "We may sell data."],
        ["Done.", "Done?"],
        [f"Total <input readonly value={total}>" for total in (5, 6)],
        [f"Ads: {count}" for count in range(4)],
        [f"<table><tr><td>Ads<td>{name}</table>" for name in ADS],
        [f"<div class=ad>Advertisement</div><p>{line}" for line in ADS],
        [f"<p>Advertisement</p><h2>{line}</h2>" for line in ADS],
        [f"<div class=ad>{line}</div>" for line in ADS],
        [f"<p><b>Ads</b> are {verb}" for verb in ("banned", "back")],
    ],
)
@pytest.mark.parametrize("minutes", [0.05, 60, DAY])
def test_a_figure_or_a_wording_gets_its_own_row(parts, minutes):
    assert sizes(parts, minutes) == [1] * len(parts)


def test_a_front_page_whose_headlines_are_replaced_daily_gets_a_row_each_day():
    # A line-by-line swap in a small part of a page also fits a rotating advertisement.
    sections = listed(f"Section {number}" for number in range(40))
    days = ("Storm", "Strike", "Vote", "Flood", "Truce", "Budget")
    parts = [listed(f"{topic} {topic}{'x' * n}" for n in range(15)) + sections for topic in days]
    assert sizes(parts) == [1] * 6


@given(
    st.lists(st.text("ab 1:2.", min_size=1, max_size=8), min_size=1, max_size=6),
    st.integers(0, 5),
    st.lists(st.integers(0, 999), min_size=2, max_size=6, unique=True),
)
def test_no_run_of_changes_makes_a_figure_noise(lines, where, figures):
    parts = [
        "".join(f"<p>{escape(line)}" for line in (*lines[:where], f"Total {figure}, 2 days ago", *lines[where:]))
        for figure in figures
    ]
    assert sizes(parts) == [1] * len(parts)


def test_a_muted_figure_hides_no_other_on_its_line():
    parts = [f"Index {100 + n} as of {n + 1} hours ago, and a seat costs {20 if n < 3 else 25}" for n in range(6)]
    [index] = entries_of(parts)[1].differences
    rows = fold(entries_of(parts), {index.place})
    assert [len(row.entries) for row in rows] == [3, 3]
    assert [edit.new[-15:] for edit in rows[1].edits] == ["a seat costs 25"]


def test_a_muted_list_hides_no_other_list():
    parts = [
        f"<h2>Trending</h2>{listed(ADS[n : 2 * n + 1])}<h2>News</h2>{listed(['Calm' if n < 2 else 'Storm'])}"
        for n in range(4)
    ]
    [trending] = entries_of(parts)[1].differences
    assert sizes(parts, muted={trending.place}) == [2, 2]


def test_a_muted_paragraph_hides_neither_its_neighbours_nor_one_added_beside_it():
    parts = [
        f"<div id=text><p>Today:<p>{ad}<p>We {'never' if n < 2 else 'may'} sell.</div>" for n, ad in enumerate(ADS)
    ]
    parts[4] = parts[4].replace("<p>We", "<p>Closing down.<p>We")
    [quote] = entries_of(parts)[1].differences
    assert sizes(parts, muted={quote.place}) == [2, 2, 1]


def test_a_long_table_of_figures_is_muted_as_one():
    parts = [f"<table>{''.join(f'<tr><td>Fund {n}x<td>{n + day}' for n in range(500))}</table>" for day in range(3)]
    found = entries_of(parts)[1].differences
    assert len(found) <= 101
    assert sizes(parts, muted={one.place for one in found[:100]}) == [1, 1, 1]
    assert sizes(parts, muted={found[0].list_place}) == [3]


@pytest.mark.parametrize("days", [0, 1, 30, 31, 200, 900, 5000])
def test_the_strip_counts_every_visit_and_edit(days):
    cells = strip(fold(entries_of(["We do.", "We do not.", "We do."], days * DAY)))
    assert (sum(cell.visits for cell in cells), sum(cell.edits for cell in cells)) == (3, 2)
    assert len(cells) <= 64
