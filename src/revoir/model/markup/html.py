"""Parsing stored HTML as a browser would."""

import codecs

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.markup.nesting import refuse_deep_nesting

_DECLARATION_BYTES = 4 * limits.KIB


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
