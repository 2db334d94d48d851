"""The text that an HTML document shows."""

import re

from selectolax.lexbor import LexborNode

from revoir.model.markup.html import parse_html

UTF8_HTML = "text/html; charset=utf-8"
_UNSEEN = re.compile("head|title|script|style|noembed|noframes|datalist|rt|rp|desc|metadata|annotation")
_BLOCK = re.compile(
    "address|article|aside|blockquote|body|br|button|caption|center|dd|details|dialog|dir|div|dl|dt|fieldset|figcaption"
    "|figure|footer|form|h[1-6]|header|hgroup|hr|label|legend|li|main|menu|nav|ol|option|p|pre|section|select|summary"
    "|table|td|text|textarea|th|tr|ul|xmp"
)
PICTURES = ("img", "svg", "video")
_FRAME_DEPTH = 32
# Japanese and Chinese have no spaces, so a line break in their source may fall within a word.
_WRAPPED = re.compile("(?<=[\u3001-\u30ff\u3400-\u9fff])[ \t]*\n[ \t\n]*(?=[\u3001-\u30ff\u3400-\u9fff])")


# A text, or "" for a picture; its node; and the outermost frame that it is in.
Piece = tuple[str, LexborNode | None, LexborNode | None]
BREAK: Piece = ("\0", None, None)


def html_text(data: bytes, content_type: str | None) -> str:
    root = parse_html(data, content_type).root
    return "\n".join(node_lines(root)) if root else ""


def node_lines(node: LexborNode) -> list[str]:
    return lines_of(shown_pieces(node))


def lines_of(pieces: list[Piece]) -> list[str]:
    text = tidied(_WRAPPED.sub("", "".join([piece[0] for piece in pieces])).split("\0"))
    return text.split("\n") if text else []


def shown_pieces(root: LexborNode, frame: LexborNode | None = None, depth: int = 0) -> list[Piece]:
    """Inline tags do not split words. Frames and shadow roots of a rendering stand where they were."""
    pieces: list[Piece] = []
    # A node and whether it is preformatted; None ends a block.
    steps: list[tuple[LexborNode | None, bool]] = [(root, False)]
    while steps:
        node, is_preformatted = steps.pop()
        if node is None:
            pieces.append(BREAK)
        elif node.is_text_node:
            if text := node.text_content:
                pieces.append((text.replace("\n", "\0") if is_preformatted else text, node, frame))
        elif node.is_element_node and not _UNSEEN.fullmatch(tag := node.tag or ""):
            if tag in ("iframe", "frame", "object", "embed") and (nested := node.attributes.get("srcdoc")):
                if depth < _FRAME_DEPTH and (inner := parse_html(nested.encode(), UTF8_HTML).root):
                    pieces += (BREAK, *shown_pieces(inner, frame or node, depth + 1), BREAK)
                continue
            if _BLOCK.fullmatch(tag):
                pieces.append(BREAK)
                steps.append((None, False))
            elif tag in PICTURES:
                pieces.append(("", node, frame))
            is_preformatted = is_preformatted or tag in ("pre", "textarea", "xmp")
            steps += [(child, is_preformatted) for child in reversed(_children(node, tag))]
    return pieces


def tidied(lines: list[str]) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _children(node: LexborNode, tag: str) -> list[LexborNode]:
    if tag == "template":
        is_shadow_root = "shadowrootmode" in node.attributes
        fragments = node.template_fragments() if is_shadow_root else []
        return list(fragments[0].iter(include_text=True)) if fragments else []
    return [] if tag == "iframe" else list(node.iter(include_text=True))
