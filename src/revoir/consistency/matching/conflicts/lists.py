"""Both sides give authors, days, times or prices, and one gives more of them."""

import bisect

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
    peers = side.paired_by_kind[figure.kind]
    if _is_of_the_next_row(side, peers, figure):
        return True
    if not peers or figure.kind in _MAY_REPEAT or _has_its_own_caption(side, figure):
        return False
    after = _place_among(peers, figure.index)
    nearest = peers[max(0, after - 1) : after + 1]
    if figure.kind == "time":  # An end may be left out.
        return not (len(peers) == 1 and peers[0].index < figure.index and (figure.ends_range or "\n" in figure.gap))
    if figure.kind == NUMBER:
        return not (side.reading.is_citation or figure.labels or figure.counted) and any(
            one in (figure.before, figure.after) and one.field.line == figure.field.line for one in nearest
        )
    if figure.kind in ("date", "year"):
        return any(_have_no_words_between(side, figure, one) for one in nearest)
    return figure.kind == "weekday" or any(one.field.line == figure.field.line for one in peers)


def _place_among(terms: list[Term], index: int) -> int:
    return bisect.bisect(terms, index, key=lambda term: term.index)


def _have_no_words_between(side: PairSide, one: Term, other: Term) -> bool:
    first, last = sorted((one.index, other.index))
    return not any(term.is_content for term in side.reading.terms[first:last])


def _is_of_the_next_row(side: PairSide, shared: list[Term], own: Term) -> bool:
    """In `Margaux 39.00 Rioja 45.00`, Margaux does not cost 45.00."""
    follows_subject = any(field.terms[0].index < own.index and field in side.linked for field in side.reading.subject)
    name = bisect.bisect(side.own_names, own.index)
    if not follows_subject or side.reading.is_citation or own.labels or name == len(side.own_names):
        return False
    past_name = shared[_place_among(shared, side.own_names[name]) :]
    return any(abs(len(own.text) - len(one.text)) <= 1 and not one.labels for one in past_name)


def _has_its_own_caption(side: PairSide, figure: Term) -> bool:
    """As in `doors 19:00`, or `£9 for members`."""
    if figure.ends_range:
        return False
    fields = {figure.field, *(one.field for one in figure.neighbours)}
    words = (word for field in fields for word in field.terms if word.is_word and not word.is_filler)
    are_shared = (word in side.partner for word in words if word.is_content or figure.kind != "weekday")
    return next(are_shared, None) is False and not any(are_shared)
