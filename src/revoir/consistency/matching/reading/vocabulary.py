"""The words, names of days and units in vocabulary.toml, arranged for looking up."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from importlib import resources
from typing import NamedTuple

import regex

from revoir.consistency.tokens import plain

_TABLES = tomllib.loads(resources.files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))


class Sense(NamedTuple):
    classes: frozenset[str] = frozenset()
    synonyms: frozenset[str] = frozenset()


class Unit(NamedTuple):
    kind: str
    base: str
    factor: Decimal


def _spellings(entry: str) -> list[str]:
    return [spelling.strip() for spelling in entry.split(" = ")]


def _entries(text: str) -> list[list[str]]:
    return [_spellings(entry) for entry in " ".join(text.split()).split(",")]


def _numbered(text: str) -> dict[str, int]:
    return {spelling: number for number, entry in enumerate(_entries(text), 1) for spelling in entry}


def _senses() -> dict[str, Sense]:
    classes: dict[str, set[str]] = defaultdict(set)
    synonyms: dict[str, set[str]] = defaultdict(set)
    for name, text in _TABLES["words"].items():
        for entry in _entries(text):
            for spelling in map(plain, entry):
                classes[spelling].add(name)
                synonyms[spelling].update(plain(other).replace(" ", "") for other in entry)
    for prefix, table in (("", NUMERALS), ("weekday ", WEEKDAYS), ("month ", MONTHS)):
        for spelling, number in table.items():
            synonyms[plain(spelling)].add(f"{prefix}{number}")
    return {word: Sense(frozenset(classes[word]), frozenset(synonyms[word])) for word in synonyms}


def any_of(spellings: Iterable[str]) -> str:
    """A pattern that prefers the longest, with or without its accents."""
    both = {form for spelling in spellings for form in (spelling, plain(spelling))}
    return f"(?:{'|'.join(regex.escape(form) for form in sorted(both, key=lambda form: (-len(form), form)))})"


MONTHS = _numbered(_TABLES["calendar"]["months"])
WEEKDAYS = _numbered(_TABLES["calendar"]["weekdays"])
TENS = {name: number * 10 for name, number in _numbered(_TABLES["numerals"]["tens"]).items()}
NUMERALS = _numbered(_TABLES["numerals"]["cardinals"]) | _numbered(_TABLES["numerals"]["ordinals"])
PERIODS = {name: period for period, entry in _TABLES["periods"].items() for name in _spellings(entry)}
WEEKS: dict[str, list[int]] = {name: days for entry, days in _TABLES["weeks"].items() for name in _spellings(entry)}
ERAS: dict[str, int] = _TABLES["eras"]
MULTIPLIERS = {name: int(factor) for entry, factor in _TABLES["multipliers"].items() for name in _spellings(entry)}
CURRENCIES = {name: sign for sign, entry in _TABLES["currencies"].items() for name in _spellings(entry)}
UNITS = {
    name.lower(): Unit(kind, base, Decimal(str(factor)))
    for kind, bases in _TABLES["units"].items()
    for base, units in bases.items()
    for entry, factor in units.items()
    for name in _spellings(entry)
}
SENSES = _senses()
