"""Which of an item's unpaired terms are more than details that the other side leaves out.

The burden of proof is on agreement. A term that is left over is a conflict if:

- the other side gives a detail of that kind too;
- it is part of a name or a title whose other parts are on both sides;
- it is a qualifier, such as "erratum" or "sold out";
- both sides list such things, and only this side lists it.

So is a label, if the other side gives the same figure under another.
"""

from collections.abc import Iterator

from revoir.consistency.matching.reading.terms import LABELS, NUMBER, TOPICS, Role, Term, size
from revoir.consistency.matching.side import Side

_UNKNOWN = "words"  # The kind of a detail whose words do not tell what it is.
_VENUE_STYLE = ("ceremonial", "meeting", "society")
_MAY_REPEAT = ("phone", "email", "link", "ordinal", "pages")
_NEVER_BARE = (
    "year",
    "date",
    "weekday",
    "phone",
    "email",
    "link",
    "doi",
    "code",
    "pages",
    "ordinal",
    "arguments",
    "period",
)
_KINDRED = ({"time", "duration"}, {"period", "duration"}, {"period", "amount"}, {"ordinal", NUMBER})
_POSTCODE_DIGITS = 5
_SENTENCE = 4  # Words


def conflicts(side: Side, other: Side, is_excerpt: bool) -> Iterator[Term]:
    """`is_excerpt` if the other item is only a field or two of this one, and so claims nothing about the rest."""
    for term in side.reading.terms:
        if term.labels and term in side.partner and _are_labelled_apart(term, side.partner[term]):
            yield from term.labels
    rival_words = {_kind(other, rival) for rival in other.left_over if rival.is_word}
    rival_figures = [rival for rival in other.left_over if not rival.is_word]
    for term in side.left_over:
        if term.is_word:
            is_conflict = (
                _has_a_rival(side, _kind(side, term), rival_words)
                or _lengthens(side, term)
                or _qualifies(side, term, is_excerpt)
                or (not is_excerpt and _is_lacking_from_a_list(side, term))
            )
        else:
            is_conflict = (
                any(_may_be_one_detail(term, rival) for rival in rival_figures)
                or _is_part_of_a_name(side, term)
                or (_is_instalment(side, term) and (side.has_subject or not is_excerpt))
                or (not is_excerpt and _is_lacking_from_a_series(side, term))
            )
        if is_conflict:
            yield term


# Both sides give it.


def _kind(side: Side, word: Term) -> str | None:
    """What kind of detail it is part of. None for what contradicts nothing."""
    field, role = word.field, side.role(word.field)
    if role is Role.VENUE and (style := next((name for name in _VENUE_STYLE if word.is_a(name)), None)):
        return None if style == "ceremonial" else style
    if role is Role.PERSON and Role.TITLE in side.shared_roles:
        return "initial" if word.is_initial and field in side.linked and _has_given_name(side, word) else "author"
    if role is Role.SUBTITLE:
        return "subtitle"
    if word.is_a("colour"):
        return "colour"
    has_own_figure = any(not term.is_word and term.kind != "year" for term in field.terms)
    if has_own_figure and role is None and not any(term in side.partner for term in field.terms):
        return "caption"
    is_settled = Role.VENUE in side.shared_roles or any(term.is_a("publisher") for term in side.paired)
    if is_settled and field not in side.linked and not field.topic:  # Notes, such as a town or a prize.
        return "town" if all(one.is_capitalised for one in field.words) else None
    return field.topic or _UNKNOWN


def _has_given_name(side: Side, word: Term) -> bool:
    return sum(one in side.partner for one in word.field.words) > 1


def _has_a_rival(side: Side, kind: str | None, rivals: set[str | None]) -> bool:
    if kind is None or kind in rivals:
        return kind is not None
    may_be_anything = Role.VENUE not in side.shared_roles
    known = (*TOPICS, "colour")
    return may_be_anything and (
        not rivals.isdisjoint(known) if kind == _UNKNOWN else kind in known and _UNKNOWN in rivals
    )


def _may_be_one_detail(one: Term, other: Term) -> bool:
    if one.kind == other.kind == NUMBER and one.labels and other.labels:
        return any(label.equals(theirs) for label in one.labels for theirs in other.labels)
    if one.kind == other.kind or (one.ends_range and other.ends_range) or not one.also.isdisjoint(other.also):
        return True
    if {one.kind, other.kind} in _KINDRED:
        return Role.VENUE not in (one.field.role, other.field.role)
    return _may_lack_its_unit(one, other) or _may_lack_its_unit(other, one)


def _may_lack_its_unit(bare: Term, other: Term) -> bool:
    is_counting = bare.after is not None and bare.after.is_word and bare.after in bare.neighbours
    if bare.kind != NUMBER or bare.labels or (is_counting and other.kind in ("money", "time")):
        return False
    digits = len(bare.key) if bare.key.isdigit() else 0
    is_as_long = digits == 4 if other.kind == "year" else other.kind in ("phone", "code") and digits > _POSTCODE_DIGITS
    return other.kind not in _NEVER_BARE or is_as_long


def _are_labelled_apart(one: Term, other: Term) -> bool:
    """`Tel` and `Fax`, `Dr` and `Prof`."""
    for family in (*LABELS, "honorific", "ending", "generic", "suffix"):
        ours, theirs = ([label for label in term.labels if label.is_a(family)] for term in (one, other))
        if ours and theirs and not any(label.equals(rival) for label in ours for rival in theirs):
            return True
    return False


# It is part of what they share.


def _lengthens(side: Side, word: Term) -> bool:
    field, role = word.field, side.role(word.field)
    if role is Role.TITLE:
        is_other_title_shared = side.other.is_citation and any(one in side.linked for one in side.other.subject)
        return is_other_title_shared or not side.shared_roles.isdisjoint((Role.TITLE, Role.SUBTITLE))
    if field in side.linked:
        if role is Role.PERSON:
            return not _is_given_name(side, word)
        if role is Role.VENUE:
            return not word.is_a(*_VENUE_STYLE, "unit")
        return role is not None or _lengthens_a_name(side, word)
    if (
        not word.is_unspaced
        and len(word.key) <= 2
        and any(one.kind == NUMBER and one in side.partner for one in word.neighbours)
    ):
        return True  # Room 118a
    return role is None and (_heads_what_is_shared(side, word) or _is_another_sentence(side, word))


def _lengthens_a_name(side: Side, word: Term) -> bool:
    """`Guinea` is not `Papua New Guinea`. A description may say less, as `stainless` does of `stainless steel`."""
    field = word.field
    if field.topic == "job" or (len(side.other.fields) == 1 and not side.shares_figures):
        return True
    shared = [one for one in field.terms if one in side.partner and one.is_word]
    if (word.is_a("place", "unit") and not word.is_a("street")) or not shared:
        return False
    nearest = min(shared, key=lambda one: abs(one.index - word.index))
    between = side.reading.terms[min(nearest.index, word.index) + 1 : max(nearest.index, word.index)]
    is_apart = any(not one.is_word or (one.is_optional and not one.is_unspaced) for one in between)
    if field in side.naming_fields:
        is_head = word.index < nearest.index and all(one.is_word for one in between)  # `Case for camera`
        return not is_apart or is_head or (word.is_capitalised and not any(one.is_optional for one in between))
    is_hyphenated = not between and (word.gap if nearest is word.before else nearest.gap) in ("-", ".", "::")
    is_proper = word.is_capitalised and nearest.is_capitalised and not is_apart
    return (
        bool(field.topic)
        or (word.is_unspaced and not is_apart)
        or is_proper
        or is_hyphenated
        or size(field.words) > 2 * _SENTENCE
    )


def _is_given_name(side: Side, word: Term) -> bool:
    """A middle name may be left out. So may the first, beside a title or an honorific, if the surname is alone."""
    shared = [one for one in word.field.words if one in side.partner]
    is_vouched = Role.TITLE in side.shared_roles or any(side.partner[one].labels for one in shared)
    if not shared or word.is_unspaced:
        return is_vouched and (not shared or word.index > shared[-1].index)
    is_hyphenated = any(
        one in side.partner and "-" in (word.gap if one is word.before else one.gap) for one in word.neighbours
    )
    if is_hyphenated and not word.is_initial:
        return False
    if size(shared) == 1 or any("and" in one.also for one in word.field.terms[1:]):
        return is_vouched
    return word.index > shared[0].index and (word.is_initial or word.index < shared[-1].index)


def _heads_what_is_shared(side: Side, word: Term) -> bool:
    """`Reflections on: …` opens another work, whatever the words before the colon."""
    field, after = word.field, word.field.after
    is_heading = field.before is None and not field.topic and after is not None and ":" in after.gap
    return is_heading and after in side.linked and side.other.is_citation


def _is_another_sentence(side: Side, word: Term) -> bool:
    """Prose has no details to leave out."""
    is_prose = any(size(field.terms) > _SENTENCE and field.terms[-1].is_dotted for field in side.reading.subject)
    return is_prose and not side.reading.is_citation and not side.other.is_citation and side.is_dependent


def _is_part_of_a_name(side: Side, figure: Term) -> bool:
    """The 15 of `iPhone 15`, and not the 5 of `ladder 5 steps`."""
    if figure.kind not in (NUMBER, "ordinal") or figure.labels or side.role(figure.field) is Role.VENUE:
        return False
    if figure.key.isdigit() and len(figure.key) >= _POSTCODE_DIGITS:
        return False
    after = figure.after if figure.after in figure.neighbours else None
    if (
        after
        and after.is_word
        and figure.gap
        and (after not in side.partner or figure.key == "1")
        and side.role(figure.field) is None
    ):
        return False
    follows_title = "(" in figure.gap and figure.before is not None and figure.before.field.role is Role.TITLE
    return figure.field in side.linked or follows_title


# It changes what the rest says.


def _qualifies(side: Side, word: Term, is_excerpt: bool) -> bool:
    field, role = word.field, side.role(word.field)
    if word.is_a("other_venue") and role is not Role.PERSON:
        return Role.VENUE in side.shared_roles and not is_excerpt
    if word.is_a("modifier") and role is None:
        return field in side.linked or any(one in side.partner for one in word.neighbours)
    if not word.is_a("qualifier") or (role not in (None, Role.SUBTITLE) and size(field.words) > 2):
        return False
    if word.is_a("notice") and role is None and size(field.terms) > _SENTENCE and field not in side.linked:
        return False
    is_beside = role is not Role.TITLE and any(one in side.linked for one in (field.before, field, field.after))
    is_only_that = all(one.is_a("qualifier") for one in field.words)
    is_heading = is_only_that and field.after is not None and ":" in field.after.gap  # Free from: milk, nuts
    return not is_excerpt or side.has_subject or is_beside or is_heading


def _is_instalment(side: Side, figure: Term) -> bool:
    """A volume after a venue is the journal's, and a program's version is mostly a note."""
    labels = [label for label in figure.labels if label.is_a("instalment")]
    if any("volume" in label.also for label in labels):
        return not any(term.field.role is Role.VENUE for term in side.reading.terms[: figure.index])
    return bool(labels) and not (side.reading.is_code and any("version" in label.also for label in labels))


# Both sides list such things.


def _is_lacking_from_a_list(side: Side, word: Term) -> bool:
    field, before, after = word.field, word.field.before, word.field.after
    if side.role(field) is Role.PERSON and field in side.linked:
        return False
    if field.role is Role.PERSON and side.reading.is_citation:
        is_cut_short = any(one.has("others", "with") for one in side.other.fields)
        follows_surname = (
            before is not None
            and before in side.linked
            and before.words[-1:] == [one for one in before.words[-1:] if one in side.partner]
            and field.gap.strip() in (",", "(")
        )
        is_given_name = (
            follows_surname and before is not None and size(one for one in before.words if one.is_capitalised) == 1
        )
        is_cut_short |= _is_only_the_first_author_shared(side)
        return Role.PERSON in side.shared_roles and not (is_cut_short or is_given_name)
    return (field.is_listed and before in side.linked) or (
        after is not None and after.is_listed and after in side.linked
    )


def _is_only_the_first_author_shared(side: Side) -> bool:
    """To name a paper by its first author is a style. To drop the second of three is not."""
    shared = [field for field in side.reading.fields if field.role is Role.PERSON and field in side.linked]
    first = next(field for field in side.reading.fields if field.role is Role.PERSON)
    return (
        shared[:1] == [first]
        and len(set().union(*(side.linked[field] for field in shared))) <= 2 >= len(shared)
        and size(word for field in shared for word in field.words if not word.is_initial) <= 2
        and all(field.before is first and size(field.words) == 1 == size(first.words) for field in shared[1:])
    )


def _is_lacking_from_a_series(side: Side, figure: Term) -> bool:
    """Both give days, times or prices, and one gives more of them."""
    peers = [one for one in side.paired if one.kind == figure.kind]
    if not peers or figure.kind in _MAY_REPEAT or _has_its_own_caption(side, figure):
        return False
    if figure.kind == "time":  # An end may be left out.
        return not (len(peers) == 1 and peers[0].index < figure.index and (figure.ends_range or "\n" in figure.gap))
    if figure.kind == NUMBER:
        is_counting = figure.after is not None and figure.after.is_word and figure.after in figure.neighbours
        return not (side.reading.is_citation or figure.labels or is_counting) and any(
            one in (figure.before, figure.after) and one.field.line == figure.field.line for one in peers
        )
    return figure.kind in ("weekday", "date", "year") or any(one.field.line == figure.field.line for one in peers)


def _has_its_own_caption(side: Side, figure: Term) -> bool:
    """As in `doors 19:00`, or `£9 for members`."""
    if figure.ends_range:
        return False
    fields = {figure.field, *(one.field for one in figure.neighbours)}
    words = [word for field in fields for word in field.terms if word.is_word and not word.is_filler]
    if figure.kind == "weekday":
        words = [word for word in words if word.is_content]
    return bool(words) and not any(word in side.partner for word in words)
