"""Finds where two items have the same terms in an order that changes the meaning."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import regex

from revoir.consistency.matching.alignment import Alignment
from revoir.consistency.matching.reading import Reading
from revoir.consistency.matching.reading.terms import NUMBER, FieldRole, Term, size

_LEG = regex.compile(r"[-–—~〜→⇒>]")
_SEPARATORS = "\n;,、/ "  # The strongest first.
_LONGEST_NAME = 4
_JOINTS = ("-", "–", ".", "/", "::", "~", "〜")


def misplaced(ours: Reading, theirs: Reading, alignment: Alignment) -> Iterator[Term]:
    """Our terms that have changed places."""
    partner = alignment.partner
    words = [term for term in ours.terms if term.is_content and term in partner and term not in alignment.respelled]
    yield from _swapped_in_a_field(words, alignment)
    yield from _swapped_between_fields(words, partner)
    yield from _reversed_legs(words, theirs, partner)
    yield from _moved_qualifiers(words, partner)
    for kind in {term.kind for term in ours.terms if term in partner} - {"word", "weekday"}:
        yield from _swapped(
            [term for term in ours.terms if term.kind == kind and term in partner], ours, theirs, partner
        )
    for name in ("colour", "sex", "job"):
        yield from _swapped([word for word in words if word.is_a(name)], ours, theirs, partner)


def _swapped_in_a_field(words: list[Term], alignment: Alignment) -> Iterator[Term]:
    """`English into Japanese`, `milk chocolate`. A name may be turned round, and a brand may come first or last."""
    for one, other in itertools.pairwise(words):
        second, first = alignment.partner[one], alignment.partner[other]
        if one.field is other.field and first.field is second.field and first.index < second.index:
            role = alignment.role(one.field)
            is_compound = all(len(last.field.terms) == 2 and last.text.islower() for last in (other, second))
            is_directed = _is_directed(one, other) and _is_directed(first, second)
            is_title = {one.field.role, first.field.role} <= {FieldRole.TITLE, FieldRole.SUBTITLE}
            if is_title or (role not in (FieldRole.PERSON, FieldRole.VENUE) and (is_compound or is_directed)):
                yield from (one, other)


def _is_directed(first: Term, last: Term) -> bool:
    start = first.field.terms[0].index
    terms = first.field.terms[first.index - start : last.index - start + 1]
    return any(term.is_a("connector") for term in terms) or all(term.gap in _JOINTS for term in terms[1:])


def _swapped_between_fields(words: list[Term], partner: dict[Term, Term]) -> Iterator[Term]:
    """`Ann Lee, Bob Roy` and `Ann Roy, Bob Lee`. A field may be split or joined, but two may not trade words."""
    seen: dict[tuple[int, int], Term] = {}
    for one, other in itertools.pairwise(words):
        if one.field is other.field and partner[one].field is not partner[other].field:
            first, second = sorted(id(partner[term].field) for term in (one, other))
            earlier = seen.setdefault((first, second), other)
            if earlier.field is not other.field:
                yield from (earlier, other)


def _moved_qualifiers(words: list[Term], partner: dict[Term, Term]) -> Iterator[Term]:
    """The `non` of `members $5, non-members $9` belongs to the $9."""
    for word in (word for word in words if word.is_a("negation") and word.counted in partner):
        if word.counted and partner[word].counted and partner[word.counted] is not partner[word].counted:
            yield word


def _reversed_legs(words: list[Term], theirs: Reading, partner: dict[Term, Term]) -> Iterator[Term]:
    """`Paris – Lyon` beside a time is a journey, which has a direction."""
    has_time = any(term.kind == "time" for term in theirs.terms)
    for one, other in itertools.pairwise(words):
        first, second = partner[other], partner[one]
        if first.index < second.index and _is_leg(other, has_time):
            between = [term for term in theirs.terms[first.index + 1 : second.index + 1] if term.is_content]
            if size(between) <= _LONGEST_NAME + 1 and any(_is_leg(term, has_time) for term in between):
                yield from (one, other)


def _is_leg(term: Term, has_time: bool) -> bool:
    is_named = any("to" in label.also for label in term.labels)
    return is_named or bool(regex.search("[→⇒>]", term.gap)) or (has_time and bool(_LEG.search(term.gap)))


def _swapped(figures: list[Term], ours: Reading, theirs: Reading, partner: dict[Term, Term]) -> Iterator[Term]:
    """Two figures of a kind may change places only together with what each belongs to: `adults £12, children £6`."""
    if len(figures) < 2:
        return
    our_parts, their_parts = _parts(ours, figures), _parts(theirs, [partner[figure] for figure in figures])
    owners: dict[int, list[Term]] = defaultdict(list)
    owned = set(figures)
    for term in ours.terms:
        if term in partner and term not in owned and not term.is_optional:
            owners[our_parts[term.index]].append(term)

    def home(figure: Term) -> int | None:
        """The part of their text that has the figure's owner."""
        nearest = min(
            owners[our_parts[figure.index]],
            key=lambda term: (term.field is not figure.field, abs(term.index - figure.index + 0.1)),
            default=None,
        )
        return their_parts[partner[nearest].index] if nearest else None

    for one, other in itertools.pairwise(figures):
        places, homes = [their_parts[partner[figure].index] for figure in (one, other)], [home(one), home(other)]
        is_apart = places[0] != places[1] and our_parts[one.index] != our_parts[other.index]
        has_traded = (
            is_apart and homes == places[::-1] and not ours.is_citation and partner[one].kind == partner[other].kind
        )
        has_moved_with_it = is_apart and (homes[0] == places[0] or homes[1] == places[1])
        is_named = has_moved_with_it or any(_keeps_its_label(figure, partner) for figure in (one, other))
        is_series = {NUMBER, "length", "year"}.isdisjoint((one.kind, partner[one].kind)) or (
            _are_next(one, other) and _are_next(partner[other], partner[one])
        )
        is_inverted = partner[one].index > partner[other].index and is_series and not is_named
        is_labelled = one.kind == NUMBER and all(_keeps_its_label(figure, partner) for figure in (one, other))
        is_in_one_series = _are_next(one, other) and _are_next(partner[one], partner[other])
        if one.key != other.key and ((has_traded and not is_labelled and not is_in_one_series) or is_inverted):
            yield from (one, other)


def _are_next(first: Term, second: Term) -> bool:
    return next((term for term in first.following() if not term.is_optional), None) is second


def _keeps_its_label(figure: Term, partner: dict[Term, Term]) -> bool:
    """A word that it touches on both sides does as well as a label: `TD-180`, `2 adults`."""
    theirs, before, word = partner[figure], figure.before, figure.counted
    if word and word in partner and partner[word] is theirs.counted and not (word.gap and word.is_capitalised):
        return True
    is_coded = (
        before is not None and before.is_word and figure.gap in ("", "-") and partner.get(before) is theirs.before
    )
    return is_coded or bool(figure.labels and theirs.labels)


def _parts(reading: Reading, figures: list[Term]) -> list[int]:
    """For each term, the number of its part, if the text is cut once between each two of the figures."""
    cuts = set()
    for one, other in itertools.pairwise(sorted(figures, key=lambda term: term.index)):
        if not other.ends_range and other.index > one.index:
            between = reading.terms[one.index + 1 : other.index + 1]
            cuts.add(min(between, key=_weakness).index)
    return list(itertools.accumulate(int(term.index in cuts) for term in reading.terms))


def _weakness(term: Term) -> int:
    return next((rank for rank, separator in enumerate(_SEPARATORS) if separator in term.gap), len(_SEPARATORS))
