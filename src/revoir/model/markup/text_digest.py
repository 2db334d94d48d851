"""The words that a rendering shows, whatever its markup, and a digest of them."""

import hashlib
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from revoir.model.markup.html import HIDDEN, NOT_TEXT, parse_html

_UNSEEN = ", ".join(sorted((HIDDEN | NOT_TEXT) - {"head"}))
_NESTED = "template[shadowrootmode], [srcdoc]"
_DEPTH = 32


def text_digest(html: bytes) -> bytes:
    """Raises LimitError. It runs for each state as it is recorded, so it leaves the walking to the parser."""
    digest = hashlib.sha256()
    for text in shown_texts(html):
        digest.update(" ".join(text.split()).encode(errors="replace") + b"\n")
    return digest.digest()


def shown_texts(html: bytes, *left_out: str) -> Iterator[str]:
    """Of a UTF-8 document, and of each of its shadow roots and frames. `left_out` are selectors. Raises LimitError."""
    return _texts(_root(html), _DEPTH, ", ".join((_UNSEEN, *left_out)))


def _root(html: bytes) -> LexborNode | None:
    return parse_html(html, "text/html; charset=utf-8").root


def _texts(root: LexborNode | None, depth: int, selector: str) -> Iterator[str]:
    """Its own, then those of its shadow roots and frames."""
    if root is None or not depth:
        return
    for unseen in reversed(root.css(selector)):
        unseen.decompose()
    yield root.text(separator=" ")
    for node in root.css(_NESTED):
        frame = node.attributes.get("srcdoc")
        inner = frame or (node.html or "").partition(">")[2].removesuffix("</template>")
        yield from filter(str.strip, _texts(_root(inner.encode()), depth - 1, selector))
