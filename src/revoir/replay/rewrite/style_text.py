"""The text of a `<style>`, spelled so that it means the same to CSS and holds no markup."""

import re
from html import unescape

from revoir.replay.rewrite.tokens import CDATA

_CDATA_OR_COMMENT = re.compile(rf"{CDATA.pattern}|<!--.*?(?:-->|\Z)", re.DOTALL)
_REFERENCE_BEGINS = re.compile(r"&(?=[a-zA-Z#])")
_LITERAL = r"""/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|url\([^)"']*+|\\."""
_HIDING_COMMENT = re.compile(rf"({_LITERAL})|<!--", re.DOTALL)
_TAG_BEGINS = re.compile(r"<([a-zA-Z])")
_OTHER_MARKUP_BEGINS = re.compile(r"(\\\\)|\\?<(?=[/!?])")


def without_tags(css: str) -> str:
    """In `1px<width` and `type(<color>)` the `<` is syntax, so it is the letter after it that gets escaped."""
    if "<" not in css:
        return css
    if "<!--" in css:
        css = _HIDING_COMMENT.sub(lambda found: found[1] or " ", css)
    css = _TAG_BEGINS.sub(lambda found: f"<\\{ord(found[1]):x} ", css)
    return _OTHER_MARKUP_BEGINS.sub(lambda found: found[1] or "\\3c ", css)


def from_svg(text: str) -> str:
    """In SVG, a `<style>` has comments, CDATA sections and character references like any other element."""
    pieces = _CDATA_OR_COMMENT.split(text)
    return "".join((piece or "") if place % 2 else unescape(piece) for place, piece in enumerate(pieces))


def for_svg(css: str) -> str:
    """A nesting `&` stays as it is, since the browser may have left the SVG without an end tag."""
    return _REFERENCE_BEGINS.sub("&amp;", without_tags(css))
