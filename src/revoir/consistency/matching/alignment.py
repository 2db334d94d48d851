"""Pairs the terms of two items. Each pair is one thing in two styles; what is left over is for `conflicts`."""

import bisect
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from revoir.consistency.matching import abbreviations
from revoir.consistency.matching.reading import Reading
from revoir.consistency.matching.reading.terms import NUMBER, FieldRole, ItemField, Term, size
from revoir.consistency.matching.reading.vocabulary import MEASURES

_MOST_JOINED = 4
_MOST_REPEATS = 12
_LONGEST_ACRONYM = 10
_ORGANISATIONS = ("unit", "venue", "other_venue")
_Run = list[tuple[Term, Term]]


class Alignment:
    def __init__(self, ours: Reading, theirs: Reading) -> None:
        self.partner: dict[Term, Term] = {}  # Both ways.
        self.linked: dict[ItemField, set[ItemField]] = {}  # The fields with which each shares a word.
        self.respelled: set[Term] = set()  # Paired as several words with one, so their order says nothing.
        self.is_code = ours.is_code or theirs.is_code
        self.is_citation = ours.is_citation or theirs.is_citation
        self.subjects = {*ours.subject, *theirs.subject}
        sides = ((ours, theirs), (theirs, ours))
        for one, other in sides:
            self._pair_japanese_abbreviations(one, other)
        self._pair_equals(ours.terms, theirs.terms)
        for step in (self._pair_joined, self._pair_initials, self._pair_acronyms):
            for one, other in sides:
                step(one, other)
        self._pair_abbreviations(ours, theirs)

    def role(self, field: ItemField) -> FieldRole | None:
        """Its own, or else that of its counterpart."""
        roles = (other.role for other in self.linked.get(field, ()) if other.role)
        return field.role or min(roles, key=lambda role: role.value, default=None)

    def _free(self, terms: Iterable[Term]) -> list[Term]:
        return [term for term in terms if term not in self.partner]

    def _pair(self, ours: Sequence[Term], theirs: Sequence[Term]) -> None:
        for one, other in itertools.product(ours, theirs):
            self.partner.setdefault(one, other)
            self.partner.setdefault(other, one)
            if one.is_word and other.is_word and (one.is_content or other.is_content):
                self.linked.setdefault(one.field, set()).add(other.field)
                self.linked.setdefault(other.field, set()).add(one.field)
        if len(ours) + len(theirs) > 2:
            self.respelled.update(ours, theirs)

    def _pair_equals(self, ours: list[Term], theirs: list[Term]) -> None:
        """The longest runs first, so that a word that occurs twice goes with the right one."""
        for run in sorted(_runs(ours, theirs), key=_rank):
            free = [(one, other) for one, other in run if one not in self.partner and other not in self.partner]
            if len(free) > 1 or (free and _may_pair_alone(*free[0])):
                for one, other in free:
                    self._pair([one], [other])

    def _pair_joined(self, reading: Reading, other: Reading) -> None:
        """`database` is `data base`, and a journal's `41.2` is its `41(2)`."""
        free = (term for term in reading.terms if term not in self.partner or term.is_a("ending"))
        wholes = {term.key: term for term in free if term.is_word or self.is_citation}
        beginnings = {key[:length] for key in wholes for length in range(1, len(key))}
        for first in (term for term in other.terms if term.key in beginnings):
            joint, parts = "." if first.kind == NUMBER else "", [first]
            following = (one for one in first.following() if not (joint and one.is_optional))
            for part in itertools.islice(following, _MOST_JOINED - 1):
                parts.append(part)
                whole = wholes.get(joint.join(part.key for part in parts))
                if whole and all(one.is_optional or one.is_unspaced for one in (whole, *parts) if one in self.partner):
                    self._pair([whole], parts)

    def _pair_initials(self, reading: Reading, other: Reading) -> None:
        for term in self._free(reading.terms):
            is_person = self.role(term.field) is FieldRole.PERSON
            if (
                term not in self.partner
                and not term.is_optional
                and term.text.isupper()
                and len(term.text) <= (3 if is_person else 1)
            ):
                names, found = list(self._given_names(term.field)), []
                for letter in term.key:
                    if not (name := next((word for word in names if word.key[0] == letter), None)):
                        break
                    found.append(names.pop(names.index(name)))
                if found and (is_person or term.is_dotted or found[0].is_initial):
                    self._pair([term], found)

    def _given_names(self, field: ItemField) -> Iterator[Term]:
        """The free words beside the surname on the other side, also across the comma of `Quill, Mara`."""
        for counterpart in sorted(self.linked.get(field, ()), key=lambda one: one.terms[0].index):
            after = counterpart.after
            is_inverted = after and after.gap.strip() in (",", "(") and counterpart.terms[-1] in self.partner
            terms = [*counterpart.terms, *(after.terms if after and is_inverted else ())]
            yield from (
                word for word in self._free(terms) if word.is_content and (word.is_capitalised or word.gap == "-")
            )

    def _pair_acronyms(self, reading: Reading, other: Reading) -> None:
        """One that is paired already may still explain the name in `Very Large Data Bases (VLDB)`."""
        for term in reading.terms:
            is_acronym = term.is_acronym or (term.is_word and not term.text.isalpha() and len(term.text) == 3)
            if not is_acronym or len(term.key) > _LONGEST_ACRONYM or term.field.role is FieldRole.PERSON:
                continue
            for first in other.terms:
                if first.is_word and first not in self.partner and first.key[0] == term.key[0]:
                    free = itertools.takewhile(
                        lambda one: one.is_optional or one not in self.partner, first.following()
                    )
                    words = [first, *itertools.islice(free, 2 * _LONGEST_ACRONYM)]
                    found = abbreviations.spelled_by(term.key, words) or []
                    is_state = len(term.key) == 2 and term not in self.partner and term.field.words == [term]
                    if len(found) > 1 or (found and is_state):
                        self._pair([term], found)

    def _pair_abbreviations(self, ours: Reading, theirs: Reading) -> None:
        """The longest first, since a short one fits many words."""
        words = [
            (term, side)
            for side in (ours, theirs)
            for term in self._free(side.terms)
            if _may_be_abbreviated(term) and not term.is_a("generic")
        ]
        by_letter: dict[tuple[str, Reading], list[Term]] = defaultdict(list)
        for word, side in words:
            by_letter[word.key[0], side].append(word)
        for short, side in sorted(words, key=lambda word: -len(word[0].key)):
            others = self._free(by_letter[short.key[0], theirs if side is ours else ours])
            longer = (word for word in others if len(word.key) > len(short.key) and short not in self.partner)
            fitting = [word for word in longer if abbreviations.is_short_for(short, word, self)]
            if fitting:
                self._pair([short], [max(fitting, key=lambda word: word.key.startswith(short.key))])

    def _pair_japanese_abbreviations(self, reading: Reading, other: Reading) -> None:
        """An organisation's name is shortened to some of its characters."""
        names = [field for field in other.fields if field.terms[0].is_unspaced and field.has(*_ORGANISATIONS)]
        shorts = [(field, _spelled(field)) for field in reading.fields if names and not field.has("unit")]
        for (name, long), (field, short) in itertools.product(zip(names, map(_spelled, names), strict=True), shorts):
            is_short = 1 < len(short) <= len(long) * 0.7 and not long.startswith(short) and not long.endswith(short)
            if is_short and abbreviations.is_drawn_from(short, long):
                self._pair(field.words, name.words)


def _spelled(field: ItemField) -> str:
    return "".join(word.text for word in field.words)


def _runs(ours: list[Term], theirs: list[Term]) -> Iterator[_Run]:
    """The stretches of terms that are equal one for one."""
    by_key: dict[str, list[Term]] = defaultdict(list)
    for term in theirs:
        for key in {term.key, *term.also}:
            by_key[key].append(term)
    equal = {
        (one.index, other.index)
        for one in ours
        for key in {one.key, *one.also}
        for other in _nearest(by_key.get(key, []), one.index * len(theirs) / len(ours))
        if one.key == other.key or (one.equals(other) and not _is_literal(one, other) and not _is_literal(other, one))
    }
    for start, other_start in equal:
        if (start - 1, other_start - 1) not in equal:
            length = next(n for n in itertools.count(1) if (start + n, other_start + n) not in equal)
            yield list(zip(ours[start : start + length], theirs[other_start : other_start + length], strict=True))


def _nearest(terms: list[Term], index: float) -> list[Term]:
    """A word that occurs very often is paired only about its own place, or the time would grow as the square."""
    if len(terms) <= _MOST_REPEATS:
        return terms
    start = max(0, bisect.bisect(terms, index, key=lambda term: term.index) - _MOST_REPEATS // 2)
    return terms[start : start + _MOST_REPEATS]


def _rank(run: _Run) -> tuple[int, bool, bool, int, int]:
    one, other = run[0]
    weight = sum(not term.is_filler and not term.is_initial for term, _ in run)
    has_same_label = any(label.equals(theirs) for label in one.labels for theirs in other.labels)
    return -weight, not has_same_label, one.key != other.key or one.kind != other.kind, one.index, other.index


def _is_literal(term: Term, other: Term) -> bool:
    """The M of `M. Quill` is no `medium`, and the 30 of `30 sheets` no `30 litres`."""
    word = term.counted if term.kind == NUMBER and other.kind in MEASURES else None
    is_a_side = term.before is not None and term.before.key in ("x", "×")  # 140x190 cotton
    is_a_unit = (
        word is not None and not is_a_side and not (word.is_filler or word.is_capitalised or word.is_a("dimension"))
    )
    return is_a_unit or (_is_persons_initial(term) and other.is_word)


def _may_be_abbreviated(term: Term) -> bool:
    is_filler = term.is_filler and not (term.is_dotted and term.is_capitalised)  # Est.
    return term.is_word and not (term.is_unspaced or is_filler or _is_persons_initial(term))


def _is_persons_initial(term: Term) -> bool:
    return term.is_initial and term.field.role is FieldRole.PERSON


def _may_pair_alone(one: Term, other: Term) -> bool:
    is_a_field = one.is_unspaced and any(term.field.terms == [term] for term in (one, other))
    return is_a_field or (_stands_alone(one) and _stands_alone(other))


def _stands_alone(term: Term) -> bool:
    """A filler, a person's initial and one character of a Japanese word are paired only beside other pairs."""
    if term.is_filler or _is_persons_initial(term):
        return False
    if not term.is_unspaced or term.classes:
        return True
    touching = [one for one in term.neighbours if not term.gap_to(one)]
    return not any(one.is_unspaced and not one.classes for one in touching)


class PairSide:
    def __init__(self, reading: Reading, other: Reading, alignment: Alignment, is_dependent: bool) -> None:
        self.reading, self.other, self.is_dependent = reading, other, is_dependent
        self.partner, self.linked, self.role = alignment.partner, alignment.linked, alignment.role
        # An item such as `Price` or `The The` has nothing but words that are optional elsewhere.
        self._has_only_optional = all(term.is_optional for term in reading.terms)
        self.paired = [term for term in reading.terms if term in self.partner and not self._is_optional(term)]
        self.shared_roles = {self.role(term.field) for term in self.paired if term.is_word}
        self.has_subject = bool(reading.subject) and all(field in self.linked for field in reading.subject)
        counterparts = (field for one in other.subject for field in self.linked.get(one, ()))
        self.naming_fields: set[ItemField] = {*reading.subject, *counterparts}
        said = {term.key for term in self.paired}
        self.unpaired = [term for term in reading.terms if term not in self.partner and not self._is_optional(term)]
        self.left_over = [term for term in self.unpaired if not _is_repeated(term, said)]

    def _is_optional(self, term: Term) -> bool:
        if not term.is_optional or self._has_only_optional:
            return False
        if (
            term.field.role is FieldRole.TITLE
            and term is not term.field.terms[0]
            and term.counted
            and not term.is_unspaced
        ):
            return term.is_a("article", "instalment") or "number" in term.also
        is_alone = len(self.reading.fields) == 1 == len(self.other.fields)  # `Price list` is not `List`.
        return not (is_alone and term.is_a("generic", "aside") and all(one.is_word for one in self.reading.terms))

    def follows_shared_surname(self, field: ItemField) -> bool:
        """As the Mara of `Quill, Mara` does."""
        terms = reversed(field.before.terms) if field.before else ()
        last_name = itertools.takewhile(lambda term: "and" not in term.also, terms)
        surname = [word for word in last_name if word.is_content and word.is_capitalised]
        return field.gap.strip() in (",", "(") and size(surname) == 1 and surname[0] in self.partner

    # What follows is asked for each term that is left over, so a pass over the terms each time would be quadratic.

    @functools.cached_property
    def paired_by_kind(self) -> dict[str, list[Term]]:
        found = defaultdict(list)
        for term in self.paired:
            found[term.kind].append(term)
        return found

    @functools.cached_property
    def paired_fields(self) -> set[ItemField]:
        return {term.field for term in self.reading.terms if term in self.partner}

    @functools.cached_property
    def own_names(self) -> list[int]:
        """The indexes of the capitalised words that the other side lacks."""
        return [term.index for term in self.unpaired if term.is_content and term.is_capitalised]

    @functools.cached_property
    def shares_publisher(self) -> bool:
        return any(term.is_a("publisher") for term in self.paired)

    @property
    def shared_size(self) -> float:
        return size(self.paired)

    @functools.cached_property
    def shares_figures(self) -> bool:
        return any(not term.is_word for term in self.paired)


def _is_repeated(term: Term, said: set[str]) -> bool:
    """As the year is in `VLDB '19, 2019`, the N in `-j N, --jobs N`, and a couple's surname."""
    is_surname = term.is_capitalised and term is term.field.terms[-1] and term.field.role is not FieldRole.TITLE
    may_repeat = (
        is_surname
        or term.kind in ("year", "date")
        or term.is_a("closure")
        or (term.text.isupper() and not term.field.role)
    )
    return may_repeat and term.key in said
