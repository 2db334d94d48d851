"""Parsing stored HTML as a browser would."""

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.markup.nesting import refuse_deep_nesting


def parse_html(data: bytes, content_type: str | None) -> LexborHTMLParser:
    """Raises LimitError for a document that is too large or nested too deeply."""
    if len(data) > limits.PARSED_BYTES:
        raise LimitError(f"the document is over the limit of {limits.PARSED_BYTES // limits.MIB} MiB")
    refuse_deep_nesting(data)
    return LexborHTMLParser(decode_html(data, content_type))


def decode_html(data: bytes, content_type: str | None) -> str:
    return html_to_unicode(content_type, data)[1]


def html_codec(data: bytes, content_type: str | None) -> str:
    """The name of the Python codec that `decode_html` uses."""
    return html_to_unicode(content_type, data)[0]
