from revoir.model import limits
from revoir.record.rendering.dropped import DroppedLines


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
