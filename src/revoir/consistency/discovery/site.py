"""The pages that discovery works on: how likely each is to be kept by hand, and what on them is menu or footer."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from revoir.consistency.discovery.groups import SHORTEST_BLOCK, GroupShape, ItemGroup, groups_of
from revoir.consistency.pages.document import LoadedPage
from revoir.model import limits
from revoir.model.errors import BadInputError

Warn = Callable[[str], None]

# Site builders and editors also sign their pages, but people still keep those pages' lists by hand.
_GENERATED = re.compile(
    rb"sphinx_?doc|_static/doctools|docutils|doxygen|javadoc|docbook|rustdoc|\bpdoc|\bjsdoc|typedoc|makeinfo|texi2|pod2html"
    rb"|asciidoc|latex2html|do not edit|(?:automatically |auto-?)generated|(?:file|page) (?:is|was) generated"
)
_SIGNED_BYTES = 3000  # At each end of a page.
_GENERATED_PROSE = 2 * limits.MIB  # Past so much of such pages, only their lists and tables are read.
_CODE = re.compile(r"[a-z]_[a-z]|[a-z]\((?!s\))|[{}]|::|[=-]>|\w ?= ?[\w'\"(\[]|^[$#>]+ |^\s*<\w", re.IGNORECASE)
_SPARE_NAME = re.compile(r"(?<![a-z])(?:old|bak|backup|copy|draft|print|test|tmp|orig)(?![a-z])|\d", re.IGNORECASE)
_STEP = re.compile(r"[^/]+")
_STEM = re.compile(r"(?P<prefix>~|[^\W\d_]+[-_]|)(?P<stem>.+?)(?P<suffix>\.(?:[sx]?html?|php|aspx?|jsp|xml)|)")
_COPY_SHARE = 0.7
_COPY_LINES = 5
_SAMPLE = 20

_GENERATED_FACTOR = 0.2  # For each of the two pages.
_CODE_FACTOR = 0.1
_COPY_FACTOR = 0.05

_COMMON_SHARE = 0.3
_COMMON_IN_FOLDER = 0.6
_COMMON_PAGES = 10  # Or a small site would lose everything.
_MENU_WEIGHT = 0.005
_COPIES = 4  # Of one group. More would only give pairs in the square of their number.


@dataclass(frozen=True)
class SitePage:
    document: LoadedPage
    groups: list[ItemGroup]
    lines: frozenset[int]  # The hashes of its longer blocks.


class Site:
    def __init__(self, documents: Iterable[LoadedPage], warn: Warn) -> None:
        self.documents: dict[str, LoadedPage] = {}
        by_text: dict[int, SitePage] = {}
        self._generated: set[str] = set()
        generated = 0
        for document in documents:
            self.documents[document.name] = document = replace(document)  # The copy has no tree to keep in memory.
            if is_generated := _is_generated(document.data):
                self._generated.add(document.name)
                generated += len(document.data)
            try:
                groups, text = groups_of(document, has_prose=not is_generated or generated <= _GENERATED_PROSE)
            except BadInputError as error:
                warn(str(error))
                continue
            twin = by_text.get(hash(text))
            if twin is None or _as_original(document.name) < _as_original(twin.document.name):
                lines = frozenset(hash(line) for line in text.split("\n") if len(line) >= SHORTEST_BLOCK)
                by_text[hash(text)] = SitePage(document, groups, lines)
        # Of pages with the same text, only one.
        self.pages = {page.document.name: page for page in sorted(by_text.values(), key=lambda one: one.document.name)}
        self.patterns = {name: list(patterns_of(name)) for name in self.documents}
        self._named: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self.documents):
            for pattern in self.patterns[name]:
                self._named[pattern].append(name)
        self._copies: set[str] = set()
        self._code_share = cache(_code_share)

    def load(self, page: str) -> LoadedPage:
        return self.documents[page]

    def expand(self, pattern: str) -> list[str]:
        return self._named[pattern]

    def is_generated(self, page: str) -> bool:
        return page in self._generated

    def is_copy(self, page: str) -> bool:
        return page in self._copies

    def note_copies(self, related: Iterable[tuple[str, str]]) -> None:
        """Of two such pages that are nearly the same, one is taken for a spare copy of the other."""
        for names in related:
            one, other = (self.pages[name].lines for name in names)
            least = max(_COPY_LINES, _COPY_SHARE * max(len(one), len(other)))
            if min(len(one), len(other)) >= least and len(one & other) >= least:
                self._copies.add(max(names, key=self._as_original))

    def worth(self, dependent: ItemGroup, referenced: ItemGroup) -> float:
        """1 for lists that people keep by hand. What a program writes does not drift, and a copy needs no rule."""
        generated = self.is_generated(dependent.page) + self.is_generated(referenced.page)
        is_copy = self.is_copy(dependent.page) or self.is_copy(referenced.page)
        return float(_GENERATED_FACTOR**generated * _CODE_FACTOR ** self._code_share(dependent) * _COPY_FACTOR**is_copy)

    def _as_original(self, name: str) -> tuple[int, int, int, str]:
        spare, length, _ = _as_original(name)
        return spare, -len(self.pages[name].lines), length, name


def _as_original(name: str) -> tuple[int, int, str]:
    """Sorts `papers.html` before `old/papers.html` and `papers2.html`."""
    return len(_SPARE_NAME.findall(name)), len(name), name


def _is_generated(data: bytes) -> bool:
    return bool(_GENERATED.search((data[:_SIGNED_BYTES] + data[-_SIGNED_BYTES:]).lower()))


def _code_share(group: ItemGroup) -> float:
    sample = group.texts[:: 1 + len(group.texts) // _SAMPLE]
    return sum(_CODE.search(re.sub(r"\S+(?:://|@)\S+", "", text)) is not None for text in sample) / len(sample)


def patterns_of(name: str) -> Iterator[str]:
    """Those that name it by leaving open its file's name, the end of that name, or one of its folders."""
    address = re.match(r"https?://[^/]*", name, re.IGNORECASE)
    if re.search(r"\*" if address else r"[*?[]", name):
        return
    path, _, query = name.partition("?")
    if query:
        yield re.sub(r"=[^=&]*$", "=*", name) if re.search(r"=[^=&]*$", query) else f"{path}?*"
        return
    steps = list(_STEP.finditer(name, address.end() if address else len(os.path.splitdrive(name)[0])))
    for step in steps[-3:]:
        if step[0].startswith(".") or not (parts := _STEM.fullmatch(step[0])):
            continue
        suffix = parts["suffix"] if step.end() == len(name) else ""
        for prefix in dict.fromkeys(("", parts["prefix"])):
            for ending in dict.fromkeys((suffix, re.sub(r"\.html?$", ".htm*", suffix))):
                yield f"{name[: step.start()]}{prefix}*{ending}{name[step.end() :]}"


class Furniture:
    def __init__(self, pages: Sequence[Sequence[ItemGroup]]) -> None:
        self._pages = pages
        self._spread: Counter[str] = Counter()
        self._common: set[str] = set()
        folders = defaultdict(list)
        for groups in filter(None, pages):
            folders[groups[0].page.rpartition("/")[0]].append(groups)
        for alike in folders.values():  # A part of a site may have menus of its own.
            spread = Counter(text for groups in alike for text in {text for one in groups for text in one.texts})
            self._spread.update(spread)
            self._common.update(_common(spread, _COMMON_IN_FOLDER * len(alike)))
        self._common.update(_common(self._spread, _COMMON_SHARE * len(pages)))
        self._common.update(text for text in self._spread if self._is_on_most(text) and _width(text) < SHORTEST_BLOCK)

    def content(self) -> Iterator[ItemGroup]:
        """The groups that are not furniture, each without its repeats and common texts."""
        copies: Counter[tuple[bool, tuple[str, ...]]] = Counter()
        for group in (group for groups in self._pages for group in groups):
            distinct = dict.fromkeys(filter(None, group.texts))
            texts = tuple(text for text in distinct if text not in self._common)
            if 2 * len(texts) <= len(distinct) or (len(texts) == 1 and self._is_on_most(texts[0])):
                continue
            copies[key := (group.shape is GroupShape.BLOCK, texts)] += 1
            if copies[key] <= _COPIES:
                yield replace(group, texts=texts)

    def weight(self, text: str) -> float:
        """How much it says that two pages share this text: less if it is short, or on many others."""
        length, spread = min(1, _width(text) / SHORTEST_BLOCK), self._spread[text]
        if text in self._common or (length < 1 and spread == len(self._pages) > 2):
            return _MENU_WEIGHT
        return float((0.2 if self._is_on_most(text) else 3 / max(3, spread)) * length**0.5)

    def _is_on_most(self, text: str) -> bool:
        """Only what is on four pages or more: three may well be a list and its two translations."""
        return self._spread[text] > 3 and 2 * self._spread[text] > len(self._pages)


def _common(spread: Counter[str], most: float) -> Iterator[str]:
    return (text for text, pages in spread.items() if pages >= _COMMON_PAGES and pages > most)


def _width(text: str) -> int:
    """In bytes, since a Japanese character says about as much as three letters."""
    return len(text.encode(errors="replace"))
