"""Finds a text's dates, times, prices, measures, phone numbers and other figures, each under a key for its value."""

# ruff: noqa: E501

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import TypeAlias

import phonenumbers
import regex

from revoir.consistency.matching.reading import calendar
from revoir.consistency.matching.reading.terms import NUMBER, WORD, Term
from revoir.consistency.matching.reading.vocabulary import (
    CURRENCIES,
    MULTIPLIERS,
    NUMERALS,
    PERIODS,
    SENSES,
    TENS,
    UNITS,
    Sense,
    any_of,
)
from revoir.consistency.tokens import MINUS, plain

_Found: TypeAlias = "regex.Match[str]"
_NO_LETTER = r"(?![a-zà-ÿ])"
_DIGITS = (
    r"(?<![\d])(?:[1-9]\d{0,2}(?P<sep>[,.'’_])\d{3}(?:(?P=sep)\d{3}){0,5}(?!\d)(?:(?!(?P=sep))[.,]\d\d?(?!\d))?"
    r"|\d{1,30}(?:[.,]\d{1,30})?)"
)
_SPACED = r"(?<![\d\w.,])[1-9]\d{0,2}(?: \d{3}){1,4}(?!\d)(?:[.,]\d\d?(?!\d))?"
_FRACTION = r"(?:(?<!\d)\d{1,2} ?)??\d[/⁄]\d"
_NUMBER = rf"(?P<number>(?:{MINUS})?(?:{_SPACED}|{_FRACTION}|{_DIGITS}|(?<!\.)\.\d+))"
_TIMES = rf"(?: ?(?P<times>{any_of(MULTIPLIERS)}){_NO_LETTER}(?P<rest>(?<=万)\d,?\d{{0,3}}千?)?)?"
_CURRENCY = rf"(?P<currency>(?<![a-z]){any_of(CURRENCIES)}{_NO_LETTER}|\p{{Sc}})"
_AT_LEAST = r"(?P<least>\b(?:from|dès|[àa] partir de) )?"
_UNIT = rf"(?P<unit>{any_of(UNITS)})(?![a-wyzà-ÿ目]|['’]\w|(?<=in) \w|(?<= w)\. \w|(?<=')\d)"
_HALVES = r"(?:\d{1,2} (?=\d⁄))?(?<![\d/])\d[/⁄]\d(?![\d/])"
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10}
_NUMERALS = {plain(name): number for name, number in (NUMERALS | TENS).items()}
_HALF = dict.fromkeys(("half", "demi", "demie"), "0.5")
_UNITS = {plain(name): unit for name, unit in UNITS.items()}
_PERIODS = {plain(name): period for name, period in PERIODS.items()}
TAKEN = "\0"


def _link(found: _Found) -> Iterator[Term]:
    key = regex.sub(r"^(?:https?://)?(?:www\.)?(?:(?:dx\.)?doi\.org/)?|/$", "", found[0].lower())
    yield Term(found.span(), "doi" if key.startswith("10.") else "link", key)


def _email(found: _Found) -> Iterator[Term]:
    yield Term(found.span(), "email", f"{found['name']}@{found['host']}".lower())


def _identifier(found: _Found) -> Iterator[Term]:
    """An option or a path is one word. `{id}` is `:id`, and `-v` is not `-V`."""
    yield Term(found.span(), WORD, regex.sub(r"[{}<>:]|/$", "", found[0]) or found[0])


def _arguments(found: _Found) -> Iterator[Term]:
    """A signature may leave out its types and defaults, but not a parameter."""
    key = regex.sub(r"[\s\[\]]", "", found[0]).replace("'", '"')
    untyped = regex.sub(r":[^,=)]*", "", key)
    if key != "()":
        also = {untyped, regex.sub(r"=[^,)]*", "", key), regex.sub(r"=[^,)]*", "", untyped)}
        declared = r"(?<=[(,])([^,]*?[\w\]>])([ *&]+)(\w+)(?=\s*[,)])"  # As in C and Java
        also |= {regex.sub(r"[\s\[\]]", "", regex.sub(declared, kept, found[0])) for kept in (r"\1\2", r"\3")}
        yield Term(found.span(), "arguments", key, frozenset(also))


def _phone(found: _Found) -> Iterator[Term]:
    """An international number is also its national one, since a page at home leaves the country out."""
    digits = regex.sub(r"\D", "", found[0].replace("(0)", ""))
    if not found[0].lstrip("(").startswith(("+", "00")):
        yield Term(found.span(), "phone", digits, frozenset([digits.removeprefix("1")] if len(digits) == 11 else []))
        return
    digits = digits.removeprefix("00")
    try:
        number = phonenumbers.parse(f"+{digits}")
    except phonenumbers.NumberParseException:
        yield Term(found.span(), "phone", f"+{digits}")
        return
    national = phonenumbers.national_significant_number(number)
    trunk = phonenumbers.ndd_prefix_for_region(
        phonenumbers.region_code_for_country_code(number.country_code or 0), True
    )
    yield Term(found.span(), "phone", f"+{number.country_code}{national}", frozenset([national, f"{trunk}{national}"]))


def _code(found: _Found) -> Iterator[Term]:
    yield Term(found.span(), "code", regex.sub(r"[ -]", "", found[0]).lower())


def _money(found: _Found) -> Iterator[Term]:
    parts = defaultdict(str, {name: text.lower() for name, text in found.groupdict().items() if text})
    value = _values(parts["number"])[0] * MULTIPLIERS.get(parts["times"], 1)
    value += Decimal(parts["rest"].replace(",", "").replace("千", "000") or 0) + Decimal(parts["cents"] or 0) / 100
    sign = CURRENCIES.get(parts["currency"], parts["currency"])
    if parts["pence"]:
        sign, value = "£", value / 100
    key = f"{'from ' if parts['least'] else ''}{sign}{_spelled(value)}"
    yield Term(found.span(), "money", key, frozenset([_spelled(value), f"{value:.2f}"]))


def _period(found: _Found) -> Iterator[Term]:
    """`per month` is the measure `1 month`."""
    word = plain(found["period"])
    unit = UNITS.get(_PERIODS.get(word, "").removeprefix("1 "))
    key = _spelled(unit.factor) + unit.base if unit else _PERIODS.get(word, word)
    yield Term(found.span(), "period", key, SENSES.get(word, Sense()).synonyms | {word})


def _spelled_number(found: _Found) -> Iterator[Term]:
    value = sum(_NUMERALS[plain(word)] for word in (found["tens"], found["ones"]) if word)
    kind = "ordinal" if regex.search("(?:first|seconde?|third|th|mes?|ier|res?)$", found[0].lower()) else NUMBER
    yield Term(found.span(), kind, str(value), frozenset([plain(found[0])]))


def _half_dozen(found: _Found) -> Iterator[Term]:
    yield Term(found.span(), NUMBER, "6")


def _roman(found: _Found) -> Iterator[Term]:
    digits = [_ROMAN_DIGITS[letter] for letter in found["roman"]]
    value = sum(-digit if digit < after else digit for digit, after in zip(digits, [*digits[1:], 0], strict=True))
    yield Term(found.span(), "ordinal" if found["suffix"] else NUMBER, str(value), frozenset([found["roman"].lower()]))


def _measure(found: _Found) -> Iterator[Term]:
    """`30 x 40 cm` is two lengths, and `6 x 75 cl` a count and an amount."""
    unit = _UNITS[plain(found["unit"])]
    numbers = list(zip(found.captures("number"), found.spans("number"), strict=True))
    for number, (start, end) in numbers:
        first, *others = values = _values(number)
        if start != numbers[-1][1][0] and unit.kind != "length":
            yield Term((start, end), NUMBER, _spelled(first))
            continue
        also = [*map(_spelled, values), *(_spelled(value * unit.factor) + unit.base for value in others)]
        end = found.end() if start == numbers[-1][1][0] else end
        yield Term((start, end), unit.kind, _spelled(first * unit.factor) + unit.base, frozenset(also))


def _range(found: _Found) -> Iterator[Term]:
    """Pages 100–12 may end at 112."""
    first, last = found["first"], found["last"]
    whole = first[: max(0, len(first) - len(last))] + last
    yield _plain_number(first, found.span("first"))
    end = _plain_number(last, found.span("last"))
    end.also |= {whole}
    yield end


def _dotted(found: _Found) -> Iterator[Term]:
    yield Term(found.span(), NUMBER, found[0])


def _hexadecimal(found: _Found) -> Iterator[Term]:
    yield Term(found.span(), NUMBER, str(int(found[0], 16)))


def _ordinal(found: _Found) -> Iterator[Term]:
    yield Term(found.span(), "ordinal", found["count"].lstrip("0"))


def _number(found: _Found) -> Iterator[Term]:
    if found["times"]:
        yield Term(found.span(), NUMBER, _spelled(_values(found["number"])[0] * MULTIPLIERS[found["times"].lower()]))
    else:
        yield _plain_number(found["number"], found.span())


def _plain_number(text: str, span: tuple[int, int]) -> Term:
    """Version 3.10 is not 3.1, so a zero counts unless all decimals are zeros. 8,50 can only be 8.5."""
    if regex.fullmatch(r"(?:1[89]|20)\d\d", text):
        return Term(span, "year", text)
    first, *others = _values(text)
    is_exact = regex.fullmatch(r"[1-9]\d*\.\d*[1-9]0", text) or regex.fullmatch(r"0\d\d+", text)
    also = [*map(_spelled, others), *([f"{first:.2f}"] if regex.search(r",\d\d$", text) else [])]
    if days := regex.fullmatch(r"(\d)/(\d)", text):  # It may be a date too.
        also += [f"date {days[1]}/{days[2]}", f"date {days[2]}/{days[1]}"]
    return Term(span, NUMBER, text if is_exact else _spelled(first), frozenset(also))


def _values(number: str) -> list[Decimal]:
    """The likelier reading first: 1,250 is most often over a thousand."""
    number = str(_NUMERALS.get(plain(number)) or _HALF.get(plain(number)) or number.replace("−", "-"))
    if fraction := regex.fullmatch(r"(-?\d*?) ?(\d)[/⁄]([1-9])", number):
        whole = Decimal(fraction[1].strip("-") or 0) + Decimal(fraction[2]) / Decimal(fraction[3])
        return [-whole if number.startswith("-") else whole]
    if regex.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", number):
        return [Decimal(regex.sub("[.,]", "", number)), Decimal(number.replace(",", "."))]
    if grouped := regex.fullmatch(r"(-?[1-9]\d{0,2}(?:[ ,.'’_]\d{3})+)(?:[.,](\d\d?))?", number):
        return [Decimal(f"{regex.sub(r'[^0-9-]', '', grouped[1])}.{grouped[2] or 0}")]
    return [Decimal(regex.sub(r"[,/⁄]", ".", number.replace(" ", "")))]


def _spelled(value: Decimal) -> str:
    return f"{value.normalize():f}"


_Reader = Callable[[_Found], Iterator[Term]]
_URL_END = r"""[^\s<>"“”()、。]*(?<![.,;:\]])"""
_FUNCTION = r"(?-i:(?<!-)\b[a-z_][\da-zA-Z_]*|[a-z][A-Z][\da-zA-Z]*|\.[A-Z]\w*|\b[A-Z_]{2,}(?=\( ?[a-z*]))"
_CENTS = r"(?P<cents>(?<=€)(?:\d\d| \d\d(?! ?\w))(?![.,]?\d))?"
_ONWARDS = r"(?P<least>(?:(?<=円)[~〜]|(?<=円|\d)から)(?! ?[\d¥]))?"
_ORDINAL = "(?:st|nd|rd|th|i?[èe]mes?|[èe]res?|ers?|re|es?)"
_SPELLED = any_of(name for name in NUMERALS if name not in ("un", "une", "sept", "neuf") and name[0].isascii())
# In this order, each from what the earlier ones have left.
_ADDRESSES: list[tuple[str, _Reader]] = [
    (r"(?<![\w.+-])(?P<name>[a-z\d._+-]+)(?:@| ?[\[(]at[\])] ?)(?P<host>[a-z\d-]+(?:\.[a-z\d-]+)+)", _email),
    (rf"(?:https?://|\bwww\.|\b10\.\d{{4,9}}/){_URL_END}", _link),
    (rf"(?<![\w.-])(?:[a-z\d-]+\.)+(?:com|org|edu|gov|fr|jp|uk)(?!\.?\w)(?:/{_URL_END})?", _link),
    (r"(?<![^\s(\[,`/])(?:--[a-z][a-z\d-]+|-[a-z](?![\w-]))", _identifier),
    (r"""(?<![^\s(`"'])/[a-z{:<][a-z\d_{}:<>/.-]*(?<![.:])""", _identifier),
    (rf"\((?<={_FUNCTION}\()(?![\d, ]+\)|-)(?:[ -'*-~]|\([ -'*-~]*\))*\)", _arguments),
]
_WITH_DIGITS: list[tuple[str, _Reader]] = [
    (r"(?<![\d-])97[89](?:[ -]?\d){10}(?!\d)|(?<=isbn:? ?)\d(?:[ -]?[\dx]){9}|(?<=〒 ?)\d{3}-?\d{4}", _code),
    (r"\b0x[\da-f]{1,16}\b", _hexadecimal),
    (r"(?<![\d月])1(?P<period>日|時間|分)(?:あたり|当たり|につき|(?=\d+[万千回円]))", _period),
    *calendar.DATES,
    (r"(?<!\d[.,-]?)\(?(?:\+|00)[1-9](?:(?:[ .-]|\)[ -]?|[ -]?\((?=\d+\) ?\d))?\d){6,14}(?!\d)", _phone),
    (
        r"(?<!\d[.,:-]?)(?!\d\d[.:]\d\d ?[-,/ ] ?\d\d[.:]|\d{4} ?- ?\d{4}(?!-))\(?0[1-9](?:(?:[ .-]|\) ?|\((?=\d+\)\d))?\d){7,9}(?![\d:])",
        _phone,
    ),
    (r"(?<!\d[.,:-]?)(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?!\d)", _phone),
    *calendar.TIMES,
    (rf"{_AT_LEAST}(?<!\d| \d{{1,3}} (?=€ )){_CURRENCY} ?{_NUMBER}{_TIMES}(?:[.,][-–](?!\d))?{_ONWARDS}", _money),
    (rf"{_AT_LEAST}{_NUMBER}{_TIMES}(?:[.,][-–])? ?{_CURRENCY}{_CENTS}{_ONWARDS}", _money),
    (r"(?<![\d.])(?P<number>\d\d?)(?P<pence>p)\b(?!\.)", _money),
    (rf"(?:(?<![a-z]){_NUMBER} ?[x×*] ?){{0,2}}{_NUMBER}[ -]?{_UNIT}(?<!(?-i:go|mo|\d{{4}}s))", _measure),
    (r"(?<![\d.])\d+(?:\.\d+){2,9}(?<!^\d\d?\d?(?:\.\d{3})+)", _dotted),
    (r"(?<![\d.,])(?P<first>\d{1,6})(?:--?|–)(?P<last>\d{1,6})(?![.,]?\d)", _range),
    (rf"(?<![\d.,])(?P<count>[1-9]\d{{0,3}}){_ORDINAL}\b|(?<=第 ?)(?P<count>\d+)(?= ?回)", _ordinal),
    (
        rf"(?P<number>(?:{MINUS})?(?:{_HALVES}|{_SPACED}(?<= [05]00)|{_DIGITS}))(?: ?(?P<times>万|億|(?-i:k)\b|[mb]illion|doz(?:en)?\b))?",
        _number,
    ),
]
_IN_WORDS: list[tuple[str, _Reader]] = [
    (rf"(?:(?<=\bper |\bpar |\bau |{TAKEN} ?/ ?|\p{{L}} ?/ ?|{TAKEN} (?:an?|le|l')? ?)(?P<period>{any_of(PERIODS)})"
     r"|(?P<period>\b(?:hourly|weekly|monthly|yearly|annually)|[月年]額))(?![a-zà-ÿ\d]|['’/]\w)", _period),
    (rf"(?<={TAKEN} )(?P<period>each|ea|apiece|pi[èe]ce)\b(?! \w)", _period),
    (r"\b(?:half(?: a)?[ -]dozen|demi-douzaine)\b", _half_dozen),
    *calendar.NAMES,
    (rf"(?<=\bper |{TAKEN}(?: par |/)|{TAKEN} / (?=\w+tre\b))(?P<period>(?-i:\p{{Ll}}+))\b", _period),
    (rf"\b(?P<number>{_SPELLED}(?<!th|first|seconde?|third|me|ier|re)|{any_of(TENS)}|half|demie?)(?: an?)?[ -]{_UNIT}(?<!\b(?:sec|in|an|.))", _measure),
    (rf"\b(?:(?P<tens>{any_of(TENS)})(?:[ -](?P<ones>{_SPELLED}))?|(?P<ones>{_SPELLED})(?:(?<=me)s)?)\b", _spelled_number),
    (rf"(?-i:\b(?P<roman>(?=[IVX]{{2}})X{{0,3}}(?:IX|IV|V?I{{0,3}}))(?<=[IVX]))(?P<suffix>{_ORDINAL})?(?![a-z])", _roman),
]  # fmt: skip
_ALWAYS, _IF_DIGITS, _LAST = (
    [(regex.compile(pattern, regex.IGNORECASE), reader) for pattern, reader in table]
    for table in (_ADDRESSES, _WITH_DIGITS, _IN_WORDS)
)
_DIGIT = regex.compile("[0-9]")


def figures(text: str) -> tuple[list[Term], str]:
    """Also the text with each character that they took replaced by TAKEN."""
    terms: list[Term] = []

    def take(reader: _Reader, found: _Found) -> str:
        terms.extend(reader(found))
        return TAKEN * len(found[0])

    for pattern, reader in itertools.chain(_ALWAYS, _IF_DIGITS if _DIGIT.search(text) else (), _LAST):
        text = pattern.sub(functools.partial(take, reader), text)
    return terms, text
