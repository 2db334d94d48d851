"""The rows that a big element's markup shows, each with the headings that it stands under."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex

from revoir.consistency.wrappers import PageItem
from revoir.consistency.wrappers.layout import Layout, NodeSpan

ROWS = ("tr", "li", "option")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


class ItemRow(NamedTuple):
    text: str  # With a newline between its cells or lines.
    headings: tuple[str, ...] = ()  # The nearest last.


class _Section(NamedTuple):
    start: int
    end: int
    heading: str


def rows_of(item: PageItem, blocks: Sequence[str], is_card: Callable[[list[str]], bool]) -> list[ItemRow]:
    """Its blocks, with those of one row, list item, definition or card kept together."""
    layout = Layout(item.nodes, is_xml=False, is_chosen=item.is_element)
    if layout.text.split("\n") != blocks:  # A key, or a part of the nodes.
        return list(map(ItemRow, blocks))
    rows_before = list(itertools.accumulate((span.node.tag in ROWS for span in layout.spans), initial=0))
    nesting = {id(span) for index, span in enumerate(layout.spans) if rows_before[span.after] > rows_before[index + 1]}
    joined = set(_within_rows(layout, nesting, is_card))
    cuts = [found.start() for found in regex.finditer("\n", layout.text) if found.start() not in joined]
    waiting = sorted(_sections(layout, nesting), reverse=True)
    rows, around = [], list[_Section]()
    for before, end in itertools.pairwise([-1, *cuts, len(layout.text)]):
        while waiting and waiting[-1].start <= before:
            around.append(waiting.pop())
        around = [section for section in around if section.end >= end]
        rows.append(ItemRow(layout.text[before + 1 : end], tuple(section.heading for section in around)))
    return rows


def _within_rows(layout: Layout, nesting: set[int], is_card: Callable[[list[str]], bool]) -> Iterator[int]:
    """The places in the text where no row ends."""
    blocks = [span for span in layout.spans if span.is_block and id(span) not in nesting]
    siblings = Counter(map(_family, blocks))
    for span in blocks:
        is_row = span.node.tag in (*ROWS, "dd")
        if is_row or (siblings[_family(span)] > 1 and is_card(layout.text[span.start : span.end].split("\n"))):
            yield from range(span.start - (span.node.tag == "dd"), span.end)


def _family(span: NodeSpan) -> tuple[int | None, str | None]:
    return span.node.parent.mem_id if span.node.parent else None, span.node.tag


def _sections(layout: Layout, nesting: set[int]) -> Iterator[_Section]:
    """What follows a heading, the first line of an item that has a list in it, or a cell that spans rows."""
    text, open_headings = layout.text, list[NodeSpan]()
    table_rows = [span for span in layout.spans if span.node.tag == "tr"]
    row = -1
    for span in layout.spans:
        tag = span.node.tag or ""
        row += tag == "tr"
        if tag in _HEADINGS:
            while open_headings and (open_headings[-1].node.tag or "") >= tag:
                ended = open_headings.pop()
                yield _Section(ended.end, span.start, text[ended.start : ended.end])
            open_headings.append(span)
        elif tag == "li" and id(span) in nesting and (line_end := text.find("\n", span.start, span.end)) > 0:
            yield _Section(line_end, span.end, text[span.start : line_end])
        elif tag in ("td", "th") and row >= 0 and (count := span.node.attributes.get("rowspan") or "").isdecimal():
            last = table_rows[min(row + int(count[:4]), len(table_rows)) - 1]
            yield _Section(span.start - 1, last.end, text[span.start : span.end])
    yield from (_Section(span.end, len(text), text[span.start : span.end]) for span in open_headings)
