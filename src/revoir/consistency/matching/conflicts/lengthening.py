"""Words and numbers that make a name or a title another one."""

from revoir.consistency.matching.alignment import PairSide
from revoir.consistency.matching.reading.terms import NUMBER, SENTENCE, VENUE_STYLE, FieldRole, Term, size

_POSTCODE_DIGITS = 5


def lengthens(side: PairSide, word: Term) -> bool:
    field, role = word.field, side.role(word.field)
    if role is FieldRole.TITLE and _is_cited_by_its_journal(side):
        return False
    if role is FieldRole.TITLE:
        shared = {one.field for one in side.paired if one.is_word and one.field.role is not FieldRole.PERSON}
        return any(
            one.role in (FieldRole.TITLE, FieldRole.SUBTITLE) or side.role(one) is FieldRole.TITLE for one in shared
        ) or (
            side.other.is_citation
            and any(not shared.isdisjoint(side.linked.get(one, ())) for one in side.other.subject)
        )
    if field in side.linked:
        if role is FieldRole.PERSON:
            return not _is_given_name(side, word)
        if role is FieldRole.VENUE:
            is_editors = word.is_initial and word.is_dotted and word.counted in side.partner
            return not (is_editors or word.is_a(*VENUE_STYLE, "unit", "publisher"))
        return role is not None or _lengthens_a_name(side, word) or _is_added_to_prose(side)
    if (
        not word.is_unspaced
        and len(word.key) <= 2
        and any(one.kind == NUMBER and one in side.partner for one in word.neighbours)
    ):
        return True  # Room 118a
    return role is None and (_heads_what_is_shared(side, word) or _is_added_to_prose(side))


def _is_cited_by_its_journal(side: PairSide) -> bool:
    """Physicists leave the title out, and what looks like one is the journal, abbreviated."""
    venue = [term for term in side.paired if term.is_word and term.field.role is FieldRole.VENUE]
    is_abbreviated = any(len(side.partner[word].key) < len(word.key) for word in venue)
    return is_abbreviated and not any(field in side.linked for field in side.reading.subject)


def _lengthens_a_name(side: PairSide, word: Term) -> bool:
    """`Guinea` is not `Papua New Guinea`. A description may say less, as `stainless` does of `stainless steel`."""
    field = word.field
    is_of_what = any(one.key in ("of", "de", "en", "in") for one in field.terms[: field.terms.index(word)])
    if (field.topic == "job" and not is_of_what) or (len(side.other.fields) == 1 and not side.shares_figures):
        return True
    shared = [one for one in field.terms if one in side.partner and one.is_word]
    if (word.is_a("place", "unit") and not word.is_a("street")) or not shared:
        return False
    nearest = min(shared, key=lambda one: abs(one.index - word.index))
    between = side.reading.terms[min(nearest.index, word.index) + 1 : max(nearest.index, word.index)]
    is_apart = any(not one.is_word or (one.is_optional and not one.is_unspaced) for one in between)
    is_proper = word.is_capitalised or (word.is_unspaced and all(one.is_word or one.kind == NUMBER for one in between))
    if field in side.naming_fields:
        is_head = word.index < nearest.index and all(one.is_word for one in between)  # `Case for camera`
        return not is_apart or is_head or (is_proper and not any(one.is_filler for one in between))
    is_hyphenated = not between and word.gap_to(nearest) in ("-", ".", "::")
    return (
        field.topic not in (None, "job")
        or (
            is_proper
            and (nearest.is_capitalised or word.is_unspaced)
            and not any(one.is_filler and not one.is_unspaced for one in between)
        )
        or is_hyphenated
        or size(field.words) > 2 * SENTENCE
    )


def _is_given_name(side: PairSide, word: Term) -> bool:
    """A middle name may be left out. So may the first, beside a title or an honorific, if the surname is alone."""
    shared = [one for one in word.field.words if one in side.partner]
    is_cited = not side.shared_roles.isdisjoint((FieldRole.TITLE, FieldRole.VENUE))
    is_vouched = is_cited or any(side.partner[one].labels for one in shared)
    if not shared or word.is_unspaced:
        return is_vouched and (not shared or word.index > shared[-1].index)
    if all(one.is_initial or side.partner[one].is_initial for one in shared) and not word.is_initial:
        return False  # Then it is the surname.
    is_hyphenated = any(one in side.partner and "-" in word.gap_to(one) for one in word.neighbours)
    if is_hyphenated and not word.is_initial:
        return False
    between = side.reading.terms[min(word.index, shared[-1].index) : max(word.index, shared[0].index)]
    if any("and" in one.also for one in between):  # Another author
        return True
    if size(shared) == 1 or any("and" in one.also for one in word.field.terms[1:]):
        return is_vouched or (word.is_initial and side.follows_shared_surname(word.field))
    return word.index > shared[0].index and (word.is_initial or word.index < shared[-1].index)


def _heads_what_is_shared(side: PairSide, word: Term) -> bool:
    """`Reflections on: …` opens another work, whatever the words before the colon."""
    field, after = word.field, word.field.after
    is_heading = field.before is None and not field.topic and after is not None and ":" in after.gap
    return is_heading and after in side.linked and side.other.is_citation


def _is_added_to_prose(side: PairSide) -> bool:
    """Prose has no details to leave out."""
    is_prose = side.reading.text.endswith(".") and any(
        size(field.terms) > SENTENCE for field in side.reading.fields[:1]
    )
    return is_prose and not side.reading.is_citation and not side.other.is_citation and side.is_dependent


def is_part_of_a_name(side: PairSide, figure: Term) -> bool:
    """The 15 of `iPhone 15`, and not the 5 of `ladder 5 steps`."""
    if figure.kind not in (NUMBER, "ordinal") or figure.labels or side.role(figure.field) is FieldRole.VENUE:
        return False
    if figure.field.topic == "place" or (figure.key.isdigit() and len(figure.key) >= _POSTCODE_DIGITS):
        return False
    is_a_count = figure.counted and figure.gap and (figure.counted not in side.partner or figure.key == "1")
    if is_a_count and side.role(figure.field) is None:
        return False
    follows_title = "(" in figure.gap and figure.before is not None and figure.before.field.role is FieldRole.TITLE
    return figure.field in side.linked or follows_title
