from hypothesis import given
from hypothesis import strategies as st

from revoir.model.query.search_query import parse_query
from revoir.search.snippets import marked, snippet_of

FILLER = st.text("œßﬁé\u0301猫ｶﾞ \n", max_size=30)


@given(FILLER, st.integers(0, 400))
def test_a_match_is_marked_wherever_folding_has_moved_it(filler, times):
    snippet = snippet_of(f"{filler * times} Sécurité {filler}", parse_query("securite").wanted)
    assert snippet.matches == ["Sécurité"]
    assert len(snippet.text) < 300


@given(st.text(), st.text(max_size=5))
def test_marking_changes_no_text(text, query):
    assert marked(text, parse_query(f"{query} {text[:3]}").wanted).text == text


def test_the_passage_with_most_words_is_chosen():
    text = f"tide {'filler ' * 100} a tide by the moon, not riptide"
    assert snippet_of(text, parse_query("tide moon").wanted).pieces[1:] == ("tide", " by the ", "moon", ", not riptide")
