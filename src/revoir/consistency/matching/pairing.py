"""Pairs the items of one dependent page with the referenced entries, by best fit over the whole list.

The surest evidence goes first: the same text, the user's word, another style, and last the same thing with a
difference. Each match takes the stretches that it rests on, so they cannot excuse a second, different item.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from revoir.consistency.matching.entries import entries_of
from revoir.consistency.matching.matches import Difference, Match, State, marked, of_whole_list
from revoir.consistency.matching.reading import Reading, read
from revoir.consistency.matching.reference import Entry, Reference
from revoir.consistency.matching.verdict import Verdict, compare, may_be_related
from revoir.consistency.wrappers import Item

_SHORTEST_REPEAT = 30  # Characters. `M. Quill` twice may be two people, but a long title twice is one paper.
_LONGEST_CHAIN = 50  # Items that may be moved to make room for one.


@dataclass(frozen=True, slots=True, eq=False)
class _Option:
    text: str
    entry: Entry
    verdict: Verdict
    spans: list[tuple[int, int]]  # What it would take of the referenced text.

    def overlaps(self, other: "_Option") -> bool:
        return not {start for start, _ in self.spans}.isdisjoint(start for start, _ in other.spans)


def match_items(
    dependent: Sequence[Item], referenced: Sequence[Item] | Reference, same: Iterable[tuple[str, str]] = ()
) -> list[Match]:
    """One match for each dependent item, in order. Pass a Reference to use its index for many pages.

    `same` has the pairs of texts, dependent and referenced, that the user says are one thing.
    """
    reference = referenced if isinstance(referenced, Reference) else Reference(referenced)
    entries = [
        [item.key] if item.key in reference.by_text else entries_of(item, is_alone=len(dependent) == 1)
        for item in dependent
    ]
    found = _Pairing(reference).find(list(dict.fromkeys(text for texts in entries for text in texts)), same)
    return [
        replace(found[texts[0]], item=item) if len(texts) == 1 else of_whole_list(item, map(found.__getitem__, texts))
        for item, texts in zip(dependent, entries, strict=True)
    ]


def _one_line(text: str) -> str:
    return text.replace("\n", " ")


def _as_item(text: str) -> Item:
    return Item(_one_line(text), text.split("\n"), _one_line(text))


class _Pairing:
    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self._found: dict[str, Match] = {}
        self._taken = bytearray(reference.length)
        self._options: dict[str, list[_Option]] = {}
        self._placed: dict[int, list[_Option]] = defaultdict(list)  # By their entry's start.

    def find(self, texts: list[str], same: Iterable[tuple[str, str]]) -> dict[str, Match]:
        for text in texts:
            self._take_verbatim(text, _one_line(text), State.PRESENT)
        by_line = {_one_line(text): text for text in texts}
        for ours, theirs in same:
            if ours in by_line and by_line[ours] not in self._found:
                self._take_verbatim(by_line[ours], theirs, State.VARIANT)
        self._options = {text: self._options_for(text) for text in texts if text not in self._found}
        self._find_variants()
        self._find_repeats()
        self._find_differing()
        return {text: self._found.get(text) or Match(_as_item(text), State.MISSING) for text in texts}

    def _take_verbatim(self, text: str, spelling: str, state: State) -> None:
        entries = self._reference.by_text.get(spelling, [])
        if state is State.VARIANT and not entries:  # Several lines of a big element
            entries = [one for one in self._reference.candidates(read(text)) if _one_line(one.text) == spelling]
        if entry := next((entry for entry in entries if self._is_free([(entry.start, entry.end)])), None):
            is_declared = state is State.VARIANT
            self._found[text] = Match(_as_item(text), state, entry.item, spelling, is_declared=is_declared)
            self._take([(entry.start, entry.end)])

    def _is_free(self, spans: list[tuple[int, int]]) -> bool:
        return all(self._taken.find(1, start, end) < 0 for start, end in spans)

    def _take(self, spans: list[tuple[int, int]]) -> None:
        for start, end in spans:
            self._taken[start:end] = b"\1" * (end - start)

    def _options_for(self, text: str) -> list[_Option]:
        """The best first."""
        reading, options = read(text), []
        for entry in self._reference.candidates(reading):
            if may_be_related(reading, entry.reading) and (verdict := compare(reading, entry.reading)).is_same_thing:
                spans = [entry.reading.span(term) for term in verdict.used]
                options.append(_Option(text, entry, verdict, [(entry.start + a, entry.start + b) for a, b in spans]))
        return sorted(options, key=_fit, reverse=True)

    def _find_variants(self) -> None:
        agreeing = {text: self._agreeing(text) for text in self._options}
        for text in sorted(
            filter(agreeing.__getitem__, agreeing), key=lambda text: _fit(agreeing[text][0]), reverse=True
        ):
            self._place(text, agreeing, set())
        for option in (option for options in self._placed.values() for option in options):
            self._found[option.text] = _agreement(option)
            self._take(option.spans)

    def _agreeing(self, text: str) -> list[_Option]:
        """An entry that leaves the price out does not excuse an item whose price another entry gives differently."""
        options = [option for option in self._options[text] if self._is_free(option.spans)]
        return [
            option
            for option in options
            if option.verdict.agrees
            and not any(_contradicts_what_is_left_out(other.verdict, option.verdict) for other in options)
        ]

    def _place(self, text: str, agreeing: dict[str, list[_Option]], moved: set[str]) -> bool:
        """Gives it a free option, or else one whose holder can move to another."""
        moved.add(text)
        holders = {option: self._holders(option) for option in agreeing[text]}
        for option in sorted(holders, key=lambda option: bool(holders[option])):
            placed = self._placed[option.entry.start]
            if not holders[option]:
                placed.append(option)
                return True
            holder, *more = holders[option]
            if not more and holder.text not in moved and len(moved) < _LONGEST_CHAIN:
                placed[placed.index(holder)] = option
                if self._place(holder.text, agreeing, moved):
                    return True
                placed[placed.index(option)] = holder
        return False

    def _holders(self, option: _Option) -> list[_Option]:
        return [other for other in self._placed[option.entry.start] if other.overlaps(option)]

    def _find_repeats(self) -> None:
        """A long item that is listed twice, with nothing but the style changed, is one item."""
        if not (open_texts := [text for text in self._open() if len(text) > _SHORTEST_REPEAT]):
            return
        users: dict[str | None, list[str]] = defaultdict(list)
        for text, match in self._found.items():
            users[match.other.key if match.other else None].append(text)
        for text in open_texts:
            for option in (option for option in self._options[text] if option.verdict.agrees):
                if any(_say_the_same(read(text), read(user)) for user in users[option.entry.item.key][:_LONGEST_CHAIN]):
                    self._found.setdefault(text, _agreement(option))

    def _find_differing(self) -> None:
        options = [option for text in self._open() for option in self._differing(text)]
        for option in sorted(options, key=_fit, reverse=True):
            if option.text not in self._found and self._is_free(option.spans):
                ours, theirs = read(option.text), option.entry.reading
                difference = Difference(
                    marked(ours.text, map(ours.span, option.verdict.our_conflicts)),
                    marked(theirs.text, map(theirs.span, option.verdict.their_conflicts)),
                )
                spelling = _one_line(option.entry.text)
                self._found[option.text] = Match(
                    _as_item(option.text), State.DIFFERS, option.entry.item, spelling, difference
                )
                self._take(option.spans)

    def _differing(self, text: str) -> list[_Option]:
        """Where many entries have its name, as a series of seminars does, only a near one is plainly the same."""
        options = self._options[text]
        return [o for o in options if not o.verdict.agrees and (len(options) <= 2 or len(o.verdict.our_conflicts) <= 2)]

    def _open(self) -> list[str]:
        return [text for text in self._options if text not in self._found]


def _fit(option: _Option) -> tuple[float, float]:
    return option.verdict.fit


def _agreement(option: _Option) -> Match:
    item, spelling = _as_item(option.text), _one_line(option.entry.text)
    return Match(
        item,
        State.PRESENT if item.text in spelling and option.verdict.is_complete else State.VARIANT,
        option.entry.item,
        spelling,
    )


def _contradicts_what_is_left_out(other: Verdict, agreeing: Verdict) -> bool:
    return not other.agrees and not agreeing.is_complete and other.fit[0] > agreeing.fit[0]


def _say_the_same(one: Reading, other: Reading) -> bool:
    return all((verdict := compare(*pair)).agrees and verdict.is_complete for pair in ((one, other), (other, one)))
