import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.model.query import Phrase, parse_query
from revoir.model.query_terms import index_terms, terms_of, words_of


@pytest.mark.parametrize("date", ["June 2002", "3 jun 2002", "June 3, 2002", "last month", "2002-06-03 14:05", "May"])
def test_a_date_with_spaces_needs_no_quotes(date):
    query = parse_query(f"tide during:{date} moon")
    assert query == parse_query(f'tide during:"{date}" moon')
    assert (query.wanted, query.warnings) == ([Phrase(("tide",)), Phrase(("moon",))], [])


def test_a_date_takes_no_word_that_is_not_its_own():
    assert parse_query("after:2002 may 2003").wanted == [Phrase(("may",)), Phrase(("2003",))]
    assert parse_query("after:3 weeks ago tide").wanted == [Phrase(("tide",))]


def test_operators_of_other_search_engines_are_pointed_out():
    assert "as words" in parse_query("tide OR moon").warnings[0]
    assert parse_query('tide or moon "A OR B"').warnings == []


@given(
    st.text(st.sampled_from("aZ9_ -.\0\xa0é\u0301—東京กहि\ud800") | st.characters(), max_size=30), st.integers(1, 70)
)
def test_a_page_has_the_terms_that_queries_for_its_words_have(text, repeats):
    text = text[:1] * repeats + text
    assert index_terms(text) == " ".join(term for word in words_of(text) for term in terms_of(word))
