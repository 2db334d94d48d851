"""Tells a site's content from the menus and footers that are repeated around it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from revoir.consistency.discovery.groups import SHORTEST_BLOCK, GroupShape, ItemGroup

_COMMON_SHARE = 0.3
_COMMON_IN_FOLDER = 0.6
_COMMON_PAGES = 10  # Or a small site would lose everything.
_MENU_WEIGHT = 0.005
_COPIES = 4  # Of one group. More would only give pairs in the square of their number.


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
