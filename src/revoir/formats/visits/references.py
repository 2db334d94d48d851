"""The URLs that a stored document or style sheet loads without running a script."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

from revoir.model import limits
from revoir.model.addresses.urls import absolute, is_web, without_fragment
from revoir.model.errors import LimitError
from revoir.model.markup.html import parse_html

READ_BYTES = 4 * limits.MIB

_LOADING = (
    ("src", "img, script, iframe, frame, embed, source, video, audio, track, input"),
    ("href", "link[rel~=stylesheet i], link[rel~=icon i], link[rel~=preload i], link[rel~=modulepreload i]"),
    ("href", "image, use"),
    ("poster", "video"),
    ("data", "object"),
    ("background", "body, table, td, th"),
)
_IN_CSS = re.compile(r"""(?:url\(|@import(?=\s*["']))\s*+(?:"([^"\n]*+)"|'([^'\n]*+)'|([^\s()"']++))""", re.IGNORECASE)
_IN_SRCSET = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|[^,]*+)")


def of_html(url: str, data: bytes, content_type: str | None) -> tuple[str, ...]:
    try:
        document = parse_html(data, content_type)
    except LimitError:  # Nested too deeply to be shown, too.
        return ()
    base = document.css_first("base[href]")
    return _resolved((base and absolute(url, base.attributes["href"] or "")) or url, _in_html(document))


def of_css(url: str, data: bytes) -> tuple[str, ...]:
    return _resolved(url, _in_css(data.decode(errors="replace")))


def _in_html(document: LexborHTMLParser) -> Iterator[str]:
    for attribute, selector in _LOADING:
        yield from (node.attributes.get(attribute) or "" for node in document.css(selector))
    for node in document.css("[srcset]"):
        yield from (one.rstrip(",") for one in _IN_SRCSET.findall((node.attributes["srcset"] or "").rstrip(", \t\r\n")))
    for node in document.css("style, [style]"):
        yield from _in_css(node.text() if node.tag == "style" else node.attributes["style"] or "")


def _in_css(text: str) -> Iterator[str]:
    return ("".join(found) for found in _IN_CSS.findall(text))


def _resolved(base: str, references: Iterator[str]) -> tuple[str, ...]:
    urls = (absolute(base, one) for one in references if one and not one.startswith(("#", "data:")))
    return tuple(dict.fromkeys(without_fragment(url) for url in urls if url and is_web(url)))
