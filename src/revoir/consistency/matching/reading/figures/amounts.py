"""Prices, measures, and what they are for: per month, per kilo."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from revoir.consistency.matching.reading.figures.numbers import BEFORE_A_UNIT, CARDINAL, as_key, values
from revoir.consistency.matching.reading.figures.patterns import TAKEN, Found, written_as
from revoir.consistency.matching.reading.terms import NUMBER, Term
from revoir.consistency.matching.reading.vocabulary import (
    CARDINALS,
    CURRENCIES,
    MULTIPLIERS,
    PERIODS,
    SENSES,
    TENS,
    UNITS,
    Sense,
    UnitOfMeasure,
    any_of,
)
from revoir.consistency.tokens import plain

_NO_LETTER = r"(?![a-zà-ÿ])"
_SUM = rf"{BEFORE_A_UNIT}(?: ?(?P<times>{any_of(MULTIPLIERS)}){_NO_LETTER}(?P<rest>(?<=万)\d,?\d{{0,3}}千?)?)?"
_CURRENCY = rf"(?P<currency>(?<![a-z]){any_of(CURRENCIES)}{_NO_LETTER}|\p{{Sc}})"
_CENTS = r"(?P<cents>(?<=€)(?:\d\d| \d\d(?! ?(?!l[ea] |par )\w))(?![.,]?\d))?"
_FROM = r"(?P<least>\b(?:from|dès|[àa] partir de) )?"
_ONWARDS = r"(?P<least>(?:(?<=円|¥ ?[\d,]+)[~〜]|(?<=円|\d)から)(?! ?[\d¥]))?"
# Not `5 in stock`, `220 W. 5th Street`, `5 go free`, `1990s` or the model `X2S`.
_UNIT = (
    rf"(?P<unit>{any_of(UNITS)})(?![a-wyzà-ÿ目隔]|['’]\w|(?<=[\d ]in) \w|(?<= w)\. \w|(?<=')\d)"
    r"(?<!(?-i:go|mo|(?:19|20)\d0s|\dM(?= [a-z])|\dS|[A-Z]\d+ ?[Vv]))"
)
_FACTOR = rf"(?<![a-z]){BEFORE_A_UNIT} ?[x×*] ?(?:奥行き?|高さ|[DHP](?=\d))?"
_COUNT = (
    rf"(?:(?:one|a) (?=hundred))?(?P<number>{any_of(TENS)}(?:-{CARDINAL})?|{CARDINAL}|half|demie?|une?(?= kilo| litre))"
)
_AFTER_PER = rf"(?<=\bper |\bpar |\bau |{TAKEN} ?/ ?|[a-z回件]\.? ?/ ?|{TAKEN} (?:an? |l[ea] |l'))"


@written_as(
    rf"{_FROM}(?<!\d|(?<!\w)\d{{1,3}} (?=€ )){_CURRENCY} ?{_SUM}(?:[.,][-–](?!\d))?{_ONWARDS}",
    rf"{_FROM}{_SUM}(?:[.,][-–])? ?(?!¢){_CURRENCY}{_CENTS}{_ONWARDS}",
    r"(?<![\w.])(?P<number>\d\d?)(?P<pence>p\b(?!\.)| ?¢| cents\b)",
)
def money(found: Found) -> Iterator[Term]:
    parts = defaultdict(str, {name: plain(text) for name, text in found.groupdict().items() if text})
    value = values(found["number"])[0] * MULTIPLIERS.get(parts["times"], 1)
    value += Decimal(parts["rest"].replace(",", "").replace("千", "000") or 0) + Decimal(parts["cents"] or 0) / 100
    sign = CURRENCIES.get(parts["currency"], parts["currency"])
    if parts["pence"]:
        sign, value = "£" if parts["pence"] == "p" else "$", value / 100
    key = f"{'from ' if parts['least'] else ''}{sign}{as_key(value)}"
    yield Term(found.span(), "money", key, frozenset([as_key(value), f"{value:.2f}"]))


@written_as(rf"(?:{_FACTOR}){{0,2}}{BEFORE_A_UNIT}(?P<thousands>k(?= mi))?[ -]?{_UNIT}")
def measure(found: Found) -> Iterator[Term]:
    """`30 x 40 cm` is two lengths, and `6 x 75 cl` a count and an amount."""
    unit = UNITS[plain(found["unit"])]
    if found["thousands"]:  # 42k miles
        unit = unit._replace(factor=unit.factor * 1000)
    *factors, (last, (start, _)) = zip(found.captures("number"), found.spans("number"), strict=True)
    for number, span in factors:
        is_length = unit.kind == "length"
        yield _in_unit(span, values(number), unit) if is_length else Term(span, NUMBER, as_key(values(number)[0]))
    term = _in_unit((start, found.end()), values(last), unit)
    if found["unit"] == "キロ":  # Also kilometres
        term.also |= {_in_unit(term.span, values(last), UNITS["km"]).key}
    yield term


@written_as(rf"\b{_COUNT}(?: an?)?[ -]{_UNIT}(?<!\b(?:sec|in|an|.))")
def measure_in_words(found: Found) -> Iterator[Term]:
    count = sum((Decimal((CARDINALS | TENS).get(word, "0.5")) for word in plain(found["number"]).split("-")), Decimal())
    yield _in_unit(found.span(), [count], UNITS[plain(found["unit"])])


@written_as(r"(?<=(?:^|[\n,:(–—-]) ?)(?:free|gratuite?|無料)(?=$| ?[\n,)])(?<!\w-\w+)")
def nothing_to_pay(found: Found) -> Iterator[Term]:
    yield Term(found.span(), "money", "0", frozenset([plain(found[0]), *(f"{sign}0" for sign in CURRENCIES.values())]))


def _in_unit(span: tuple[int, int], readings: list[Decimal], unit: UnitOfMeasure) -> Term:
    key, *others = (as_key(value * unit.factor) + unit.base for value in readings)
    return Term(span, unit.kind, key, frozenset([*map(as_key, readings), *others]))


def _period(found: Found) -> Iterator[Term]:
    """`per month` is the measure `1 month`."""
    word = plain(found["period"])
    key = PERIODS.get(word, word)
    if key.startswith("1 "):
        key = _in_unit(found.span(), [Decimal(1)], UNITS[key.removeprefix("1 ")]).key
    yield Term(found.span(), "period", key, SENSES.get(word, Sense()).synonyms | {word})


period_in_digits = written_as(r"(?<![\d月])1(?P<period>日|時間|分)(?:あたり|当たり|につき|(?=\d+[万千回円]))")(_period)
known_period = written_as(
    rf"{_AFTER_PER}(?P<period>{any_of(PERIODS)})(?![a-zà-ÿ\d]|['’/]\w)(?<! (?-i:[A-Z]))",
    rf"(?P<period>\b(?:hourly|weekly|monthly|yearly|annually)\b|[月年]額|(?<={TAKEN} )(?:each|ea|apiece)\b(?! \w))",
)(_period)
any_period = written_as(
    rf"(?<=\bper |{TAKEN}(?: par (?!d[ée]f)|/)|{TAKEN} / (?=\w+tre\b))(?P<period>(?-i:\p{{Ll}}+))\b"
)(_period)
