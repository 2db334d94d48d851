"""Details that both sides give, and give differently."""

from collections.abc import Iterator

from revoir.consistency.matching.alignment import PairSide
from revoir.consistency.matching.reading.terms import (
    LABELS,
    NUMBER,
    TOPICS,
    VENUE_STYLE,
    FieldRole,
    ItemField,
    Term,
    size,
)
from revoir.consistency.matching.reading.vocabulary import UNITS

_UNKNOWN = "words"  # The kind of a detail whose words do not tell what it is.
_KINDRED = ({"time", "duration"}, {"period", "duration"}, {"period", "amount"}, {"ordinal", NUMBER})
# Kinds of figure that a bare number cannot be.
_NEVER_BARE = {"year", "date", "weekday", "period", "ordinal", "pages"} | {
    "phone",
    "email",
    "link",
    "doi",
    "code",
    "arguments",
}
_MAY_BE_REPLACED = ("generic", "dimension", "instalment", "packing")
_CALENDAR = {"weekday ": "weekday", "month ": "date"}
_SHORTEST_PHONE = 6


def kind_of(side: PairSide, word: Term) -> str | None:
    """What kind of detail it is part of. None for what contradicts nothing."""
    field, role = word.field, side.role(word.field)
    if role is FieldRole.VENUE and (style := next((name for name in VENUE_STYLE if word.is_a(name)), None)):
        return None if style == "ceremonial" else style
    if role is FieldRole.PERSON and FieldRole.TITLE in side.shared_roles:
        if field in side.linked or side.follows_shared_surname(field):
            return "given name"
        is_after_title = any(one.terms[0].index < word.index for one in side.reading.subject)
        return "town" if is_after_title and len(field.words) == 1 and not field.is_listed else "author"
    if role is FieldRole.SUBTITLE:
        return "subtitle"
    if word.is_a("colour"):
        return "colour"
    if field.has_own_figure and role is None and field not in side.paired_fields:
        return "caption"
    is_settled = FieldRole.VENUE in side.shared_roles or side.shares_publisher
    if is_settled and field not in side.linked and not field.topic:  # Notes, such as a town or a prize.
        return "town" if field.is_all_names else _short_note(field)
    return field.topic or _UNKNOWN


def has_a_rival(side: PairSide, kind: str | None, rivals: set[str | None]) -> bool:
    if kind is None or kind in rivals:
        return kind is not None
    if kind in ("town", _UNKNOWN) and not rivals.isdisjoint(("town", _UNKNOWN)):
        return True
    may_be_anything = FieldRole.VENUE not in side.shared_roles
    known = (*TOPICS, "colour")
    return may_be_anything and (
        not rivals.isdisjoint(known) if kind == _UNKNOWN else kind in known and _UNKNOWN in rivals
    )


def replaces_a_word(side: PairSide, word: Term) -> bool:
    """`low season` and `high season`, even where the other's word could have been left out."""
    for ours in word.neighbours:
        anchor = side.partner.get(ours)
        if anchor and anchor.is_word and not anchor.is_filler and not word.is_a("place", "unit"):
            rival = anchor.before if ours is word.after else anchor.after
            if (
                rival
                and rival.field is anchor.field
                and ours.field is word.field
                and rival not in side.partner
                and rival.is_a(*_MAY_BE_REPLACED)
            ):
                return True
    return False


def is_another_figure(word: Term, figures: list[Term]) -> bool:
    """A word that may be a figure itself: the numeral 六, or the `day` beside `half a day`."""
    kinds = {NUMBER, "ordinal"} if any(map(str.isdigit, word.also)) else set()
    if len(word.key) > 2:  # Two letters may be short for anything.
        kinds |= {kind for prefix, kind in _CALENDAR.items() if any(key.startswith(prefix) for key in word.also)}
    if (unit := UNITS.get(word.key)) and len(word.key) > 2:
        kinds |= {unit.kind, "period"}
    return bool(kinds) and any(figure.kind in kinds for figure in figures)


def may_be_one_detail(side: PairSide, one: Term, other: Term) -> bool:
    if one.before and side.partner.get(one.before) is other.before and one.gap == other.gap in ("/", "-", ".", ":"):
        return True
    if one.kind == other.kind == NUMBER and one.labels and other.labels:
        return any(label.equals(theirs) for label in one.labels for theirs in other.labels)
    if one.kind == other.kind or (one.ends_range and other.ends_range) or not one.also.isdisjoint(other.also):
        return True
    if {one.kind, other.kind} in _KINDRED:
        return FieldRole.VENUE not in (one.field.role, other.field.role)
    return _may_lack_its_unit(one, other) or _may_lack_its_unit(other, one)


def _may_lack_its_unit(bare: Term, other: Term) -> bool:
    if bare.kind != NUMBER or bare.labels or (bare.counted and other.kind in ("money", "time")):
        return False
    digits = len(bare.key) if bare.key.isdigit() else 0
    is_as_long = digits == 4 if other.kind == "year" else other.kind in ("phone", "code") and digits >= _SHORTEST_PHONE
    return other.kind not in _NEVER_BARE or is_as_long


def _short_note(field: ItemField) -> str | None:
    """`paperback` may stand against `hardback`, but hardly a remark of several words."""
    return _UNKNOWN if size(field.words) <= 1 else None


def other_labels(side: PairSide, other: PairSide) -> Iterator[Term]:
    """Labels in whose place the other side has another."""
    for term in side.reading.terms:
        if term.labels and term in side.partner and _are_labelled_apart(term, side.partner[term]):
            yield from term.labels
    # `arrives` and `departs` need not stand next to their time.
    ours, theirs = (
        [t for t in one.reading.terms if t.is_a("travel") and t not in one.partner] for one in (side, other)
    )
    if theirs and not any(term.equals(rival) for term in ours for rival in theirs):
        yield from ours


def _are_labelled_apart(one: Term, other: Term) -> bool:
    """`Tel` and `Fax`, `Dr` and `Prof`."""
    for family in (*LABELS, "honorific", "ending", "generic", "suffix"):
        ours, theirs = ([label for label in term.labels if label.is_a(family)] for term in (one, other))
        if ours and theirs and not any(label.equals(rival) for label in ours for rival in theirs):
            return True
    return False
