"""A page with its items highlighted, and with nothing that runs or loads."""

from collections.abc import Sequence
from html import escape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.wrappers import PageItem
from revoir.model.values import Kind
from revoir.replay.rewrite.context import BLANK_FRAME, NOTHING, Context
from revoir.replay.rewrite.html import rewrite_html

Mark = tuple[PageItem, str]
_MARK = "data-revoir-mark"


class _Nowhere:
    def component(self, url: str, kind: Kind) -> str:
        return BLANK_FRAME if kind is Kind.FRAME else NOTHING

    def link(self, url: str) -> str:
        return "#"

    def frame(self, position: int) -> str:
        return BLANK_FRAME


def marked_html(document: LoadedPage, marks: Sequence[Mark]) -> str:
    """Changes the document's tree. Of XML, which has no look of its own, only the items are shown."""
    if document.is_xml:
        return "".join(f'<p {_MARK}="{label}">{escape(item.text)}</p>' for item, label in marks)
    for node in document.tree.css(f"[{_MARK}]"):
        del node.attrs[_MARK]
    texts: dict[int, tuple[LexborNode, list[Mark]]] = {}
    for item, label in sorted(marks, key=lambda mark: mark[1] in ("missing", "differs")):
        for node in item.nodes:
            if node.is_element_node:
                node.attrs[_MARK] = label
            elif node.is_text_node:
                texts.setdefault(node.mem_id, (node, []))[1].append((item, label))
    for node, inside in texts.values():
        _mark_text(node, inside)
    context = Context(document.url, document.url, _Nowhere())
    return rewrite_html(document.tree.html or "", context).text()


def _mark_text(node: LexborNode, marks: list[Mark]) -> None:
    """A text node may hold several items, or only a part of one."""
    text = node.text_content or ""
    if not text.strip():
        return
    places = sorted((at, at + len(item.text), label) for item, label in marks if (at := text.find(item.text)) >= 0)
    if len(places) < len(marks):
        places = [(0, len(text), marks[-1][1])]
    parts, done = [], 0
    for start, end, label in places:
        if start >= done:
            parts += [escape(text[done:start]), f'<span {_MARK}="{label}">{escape(text[start:end])}</span>']
            done = end
    replacement = LexborHTMLParser(f"<span>{''.join(parts)}{escape(text[done:])}</span>").css_first("span")
    assert replacement
    node.replace_with(replacement)
