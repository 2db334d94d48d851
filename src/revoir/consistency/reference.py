"""The referenced side of a rule, indexed so that looking for an item does not mean reading all the others."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from revoir.consistency.phrases import YEAR, Reading, read
from revoir.consistency.tokens import Token, normal_form, tokens
from revoir.consistency.wrappers import Item

LONGEST_ENTRY = 3000  # Characters. Longer texts are only found word for word.
_MOST_LINES = 8
_SHORTEST_CITATION = 40
_RUN_ON = 300
_CANDIDATES = 8
_POSTINGS = 400
_SENTENCE = regex.compile(r".+?(?:(?<=[\w)\"”]{2})[.;] |[。；]|$)")


@dataclass(frozen=True, eq=False)
class Entry:
    """A referenced item, or a part of a big one, that may stand for one dependent item."""

    item: Item
    text: str
    span: range  # Its tokens.

    @functools.cached_property
    def reading(self) -> Reading:
        return read(self.text)


def blocks_of(item: Item) -> Sequence[str]:
    """What is compared: the key, if the wrapper names one."""
    return item.blocks if item.key == item.text and item.blocks else [item.key]


def is_list(item: Item) -> bool:
    """Whether the wrapper took a whole list for one item."""
    blocks = blocks_of(item)
    return len(blocks) > _MOST_LINES or sum(map(_is_citation, blocks)) > 1


def _is_citation(text: str) -> bool:
    return len(text) > _SHORTEST_CITATION and YEAR.search(text) is not None and read(text).title is not None


class Reference:
    def __init__(self, items: Sequence[Item]) -> None:
        self.tokens: list[Token] = []
        self.block_at: list[Entry] = []
        self.by_text: dict[str, list[Entry]] = defaultdict(list)
        self._entries: list[Entry] = []
        for item in items:
            self._add(item, alone=len(items) == 1)
        self._words = [token.text for token in self.tokens]

    def _add(self, item: Item, alone: bool) -> None:
        first = len(self.tokens)
        blocks = [self._add_block(item, text) for text in blocks_of(item)]
        whole = Entry(item, "\n".join(blocks_of(item)), range(first, len(self.tokens)))
        self.by_text[item.key].insert(0, whole)
        if len(blocks) > 1:
            for block in blocks:
                self.by_text[block.text].append(block)
        if len(blocks) > 1 and not is_list(item):
            self._entries.append(whole)
        if len(blocks) == 1 or alone or is_list(item):
            self._entries += [entry for block in blocks for entry in self._split(block)]

    def _add_block(self, item: Item, text: str) -> Entry:
        found = tokens(text)
        block = Entry(item, text, range(len(self.tokens), len(self.tokens) + len(found)))
        self.tokens += found
        self.block_at += [block] * len(found)
        return block

    def _split(self, block: Entry) -> Iterator[Entry]:
        """Citations that run on in one paragraph are cut where one has had its title and its year."""
        yield block
        if len(block.text) < _RUN_ON and len(YEAR.findall(block.text)) < 3:
            return
        text, at = "", block.span.start
        for sentence in _SENTENCE.findall(block.text):
            text += sentence
            if len(text) > _RUN_ON or _is_citation(text):
                yield Entry(block.item, text.strip(), range(at, at := at + len(tokens(text))))
                text = ""
        if text:
            yield Entry(block.item, text, range(at, block.span.stop))

    @functools.cached_property
    def by_form(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = defaultdict(list)
        for text, entries in self.by_text.items():
            found[normal_form(text)] += entries
        return found

    @functools.cached_property
    def _places(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for place, word in enumerate(self._words):
            found[word].append(place)
        return found

    def occurrences(self, words: list[str]) -> Iterator[range]:
        """Where these tokens follow each other within one item."""
        offset = min(range(len(words)), key=lambda index: len(self._places.get(words[index], ())))
        for place in self._places.get(words[offset], ()):
            span = range(place - offset, place - offset + len(words))
            found = span.start >= 0 and self._words[span.start : span.stop] == words
            if found and self.block_at[span.start].item is self.block_at[span[-1]].item:
                yield span

    @functools.cached_property
    def _postings(self) -> dict[str, list[Entry]]:
        found = defaultdict(list)
        for entry in self._entries:
            if len(entry.text) <= LONGEST_ENTRY:
                for term in _terms(self._words[entry.span.start : entry.span.stop]):
                    found[term].append(entry)
        return found

    def candidates(self, words: list[str]) -> list[Entry]:
        """The few entries that share the most of the rarest words and pairs of words."""
        votes: Counter[Entry] = Counter()
        budget = _POSTINGS
        for entries in sorted((self._postings.get(term, []) for term in _terms(words)), key=len):
            if votes and len(entries) > budget:
                break
            votes.update(entries[:_POSTINGS])
            budget -= len(entries)
        return [entry for entry, _ in votes.most_common(_CANDIDATES)]


def _terms(words: list[str]) -> list[str]:
    return list(dict.fromkeys(words + [f"{one} {other}" for one, other in itertools.pairwise(words)]))
