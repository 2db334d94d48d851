"""One of two items, seen from the other: what it shares, and what it has left over."""

import itertools

from revoir.consistency.matching.alignment import Alignment
from revoir.consistency.matching.reading import Reading
from revoir.consistency.matching.reading.terms import FieldRole, ItemField, Term, size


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
        unpaired = (term for term in reading.terms if term not in self.partner and not self._is_optional(term))
        self.left_over = [term for term in unpaired if not _is_repeated(term, said)]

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

    @property
    def shared_size(self) -> float:
        return size(self.paired)

    @property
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
