"""The words, names of days and units in vocabulary.toml, arranged for looking up by their `plain` form."""

import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from importlib import resources
from typing import NamedTuple, TypeVar

import regex

from revoir.consistency.tokens import plain

_TABLES = tomllib.loads(resources.files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
_WRITTEN: dict[str, set[str]] = defaultdict(set)  # For a plain form, its spellings with accents.
_Value = TypeVar("_Value")


class Sense(NamedTuple):
    classes: frozenset[str] = frozenset()
    synonyms: frozenset[str] = frozenset()


class UnitOfMeasure(NamedTuple):
    kind: str
    base: str
    factor: Decimal


def any_of(words: Iterable[str]) -> str:
    """A pattern that prefers the longest, with or without its accents."""
    spellings = {spelling for word in words for spelling in (word, *_WRITTEN[word])}
    return f"(?:{'|'.join(map(regex.escape, sorted(spellings, key=lambda spelling: (-len(spelling), spelling))))})"


def _spellings(entry: str) -> list[str]:
    written = [spelling.strip() for spelling in entry.split(" = ")]
    for spelling in written:
        _WRITTEN[plain(spelling)].add(spelling)
    return list(map(plain, written))


def _entries(text: str) -> list[list[str]]:
    return [_spellings(entry) for entry in " ".join(text.split()).split(",")]


def _numbered(text: str, step: int = 1) -> dict[str, int]:
    return {spelling: number * step for number, entry in enumerate(_entries(text), 1) for spelling in entry}


def _by_key(table: Mapping[str, _Value]) -> dict[str, _Value]:
    return {spelling: value for entry, value in table.items() for spelling in _spellings(entry)}


def _by_value(table: Mapping[str, str]) -> dict[str, str]:
    return _by_key({entry: name for name, entry in table.items()})


def _senses() -> dict[str, Sense]:
    classes: dict[str, set[str]] = defaultdict(set)
    synonyms: dict[str, set[str]] = defaultdict(set)
    for name, text in _TABLES["words"].items():
        for entry in _entries(text):
            for spelling in entry:
                classes[spelling].add(name)
                synonyms[spelling].update(other.replace(" ", "") for other in entry)
    for prefix, table in (("", CARDINALS | ORDINALS), ("weekday ", WEEKDAYS), ("month ", MONTHS)):
        for spelling, number in table.items():
            synonyms[spelling].add(f"{prefix}{number}")
    for spelling, number in CARDINALS.items():  # The under-fives
        synonyms[f"{spelling}s"].add(f"{number}s")
    return {word: Sense(frozenset(classes[word]), frozenset(synonyms[word])) for word in synonyms}


MONTHS = _numbered(_TABLES["calendar"]["months"])
WEEKDAYS = _numbered(_TABLES["calendar"]["weekdays"])
WEEKS: dict[str, list[int]] = _by_key(_TABLES["weeks"])
ERAS: dict[str, int] = _TABLES["eras"]
CARDINALS = _numbered(_TABLES["numerals"]["cardinals"])
ORDINALS = _numbered(_TABLES["numerals"]["ordinals"])
TENS = _numbered(_TABLES["numerals"]["tens"], step=10)
MULTIPLIERS = {name: int(factor) for name, factor in _by_key(_TABLES["multipliers"]).items()}
PARTS = _by_value(_TABLES["parts"])
PERIODS = _by_value(_TABLES["periods"])
CURRENCIES = _by_value(_TABLES["currencies"])
UNITS = {
    name: UnitOfMeasure(kind, base, Decimal(str(factor)))
    for kind, bases in _TABLES["units"].items()
    for base, units in bases.items()
    for name, factor in _by_key(units).items()
}
MEASURES = frozenset(_TABLES["units"])
SENSES = _senses()
