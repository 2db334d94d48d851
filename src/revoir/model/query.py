"""Search queries. Any text is one: what cannot be used is left out, with a warning."""

import re
import unicodedata
from dataclasses import dataclass, field

from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.moments import BEGINNING, END, parse_period
from revoir.model.query_terms import words_of
from revoir.model.text import well_formed
from revoir.model.urls import site_of, typed_url

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_UNIT = "(?:minute|hour|day|week|month|year)s?"
# Dates that people type with spaces and no quotes. Their later words must not be searched for.
_SPACED_DATE = (
    r"(?:(?<=after:)|(?<=before:)|(?<=during:))"
    rf"(?:(?:\d\d? {_MONTH}|{_MONTH}(?: \d\d?,?)?)(?: \d{{4}})?|(?:this|last|past) (?:\d+ )?{_UNIT}"
    rf"|(?:\d+|an?) {_UNIT} ago|\d{{4}}-\d\d-\d\d \d\d?:\d\d(?::\d\d)?)(?!\S)"
)
_PART = re.compile(
    r"(?P<minus>-)?(?:(?P<field>site|after|before|during):)?"
    rf'(?:"(?P<quoted>[^"]*)"?|(?P<bare>{_SPACED_DATE}|[^\s"]+))',
    re.I,
)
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
    parts = list(_PART.finditer(spelled))
    if len(parts) > limits.SEARCH_KEYS or len(text) > limits.QUERY_CHARACTERS:
        query.warnings.append(
            f"Only the first {limits.SEARCH_KEYS} parts and {limits.QUERY_CHARACTERS:,} characters of a query count."
        )
    if any(part[0] in ("AND", "OR", "NOT") for part in parts[1:-1]):
        query.warnings.append("AND, OR and NOT are searched for as words. Every word must match; -word excludes one.")
    for part in parts[: limits.SEARCH_KEYS]:
        value, is_excluded = part["bare"] or part["quoted"], bool(part["minus"])
        if part["field"]:
            try:
                _limit(query, part["field"].lower(), value, is_excluded)
            except BadInputError as error:
                query.warnings.append(f"{part[0]} was left out: {error}")
        elif words := tuple(words_of(value)):
            is_open = is_unfinished and not is_excluded and part.end() == len(spelled) and spelled[-1].isalnum()
            is_prefix = value.endswith("*") or (is_open and len("".join(words)) > 1)
            (query.excluded if is_excluded else query.wanted).append(Phrase(words, is_prefix))
    return query


def _limit(query: Query, name: str, value: str, is_excluded: bool) -> None:
    if name == "site":
        (query.excluded_sites if is_excluded else query.sites).append(site_of(typed_url(value.lstrip("*."))))
        return
    if is_excluded:
        raise BadInputError("a date cannot be excluded. Use before: or after:.")
    start, end = parse_period(value)
    since, until = {"after": (end + 1, END), "before": (BEGINNING, start - 1), "during": (start, end)}[name]
    query.since, query.until = max(query.since, since), min(query.until, until)
