"""What is looked for in an item's text: strings, regular expressions and the built-in patterns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from unicodedata import normalize

import re2

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\.?"
)
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_MONTH_NUMBER = r"(?:1[0-2]|0?[1-9])"
_ORDINAL = rf"{_DAY}(?:st|nd|rd|th|\.)?"
_DATES = (
    rf"\d{{4}}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}",
    rf"{_DAY}[-/.]{_DAY}[-/.]\d{{4}}",
    r"(?:\d{4}|(?:令和|平成|昭和)(?:\d\d?|元)) ?年 ?\d\d? ?月(?: ?\d\d? ?日)?",
    rf"(?<![a-z])(?:{_ORDINAL}[ -](?:of )?{_MONTH},?[ -]|{_MONTH} {_ORDINAL},? |{_MONTH},? )\d{{4}}",
)
# A link has brackets only in pairs, and does not end in the punctuation of the sentence around it.
_IN_LINK = r"""[^\s<>"()\[\]\u2018-\u201f\u3000-\u303f\uff01-\uff20]"""
_LINK_END = rf"(?:{_IN_LINK}|[(\[]{_IN_LINK}{{0,200}}[)\]]){{1,2000}}(?<![.,;:!?'])"
# Every repeat is bounded or cannot be entered twice, so these take linear time without RE2, which cannot look behind.
BUILT_IN = {
    "year": r"(?<!\d)(?<!\d\.)(?:1[5-9]|2[01]|１９|２０)\d\d(?!\.?\d)",
    "date": rf"(?<!\d)(?:{'|'.join(_DATES)})(?!\d)",
    "number": r"(?:(?<![\w.])[-+−])?(?:\d{1,3}(?:,\d{3}){1,20}(?!\d)|\d+)(?:\.\d+)?",
    "email": r"(?a:(?<![\w.+-])\w[\w.%+'-]{0,63}@(?:[a-z\d-]{1,63}\.){1,10}[a-z]{2,24})",
    "url": rf"(?:(?:https?|ftp)://|(?<![a-z\d.@])www\.){_LINK_END}",
    "doi": rf"(?<!\d)10\.\d{{4,9}}/{_LINK_END}",
}
_WORD = r"\pL\pM\pN_"
_CLASS_OR_ESCAPE = re.compile(r"\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*+\]|\\.", re.S)
_ESCAPE = re.compile(r"\\.", re.S)


@dataclass(frozen=True)
class Found:
    whole: tuple[int, int]
    kept: tuple[int, int]
    named: dict[str, tuple[int, int] | None]


class Pattern:
    def __init__(self, compiled: Any) -> None:
        self._compiled = compiled
        self._names: dict[str, int] = dict(sorted(compiled.groupindex.items(), key=lambda entry: entry[1]))
        self._unnamed = [number for number in range(1, compiled.groups + 1) if number not in self._names.values()]

    @property
    def names(self) -> list[str]:
        return list(self._names)

    def find(self, text: str) -> Iterator[Found]:
        """What is kept of a match is its first unnamed group that took part, or else all of it."""
        for match in self._compiled.finditer(text):
            kept = next((number for number in self._unnamed if match.start(number) >= 0), 0)
            named = {name: match.span(n) if match.start(n) >= 0 else None for name, n in self._names.items()}
            yield Found(match.span(), match.span(kept), named)


def built_in(name: str) -> Pattern:
    return Pattern(re.compile(BUILT_IN[name], re.I))


def literal(text: str) -> Pattern:
    """In any case, and however its accents are encoded."""
    text = re.sub(r"\s+", " ", text)
    spellings = (text, normalize("NFC", text), normalize("NFD", text))
    return Pattern(re.compile("|".join(map(re.escape, spellings)), re.I))


def regular_expression(source: str, ignores_case: bool) -> Pattern:
    """RE2 never backtracks. Raises ValueError with the cause."""
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignores_case
    try:
        return Pattern(re2.compile(_CLASS_OR_ESCAPE.sub(_in_every_script, source), options))
    except re2.error as error:
        cause = error.args[0]
        raise ValueError(cause.decode(errors="replace") if isinstance(cause, bytes) else cause) from None


def _in_every_script(token: re.Match[str]) -> str:
    r"""RE2's own \w is ASCII, which would cut Müller in two."""
    if token[0].startswith("["):
        return _ESCAPE.sub(lambda escape: {r"\w": _WORD, r"\d": r"\p{Nd}"}.get(escape[0], escape[0]), token[0])
    if token[0] == r"\C":
        raise ValueError(r"\C would match half a character")
    return {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]", r"\d": r"\p{Nd}", r"\D": r"\P{Nd}"}.get(token[0], token[0])
