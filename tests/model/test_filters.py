import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.model.errors import BadInputError
from revoir.model.query.filter_fields import FIELDS, TESTS, Operator, Type
from revoir.model.query.filters import Condition, FilterError, describe_filter, joined, negation, parse_filter
from revoir.model.units import parse_milliseconds, parse_size
from revoir.web.pages.filter_builder import builder_for, expression

WORDS = [*FIELDS, *Operator, *"(),\"'“”=:3", "and", "or", "not", "has", "no", "!=", "2002", "June", "after", "true"]
TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.sampled_from([*WORDS, "not-x", "equal_to"])
VALUES = {
    Type.TEXT: TEXTS,
    Type.NUMBER: st.sampled_from(["0", "1,000"]),
    Type.SIZE: st.sampled_from(["1.5 MB", "2GiB"]),
    Type.DURATION: st.sampled_from(["1 h 05 min", "an hour", "1:30"]),
    Type.MOMENT: st.sampled_from(["June 2, 2002", "yesterday at 14:05", "2026-11-02T14:05+01:00", "last week"]),
}


@st.composite
def conditions(draw):
    field = draw(st.sampled_from(list(FIELDS.values())))
    if field.type is Type.FLAG:
        return Condition(field)
    operator = draw(st.sampled_from(list(TESTS[field.type])))
    return Condition(field, operator, (draw(VALUES[field.type]),) * (2 if operator is Operator.BETWEEN else 1))


FILTERS = st.recursive(
    conditions(),
    lambda inner: inner.map(negation) | st.builds(joined, st.sampled_from(["and", "or"]), st.lists(inner, min_size=2)),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("URL contains 2003, and last visited after June 2002", "url contains 2003 and last_visit after June 2002"),
        ("visits>=1,000,size<1.5mb", 'visits at least "1,000" and physical_size less than 1.5mb'),
        ("first-visit is before June 2, 2002, pinned", 'first_visit before "June 2, 2002" and pinned'),
        ("visited between 2002 and 2003 AND NOT valid", "visited between 2002 and 2003 and not valid"),
        ("visited yesterday, or dwell is over 5 min", "visited in yesterday or dwell_seconds more than 5 min"),
        ("title is In Memoriam", 'title is "In Memoriam"'),
        ("title doesn't contain l'été", '''title does not contain "l'été"'''),
        ("title = “War and Peace” or title != 'it''s'", '''title is "War and Peace" or title is not "it's"'''),
        ("(url ends with C_(language))", 'url ends with "C_(language)"'),
        ("url startswith http://a.test/?a=1&b", 'url starts with "http://a.test/?a=1&b"'),
        ("not (pinned or changed), valid = false", "not (pinned or changed) and not valid"),
        ("tagged to read, has no note", 'tag is "to read" and note does not contain ""'),
        ("site:a.test\r\n and is not pinned", "site is a.test and not pinned"),
        ("  ", ""),
        ("last_visit more than 30 days ago", "last_visit before 30 days ago"),
        ("last visited over two weeks ago", "last_visit before two weeks ago"),
        ("last_visit is older than 1 year", "last_visit before 1 year ago"),
        ("last_visit more than 30 days", "last_visit before 30 days ago"),
        ("last_visit at least 6 months ago", "last_visit until 6 months ago"),
        ("last_visit less than 30 days ago", "last_visit after 30 days ago"),
        ("last_visit under 2 hours old", "last_visit after 2 hours old"),
        ("last_visit at most 3 days ago", "last_visit since 3 days ago"),
        ("last_visit newer than June 2002", "last_visit after June 2002"),
        ("last_visit later than 3 days ago", "last_visit after 3 days ago"),
        ("last_visit more than 2002-06", "last_visit after 2002-06"),
        ("last_visit>=2002, first_visit<yesterday", "last_visit since 2002 and first_visit before yesterday"),
        ("last_visit within 30 days", "last_visit since 30 days ago"),
        ("not visited in 30 days", "visited not since 30 days ago"),
        ("not visited for a year", "visited not since a year ago"),
        ("visited from 2002 onwards", "visited since 2002"),
        ("visited from 2 to 5 Nov", "visited in 2 to 5 Nov"),
        ("visited over the last 7 days", "visited in the last 7 days"),
        ("visited yesterday between 2 and 3pm and pinned", 'visited in "yesterday between 2 and 3pm" and pinned'),
        ("size > 1,5 GB, visits > two", 'physical_size more than "1,5 GB" and visits more than two'),
    ],
)
def test_reads_as_typed(typed, printed):
    assert str(parse_filter(typed)) == printed


@pytest.mark.parametrize(
    ("typed", "column", "cause"),
    [
        ("pinned and titel contains x", 12, "Did you mean title"),
        ("title contains war and peace", 24, "Put quotes"),
        ("title contains x visits > 3", 18, "expected “and”"),
        ("visits contains 3", 8, "more than"),
        ("size > big", 8, "not a size"),
        ("visited after 1/2/2003", 15, "ambiguous"),
        ("visits between 5 and 2", 16, "ends before"),
        ("visited 2 days ago", 9, "one instant"),
        ("last_visit > 30 days ago", 14, "“before 30 days ago” or “since 30 days ago”"),
        ("last_visit <= 30d", 15, "“before 30d ago” or “since 30d ago”"),
        ("last_visit greater than 1 week ago", 25, "ambiguous"),
        ("last_visit more than last month", 22, "ambiguous"),
        ("last_visit > the last 7 days", 14, "ambiguous"),
        ("last_visit after 30 days", 18, "ambiguous"),
        ("last_visit for 30 days", 12, "not a moment"),
        ("last_visit from 2020", 17, "“since 2020” or “in 2020”"),
        ("last_visit = 30 days", 14, "ambiguous"),
        ("last_visit older than 6m", 23, "“6 minutes” or “6 months”"),
        ("last_visit older than 1y6m", 23, "“6 minutes” or “6 months”"),
        ("last_visit older than 1.5M", 23, "“1.5 minutes” or “1.5 months”"),
        ("visited between 15:00 and 14:00", 17, "ends before"),
        ("size > 1,500 MB", 8, "1500 or 1.500"),
        ("url contains", 13, "expected a value"),
        ('url is "x', 8, "never closed"),
        ("(pinned", 8, "column 1"),
        ("pinned)", 7, "closes nothing"),
        ("(" * 3000, 21, "20 deep"),
        ("pinned," * 101, 701, "100 tests"),
    ],
)
def test_a_mistake_has_a_column(typed, column, cause):
    with pytest.raises(FilterError, match=cause) as raised:
        parse_filter(typed)
    assert raised.value.column == column


@settings(max_examples=300, derandomize=True, deadline=None)
@given(FILTERS)
def test_printing_and_the_builder_lose_nothing(where):
    assert parse_filter(str(where)) == where
    joiner, rows, rest = builder_for(where)
    assert set(builder_for(rebuilt := parse_filter(expression(joiner, rows, parse_filter(rest)))).rows) == set(rows)
    assert (builder_for(rebuilt).joiner, builder_for(rebuilt).rest) == (joiner, rest)


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.sampled_from(["", *FIELDS]), st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=6))
def test_any_text_is_a_filter_or_our_error(field, words):
    try:
        where = parse_filter(" ".join([field, *words]))
    except BadInputError:
        return
    assert parse_filter(str(where)) == where


def test_durations():
    assert {parse_milliseconds(text) for text in ("90", "1.5 MIN", "1m30s", "1 min 30 s", "1:30")} == {90_000}
    for text in ("", "1h30", "5 parsecs", "a", "1 2"):
        with pytest.raises(BadInputError):
            parse_milliseconds(text)


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("1 week", 604_800),
        ("two hrs", 7200),
        ("1,5 h", 5400),
        ("half an hour", 1800),
        ("2 and a half minutes", 150),
        ("1 day, 2 hours", 93_600),
        ("1,000", 1000),
        ("1 month", 30 * 86_400),
        ("a year", 365 * 86_400),
    ],
)
def test_durations_in_words(typed, seconds):
    assert parse_milliseconds(typed) == 1000 * seconds


def test_sizes():
    spellings = ("1,5 GB", "1.5gb", "1.5 gigabytes", "1,5 Go", "1 500 MB", "1,500,000 kB", "1,500,000,000 bytes")
    assert set(map(parse_size, spellings)) == {1_500_000_000}
    assert [parse_size(text) for text in ("20 gigabytes", "two gigs", "1 mebibyte")] == [20 * 10**9, 2 * 10**9, 2**20]
    for text in ("", "GB", "1,500 GB", "1.500.000", "-1 GB", "2 GB or so", "5 megabits"):
        with pytest.raises(BadInputError):
            parse_size(text)


@pytest.mark.usefixtures("in_paris")
@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (
            "visited between 2 and 5 Nov 2026",
            "some visit was from Monday 2 November 2026 00:00:00 to Thursday 5 November 2026 23:59:59 UTC+01:00",
        ),
        (
            "not visited from 2026-12-24 14:00 to 15:00",
            "no visit was from Thursday 24 December 2026 14:00:00 to 15:00:59 UTC+01:00",
        ),
        (
            "site is a.test, (last_visit < June 2002 or size > 2MiB), not pinned, has no note",
            "site is “a.test” and (the last visit was before Saturday 1 June 2002 00:00:00 UTC+02:00 "
            "or physical size is more than 2097152 B) and the page is not pinned and the page has no note",
        ),
        ("dwell between 90 and 1 h", "dwell time is between 90 seconds and 1 hour"),
    ],
)
def test_a_filter_in_words(typed, words):
    assert describe_filter(parse_filter(typed)) == words


@settings(max_examples=100, derandomize=True, deadline=None)
@given(FILTERS)
def test_words_tell_a_filter_from_its_negation(where):
    assert describe_filter(negation(where)) != describe_filter(where)
