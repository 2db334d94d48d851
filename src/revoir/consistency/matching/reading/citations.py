"""Tells a citation's authors, title and venue apart, since each has its own ways of being restyled.

No figure is excused by this, so to take a staff list or a wine list for citations cannot hide a changed one.
"""

import itertools

import regex

from revoir.consistency.matching.reading.terms import NUMBER, SENTENCE, FieldRole, ItemField, size

_PARTICLES = ("van", "von", "der", "den", "del", "dos", "ten", "ter", "bin")
_VENUE_WORDS = ("ceremonial", "meeting", "society", "venue", "other_venue", "alias")
_NOT_IN_CITATIONS = ("money", "phone", "email", "arguments", "weekday")
_JAPANESE_NAME = regex.compile(r"\p{Han}[\p{Han}\p{Hiragana}]{0,5}")
_PRICE = regex.compile(r"\d+[.,]\d\d")
_STOP = regex.compile(r"[.:。\n–—]")
_LONGEST_NAME = 3
_LONGEST_ABBREVIATION = 7


def assign_roles(fields: list[ItemField], known_title: ItemField | None) -> bool:
    """Whether the fields make a citation."""
    people = []
    for field in fields:
        is_credited = _is_credit(field) or (field.is_listed and field.before is not None and _is_author(field.before))
        if field.role is None and _is_name(field) and (is_credited or _has_initial(field)):
            field.role = FieldRole.PERSON
            people.append(field)
    worded = [field for field in fields if any(not word.is_a("qualifier") for word in field.words)]
    title = known_title or (_title(worded) if len(worded) > 1 else None)
    if title and title in worded and (known_title or _is_cited(title, worded, fields)):
        title.role = FieldRole.TITLE
        _assign_opening(worded[: worded.index(title)], title)
        _assign_rest(worded[worded.index(title) + 1 :], title, has_opening=title is not worded[0])
        fields[:] = [field for field in fields if field.terms]
        _mark_pages(fields)
        for term in (term for field in fields if _is_author(field) for term in field.terms):
            term.is_optional &= not (
                (term.text.istitle() or term is term.field.terms[-1])
                and term.is_capitalised
                and term.is_a("filler", "generic")
                and term.key not in ("by", "with", "in")
            )
        return True
    for field in people:  # Elsewhere, the C of `Vitamin C` is no initial.
        field.role = FieldRole.PERSON if any(word.is_initial and word.is_dotted for word in field.words) else None
    return False


def _title(worded: list[ItemField]) -> ItemField | None:
    """What is in quotes, or follows the authors, or comes first."""
    if quoted := next((field for field in worded if field.is_quoted), None):
        return quoted
    is_credited = worded[0].role is None and any(map(_is_credit, worded[1:3]))
    if (
        not _is_name(worded[0])
        or is_credited
        or (worded[0].role is None and _is_author(worded[1]) and _follows_stop(worded[1]))
    ):
        return worded[0]
    further = itertools.takewhile(lambda one: _is_author(one) or (_is_name(one) and not _follows_stop(one)), worded[1:])
    names = [worded[0], *further]
    for field in worded[len(names) :][:1]:
        if not _is_venue(field) or (size(field.words) > _LONGEST_NAME and _follows_stop(field)):
            return field
    return next((field for field in (names[-1], names[0]) if not _is_author(field)), None)


def _is_cited(title: ItemField, worded: list[ItemField], fields: list[ItemField]) -> bool:
    """It takes two of a year, a venue and authors."""
    kinds = {term.kind for field in fields for term in field.terms}
    has_venue = any(_is_venue(field) or field.topic == "publisher" for field in worded[worded.index(title) + 1 :])
    is_job = title.topic and not title.is_quoted and size(title.words) <= _LONGEST_NAME + 1 and not has_venue
    has_price = any(_PRICE.fullmatch(term.text) for term in fields[-1].terms) and not has_venue
    if is_job or has_price or not kinds.isdisjoint(_NOT_IN_CITATIONS):
        return False
    is_set_apart = title.is_quoted or (title is not worded[0] and _follows_stop(title) and _is_name(worded[0]))
    if "\n" in title.gap and not title.is_quoted:  # Any table's row has cells.
        is_set_apart &= worded.index(title) > 1 or size(title.words) > SENTENCE
    is_a_team = _is_name(worded[0]) and any("and" in term.also for term in worded[0].terms) and title is not worded[0]
    has_authors = is_set_apart or is_a_team or any(_is_author(field) or field.has("others") for field in fields)
    return sum(("year" in kinds, has_venue, has_authors)) > 1


def _assign_opening(opening: list[ItemField], title: ItemField) -> None:
    for field in opening:
        field.role = FieldRole.PERSON if _is_name(field) else FieldRole.VENUE if _is_venue(field) else None
    if opening and title.terms[0].text.islower() and "," in title.gap and not _has_initial(opening[-1]):
        opening[-1].role = FieldRole.TITLE  # `Fast, small hashing`


def _assign_rest(rest: list[ItemField], title: ItemField, has_opening: bool) -> None:
    last, has_venue = title, False
    for field, after in zip(rest, [*rest[1:], None], strict=False):
        is_next = field.before is last
        if (
            is_next
            and last.role in (FieldRole.TITLE, FieldRole.SUBTITLE)
            and (field.is_quoted or _continues(field, last))
        ):
            is_subtitle = last.role is FieldRole.SUBTITLE or (
                field.gap.strip() != "," and min(size(title.words), size(field.words)) > 1
            )
            field.role = FieldRole.SUBTITLE if is_subtitle and not field.is_listed else FieldRole.TITLE
        elif is_next and last.role is FieldRole.VENUE and (field.is_listed or _is_abbreviated_on(field, last)):
            for term in field.terms:
                term.field = last
            last.terms, field.terms = last.terms + field.terms, []
            continue
        elif (
            _is_name(field)
            and (field.has("with", "aside") or not (has_opening or has_venue))
            and (
                _is_author(field)
                or field.is_listed
                or field.terms[0].is_optional
                or (after and size(field.words) > 1 and not _has_initial(last))
            )
        ):
            field.role = FieldRole.PERSON
        elif has_venue and _is_author(field) and not any(term.is_dotted for term in field.terms[:-1]):
            field.role = None  # Series B
        elif _is_venue(field) or not (has_venue or _is_publisher(field) or _is_publisher(after)):
            field.role, has_venue = FieldRole.VENUE, True
        last = field


def _continues(field: ItemField, title: ItemField) -> bool:
    if title.is_quoted or _is_author(field) or _is_venue(field) or "\n" in field.gap:
        return False
    is_in_sentence = field.gap.strip() == "," and field.terms[0].text.islower() and not field.terms[0].is_optional
    is_after_dash = field.gap.strip() in ("-", "–", "—") and not _is_name(field) and size(field.words) > 1
    return field.is_listed or is_in_sentence or is_after_dash or field.gap.strip() in (":", "?:")


def _is_abbreviated_on(field: ItemField, venue: ItemField) -> bool:
    """`Phys. Rev. Lett.` is one name."""
    last = venue.terms[-1]
    is_short = all(len(word.text) <= _LONGEST_ABBREVIATION for word in venue.words) and not last.is_acronym
    return (
        field.gap == ". "
        and last.is_word
        and is_short
        and not (field.after and ":" in field.after.gap and field.after.words)
    )


def _mark_pages(fields: list[ItemField]) -> None:
    for term in (term for field in fields if field.role is not FieldRole.TITLE for term in field.terms):
        if term.ends_range and term.before and {term.kind, term.before.kind} - {"year"} == {NUMBER}:
            term.before.kind = term.kind = "pages"


def _follows_stop(field: ItemField) -> bool:
    """Whether more than the comma between two authors comes before it."""
    before = field.terms[0].before
    if field.is_listed or before is None:
        return False
    gap = field.gap[1:] if before.is_initial and field.gap[1:2] in (",", ";") else field.gap
    return not before.field.words or _STOP.search(gap) is not None


def _is_credit(field: ItemField) -> bool:
    """`by Ann Lee`, and not `edited by`."""
    return field.terms[0].key in ("by", "par") or (field.gap == " / " and field.terms[0].is_capitalised)


def _is_author(field: ItemField) -> bool:
    return field.role is FieldRole.PERSON


def _is_publisher(field: ItemField | None) -> bool:
    return field is not None and field.topic == "publisher"


def _is_name(field: ItemField) -> bool:
    words = field.words
    if not words or _is_venue(field) or any(term.kind in (NUMBER, "ordinal") for term in field.terms):
        return False
    terms = field.terms[field.terms.index(words[0]) : field.terms.index(words[-1]) + 1]
    if words[0].is_unspaced:
        return _JAPANESE_NAME.fullmatch("".join(term.text for term in terms)) is not None
    whole = [word for word in words if len(word.text) > 2 and word.key not in _PARTICLES and word.gap != "-"]
    is_phrase = any(
        term.key in ("of", "for", "on", "in", "the") for term in field.terms[: field.terms.index(words[-1])]
    )
    most = _LONGEST_NAME * 2 if any("and" in term.also for term in terms) else _LONGEST_NAME
    return not is_phrase and len(whole) <= most and all(word.is_capitalised for word in whole)


def _has_initial(field: ItemField) -> bool:
    """Dotted, or last as in `Quill MJ`."""
    words = field.words or field.terms
    is_last = words[-1].text.isupper() and len(words[-1].text) <= 2 and not field.topic
    is_dotted = any(term.is_initial and term.is_dotted for term in field.terms)
    return len(field.terms) > 1 and any(len(word.text) > 1 for word in words) and (is_last or is_dotted)


def _is_venue(field: ItemField) -> bool:
    words = field.words
    if not words or field.is_quoted:
        return False
    edges = field.terms if words[0].is_unspaced else [*field.terms[:4], *words[-2:]]
    if any(term.is_a(*_VENUE_WORDS) and (term is words[0] or not term.text.islower()) for term in edges):
        return True
    is_alone = len(words) == 1 and bool(field.gap.strip(" ;")) and not field.is_listed
    return is_alone and words[0].is_acronym and 2 < len(words[0].text) <= _LONGEST_ABBREVIATION
