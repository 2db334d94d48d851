"""Finds each dependent item on the referenced side, with no tolerance.

The surest evidence goes first: the same text; the same words; those words inside a longer item; another style. Each
match takes the referenced tokens that it rests on, so they cannot excuse a second, different item.
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

import regex
from rapidfuzz import fuzz

from revoir.consistency.likeness import is_variant
from revoir.consistency.phrases import PART, YEAR, read
from revoir.consistency.reference import LONGEST_ENTRY, Entry, Reference, blocks_of, is_list
from revoir.consistency.tokens import MINUS, UNSPACED, normal_form, token_texts
from revoir.consistency.wrappers import Item

_UNSPACED = regex.compile(f"[{UNSPACED}]")
_SAME_SCRIPT = regex.compile(r"\p{Han}{2}|[\p{Katakana}ー]{2}|\p{Hiragana}{2}|\p{Thai}{2}")
_JOINED_BEFORE = regex.compile(rf"(?<![{UNSPACED}])\w[-_.@'’/]$|_$")
_JOINED_AFTER = regex.compile(rf"[-_.@/](?![{UNSPACED}])\w|_")
_WORD_BEFORE = regex.compile(r"(?<!\b(?:and|by|with) ?)(?<=\p{L} ?)$")
_WORD_AFTER = regex.compile(r" ?(?!(?:and|by|with)\b)(?:\p{L}|\d{1,3}\b)")
_MINUS = regex.compile(MINUS)
_DECIMAL_COMMA = regex.compile(r"\d,\d")
_HONORIFIC = regex.compile(r"\b(?:prof|professor|dr|mr|mrs|ms|sir|herr|frau|phd|jr|sr|the)\b")
_CONTEXT = 24
_PARAGRAPH = 300
_SHORT_WORDS = 2
_SHORT_CHARACTERS = 30


class State(enum.StrEnum):
    PRESENT = "present"
    VARIANT = "variant"
    MISSING = "missing"
    ACCEPTED = "accepted"  # Missing, and one of the rule's exceptions.


@dataclass(frozen=True, slots=True)
class Match:
    item: Item
    state: State
    other: Item | None = None
    spelling: str | None = None  # Of a variant, on the referenced side.
    lacking: tuple[str, ...] = ()  # Of a missing item that is a whole list: the blocks that were not found.


def match_items(dependent: Sequence[Item], referenced: Sequence[Item] | Reference) -> list[Match]:
    """One match for each dependent item, in order. Pass a Reference to use its index for many pages."""
    search = _Search(referenced if isinstance(referenced, Reference) else Reference(referenced))
    lists = {item.key for item in dependent if is_list(item)}
    search.find({item.key: "\n".join(blocks_of(item)) for item in dependent if item.key not in lists})
    if len(dependent) == 1 and dependent[0].key not in search.found:
        lists.add(dependent[0].key)
    search.find({block: block for item in dependent if item.key in lists for block in blocks_of(item)})
    return [_joined(item, blocks_of(item) if item.key in lists else [item.key], search.found) for item in dependent]


def _joined(item: Item, keys: Sequence[str], found: dict[str, tuple[Item, str]]) -> Match:
    if lacking := tuple(key for key in keys if key not in found):
        return Match(item, State.MISSING, lacking=lacking if len(keys) > 1 else ())
    other = found[keys[0]][0]
    if all(found[key][1] == key for key in keys):
        return Match(item, State.PRESENT, other)
    return Match(item, State.VARIANT, other, " ".join(found[key][1].replace("\n", " ") for key in keys))


class _Search:
    def __init__(self, reference: Reference) -> None:
        self.found: dict[str, tuple[Item, str]] = {}  # For a key: the referenced item, and the spelling there.
        self._reference = reference
        self._taken: set[int] = set()
        self._spelled_alike = False  # Most items are on both sides as they are, so a longer name is another one.

    def find(self, texts: dict[str, str]) -> None:
        for key in self._open(texts):
            if entries := self._reference.by_text.get(key):
                self._take(key, entries[0].item, key, entries[0].span)
        for key in self._open(texts):
            entries = self._reference.by_form.get(normal_form(key), [])
            if entry := next((entry for entry in entries if self._is_free(entry.span)), None):
                self._take(key, entry.item, entry.text, entry.span)
        self._spelled_alike = len(texts) - len(self._open(texts)) >= max(2, len(texts) / 2)
        for key in sorted(self._open(texts), key=len, reverse=True):
            self._find_inside(key)
        self._find_restyled({key: texts[key] for key in self._open(texts)})
        self._find_repeated(texts)

    def _open(self, texts: dict[str, str]) -> list[str]:
        return [key for key in texts if key not in self.found]

    def _is_free(self, span: range) -> bool:
        return self._taken.isdisjoint(span)

    def _take(self, key: str, item: Item, spelling: str, span: range) -> None:
        self.found[key] = (item, spelling)
        self._taken.update(span)

    def _find_inside(self, key: str) -> None:
        words = token_texts(key)
        best: tuple[str, range] | None = None
        for span in filter(self._is_free, self._reference.occurrences(words) if words else ()):
            spelling = self._spelling_at(key, span)
            if spelling is not None and (best is None or spelling == key):
                best = (spelling, span)
            if spelling == key:
                break
        if best is not None:
            self._take(key, self._reference.block_at[best[1].start].item, *best)

    def _spelling_at(self, key: str, span: range) -> str | None:
        """None if the words there are only a piece of another name or title."""
        first, last = self._reference.block_at[span.start], self._reference.block_at[span[-1]]
        start, end = self._reference.tokens[span.start].start, self._reference.tokens[span[-1]].end
        before, after = first.text[max(0, start - _CONTEXT) : start], last.text[end : end + _CONTEXT]
        if _is_joined(before, key, after) or _part_follows(key, after):
            return None
        if first is not last:
            blocks = dict.fromkeys(self._reference.block_at[span.start : span.stop])
            text = " ".join(block.text for block in blocks)
            return key if key in text else text
        if len(first.text) < _PARAGRAPH and _runs_on(before, key, after):
            words = len(span) - len(_UNSPACED.findall(key)) * 0.6
            if words > _SHORT_WORDS:
                return None
            if len(first.span) <= 2 * len(span) + 1:
                return None if self._spelled_alike and _is_longer_name(first.text, key) else first.text
        margin = len(key) - len(first.text[start:end])
        verbatim = key in first.text[max(0, start - max(margin, 0)) : end + max(margin, 0)]
        return key if verbatim else first.text[start:end]

    def _find_restyled(self, texts: dict[str, str]) -> None:
        pairs: list[tuple[float, str, Entry]] = []
        for key, text in texts.items():
            if len(text) > LONGEST_ENTRY or not (" " in key or _UNSPACED.search(key)):
                continue  # An identifier has no other style.
            reading = read(text)
            for entry in self._reference.candidates(token_texts(key)):
                if self._is_free(entry.span) and is_variant(reading, entry.reading) and _has_lines(text, entry):
                    likeness = fuzz.token_sort_ratio(" ".join(reading.words), " ".join(entry.reading.words))
                    pairs.append((likeness, key, entry))
        for _, key, entry in sorted(pairs, key=lambda pair: -pair[0]):
            if key not in self.found and self._is_free(entry.span):
                self._take(key, entry.item, entry.text, entry.span)

    def _find_repeated(self, texts: dict[str, str]) -> None:
        """A long item listed twice, with other punctuation, is one item. `-v` and `-V` are two."""
        if repeats := [key for key in self._open(texts) if len(key) > _SHORT_CHARACTERS]:
            known = {normal_form(key): found for key, found in self.found.items()}
            self.found.update({key: known[normal_form(key)] for key in repeats if normal_form(key) in known})


def _is_longer_name(text: str, key: str) -> bool:
    """In scripts without spaces, what follows a name is most often a form of address."""
    return not _UNSPACED.search(key) and token_texts(key) != token_texts(_HONORIFIC.sub("", text.casefold()))


def _is_joined(before: str, key: str, after: str) -> bool:
    if _MINUS.match(before + key, pos=max(len(before) - 1, 0)) and before:
        return True
    edges = (before[-2:] + key[0], key[-1] + after[:2])
    if not YEAR.search(key) and any(map(_DECIMAL_COMMA.fullmatch, edges)):
        return True
    if len(key) < 4 and (_SAME_SCRIPT.match(before[-1:] + key[0]) or _SAME_SCRIPT.match(key[-1] + after[:1])):
        return True
    return bool(
        (key[0].isalnum() and _JOINED_BEFORE.search(before)) or (key[-1].isalnum() and _JOINED_AFTER.match(after))
    )


def _part_follows(key: str, after: str) -> bool:
    text = key[-2:] + after
    found = PART.search(text, pos=len(key[-2:]))
    return found is not None and not token_texts(text[len(key[-2:]) : found.start()])


def _runs_on(before: str, key: str, after: str) -> bool:
    return bool(_WORD_BEFORE.search(before) or (key[-1].isalnum() and _WORD_AFTER.match(after)))


def _has_lines(text: str, entry: Entry) -> bool:
    """A citation may leave out a line, such as its authors. A short list or an address may not."""
    if "\n" not in text or YEAR.search(text):
        return True
    return all(not entry.reading.words.isdisjoint(words) for line in text.split("\n") if (words := read(line).words))
