"""Putting the parts of a saved page that have no web address inside its document."""

import base64
import html
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from urllib.parse import unquote

from revoir.model import limits
from revoir.model.addresses.urls import is_web
from revoir.model.http.headers import media_type
from revoir.model.markup.html import decode_html
from revoir.model.text import unescape_html
from revoir.replay.rewrite.css import decode_css

_DEPTH = 8  # Each level of frames or imported sheets escapes the one within it again.
_TAG = re.compile(r"""<([a-zA-Z][^\s/<>]*+)((?:[^"'<>]++|"[^"]*+"|'[^'<>]*+')*+)>""")
_ATTRIBUTE = re.compile(r"""([^\s"'=/]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|[^\s"']++))?""")
_IN_CSS = re.compile(r"""(url\(|@import\s*+(?=["']))(["']|&quot;|)(?!data:)([^\s"'()&]++)\2""")
_IN_SRCSET = re.compile(r"[^\s,]++")
_FRAME_ADDRESSES = {"iframe": "src", "frame": "src", "embed": "src", "object": "data"}
_ADDRESSES = ("src", "href", "xlink:href", "poster", "background", "data")


@dataclass(frozen=True, slots=True)
class Part:
    """`folder` goes before each reference that the part makes."""

    location: str
    content_type: str
    data: bytes
    cid: str = ""
    folder: str = ""

    @property
    def media_type(self) -> str:
        return media_type(self.content_type)

    @property
    def is_html(self) -> bool:
        return self.media_type == "text/html"


class Inliner:
    """`room` is negative if a part that the page refers to did not fit."""

    def __init__(self, find: Callable[[str], Part | None]) -> None:
        self.room = limits.RENDERING_CHARACTERS
        self._find = find

    def document(self, part: Part, depth: int = 0) -> str:
        markup = self._css(decode_html(part.data, part.content_type), part, depth)
        return _TAG.sub(lambda tag: self._tag(tag, part, depth), markup)

    def _part(self, reference: str, within: Part) -> Part | None:
        if self.room < 0 or not reference or reference.startswith("data:"):
            return None
        part = self._find(within.folder + reference) or self._find(within.folder + unquote(reference))
        self.room -= len(part.data) + 100 if part else 0
        return part if self.room >= 0 else None

    def _sheet(self, part: Part, depth: int) -> str:
        css = decode_css(part.data, part.content_type, "utf-8")
        return self._css(css, part, depth + 1) if depth < _DEPTH else css

    def _css(self, text: str, within: Part, depth: int) -> str:
        def inlined(found: re.Match[str]) -> str:
            if not (part := self._part(found[3], within)):
                return found[0]
            if part.media_type == "text/css":
                part = replace(part, data=b"\xef\xbb\xbf" + self._sheet(part, depth).encode())
            return f"url({_data_url(part)}" if found[1] == "url(" else f"@import url({_data_url(part)})"

        return _IN_CSS.sub(inlined, text)

    def _tag(self, tag: re.Match[str], within: Part, depth: int) -> str:
        name = tag[1].lower()
        original = {key.lower(): unescape_html(_unquoted(value)) for key, value in _ATTRIBUTE.findall(tag[2])}
        if name == "template" and "shadowmode" in original:
            return '<template shadowrootmode="open">'
        attributes = dict(original)
        for address in () if name == "a" else _ADDRESSES:
            reference, mark, fragment = original.get(address, "").partition("#")
            if not (part := self._part(reference, within)):
                continue
            if name == "link" and part.media_type == "text/css":
                css = self._sheet(part, depth).replace("</", "<\\/")
                return f'<style media="{html.escape(original.get("media", "all"))}">{css}</style>'
            del attributes[address]
            if address != _FRAME_ADDRESSES.get(name) or not part.is_html:
                attributes[address] = _data_url(part) + mark + fragment
            elif depth < _DEPTH:
                attributes["srcdoc"] = self._framed(part, depth + 1)
                attributes |= {"data-revoir-url": part.location} if is_web(part.location) else {}
        if srcset := original.get("srcset"):
            attributes["srcset"] = _IN_SRCSET.sub(lambda word: self._candidate(word[0], within), srcset)
        if attributes == original:
            return tag[0]
        written = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
        return f"<{name}{written}{'/' * tag[2].endswith('/')}>"

    def _framed(self, part: Part, depth: int) -> str:
        """Escaping takes room too: at the greatest depth, one quotation mark would become over 30 characters."""
        markup = self.document(part, depth)
        growth = sum(markup.count(mark) * (len(html.escape(mark)) - 1) for mark in "&<>\"'")
        self.room -= growth
        return markup if self.room >= 0 else ""

    def _candidate(self, word: str, within: Part) -> str:
        return _data_url(part) if (part := self._part(word, within)) else word


def _unquoted(value: str) -> str:
    return value[1:-1] if value.startswith(("'", '"')) else value


def _data_url(part: Part) -> str:
    return f"data:{re.sub(r'[^-+./a-z0-9]', '', part.media_type)};base64,{base64.b64encode(part.data).decode()}"
