"""Lists of URLs as people keep them: with titles, bullets, quotes or a heading, or as a column of a table.

A line gives its URLs, or is refused by its number. What only may be part of an address is never fetched as one.
"""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple

from revoir.model import limits
from revoir.model.addresses.urls import typed_url
from revoir.model.errors import BadInputError, LimitError

_INVISIBLE = " \t\xa0\u200b\u200e\u200f\ufeff\x1a"
_BULLET = re.compile(r"(?:(?:[-*+>–—|]\s|[•◦▪‣·]|\d{1,6}[.)]\s|\[[ xX]\]\s)\s*)*")
_SCHEME = re.compile(r"(?<![\w.+-])https?://", re.IGNORECASE)
_HOST = r"(?:(?:[\w-]+\.)+(?:[^\W\d_]{2,}|xn--[\w-]+)\.?|localhost|\d+(?:\.\d+){3}|\[[\da-f:]+\]|[\w-]+(?=:\d|/$))"
_WITHOUT_SCHEME = re.compile(rf"""["'“‘<]?({_HOST}(?::\d+)?)(?=[/?#,;|\t"'”’>]| +[-–—|#] |$)""", re.IGNORECASE)
_CLOSING = {'"': '"', "'": "'", "“": "”", "‘": "’", "«": "»", "<": ">", "`": "`"}
_MARKDOWN = re.compile(r"\]\((https?://(?:[^\s()]|\([^\s()]*\))+)", re.IGNORECASE)
_COLUMN_NAME = re.compile(r"(?:page |web ?)?(?:url|uri|link|address|href)s?", re.IGNORECASE)
_SEPARATORS = ",;|"


class _Tail(Enum):
    """What follows a comma, semicolon or bar. Addresses have these too: `/wiki/Paris,_Texas`, `?ids=a,b`."""

    NONE = auto()
    TITLE = auto()  # `,Spring tides`
    CAPITALISED = auto()  # `,Tides`
    WORD = auto()  # `,tides`
    IN_QUERY = auto()  # `?fields=id,name`, `?shares=AAPL,MSFT`


class _Found(NamedTuple):
    """An address, as far as the next space, and as far as its separator."""

    line: int
    whole: str
    cut: str
    tail: _Tail = _Tail.NONE


def read_url_list(text: str, skipped: Callable[[str], None]) -> list[str]:
    """Blank lines and lines that begin with # are passed over. `skipped` is told of each heading."""
    lines, found = text.splitlines(), list[_Found]()
    for number, raw in enumerate(lines, 1):
        line = raw.strip(_INVISIBLE)
        if line.startswith("#") or not re.search(r"\w", line):
            continue
        with _on_line(number):
            if len(line) > 2 * limits.URL_CHARACTERS:
                raise LimitError(f"a URL has at most {limits.URL_CHARACTERS:,} characters.")
            addresses = list(_addresses(number, line))
            header = None if found or addresses else _header(raw)
            if not (addresses or header or _is_heading(line, is_at_top=not found)):
                raise _no_address(line)
        if header:
            return list(_column(lines[number:], number, *header))
        if not addresses:
            skipped(f"line {number} is taken for a heading: {line[:80]}")
        found += addresses
    return list(_settled(found))


@contextmanager
def _on_line(number: int) -> Iterator[None]:
    try:
        yield
    except BadInputError as error:
        raise BadInputError(f"line {number}: {error}") from None


def _no_address(text: str) -> BadInputError:
    return BadInputError(f"{text[:200]!r} is not a web address. Write it like https://example.org/page.")


def _unclear(text: str) -> BadInputError:
    return BadInputError(f"it is not clear where the address ends in {text[:200]!r}. Put the address in quotes.")


def _is_heading(line: str, *, is_at_top: bool) -> bool:
    may_be_mistyped_address = re.search(r"://|:/|^\S*[^\W\d][./:][^\W\d]\S*$|^(?:https?|www)\b", line, re.IGNORECASE)
    return (is_at_top or line.endswith(":")) and not may_be_mistyped_address


def _header(line: str) -> tuple[str, int] | None:
    """The delimiter of a table, and its column of URLs."""
    for delimiter in "\t,;":
        names = [name.strip(f'{_INVISIBLE}"') for name in line.split(delimiter)]
        columns = [column for column, name in enumerate(names) if _COLUMN_NAME.fullmatch(name)]
        if columns and len(names) > 1:
            return delimiter, columns[0]
    return None


def _column(lines: list[str], header_line: int, delimiter: str, column: int) -> Iterator[str]:
    quote = None if delimiter == "\t" else '"'  # Where tabs part the cells, a quote is only text.
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quotechar=quote, strict=True)
    try:
        for row in rows:
            if not re.search(r"\w", "".join(row)) or row[0].startswith("#"):
                continue
            with _on_line(header_line + rows.line_num):
                cell = row[column].strip(f'{_INVISIBLE}"') if column < len(row) else ""
                if not (_SCHEME.match(cell) or _WITHOUT_SCHEME.match(cell)):
                    raise _no_address(cell or delimiter.join(row))
                url = typed_url(cell)
            yield url
    except csv.Error as error:
        raise BadInputError(f"line {header_line + rows.line_num}: the table cannot be read: {error}.") from None


def _addresses(number: int, line: str) -> Iterator[_Found]:
    if links := _MARKDOWN.findall(line):
        yield from (_Found(number, link, link) for link in links)
        return
    bullet = _BULLET.match(line)
    line = line[bullet.end() if bullet else 0 :]
    words = [word.strip(_SEPARATORS) for word in re.split(r"[\s,;|]+(?=https?://)|\s+", line)]
    if len(words) > 1 and all(map(_SCHEME.match, words)):
        yield from (_Found(number, word, word) for word in words)
    elif (bare := _WITHOUT_SCHEME.match(line)) and not re.search(r"[\s,;|]\W?https?://", line):
        yield _address_at(number, line, bare.start(1))
    elif scheme := _SCHEME.search(line):
        yield _address_at(number, line, scheme.start())


def _address_at(number: int, line: str, start: int) -> _Found:
    before, rest = line[:start], line[start:]
    if closing := _CLOSING.get(before[-1:]):
        quoted = rest.rpartition("'")[0] if closing == "'" and rest.count("'") == 2 else rest.partition(closing)[0]
        if closing in rest and "\t" not in quoted and not re.search(r" [-–—|] ", quoted):
            return _Found(number, quoted.strip(), quoted.strip())
    word = re.split(r"\s", rest, maxsplit=1)[0]
    after = rest[len(word) :]
    if before:  # In a sentence, the punctuation is the sentence's.
        word = word.rstrip(".!?:") if before[-1] == " " and before.rstrip()[-1] not in ":|-–—" else word
        word = word.rstrip(".").removesuffix(")") if word.count(")") > word.count("(") else word
    has_words_after = bool(re.match(r" +(?![-–—|#(] ?|\s)", after))
    cut, tail = _cut(word, has_words_after)
    if tail is not _Tail.TITLE and has_words_after and _may_go_on(word, after):
        raise _unclear(line)
    return _Found(number, word, cut, tail)


def _may_go_on(word: str, after: str) -> bool:
    """Whether the space may be within the address: `/my file.pdf`, `?q=spring tide`."""
    is_in_query = "=" in word and after.lstrip()[0].islower()
    return is_in_query or bool(re.search(r"^ \S*[/=&]|\.[a-z\d]{2,4}$", after) and word.count("/") > 2)


def _cut(word: str, has_words_after: bool) -> tuple[str, _Tail]:
    host = word.find("//") + 2 if _SCHEME.match(word) else 0
    path = re.compile("[/?#]|$").search(word, host)
    last_mark, doubtful = max(map(word.rfind, "/?=&_%#")), []
    for separator in re.compile(f"[{_SEPARATORS}]").finditer(word, host):
        at, first = separator.start(), word[separator.end() : separator.end() + 1]
        is_in_host = path is not None and at < path.start()
        if is_in_host or first in ("", '"', "“", *_SEPARATORS) or (_is_capital(first) and has_words_after):
            return word[:at], _Tail.TITLE
        if at > last_mark and not (first.isdigit() and word[at - 1].isdigit()):
            doubtful.append(at)
    if not doubtful:
        return word, _Tail.NONE
    at = next((at for at in doubtful if _is_capital(word[at + 1])), doubtful[0])
    is_capital = _is_capital(word[at + 1])
    if word[last_mark] == "=" and (not is_capital or _is_capital(word[last_mark + 1])):
        return word[:at], _Tail.IN_QUERY
    return word[:at], _Tail.CAPITALISED if is_capital else _Tail.TITLE if has_words_after else _Tail.WORD


def _is_capital(character: str) -> bool:
    """Or a letter of a script that has no capitals, which in an address would be escaped."""
    return character.isalpha() and not character.islower()


def _settled(found: list[_Found]) -> Iterator[str]:
    """The other lines show whether a doubtful separator parts the columns of a table."""
    tails = {each.tail for each in found}
    is_plain_list = _Tail.NONE in tails and _Tail.TITLE not in tails
    is_table = _Tail.NONE not in tails and (_Tail.TITLE in tails or (_Tail.CAPITALISED in tails and len(found) > 1))
    for each in found:
        with _on_line(each.line):
            if each.tail in (_Tail.NONE, _Tail.TITLE) or is_table:
                url = typed_url(each.cut)
            elif each.tail is _Tail.IN_QUERY or (is_plain_list and each.tail is _Tail.WORD):
                url = typed_url(each.whole)
            else:
                raise _unclear(each.whole)
        yield url
