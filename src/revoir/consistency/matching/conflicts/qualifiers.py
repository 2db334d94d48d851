"""Words and numbers that change what the rest of an item says."""

from revoir.consistency.matching.alignment import PairSide
from revoir.consistency.matching.reading.terms import SENTENCE, FieldRole, Term, size


def qualifies(side: PairSide, word: Term, is_excerpt: bool) -> bool:
    field, role = word.field, side.role(word.field)
    if word.is_a("other_venue") and role is not FieldRole.PERSON:
        return FieldRole.VENUE in side.shared_roles and not is_excerpt
    if word.is_a("modifier") and role is None and word.gap != "-":
        if word.key in ("or", "ou"):  # It may stand for a comma, but not for "and".
            return any("and" in term.also and term not in side.partner for term in side.other.terms)
        return field in side.linked or any(one in side.partner for one in word.neighbours)
    if not word.is_a("qualifier") or (role not in (None, FieldRole.SUBTITLE) and size(field.words) > 2):
        return False
    if word.is_a("notice") and role is None and size(field.terms) > SENTENCE and field not in side.linked:
        return False
    is_afterthought = word.is_a("negation") and field.before not in side.naming_fields and field.after is None
    if (word.is_a("closure") or is_afterthought) and _is_about_something_else(side, word):
        return False
    is_beside = role is not FieldRole.TITLE and any(one in side.linked for one in (field.before, field, field.after))
    is_only_that = all(one.is_a("qualifier") for one in field.words)
    is_heading = is_only_that and field.after is not None and ":" in field.after.gap  # Free from: milk, nuts
    return not is_excerpt or side.has_subject or is_beside or is_heading


def _is_about_something_else(side: PairSide, word: Term) -> bool:
    """`closed on Sundays` beside the hours of other days, or `no booking needed` at the end."""
    company = [term for term in (*word.field.terms, *word.neighbours) if term is not word and not term.is_filler]
    return bool(company) and not any(term in side.partner for term in company)


def is_instalment(side: PairSide, figure: Term) -> bool:
    """A volume after a venue is the journal's, and a program's version is mostly a note."""
    labels = [label for label in figure.labels if label.is_a("instalment")]
    subject = side.reading.subject
    if any("version" in label.also for label in labels) and side.reading.is_code:
        return figure.field in subject
    if any("volume" in label.also for label in labels):
        return not any(term.field.role is FieldRole.VENUE for term in side.reading.terms[: figure.index])
    if any("level" in label.also for label in labels):  # Further off, it is a floor or a grade.
        return figure.field in subject or figure.field.before in subject
    return bool(labels)
