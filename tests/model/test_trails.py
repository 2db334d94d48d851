import math

from hypothesis import given
from hypothesis import strategies as st

from revoir.model.trails import TrailStep, lines, walk


def drawn(leaders):
    steps = [TrailStep(number, "", "", "", number, 0, leader) for number, leader in enumerate(leaders)]
    return [[(step.id, depth) for step, depth, _ in walk(line)] for line in lines(steps)]


def test_the_longest_way_goes_on_and_the_others_branch_off():
    assert drawn([None, 0, 0, 1, 0, 99]) == [[(0, 0), (2, 1), (4, 1), (1, 0), (3, 0)], [(5, 0)]]


def test_a_long_chain_with_a_detour_at_every_visit_stays_flat():
    [line] = drawn([None] + [(number - 1) // 2 * 2 for number in range(1, 20_001)])
    assert (len(line), max(depth for _, depth in line)) == (20_001, 1)


@given(st.lists(st.none() | st.integers(0, 20), min_size=1, max_size=40))
def test_every_visit_shows_once_under_its_leader_even_in_circles(leaders):
    found = drawn(leaders)
    assert sorted(number for line in found for number, _ in line) == list(range(len(leaders)))
    for line in found:
        for position, (number, depth) in enumerate(line[1:], 1):
            assert depth - dict(line[:position])[leaders[number]] in (0, 1)
            assert depth <= math.log2(len(leaders))
