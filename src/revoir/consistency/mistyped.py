"""Notices a text that is given for an item of a rule and is none, since it would excuse nothing."""

from collections.abc import Callable, Iterable, Iterator

from rapidfuzz import fuzz, process, utils

from revoir.consistency.checking import RuleResult, lines_like_items
from revoir.consistency.matching import ItemMatch, Reference
from revoir.consistency.rules import Same
from revoir.consistency.tokens import normal_form


def mistyped_exceptions(result: RuleResult, texts: Iterable[str]) -> list[str]:
    """A sentence for each text that is no item."""
    items = [match.item for match in (*_matches(result), *_entries(result))]
    known = [text for item in items for text in (item.text, item.key)]
    reference = Reference(result.referenced_items)
    for page in result.pages:
        if page.document and not page.matches and not page.problem:
            known += lines_like_items(page.document, result.referenced_items, reference)
    return list(_unknown(texts, known, result.rule.dependent.page, normal_form))


def mistyped_pair(result: RuleResult, pair: Same) -> list[str]:
    """Likewise, for a result whose rule has this pair. Its texts count only as the pages spell them."""
    entries = _entries(result)
    ours = [entry.item.key for entry in entries]
    theirs = [*Reference(result.referenced_items).by_text, *(entry.spelling or "" for entry in entries)]
    return [
        *_unknown([pair.dependent], ours, result.rule.dependent.page),
        *_unknown([pair.referenced], theirs, result.rule.referenced.page),
    ]


def _matches(result: RuleResult) -> list[ItemMatch]:
    return [match for page in result.pages for match in page.matches]


def _entries(result: RuleResult) -> list[ItemMatch]:
    return [entry for match in _matches(result) for entry in match.parts or [match]]


def _unknown(texts: Iterable[str], known: list[str], page: str, form: Callable[[str], str] = str) -> Iterator[str]:
    lines = list(dict.fromkeys(text.replace("\n", " ") for text in known if text))
    forms = set(map(form, lines))
    for text in texts:
        if form(text) not in forms:
            nearest = process.extractOne(text, lines, scorer=fuzz.WRatio, processor=utils.default_process)
            yield f"“{text}” is no item of {page}." + (f" The nearest is “{nearest[0]}”." if nearest else "")
