"""Taking what a page first showed in a forgotten time out of its later states.

Text is compared by its lines, its runs of three words and its longer words, so it is still found when the page has
appended to it or quotes part of it. Pictures and links are compared by address. What goes leaves a visible mark.
"""

import html
import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field
from functools import lru_cache

from revoir.model.text import unescape_html

MARK = "[forgotten]"

_WORD = re.compile(rf"{re.escape(MARK)}|\w+")
_RUN = 3
_LINES_REMEMBERED = 20_000
_TELLING_WORD = re.compile(r"\w{5,}|(?=.*\d)\w{4}")
# Renderings always put values in double quotes.
_TOKEN = re.compile(r'<style\b.*?(?:</style>|\Z)|(?P<tag><(?:[^">]++|"[^"]*+"?)*+>?)|(?P<text>[^<]++)', re.DOTALL)
_ATTRIBUTE = re.compile(r'(?<=\s)([^\s"=]++)="([^"]*+)"')
_TEXT_ATTRIBUTE = re.compile(r"alt|title|value|placeholder|label|content|aria-(label|description|valuetext)")
_DATA_ATTRIBUTE = re.compile(r"data-(?!revoir).*")
_ADDRESS_ATTRIBUTES = {"href", "xlink:href", "src", "srcset", "poster", "data", "data-revoir-url"}
_UNSEEN_TAGS = ("<base", "<link")

_Change = Callable[[str], str]


@dataclass(slots=True)
class ShownContent:
    """The distinct lines and addresses of some states."""

    lines: set[str] = field(default_factory=set)
    addresses: set[str] = field(default_factory=set)

    def add_text(self, text: str) -> str:
        self.lines.update(text.split("\n"))
        return text

    def add_state(self, markup: str) -> None:
        _changed(markup, self.add_text, self._add_address, lambda data: data)

    def _add_address(self, address: str) -> str:
        self.addresses.add(address)
        return address


class Eraser:
    def __init__(self, phrases: Set[tuple[str, ...]] = frozenset(), addresses: Set[str] = frozenset()) -> None:
        self.phrases, self.addresses = phrases, addresses
        self._line = lru_cache(_LINES_REMEMBERED)(self._erased)  # States repeat most of their lines.

    @classmethod
    def of(cls, forgotten: ShownContent, kept: ShownContent) -> "Eraser":
        """For all that is in the one and not in the other."""
        phrases = {phrase for line in forgotten.lines - kept.lines for phrase, _ in _phrases(line)}
        phrases.difference_update(phrase for line in kept.lines for phrase, _ in _phrases(line))
        return cls(phrases, forgotten.addresses - kept.addresses)

    def __or__(self, other: "Eraser") -> "Eraser":
        return Eraser(self.phrases | other.phrases, self.addresses | other.addresses)

    def text(self, text: str) -> str:
        return "\n".join(map(self._line, text.split("\n"))) if self.phrases else text

    def state(self, markup: str) -> str:
        return _changed(markup, self.text, self._address, self.text) if self.phrases or self.addresses else markup

    def _address(self, address: str) -> str:
        return "" if address in self.addresses else address

    def _erased(self, line: str) -> str:
        pieces: list[str] = []
        kept_from = 0
        for start, end in sorted(place for phrase, place in _phrases(line) if phrase in self.phrases):
            if not pieces or line[kept_from:start].strip():
                pieces += [line[kept_from:start], MARK]
            kept_from = max(kept_from, end)
        return "".join([*pieces, line[kept_from:]])


def _phrases(line: str) -> Iterator[tuple[tuple[str, ...], tuple[int, int]]]:
    """Each with its place in the line."""
    if not (whole := line.strip()):
        return
    start = line.index(whole)
    yield ("", whole), (start, start + len(whole))
    found = list(_WORD.finditer(line))
    words = tuple(word[0].casefold() for word in found)
    for index, word in enumerate(found):
        if _TELLING_WORD.fullmatch(word[0]):
            yield words[index : index + 1], word.span()
        if index + _RUN <= len(words):
            yield words[index : index + _RUN], (word.start(), found[index + _RUN - 1].end())


def _changed(markup: str, text: _Change, address: _Change, data: _Change) -> str:
    """A state with each of its texts, addresses and data attributes passed through a function. The rest stays as is."""

    def escaped(written: str, change: _Change) -> str:
        value = unescape_html(written)
        return written if (changed := change(value)) == value else html.escape(changed)

    def attribute(found: re.Match[str]) -> str:
        name, value = found.groups()
        if name == "srcdoc":
            value = escaped(value, lambda frame: _changed(frame, text, address, data))
        elif name in _ADDRESS_ATTRIBUTES or (name == "style" and "url(" in value):
            value = escaped(value, address)
        elif _TEXT_ATTRIBUTE.fullmatch(name):
            value = escaped(value, text)
        elif _DATA_ATTRIBUTE.fullmatch(name):
            value = escaped(value, data)
        return f'{name}="{value}"'

    def token(found: re.Match[str]) -> str:
        if found["text"]:
            return escaped(found[0], text)
        has_attributes = found["tag"] and '"' in found[0] and not found[0].startswith(_UNSEEN_TAGS)
        return _ATTRIBUTE.sub(attribute, found[0]) if has_attributes else found[0]

    return _TOKEN.sub(token, markup)
