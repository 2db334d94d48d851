import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.record.tap.document import STANDING_SECONDS, Routes

MAP = "https://a.test/maps/@52.1,-0.3,9z"


@pytest.mark.parametrize("url", ["https://a.test/maps/@52.25,1.5,12z", MAP + "?q=caf"])
def test_replacing_numbers_or_the_query_is_never_a_visit(url):
    routes = Routes()
    assert not routes.moved(MAP, url, replaced=True, at=0)
    assert routes.due(100) is None


@pytest.mark.parametrize(("visited", "url"), [("/#/3", "/#/4"), ("/article/1", "/article/2"), ("/3.11/", "/3.12/")])
def test_an_address_replaced_by_another_thing_is_a_visit_at_once(visited, url):
    assert Routes().moved("https://a.test" + visited, "https://a.test" + url, replaced=True, at=0)


def test_a_typed_path_is_a_visit_once_it_stands():
    routes = Routes()
    for key, typed in enumerate(("c", "ca", "cat")):
        assert not routes.moved("https://a.test/find/", f"https://a.test/find/{typed}", replaced=True, at=key)
        assert routes.due(key + 0.9) is None
    assert routes.due(2 + STANDING_SECONDS) == "https://a.test/find/cat"
    assert routes.due(100) is None


@given(st.integers(1, 500))
def test_a_burst_of_pushes_makes_few_visits_and_ends_at_the_last(pushes):
    routes, visited = Routes(), [MAP]
    for push in range(pushes):
        if routes.moved(visited[-1], f"{MAP}?{push}", replaced=False, at=push / 10):
            visited.append(f"{MAP}?{push}")
    visited += filter(None, [routes.due(pushes)])
    assert len(visited) <= 8
    assert visited[-1] == f"{MAP}?{pushes - 1}"
