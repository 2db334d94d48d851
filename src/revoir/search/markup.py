"""The text that an HTML document shows."""

import re

from selectolax.lexbor import LexborNode

from revoir.model.html import parse_html

UTF8_HTML = "text/html; charset=utf-8"
_UNSEEN = re.compile("head|title|script|style|noembed|noframes|datalist|rt|rp|desc|metadata|annotation")
_BLOCK = re.compile(
    "address|article|aside|blockquote|body|br|button|caption|center|dd|details|dialog|dir|div|dl|dt|fieldset|figcaption"
    "|figure|footer|form|h[1-6]|header|hgroup|hr|label|legend|li|main|menu|nav|ol|option|p|pre|section|select|summary"
    "|table|td|text|textarea|th|tr|ul|xmp"
)
_FRAME_DEPTH = 32
# Japanese and Chinese have no spaces, so a line break in their source may fall within a word.
_WRAPPED = re.compile("(?<=[\u3001-\u30ff\u3400-\u9fff])[ \t]*\n[ \t\n]*(?=[\u3001-\u30ff\u3400-\u9fff])")


def html_text(data: bytes, content_type: str | None, depth: int = 0) -> str:
    """Inline tags do not split words. Frames and shadow roots of a rendering stand where they were."""
    parts: list[str] = []
    root = parse_html(data, content_type).root
    # A node and whether it is preformatted; None ends a block.
    steps: list[tuple[LexborNode | None, bool]] = [(root, False)]
    while steps:
        node, is_preformatted = steps.pop()
        if node is None:
            parts.append("\0")
        elif node.is_text_node:
            text = node.text_content or ""
            parts.append(text.replace("\n", "\0") if is_preformatted else text)
        elif node.is_element_node and not _UNSEEN.fullmatch(tag := node.tag or ""):
            if tag in ("iframe", "frame", "object", "embed") and (nested := node.attributes.get("srcdoc")):
                if depth < _FRAME_DEPTH:
                    parts += ("\0", html_text(nested.encode(), UTF8_HTML, depth + 1).replace("\n", "\0"), "\0")
                continue
            if _BLOCK.fullmatch(tag):
                parts.append("\0")
                steps.append((None, False))
            is_preformatted = is_preformatted or tag in ("pre", "textarea", "xmp")
            steps += [(child, is_preformatted) for child in reversed(_children(node, tag))]
    return tidied(_WRAPPED.sub("", "".join(parts)).split("\0"))


def tidied(lines: list[str]) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _children(node: LexborNode, tag: str) -> list[LexborNode]:
    if tag == "template":
        is_shadow_root = "shadowrootmode" in node.attributes
        fragments = node.template_fragments() if is_shadow_root else []
        return list(fragments[0].iter(include_text=True)) if fragments else []
    return [] if tag == "iframe" else list(node.iter(include_text=True))
