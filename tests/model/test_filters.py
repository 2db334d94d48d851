import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.model.durations import parse_milliseconds
from revoir.model.errors import BadInputError
from revoir.model.filter_fields import FIELDS, TESTS, Operator, Type
from revoir.model.filters import Condition, FilterError, joined, negation, parse_filter
from revoir.web.builder import builder_for, expression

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
