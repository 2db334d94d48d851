"""Rewriting of CSS.

Only the few tokens that matter are looked at, and all other text passes through untouched: that is many times
quicker than parsing, and cannot alter a rule that a parser does not know. tinycss2 decodes the tokens' escapes.
"""

import codecs
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import tinycss2
from tinycss2.bytes import decode_stylesheet_bytes
from tinycss2.serializer import serialize_string_value
from webencodings import Encoding

from revoir.model.http.headers import charset
from revoir.model.stored import StoredExchange, StoredVisit
from revoir.model.values import Kind
from revoir.replay.rewrite.context import SELECTED_ATTRIBUTES, Context, original_name

_LETTER = r"[-0-9a-z_\x80-\U0010ffff]"
_ESCAPE = r"\\(?:[0-9a-f]{1,6}[ \t\n]?|[^\n])"
_STRING_ESCAPE = r"\\(?:[0-9a-f]{1,6}[ \t\n]?|.|\Z)"
_SELECTED = "|".join(SELECTED_ATTRIBUTES)
# States that HTML cannot express, so that a rendering marks them with attributes.
_STATES = (
    *("target", "focus", "focus-within", "focus-visible", "indeterminate", "user-invalid", "user-valid"),
    *("popover-open", "modal", "fullscreen", "hover"),
)
_TOKEN = re.compile(
    rf"""(?P<skipped>/\*.*?(?:\*/|\Z)|grid-template-(?:rows|columns):[-\w\s\[\]%.]*+|\((?:any-)?hover:hover\))
    |(?P<string>"(?:[^"\\\n]++|{_STRING_ESCAPE})*+"?|'(?:[^'\\\n]++|{_STRING_ESCAPE})*+'?)
    |(?P<attribute>(?:\[|attr\()\s*+(?:\*\|)?)(?P<selected>{_SELECTED})(?=\s*+[]~|^$*=)])
    |\(\s*+scripting\s*+(?::\s*+(?P<scripting>[-a-z]+)\s*+)?\)
    |(?<!{_LETTER})(?P<word>[@:\#]?
        (?=url\(|(?:-webkit-)?image-set\(|import\b|namespace|{_LETTER}*+\\[^\n])(?:{_LETTER}|{_ESCAPE})++\(?)
    |(?<!:)(?P<state>:(?:defined|{"|".join(_STATES)}))(?!{_LETTER}|[\\(])
    |:state\(\s*+(?P<custom>[-\w]++)\s*+\)
    |(?P<mark>[(),])""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII,
)
_QUOTE_FOLLOWS = re.compile(r"""[ \t\n]*+["']""")
_REST_OF_URL = re.compile(r"(?:[^)\\]++|\\.?)*+\)?", re.DOTALL)
_NEWLINE = re.compile(r"\r\n?|\f")
_SCHEME_QUERY = re.compile(r"\(\s*+prefers-color-scheme\s*+:\s*+(light|dark)\s*+\)")
_EITHER_SCHEME = re.compile(r"(?<=color-scheme:)\s*+(?:light\s++dark|dark\s++light)")
_ALWAYS, _NEVER = "(min-width:0px)", "(max-width:0px)"


def is_refused_sheet(exchange: StoredExchange, visit: StoredVisit | None) -> bool:
    """Servers often name the wrong type, but no browser forgives that in a sheet from another origin."""
    if exchange.media_type in ("text/css", ""):
        return False
    return exchange.media_type == "text/html" or bool(visit and urlsplit(visit.url)[:2] != urlsplit(exchange.url)[:2])


def decode_css(data: bytes, content_type: str | None, page_codec: str = "utf-8") -> str:
    """A sheet that names no charset has that of its page."""
    fallback = Encoding(page_codec, codecs.lookup(page_codec))
    text: str = decode_stylesheet_bytes(data, charset(content_type), fallback)[0]
    return text


def rewrite_css(css: str, context: Context) -> str:
    """Rewrite a style sheet, a list of declarations or a single value."""
    if scheme := context.scheme:
        css = _EITHER_SCHEME.sub(scheme, _SCHEME_QUERY.sub(lambda one: _ALWAYS if one[1] == scheme else _NEVER, css))
    return _Rewriter(_NEWLINE.sub("\n", css), context).run()


@dataclass(slots=True)
class _ImageSet:
    """An open `image-set()`: where each of its options starts in the output, and which of them were loaded."""

    starts: list[int]
    loaded: set[int] = field(default_factory=set)
    depth: int = 0


class _Rewriter:
    def __init__(self, css: str, context: Context) -> None:
        self._css = css
        self._context = context
        self._position = 0
        self._output: list[str] = []
        self._previous = ""  # The word just before, if only comments and white space came since.
        self._image_set: _ImageSet | None = None
        self._namespace_ends = 0

    def run(self) -> str:
        while token := _TOKEN.search(self._css, self._position):
            between = self._css[self._position : token.start()]
            self._output.append(between)
            self._position = token.end()
            if between.strip():
                self._previous = ""
            text = self._rewrite(token)
            self._output.append(text)
        return "".join(self._output) + self._css[self._position :]

    def _rewrite(self, token: re.Match[str]) -> str:
        text = token[0]
        if token.lastgroup == "skipped":
            return text
        previous, self._previous = self._previous, ""
        match token.lastgroup:
            case "mark":
                return self._mark(text)
            case "word":
                return self._word(text, previous)
            case "string":
                is_option = self._image_set is not None and self._image_set.depth == 0
                is_url = is_option or previous in ("@import", "@import url(", "url(")
                return (self._address(text, previous) or text) if is_url else text
            case "state":
                return _selector_for(text[1:].lower())
            case "custom":
                return f':is({text},[data-revoir-states~="{token["custom"]}"])'
            case "selected":
                self._mark(token["attribute"].strip()[-1])
                return token["attribute"] + original_name(token["selected"].lower())
        if not self._context.scripts_ran:
            return text
        return _ALWAYS if (token["scripting"] or "enabled").lower() == "enabled" else _NEVER

    def _word(self, text: str, previous: str) -> str:
        word = _unescaped(text).lower().removeprefix(":")
        if word == "url(":
            return self._url(text, previous)
        if word == "@namespace" and self._position > self._namespace_ends:
            end = self._css.find(";", self._position)
            self._namespace_ends = len(self._css) if end < 0 else end
        elif word in ("image-set(", "-webkit-image-set(") and self._image_set is None:
            self._image_set = _ImageSet([len(self._output) + 1])
        elif _opens_function(text):
            self._mark("(")
        self._previous = word
        return text

    def _url(self, text: str, previous: str) -> str:
        if _QUOTE_FOLLOWS.match(self._css, self._position):
            self._previous = "@import url(" if previous == "@import" else "url("
            self._mark("(")
            return text
        rest = _REST_OF_URL.match(self._css, self._position)
        assert rest
        self._position = rest.end()
        address = self._address("url(" + rest[0], previous)
        return f"url({address})" if address else text + rest[0]

    def _address(self, token_text: str, previous: str) -> str | None:
        """A quoted address for a string or url token; None to leave the token as it is."""
        if self._position <= self._namespace_ends or token_text.removeprefix("url(").lstrip("\"'").startswith("data:"):
            return None
        token = tinycss2.parse_component_value_list(token_text)[0]
        if token.type == "error":
            return None
        if self._image_set and self._context.was_loaded(token.value):
            self._image_set.loaded.add(len(self._image_set.starts) - 1)
        is_import = previous.startswith("@import")
        address = self._context.component(token.value, Kind.STYLE if is_import else Kind.IMAGE, needed=is_import)
        return f'"{serialize_string_value(address)}"'

    def _mark(self, mark: str) -> str:
        if image_set := self._image_set:
            image_set.depth += (mark == "(") - (mark == ")")
            if mark == "," and image_set.depth == 0:
                image_set.starts.append(len(self._output) + 1)
            elif image_set.depth < 0:
                self._keep_loaded_options(image_set)
                self._image_set = None
        return mark

    def _keep_loaded_options(self, image_set: _ImageSet) -> None:
        """At another pixel ratio, a browser would pick an image that was never stored."""
        if image_set.loaded:
            starts = [*image_set.starts, len(self._output) + 1]
            options = ["".join(self._output[starts[n] : starts[n + 1] - 1]) for n in sorted(image_set.loaded)]
            self._output[starts[0] :] = [",".join(options)]


def _selector_for(state: str) -> str:
    if state == "defined":
        return ":not([data-revoir-undefined])"
    if state == "hover":  # The viewer's bar sets this mark, and takes it away again.
        return ":is(:hover,[data-revoir-hovered])"
    return f":is(:{state},[data-revoir-{state}])"


def _unescaped(word: str) -> str:
    if "\\" not in word:
        return word
    prefix = word[0] if word[0] in "@:#" else ""
    suffix = "(" if _opens_function(word) else ""
    token = tinycss2.parse_component_value_list(word.removeprefix(prefix).removesuffix(suffix))[0]
    return f"{prefix}{token.value.replace('(', '')}{suffix}" if token.type == "ident" else word


def _opens_function(word: str) -> bool:
    return re.sub(r"\\.", "_", word).endswith("(")
