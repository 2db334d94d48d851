"""Where a parsed page's nodes stand in its source.

The parser keeps no positions, and in sloppy HTML only a parser knows where an element ends. So the source is parsed
again with a numbered comment before each tag. Comments do not change the tree, and land in whatever is open.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from revoir.model.errors import RevoirError
from revoir.model.markup.html import elements, next_element, previous_element
from revoir.model.text import unescape_html
from revoir.replay.rewrite.tokens import markup_in

SPACE = " \t\r\n\f"
_MARK = re.compile(r"<!--revoir-tag (\d+)-->")


class CannotFixError(RevoirError):
    """There is no safe way to add an item. The message says why."""


class Tag(NamedTuple):
    name: str  # With a slash if it is an end tag.
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Extent:
    """An element's place, and that of its content. A tag that the source leaves out takes no room."""

    start: int
    inner_start: int
    inner_end: int
    end: int


class Positions:
    def __init__(self, text: str, tree: LexborHTMLParser) -> None:
        self.text = text
        self._tags = [Tag(*token) for token in markup_in(text) if token[0]]
        self._tags.append(Tag("", len(text), len(text)))
        self._extents: dict[int, Extent] = {}
        self._pair(tree)

    def of(self, element: LexborNode) -> Extent:
        return self._extents[element.mem_id]

    def around(self, first: LexborNode, last: LexborNode) -> tuple[int, int]:
        """The source from one node to another. Text reaches as far as the elements on either side."""
        start = self.of(first).start if first.is_element_node else self._text_start(first)
        end = self.of(last).end if last.is_element_node else self._text_end(last)
        piece = self.text[start:end]
        return start + len(piece) - len(piece.lstrip(SPACE)), start + len(piece.rstrip(SPACE))

    def _text_start(self, node: LexborNode) -> int:
        before = previous_element(node)
        return self.of(before).end if before else self.of(node.parent or node).inner_start

    def _text_end(self, node: LexborNode) -> int:
        after = next_element(node)
        return self.of(after).start if after else self.of(node.parent or node).inner_end

    def _pair(self, tree: LexborHTMLParser) -> None:
        marked = LexborHTMLParser(self._marked())
        if [node.tag for node in elements(marked.root)] != [node.tag for node in elements(tree.root)]:
            raise CannotFixError("its markup is too tangled to edit safely")
        originals, mark = elements(tree.root), 0
        pending: list[LexborNode | tuple[LexborNode, int]] = []
        top = marked.root
        while top is not None:  # The first comments stand before <html>.
            pending.append(top)
            top = top.prev
        while pending:
            node = pending.pop()
            if isinstance(node, tuple):
                self._extents[node[0].mem_id] = self._extent(node[0].tag or "", node[1], mark)
            elif node.is_element_node:
                pending.append((next(originals), mark))
                pending += reversed(list(node.iter(include_text=True)))
            elif node.is_comment_node and (number := _MARK.fullmatch(node.html or "")):
                mark = min(int(number[1]), len(self._tags) - 1)

    def _marked(self) -> str:
        ends = [tag.start for tag in self._tags]
        pieces = (self.text[start:end] for start, end in zip([0, *ends], ends, strict=False))
        return "".join(f"{piece}<!--revoir-tag {index}-->" for index, piece in enumerate(pieces)).lstrip("\ufeff")

    def _extent(self, name: str, first: int, last: int) -> Extent:
        opening, closing = self._tags[first], self._tags[last]
        if opening.name == name.lower():
            start, inner_start = opening.start, opening.end
        else:  # The parser made it: a <tbody> before a row, or the rest of an unclosed <b>.
            start = inner_start = opening.start if name in ("tbody", "tr", "body") else opening.end
        if last <= first:
            return Extent(start, inner_start, inner_start, inner_start)
        if closing.name == f"/{name.lower()}":
            return Extent(start, inner_start, closing.start, closing.end)
        end = closing.start
        while end > inner_start and self.text[end - 1] in SPACE:
            end -= 1
        return Extent(start, inner_start, end, end)


def text_in(source: str) -> str:
    """The text in a piece of source, without any spaces."""
    edges = [0, *(edge for _, *span in markup_in(source) for edge in span), len(source)]
    text = "".join(source[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return "".join(unescape_html(text).split())
