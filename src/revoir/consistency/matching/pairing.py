"""Pairs the items of one dependent page with the referenced entries, by best fit over the whole list.

The surest evidence goes first: the same text, the user's word, another style, and last the same thing with a
difference. Each match takes the stretches that it rests on, so they cannot excuse a second, different item.
"""

import enum
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from revoir.consistency.matching.entries import LONGEST_ENTRY, ItemRow, entries_of
from revoir.consistency.matching.reading import Reading, read
from revoir.consistency.matching.reference import ListEntry, Reference
from revoir.consistency.matching.verdict import Verdict, compare, may_be_related
from revoir.consistency.wrappers import PageItem
from revoir.model import limits
from revoir.model.errors import LimitError

_IN_A_CODE = re.compile("[A-Za-z][A-Za-z0-9]")
Marked = tuple[tuple[str, bool], ...]  # A text in pieces, each with whether it is marked.

_SHORTEST_REPEAT = 30  # Characters. `M. Quill` twice may be two people, but a long title twice is one paper.
_LONGEST_CHAIN = 50  # Items that may be moved to make room for one.
_SMALL_SECTION = 8  # Entries. All of them are compared with a row under the same heading.
_FEW = 2


class State(enum.StrEnum):
    PRESENT = "present"
    VARIANT = "variant"
    DIFFERS = "differs"
    MISSING = "missing"
    ACCEPTED = "accepted"  # Missing or differing, and one of the rule's exceptions.


@dataclass(frozen=True, slots=True)
class MarkedTexts:
    dependent: Marked
    referenced: Marked

    def lines(self) -> tuple[str, str]:
        """Both texts, with the marked pieces in double brackets."""
        return _bracketed(self.dependent), _bracketed(self.referenced)


@dataclass(frozen=True, slots=True)
class ItemMatch:
    item: PageItem
    state: State
    other: PageItem | None = None
    spelling: str | None = None  # The referenced side's text, for a variant or an item that differs.
    difference: MarkedTexts | None = None
    is_declared: bool = False  # A variant because the user says so.
    parts: tuple["ItemMatch", ...] = ()  # Of an item that is a whole list: its entries.

    @property
    def is_fault(self) -> bool:
        return self.state in (State.MISSING, State.DIFFERS)

    @property
    def faults(self) -> list["ItemMatch"]:
        return [match for match in self.parts or [self] if match.is_fault] if self.is_fault else []


def of_whole_list(item: PageItem, parts: Iterable[ItemMatch]) -> ItemMatch:
    """It has the worst state of its entries."""
    parts = tuple(parts)
    worst_first = (State.MISSING, State.DIFFERS, State.ACCEPTED, State.VARIANT, State.PRESENT)
    state = min((part.state for part in parts), key=worst_first.index)
    other = next((part.other for part in parts if part.other), None)
    spelling = " ".join(part.spelling or part.item.text for part in parts) if state is State.VARIANT else None
    return ItemMatch(item, state, other, spelling, parts=parts)


def _marked(text: str, spans: Iterable[tuple[int, int]]) -> Marked:
    """Spans with only a space between them become one mark."""
    text = text.replace("\n", " ")
    edges = [0]
    for start, end in sorted(spans):
        while start and _IN_A_CODE.fullmatch(text, start - 1, start + 1):  # Of A4, and not only its 4
            start -= 1
        if len(edges) > 1 and not text[edges[-1] : start].strip():
            edges[-1] = max(edges[-1], end)
        else:
            edges += [start, end]
    pieces = zip(edges, [*edges[1:], len(text)], strict=True)
    return tuple((text[start:end], index % 2 == 1) for index, (start, end) in enumerate(pieces) if start < end)


def _bracketed(text: Marked) -> str:
    return "".join(f"[[{piece}]]" if is_marked else piece for piece, is_marked in text)


@dataclass(frozen=True, slots=True, eq=False)
class _Option:
    row: ItemRow
    entry: ListEntry
    verdict: Verdict
    spans: list[tuple[int, int]]  # What it would take of the referenced text.
    is_misplaced: bool  # It stands under another heading.

    @property
    def agrees(self) -> bool:
        return self.verdict.agrees and not self.is_misplaced

    def overlaps(self, other: "_Option") -> bool:
        return not {start for start, _ in self.spans}.isdisjoint(start for start, _ in other.spans)


def match_items(
    dependent: Sequence[PageItem], referenced: Sequence[PageItem] | Reference, same: Iterable[tuple[str, str]] = ()
) -> list[ItemMatch]:
    """One match for each dependent item, in order. Pass a Reference to use its index for many pages.

    `same` has the pairs of texts, dependent and referenced, that the user says are one thing.
    Raises LimitError if too much text would have to be compared across styles.
    """
    reference = referenced if isinstance(referenced, Reference) else Reference(referenced)
    cut = [
        [ItemRow(item.key)] if item.key in reference.by_text else entries_of(item, is_alone=len(dependent) == 1)
        for item in dependent
    ]
    # A heading that the other side lacks says nothing, so rows that differ only in it are one.
    cut = [[row if reference.section_for(row) else ItemRow(row.text) for row in rows] for rows in cut]
    found = _Pairing(reference).find(list(dict.fromkeys(row for rows in cut for row in rows)), same)
    return [
        replace(found[rows[0]], item=item) if len(rows) == 1 else of_whole_list(item, map(found.__getitem__, rows))
        for item, rows in zip(dependent, cut, strict=True)
    ]


class _Pairing:
    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._found: dict[ItemRow, ItemMatch] = {}
        self._taken = bytearray(reference.length)
        self._options: dict[ItemRow, list[_Option]] = {}
        self._placed: dict[int, list[_Option]] = defaultdict(list)  # By their entry's start.

    def find(self, rows: list[ItemRow], same: Iterable[tuple[str, str]]) -> dict[ItemRow, ItemMatch]:
        for row in rows:
            entries = self._reference.by_text.get(_one_line(row.text), [])
            self._take_whole(row, (entry for entry in entries if self._is_in_place(row, entry)), State.PRESENT)
        declared = defaultdict(list)
        for ours, theirs in same:
            declared[ours].append(theirs)
        for row in rows:
            for spelling in declared[_one_line(row.text)]:
                entries = self._reference.by_text.get(spelling) or self._reference.candidates(read(row.text))
                self._take_whole(row, (entry for entry in entries if _one_line(entry.text) == spelling), State.VARIANT)
        # A whole list stays uncut only if the other side has it too. It is left here if other items took its text.
        restyled = [row for row in rows if row not in self._found and len(row.text) <= 2 * LONGEST_ENTRY]
        if (length := sum(len(row.text) for row in restyled)) > limits.RESTYLED_CHARACTERS:
            raise LimitError(
                f"{length:,} characters of the items are not on the other side as they stand, over the limit of "
                f"{limits.RESTYLED_CHARACTERS:,} for comparing across styles. Narrow the wrapper."
            )
        self._options = {row: self._options_for(row) for row in restyled}
        self._find_variants()
        self._find_repeats()
        self._find_differing()
        return {row: self._found.get(row) or ItemMatch(_as_item(row), State.MISSING) for row in rows}

    def _is_in_place(self, row: ItemRow, entry: ListEntry) -> bool:
        return not row.headings or self._reference.is_under(entry, row.headings[-1])

    def _take_whole(self, row: ItemRow, entries: Iterable[ListEntry], state: State) -> None:
        entry = next((entry for entry in entries if self._is_free([(entry.start, entry.end)])), None)
        if entry and row not in self._found:
            is_declared = state is State.VARIANT
            self._found[row] = ItemMatch(
                _as_item(row), state, entry.item, _one_line(entry.text), is_declared=is_declared
            )
            self._take([(entry.start, entry.end)])

    def _is_free(self, spans: list[tuple[int, int]]) -> bool:
        return all(self._taken.find(1, start, end) < 0 for start, end in spans)

    def _take(self, spans: list[tuple[int, int]]) -> None:
        for start, end in spans:
            self._taken[start:end] = b"\1" * (end - start)

    def _options_for(self, row: ItemRow) -> list[_Option]:
        """The best first."""
        reading, options = read(row.text), []
        section = self._reference.section_for(row)
        near = [*self._reference.candidates(reading), *(section if len(section) <= _SMALL_SECTION else ())]
        for entry in {(entry.start, entry.end): entry for entry in near}.values():
            if may_be_related(reading, entry.reading):
                verdict = compare(reading, entry.reading)
                is_its_card = section == [entry] and bool(verdict.their_conflicts)
                if verdict.is_same_thing or is_its_card:
                    spans = map(entry.reading.span, verdict.used)
                    taken = [(entry.start + start, entry.start + end) for start, end in spans]
                    options.append(_Option(row, entry, verdict, taken, not self._is_in_place(row, entry)))
        return sorted(options, key=_fit, reverse=True)

    def _find_variants(self) -> None:
        agreeing = {row: options for row in self._options if (options := self._agreeing(row))}
        for row in sorted(agreeing, key=lambda row: _fit(agreeing[row][0]), reverse=True):
            self._place(row, agreeing, set())
        for option in (option for options in self._placed.values() for option in options):
            self._found[option.row] = _agreement(option)
            self._take(option.spans)

    def _agreeing(self, row: ItemRow) -> list[_Option]:
        options = [option for option in self._options[row] if self._is_free(option.spans)]
        return [one for one in options if one.agrees and not any(_contradicts(other, one) for other in options)]

    def _place(self, row: ItemRow, agreeing: dict[ItemRow, list[_Option]], moved: set[ItemRow]) -> bool:
        """Gives it a free option, or else one whose holder can move to another."""
        moved.add(row)
        for option in sorted(agreeing[row], key=lambda option: bool(self._holders(option))):
            placed, holders = self._placed[option.entry.start], self._holders(option)
            if not holders:
                placed.append(option)
                return True
            if len(holders) == 1 and holders[0].row not in moved and len(moved) < _LONGEST_CHAIN:
                placed[placed.index(holders[0])] = option
                if self._place(holders[0].row, agreeing, moved):
                    return True
                placed[placed.index(option)] = holders[0]
        return False

    def _holders(self, option: _Option) -> list[_Option]:
        return [other for other in self._placed[option.entry.start] if other.overlaps(option)]

    def _find_repeats(self) -> None:
        """A long item that is listed twice, with nothing but the style changed, is one item."""
        users: dict[str | None, list[ItemRow]] = defaultdict(list)
        for row, match in self._found.items():
            users[match.spelling].append(row)
        for row in (row for row in self._open() if len(row.text) > _SHORTEST_REPEAT):
            for option in (option for option in self._options[row] if option.agrees):
                others = users[_one_line(option.entry.text)][:_FEW]
                if any(_say_the_same(read(row.text), read(other.text)) for other in others):
                    self._found.setdefault(row, _agreement(option))

    def _find_differing(self) -> None:
        options = [option for row in self._open() for option in self._differing(row)]
        for option in sorted(options, key=_fit, reverse=True):
            if option.row not in self._found and self._is_free(option.spans):
                spelling, difference = _one_line(option.entry.text), _difference(option)
                self._found[option.row] = ItemMatch(
                    _as_item(option.row), State.DIFFERS, option.entry.item, spelling, difference
                )
                self._take(option.spans)

    def _differing(self, row: ItemRow) -> list[_Option]:
        """Where many entries have its name, as a series of seminars does, only a near one is plainly the same."""
        options = self._options[row]
        is_series = len(options) > _FEW
        return [one for one in options if not one.agrees and not (is_series and len(one.verdict.our_conflicts) > _FEW)]

    def _open(self) -> list[ItemRow]:
        return [row for row in self._options if row not in self._found]


def _one_line(text: str) -> str:
    return text.replace("\n", " ")


def _as_item(row: ItemRow) -> PageItem:
    return PageItem(_one_line(row.text), row.text.split("\n"), _one_line(row.text))


def _fit(option: _Option) -> tuple[bool, float, float]:
    return not option.is_misplaced, *option.verdict.fit


def _agreement(option: _Option) -> ItemMatch:
    item, spelling = _as_item(option.row), _one_line(option.entry.text)
    is_verbatim = item.text in spelling and option.verdict.is_complete
    return ItemMatch(item, State.PRESENT if is_verbatim else State.VARIANT, option.entry.item, spelling)


def _difference(option: _Option) -> MarkedTexts:
    sides = (
        (read(option.row.text), option.verdict.our_conflicts),
        (option.entry.reading, option.verdict.their_conflicts),
    )
    ours, theirs = (_marked(reading.text, map(reading.span, terms)) for reading, terms in sides)
    if option.is_misplaced:
        ours = ((option.row.headings[-1], True), (": ", False), *ours)
        theirs = ((option.entry.headings[-1], True), (": ", False), *theirs) if option.entry.headings else theirs
    return MarkedTexts(ours, theirs)


def _contradicts(other: _Option, agreeing: _Option) -> bool:
    """An entry that leaves the price out does not excuse an item whose price another entry gives differently."""
    is_as_near = not other.is_misplaced and other.verdict.fit[0] >= agreeing.verdict.fit[0]
    return is_as_near and not other.agrees and not agreeing.verdict.is_complete


def _say_the_same(one: Reading, other: Reading) -> bool:
    return all((verdict := compare(*pair)).agrees and verdict.is_complete for pair in ((one, other), (other, one)))
