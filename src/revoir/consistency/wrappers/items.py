"""Items, the stretches of a page that they stand for, and the layout of the text that a reader sees there."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from selectolax.lexbor import LexborNode

from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.markup.html import BLOCKS, HIDDEN, NOT_TEXT, PREFORMATTED, WRAPPED_WORD

_NEVER_SEEN = NOT_TEXT | {"template", "iframe"}
_INLINE_IN_XML = re.compile("a|b|em|font|i|span|strong|sub|sup|u")
_INVISIBLE = re.compile("[\u00ad\u200b\ufeff]")

_SPAN_BYTES = 100  # A layout that is kept holds about this much for each node.

_START = attrgetter("start")


@dataclass(slots=True)
class NodeSpan:
    node: LexborNode
    is_block: bool = False
    start: int = 0
    end: int = 0
    after: int = 0  # The index of the first span that is not inside this one.


class Layout:
    """`text` has one space between words and one newline between blocks. `spans` are in document order."""

    def __init__(self, nodes: Sequence[LexborNode], is_xml: bool, is_chosen: bool) -> None:
        self.spans: list[NodeSpan] = []
        self._is_xml = is_xml
        self._parts: list[str] = []
        self._length = 0
        self._gap = ""  # Written only once a word follows it.
        self._placed = 0  # Spans from here on start at the next word.
        self._walk(nodes, is_chosen)
        self._place()
        self.text = "".join(self._parts)

    def _walk(self, nodes: Sequence[LexborNode], is_chosen: bool) -> None:
        preformatted = 0
        is_mixed = self._is_xml and _has_words(nodes)
        pending: list[tuple[LexborNode | NodeSpan, bool]] = [(node, is_mixed) for node in reversed(nodes)]
        while pending:
            node, is_mixed = pending.pop()
            if isinstance(node, NodeSpan):
                preformatted -= node.node.tag in PREFORMATTED
                self._close(node)
            elif node.is_text_node:
                span = self._open(node, is_block=False)
                self._write(node.text_content or "", preformatted > 0)
                self._close(span)
            elif node.is_element_node:
                tag = node.tag or ""
                preformatted += tag in PREFORMATTED
                is_shown = self._is_shown(tag, is_chosen and not self.spans)
                pending.append((self._open(node, self._is_block(tag, is_mixed)), False))
                if is_shown:
                    children = list(node.iter(include_text=True))
                    is_mixed = self._is_xml and _has_words(children)
                    pending += [(child, is_mixed) for child in reversed(children)]

    def _is_shown(self, tag: str, is_chosen: bool) -> bool:
        return self._is_xml or not (tag in _NEVER_SEEN or (not is_chosen and tag in HIDDEN))

    def _is_block(self, tag: str, is_mixed: bool) -> bool:
        """XML does not say which elements are inline: those that stand among words are taken to be."""
        return tag in BLOCKS or (self._is_xml and not is_mixed and not _INLINE_IN_XML.fullmatch(tag))

    def _open(self, node: LexborNode, is_block: bool) -> NodeSpan:
        self.spans.append(span := NodeSpan(node, is_block))
        if is_block:
            self._gap = "\n"
        return span

    def _close(self, span: NodeSpan) -> None:
        span.end, span.after = self._length, len(self.spans)
        if span.is_block:
            self._gap = "\n"

    def _write(self, text: str, is_preformatted: bool) -> None:
        if not text.isascii():
            text = _INVISIBLE.sub("", text if is_preformatted else WRAPPED_WORD.sub("", text))
        for number, line in enumerate(text.split("\n") if is_preformatted else (text,)):
            self._gap = "\n" if number else self._gap or " " * line[:1].isspace()
            if words := " ".join(line.split()):
                self._append(self._gap if self._length else "")
                self._place()
                self._append(words)
                self._gap = " " * line[-1].isspace()

    def _append(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    def _place(self) -> None:
        for span in self.spans[self._placed :]:
            span.start = span.end = self._length
        self._placed = len(self.spans)


def _has_words(nodes: Sequence[LexborNode]) -> bool:
    return any(node.is_text_node and (node.text_content or "").strip() for node in nodes)


def text_blocks(nodes: Sequence[LexborNode], is_xml: bool = False) -> list[str]:
    """The `blocks` that an item of these nodes has."""
    return Layout(nodes, is_xml, is_chosen=len(nodes) == 1).text.splitlines()


@dataclass(frozen=True)
class PageItem:
    text: str
    blocks: list[str]
    key: str
    fields: dict[str, list["PageItem"]] = field(default_factory=dict)
    # One element if `is_element`. Otherwise the outermost nodes in it; of a text node it may hold only a part.
    nodes: tuple[LexborNode, ...] = field(default=(), compare=False, repr=False)
    is_element: bool = False


@dataclass(frozen=True)
class Stretch:
    """A layout's text from `start` to `end`, and its spans from `first` to `after`."""

    layout: Layout
    start: int
    end: int
    first: int
    after: int

    def between(self, start: int, end: int) -> "Stretch":
        spans = self.layout.spans
        first = bisect_left(spans, start, self.first, self.after, key=_START)
        if first > self.first and spans[first - 1].end > start:  # It starts within a text node.
            first -= 1
        return Stretch(self.layout, start, end, first, bisect_right(spans, end, first, self.after, key=_START))

    def around(self, separators: set[int]) -> Iterator["Stretch"]:
        """What lies between the nodes that have these ids."""
        start, first = self.start, self.first
        for index in range(self.first, self.after):
            span = self.layout.spans[index]
            if index >= first and span.node.mem_id in separators:
                yield Stretch(self.layout, start, span.start, first, index)
                start, first = span.end, span.after
        yield Stretch(self.layout, start, self.end, first, self.after)

    def nodes(self) -> Iterator[LexborNode]:
        index = self.first
        while index < self.after:
            span = self.layout.spans[index]
            if span.node.is_text_node:
                is_within = span.start < self.end or span.start == span.end
            else:
                is_within = span.end <= self.end and span.after <= self.after
            if is_within:
                yield span.node
            index = span.after if is_within else index + 1


class PageText:
    """Lays out the parts of one page. Nested parts repeat their text, so all of it shares one allowance."""

    def __init__(self, name: str, is_xml: bool) -> None:
        self._name, self._is_xml = name, is_xml
        self._characters = 0

    def layout(self, nodes: tuple[LexborNode, ...], is_chosen: bool) -> Layout:
        layout = Layout(nodes, self._is_xml, is_chosen)
        self.counted(layout.text)
        return layout

    def counted(self, text: str) -> str:
        self.spend(len(text))
        return text

    def spend(self, characters: int) -> None:
        self._characters += characters
        if self._characters > (most := limits.WRAPPER_READ_CHARACTERS):
            raise LimitError(f"{self._name}: the wrapper's steps read over {most:,} characters")


class ItemPart:
    """An item in the making: an element, a run of nodes, or a value that is not in the page's text."""

    def __init__(self, nodes: tuple[LexborNode, ...], reading: PageText, is_element: bool = False) -> None:
        self.nodes, self.reading, self.is_element = nodes, reading, is_element
        self.value: str | None = None
        self.key = ""
        self.fields: dict[str, list[ItemPart]] = {}

    @cached_property
    def stretch(self) -> Stretch:
        layout = self.reading.layout(self.nodes, self.is_element)
        self.reading.spend(len(layout.spans) * _SPAN_BYTES)
        return Stretch(layout, 0, len(layout.text), int(self.is_element), len(layout.spans))

    @cached_property
    def lines(self) -> str:
        """Its text, one block to a line."""
        if self.value is not None:
            return self.value
        if self.is_element:  # Its layout is large, and is kept only if it is cut.
            return self.reading.layout(self.nodes, is_chosen=True).text
        return self.stretch.layout.text[self.stretch.start : self.stretch.end]

    @property
    def text(self) -> str:
        return self.lines.replace("\n", " ").strip()

    def with_value(self, value: str) -> "ItemPart":
        part = ItemPart(self.nodes, self.reading, self.is_element)
        part.value = self.reading.counted(" ".join(value.split()))
        return part

    def with_stretch(self, stretch: Stretch) -> "ItemPart":
        part = ItemPart(tuple(stretch.nodes()), self.reading)
        part.stretch = stretch
        return part

    def cut(self, start: int, end: int) -> "ItemPart":
        """The part that has `text[start:end]`."""
        if self.value is not None:
            return self.with_value(self.value[start:end])
        offset = self.stretch.start + self.lines[:1].isspace()
        return self.with_stretch(self.stretch.between(offset + start, offset + end))
