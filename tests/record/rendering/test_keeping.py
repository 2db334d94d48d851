from hypothesis import given
from hypothesis import strategies as st

from revoir.model import limits
from revoir.record.rendering.keeping import (
    LONGEST_PAUSE,
    SHORTEST_PAUSE,
    SUBSTANTIAL_LETTERS,
    DroppedLines,
    History,
    advance,
    passages,
    pause_before_rendering,
)

SIZES = {shape: 7 * shape + 1 for shape in range(30)}
pages = st.sets(st.sampled_from(list(SIZES))).map(lambda shapes: {shape: SIZES[shape] for shape in shapes})


def stored_after(renderings):
    """The renderings that the archive ends up with."""
    history, stored = History(), []
    for rendering in renderings:
        history, keeps_previous = advance(history, rendering)
        stored = [*(stored if keeps_previous else stored[:-1]), rendering]
    return stored


def prose(number):
    """Text without digits that differs for each number."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


@given(st.lists(pages, max_size=15), pages)
def test_a_new_rendering_never_costs_substantial_text(earlier, new):
    before, after = stored_after(earlier), stored_after([*earlier, new])
    lost = set().union(*before) - set().union(*after)
    assert sum(SIZES[shape] for shape in lost) < SUBSTANTIAL_LETTERS
    assert after[-1] == new


@given(st.lists(pages, max_size=40))
def test_every_kept_rendering_adds_text(renderings):
    known = set()
    for kept in stored_after(renderings)[:-1]:
        assert set(kept) - known
        known |= set(kept)


@given(st.lists(pages, min_size=1, max_size=5), st.integers(2, 30))
def test_going_round_the_same_states_does_not_pile_up(states, rounds):
    assert len(stored_after(states * rounds)) <= len(states) + 1


@given(st.text(), st.lists(st.tuples(st.integers(), st.uuids()), min_size=1))
def test_numbers_and_identifiers_are_no_new_text(text, ticks):
    renderings = [passages(f"{text}\n" + f"Checked {number} s ago, id 0{uid.hex}\n" * 20) for number, uid in ticks]
    assert len(stored_after(renderings)) == 1


def test_a_placeholder_is_replaced_but_a_short_slide_stays():
    slides = [
        "Loading, please wait",
        "Why we keep what we read, and for how long",
        "Because pages change and then vanish",
    ]
    assert stored_after(map(passages, slides)) == [passages(slide) for slide in slides[1:]]


def test_endless_new_text_is_bounded():
    assert len(stored_after({number: 10**6} for number in range(500))) == limits.RENDERINGS_PER_VISIT
    headlines = (passages(f"{'inbox ' * 500}\n{prose(number)} {'news ' * 60}") for number in range(1440))
    assert len(stored_after(headlines)) == 21


def test_a_clock_leaves_few_lines_and_a_scrolled_list_all():
    lines = DroppedLines()
    ticks = [(f"{second // 60}:{second % 60:02} PM", second % 2 == 0) for second in range(86400)]
    assert len(lines.admit(ticks)) == 30
    rows = [(f"Post {number}", True) for number in range(2000)]
    assert lines.admit(rows + rows) == [text for text, _ in rows]


def test_dropped_text_is_bounded():
    lines = DroppedLines()
    admitted = lines.admit((prose(number) + "x" * 20000, False) for number in range(600))
    assert 0.99 < sum(map(len, admitted)) / limits.DROPPED_CHARACTERS_PER_VISIT <= 1


def test_pauses_grow_with_restlessness_and_with_cost():
    assert pause_before_rendering(0, 0.01) == SHORTEST_PAUSE
    assert pause_before_rendering(3, 0.01) == 8
    assert pause_before_rendering(10**6, 0.01) == LONGEST_PAUSE
    assert pause_before_rendering(0, 2) == 40
