"""Finds a text's dates, times, prices, measures, phone numbers and other figures, each under a key for its value."""

import regex

from revoir.consistency.matching.reading.figures import amounts, dates, identifiers, numbers, times
from revoir.consistency.matching.reading.figures.patterns import TAKEN, Found, Notation
from revoir.consistency.matching.reading.terms import Term

# In this order, each from what the earlier ones have left: the less likely a form is to occur by chance, the earlier.
_FIRST = [*identifiers.email, *identifiers.link, *identifiers.option_or_path, *identifiers.arguments]
_IN_DIGITS = [
    *identifiers.code,
    *numbers.hexadecimal,
    *amounts.period_in_digits,
    *dates.in_digits,
    *identifiers.phone,
    *times.in_digits,
    *amounts.money,
    *amounts.measure,
    *numbers.in_digits,
]
_IN_WORDS = [
    *amounts.known_period,
    *amounts.nothing_to_pay,
    *dates.in_words,
    *times.noon_in_words,
    *amounts.any_period,
    *numbers.fraction_in_words,
    *amounts.measure_in_words,
    *numbers.in_words,
]
_DIGIT = regex.compile("[0-9]")


def figures(text: str) -> tuple[list[Term], str]:
    """Also the text with each character that they took replaced by TAKEN."""
    terms: list[Term] = []
    for form in (*_FIRST, *(_IN_DIGITS if _DIGIT.search(text) else ()), *_IN_WORDS):
        text = _take(form, text, terms)
    return terms, text


def _take(form: Notation, text: str, terms: list[Term]) -> str:
    def blank(found: Found) -> str:
        terms.extend(form.read(found))
        return TAKEN * len(found[0])

    return str(form.pattern.sub(blank, text))
