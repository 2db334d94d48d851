"""Parsing stored HTML as a browser would."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from revoir.model import limits
from revoir.model.errors import LimitError

_TAG = re.compile(rb"<(/?)([a-zA-Z][^\s/<>]{0,40})")
_EMPTY = re.compile(
    rb"area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr|circle|line|path|polygon|rect|stop|use"
)
_CLOSED_BY_SIBLING = re.compile(rb"a|dd|dt|li|option|p|td|th|tr")
_CONTAINERS = (b"dl", b"ol", b"table", b"ul")


def parse_html(data: bytes, content_type: str | None) -> LexborHTMLParser:
    """Raises LimitError for a document that is too large or nested too deeply."""
    if len(data) > limits.PARSED_BYTES:
        raise LimitError(f"the document is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB")
    _refuse_deep_nesting(data)
    return LexborHTMLParser(decode_html(data, content_type))


def decode_html(data: bytes, content_type: str | None) -> str:
    return html_to_unicode(content_type, data)[1]


def html_codec(data: bytes, content_type: str | None) -> str:
    """The name of the Python codec that `decode_html` uses."""
    return html_to_unicode(content_type, data)[0]


def _refuse_deep_nesting(data: bytes) -> None:
    """HTML's parsing rules take time quadratic in the depth, so estimate it first."""
    if data.count(b"<") <= 2 * limits.HTML_DEPTH:
        return
    stack: list[bytes] = []
    open_counts: Counter[bytes] = Counter()
    for tag in _TAG.finditer(data):
        name, is_end = tag[2].lower(), bool(tag[1])
        if open_counts[name] and (is_end or _closes_sibling(name, stack)):
            while (closed := stack.pop()) != name:
                open_counts[closed] -= 1
            open_counts[name] -= 1
        if not is_end and not _EMPTY.fullmatch(name):
            stack.append(name)
            open_counts[name] += 1
            if len(stack) > limits.HTML_DEPTH:
                raise LimitError(f"the document is nested more than {limits.HTML_DEPTH:,} elements deep")


def _closes_sibling(name: bytes, stack: list[bytes]) -> bool:
    if not _CLOSED_BY_SIBLING.fullmatch(name):
        return False
    return next((inner for inner in reversed(stack[-20:]) if inner == name or inner in _CONTAINERS), None) == name
