"""Telling a login box beside a page's own content from a login form that stands in its place.

Length cannot tell them apart, since a short notice has fewer words than many a login page. The layout can: content
is marked as such, is headed as the page is titled, or is a list of topics; or else the box is marked as an aside.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

SIGN_IN_WORDS = (
    r"\b(?:(?:log|sign)[ -]?(?:in|on)|signed out|logged out|session (?:has )?(?:expired|timed out)|authenticat\w+"
    r"|welcome back|anmeld\w+|einloggen|connexion|connecte[rz]|identifiez|iniciar? sesi[oó]n|accedi|entrar"
    r"|inloggen|logga in|zaloguj|logowanie|giriş|вход|войти)\b|ログイン|サインイン|登录|登入|로그인"
)
BETWEEN_NAMES = re.compile(r" [-–—|·:‹›«»/] |[:,.!] ")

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
    rf"{SIGN_IN_WORDS}|password|account|regist|sign up|terms|privacy|cookie|©|copyright|powered by|^loading"
)
_ASIDE = re.compile(r"side|widget|portlet|block-|dropdown|modal|popup|navbar|topbar|toolbar|header", re.IGNORECASE)
_COLUMN = re.compile(r"left|right", re.IGNORECASE)
_CONTENT = "main, article, [role=main], #content, .content, .post, .entry"
_TEXT = "p, li, td, dd, pre, blockquote, div:not(:has(*))"


def has_content_beside(tree: LexborHTMLParser, password: LexborNode, title: str) -> bool:
    """`tree` has only the main part of a document. `title` is in lower case."""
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
    names, headings = BETWEEN_NAMES.split(title), list(map(_text, beside(tree.css("h1, h2"))))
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


def _tidied(text: str) -> str:
    return " ".join(text.lower().split())
