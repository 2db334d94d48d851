"""An MHTML page as a rendering. Parts with no web address (`cid:`) cannot be components, so they go inside it."""

import base64
import html
import re
from collections.abc import Mapping
from urllib.parse import unquote

from revoir.formats.mhtml.parts import Part
from revoir.model import limits
from revoir.model.addresses.urls import is_web
from revoir.model.markup.html import decode_html
from revoir.replay.rewrite.css import decode_css

_FRAME_DEPTH = 8  # Each level escapes the one within it again.
_TAG = re.compile(r"""<([a-zA-Z][^\s/<>]*+)((?:[^"'<>]++|"[^"]*+"|'[^'<>]*+')*+)>""")
_ATTRIBUTE = re.compile(r"""([^\s"'=/]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s"']++))?""")
_CID_IN_CSS = re.compile(r"""(?<=url\()(["']|&quot;|)(cid:[^\s"'()&]++)\1""")
_FRAME_ADDRESSES = {"iframe": "src", "frame": "src", "embed": "src", "object": "data"}


def rendering_of(root: Part, parts: Mapping[str, Part]) -> tuple[str, bool]:
    """The markup, and whether every part that it refers to found room in it."""
    inliner = _Inliner(parts)
    return inliner.document(root, 0), inliner.room >= 0


class _Inliner:
    def __init__(self, parts: Mapping[str, Part]) -> None:
        self.room = limits.RENDERING_CHARACTERS
        self._parts = parts

    def document(self, part: Part, depth: int) -> str:
        markup = _TAG.sub(lambda tag: self._tag(tag, depth), decode_html(part.data, part.content_type))
        return self._css(markup)

    def _part(self, reference: str) -> Part | None:
        part = self._parts.get(reference) or self._parts.get(unquote(reference))
        self.room -= len(part.data) + 100 if part else 0
        return part if self.room >= 0 else None

    def _css(self, text: str) -> str:
        return _CID_IN_CSS.sub(lambda found: _data_url(part) if (part := self._part(found[2])) else found[0], text)

    def _tag(self, tag: re.Match[str], depth: int) -> str:
        name = tag[1].lower()
        attributes = {key.lower(): html.unescape(value.strip("\"'")) for key, value in _ATTRIBUTE.findall(tag[2])}
        if name == "template" and "shadowmode" in attributes:
            return '<template shadowrootmode="open">'
        address = _FRAME_ADDRESSES.get(name) or next((key for key in ("src", "href") if key in attributes), "")
        if name == "a" or not (part := self._part(attributes.get(address, ""))):
            return tag[0]
        del attributes[address]
        if name == "link" and part.media_type == "text/css":
            css = self._css(decode_css(part.data, part.content_type, "utf-8")).replace("</", "<\\/")
            return f'<style media="{html.escape(attributes.get("media", "all"))}">{css}</style>'
        if name not in _FRAME_ADDRESSES or not part.is_html:
            attributes[address] = _data_url(part)
        elif depth < _FRAME_DEPTH:
            attributes["srcdoc"] = self.document(part, depth + 1)
            attributes |= {"data-revoir-url": part.location} if is_web(part.location) else {}
        written = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
        return f"<{name}{written}{'/' * tag[2].endswith('/')}>"


def _data_url(part: Part) -> str:
    return f"data:{re.sub(r'[^-+./a-z0-9]', '', part.media_type)};base64,{base64.b64encode(part.data).decode()}"
