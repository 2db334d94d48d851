"""The text of a stored body, one block to a line. A form feed parts the pages of a PDF."""

import re
from contextlib import closing, suppress
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from revoir.archive.archive import Archive
from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.http.headers import media_type
from revoir.model.http.purposes import HTML_TYPES, PDF, is_pdf_data
from revoir.model.markup.html import (
    BLOCKS,
    HIDDEN,
    NOT_TEXT,
    PREFORMATTED,
    WRAPPED_WORD,
    decode_html,
    parse_html,
    parts_two_words,
)
from revoir.model.query.query_terms import index_terms
from revoir.model.stored import StoredExchange, StoredRendering, StoredVisit
from revoir.model.text import unescape_html
from revoir.replay.content import content_of, is_pdf
from revoir.replay.resolver import Resolver
from revoir.system.child import Child, Log

_HTML = ("", *HTML_TYPES)
_XML = re.compile(r".*[/+]xml")
_PLAIN = re.compile(r"text/.*|application/(.*json|.*script)")
_XML_TAG = re.compile(r"<!\[CDATA\[|\]\]>|<[^<>]*>")
# How PDFium marks a hyphen that only broke a word at the end of a line.
_HYPHEN = re.compile("[\x02\ufffe]")
UTF8_HTML = "text/html; charset=utf-8"
_UNSEEN = HIDDEN | NOT_TEXT
_BLOCKS = BLOCKS | {"label"}
PICTURES = ("img", "svg", "video")
_FRAME_DEPTH = 32

# A text, or "" for a picture; its node; and the outermost frame that it is in.
Piece = tuple[str, LexborNode | None, LexborNode | None]
BREAK: Piece = ("\0", None, None)


class Extracted(NamedTuple):
    """The text and its index terms. `limit` says why some of it is missing."""

    text: str
    terms: str
    limit: str | None = None


def visible_text(data: bytes, content_type: str | None) -> str:
    """Empty for what has no text, cannot be read, or is past a limit."""
    with suppress(LimitError):
        return required_text(data, content_type)
    return ""


def required_text(data: bytes, content_type: str | None) -> str:
    """Raises LimitError if a limit leaves nothing to give."""
    if not is_pdf_data(data, content_type):
        return _unguarded_text(data, content_type)
    with closing(Extractor()) as extractor:
        extracted = extractor.extract(data, content_type)
    if extracted.limit and not extracted.text:
        raise LimitError(extracted.limit)
    return extracted.text


def text_and_terms(data: bytes, content_type: str | None) -> Extracted:
    """What the child of an `Extractor` does."""
    try:
        whole = _unguarded_text(data, content_type)
    except LimitError as error:
        return Extracted("", "", str(error))
    text = whole[: limits.INDEXED_CHARACTERS]
    limit = f"its text is over the limit of {limits.INDEXED_CHARACTERS:,} characters" if text != whole else None
    return Extracted(text, index_terms(text), limit)


def is_html(data: bytes, content_type: str | None) -> bool:
    kind = media_type(content_type)
    return kind in _HTML and (bool(kind) or not (b"\0" in data[:1024] or is_pdf_data(data, kind)))


def shown_bytes(archive: Archive, visit: StoredVisit, rendering: StoredRendering | None) -> tuple[bytes, str | None]:
    """Those of this rendering, else of the visit's source, with their type."""
    if rendering:
        return archive.bodies.read(rendering.body.id), UTF8_HTML
    source = Resolver(archive).source(visit)
    if not source:
        return b"", None
    try:
        return source_bytes(archive, source), source.content_type
    except LimitError:
        return b"", source.content_type


def source_bytes(archive: Archive, source: StoredExchange) -> bytes:
    """Joined, if it came in pieces. Empty if it can have no text. Raises LimitError if it is too large to parse."""
    content = content_of(archive, source)
    if not (content and (_has_text(source.content_type) or is_pdf(source, content))):
        return b""
    if content.size > limits.PARSED_BYTES:
        raise LimitError(f"the document is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB")
    return b"".join(content.stream(0, content.size))


class Extractor(Child):
    """Extracts text in a child process."""

    def __init__(self, log: Log | None = None) -> None:
        super().__init__("revoir.search.text:text_and_terms", "reads text", log, niceness=10)

    def extract(self, data: bytes, content_type: str | None) -> Extracted:
        return Extracted(*self.ask(data, content_type))


def node_lines(node: LexborNode) -> list[str]:
    return lines_of(shown_pieces(node))


def lines_of(pieces: list[Piece]) -> list[str]:
    text = _tidied(WRAPPED_WORD.sub("", "".join([piece[0] for piece in pieces])).split("\0"))
    return text.split("\n") if text else []


def shown_pieces(root: LexborNode, frame: LexborNode | None = None, depth: int = 0) -> list[Piece]:
    """Inline tags do not split words. Frames and shadow roots of a rendering stand where they were."""
    pieces: list[Piece] = []
    # A node and whether it is preformatted; None ends a block.
    steps: list[tuple[LexborNode | None, bool]] = [(root, False)]
    while steps:
        node, is_preformatted = steps.pop()
        if node is None:
            pieces.append(BREAK)
        elif node.is_text_node:
            if text := node.text_content:
                pieces.append((text.replace("\n", "\0") if is_preformatted else text, node, frame))
        elif node.is_element_node and (tag := node.tag or "") not in _UNSEEN:
            if tag in ("iframe", "frame", "object", "embed") and (nested := node.attributes.get("srcdoc")):
                if depth < _FRAME_DEPTH and (inner := parse_html(nested.encode(), UTF8_HTML).root):
                    pieces += (BREAK, *shown_pieces(inner, frame or node, depth + 1), BREAK)
                continue
            if tag in _BLOCKS:
                pieces.append(BREAK)
                steps.append((None, False))
            elif tag == "a" and pieces and (last := pieces[-1][1]) and parts_two_words(last, node):
                pieces.append(BREAK)
            elif tag in PICTURES:
                pieces.append(("", node, frame))
            is_preformatted = is_preformatted or tag in PREFORMATTED
            steps += [(child, is_preformatted) for child in reversed(_children(node, tag))]
    return pieces


def _has_text(content_type: str | None) -> bool:
    kind = media_type(content_type)
    return kind in (PDF, *_HTML) or bool(_XML.fullmatch(kind) or _PLAIN.fullmatch(kind))


def _unguarded_text(data: bytes, content_type: str | None) -> str:
    """Reads even a PDF in this process, which a bad one can hang or crash. Raises LimitError."""
    kind = media_type(content_type)
    if is_pdf_data(data, kind):
        return _pdf_text(data)
    if kind in _HTML:
        return _html_text(data, content_type) if is_html(data, content_type) else ""
    if _XML.fullmatch(kind):
        return _tidied([unescape_html(part) for part in _XML_TAG.split(decode_html(data, content_type))])
    if _PLAIN.fullmatch(kind):
        return _tidied(decode_html(data, content_type).splitlines())
    return ""


def _pdf_text(data: bytes) -> str:
    """Of a damaged or locked file, as much as can be read."""
    import pypdfium2  # Slow to load, and only the child process needs it.

    pages: list[str] = []
    size = 0
    with suppress(pypdfium2.PdfiumError), closing(pypdfium2.PdfDocument(data)) as document:
        for page in document:
            with closing(page):
                pages.append(_tidied(_HYPHEN.sub("", page.get_textpage().get_text_range()).splitlines()))
            if (size := size + len(pages[-1])) > limits.INDEXED_CHARACTERS:
                break
    return "\f".join(pages)


def _html_text(data: bytes, content_type: str | None) -> str:
    root = parse_html(data, content_type).root
    return "\n".join(node_lines(root)) if root else ""


def _tidied(lines: list[str]) -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _children(node: LexborNode, tag: str) -> list[LexborNode]:
    if tag == "template":
        is_shadow_root = "shadowrootmode" in node.attributes
        fragments = node.template_fragments() if is_shadow_root else []
        return list(fragments[0].iter(include_text=True)) if fragments else []
    return [] if tag == "iframe" else list(node.iter(include_text=True))
