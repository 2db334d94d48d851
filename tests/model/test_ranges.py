import random
import time
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, DAY, END, MINUTE, SECOND, describe_range, from_datetime, local_time
from revoir.model.moments.parsing import parse_moment, parse_period, parse_range

pytestmark = pytest.mark.usefixtures("in_paris")
NOW = parse_period("20261105120000")[0]
LINES = (Path(__file__).parent / "typed_ranges.txt").read_text("utf-8").splitlines()
ROWS = [line.split(" | ") for line in LINES if line and not line.startswith("#")]
READ = [row for row in ROWS if len(row) == 3]
REFUSED = [(row[0], row[1].removeprefix("! ")) for row in ROWS if len(row) == 2]


def local(text):
    return from_datetime(datetime.fromisoformat(text if text[:4].isdigit() else f"2026-{text}"))


@pytest.mark.parametrize(("typed", "since", "after"), READ)
def test_a_range_means_what_it_says(typed, since, after):
    expected = (
        BEGINNING if since == "open" else local(since),
        END if after == "open" else NOW if after == "now" else local(after) - 1,
    )
    found = parse_range(typed, NOW)
    assert found == expected, describe_range(*found)


@pytest.mark.parametrize(("typed", "cause"), REFUSED)
def test_a_doubtful_range_is_refused(typed, cause):
    with pytest.raises(BadInputError) as raised:
        parse_range(typed, NOW)
    assert cause in str(raised.value)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("14:00-15:00", "has not come yet"),
        ("tomorrow", "has not come yet"),
        ("now", "one instant"),
        ("1930", "“19:30” or “the year 1930”"),
        ("2000-2130", "“20:00-21:30” or “the year 2000-the year 2130”"),
        ("since 1930", "“since 19:30”"),
        ("older than 6m", "“6 minutes” or “6 months”"),
        ("2020 to 6M ago", "“6 minutes” or “6 months”"),
        ("before 11:00", "“today before 11:00” or “before today 11:00”"),
    ],
)
def test_a_likely_slip_deletes_nothing(typed, cause):
    parse_range(typed, NOW)
    with pytest.raises(BadInputError, match=cause) as raised:
        parse_range(typed, NOW, to_delete=True)
    for offered in str(raised.value).split("“")[1:]:
        parse_range(offered.partition("”")[0], NOW)


@pytest.mark.parametrize(
    ("typed", "until"),
    [
        ("3pm yesterday", "2026-11-04 15:00:59"),
        ("noon", "2026-11-05 12:00:59"),
        ("10 min ago", "2026-11-05 12:50:00"),
        ("2 days", "2026-11-03 13:00:00"),
        ("before Monday", "2026-11-01 23:59:59"),
        ("2026-11-02 14:05-05:00", "2026-11-02 20:05:59"),
    ],
)
def test_as_of(typed, until):
    moment = parse_moment(typed, current=NOW)
    assert (moment.since, local_time(moment.until)) == (BEGINNING, until)


def test_a_time_with_an_offset_that_could_be_a_range_is_not_guessed():
    with pytest.raises(BadInputError, match="09:00 to 11:00” or “2026-11-02 09:00 UTC-11:00"):
        parse_moment("2026-11-02 09:00-11:00")


def test_hours_are_elapsed_time_while_the_clocks_go_back():
    current = parse_period("2026-10-25 02:30 CET")[0]
    assert parse_range("last hour", current) == (current - 60 * MINUTE, current)
    assert parse_period("now", current) == (current, current)


def test_seasons_are_those_of_the_hemisphere(monkeypatch):
    monkeypatch.setenv("TZ", "AEST-10AEDT,M10.1.0,M4.1.0/3")
    time.tzset()
    assert local_time(parse_range("last spring", NOW)[0]) == "2025-09-01 00:00:00"


def spell_day(rng, day, *, month=True, year=True):
    name = rng.choice([f"{day:%b}", f"{day:%B}"])
    if not month:
        return f"{day.day}"
    if not year:
        return rng.choice([f"{day.day} {name}", f"{name} {day.day}"])
    return rng.choice(
        [
            f"{day:%Y-%m-%d}",
            f"{day.year}/{day.month}/{day.day}",
            f"{day.day} {name} {day.year}",
            f"{name} {day.day}, {day.year}",
            f"{day:%a}, {day.day} {name} {day.year}",
        ]
    )


def spell_time(rng, when):
    twelve = f"{(when.hour - 1) % 12 + 1}" + (f":{when:%M}" if when.minute or rng.random() < 0.5 else "")
    return rng.choice([f"{when:%H:%M}", f"{twelve}{when:%p}", f"{twelve} {when:%p}"])


def spell_range(rng, first, last):
    joiners = ["{} to {}", "{}..{}", "{} - {}", "{}–{}", "from {} until {}", "between {} and {}", "{} — {}"]
    return rng.choice([str.lower, str.upper, str])(rng.choice(joiners).format(first, last))


def known_range(rng):
    """Its text, and the first local time in it and after it. It keeps clear of the clocks' changes."""
    start = datetime(rng.randint(1995, 2026), rng.choice([1, 5, 6, 7, 11, 12]), rng.randint(1, 28))
    if rng.random() < 0.5:
        end = start + timedelta(days=rng.choice([1, 2, 3, 20, 45]))
        last = rng.choice([f"{end.day} {end:%b %Y}", spell_day(rng, end)])
        may_omit_month = start.month == end.month and last.startswith(f"{end.day} ")
        texts = [
            (spell_day(rng, start), last),
            (spell_day(rng, start, year=False), last),
            (spell_day(rng, start), spell_day(rng, end, year=False)),
            (spell_day(rng, start, month=not may_omit_month), last),
        ]
        return spell_range(rng, *rng.choice(texts)), start, end + timedelta(days=1)
    start += timedelta(minutes=rng.randrange(0, 24 * 60, rng.choice([1, 30, 60])))
    end = start + timedelta(minutes=rng.randrange(60, 12 * 60, rng.choice([1, 30, 60])))
    first, last = spell_time(rng, start), spell_time(rng, end)
    dated_first, dated_last = f"{spell_day(rng, start)} {first}", f"{spell_day(rng, end)} {last}"
    texts = [(dated_first, last), (dated_first, dated_last), (f"{first} on {spell_day(rng, start)}", last)]
    if start.day == end.day:
        texts.append((first, f"{last} on {spell_day(rng, end)}"))
    return spell_range(rng, *rng.choice(texts)), start, end + timedelta(minutes=1)


@pytest.mark.parametrize("seed", range(4))
def test_what_is_written_from_a_known_range_reads_as_that_range(seed):
    rng = random.Random(seed)
    for _ in range(500):
        text, start, after = known_range(rng)
        assert parse_range(text, NOW) == (from_datetime(start), from_datetime(after) - 1), text


@pytest.mark.parametrize("seed", range(4))
def test_a_stray_word_is_refused(seed):
    rng = random.Random(seed)
    for text in [*(known_range(rng)[0] for _ in range(100)), *(row[0] for row in READ)]:
        words = text.split()
        words.insert(rng.randint(0, len(words)), rng.choice(["not", "except", "or", "lunch", "about", "#7", "x"]))
        with pytest.raises(BadInputError):
            pytest.fail(f"{words} was read as {describe_range(*parse_range(' '.join(words), NOW))}")


@pytest.mark.parametrize("zone", ["UTC0", "CET-1CEST,M3.5.0,M10.5.0/3", "NST3:30NDT,M3.2.0,M11.1.0", "<+0545>-5:45"])
def test_a_range_in_words_reads_back_as_itself(zone, monkeypatch):
    monkeypatch.setenv("TZ", zone)
    time.tzset()
    rng, changes = random.Random(zone), [parse_period(day)[0] for day in ("20260329", "20261025", "20261101")]
    for _ in range(300):
        since = rng.choice([*changes, rng.randrange(0, NOW, SECOND)]) + rng.randrange(0, DAY // 3, SECOND)
        until = since + rng.randrange(SECOND, rng.choice([MINUTE, DAY, 900 * DAY]), SECOND) - 1
        for ends in ((since, until), (since, END), (BEGINNING, until)):
            assert parse_range(describe_range(*ends), NOW) == ends, describe_range(*ends)


def test_any_mix_of_the_grammars_words_gives_a_range_or_our_own_error():
    rng, words = random.Random(0), sorted({word for row in ROWS for word in row[0].split()})
    for _ in range(3000):
        text = rng.choice([" ", " ", "-"]).join(rng.choices(words, k=rng.randint(1, 5)))
        try:
            since, until = parse_range(text, NOW, to_delete=True)
        except BadInputError:
            continue
        assert since <= until and describe_range(since, until), text
