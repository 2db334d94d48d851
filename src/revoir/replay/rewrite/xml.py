"""Rewriting of SVG, XHTML and other XML, which can hold elements of both."""

import re
from html import escape
from html.entities import html5
from xml.parsers import expat

import webencodings

from revoir.model.errors import BadInputError
from revoir.model.http.headers import charset
from revoir.model.values import Kind
from revoir.replay.rewrite.context import Context
from revoir.replay.rewrite.css import rewrite_css
from revoir.replay.rewrite.document import RewrittenDocument, start_tag
from revoir.replay.rewrite.elements import Attributes, rewrite_element

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]{0,100}encoding\s*=\s*["']([-\w]+)""")
_PSEUDO_ATTRIBUTE = re.compile(r"""\b(href|type)\s*=\s*["']([^"']*)""")


def rewrite_xml(data: bytes, content_type: str | None, context: Context) -> RewrittenDocument:
    """Raises BadInputError unless the XML is well formed. External entities are never read."""
    declared = _DECLARED_ENCODING.match(data)
    label = charset(content_type) or (declared[1].decode() if declared else "utf-8")
    text, _ = webencodings.decode(data, webencodings.lookup(label) or webencodings.UTF8)
    writer = _Writer(context)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = writer.start
    parser.EndElementHandler = writer.end
    parser.CharacterDataHandler = writer.text
    parser.ProcessingInstructionHandler = writer.instruction
    parser.SkippedEntityHandler = lambda name, _: writer.text(html5.get(f"{name};", ""))
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise BadInputError(f"the XML is not well formed: {error}") from error
    return writer.document


class _Writer:
    def __init__(self, context: Context) -> None:
        self.document = RewrittenDocument(needed=context.needed)
        self._context = context
        self._open: list[str] = []
        self._css: list[str] = []

    def start(self, name: str, original: Attributes) -> None:
        tag = name.rpartition(":")[2].lower()
        if tag == "base" and "href" in original:
            self._context = self._context.with_base(original["href"])
        attributes, link = rewrite_element(tag, original, self._context)
        namespaces = {key: value for key, value in original.items() if key.startswith("xmlns")}
        self.document.add_tag(start_tag(name, namespaces | attributes), link)
        self._open.append(tag)

    def end(self, name: str) -> None:
        if self._open.pop() == "style":
            self.document.parts.append(escape(rewrite_css("".join(self._css), self._context), quote=False))
            self._css.clear()
        self.document.parts.append(f"</{name}>")

    def text(self, text: str) -> None:
        if self._open[-1] == "style":
            self._css.append(text)
        elif self._open[-1] != "script":
            self.document.parts.append(escape(text, quote=False))

    def instruction(self, target: str, data: str) -> None:
        """Keep CSS. XSLT is a program, which could write new URLs."""
        attributes = dict(_PSEUDO_ATTRIBUTE.findall(data))
        if target == "xml-stylesheet" and attributes.get("type", "text/css") == "text/css":
            address = escape(self._context.component(attributes.get("href", ""), Kind.STYLE))
            self.document.parts.append(f'<?xml-stylesheet type="text/css" href="{address}"?>')
