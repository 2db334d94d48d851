"""What the start of a page's source tells: its title and its frames."""

import html
import re
from collections.abc import Iterable
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from revoir.model import limits
from revoir.model.html import decode_html
from revoir.model.urls import absolute, without_fragment

_TITLE_END = re.compile(r"</title\s*>", re.IGNORECASE)
_FRAME = re.compile(r"""<i?frame\s(?:[^<>]{0,500}?\s)?src\s*=\s*(?:"([^"<]*)"|'([^'<]*)'|([^\s<>]+))""", re.IGNORECASE)
_FRAMES_KEPT = 20
_TAGS_BEFORE_TITLE = 2000
_USUAL_HEAD_BYTES = 8 * limits.KIB


class Outline(NamedTuple):
    title: str
    frames: frozenset[str]


def outline(url: str, chunks: Iterable[bytes], content_type: str | None, *, with_frames: bool = True) -> Outline:
    data = next(iter(chunks), b"")
    if not with_frames and (title := _title(decode_html(data[:_USUAL_HEAD_BYTES], content_type))):
        return Outline(title, frozenset())
    text = decode_html(data[: limits.MIB], content_type)
    sources = (html.unescape("".join(found)) for found in _FRAME.findall(text)[:_FRAMES_KEPT])
    frames = frozenset(without_fragment(frame) for source in sources if (frame := absolute(url, source)))
    return Outline(_title(text), frames)


def _title(text: str) -> str:
    """Parses no further than it must: a `</title>` may also stand in a comment, a script or an SVG image."""
    for end, _ in zip(_TITLE_END.finditer(text), range(3), strict=False):
        if text.count("<", 0, end.end()) > _TAGS_BEFORE_TITLE:
            break
        for title in LexborHTMLParser(text[: end.end()]).tags("title"):
            if not _is_in_svg(title):
                return title.text()[: 2 * limits.TITLE_CHARACTERS]
    return ""


def _is_in_svg(node: LexborNode | None) -> bool:
    while node and node.tag != "svg":
        node = node.parent
    return node is not None
