"""Addresses, phone numbers, codes, and the parts of a program's names that are not words."""

from collections.abc import Iterator

import phonenumbers
import regex

from revoir.consistency.matching.reading.figures.patterns import Found, written_as
from revoir.consistency.matching.reading.terms import WORD, Term

_URL_END = r"""[^\s<>"“”()、。]*(?<![.,;:\]])"""
_FUNCTION = r"(?-i:(?<!-)\b[a-z_][\da-zA-Z_]*|[a-z][A-Z][\da-zA-Z]*|\.[A-Z]\w*|\b[A-Z_]{2,}(?=\( ?[a-z*]))"
_DECLARED = regex.compile(r"(?<=[(,])([^,]*?[\w\]>])([ *&]+)(\w+)(?=\s*[,)])")  # A type and a name, as in C
_LAYOUT = regex.compile(r"[\s\[\]]|(?<=\d)_(?=\d{3})")
_NOT_IN_A_NUMBER = r"(?<!\d[.,:-]?)"
_NO_TIMES = r"(?!\d\d[.:]\d\d ?[-,/ ] ?\d\d[.:]|\d{4} ?- ?\d{4}(?!-))"  # 09.00-12.30, 0900-1230
_NANP_WITH_TRUNK = 11


@written_as(r"(?<![\w.+-])(?P<name>[a-z\d._+-]+)(?:@| ?[\[(]at[\])] ?)(?P<host>[a-z\d-]+(?:\.[a-z\d-]+)+)")
def email(found: Found) -> Iterator[Term]:
    yield Term(found.span(), "email", f"{found['name']}@{found['host']}".lower())


@written_as(
    rf"(?:https?://|\bwww\.|\b10\.\d{{4,9}}/){_URL_END}",
    rf"(?<![\w.-])(?:[a-z\d-]+\.)+(?:com|org|edu|gov|fr|jp|uk)(?!\.?\w)(?:/{_URL_END})?",
)
def link(found: Found) -> Iterator[Term]:
    key = regex.sub(r"^(?:https?://)?(?:www\.)?(?:(?:dx\.)?doi\.org/)?|/$", "", found[0].lower())
    yield Term(found.span(), "doi" if key.startswith("10.") else "link", key or found[0])


@written_as(
    r"(?<![^\s(\[,`/])(?:--[a-z][a-z\d-]+|-[a-z](?![\w-]))",
    r"""(?<![^\s(`"'])/[a-z{:<][a-z\d_{}:<>/.-]*(?<![.:])""",
)
def option_or_path(found: Found) -> Iterator[Term]:
    """Each is one word. `{id}` is `:id`, and `-v` is not `-V`."""
    yield Term(found.span(), WORD, regex.sub(r"[{}<>:]|/$", "", found[0]) or found[0])


@written_as(rf"\((?<={_FUNCTION}\()(?![\d, ]+\)|-)(?:[ -'*-~]|\([ -'*-~]*\))*\)")
def arguments(found: Found) -> Iterator[Term]:
    """A signature may leave out its types, its names or its defaults, but not a parameter."""
    key = _LAYOUT.sub("", found[0]).replace("'", '"')
    untyped = regex.sub(r":[^,=)]*", "", key)
    also = {untyped, *(regex.sub(r"=[^,)]*", "", text) for text in (key, untyped))}
    also |= {_LAYOUT.sub("", _DECLARED.sub(kept, found[0])) for kept in (r"\1\2", r"\3")}
    if key != "()":
        yield Term(found.span(), "arguments", key, frozenset(also))


@written_as(r"(?<![\d-])97[89](?:[ -]?\d){10}(?!\d)|(?<=isbn:? ?)\d(?:[ -]?[\dx]){9}|(?<=〒 ?)\d{3}-?\d{4}")
def code(found: Found) -> Iterator[Term]:
    yield Term(found.span(), "code", regex.sub(r"[ -]", "", found[0]).lower())


@written_as(
    r"(?<!\d[.,-]?)\(?(?:\+|00)[1-9](?:(?:[ .-]|\)[ -]?|[ -]?\((?=\d+\) ?\d))?\d){6,14}(?!\d)",
    rf"{_NOT_IN_A_NUMBER}{_NO_TIMES}\(?0[1-9](?:(?:[ .-]|\) ?|\((?=\d+\)\d))?\d){{7,9}}(?![\d:])",
    rf"{_NOT_IN_A_NUMBER}(?:1[ .-])?(?:\(\d{{3}}\) ?|\d{{3}}[ .-])\d{{3}}[ .-]\d{{4}}(?!\d)",
)
def phone(found: Found) -> Iterator[Term]:
    digits = regex.sub(r"\D", "", found[0].replace("(0)", ""))
    if found[0].lstrip("(").startswith(("+", "00")):
        key, *also = _international(digits.removeprefix("00"))
    else:
        key, also = digits, [digits.removeprefix("1")] if len(digits) == _NANP_WITH_TRUNK else []
    yield Term(found.span(), "phone", key, frozenset(also))


def _international(digits: str) -> list[str]:
    """It is also its national number, since a page at home leaves the country out."""
    try:
        number = phonenumbers.parse(f"+{digits}")
    except phonenumbers.NumberParseException:
        return [f"+{digits}"]
    national = phonenumbers.national_significant_number(number)
    region = phonenumbers.region_code_for_country_code(number.country_code or 0)
    trunk = phonenumbers.ndd_prefix_for_region(region, strip_non_digits=True) or ""
    return [f"+{number.country_code}{national}", national, trunk + national]
