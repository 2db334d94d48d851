"""Parsing stored HTML as a browser would, and walking its tree."""

import codecs
import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.markup.nesting import refuse_deep_nesting

_DECLARATION_BYTES = 4 * limits.KIB

# What a reader sees of each element, for the index, the diffs and wrappers alike.
NOT_TEXT = frozenset(("script", "style", "noembed", "noframes"))
HIDDEN = frozenset(("head", "title", "datalist", "rt", "rp", "desc", "metadata", "annotation"))
PREFORMATTED = frozenset(("pre", "textarea", "xmp"))
_BLOCKS = """address article aside blockquote body br button caption center dd details dialog dir div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav ol option p pre section
    select summary table td text textarea th tr ul xmp"""
BLOCKS = frozenset(_BLOCKS.split())
# Japanese and Chinese have no spaces, so a line break in their source may fall within a word.
WRAPPED_WORD = re.compile("(?<=[\u3001-\u30ff\u3400-\u9fff])[ \t]*\n[ \t\n]*(?=[\u3001-\u30ff\u3400-\u9fff])")
_UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff]")


def parse_html(data: bytes, content_type: str | None) -> LexborHTMLParser:
    """Raises LimitError for a document that is too large or nested too deeply."""
    if len(data) > limits.PARSED_BYTES:
        raise LimitError(f"the document is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB")
    refuse_deep_nesting(data)
    return LexborHTMLParser(decode_html(data, content_type))


def decode_html(data: bytes, content_type: str | None) -> str:
    return html_to_unicode(content_type, data)[1]


def as_utf8(data: bytes, content_type: str | None) -> bytes:
    """A document that is in UTF-8 already is not checked."""
    is_utf8 = html_codec(data[:_DECLARATION_BYTES], content_type) == "utf-8"
    return data.removeprefix(codecs.BOM_UTF8) if is_utf8 else decode_html(data, content_type).encode(errors="replace")


def html_codec(data: bytes, content_type: str | None) -> str:
    """The name of the Python codec that `decode_html` uses."""
    return html_to_unicode(content_type, data)[0]


def elements(root: LexborNode | None) -> Iterator[LexborNode]:
    return (node for node in root.traverse() if node.is_element_node) if root else iter(())


def ancestors(start: LexborNode) -> Iterator[LexborNode]:
    """The elements that hold a node, from the node itself outwards."""
    node: LexborNode | None = start
    while node is not None:
        if node.is_element_node:
            yield node
        node = node.parent


def parts_two_words(text: LexborNode, link: LexborNode) -> bool:
    """Whether a link begins right after another's last word. Only their style keeps such links apart, as in a menu."""
    meeting = (text.text_content or "")[-1:] + link.text()[:1]
    is_spaced_script = len(meeting) > 1 and meeting.isalnum() and not _UNSPACED.search(meeting)
    return is_spaced_script and any(node.tag == "a" for node in ancestors(text))


def next_element(start: LexborNode) -> LexborNode | None:
    return next((node for node in following(start) if node.is_element_node), None)


def previous_element(start: LexborNode) -> LexborNode | None:
    node = start.prev
    while node is not None and not node.is_element_node:
        node = node.prev
    return node


def following(start: LexborNode) -> Iterator[LexborNode]:
    """Its later siblings, text among them."""
    node = start.next
    while node is not None:
        yield node
        node = node.next
