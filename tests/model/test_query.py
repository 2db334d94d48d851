from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.model.moments.parsing import parse_period
from revoir.model.query.query_terms import index_terms, terms_of, words_of
from revoir.model.query.search_query import Phrase, parse_query


@pytest.mark.parametrize(
    "when",
    [
        "June 2002",
        "3 jun 2002",
        "June 3, 2002",
        "last month",
        "2002-06-03 14:05",
        "May",
        "two weeks ago",
        "last friday",
        "this morning",
        "3pm yesterday",
        "2-5 Nov 2026",
        "2 Nov 2026 9am to 5pm",
        "2026-11-02 - 2026-11-05",
    ],
)
def test_a_date_with_spaces_needs_no_quotes(when):
    query = parse_query(f"tide during:{when} moon")
    assert query == parse_query(f'tide during:"{when}" moon')
    assert (query.wanted, query.warnings) == ([Phrase(("tide",)), Phrase(("moon",))], [])


def test_a_date_takes_no_word_that_is_not_its_own():
    assert parse_query("after:2002 may 2003").wanted == [Phrase(("may",)), Phrase(("2003",))]
    assert parse_query("after:3 weeks ago tide").wanted == [Phrase(("tide",))]


def test_an_age_stands_for_its_day():
    query = parse_query("during:3 days ago")
    assert (query.since, query.until) == parse_period(str(date.today() - timedelta(days=3)))


@pytest.mark.parametrize("part", ["during:5 Nov to 2 Nov", "after:2 Nov 26", "during:1430", "before:soon"])
def test_a_date_that_cannot_be_used_is_left_out_whole_and_said_to_be(part):
    query = parse_query(f"tide {part} moon")
    assert query.warnings[0].startswith(f"{part} was left out")
    assert replace(query, warnings=[]) == parse_query("tide moon")


def test_dates_that_exclude_each_other_are_pointed_out():
    assert "No time" in parse_query("since:2026 until: 2020").warnings[0]


def test_operators_of_other_search_engines_are_pointed_out():
    assert "as words" in parse_query("tide OR moon").warnings[0]
    assert parse_query('tide or moon "A OR B"').warnings == []


@given(
    st.text(st.sampled_from("aZ9_ -.\0\xa0é\u0301—東京กहि\ud800") | st.characters(), max_size=30), st.integers(1, 70)
)
def test_a_page_has_the_terms_that_queries_for_its_words_have(text, repeats):
    text = text[:1] * repeats + text
    assert index_terms(text) == " ".join(term for word in words_of(text) for term in terms_of(word))
