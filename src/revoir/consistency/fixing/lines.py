"""A list's lines: for each item, the piece of source that a new item would stand beside."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from selectolax.lexbor import LexborNode

from revoir.consistency.fixing.positions import Positions, text_in
from revoir.consistency.wrappers import PageItem
from revoir.model.markup.html import ancestors, next_element

ENTRY_TAGS = ("li", "tr", "dt", "dd")
_LINE = re.compile("li|tr|dt|dd|p|div|article|section|blockquote|address|option|h[1-6]")
_WHOLE = re.compile("ul|ol|dl|table|tbody|select|body|html")
_NO_CONTENT = re.compile(r"<(?:br|hr|p)\b[^>]*>|&\w+;", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ListLine:
    """`element` holds the item and no other. It is None for a run of text, as between two <br>."""

    item: PageItem
    element: LexborNode | None
    start: int
    end: int

    @property
    def node(self) -> LexborNode:
        return self.element or self.item.nodes[0]

    @property
    def parent_id(self) -> int:
        return self.node.parent.mem_id if self.node.parent else 0

    @property
    def is_block(self) -> bool:
        return self.element is not None and bool(_LINE.fullmatch(self.element.tag or ""))


class Holders:
    """Which element is each item's own."""

    def __init__(self, items: Sequence[PageItem]) -> None:
        self._counts = Counter(node.mem_id for item in items if item.nodes for node in ancestors(item.nodes[0]))

    def of(self, item: PageItem) -> LexborNode | None:
        """The <li> for a link in it, the row for a cell; else the item's own element."""
        found = None
        for node in ancestors(item.nodes[0]) if item.nodes else ():
            if self._counts[node.mem_id] > 1 or _WHOLE.fullmatch(node.tag or ""):
                break
            is_entry = node.tag in ENTRY_TAGS
            if is_entry or (found is None and _LINE.fullmatch(node.tag or "") and _is_alone_in(item, node)):
                found = node
            if is_entry:
                break
        return found or (item.nodes[0] if item.is_element else None)


def _is_alone_in(item: PageItem, node: LexborNode) -> bool:
    """The only item of a list of <br> lines must not take the list's own element for its line."""
    return item.is_element or node.css_first("br") is None


def definitions_of(term: LexborNode) -> Iterator[LexborNode]:
    node = next_element(term) if term.tag == "dt" else None
    while node is not None and node.tag == "dd":
        yield node
        node = next_element(node)


def lines_of(items: Sequence[PageItem], positions: Positions) -> list[ListLine]:
    """Leaves out an item that cannot be told apart in the source, or that is a whole list."""
    holders = Holders(items)
    lines: list[ListLine] = []
    for item in items:
        if element := holders.of(item):
            last = [element, *definitions_of(element)][-1]
            if not _WHOLE.fullmatch(element.tag or ""):
                lines.append(ListLine(item, element, *positions.around(element, last)))
        elif item.nodes and (run := _run(item, positions, lines[-1].end if lines else 0)):
            lines.append(run)
    return sorted(lines, key=lambda line: line.start)


def _run(item: PageItem, positions: Positions, earliest: int) -> ListLine | None:
    if any(_LINE.fullmatch(node.tag or "") or _WHOLE.fullmatch(node.tag or "") for node in item.nodes):
        return None
    start, end = positions.around(item.nodes[0], item.nodes[-1])
    if text_in(positions.text[start:end]) == "".join(item.text.split()):
        return ListLine(item, None, start, end)
    for spelling in (item.text, html.escape(item.text, quote=False)):
        words = re.compile(r"\s+".join(map(re.escape, spelling.split())))
        if found := words.search(positions.text, max(start, earliest), end):
            return ListLine(item, None, *found.span())
    return None


def separator_at(line: ListLine, lines: Sequence[ListLine], text: str, newline: str) -> str:
    """What usually stands between this line and its siblings."""
    siblings = [other for other in lines if other.parent_id == line.parent_id]
    gaps = (text[one.end : other.start] for one, other in pairwise(siblings))
    usual = Counter(gap for gap in gaps if not re.search(r"[\w<]", _NO_CONTENT.sub("", gap)))
    if usual:
        return min(usual, key=lambda gap: (-usual[gap], len(gap)))
    return ("" if line.is_block else "<br>") + line_break_before(line.start, text, newline)


def line_break_before(position: int, text: str, newline: str) -> str:
    """A line end and the indentation at a position; nothing if other markup comes before it on its line."""
    before = text[text.rfind(newline[-1], 0, position) + 1 : position]
    return "" if before.strip() else newline + before
