"""The URLs that a stored document or style sheet loads without running a script."""

import re

from revoir.model import limits
from revoir.model.addresses.urls import absolute
from revoir.model.errors import LimitError
from revoir.model.markup.html import parse_html
from revoir.model.values import Kind
from revoir.replay.rewrite.context import Context
from revoir.replay.rewrite.css import rewrite_css
from revoir.replay.rewrite.elements import srcset_candidates

READ_BYTES = 4 * limits.MIB

_LOADING = (
    ("src", "img, script, iframe, frame, embed, source, video, audio, track, input"),
    ("href", "link[rel~=stylesheet i], link[rel~=icon i], link[rel~=preload i], link[rel~=modulepreload i]"),
    ("href", "image, use"),
    ("poster", "video"),
    ("data", "object"),
    ("background", "body, table, td, th"),
)
_MAY_LOAD = re.compile(r"url\(|@import|image-set\(|\\", re.IGNORECASE)


def of_html(url: str, data: bytes, content_type: str | None) -> tuple[str, ...]:
    try:
        document = parse_html(data, content_type)
    except LimitError:  # Nested too deeply to be shown, too.
        return ()
    base = document.css_first("base[href]")
    found = _Found((base and absolute(url, base.attributes["href"] or "")) or url)
    for attribute, selector in _LOADING:
        for node in document.css(selector):
            found.context.component(node.attributes.get(attribute) or "", Kind.OTHER)
    for node in document.css("[srcset]"):
        for reference, _ in srcset_candidates(node.attributes["srcset"] or ""):
            found.context.component(reference, Kind.IMAGE)
    for node in document.css("style, [style]"):
        found.add_css(node.text() if node.tag == "style" else node.attributes["style"] or "")
    return tuple(found.urls)


def of_css(url: str, data: bytes) -> tuple[str, ...]:
    found = _Found(url)
    found.add_css(data.decode(errors="replace"))
    return tuple(found.urls)


class _Found:
    """It takes the place of the viewer's addresses, so that an import finds the URLs that a replay will ask for."""

    def __init__(self, base: str) -> None:
        self.urls: dict[str, None] = {}
        self.context = Context(base, base, self)

    def add_css(self, css: str) -> None:
        if _MAY_LOAD.search(css):
            rewrite_css(css, self.context)

    def component(self, url: str, kind: Kind) -> str:
        self.urls[url] = None
        return ""

    def link(self, url: str) -> str:
        return ""

    def frame(self, position: int) -> str:
        return ""
