from revoir.model import limits
from revoir.model.values import DroppedText
from revoir.record.rendering.states import DroppedLines


def prose(number):
    """Text without digits that differs for each number."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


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


def test_each_cause_of_missing_lines_is_a_gap_once(monkeypatch):
    monkeypatch.setattr(limits, "DROPPED_LINES_PER_VISIT", 31)
    lines = DroppedLines()
    lines.admit([("Same", False)] * 2)
    assert lines.new_gaps() == []
    lines = DroppedLines()
    for offered, cause in (
        ([(str(number), False) for number in range(40)], "only in numbers"),
        ([("", False)] * 2, "could be watched"),
        ([(prose(number), False) for number in range(3)], "limit"),
    ):
        kept = lines.admit(offered)
        stored = DroppedText("\n".join(kept + lines.new_gaps()), 0)
        assert stored.lines == kept
        assert [cause in gap for gap in stored.gaps] == [True]
