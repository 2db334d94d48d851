"""An item's content, as markup for another page. Only text, plain inline tags and harmless links come along."""

import html
import posixpath
import re
from collections.abc import Collection, Iterable
from urllib.parse import urlsplit, urlunsplit

from selectolax.lexbor import LexborNode

from revoir.consistency.pages.document import LoadedPage
from revoir.model.addresses.urls import absolute

_KEPT = re.compile("a|abbr|b|cite|code|em|i|img|kbd|q|rp|rt|ruby|small|strong|sub|sup|tt|u|var")
_LEFT_OUT = re.compile(
    "script|style|template|iframe|noscript|noembed|noframes|object|embed|svg|button|select|textarea|title"
)
_SEPARATE = re.compile("br|p|div|li|dt|dd|tr|h[1-6]|blockquote|ul|ol")
_PLAIN_ATTRIBUTES = ("alt", "title", "lang", "width", "height")
_LINK_ATTRIBUTE = {"a": "href", "img": "src"}
_SCHEMES = ("http", "https", "ftp", "mailto", "tel")
_CELL_END = "\0"


def escaped(text: str, quote: bool = False) -> str:
    """Braces too where they would open a tag for a site's template engine."""
    return re.sub(r"\{(?=[{%#])", "&#123;", html.escape(text, quote))


def rebased(reference: str, source: LoadedPage, target: LoadedPage) -> str | None:
    """A link of the source page, spelled for the target. None for one that could run a script."""
    url = absolute(source.base_url, reference)
    if url is None:
        return None
    parts, reference = urlsplit(url), reference.strip()
    if source.path and reference.startswith("/"):  # The site's root is not the disk's.
        return reference
    if parts.scheme in _SCHEMES:
        if reference.lower().startswith(f"{parts.scheme}:"):
            return reference
        if parts[:2] != urlsplit(target.base_url)[:2] or source.path:
            return url
        if reference.startswith("/"):
            return reference
        here = urlsplit(target.base_url).path
    elif parts.scheme == "file" and source.path and target.path:
        here = urlsplit(target.base_url if target.base_url.startswith("file:") else target.path.as_uri()).path
    else:
        return None
    path = posixpath.relpath(parts.path, posixpath.dirname(here)) + "/" * parts.path.endswith("/")
    if parts.path == here and parts.fragment and not parts.query:
        path = ""
    elif ":" in path.partition("/")[0]:  # It would read as a scheme.
        path = f"./{path}"
    return urlunsplit(("", "", path, parts.query, parts.fragment))


class ItemCopier:
    def __init__(self, source: LoadedPage, target: LoadedPage, in_capitals: bool = False) -> None:
        self.source, self._target, self._in_capitals = source, target, in_capitals

    def link(self, reference: str) -> str | None:
        return rebased(reference, self.source, self._target)

    def links(self, nodes: Iterable[LexborNode]) -> list[str]:
        found = (link for node in nodes if node.is_element_node for link in node.css("a[href]"))
        return [url for link in found if (url := self.link(link.attributes["href"] or ""))]

    def markup(self, nodes: Iterable[LexborNode], without: Collection[str] = ()) -> str:
        """On one line. The tags named in `without` give only their content."""
        pieces: list[str] = []
        pending: list[LexborNode | str] = [*reversed(list(nodes))]
        while pending:
            node = pending.pop()
            if isinstance(node, str):
                pieces.append(node)
            elif node.is_text_node:
                pieces.append(escaped((node.text_content or "").replace(_CELL_END, "")))
            elif node.is_element_node and not _LEFT_OUT.fullmatch(node.tag or ""):
                opening, closing = ("", "") if node.tag in without else self._tags(node)
                pieces.append(opening)
                pending += [closing, *reversed(list(node.iter(include_text=True)))]
        cells = re.sub(r"[ \t\r\n\f]+", " ", "".join(pieces)).split(_CELL_END)
        return ", ".join(filter(None, map(str.strip, cells)))

    def _tags(self, node: LexborNode) -> tuple[str, str]:
        tag = node.tag or ""
        if tag in ("td", "th", "dt"):
            return "", _CELL_END
        if not _KEPT.fullmatch(tag):
            return (" ", " ") if _SEPARATE.fullmatch(tag) else ("", "")
        attributes = {name: value or "" for name, value in node.attributes.items() if name in _PLAIN_ATTRIBUTES}
        if name := _LINK_ATTRIBUTE.get(tag):
            if name not in node.attributes or (url := self.link(node.attributes[name] or "")) is None:
                return "", ""
            attributes = {name: url} | attributes
        cased = str.upper if self._in_capitals else str
        written = "".join(f' {cased(name)}="{escaped(value, quote=True)}"' for name, value in attributes.items())
        return f"<{cased(tag)}{written}>", "" if tag == "img" else f"</{cased(tag)}>"
