"""Search queries. Any text is one: what cannot be used is left out, with a warning."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from revoir.model import limits
from revoir.model.addresses.urls import site_of, typed_url
from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END
from revoir.model.moments.parsing import parse_period, parse_range
from revoir.model.moments.readings import NoMomentError
from revoir.model.query.query_terms import words_of
from revoir.model.text import well_formed

_PART = re.compile(
    r"(?P<minus>-)?(?:(?P<field>site|after|before|since|until|during):(?:(?<!site:) )?)?"
    r'(?:"(?P<quoted>[^"]*)"?|(?P<bare>[^\s"]+))',
    re.I,
)
_NEXT_WORD = re.compile(r'\s+(?!-[^\s-])[^\s"]+')
_WORDS_IN_A_RANGE = 16
_QUOTES = re.compile("[“”„«»]")


@dataclass(frozen=True, slots=True)
class Phrase:
    """One or more folded words in a row. With `is_prefix`, the last may go on."""

    words: tuple[str, ...]
    is_prefix: bool = False


@dataclass(slots=True)
class Query:
    wanted: list[Phrase] = field(default_factory=list)
    excluded: list[Phrase] = field(default_factory=list)
    sites: list[str] = field(default_factory=list)
    excluded_sites: list[str] = field(default_factory=list)
    since: int = BEGINNING
    until: int = END
    warnings: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        has_limits = self.sites or self.excluded_sites or (self.since, self.until) != (BEGINNING, END)
        return not (self.wanted or self.excluded or has_limits)


def parse_query(text: str, *, is_unfinished: bool = False) -> Query:
    """With `is_unfinished`, the word that the text ends in may be only begun."""
    query = Query()
    spelled = _QUOTES.sub('"', unicodedata.normalize("NFC", well_formed(text[: limits.QUERY_CHARACTERS])))
    parts = list(islice(_parts(spelled), limits.SEARCH_KEYS + 1))
    if len(parts) > limits.SEARCH_KEYS or len(text) > limits.QUERY_CHARACTERS:
        query.warnings.append(
            f"Only the first {limits.SEARCH_KEYS} parts and {limits.QUERY_CHARACTERS:,} characters of a query count."
        )
    if any(part.text in ("AND", "OR", "NOT") for part in parts[1:-1]):
        query.warnings.append("AND, OR and NOT are searched for as words. Every word must match; -word excludes one.")
    for part in parts[: limits.SEARCH_KEYS]:
        if part.field:
            try:
                _limit(query, part)
            except BadInputError as error:
                query.warnings.append(f"{part.text} was left out: {error}")
        elif words := tuple(words_of(part.value)):
            is_open = is_unfinished and not part.is_excluded and part.end == len(spelled) and spelled[-1].isalnum()
            is_prefix = part.value.endswith("*") or (is_open and len("".join(words)) > 1)
            (query.excluded if part.is_excluded else query.wanted).append(Phrase(words, is_prefix))
    if query.since > query.until:
        query.warnings.append("No time is within all the dates that the query gives.")
    return query


class _Part(NamedTuple):
    text: str
    field: str
    value: str
    is_excluded: bool
    end: int


def _parts(text: str) -> Iterator[_Part]:
    end = 0
    while found := _PART.search(text, end):
        name, value, end = (found["field"] or "").lower(), found["bare"] or found["quoted"], found.end()
        if found["bare"] and name not in ("", "site"):
            end = _end_of_date(name, text, found.start("bare"), end)
            value = text[found.start("bare") : end]
        yield _Part(text[found.start() : end], name, value, bool(found["minus"]), end)


def _end_of_date(name: str, text: str, start: int, end: int) -> int:
    """A date needs no quotes: it takes as many of the next words as the grammar has a use for."""
    ends, within = [end], text[: start + limits.MOMENT_CHARACTERS]
    while len(ends) < _WORDS_IN_A_RANGE and (word := _NEXT_WORD.match(within, ends[-1])):
        ends.append(word.end())
    for candidate in reversed(ends[1:]):
        try:
            _times(name, text[start:candidate])
        except NoMomentError:
            continue
        except BadInputError:  # It is all one date, which is left out with this as the warning.
            pass
        return candidate
    return end


def _times(name: str, value: str) -> tuple[int, int]:
    return parse_range(value) if name == "during" else parse_period(f"{name} {value}")


def _limit(query: Query, part: _Part) -> None:
    if part.field == "site":
        site = site_of(typed_url(part.value.lstrip("*.")))
        (query.excluded_sites if part.is_excluded else query.sites).append(site)
        return
    if part.is_excluded:
        raise BadInputError("a date cannot be excluded. Use before: or after:.")
    since, until = _times(part.field, part.value)
    query.since, query.until = max(query.since, since), min(query.until, until)
