"""Checks a rule against its pages. Whatever keeps it from comparing items breaks the rule, and is never a pass."""

import enum
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from revoir.consistency.containment import grams, is_contained, miss_ratio
from revoir.consistency.matching import ItemMatch, Reference, State, blocks_of, match_items
from revoir.consistency.matching.entries import LONGEST_ENTRY
from revoir.consistency.matching.pairing import of_whole_list
from revoir.consistency.matching.reading import read
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.rules import Rule, RuleSide
from revoir.consistency.tokens import normal_form
from revoir.consistency.wrappers import PageItem, Wrapper, parse_wrapper
from revoir.model.errors import BadInputError, RevoirError

_LINES = parse_wrapper("all(tr:not(:has(tr)):not(:has(br, p, li)); dt | key(/.+/; + dd); body | blocks())")
_TELLING_LENGTHS = range(30, 500)  # A shorter line may be a name in a menu, and a longer one is prose.
_SAMPLE = 20


class PageSource(Protocol):
    def load(self, page: str, /) -> LoadedPage: ...

    def expand(self, pattern: str, /) -> Iterable[str]: ...


class RuleOutcome(enum.StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    BROKEN = "broken"


@dataclass(frozen=True)
class PageResult:
    """One dependent page."""

    name: str
    document: LoadedPage | None = None
    matches: Sequence[ItemMatch] = ()
    miss_ratio: float | None = None
    holds: bool = False
    problem: str | None = None

    def distinct(self, *states: State) -> list[ItemMatch]:
        found: dict[str, ItemMatch] = {}
        for match in self.matches:
            if match.state in states:
                found.setdefault(match.item.key, match)
        return list(found.values())

    @property
    def missing(self) -> list[ItemMatch]:
        """Also those that differ."""
        return self.distinct(State.MISSING, State.DIFFERS)

    @property
    def variants(self) -> list[ItemMatch]:
        return self.distinct(State.VARIANT)


@dataclass(frozen=True)
class RuleResult:
    rule: Rule
    pages: list[PageResult] = field(default_factory=list)
    referenced_pages: list[LoadedPage] = field(default_factory=list)
    referenced_items: list[PageItem] = field(default_factory=list)
    problem: str | None = None  # What kept every page from being checked.
    skipped: list[str] = field(default_factory=list)  # Dependent pages that the wrapper's skip() names.

    @property
    def referenced(self) -> LoadedPage | None:
        """None if it did not load, or if the referenced side is spread over several pages."""
        return self.referenced_pages[0] if len(self.referenced_pages) == 1 else None

    @property
    def problems(self) -> list[str]:
        return [problem for problem in (self.problem, *(page.problem for page in self.pages)) if problem]

    @property
    def missing(self) -> list[tuple[PageResult, ItemMatch]]:
        return [(page, match) for page in self.pages for match in page.missing]

    @property
    def state(self) -> RuleOutcome:
        if self.problems or not self.pages:
            return RuleOutcome.BROKEN
        return RuleOutcome.HOLDS if all(page.holds for page in self.pages) else RuleOutcome.VIOLATED


def check_rule(rule: Rule, pages: PageSource) -> RuleResult:
    documents: list[LoadedPage] = []
    items: list[PageItem] = []
    try:
        dependent, referenced = _wrapper(rule.dependent, "dependent"), _wrapper(rule.referenced, "referenced")
        own, _ = _names(rule.referenced, referenced, pages)
        for name in own:
            documents.append(pages.load(name))
            items += _items(referenced, documents[-1], rule.referenced, name)
        if not items:
            raise _empty(rule.referenced, rule.referenced.page)
        names, skipped = _names(rule.dependent, dependent, pages)
        if names != [rule.dependent.page]:  # `*.html` also matches the page that holds the full list.
            names = [name for name in names if name not in own] or names
    except (RevoirError, OSError) as error:
        return RuleResult(rule, referenced_pages=documents, problem=_reason(error))
    comparison = _Comparison(rule, items)
    checked = [_check_page(name, dependent, comparison, pages) for name in names]
    if not any(page.matches or page.problem for page in checked):
        return RuleResult(rule, checked, documents, items, problem=str(_empty(rule.dependent, rule.dependent.page)))
    return RuleResult(rule, checked, documents, items, skipped=skipped)


class _Comparison:
    def __init__(self, rule: Rule, referenced: Sequence[PageItem]) -> None:
        self.rule = rule
        self._referenced = referenced
        self._reference = Reference(referenced)
        self._grams = grams((block for item in referenced for block in blocks_of(item)), rule.n)
        self._exceptions = set(map(normal_form, rule.exceptions))

    def of(self, name: str, document: LoadedPage, items: Sequence[PageItem]) -> PageResult:
        matches = [self._excused(match) for match in match_items(items, self._reference, self.rule.same)]
        counted = [match.item for match in matches if match.state is not State.ACCEPTED]
        ours = grams((block for item in counted for block in blocks_of(item)), self.rule.n)
        if self.rule.tolerance is None:
            holds = not any(match.is_fault for match in matches)
        else:
            holds = is_contained(ours, self._grams, self.rule.tolerance)
        return PageResult(name, document, matches, miss_ratio(ours, self._grams), holds)

    def overlooked(self, document: LoadedPage) -> str | None:
        lines = lines_like_items(document, self._referenced, self._reference)
        return next((line for line in lines if normal_form(line) not in self._exceptions), None)

    def _excused(self, match: ItemMatch) -> ItemMatch:
        if not match.is_fault or not self._exceptions:
            return match
        if not self._exceptions.isdisjoint(map(normal_form, (match.item.text, match.item.key))):
            return ItemMatch(match.item, State.ACCEPTED)
        return of_whole_list(match.item, map(self._excused, match.parts)) if match.parts else match


def _check_page(name: str, wrapper: Wrapper, comparison: _Comparison, pages: PageSource) -> PageResult:
    document = None
    try:
        document = pages.load(name)
        items = _items(wrapper, document, comparison.rule.dependent, name)
        if not items and (text := comparison.overlooked(document)):
            raise BadInputError(
                f"the wrapper finds nothing on {name}, but that page has what looks like an item: “{text}” "
                "Widen the wrapper, or excuse that text with `revoir rules accept`."
            )
        return comparison.of(name, document, items)
    except (RevoirError, OSError) as error:
        return PageResult(name, document, problem=_reason(error))


def _wrapper(side: RuleSide, role: str) -> Wrapper:
    try:
        return parse_wrapper(side.wrapper)
    except BadInputError as error:
        raise BadInputError(f"the {role} wrapper: {error}") from None


def _names(side: RuleSide, wrapper: Wrapper, pages: PageSource) -> tuple[list[str], list[str]]:
    """The pages to read, and those to skip."""
    matching = list(pages.expand(side.page))
    if names := [name for name in matching if not wrapper.skips(name)]:
        return names, list(filter(wrapper.skips, matching))
    raise BadInputError(f"no page matches {side.page}.")


def _items(wrapper: Wrapper, document: LoadedPage, side: RuleSide, name: str) -> list[PageItem]:
    items = [item for item in wrapper.items(document) if item.key.strip()]
    if not items and not wrapper.is_optional_on(name):
        raise _empty(side, name)
    return items


def _empty(side: RuleSide, name: str) -> BadInputError:
    advice = "" if name == side.page else " If that page has no such list yet, name it in the wrapper's optional()."
    return BadInputError(f"{side.wrapper!r} finds no text on {name}.{advice}")


def _reason(error: RevoirError | OSError) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


def are_citations(texts: Sequence[str]) -> bool:
    sample = texts[:_SAMPLE]
    return 2 * sum(len(text) <= LONGEST_ENTRY and read(text).is_citation for text in sample) > len(sample)


def lines_like_items(document: LoadedPage, referenced: Sequence[PageItem], reference: Reference) -> Iterator[str]:
    """For a list that a wrapper misses: lines that the referenced list has, or citations if it is a list of them."""
    lines = [line for line in _LINES.items(document) if len(line.key) in _TELLING_LENGTHS]
    if are_citations([item.text for item in referenced[:_SAMPLE]]):
        yield from (line.key for line in lines if read(line.key).is_citation)
    yield from (match.item.key for match in match_items(lines, reference) if match.state is not State.MISSING)
