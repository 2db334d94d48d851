"""Both sides give authors, days, times or prices, and one gives more of them."""

from revoir.consistency.matching.alignment import PairSide
from revoir.consistency.matching.reading.terms import NUMBER, FieldRole, Term

_MAY_REPEAT = ("phone", "email", "link", "ordinal", "pages")


def is_lacking_from_a_list(side: PairSide, word: Term) -> bool:
    field, after = word.field, word.field.after
    if side.role(field) is FieldRole.PERSON and field in side.linked:
        return False
    if field.role is FieldRole.PERSON and side.reading.is_citation:
        return FieldRole.PERSON in side.shared_roles and not (side.follows_shared_surname(field) or _is_cut_short(side))
    return (field.is_listed and field.before in side.linked) or bool(after and after.is_listed and after in side.linked)


def _is_cut_short(side: PairSide) -> bool:
    """To write "et al." or name a paper by its first author is a style. To drop the second of three is not."""
    authors = [field for field in side.reading.fields if field.role is FieldRole.PERSON]
    is_first_only = not any(field in side.linked and not side.follows_shared_surname(field) for field in authors[1:])
    return is_first_only or any(field.has("others", "with") for field in side.other.fields)


def is_lacking_from_a_series(side: PairSide, figure: Term) -> bool:
    """Both give days, times or prices, and one gives more of them."""
    peers = [one for one in side.paired if one.kind == figure.kind]
    if any(_is_of_the_next_row(side, peer, figure) for peer in peers):
        return True
    if not peers or figure.kind in _MAY_REPEAT or _has_its_own_caption(side, figure):
        return False
    if figure.kind == "time":  # An end may be left out.
        return not (len(peers) == 1 and peers[0].index < figure.index and (figure.ends_range or "\n" in figure.gap))
    if figure.kind == NUMBER:
        return not (side.reading.is_citation or figure.labels or figure.counted) and any(
            one in (figure.before, figure.after) and one.field.line == figure.field.line for one in peers
        )
    if figure.kind in ("date", "year"):
        return any(_have_no_words_between(side, figure, one) for one in peers)
    return figure.kind == "weekday" or any(one.field.line == figure.field.line for one in peers)


def _have_no_words_between(side: PairSide, one: Term, other: Term) -> bool:
    first, last = sorted((one.index, other.index))
    return not any(term.is_content for term in side.reading.terms[first:last])


def _is_of_the_next_row(side: PairSide, shared: Term, own: Term) -> bool:
    """In `Margaux 39.00 Rioja 45.00`, Margaux does not cost 45.00."""
    between = side.reading.terms[own.index : shared.index]
    follows_subject = any(field.terms[0].index < own.index and field in side.linked for field in side.reading.subject)
    is_alike = abs(len(own.text) - len(shared.text)) <= 1 and not (own.labels or shared.labels)
    has_other_name = any(term.is_content and term.is_capitalised and term not in side.partner for term in between)
    return follows_subject and is_alike and has_other_name and not side.reading.is_citation


def _has_its_own_caption(side: PairSide, figure: Term) -> bool:
    """As in `doors 19:00`, or `£9 for members`."""
    if figure.ends_range:
        return False
    fields = {figure.field, *(one.field for one in figure.neighbours)}
    words = [word for field in fields for word in field.terms if word.is_word and not word.is_filler]
    if figure.kind == "weekday":
        words = [word for word in words if word.is_content]
    return bool(words) and not any(word in side.partner for word in words)
