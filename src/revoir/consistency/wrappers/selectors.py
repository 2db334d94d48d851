"""CSS selectors: checking them, and spelling for Lexbor those that it lacks."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from revoir.model import limits

# Text in which punctuation has no meaning: a comment, a string or an escape.
OPAQUE = r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\(?:[0-9a-fA-F]{1,6} ?|.)"""
_REWRITTEN = re.compile(
    rf"{OPAQUE}|(?P<pseudo>::?[\w-]+)(?:\((?P<argument>[^()]*)\))?|(?P<prefix>[\w-]+|\*)\|(?=[^\W\d])", re.S
)
_NOTHING = ":not(*)"
# A stored page has no history, focus or open dialog, and pseudo-elements are not in its tree.
_STATELESS = re.compile(
    "::.*|:(before|after|first-line|first-letter|visited|target|target-within|focus-within|focus-visible|fullscreen"
    "|modal|popover-open|autofill|playing|user-valid|user-invalid|host)"
)
_SPELLINGS = {":scope": ":root", ":defined": ":is(*)", ":open": ":is(details, dialog)[open]"}
# Lexbor backtracks and cannot be interrupted. Each descendant combinator, ~, :has() and `of` is a search, which
# multiplies its time by the page's depth or the length of a list.
_SAFE_SEARCHES = 1
_SEARCHING_COMBINATOR = re.compile(r"[^\s>+~,]\s+(?=[^\s>+~,])|~")
_NTH = re.compile(r":nth-[\w-]+$", re.I)
_TOKEN = re.compile(rf"{OPAQUE}|.", re.S)


class SlowSelectorError(ValueError):
    """It has more searches inside brackets than the limit."""


@dataclass(frozen=True)
class Selector:
    for_html: str
    for_xml: str
    # Set if Lexbor must not be given it whole: each alternative, as combinators and compound selectors.
    chains: tuple[tuple[tuple[str, "Selector"], ...], ...] = ()


def selector(source: str) -> Selector:
    """Raises ValueError if it is not one."""
    made = Selector(_rewritten(source, is_xml=False), _rewritten(source, is_xml=True))
    try:
        for spelling in (made.for_html, made.for_xml):
            LexborHTMLParser("").css(spelling)
    except SelectolaxError:
        raise ValueError(source) from None
    outline, inner = _outline(source), _searches_in_brackets(_without_comments(source))
    if inner > limits.WRAPPER_SEARCHES:
        raise SlowSelectorError(source)
    outer = len(_SEARCHING_COMBINATOR.findall(outline))
    if not outer or outer + inner <= _SAFE_SEARCHES:
        return made
    return replace(made, chains=tuple(tuple(compounds(alternative)) for alternative in _alternatives(source)))


def top_level(source: str) -> list[tuple[int, str]]:
    """The characters outside brackets, strings and comments, and where each is."""
    found, depth = [], 0
    for token in _TOKEN.finditer(source):
        if not depth and len(token[0]) == 1:
            found.append((token.start(), token[0]))
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
    return found


def compounds(source: str) -> list[tuple[str, Selector]]:
    """`> li a` as (">", li), (" ", a). Raises ValueError."""
    source = _without_comments(source).strip()
    outline = _outline(source)
    if "," in outline or not re.fullmatch(r"(\s*[>+~]?\s*[^\s>+~]++)++", outline):
        raise ValueError(source)
    pieces = re.finditer(r"([>+~]?)\s*([^\s>+~]+)", outline)
    return [(piece[1] or " ", selector(source[piece.start(2) : piece.end(2)])) for piece in pieces]


def _searches_in_brackets(source: str) -> int:
    """The most searches that can be under way at once within any one pseudo-class."""
    most, marks = 0, [*top_level(source), (len(source), "")]
    for (start, mark), (after, _) in pairwise(marks):
        if mark != "(":
            continue
        name, argument = source[:start].lower(), source[start + 1 : after - 1]
        if _NTH.search(name):
            argument = "".join(re.split(r"(?i)\sof\b", argument, maxsplit=1)[1:])
        searches = max((_searches(one, name.endswith(":has")) for one in _alternatives(argument)), default=0)
        most = max(most, searches + bool(argument and _NTH.search(name)))
    return most


def _searches(source: str, in_has: bool) -> int:
    descends = in_has and not source.startswith((">", "+", "~"))
    return descends + len(_SEARCHING_COMBINATOR.findall(_outline(source))) + _searches_in_brackets(source)


def _alternatives(source: str) -> list[str]:
    return [source[found.start() : found.end()].strip() for found in re.finditer("[^,]+", _outline(source))]


def _outline(source: str) -> str:
    """Of the same length, with an x for each character that is not at the top level."""
    masked = ["x"] * len(source)
    for index, character in top_level(source):
        masked[index] = character
    return "".join(masked)


def _without_comments(source: str) -> str:
    return _TOKEN.sub(lambda token: "" if token[0].startswith("/*") else token[0], source)


def _rewritten(source: str, is_xml: bool) -> str:
    def rewrite(token: re.Match[str]) -> str:
        if prefix := token["prefix"]:  # The tree has an XML name as it was written: dc:creator.
            return f"{prefix}\\:" if is_xml and prefix != "*" else ""
        pseudo, argument = (token["pseudo"] or "").lower(), token["argument"]
        if _STATELESS.fullmatch(pseudo):
            return _NOTHING
        if argument is None:
            return _SPELLINGS.get(pseudo, token[0])
        if pseudo == ":lang":
            attribute = r"xml\:lang" if is_xml else "lang"
            return _inherited(attribute, ",".join(f"[{attribute}|={tag} i]" for tag in argument.split(",")))
        if pseudo == ":dir":
            right_to_left = _inherited("dir", "[dir=rtl i]")
            return {"rtl": right_to_left, "ltr": f":not({right_to_left})"}.get(argument.strip().lower(), _NOTHING)
        return f"{pseudo}({_rewritten(argument, is_xml)})"

    return _REWRITTEN.sub(rewrite, source)


def _inherited(attribute: str, wanted: str) -> str:
    """Elements whose nearest such attribute is as wanted, through up to two changes on the way down."""
    yes, no = f":is({wanted})", f"[{attribute}]:not({wanted})"
    return f":is({yes}, :is({yes} *):not({no}, {yes} {no} *), :is({yes} {no} {yes} *):not({no}))"
