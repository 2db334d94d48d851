import pytest

from revoir.archive.changes import Sighting
from revoir.changes.differences import differences
from revoir.changes.folding import Entry, fold
from revoir.changes.strip import strip
from tests.support.archives import at

MINUTE = 60_000_000
ADS = ["Buy red shoes", "Cheap flights here", "Learn Go fast", "Meet singles", "Try our soup"]


def rows_of(lines, minutes=24 * 60, visits=1):
    texts = [f"The heading\n{line}\nA paragraph that stays.\nAnother one.\nThe footer" for line in lines]
    times = [at("202603021407") + index * minutes * MINUTE for index in range(len(texts))]
    entries = [Entry(n, [Sighting(n, n, time, 0, 200, None, n)] * visits) for n, time in enumerate(times)]
    for n in range(1, len(texts)):
        entries[n].differences = differences(texts[n - 1], texts[n], times[n - 1], times[n])
    return fold(entries)


def sizes(*arguments, **options):
    return [len(row.entries) for row in rows_of(*arguments, **options)]


@pytest.mark.parametrize(
    ("lines", "minutes"),
    [
        (["Same", "Same"], 5),
        (["It is 09:07:12", "It is 09:12:14"], 5),
        (["Mon 2 Mar 2026, 2:07 PM", "Tue 3 Mar 2026, 2:07 PM"], 24 * 60),
        (["2026年3月2日 23:07", "2026年3月3日 00:17"], 70),
        (["Posted 5 minutes ago", "Posted an hour ago"], 55),
        (["Advertisement\nBuy shoes", "Advertisement\nFly away"], 5),
        (["Ad: Buy shoes", "Ad: Buy socks"], 5),
        ([f"ACME $10{n}.5 {'+-'[n % 2]}0.{n}%" for n in range(4)], 5),
        ([f"{n * 7} readers" for n in range(4)], 24 * 60),
        (ADS, 24 * 60),
    ],
)
def test_noise_folds(lines, minutes):
    assert sizes(lines, minutes) == [len(lines)]


@pytest.mark.parametrize(
    "lines",
    [
        ["Price: $10", "Price: $12", "Price: $11", "Price: $15", "Price: $9"],
        ["Opens at 9:00", "Opens at 10:00"],
        ["The record is 2:01:39", "The record is 2:00:35"],
        ["Due 5 March 2026", "Due 9 March 2026"],
        ["Alice Smith", "Bob Jones", "Carol King"],
        ["We never sell data.", "We may sell data."],
        [f"The director of the firm is {name}." for name in ("Ann", "Bob", "Cy", "Di", "Ed")],
        ["\n".join(ADS[:count]) for count in range(1, 6)],
        ["Done.", "Done?"],
    ],
)
@pytest.mark.parametrize("minutes", [60, 24 * 60])
def test_a_small_edit_gets_its_own_row(lines, minutes):
    assert sizes(lines, minutes) == [1] * len(lines)


def test_an_edit_shows_beside_a_ticker_on_the_same_line():
    rows = rows_of([f"Index {100 + n}, and a seat costs {20 if n < 3 else 25}" for n in range(6)], 5)
    assert [len(row.entries) for row in rows] == [3, 3]
    assert [edit.new for edit in rows[1].edits] == ["Index 103, and a seat costs 25"]


def test_a_number_that_holds_still_between_visits_is_no_ticker():
    assert sizes([f"{n} seats" for n in range(5)], visits=2) == [1] * 5


@pytest.mark.parametrize("days", [0, 1, 30, 31, 200, 900, 5000])
def test_the_strip_counts_every_visit_and_edit(days):
    cells = strip(rows_of(["We do.", "We do not.", "We do."], days * 24 * 60))
    assert (sum(cell.visits for cell in cells), sum(cell.edits for cell in cells)) == (3, 2)
    assert len(cells) <= 64
