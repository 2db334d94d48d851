"""Recognising what a site shows in place of a page under status 200: a login form, a challenge, an error, or nothing.

Each has next to no prose and lists no headlines, so an article about passwords, or a front page with a login box, is
not mistaken for one.
This runs for every visit, so a document is parsed only if a quick scan finds a sign. `html` is in UTF-8.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from html import unescape
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from revoir.model.errors import LimitError
from revoir.model.markup.html import parse_html
from revoir.model.outcomes import Outcome, is_sign_in_address
from revoir.model.redaction.detection.escapes import linear

TAIL_BYTES = 1024

_BRIEF_CHARACTERS = 200
_NOTICE_CHARACTERS = 600
_SIGN_IN_PAGE_CHARACTERS = 2000
_CONTENT_CHARACTERS = 40
_HEADINGS_READ = 4
_HEADINGS_TRIED = 100  # Some have no text.
_HEADLINE_CHARACTERS = 30
_HEADLINES_OF_A_LIST = 5
_NAME_WORDS = 3
_TAGS_OF_A_DRAWING = 6000  # So many show something, even with no text.

_SIGN_IN_WORDS = (
    r"\b(?:(?:log|sign)[ -]?(?:in|on)|signed out|logged out|session (?:has )?(?:expired|timed out)|authenticat\w+"
    r"|welcome back|anmeld\w+|einloggen|connexion|connecte[rz]|identifiez|iniciar? sesi[oó]n|accedi|entrar"
    r"|inloggen|logga in|zaloguj|logowanie|giriş|вход|войти)\b|ログイン|サインイン|登录|登入|로그인"
)
_BETWEEN_NAMES = re.compile(r" [-–—|·:‹›«»/] |[:,.!] ")
_CHALLENGE_WORDS = (
    r"^just a moment\W*$|attention required!|checking (?:your browser|if the site)|pardon our interruption"
    r"|(?:verify|verifying|confirm|prove)(?: that)? you(?: are|['’]re) (?:a )?human|human verification|robot check"
    r"|^ddos-guard$"
)
# These also head comics, films and traffic news.
_ROBOT_WORDS = r"(?:are you|you(?: are|['’]re) not) a (?:ro)?bot|are you (?:a )?human|unusual traffic|^captcha$"
_ERROR_WORDS = (
    r"^(?:error\W*)?(?:[45]\d\d\W*)?(?:(?:page |file )?not found|service (?:temporarily )?unavailable|bad gateway"
    r"|internal server error|gateway time-?out|too many requests|forbidden|unauthori[sz]ed|access denied"
    r"|(?:site )?(?:down for|under) maintenance|database error)\W*$"
)
_SIGN_IN, _CHALLENGE, _ROBOTS, _ERROR = map(re.compile, (_SIGN_IN_WORDS, _CHALLENGE_WORDS, _ROBOT_WORDS, _ERROR_WORDS))
_NAMES_SIGN_IN = re.compile(rf"^(?:{_SIGN_IN_WORDS}) \w{{1,4}}\b|(?:{_SIGN_IN_WORDS})(?: to continue)?\W*$")
_CALL_TO_SIGN_IN = re.compile(
    rf"(?:please |your |you have been |you must )?(?!welcome)(?:{_SIGN_IN_WORDS})"
    r"(?: (?:to|with|again|required)\b| ?[^\w ]|$)"
)
_WAY_BACK = re.compile(r"[?&](?:next|continue|destination|(?:return|redirect)[-_]?(?:to|ur[il])?)=", re.IGNORECASE)
_FIGURE = re.compile(r"\b(?!(?:19|20)\d\d\b)\d")
_WAITING = re.compile(r"(?:loading|redirecting|please wait)?\W*", re.IGNORECASE)

_SPACE = r"(?:\s|\xc2\xa0|\xe2\x80[\x80-\x8a\xa8\xa9\xaf]|\xe3\x80\x80)"
_CHARACTER = r"(?:[^<][\x80-\xbf]{0,3}+)"
_HEADING_START = r"(?i)<(?:title|h1|h2)"
_HEADING_REST = re.compile(rf"[^<>]*+>(?:{_SPACE}*+<[a-zA-Z][^<>]*+>){{0,5}}+([^<]{{1,800}})".encode())
_PASSWORD_FIELD = r"(?i)<input\s[^<>]*password"
_UNSHOWN = "|".join(rf"<{name}\b[^<]*+(?:<(?!/{name})[^<]*+)*+" for name in ("script", "style", "title", "noscript"))
_SHOWN_TAG = r"img|canvas|video|audio|i?frame|embed|object|input|textarea|select"
# Steps over markup that shows nothing, and takes the first text after it.
_TO_FIRST_TEXT = re.compile(
    rf"(?:{_UNSHOWN}|<!--.*?(?:-->|\Z)|<(?!(?:{_SHOWN_TAG})\b)[^>]*+>|{_SPACE}++)*+({_CHARACTER}{{0,40}})".encode(),
    re.IGNORECASE | re.DOTALL,
)
_FORWARD = re.compile(
    r"""url\s*=\s*['"]?([^'"<>\s]{1,2000})|location(?:\.\w{1,9})?\s*[=(]\s*['"`]([^'"`]{1,2000})""", re.IGNORECASE
)
_LAST_TAG = re.compile(rb"</(?:html|rss|feed|urlset)>\s*(?:(?><!--.*?-->)\s*)*+\Z", re.IGNORECASE | re.DOTALL)
_UNSEEN = """head, script, style, noscript, svg, [hidden], dialog:not([open]), [aria-hidden=true],
    [style*="display:none"], [style*="display: none"]"""
_AROUND = """nav, aside, footer, .sidebar, #sidebar,
    [role=navigation], [role=complementary], [role=contentinfo], [role=banner]"""
_NOT_PROSE = "button, label, select"
_TEST_FOR_ROBOTS = "input, button, iframe, [id*=captcha i], [class*=captcha i], [class*=turnstile]"

_linear = cache(linear)  # RE2 skips to the start of a pattern several times as fast as `re`.


_ROWS_OF_A_LIST = 3
_ROW_WORDS = 3
_SENTENCE_WORDS = 5
_PARTS_READ = 50
_CHARACTERS_READ = 2000  # Of each part. They may lie within each other, so that each holds nearly all of the page.

# "Log in to reply" withholds nothing.
_WITHHOLDS = re.compile(
    r"(?:log(?:ged)?|sign(?:ed)?)[ -]?(?:in|on)\b[^.]{0,30} to (?:continue|read|view|see|access)|access denied"
    r"|not authori[sz]ed|(?:members|subscribers) only|password.protected|session (?:has )?(?:expired|timed out)"
)
_SMALL_PRINT = re.compile(
    rf"{_SIGN_IN_WORDS}|password|account|regist|sign up|terms|privacy|cookie|©|copyright|powered by|^loading"
)
_ASIDE = re.compile(r"side|widget|portlet|block-|dropdown|modal|popup|navbar|topbar|toolbar|header", re.IGNORECASE)
_COLUMN = re.compile(r"left|right", re.IGNORECASE)
_CONTENT = "main, article, [role=main], #content, .content, .post, .entry"
_TEXT = "p, li, td, dd, pre, blockquote, div:not(:has(*))"


class _Gist(NamedTuple):
    """What the main part of a document holds. Text is in lower case."""

    title: str
    heading: str
    is_top_heading: bool  # A lesser one may be that of a login box.
    prose: str
    is_list: bool
    passwords: int
    is_beside_login: bool  # It has content of its own, apart from its password field.
    has_controls: bool
    has_test: bool


def look_of(url: str, html: str | bytes, *, scripts_may_draw: bool = False) -> Outcome:
    """`scripts_may_draw` is for a source of which nobody saw what the browser made."""
    otherwise, html = Outcome.GOOD, html.encode(errors="replace") if isinstance(html, str) else html
    if _is_blank(html):
        targets = map("".join, _FORWARD.findall(html[:_SIGN_IN_PAGE_CHARACTERS].decode(errors="replace")))
        if any(map(is_sign_in_address, (url, *targets))):
            return Outcome.SIGN_IN
        if not (html.count(b"<") > _TAGS_OF_A_DRAWING or (scripts_may_draw and b"<script" in html.lower())):
            otherwise = Outcome.BLANK
    if not may_be_wall(url, html) or not (gist := _gist(html)):
        return otherwise
    if _asks_to_sign_in(url, gist):
        return Outcome.SIGN_IN
    if len(gist.prose) <= _NOTICE_CHARACTERS:
        signs = (_CHALLENGE, _ROBOTS) if gist.has_test else (_CHALLENGE,)
        if not gist.is_list and any(sign.search(gist.title) or sign.search(gist.heading) for sign in signs):
            return Outcome.CHALLENGE
        if _ERROR.search(gist.title or gist.heading):
            return Outcome.ERROR_PAGE
    return otherwise


def may_be_wall(url: str, html: bytes) -> bool:
    """The quick scan."""
    return is_sign_in_address(url) or _has_signs(html)


def hints_in(url: str) -> tuple[bool, bool]:
    """All that `look_of` takes from an address."""
    return is_sign_in_address(url), bool(_WAY_BACK.search(url))


def has_content(url: str, html: bytes) -> bool:
    """More than a page shows while it finds out whether the user is signed in."""
    if look_of(url, html) is not Outcome.GOOD:
        return False
    gist = _gist(html)
    return not gist or gist.is_list or gist.is_beside_login or len(gist.prose) >= _CONTENT_CHARACTERS


def has_its_end(tail: bytes) -> bool:
    """Many servers end an answer of no stated length by just hanging up. A document's last tag then vouches for it."""
    return bool(_LAST_TAG.search(tail[-TAIL_BYTES:]))


def _is_blank(html: bytes) -> bool:
    position = 0
    for _ in range(2):
        found = _TO_FIRST_TEXT.match(html, position)
        if not found or not _WAITING.fullmatch(found[1].decode(errors="replace")):
            return False
        position = found.end()
    return position == len(html)


def _has_signs(html: bytes) -> bool:
    starts = islice(_linear(_HEADING_START).finditer(html), _HEADINGS_TRIED)
    rests = (_HEADING_REST.match(html, start.end()) for start in starts)
    for heading in islice(filter(None, rests), _HEADINGS_READ):
        text = _tidied(unescape(heading[1].decode(errors="replace")[:_BRIEF_CHARACTERS]))
        if any(sign.search(text) for sign in (_SIGN_IN, _CHALLENGE, _ROBOTS, _ERROR)):
            return True
    return bool(_linear(_PASSWORD_FIELD).search(html))


def _asks_to_sign_in(url: str, gist: _Gist) -> bool:
    names = (gist.title, gist.heading) if gist.is_top_heading and not gist.is_beside_login else (gist.title,)
    if gist.passwords and (any(hints_in(url)) or any(map(_names_sign_in, names))):
        return len(gist.prose) <= _SIGN_IN_PAGE_CHARACTERS
    if gist.is_list or gist.is_beside_login:
        return False
    if gist.passwords and (_SIGN_IN.search(gist.title) or _SIGN_IN.search(gist.heading)):
        return len(gist.prose) <= _NOTICE_CHARACTERS
    if len(gist.prose) > _BRIEF_CHARACTERS:
        return False
    if gist.passwords:  # Several change a password, and a figure beside a login box is content.
        return gist.passwords == 1 and bool(_SIGN_IN.search(gist.prose) or not _FIGURE.search(gist.prose))
    # It may ask for a name first, or lead to another site's form.
    is_only_that = is_sign_in_address(url) or any(map(_CALL_TO_SIGN_IN.match, (gist.title, gist.heading)))
    return is_only_that and gist.has_controls


def _names_sign_in(title: str) -> bool:
    """As "Log in to Acme" and "Acme | Customer login" do. A headline only mentions it."""
    parts = filter(_SIGN_IN.search, _BETWEEN_NAMES.split(title))
    return any(len(part.split()) <= _NAME_WORDS or _NAMES_SIGN_IN.search(part) for part in parts)


def _gist(html: bytes) -> _Gist | None:
    try:
        tree = parse_html(html, "text/html; charset=utf-8")
    except LimitError:
        return None
    title = _text_of(tree, "title")
    _remove(tree, f"{_UNSEEN}, {_AROUND}")
    top_heading = _text_of(tree, "h1")
    heading = top_heading or _text_of(tree, "h2")
    _remove(tree, "header")
    passwords = tree.css("input[type=password i]")
    is_beside_login = bool(passwords) and _has_content_beside(tree, passwords[0], title)
    has_controls = tree.css_first("input, button, a[href]") is not None
    has_test = tree.css_first(_TEST_FOR_ROBOTS) is not None
    headlines = 0
    for link in reversed(tree.css("a")):  # Inner ones go first, so that no text is read twice.
        headlines += len(_tidied(link.text())) >= _HEADLINE_CHARACTERS
        link.decompose(recursive=False)
    _remove(tree, _NOT_PROSE)
    prose, is_list = _text_of(tree, "body"), headlines >= _HEADLINES_OF_A_LIST
    return _Gist(
        title, heading, bool(top_heading), prose, is_list, len(passwords), is_beside_login, has_controls, has_test
    )


def _remove(tree: LexborHTMLParser, selector: str) -> None:
    for node in reversed(tree.css(selector)):
        if node.tag not in ("html", "body"):
            node.decompose(recursive=False)


def _text_of(tree: LexborHTMLParser, selector: str) -> str:
    node = tree.css_first(selector)
    return _tidied(node.text(separator=" ")) if node else ""


def _tidied(text: str) -> str:
    return " ".join(text.lower().split())


def _has_content_beside(tree: LexborHTMLParser, password: LexborNode, title: str) -> bool:
    """Tells a login box beside a page's own content from a login form that stands in its place.

    Length cannot tell them apart, since a short notice has fewer words than many a login page. The layout can: content
    is marked as such, is headed as the page is titled, or is a list of topics; or else the box is marked as an aside.
    `tree` has only the main part of a document. `title` is in lower case.
    """
    if tree.body and _WITHHOLDS.search(_tidied(tree.body.text(separator=" "))):
        return False
    around = list(_ancestors(password))
    holders = {node.mem_id for node in around}

    def beside(nodes: Iterable[LexborNode]) -> list[LexborNode]:
        parts = islice((node for node in nodes if node.mem_id not in holders), _PARTS_READ)
        return [node for node in parts if not _SMALL_PRINT.search(_text(node))]

    if any(_text(node) or node.css_first("img, video, canvas") for node in beside(tree.css(_CONTENT))):
        return True
    if sum(len(_text(row).split()) >= _ROW_WORDS for row in beside(_rows_with_links(tree))) >= _ROWS_OF_A_LIST:
        return True
    texts = beside(tree.css(_TEXT))
    if _stands_apart(around, _ASIDE, texts):
        return True
    sentences = [node for node in texts if len(_text(node).split()) >= _SENTENCE_WORDS]
    names, headings = _BETWEEN_NAMES.split(title), list(map(_text, beside(tree.css("h1, h2"))))
    if any(heading in names for heading in headings):
        return bool(sentences) and len(names) > 1  # One name alone is the site's.
    # A login page may have a column too, with a slogan over it.
    return not headings and _stands_apart(around, _COLUMN, sentences)


def _rows_with_links(tree: LexborHTMLParser) -> Iterator[LexborNode]:
    """`:has(a)` would search a nested row again for each row around it."""
    holders: set[int] = set()
    for link in tree.css("a"):
        for node in _ancestors(link):
            if node.mem_id in holders:
                break
            holders.add(node.mem_id)
    return (row for row in tree.css("li, tr") if row.mem_id in holders)


def _stands_apart(around: list[LexborNode], mark: re.Pattern[str], texts: list[LexborNode]) -> bool:
    """Whether the box is in something so marked, and some text is not."""
    marked = (node for node in around if mark.search(f"{node.id} {node.attributes.get('class')}"))
    box = next(marked, None)
    return box is not None and any(
        _text(text) and all(node.mem_id != box.mem_id for node in _ancestors(text)) for text in texts
    )


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) and parent.tag != "html":
        yield (node := parent)


def _text(part: LexborNode) -> str:
    """Its beginning."""
    return _tidied(part.text(separator=" ", strip=True).lstrip()[:_CHARACTERS_READ])
