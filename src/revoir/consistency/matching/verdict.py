"""Whether two items agree, and if not, whether they are still plainly the same thing."""

from collections.abc import Iterator
from dataclasses import dataclass

from rapidfuzz.distance import OSA

from revoir.consistency.matching.alignment import Alignment, PairSide
from revoir.consistency.matching.conflicts import conflicts
from revoir.consistency.matching.order import misplaced
from revoir.consistency.matching.reading import Reading, read
from revoir.consistency.matching.reading.terms import VENUE_STYLE, FieldRole, Term, size

_TELLING = 3  # Words. So many in common are no chance, and so many of its own make an item another one.
_LONG = 8  # Words
_IDENTIFIERS = ("phone", "email", "link", "doi", "code")


@dataclass(frozen=True, slots=True)
class Verdict:
    agrees: bool
    is_same_thing: bool  # Even if a figure, venue, edition or qualifier differs.
    fit: tuple[float, float]  # How much is paired, and less how much is not.
    is_complete: bool  # Whether the other side has all that this one says.
    used: list[Term]  # Their terms that this rests on.
    our_conflicts: set[Term]
    their_conflicts: set[Term]


def may_be_related(one: Reading, other: Reading) -> bool:
    """A quick test that spares most comparisons: one has much of the other's subject, and long texts share much."""
    (ours, our_subject), (theirs, their_subject) = one.stems, other.stems
    fewest = min(len(ours), len(theirs))
    if fewest > _LONG and len(ours & theirs) < fewest / 3:
        return False
    sides = ((our_subject, theirs), (their_subject, ours))
    is_named = any(subject and len(subject & stems) * 2 >= len(subject) for subject, stems in sides)
    return is_named or len(our_subject) < _TELLING or fewest < _TELLING


def compare(dependent: Reading, referenced: Reading) -> Verdict:
    verdict = _verdict(dependent, referenced, alignment := Alignment(dependent, referenced))
    if not verdict.agrees:
        for ours, theirs in _retitled(dependent, referenced, alignment):
            if (again := _verdict(ours, theirs, Alignment(ours, theirs))).agrees:
                return again
    return verdict


def _retitled(dependent: Reading, referenced: Reading, alignment: Alignment) -> Iterator[tuple[Reading, Reading]]:
    """Punctuation does not always show a citation's title, but the other side's may."""
    for known, other in ((dependent, referenced), (referenced, dependent)):
        title = [word for field in known.subject for word in field.words]
        own = [word for field in other.subject for word in field.words if word not in alignment.partner]
        is_there = known.is_citation and size(title) > 1 and all(word in alignment.partner for word in title)
        if is_there and (not other.is_citation or size(own) <= 1):
            first = alignment.partner[title[0]]
            if first.field.role is not FieldRole.TITLE:
                again = read(other.text, first.index)
                yield (known, again) if known is dependent else (again, known)


def _verdict(dependent: Reading, referenced: Reading, alignment: Alignment) -> Verdict:
    ours, theirs = PairSide(dependent, referenced, alignment, True), PairSide(referenced, dependent, alignment, False)
    is_one_name = len(dependent.fields) == 1 and not ours.shares_figures
    is_excerpt = not ours.left_over and (is_one_name or (bool(referenced.subject) and not theirs.has_subject))
    our_conflicts, their_conflicts = set(conflicts(ours, theirs, False)), set(conflicts(theirs, ours, is_excerpt))
    for term in misplaced(dependent, referenced, alignment):
        our_conflicts.add(term)
        their_conflicts.add(alignment.partner[term])
    is_about_it = (
        bool(ours.paired)
        and not (is_one_name and _is_scattered(theirs))
        and (not ours.left_over or _share_a_subject(ours, theirs))
    )
    agrees = is_about_it and not our_conflicts and not their_conflicts
    return Verdict(
        agrees=agrees,
        is_same_thing=agrees or _are_the_same_thing(ours, theirs),
        fit=(ours.shared_size, -size(ours.left_over) - size(theirs.left_over)),
        is_complete=all(term.is_a(*VENUE_STYLE) for term in ours.left_over),
        used=[term for term in referenced.terms if term in alignment.partner and not term.is_filler] or theirs.paired,
        our_conflicts=our_conflicts if our_conflicts or their_conflicts else set(ours.left_over),
        their_conflicts=their_conflicts,
    )


def _is_scattered(side: PairSide) -> bool:
    """`Dan Lee` is not in `Lee, Ann; Roy, Dan`."""
    shared = [index for index, field in enumerate(side.reading.fields) if field in side.linked]
    return bool(shared) and any(
        field.words and field not in side.linked for field in side.reading.fields[shared[0] : shared[-1]]
    )


def _share_a_subject(ours: PairSide, theirs: PairSide) -> bool:
    """Details may be left out, but not the very thing. A column of categories before it is a detail."""
    if ours.has_subject and (theirs.has_subject or ours.reading.is_citation):
        return True
    if not ours.reading.subject:
        has_words = any(term.is_word for term in ours.left_over)
        return not has_words or any(term.is_word for term in ours.paired)
    if ours.reading.is_citation and theirs.reading.is_citation:
        return False
    return (ours.has_subject or theirs.has_subject) and ours.shared_size >= _TELLING


def _are_the_same_thing(ours: PairSide, theirs: PairSide) -> bool:
    sides = (ours, theirs)
    strays = [[term for term in side.left_over if _is_stray(term)] for side in sides]
    if not ours.reading.subject or not theirs.reading.subject:
        return any(term.is_word for term in ours.paired) and not any(strays)
    if not ours.has_subject or not (theirs.has_subject or not strays[1] or ours.shared_size >= _TELLING):
        return False
    names = [
        [word for word in words if word.field in side.naming_fields] for side, words in zip(sides, strays, strict=True)
    ]
    if any(names):
        is_longer = (
            not all(names) and ours.shares_figures and not (ours.reading.is_citation or theirs.reading.is_citation)
        )
        return (_is_slip(*names) or (is_longer and strays == names)) and ours.shared_size >= _TELLING
    if ours.reading.is_citation or theirs.reading.is_citation:
        is_telling = sum(size(field.words) for field in ours.reading.subject) >= _TELLING
        have_authors = all(any(field.role is FieldRole.PERSON for field in side.reading.fields) for side in sides)
        return is_telling or not have_authors or FieldRole.PERSON in ours.shared_roles
    own_text = min(size(word for word in words if not word.field.topic) for words in strays)
    return own_text < _TELLING or any(term.kind in _IDENTIFIERS for term in ours.paired)


def _is_stray(term: Term) -> bool:
    """Whether a word that is left over may make the item another thing, and not just the same with a difference."""
    if term.is_initial:
        return term.field.role is FieldRole.PERSON
    return term.is_content and not term.is_a("qualifier", "modifier", "colour")


def _is_slip(ours: list[Term], theirs: list[Term]) -> bool:
    """One wrong letter. It is no style, but to add the item again would be worse."""
    return len(ours) == len(theirs) == 1 and len(ours[0].key) > 3 and OSA.distance(ours[0].key, theirs[0].key) == 1
