from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from revoir.consistency.containment import grams, is_contained, parse_tolerance
from revoir.model.errors import BadInputError


@pytest.mark.parametrize(
    ("dependent", "referenced", "p", "answer"),
    [
        ("a", "b", 0, False),
        ("a", "b", 0.1, False),
        ("ab", "b", 0.5, True),
        ("ac", "ab", 0.75, True),
        ("ab", "a", 0.75, True),
    ],
)
def test_cases_that_a_sorted_merge_gets_wrong(dependent, referenced, p, answer):
    assert is_contained(set(dependent), set(referenced), p) is answer


@pytest.mark.parametrize("p", [0.29, Fraction(29, 100), parse_tolerance("0.29"), parse_tolerance("29 %")])
def test_the_budget_is_exact(p):
    assert is_contained(set(range(100)), set(range(29, 100)), p)
    assert not is_contained(set(range(100)), set(range(30, 100)), p)


@settings(derandomize=True, deadline=None)
@given(st.sets(st.integers(0, 40)), st.sets(st.integers(0, 40)), st.integers(0, 100))
def test_agrees_with_whole_numbers(dependent, referenced, percent):
    expected = 100 * len(dependent - referenced) <= percent * len(dependent)
    assert is_contained(dependent, referenced, percent / 100) == expected


@pytest.mark.parametrize("text", ["", "nan", "-0.1", "15", "1e999999999", "1/0"])
def test_bad_tolerances(text):
    with pytest.raises(BadInputError, match="from 0 to 1"):
        parse_tolerance(text)


def test_grams_stay_within_blocks():
    assert grams(["ＡBcd", " ", "e"], 3) == {"abc", "bcd", "e"}
