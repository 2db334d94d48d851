"""What a check found, as plain values that outlast the pages, and which of the texts that a user gave are no items."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from rapidfuzz import fuzz, process, utils

from revoir.consistency.checking import PageResult, RuleOutcome, RuleResult, lines_like_items
from revoir.consistency.matching import ItemMatch, MarkedTexts, Reference, State, is_list
from revoir.consistency.rules import Same
from revoir.consistency.tokens import normal_form


@dataclass(frozen=True, slots=True)
class Finding:
    """One item, or one entry of a whole list. `key` and `other` are the two texts that were compared."""

    page: str
    text: str
    key: str
    state: State
    other: str
    difference: MarkedTexts | None
    is_declared: bool


@dataclass(frozen=True, slots=True)
class PageFindings:
    name: str
    problem: str | None
    outcome: RuleOutcome
    items: list[Finding]

    @property
    def counts(self) -> list[tuple[State, int]]:
        found = Counter(item.state for item in self.items)
        return [(state, found[state]) for state in State if found[state]]


@dataclass(frozen=True, slots=True)
class Findings:
    exceptions: tuple[str, ...]
    same: tuple[Same, ...]
    checked: int
    outcome: RuleOutcome
    problems: list[str]
    pages: list[PageFindings]
    skipped: list[str]
    referenced: list[str]  # Only if an item is at fault, which one of them may be the same as.

    def having(self, *states: State) -> list[Finding]:
        return [item for page in self.pages for item in page.items if item.state in states]

    def excused(self) -> dict[str, list[str]]:
        """For each exception, the pages that need it."""
        pages: dict[str, list[str]] = {normal_form(text): [] for text in self.exceptions}
        for item in self.having(State.ACCEPTED):
            for text in pages.keys() & {normal_form(item.text), normal_form(item.key)}:
                pages[text].append(item.page)
        return {text: pages[normal_form(text)] for text in self.exceptions}

    def declared(self) -> dict[tuple[str, str], list[str]]:
        """For each pair that is declared the same, the pages that need it."""
        pages: dict[tuple[str, str], list[str]] = {pair: [] for pair in self.same}
        for item in self.having(State.VARIANT):
            pages.get((item.key, item.other), []).append(item.page)
        return pages

    def nearest(self, page: str, text: str, limit: int) -> list[str]:
        """The referenced texts that are most like this one, less those that another item of the page stands for."""
        items = [item for each in self.pages if each.name == page for item in each.items]
        taken = {
            item.other if item.is_declared else item.key
            for item in items
            if item.is_declared or item.state is State.PRESENT
        }
        free = [other for other in self.referenced if other not in taken]
        found = process.extract(text, free, scorer=fuzz.token_set_ratio, processor=utils.default_process, limit=limit)
        return [other for other, _, _ in found]


def findings_of(result: RuleResult, checked: int) -> Findings:
    referenced = _referenced_texts(Reference(result.referenced_items)) if result.missing else []
    pages = list(map(page_findings, result.pages))
    rule = result.rule
    return Findings(
        rule.exceptions, rule.same, checked, result.state, result.problems, pages, result.skipped, referenced
    )


def _referenced_texts(reference: Reference) -> list[str]:
    """A whole list is not among them."""
    return [
        text for text, [first, *_] in reference.by_text.items() if text != first.item.key or not is_list(first.item)
    ]


def page_findings(page: PageResult) -> PageFindings:
    entries = {entry.item.key: entry for match in page.matches for entry in match.parts or [match]}
    outcome = RuleOutcome.BROKEN if page.problem else RuleOutcome.HOLDS if page.holds else RuleOutcome.VIOLATED
    return PageFindings(page.name, page.problem, outcome, [_finding(page.name, entry) for entry in entries.values()])


def _finding(page: str, match: ItemMatch) -> Finding:
    key, other = (text.replace("\n", " ") for text in (match.item.key, match.spelling or ""))
    return Finding(page, match.item.text, key, match.state, other, match.difference, match.is_declared)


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
