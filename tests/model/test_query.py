import pytest

from revoir.model.query import Phrase, parse_query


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
