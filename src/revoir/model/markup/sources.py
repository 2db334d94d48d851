"""What the start of a page's source tells: its title and its frames."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from revoir.model import limits
from revoir.model.addresses.urls import absolute, without_fragment
from revoir.model.markup.html import decode_html
from revoir.model.text import unescape_html

_REST_OF_TAG = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+'|(?!["'])[^\s>]*+))*+>"""
_HIDING = ("iframe", "noembed", "noframes", "script", "style", "svg", "template", "textarea", "xmp")
# Written out for each name: `re` raises SystemError for some texts if a possessive repeat holds a capturing group.
_HIDDEN = "|".join(
    rf"<{name}(?=[\s/>]){_REST_OF_TAG}(?:{'(?<=/>)|' if name == 'svg' else ''}.*?</{name}[\s/>])" for name in _HIDING
)
# Steps over whatever may hold a false title. Setting up a parser would take several times as long.
# No choice goes back over what another has read, or a page could make the time grow with the square of its size.
_TITLE = re.compile(
    rf"""(?>[^<]++|<(?!!|(?:{"|".join(_HIDING)}|title)[\s/>])(?=/?[a-z]){_REST_OF_TAG}
        |<!--(?:-?>|.*?--!?>)|<(?!!--|/?[a-z])|{_HIDDEN})*+
    <title(?=[\s/>]){_REST_OF_TAG}(?P<title>.*?)</title[\s/>]""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_FRAME = re.compile(r"""<i?frame\s(?:[^<>]{0,500}?\s)?src\s*=\s*(?:"([^"<]*)"|'([^'<]*)'|([^\s<>]+))""", re.IGNORECASE)
_FRAMES_KEPT = 20
_USUAL_HEAD_BYTES = 8 * limits.KIB


class Outline(NamedTuple):
    title: str
    frames: frozenset[str]


def outline(url: str, chunks: Iterable[bytes], content_type: str | None, *, with_frames: bool = True) -> Outline:
    data = next(iter(chunks), b"")
    if not with_frames and (title := _title(decode_html(data[:_USUAL_HEAD_BYTES], content_type))):
        return Outline(title, frozenset())
    text = decode_html(data[: limits.MIB], content_type)
    sources = (unescape_html("".join(found)) for found in _FRAME.findall(text)[:_FRAMES_KEPT])
    frames = frozenset(without_fragment(frame) for source in sources if (frame := absolute(url, source)))
    return Outline(_title(text), frames)


def _title(text: str) -> str:
    found = _TITLE.match(text)
    return unescape_html(found["title"][: 2 * limits.TITLE_CHARACTERS]) if found else ""
