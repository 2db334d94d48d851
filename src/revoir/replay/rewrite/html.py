"""Rewriting of HTML: parse as a browser does, then write every node out again.

Nothing is copied from the input as markup. All text is escaped and comments are left out, so a browser that builds
a different tree from the output still finds no element that was not disarmed.
"""

import re
from html import escape
from importlib.resources import files

from selectolax.lexbor import LexborHTMLParser, LexborNode

from revoir.model.urls import is_web
from revoir.replay.rewrite.context import Context
from revoir.replay.rewrite.css import rewrite_css
from revoir.replay.rewrite.document import Document, Frame, LinkSlot
from revoir.replay.rewrite.elements import FRAME_ADDRESS, Attributes, rewrite_element

_VOID = frozenset(
    [
        "area",
        "base",
        "basefont",
        "bgsound",
        "br",
        "col",
        "embed",
        "frame",
        "hr",
        "img",
        "input",
        "keygen",
        "link",
        "meta",
        "param",
        "source",
        "track",
        "wbr",
    ]
)
_EMPTIED = frozenset({"script", "iframe", "noembed", "noframes"})
_RENAMED = {"xmp": "pre", "plaintext": "pre"}  # Their text cannot be escaped.
_DROPS_FIRST_NEWLINE = frozenset({"pre", "listing", "textarea"})
_HTML_INSIDE = frozenset({"foreignobject", "desc", "title", "mi", "mo", "mn", "ms", "mtext"})
_ATTRIBUTE_NAME = re.compile(r"""[^\s"'<>/=]+""")
_TAG_IN_STYLE = re.compile(r"<(?=/|(?:a|area|base|embed|form|i?frame|link|meta|object)[\s/>])", re.IGNORECASE)
_START_TAGS_KEPT = 10_000
_PAGE_STYLE = files(__package__).joinpath("page.css").read_text("utf-8")

# A node and whether its parent is SVG or MathML; or an end tag.
_Step = tuple[LexborNode, bool] | str


def rewrite_html(tree: LexborHTMLParser, context: Context) -> Document:
    if base := tree.css_first("base[href]"):
        context = context.with_base(base.attributes["href"] or "")
    return _Writer(context).run(tree)


class _Writer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._document = Document(needed=context.needed)
        self._steps: list[_Step] = []
        self._start_tags: dict[object, list[str | LinkSlot]] = {}

    def run(self, tree: LexborHTMLParser) -> Document:
        assert tree.root
        self._document.is_dark = tree.root.attributes.get("data-revoir-scheme") == "dark"
        self._document.is_truncated = "data-revoir-truncated" in tree.root.attributes
        self._document.parts.append(_doctype(tree.root))
        self._steps.append((tree.root, False))
        while self._steps:
            step = self._steps.pop()
            if isinstance(step, str):
                self._document.parts.append(step)
            elif step[0].is_text_node:
                self._document.parts.append(escape(step[0].text_content or "", quote=False))
            elif step[0].is_element_node:
                self._element(*step)
        return self._document

    def _element(self, node: LexborNode, in_foreign: bool) -> None:
        name = node.tag or ""
        name = _RENAMED.get(name, name)
        tag = name.lower()
        is_foreign = in_foreign or tag in ("svg", "math")
        self._start_tag(name, tag, node.attributes)
        if tag in _VOID and not is_foreign:
            return
        if tag not in ("body", "html"):  # Left open, so that they gain no white space.
            self._steps.append(f"</{name}>")
        self._content(node, tag, is_foreign)

    def _start_tag(self, name: str, tag: str, given: dict[str, str | None]) -> None:
        """Most start tags repeat an earlier one, and are rewritten only once."""
        parts, spelling = self._document.parts, (name, *given.items())
        if known := self._start_tags.get(spelling):
            parts += known
            return
        original = {key: value or "" for key, value in given.items() if _ATTRIBUTE_NAME.fullmatch(key)}
        attributes, link = rewrite_element(tag, original, self._context) if original else ({}, None)
        is_nesting, start = tag in FRAME_ADDRESS and "srcdoc" in original, len(parts)
        if is_nesting:
            self._nest_frame(tag, attributes, original)
        self._document.start_tag(name, attributes, link)
        if not is_nesting and len(self._start_tags) < _START_TAGS_KEPT:
            self._start_tags[spelling] = parts[start:]

    def _content(self, node: LexborNode, tag: str, is_foreign: bool) -> None:
        parts = self._document.parts
        if tag in _EMPTIED or (tag == "noscript" and self._context.scripts_ran):
            return
        if tag == "style":
            css = rewrite_css(node.text(deep=False), self._context)
            parts.append(escape(css, quote=False) if is_foreign else _TAG_IN_STYLE.sub(r"\\3c ", css))
            return
        if tag == "head":
            parts.append(f'<meta charset="utf-8"><style>{_PAGE_STYLE}</style>')
        elif tag in _DROPS_FIRST_NEWLINE and not is_foreign:
            parts.append("\n")
        children = _template_content(node) if tag == "template" and not is_foreign else node.iter(include_text=True)
        in_foreign = is_foreign and tag not in _HTML_INSIDE
        self._steps += reversed([(child, in_foreign) for child in children])

    def _nest_frame(self, tag: str, attributes: Attributes, original: Attributes) -> None:
        """Give a nested document an address: `srcdoc` knows no quirks mode, and works only on `<iframe>`."""
        url = original.get("data-revoir-url", "")
        url, base = (url, url) if is_web(url) else (self._context.url, self._context.base)
        attributes[FRAME_ADDRESS[tag]] = self._context.addresses.frame(len(self._document.frames))
        if tag in ("object", "embed"):
            attributes["type"] = "text/html"
        self._document.frames.append(Frame(original["srcdoc"], url, base))


def _template_content(template: LexborNode) -> list[LexborNode]:
    """Only a shadow root shows; other templates are for scripts."""
    if "shadowrootmode" not in template.attributes:
        return []
    return list(template.template_fragments()[0].iter(include_text=True))


def _doctype(root: LexborNode) -> str:
    """With its identifiers, which choose between standards and quirks mode."""
    node = root.prev
    while node and node.tag != "-doctype":
        node = node.prev
    return (node.html_pretty(full_doctype=True) or "").strip() if node else ""
