from hypothesis import given
from hypothesis import strategies as st

from revoir.model.packed import IdSet


@given(st.lists(st.integers(0, 70)))
def test_it_holds_what_a_set_would(ids):
    held = IdSet(ids)
    assert {number for number in range(100) if number in held} == set(ids)
    assert len(held) == len(set(ids))
