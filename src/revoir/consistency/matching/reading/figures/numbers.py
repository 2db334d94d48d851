"""Numbers with no unit, in digits, in words and in Roman numerals."""

from collections.abc import Iterator
from decimal import Decimal

import regex

from revoir.consistency.matching.reading.figures.patterns import Found, written_as
from revoir.consistency.matching.reading.terms import NUMBER, Term
from revoir.consistency.matching.reading.vocabulary import CARDINALS, MULTIPLIERS, ORDINALS, PARTS, TENS, any_of
from revoir.consistency.tokens import MINUS, plain

_GROUPED = r"[1-9]\d{0,2}(?P<sep>[,.'’_])\d{3}(?:(?P=sep)\d{3}){0,5}(?!\d)(?:(?!(?P=sep))[.,]\d\d?(?!\d))?"
_DIGITS = rf"(?<!\d)(?:{_GROUPED}|\d{{1,25}}(?:[.,]\d{{1,25}})?(?!\d))"
_SPACED = r"(?<![\w.,])[1-9]\d{0,2}(?: \d{3}){1,4}(?!\d)(?:[.,]\d\d?(?!\d))?"
# Before a unit, `1 1/2` and `2 140` are each one number. Without one, they are more often two.
BEFORE_A_UNIT = (
    rf"(?P<number>(?:{MINUS})?(?:{_SPACED}|(?:(?<!\d)\d\d? )?(?<!\d)\d[/⁄]\d|{_DIGITS}|(?<![.\p{{L}}])\.\d{{1,9}}))"
)
_FRACTION = r"(?:\d\d? (?=\d⁄))?(?<![\d/])\d[/⁄]\d(?![\d/])"
_ALONE = (
    rf"(?P<number>(?:{MINUS}|(?<=\.\.|[~〜:=])[-−])?(?:{_FRACTION}|{_SPACED}(?<= \d00)|{_DIGITS}|(?<!\S)\.\d{{1,9}}))"
)
_ORDINAL_ENDING = "(?:st|nd|rd|th|i?[èe]mes?|[èe]res?|ers?|re|es?)"
_ALSO_OTHER_WORDS = ("un", "une", "sept", "neuf")
_NUMERALS = CARDINALS | ORDINALS | TENS
CARDINAL = any_of(name for name in CARDINALS if name.isascii() and name not in _ALSO_OTHER_WORDS)
_ONES = f"(?:{any_of(ORDINALS)}|{CARDINAL})"
_ROMAN_DIGITS = {"i": 1, "v": 5, "x": 10, "l": 50}


def values(number: str) -> list[Decimal]:
    """The likelier reading first: 1,250 is most often over a thousand."""
    number = number.replace("−", "-")
    if fraction := regex.fullmatch(r"(-?\d*?) ?(\d)[/⁄]([1-9])", number):
        whole = Decimal(fraction[1].strip("-") or 0) + Decimal(fraction[2]) / Decimal(fraction[3])
        return [-whole if number.startswith("-") else whole]
    if regex.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", number):
        return [Decimal(regex.sub("[.,]", "", number)), Decimal(number.replace(",", "."))]
    if grouped := regex.fullmatch(r"(-?[1-9]\d{0,2}(?:[ ,.'’_]\d{3})+)(?:[.,](\d\d?))?", number):
        return [Decimal(f"{regex.sub(r'[^0-9-]', '', grouped[1])}.{grouped[2] or 0}")]
    return [Decimal(regex.sub(r"[,/⁄]", ".", number.replace(" ", "")))]


def as_key(value: Decimal) -> str:
    text = f"{value:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _plain_number(text: str, span: tuple[int, int]) -> Term:
    """Version 3.10 is not 3.1, so a zero counts unless all decimals are zeros. 8,50 can only be 8.5."""
    if regex.fullmatch(r"(?:1[789]|20)\d\d", text):
        return Term(span, "year", text)
    first, *others = values(text)
    also = [*map(as_key, others), *([f"{first:.2f}"] if regex.search(r",\d\d$", text) else [])]
    if days := regex.fullmatch(r"(\d)/(\d)", text):  # It may be a date too.
        also += [f"date {days[1]}/{days[2]}", f"date {days[2]}/{days[1]}"]
    is_exact = regex.fullmatch(r"[1-9]\d*\.\d*[1-9]0|0\d\d+", text)
    return Term(span, NUMBER, text if is_exact else as_key(first), frozenset(also))


@written_as(r"\b0x[\da-f]{1,16}\b")
def hexadecimal(found: Found) -> Iterator[Term]:
    yield Term(found.span(), NUMBER, str(int(found[0], 16)))


@written_as(r"(?<!\d\.?)\d+(?:\.\d+){2,9}(?<!^\d\d?\d?(?:\.\d{3})+)")
def _version(found: Found) -> Iterator[Term]:
    yield Term(found.span(), NUMBER, found[0])


@written_as(r"(?<![\d.,])(?P<first>\d{1,6})(?:--?|–|(?<=(?:19|20)\d\d)/)(?P<last>\d{1,6})(?![.,]?\d)")
def _range(found: Found) -> Iterator[Term]:
    """Pages 100–12 may end at 112, and 1998–03 in 2003."""
    first, last = found["first"], found["last"]
    end = _plain_number(last, found.span("last"))
    whole = int(first[: max(0, len(first) - len(last))] + last)
    end.also |= {str(whole + 10 ** len(last) if whole < int(first) else whole)}
    yield from (_plain_number(first, found.span("first")), end)


@written_as(rf"(?<![\d.,])(?P<count>[1-9]\d{{0,3}}){_ORDINAL_ENDING}\b|(?<=第 ?)(?P<count>[1-9]\d*)(?= ?回)")
def _ordinal(found: Found) -> Iterator[Term]:
    yield Term(found.span(), "ordinal", found["count"])


@written_as(rf"{_ALONE}(?: ?(?P<times>万|億|(?-i:k|M)\b|[mb]illion|doz(?:en)?\b))?")
def _number(found: Found) -> Iterator[Term]:
    if found["times"]:
        yield Term(found.span(), NUMBER, as_key(values(found["number"])[0] * MULTIPLIERS[plain(found["times"])]))
    else:
        yield _plain_number(found["number"], found.span())


@written_as(r"(?<![\w.])\d(?:\.\d{1,9})?e[-+]?\d\d?\b")
def _with_exponent(found: Found) -> Iterator[Term]:
    yield Term(found.span(), NUMBER, as_key(Decimal(found[0])))


@written_as(r"\d+")
def _too_long_to_count(found: Found) -> Iterator[Term]:
    yield Term(found.span(), NUMBER, found[0])


@written_as(rf"\b{any_of(PARTS)}\b")
def fraction_in_words(found: Found) -> Iterator[Term]:
    yield Term(found.span(), NUMBER, PARTS[plain(found[0])], frozenset([plain(found[0])]))


@written_as(rf"\b(?:(?P<tens>{any_of(TENS)})(?:[ -](?P<ones>{_ONES}|sept|neuf))?|(?P<ones>{_ONES})(?:(?<=me)s)?)\b")
def _spelled(found: Found) -> Iterator[Term]:
    words = [plain(word) for word in (found["tens"], found["ones"]) if word]
    kind = "ordinal" if words[-1] in ORDINALS or words[-1].endswith(("th", "me")) else NUMBER
    yield Term(found.span(), kind, str(sum(_NUMERALS[word] for word in words)), frozenset([plain(found[0])]))


@written_as(
    rf"(?-i:\b(?P<roman>(?=[IVX]{{2}})X{{0,3}}(?:IX|IV|V?I{{0,3}}))(?<=[IVX]))({_ORDINAL_ENDING})?(?![a-z])",
    r"(?<=\.?, )(?P<roman>(?=[ivxl]{2})(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3}))(?<=[ivxl])(e)?(?= \(\d)",  # A volume
)
def _roman(found: Found) -> Iterator[Term]:
    digits = [_ROMAN_DIGITS[letter] for letter in plain(found["roman"])]
    value = sum(-digit if digit < after else digit for digit, after in zip(digits, [*digits[1:], 0], strict=True))
    yield Term(found.span(), "ordinal" if found[2] else NUMBER, str(value), frozenset([found["roman"].lower()]))


in_digits = [*_with_exponent, *_version, *_range, *_ordinal, *_number, *_too_long_to_count]
in_words = [*_spelled, *_roman]
