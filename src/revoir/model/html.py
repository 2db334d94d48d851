"""Parsing stored HTML as a browser would."""

import re
from collections import Counter

import webencodings
from selectolax.lexbor import LexborHTMLParser

from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.headers import charset

_TAG = re.compile(rb"<(/?)([a-zA-Z][^\s/<>]{0,40})")
_NEVER_NESTED = frozenset(
    b"a area base br col dd dt embed hr img input li link meta option p param source td th tr track wbr "
    b"circle ellipse line path polygon polyline rect stop use image".split()
)


def parse_html(data: bytes, content_type: str | None) -> LexborHTMLParser:
    """Raises LimitError for a document that is too large or nested too deeply."""
    if len(data) > limits.PARSED_BYTES:
        raise LimitError(f"the document is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB")
    _refuse_deep_nesting(data)
    if declared := webencodings.lookup(charset(content_type) or ""):
        return LexborHTMLParser(webencodings.decode(data, declared)[0])
    return LexborHTMLParser(data, encoding=True)


def _refuse_deep_nesting(data: bytes) -> None:
    """HTML's parsing rules take time quadratic in the depth, so estimate it first."""
    if data.count(b"<") <= 2 * limits.HTML_DEPTH:
        return
    stack: list[bytes] = []
    open_counts: Counter[bytes] = Counter()
    for tag in _TAG.finditer(data):
        name = tag[2].lower()
        if name in _NEVER_NESTED:
            continue
        if not tag[1]:
            stack.append(name)
            open_counts[name] += 1
            if len(stack) > limits.HTML_DEPTH:
                raise LimitError(f"the document is nested more than {limits.HTML_DEPTH:,} elements deep")
        elif open_counts[name]:
            while (closed := stack.pop()) != name:
                open_counts[closed] -= 1
            open_counts[name] -= 1
