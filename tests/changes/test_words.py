import random
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from revoir.changes.text_diff import diff_text, passages
from revoir.model import limits

TEXTS = st.lists(st.sampled_from([*"ab1.東京のカー \n\r", "word ", "long " * 60]) | st.characters(), max_size=60).map(
    "".join
)


def sides(pieces):
    return tuple("".join(text for change, text in pieces if change != other) for other in ("added", "removed"))


def changed(old, new):
    return [text for change, text in diff_text(old, new).pieces if change != "same"]


@given(TEXTS, TEXTS, TEXTS, TEXTS, st.sampled_from([0, 30, 10**9]), st.sampled_from([20, 10**9]))
def test_both_sides_can_be_rebuilt_at_any_limit(a, b, c, d, cells, characters):
    old, new = a + b + c, d + b + a
    with patch.multiple(limits, DIFF_CELLS_AT_ONCE=cells, DIFF_CHARACTERS=characters):
        diff = diff_text(old, new)
    assert sides(diff.pieces) == (old, new)
    assert sides([piece for passage in passages(diff.pieces) for piece in passage.pieces]) == (old, new)
    assert diff.is_same == (old == new)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("It costs $1,299.00 today.", "It costs $1,399.00 today.", ["1,299.00", "1,399.00"]),
        ("La sécurité est assurée.", "La sûreté est assurée.", ["sécurité", "sûreté"]),
        ("会議は東京で開かれます。", "会議は大阪で開かれます。", ["東京", "大阪"]),
        ("新しいサーバーを買う", "新しいサービスを買う", ["サーバー", "サービス"]),
        ("我们明天在北京开会。", "我们明天在上海开会。", ["北京", "上海"]),
        ("Led by Alice Smith now", "Led by Bob Jones now", ["Alice Smith", "Bob Jones"]),
        ("We will sell it", "We will not sell it", ["not "]),
    ],
)
def test_only_the_changed_words_are_marked(old, new, expected):
    assert changed(old, new) == expected


def test_long_unchanged_stretches_collapse():
    lines = "".join(f"Line number {number} stays.\n" for number in range(100))
    found = passages(diff_text(f"{lines}old\n{lines}", f"{lines}new\n{lines}").pieces)
    assert [passage.is_collapsed for passage in found] == [True, False, True]
    assert sides(found[1].pieces)[1] == "Line number 99 stays.\nnew\nLine number 0 stays.\n"


def test_one_huge_line_is_still_compared_by_the_word_unless_wholly_different():
    old, other = ("".join(random.Random(seed).choices("山川田中本日月火水木金土", k=60_000)) for seed in (1, 2))
    assert changed(old, f"始{old[:30_000]}間{old[30_000:]}終") == ["始", "間", "終"]
    with patch.object(limits, "DIFF_CELLS", 10**6):
        diff = diff_text(old, other)
    assert diff.is_coarse
    assert sides(diff.pieces) == (old, other)
