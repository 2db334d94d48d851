"""Rewriting of HTML, in one pass over its tokens. The browser builds the tree, from the tags that the page gave.

One rule makes that safe: every `<` in the output begins a tag that is plain or was written here, and no tag holds
another `<`. Comments are emptied, and text, attribute values and style sheets have theirs escaped. So whatever a
browser takes for text, for SVG or for a `<noscript>`, it finds no element that was not disarmed.
"""

import re
from dataclasses import replace
from functools import cached_property
from html import escape
from importlib.resources import files

from revoir.model.addresses.urls import is_web
from revoir.model.markup.nesting import refuse_deep_nesting
from revoir.model.text import unescape_html
from revoir.replay.rewrite import rendering, tokens
from revoir.replay.rewrite.context import Context, original_name
from revoir.replay.rewrite.css import rewrite_css
from revoir.replay.rewrite.document import NestedFrame, RewrittenDocument, attribute_text, start_tag
from revoir.replay.rewrite.elements import FRAME_ADDRESS, Attributes, rewrite_element, rewrite_link

_EMPTIED = frozenset({"script", "iframe", "noembed", "noframes"})
_PREFORMATTED = frozenset({"xmp", "plaintext"})  # Their text cannot be escaped, so they become `<pre>`.
_HOLDING_TEXT = _EMPTIED | _PREFORMATTED | {"style", "textarea", "title"}
_HREF_WAS = f' {original_name("href")}="'
_FED = "data-revoir-fed"
_SECONDS = re.compile(r"\d{1,9}(\.\d+)?", re.ASCII)
_HAS_SOURCE = re.compile(r"(?:[^<]*+<(?!/?video)){1,20}?source\s[^<>]*\bsrc=")
PAGE_STYLE = files(__package__).joinpath("page.css").read_text("utf-8")
_HEAD = f'<meta charset="utf-8"><style>{PAGE_STYLE}</style>'


# What all plain links with one stem share: their address, their target, and the list of their places.
_Stem = tuple[str, str, list[int]]

_CDATA_OR_COMMENT = re.compile(rf"{tokens.CDATA.pattern}|<!--.*?(?:-->|\Z)", re.DOTALL)
_REFERENCE_BEGINS = re.compile(r"&(?=[a-zA-Z#])")
_LITERAL = r"""/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|url\([^)"']*+|\\."""
_HIDING_COMMENT = re.compile(rf"({_LITERAL})|<!--", re.DOTALL)
_TAG_BEGINS = re.compile(r"<([a-zA-Z])")
_OTHER_MARKUP_BEGINS = re.compile(r"(\\\\)|\\?<(?=[/!?])")


def rewrite_html(html: str, context: Context) -> RewrittenDocument:
    """Raises LimitError for a document nested so deeply that it would hang the browser."""
    refuse_deep_nesting(html.encode(errors="replace"))
    return _Writer(html, context).run()


class _Writer:
    def __init__(self, html: str, context: Context) -> None:
        self._html = html
        self._context = context
        self._document = RewrittenDocument(needed=context.needed, lacks=context.lacks)
        self._parts = self._document.parts
        self._stems: dict[str, _Stem] = {}
        self._has_base = False
        self._root: Attributes = {}
        self._foreign: list[str] = []  # The open elements that begin SVG or MathML, or HTML inside them.

    def run(self) -> RewrittenDocument:
        html, parts, position = self._html, self._parts, self._prologue()
        found, stems = tokens.NOT_PLAIN.finditer(html, position), self._stems
        while token := next(found, None):
            if token.lastgroup == "anchor":  # A plain link, as most of these tokens are. Its `href` becomes the `-was`.
                stem, anchor = token.group(1, 2)
                address, target, places = stems.get(stem) or self._new_stem(stem)
                start = token.start(1)
                parts += (html[position:start], address, anchor, target, _HREF_WAS)
                places.append(len(parts) - 1)
                position = start
            else:
                parts.append(html[position : token.start()])
                position = self._token(token)
                if position != token.end():
                    found = tokens.NOT_PLAIN.finditer(html, position)
        parts.append(html[position:])
        return self._document

    def _prologue(self) -> int:
        """Up to the start of the head. A doctype's identifiers choose between standards and quirks mode."""
        position = 0
        while token := tokens.PROLOGUE.match(self._html, position):
            position = token.end()
            if token["tag"]:
                self._tag(token)
            elif token["doctype"]:
                self._parts.append("<" + token["doctype"].replace("<", ""))
        self._parts.append(_HEAD)
        if fonts := rendering.font_rules(self._root, self._html, self._context):
            self._parts.append(f"<style>{self._text('style', fonts, is_foreign=False)}</style>")
        return position

    def _new_stem(self, stem: str) -> _Stem:
        address, link = rewrite_link(tokens.attribute_value(stem), self._context)
        target, places = ('" target="_top"', self._document.links.setdefault(link, [])) if link else ('"', [])
        self._stems[stem] = attribute_text(address), target, places
        return self._stems[stem]

    def _token(self, token: re.Match[str]) -> int:
        """Here and below, the result is where to go on from."""
        match token.lastgroup:
            case "tag":
                return self._tag(token)
            case "cdata":
                return self._cdata(token.start())
            case "sign":
                self._parts.append("&lt;")
            case _:  # A comment keeps what is around it apart, such as `<pre>` and a newline.
                self._parts.append("<!---->")
        return token.end()

    def _tag(self, token: re.Match[str]) -> int:
        tag, position = token["name"].lower(), token.end()
        if token.end("attributes") == position or not tokens.is_writable(tag):
            return position
        if token["slash"]:
            if tag in self._foreign[-1:]:
                self._foreign.pop()
            self._parts.append(f"</{tag}>")
            return position
        is_foreign = tag in tokens.FOREIGN or self._is_foreign()
        if tag == "script" and not is_foreign:  # The commonest, and nothing of it stays.
            self._parts.append("<script></script>")
            return self._after_tag(tokens.end_of_text(self._html, position, tag))
        original, has_slash = tokens.read_attributes(token["attributes"])
        is_empty = is_foreign and has_slash
        if self._holds_text(tag) and not (is_foreign and tag == "title"):
            # Its end tag is always ours, so it holds nothing else, whether or not the browser heeds a slash.
            end = position if is_empty else tokens.end_of_text(self._html, position, tag)
            self._start_tag(tag, original, ">")
            self._parts.append(self._text(tag, self._html[position:end], is_foreign))
            self._parts.append("</pre>" if tag in _PREFORMATTED else f"</{tag}>")
            return position if is_empty else self._after_tag(end)
        if tag in ("video", "audio") and not is_foreign and self._was_fed(original, position):
            self._fed_player(tag, original)
        else:
            self._start_tag(tag, original, "/>" if has_slash else ">")
        if not is_empty and (tag in tokens.FOREIGN or (is_foreign and tag == tokens.HTML_INSIDE)):
            self._foreign.append(tag)
        is_for_scripts = tag == "template" and not is_foreign and "shadowrootmode" not in original
        return self._end_of_template(position) if is_for_scripts else position

    def _after_tag(self, start: int) -> int:
        return self._html.find(">", start) + 1 or len(self._html)

    def _is_foreign(self) -> bool:
        return bool(self._foreign) and self._foreign[-1] != tokens.HTML_INSIDE

    def _holds_text(self, tag: str) -> bool:
        return tag in _HOLDING_TEXT or (tag == "noscript" and self._context.scripts_ran)

    def _start_tag(self, tag: str, original: Attributes, ending: str) -> None:
        if tag == "html":
            self._root = original
            self._document.lacks |= rendering.lacking(original)
            self._document.is_dark |= original.get("data-revoir-scheme") == "dark"
            self._document.is_truncated |= "data-revoir-truncated" in original
            self._document.has_paused_parts |= "data-revoir-paused" in original
            self._document.lacks_echoes |= "data-revoir-echoes" in original
        elif tag == "base" and "href" in original and not self._has_base:
            self._context, self._has_base = self._context.with_base(original["href"]), True
            self._stems.clear()
        attributes, link = rewrite_element(tag, original, self._context) if original else ({}, None)
        rendering.restore_meaning(tag, attributes, original, self._context)
        if tag in FRAME_ADDRESS and "srcdoc" in original:
            self._nest_frame(tag, attributes, original)
        self._document.add_tag(start_tag("pre" if tag in _PREFORMATTED else tag, attributes), link, ending)

    def _was_fed(self, original: Attributes, position: int) -> bool:
        """Whether a script fed this player. Renderings from before the mark have a frame of it, and no source."""
        if not self._context.scripts_ran or "src" in original:
            return False
        has_frame = original.get("poster", "").startswith("data:image/jpeg")
        return _FED in original or (has_frame and not _HAS_SOURCE.match(self._html, position))

    def _fed_player(self, tag: str, original: Attributes) -> None:
        """It loads nothing until it is played, so that it looks as it did."""
        seconds = original[_FED] if _SECONDS.fullmatch(original.get(_FED, "")) else ""
        self._document.fed_players.append(float(seconds) if seconds else None)
        attributes, _ = rewrite_element(tag, original, self._context)
        if self._context.videos:
            attributes |= {"src": f"{self._context.videos}?seconds={seconds}", "preload": "none"}
        self._document.add_tag(start_tag(tag, attributes), None)

    def _text(self, tag: str, text: str, is_foreign: bool) -> str:
        if tag == "style" and is_foreign:
            return _for_svg(rewrite_css(_from_svg(text), self._context))
        if tag == "style":
            return _without_tags(rewrite_css(text, self._sheet_context if "url(" in text else self._context))
        if tag in _PREFORMATTED:
            return "\n" + escape(text, quote=False)
        return text.replace("<", "&lt;") if tag in ("textarea", "title") else ""

    @property
    def _sheet_context(self) -> Context:
        if "data-revoir-viewport" in self._root:  # It is a rendering.
            return replace(self._context, loaded_by_name=self._loaded_by_name)
        return self._context

    @cached_property
    def _loaded_by_name(self) -> dict[str, list[str]]:
        return rendering.by_file_name(self._context.loaded)

    def _cdata(self, start: int) -> int:
        """Text in SVG and MathML, and a comment elsewhere."""
        if self._foreign and (section := tokens.CDATA.match(self._html, start)):
            self._parts.append(escape(section[1], quote=False))
            return section.end()
        return self._after_tag(start)

    def _end_of_template(self, position: int) -> int:
        depth = 1
        while depth and (token := tokens.NOT_PLAIN.search(self._html, position)):
            tag, position = (token["name"] or "").lower(), token.end()
            if tag == "template":
                depth += -1 if token["slash"] else 1
            elif self._holds_text(tag) and not token["slash"] and not token["attributes"].endswith("/"):
                position = tokens.end_of_text(self._html, position, tag)
        self._parts.append("</template>")
        return len(self._html) if depth else position

    def _nest_frame(self, tag: str, attributes: Attributes, original: Attributes) -> None:
        """Give a nested document an address: `srcdoc` knows no quirks mode, and works only on `<iframe>`."""
        url = original.get("data-revoir-url", "")
        url, base = (url, url) if is_web(url) else (self._context.url, self._context.base)
        attributes[FRAME_ADDRESS[tag]] = self._context.addresses.frame(len(self._document.frames))
        if tag in ("object", "embed"):
            attributes["type"] = "text/html"
        self._document.frames.append(NestedFrame(original["srcdoc"], url, base))


# The text of a `<style>`, spelled so that it means the same to CSS and holds no markup.


def _without_tags(css: str) -> str:
    """In `1px<width` and `type(<color>)` the `<` is syntax, so it is the letter after it that gets escaped."""
    if "<" not in css:
        return css
    if "<!--" in css:
        css = _HIDING_COMMENT.sub(lambda found: found[1] or " ", css)
    css = _TAG_BEGINS.sub(lambda found: f"<\\{ord(found[1]):x} ", css)
    return _OTHER_MARKUP_BEGINS.sub(lambda found: found[1] or "\\3c ", css)


def _from_svg(text: str) -> str:
    """In SVG, a `<style>` has comments, CDATA sections and character references like any other element."""
    pieces = _CDATA_OR_COMMENT.split(text)
    return "".join((piece or "") if place % 2 else unescape_html(piece) for place, piece in enumerate(pieces))


def _for_svg(css: str) -> str:
    """A nesting `&` stays as it is, since the browser may have left the SVG without an end tag."""
    return _REFERENCE_BEGINS.sub("&amp;", _without_tags(css))
