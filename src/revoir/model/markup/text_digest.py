"""A digest of the words that a rendering shows, whatever its markup."""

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
    for text in _texts(_root(html), _DEPTH):
        digest.update(" ".join(text.split()).encode(errors="replace") + b"\n")
    return digest.digest()


def _root(html: bytes) -> LexborNode | None:
    return parse_html(html, "text/html; charset=utf-8").root


def _texts(root: LexborNode | None, depth: int) -> Iterator[str]:
    """Its own, then those of its shadow roots and frames."""
    if root is None or not depth:
        return
    for unseen in reversed(root.css(_UNSEEN)):
        unseen.decompose()
    yield root.text(separator=" ")
    for node in root.css(_NESTED):
        frame = node.attributes.get("srcdoc")
        inner = frame or (node.html or "").partition(">")[2].removesuffix("</template>")
        yield from filter(str.strip, _texts(_root(inner.encode()), depth - 1))
