"""Groups terms into fields. A field is what one side may leave out, or put elsewhere, as a whole."""

import itertools

import regex

from revoir.consistency.matching.reading.terms import NUMBER, FieldRole, ItemField, Term, size

_BREAK = regex.compile(
    r"""[,;!?()\[\]{}"“”„«»「」『』【】〈〉《》、。|\n—―•·→⇒]|(?<!:):(?!:)|\s[-–/]+\s|->|\.\.|\s['‘]|['’](?:\s|\.)"""
)
_OPENING_QUOTE = regex.compile(r"""[\s(,:.]["'‘]$|[“„«「『] ?$""")
_CLOSING_QUOTE = regex.compile(r"""["”»」』]|['’](?:\W|$)""")
_HALF_A_NAME = regex.compile(r"[\p{Han}\p{Hiragana}]{1,3}")
_KATAKANA = regex.compile(r"\p{Katakana}")
_ENDS_A_FIELD = ("money", "time", "date", "weekday", "phone", "email", "link", "arguments")
_LONGEST_NAME = 4


def split_into_fields(terms: list[Term]) -> list[ItemField]:
    fields: list[ItemField] = []
    line, is_quoted, is_in_list = 0, False, False
    for term in terms:
        line += term.gap.count("\n")
        is_quoted = bool(_OPENING_QUOTE.search(term.gap if term.before else f" {term.gap}")) or (
            is_quoted and not _CLOSING_QUOTE.search(term.gap)
        )
        if not term.before:
            fields.append(ItemField([], line, is_quoted=is_quoted))
        elif (is_listed := _joins_names(term, fields[-1])) or _starts_field(term.before, term, fields[-1]):
            is_alike = len(fields[-1].terms) <= 2 and term.text[0].islower() and fields[-1].terms[0].text[0].islower()
            is_listed |= is_in_list and is_alike and term.gap.strip() == ","
            is_in_list = ":" in term.gap or (is_in_list and is_listed)
            fields.append(ItemField([], line, is_quoted=is_quoted, is_listed=is_listed))
        fields[-1].terms.append(term)
        term.field = fields[-1]
    for field in fields:
        _attach_honorifics(field)
    return fields


def _joins_names(term: Term, field: ItemField) -> bool:
    """`Ann Lee and Bob Roy` is two fields, and `Trinidad and Tobago` is one."""
    if term.is_unspaced:
        return term.gap == "・" and not _KATAKANA.match(term.text) and all(one.is_word for one in field.terms)
    if "and" not in term.also or not (term.before and term.after and term.after.is_capitalised):
        return False
    if term.before.is_initial and term.before.is_dotted:
        return True
    names = [word for word in field.words if len(word.text) > 3]
    is_name = 1 < len(field.words) <= _LONGEST_NAME and all(word.is_capitalised for word in names)
    surname = term.after.after
    return is_name and surname is not None and surname.is_word and surname in term.after.neighbours


def _starts_field(before: Term, term: Term, field: ItemField) -> bool:
    if (before in term.labels and ":" not in term.gap) or term.span == before.span:
        return False
    if term.is_initial and term.gap.strip() in (",", "(") and before.is_capitalised:
        return not _are_initials_after_a_surname(term, field)
    if before.key == "no" and before.is_optional and not term.is_word:
        return False
    if _BREAK.search(term.gap) or before.kind in _ENDS_A_FIELD:
        return True
    if "." in term.gap and (" " in term.gap or term.is_unspaced):
        return not _is_within_a_name(before, term, field)
    if term.is_unspaced and before.is_unspaced:
        return _parts_unspaced(term, field)
    if term.is_unspaced and term.gap == " " and before.gap == "-" and not before.is_word:  # After a street number
        return True
    if not before.is_word and before.kind not in (NUMBER, "ordinal"):
        return term.is_capitalised or (term.is_unspaced and bool(term.gap))
    return term.is_a("with") and not term.is_capitalised and bool(term.after and term.after.is_capitalised)


def _are_initials_after_a_surname(first: Term, field: ItemField) -> bool:
    """Those of `Quill, M. J.`, and not those of `Ann Lee, M. Quill`."""
    if any(word.is_initial for word in field.words) or size(field.words) > _LONGEST_NAME:
        return False
    after = next((term for term in first.following() if not term.is_initial), None)
    if (
        after
        and after.is_capitalised
        and after.gap == ". "
        and not after.next
        and not (after.after and after.after.gap[:1] in ".:")
    ):
        return False  # Keynote, M. Quill, 9:00
    if size(word for word in field.words if word.is_capitalised) == 1:
        return first.is_dotted or (after is not None and after.gap.strip() in (",", ".", ";"))
    return first.is_dotted and (after is None or _BREAK.search(after.gap) is not None)


def _is_within_a_name(before: Term, term: Term, field: ItemField) -> bool:
    """Whether the full stop between them belongs to an initial or a known abbreviation, and so ends nothing."""
    if not before.is_initial:
        is_short = any(len(other) > len(before.key) and other[0] == before.key[0] for other in before.also)
        is_short &= before.text[1:].islower()
        is_last = before.before is not None and before in before.before.labels  # 2nd ed. Leeds
        return before.is_word and is_short and bool(before.classes) and not before.is_a("others") and not is_last
    if (term.is_initial and term.is_dotted) or all(word.is_initial or word.is_a("honorific") for word in field.words):
        return True
    if not term.is_capitalised or any("," in one.gap for one in field.terms[1:]):
        return False
    # `Mara J. Quill` ends there, and `Quill M. Graph sketching` does not.
    after = next((one for one in term.following() if one.gap != "-"), None)
    if after and "and" in after.also:
        return bool(after.after and after.after.is_capitalised)
    return not (after and after.is_word and after.gap == " ") or after.is_acronym or after.key in ("jr", "sr")


def _parts_unspaced(term: Term, field: ItemField) -> bool:
    """A space ends a field, except between a surname and a given name. A job's title needs no space."""
    if term.is_a("job") or "/" in term.gap:
        return True
    if not term.gap.strip("・-"):
        return False
    ends = ("job", "suffix", "others")
    rest = itertools.takewhile(lambda one: one.is_unspaced and not one.gap and not one.is_a(*ends), term.following())
    halves = (field.terms, [term, *itertools.islice(rest, _LONGEST_NAME)])
    is_name = all(_HALF_A_NAME.fullmatch("".join(one.text for one in half)) for half in halves)
    return not is_name or any(len(one.text) > 1 for half in halves for one in half)


def _attach_honorifics(field: ItemField) -> None:
    """`Professor` is an honorific before a name, and a job anywhere else."""
    honorifics = list(itertools.takewhile(lambda term: term.is_a("honorific"), field.terms))
    rest = field.terms[len(honorifics) :]
    if honorifics and rest and rest[0].is_capitalised:
        field.role = FieldRole.PERSON
        for honorific in honorifics:
            honorific.is_optional = not honorific.is_initial or honorific.is_dotted
        for word in rest:
            word.labels += honorifics
