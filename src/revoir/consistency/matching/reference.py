"""The referenced side of a rule, indexed so that looking for an item does not mean reading all the others."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from revoir.consistency.matching.entries import LONGEST_ENTRY, ItemRow, entries_of
from revoir.consistency.matching.reading import Reading, read
from revoir.consistency.tokens import token_texts
from revoir.consistency.wrappers import PageItem
from revoir.model import limits
from revoir.model.errors import LimitError

_CANDIDATES = 8
_POSTINGS = 400
_MOST_WIDENED = 4  # Entries on each side.


@dataclass(frozen=True)
class ListEntry:
    """A referenced item, or a part of a big one, that may stand for one dependent item."""

    item: PageItem
    text: str
    start: int  # In the text of all entries, with a newline after each.
    index: int
    headings: tuple[str, ...]  # With its own first line, if it has more.

    @functools.cached_property
    def reading(self) -> Reading:
        return read(self.text)

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Reference:
    def __init__(self, items: Sequence[PageItem]) -> None:
        self.entries: list[ListEntry] = []
        self.by_text: dict[str, list[ListEntry]] = defaultdict(list)  # With spaces for newlines.
        self.length = 0
        for item in items:
            first = len(self.entries)
            for text, above in entries_of(item, is_alone=len(items) == 1):
                headings = (*above, text.partition("\n")[0]) if "\n" in text else above
                self.entries.append(entry := ListEntry(item, text, self.length, len(self.entries), headings))
                self.by_text[text.replace("\n", " ")].append(entry)
                self.length += len(text) + 1
            if len(self.entries) > first + 1:
                self.by_text[item.key].append(self._joined(first, len(self.entries) - 1))

    def candidates(self, reading: Reading) -> list[ListEntry]:
        """The few entries that share the most of its rarest words, pairs of words and whole fields."""
        votes: Counter[int] = Counter(range(len(self.entries)) if len(self.entries) <= _CANDIDATES // 2 else ())
        budget = _POSTINGS
        for indexes in sorted((self._postings.get(key, []) for key in _keys(reading)), key=len):
            if votes and len(indexes) > budget:
                break
            votes.update(indexes[:_POSTINGS])
            budget -= len(indexes)
        words = {term.key for term in reading.terms}
        best = votes.most_common(_CANDIDATES)
        spans = dict.fromkeys(self._widened(index, words) for index, count in best if count * 3 >= best[0][1])
        return [self._joined(*span) for span in spans]

    def _widened(self, index: int, words: set[str]) -> tuple[int, int]:
        """An item that also names the lines around an entry, as an address does, is compared with them all."""
        entry = self.entries[index]
        first = last = index
        while index - first < _MOST_WIDENED and first > 0 and _is_named(self.entries[first - 1], entry, words):
            first -= 1
        while last - index < _MOST_WIDENED and last + 1 < len(self.entries):
            if not _is_named(self.entries[last + 1], entry, words):
                break
            last += 1
        is_short = self.entries[last].end - self.entries[first].start <= LONGEST_ENTRY
        return (first, last) if is_short else (index, index)

    def _joined(self, first: int, last: int) -> ListEntry:
        entry = self.entries[first]
        if first == last:
            return entry
        return replace(entry, text="\n".join(one.text for one in self.entries[first : last + 1]))

    @functools.cached_property
    def _sections(self) -> dict[frozenset[str], list[ListEntry]]:
        found = defaultdict(list)
        for entry in self.entries:
            for heading in entry.headings:
                found[_words(heading)].append(entry)
        return found

    def is_under(self, entry: ListEntry, heading: str) -> bool:
        return _words(heading) in map(_words, entry.headings)

    def section_for(self, row: ItemRow) -> list[ListEntry]:
        """The entries under the row's nearest heading, if this side has that heading too. It must be among them."""
        if not row.headings or not (section := self._sections.get(_words(row.headings[-1]))):
            return []
        name = row.text.partition("\n")[0]
        own = self._sections.get(_words(name))  # In a plain list, the first line heads nothing.
        is_its_peer = own and _depth(own[0], name) <= _depth(section[0], row.headings[-1])
        return [] if is_its_peer else section

    @functools.cached_property
    def _postings(self) -> dict[str, list[int]]:
        if self.length > limits.REFERENCED_CHARACTERS:
            raise LimitError(
                f"the referenced items have {self.length:,} characters, over the limit of "
                f"{limits.REFERENCED_CHARACTERS:,} for comparing across styles. Narrow the wrapper."
            )
        found = defaultdict(list)
        for entry in self.entries:
            for key in _keys(entry.reading):
                found[key].append(entry.index)
        return found


@functools.lru_cache(maxsize=4096)
def _words(heading: str) -> frozenset[str]:
    return frozenset(token_texts(heading))


def _depth(entry: ListEntry, heading: str) -> int:
    return list(map(_words, entry.headings)).index(_words(heading))


def _is_named(neighbour: ListEntry, entry: ListEntry, words: set[str]) -> bool:
    """Whether the words name both, and not just what the two have in common."""
    if neighbour.item is not entry.item or neighbour.reading.is_citation or entry.reading.is_citation:
        return False
    own = [
        _first_words(one) - {term.key for term in other.reading.terms}
        for one, other in ((neighbour, entry), (entry, neighbour))
    ]
    return all(name and len(name & words) * 2 >= len(name) for name in own)


def _first_words(entry: ListEntry) -> set[str]:
    return {word.key for word in next((field.words for field in entry.reading.fields if field.words), [])}


def _keys(reading: Reading) -> Iterator[str]:
    terms = [term for term in reading.terms if not term.is_filler]
    pairs = (one.key + other.key for one, other in itertools.pairwise(terms))
    others = (key for term in terms if not term.is_word for key in term.also)
    fields = (f"\n{''.join(word.key for word in field.words)}" for field in reading.fields if field.words)
    names = [(one, other) for one, other in itertools.pairwise(terms) if one.is_capitalised and other.is_capitalised]
    initials = (f"{given.key[0]}. {family.key}" for name in names for given, family in (name, name[::-1]))
    return iter(dict.fromkeys(itertools.chain((term.key for term in terms), pairs, others, fields, initials)))
