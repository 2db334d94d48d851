from fractions import Fraction
from unittest import mock

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from revoir.consistency.containment import is_contained
from revoir.consistency.discovery import pairs

SETS = st.sets(st.integers(-6, 6), max_size=5) | st.sets(st.integers(-20, 20), max_size=30)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(SETS, max_size=10), st.fractions(0, 1, max_denominator=100), st.sampled_from([1, 10, 10**6]))
@example([set(range(100)), set(range(29, 100)), set(range(30, 100))], Fraction(29, 100), 10)
@example([{1, 2}, {2, 99}, set(range(50))], Fraction(0), 10)
def test_the_join_equals_brute_force(sets, p, cells):
    expected = [(i, j) for i, a in enumerate(sets) for j, b in enumerate(sets) if i != j and is_contained(a, b, p)]
    with mock.patch.object(pairs, "_CELLS", cells):
        found = list(pairs.containment_join([np.array(sorted(one), dtype=np.int64) for one in sets], p))
    assert sorted(found) == expected
