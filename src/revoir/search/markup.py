"""The text that an HTML document shows."""

from selectolax.lexbor import LexborNode

from revoir.model.markup.html import BLOCKS, HIDDEN, NOT_TEXT, PREFORMATTED, WRAPPED_WORD, parse_html

UTF8_HTML = "text/html; charset=utf-8"
_UNSEEN = HIDDEN | NOT_TEXT
_BLOCKS = BLOCKS | {"label"}
PICTURES = ("img", "svg", "video")
_FRAME_DEPTH = 32


# A text, or "" for a picture; its node; and the outermost frame that it is in.
Piece = tuple[str, LexborNode | None, LexborNode | None]
BREAK: Piece = ("\0", None, None)


def html_text(data: bytes, content_type: str | None) -> str:
    root = parse_html(data, content_type).root
    return "\n".join(node_lines(root)) if root else ""


def node_lines(node: LexborNode) -> list[str]:
    return lines_of(shown_pieces(node))


def lines_of(pieces: list[Piece]) -> list[str]:
    text = tidied(WRAPPED_WORD.sub("", "".join([piece[0] for piece in pieces])).split("\0"))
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
        elif node.is_element_node and (tag := node.tag or "") not in _UNSEEN:
            if tag in ("iframe", "frame", "object", "embed") and (nested := node.attributes.get("srcdoc")):
                if depth < _FRAME_DEPTH and (inner := parse_html(nested.encode(), UTF8_HTML).root):
                    pieces += (BREAK, *shown_pieces(inner, frame or node, depth + 1), BREAK)
                continue
            if tag in _BLOCKS:
                pieces.append(BREAK)
                steps.append((None, False))
            elif tag in PICTURES:
                pieces.append(("", node, frame))
            is_preformatted = is_preformatted or tag in PREFORMATTED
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
