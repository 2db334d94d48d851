"""Which of an item's unpaired terms are more than details that the other side leaves out.

The burden of proof is on agreement. A term that is left over is a conflict if:

- the other side gives a detail of that kind too;
- it is part of a name or a title whose other parts are on both sides;
- it is a qualifier, such as "erratum" or "sold out";
- both sides list such things, and only this side lists it.

So is a label, if the other side gives the same figure under another.
"""

from collections.abc import Iterator

from revoir.consistency.matching.alignment import PairSide
from revoir.consistency.matching.conflicts import lengthening, lists, qualifiers, rivals
from revoir.consistency.matching.reading.terms import Term


def conflicts(side: PairSide, other: PairSide, is_excerpt: bool) -> Iterator[Term]:
    """`is_excerpt` if the other item is only a field or two of this one, and so claims nothing about the rest."""
    yield from rivals.other_labels(side, other)
    rival_words = {rivals.kind_of(other, rival) for rival in other.left_over if rival.is_word}
    rival_figures = [rival for rival in other.left_over if not rival.is_word]
    for term in side.left_over:
        if term.is_word:
            is_conflict = (
                rivals.has_a_rival(side, rivals.kind_of(side, term), rival_words)
                or rivals.replaces_a_word(side, term)
                or rivals.is_another_figure(term, rival_figures)
                or lengthening.lengthens(side, term)
                or qualifiers.qualifies(side, term, is_excerpt)
                or (not is_excerpt and lists.is_lacking_from_a_list(side, term))
            )
        else:
            is_conflict = (
                any(rivals.may_be_one_detail(side, term, rival) for rival in rival_figures)
                or lengthening.is_part_of_a_name(side, term)
                or (qualifiers.is_instalment(side, term) and (side.has_subject or not is_excerpt))
                or (not is_excerpt and lists.is_lacking_from_a_series(side, term))
            )
        if is_conflict:
            yield term
