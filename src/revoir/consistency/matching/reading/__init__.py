"""Reads an item's text as terms in fields."""

import functools
import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import regex

from revoir.consistency.matching.reading.citations import assign_roles
from revoir.consistency.matching.reading.fields import split_into_fields
from revoir.consistency.matching.reading.figures import figures
from revoir.consistency.matching.reading.senses import settle
from revoir.consistency.matching.reading.terms import FieldRole, ItemField, Term
from revoir.consistency.matching.reading.words import normalised, words

_CODE = regex.compile(r"[a-z][A-Z]|[a-z]\.[a-z]{2}|[a-z]\(|_|::|(?:^|[\s`])(?:--?|/)[a-z]")


@dataclass(frozen=True, eq=False)
class Reading:
    text: str
    places: list[int] | None  # For each position of the terms, that in the text, if normalising moved any.
    terms: list[Term]
    fields: list[ItemField]
    subject: list[ItemField]  # The fields that say which thing it is.
    is_citation: bool
    is_code: bool  # It may name something in a program, where every letter counts.

    @functools.cached_property
    def stems(self) -> tuple[set[str], set[str]]:
        """The beginnings of all its words, and of its subject's, which abbreviating mostly keeps."""
        subject = (word for field in self.subject for word in field.words if not word.is_initial)
        acronyms = {"".join(word.key[0] for word in field.words)[:3] for field in self.subject}
        return _stems(term for term in self.terms if not term.is_filler) | acronyms, _stems(subject)

    def span(self, term: Term) -> tuple[int, int]:
        start, end = term.span
        return term.span if self.places is None else (self.places[start], self.places[end])


@functools.lru_cache(maxsize=20_000)
def read(text: str, title_at: int | None = None) -> Reading:
    """`title_at` is the index of a term that is known to be in a citation's title."""
    normal, places = normalised(text)
    found, rest = figures(normal)
    terms = sorted([*found, *words(rest)], key=lambda term: term.span)
    for index, (before, term) in enumerate(zip([None, *terms], terms, strict=False)):
        start, end = term.span
        term.index, term.before, term.text = index, before, normal[start:end]
        term.gap, term.is_dotted = normal[before.span[1] if before else 0 : start], normal[end : end + 1] == "."
        if before:
            before.after = term
    settle(terms)
    fields = split_into_fields(terms)
    is_citation = assign_roles(fields, None if title_at is None else terms[title_at].field)
    subject = [field for field in fields if field.role is FieldRole.TITLE] if is_citation else _subject(fields)
    return Reading(text, places, terms, fields, subject, is_citation, len(terms) == 1 or bool(_CODE.search(text)))


def _stems(terms: Iterable[Term]) -> set[str]:
    return {stem for term in terms for stem in (term.key if term.is_unspaced else [term.key[:3]])}


def _subject(fields: list[ItemField]) -> list[ItemField]:
    """The first that is more than a job, a place or a qualifier."""
    named = (field for field in fields if any(not word.is_a("qualifier", "modifier") for word in field.words))
    return list(itertools.islice((field for field in named if not field.topic), 1))
