"""The text that a reader sees in some nodes, and where in that text each node lies."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from revoir.model.markup.html import BLOCKS, HIDDEN, NOT_TEXT, PREFORMATTED, WRAPPED_WORD

_NEVER_SEEN = NOT_TEXT | {"template", "iframe"}
_INLINE_IN_XML = re.compile("a|b|em|font|i|span|strong|sub|sup|u")
_INVISIBLE = re.compile("[\u00ad\u200b\ufeff]")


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
