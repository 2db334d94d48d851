"""Recognising what a site shows in place of a page under status 200: a login form, a challenge, an error, or nothing.

Each has next to no prose, so an article about passwords, or one with a login box beside it, is not mistaken for one.
This runs for every visit, so a document is parsed only if a quick scan finds a sign.
"""

import re
from html import unescape
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from revoir.model import limits
from revoir.model.errors import LimitError
from revoir.model.html import parse_html
from revoir.model.outcomes import Outcome, is_sign_in_address

_BRIEF_CHARACTERS = 200
_NOTICE_CHARACTERS = 600
_SIGN_IN_PAGE_CHARACTERS = 2000
_CONTENT_CHARACTERS = 40
_HEADINGS_READ = 4

_SIGN_IN_WORDS = (
    r"\b(?:(?:log|sign)[ -]?(?:in|on)|signed out|logged out|session (?:has )?(?:expired|timed out)|authenticat\w+"
    r"|welcome back|anmeld\w+|einloggen|connexion|connecte[rz]|identifiez|iniciar? sesi[oó]n|accedi|entrar"
    r"|inloggen|logga in|zaloguj|logowanie|giriş|вход|войти)\b|ログイン|サインイン|登录|登入|로그인"
)
_CHALLENGE_WORDS = (
    r"^just a moment\W*$|attention required!|checking (?:your browser|if the site)|pardon our interruption"
    r"|(?:verify|verifying|confirm|prove)(?: that)? you(?: are|['’]re) (?:a )?human|human verification|robot check"
    r"|(?:are you|you(?: are|['’]re) not) a (?:ro)?bot|are you (?:a )?human|^ddos-guard$|unusual traffic|^captcha$"
)
_ERROR_WORDS = (
    r"^(?:error\W*)?(?:[45]\d\d\W*)?(?:(?:page |file )?not found|service (?:temporarily )?unavailable|bad gateway"
    r"|internal server error|gateway time-?out|too many requests|forbidden|unauthori[sz]ed|access denied"
    r"|(?:site )?(?:down for|under) maintenance|database error)\W*$"
)
_SIGN_IN, _CHALLENGE, _ERROR = (re.compile(words) for words in (_SIGN_IN_WORDS, _CHALLENGE_WORDS, _ERROR_WORDS))
_CALL_TO_SIGN_IN = re.compile(
    rf"(?:please |your |you have been |you must )?(?!welcome)(?:{_SIGN_IN_WORDS})"
    r"(?: (?:to|with|again|required)\b| ?[^\w ]|$)"
)
_WAY_BACK = re.compile(r"[?&](?:next|continue|destination|(?:return|redirect)[-_]?(?:to|ur[il])?)=", re.IGNORECASE)
_FIGURE = re.compile(r"\b(?!(?:19|20)\d\d\b)\d")
_WAITING = re.compile(r"(?:loading|redirecting|please wait)?\W*", re.IGNORECASE)

_SIGNS = re.compile(
    r"<(?:input\s[^<>]*?password|(?:title|h1|h2)[^<>]*+>(?:\s*+<[a-z][^<>]*+>){0,5}+([^<]{1,200}))", re.IGNORECASE
)
_UNSHOWN = "|".join(
    rf"<{name}\b[^<]*+(?:<(?!/{name})[^<]*+)*+" for name in ("script", "style", "title", "noscript", "svg")
)
_SHOWN_TAG = r"img|canvas|video|audio|i?frame|embed|object|input|textarea|select"
# Steps over markup that shows nothing, and takes the first text after it.
_TO_FIRST_TEXT = re.compile(
    rf"(?:{_UNSHOWN}|<!--.*?(?:-->|\Z)|<(?!(?:{_SHOWN_TAG})\b)[^>]*+>|\s++)*+([^<]{{0,40}})", re.IGNORECASE | re.DOTALL
)
_FORWARD = re.compile(
    r"""url\s*=\s*['"]?([^'"<>\s]{1,2000})|location(?:\.\w{1,9})?\s*[=(]\s*['"`]([^'"`]{1,2000})""", re.IGNORECASE
)
_UNSEEN = """head, script, style, noscript, svg, [hidden], dialog:not([open]), [aria-hidden=true],
    [style*="display:none"], [style*="display: none"]"""
_AROUND = """nav, aside, footer, .sidebar, #sidebar,
    [role=navigation], [role=complementary], [role=contentinfo], [role=banner]"""
_NOT_PROSE = "a, button, label, select"


class _Gist(NamedTuple):
    """What the main part of a document holds. Text is in lower case."""

    title: str
    heading: str
    prose: str
    passwords: int
    has_controls: bool


def look_of(url: str, html: str, *, scripts_may_draw: bool = False) -> Outcome:
    """`scripts_may_draw` is for a source of which nobody saw what the browser made."""
    otherwise = Outcome.GOOD
    if html.count("<") > limits.WALL_TAGS:
        return otherwise
    if _is_blank(html):
        targets = map("".join, _FORWARD.findall(html[:_SIGN_IN_PAGE_CHARACTERS]))
        if any(map(is_sign_in_address, (url, *targets))):
            return Outcome.SIGN_IN
        if not (scripts_may_draw and "<script" in html.lower()):
            otherwise = Outcome.BLANK
    if not (is_sign_in_address(url) or _has_signs(html)) or not (gist := _gist(html)):
        return otherwise
    if _asks_to_sign_in(url, gist):
        return Outcome.SIGN_IN
    if len(gist.prose) <= _NOTICE_CHARACTERS:
        if _CHALLENGE.search(gist.title) or _CHALLENGE.search(gist.heading):
            return Outcome.CHALLENGE
        if _ERROR.search(gist.title or gist.heading):
            return Outcome.ERROR_PAGE
    return otherwise


def has_content(url: str, html: str) -> bool:
    """More than a page shows while it finds out whether the user is signed in."""
    if look_of(url, html) is not Outcome.GOOD:
        return False
    gist = _gist(html)
    return not gist or len(gist.prose) >= _CONTENT_CHARACTERS


def _is_blank(html: str) -> bool:
    position = 0
    for _ in range(2):
        found = _TO_FIRST_TEXT.match(html, position)
        if not found or not _WAITING.fullmatch(found[1]):
            return False
        position = found.end()
    return position == len(html)


def _has_signs(html: str) -> bool:
    for position, found in enumerate(_SIGNS.finditer(html)):
        if found[1] is None:
            return True
        if position < _HEADINGS_READ:
            text = _tidied(unescape(found[1]))
            if _SIGN_IN.search(text) or _CHALLENGE.search(text) or _ERROR.search(text):
                return True
    return False


def _asks_to_sign_in(url: str, gist: _Gist) -> bool:
    says_so = is_sign_in_address(url) or bool(_SIGN_IN.search(gist.title) or _SIGN_IN.search(gist.heading))
    if gist.passwords and (says_so or _WAY_BACK.search(url)):
        return len(gist.prose) <= _SIGN_IN_PAGE_CHARACTERS
    if len(gist.prose) > _BRIEF_CHARACTERS:
        return False
    if gist.passwords:  # Several change a password, and a figure beside a login box is content.
        return gist.passwords == 1 and bool(_SIGN_IN.search(gist.prose) or not _FIGURE.search(gist.prose))
    # It may ask for a name first, or lead to another site's form.
    is_only_that = is_sign_in_address(url) or any(map(_CALL_TO_SIGN_IN.match, (gist.title, gist.heading)))
    return is_only_that and gist.has_controls


def _gist(html: str) -> _Gist | None:
    try:
        tree = parse_html(html.encode(errors="replace"), "text/html; charset=utf-8")
    except LimitError:
        return None
    title = _text_of(tree, "title")
    _remove(tree, f"{_UNSEEN}, {_AROUND}")
    heading = _text_of(tree, "h1") or _text_of(tree, "h2")
    _remove(tree, "header")
    passwords = len(tree.css("input[type=password i]"))
    has_controls = tree.css_first("input, button, a[href]") is not None
    _remove(tree, _NOT_PROSE)
    return _Gist(title, heading, _text_of(tree, "body"), passwords, has_controls)


def _remove(tree: LexborHTMLParser, selector: str) -> None:
    for node in reversed(tree.css(selector)):
        if node.tag not in ("html", "body"):
            node.decompose(recursive=False)


def _text_of(tree: LexborHTMLParser, selector: str) -> str:
    node = tree.css_first(selector)
    return _tidied(node.text(separator=" ")) if node else ""


def _tidied(text: str) -> str:
    return " ".join(text.lower().split())
