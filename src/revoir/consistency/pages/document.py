"""A page as wrappers see it, wherever it came from.

XML is read by XML's rules into the same kind of tree as HTML, so that one selector engine serves both.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property
from html import unescape
from pathlib import Path
from xml.parsers import expat

from selectolax.lexbor import LexborHTMLParser, LexborNode

from revoir.model import limits
from revoir.model.addresses.urls import absolute
from revoir.model.errors import BadInputError, LimitError
from revoir.model.http.headers import media_type
from revoir.model.markup.html import decode_html, parse_html

_FEEDS = ("rss", "feed", "rdf:rdf")
_FIRST_TAG = re.compile(r"<!--.*?-->|<([^\W\d][\w:.-]*)", re.S)
_MARKUP = re.compile(r"<|&[^\s&;]+;")
_SNIFFED_BYTES = 4096


@dataclass(frozen=True)
class LoadedPage:
    name: str  # A URL or a path, as people are shown it.
    url: str
    data: bytes = field(repr=False)
    content_type: str | None = None
    path: Path | None = None
    seen: int | None = None

    @cached_property
    def is_xml(self) -> bool:
        return is_xml(self.data, self.content_type)

    @cached_property
    def tree(self) -> LexborHTMLParser:
        """Raises BadInputError for XML that is not well-formed, and past a limit."""
        try:
            return (_parse_xml if self.is_xml else parse_html)(self.data, self.content_type)
        except BadInputError as error:
            raise type(error)(f"{self.name}: {error}") from None

    @cached_property
    def base_url(self) -> str:
        """What its links are relative to."""
        base = self.tree.css_first("base[href]")
        return (base and absolute(self.url, base.attributes["href"] or "")) or self.url


def is_url(page: str) -> bool:
    return page.lower().startswith(("http://", "https://"))


def is_xml(data: bytes, content_type: str | None) -> bool:
    """XHTML counts as HTML. Feeds count as XML under any type, since servers often mislabel them."""
    start = decode_html(data[:_SNIFFED_BYTES], content_type).lstrip()
    root = next((tag[1].lower() for tag in _FIRST_TAG.finditer(start) if tag[1]), "")
    kind = media_type(content_type)
    if root == "html" or kind == "application/xhtml+xml" or "<!doctype html" in start.lower().partition(f"<{root}")[0]:
        return False
    is_declared = start.startswith("<?xml") and root not in ("head", "body")
    return kind.endswith(("/xml", "+xml")) or root in _FEEDS or is_declared


def _parse_xml(data: bytes, content_type: str | None) -> LexborHTMLParser:
    """Never reads a DTD or an external entity."""
    if len(data) > limits.PARSED_BYTES:
        raise LimitError(f"the document is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB")
    builder = _Builder(room=2 * len(data) + limits.MIB)
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    parser.UseForeignDTD(True)  # So that &nbsp; and its like, common in feeds, are passed on and not refused.
    parser.SkippedEntityHandler = lambda name, _: builder.text(unescape(f"&{name};"))
    parser.EntityDeclHandler = lambda name, _, value, *__: _check_entity(name, value or "")
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.text
    source = decode_html(data, content_type)
    try:
        parser.Parse(source.lstrip(), True)
    except expat.ExpatError as error:
        line = error.lineno + source.count("\n", 0, len(source) - len(source.lstrip()))
        raise BadInputError(f"the XML cannot be read at line {line}: {expat.ErrorString(error.code)}") from None
    return builder.tree


def _check_entity(name: str, value: str) -> None:
    if len(value) > limits.XML_ENTITY_CHARACTERS or _MARKUP.search(value):
        raise LimitError(f"the entity &{name}; is not plain text of at most {limits.XML_ENTITY_CHARACTERS} characters")


class _Builder:
    def __init__(self, room: int) -> None:
        self.tree = LexborHTMLParser("")  # With no doctype, which Lexbor would take for the root.
        self._room = room
        self._open: list[LexborNode] = []
        self._text: list[str] = []

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) >= limits.HTML_DEPTH:
            raise LimitError(f"the document is nested more than {limits.HTML_DEPTH:,} elements deep")
        self._spend(sum(map(len, attributes.values())))
        element = self.tree.create_node(name.lower())
        for attribute, value in attributes.items():
            element.attrs[attribute.lower()] = value
        if self._open:
            self._place_text()
            self._open[-1].insert_child(element, move=True)
        elif self.tree.root:
            self.tree.root.replace_with(element, move=True)
        self._open.append(element)

    def end(self, _name: str) -> None:
        self._place_text()
        if len(self._open) == 1 and self._is_feed():
            self._open[0].strip_tags(["script", "style"])
        self._open.pop()

    def text(self, text: str) -> None:
        self._spend(len(text))
        self._text.append(text)

    def _spend(self, characters: int) -> None:
        self._room -= characters
        if self._room < 0:
            raise LimitError("the document's entities expand to more than twice its size")

    def _is_feed(self) -> bool:
        return self._open[0].tag in _FEEDS

    def _place_text(self) -> None:
        text, element = "".join(self._text), self._open[-1]
        self._text.clear()
        if _MARKUP.search(text) and self._is_feed() and _holds_html(element):
            body = parse_html(f"<body>{text}".encode(), "text/html; charset=utf-8").body
            for child in body.iter(include_text=True) if body else ():
                element.insert_child(child)
        elif text:
            element.insert_child(text)


def _holds_html(element: LexborNode) -> bool:
    return element.tag in ("description", "content:encoded") or element.attributes.get("type") in ("html", "text/html")
