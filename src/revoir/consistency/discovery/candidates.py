"""From a site's pages to proposed rules. Whatever a candidate reports comes from running its own wrappers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import groupby

from revoir.consistency.discovery.furniture import Furniture
from revoir.consistency.discovery.groups import Group, Shape, groups_of
from revoir.consistency.discovery.pairs import likely_pairs
from revoir.consistency.discovery.ranking import Pair, best_first, score
from revoir.consistency.document import Document
from revoir.consistency.matching import Match, Reference, State, match_items
from revoir.consistency.rules import Side
from revoir.consistency.wrappers import Item, parse_wrapper
from revoir.model.errors import BadInputError

LIMIT = 100
_EXAMPLES = 3
_ROUNDS = 2

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Candidate:
    dependent: Side
    referenced: Side
    matched: int
    missing: list[str]
    examples: list[str]


def discover(documents: Iterable[Document], limit: int = LIMIT, warn: Warn = lambda _: None) -> list[Candidate]:
    """Best first. `warn` is told of each page that had to be left out."""
    pages = read_pages(documents, warn)
    furniture = Furniture([groups for _, groups in pages.values()])
    likely, weight = [], cache(furniture.weight)
    for dependent, referenced, texts in likely_pairs(list(furniture.content())):
        if value := score(dependent, referenced, list(map(weight, texts)), len(dependent.texts)):
            likely.append(Pair(dependent, referenced, value))
    by_name = {name: document for name, (document, _) in pages.items()}
    confirmed: dict[Pair, Candidate] = {}
    tried: set[Pair] = set()
    # A pair that fails the real check makes way for the next view of the same lists.
    for _ in range(_ROUNDS):
        finalists = [pair for pair in best_first(likely)[: max(LIMIT, limit)] if _unscored(pair) not in tried]
        failed = set()
        for pair, matches in _checked(finalists, by_name, warn):
            tried.add(_unscored(pair))
            if value := _real_score(pair, matches, furniture):
                confirmed[replace(pair, score=value)] = _candidate(pair, matches)
            else:
                failed.add((pair.dependent, pair.referenced))
        if not failed or 2 * len(confirmed) > max(LIMIT, limit):
            break
        likely = [pair for pair in likely if (pair.dependent, pair.referenced) not in failed]
    candidates = {_unscored(pair): candidate for pair, candidate in confirmed.items()}
    return [candidates[_unscored(pair)] for pair in best_first(confirmed)[:limit]]


def _unscored(pair: Pair) -> Pair:
    return replace(pair, score=0)


def _real_score(pair: Pair, matches: list[Match], furniture: Furniture) -> float:
    weights = [furniture.weight(match.item.text) for match in matches if not match.is_fault]
    if not weights and pair.dependent.shape is Shape.BLOCK and len(matches) == 1:
        weights = [furniture.weight(matches[0].item.text) / 2]  # A copy that has drifted.
    return score(pair.dependent, pair.referenced, weights, len(matches))


def _candidate(pair: Pair, matches: list[Match]) -> Candidate:
    found = [match.item.text for match in matches if not match.is_fault]
    missing = [match.item.text for match in matches if match.is_fault]
    dependent, referenced = (Side(group.page, group.wrapper) for group in (pair.dependent, pair.referenced))
    return Candidate(dependent, referenced, len(found), missing, found[:_EXAMPLES])


def read_pages(documents: Iterable[Document], warn: Warn) -> dict[str, tuple[Document, list[Group]]]:
    """By name. Of pages with the same text, only the one with the shortest name is kept."""
    by_text: dict[int, tuple[Document, list[Group]]] = {}
    for document in documents:
        try:
            groups, text = groups_of(document)
        except BadInputError as error:
            warn(str(error))
            continue
        twin = by_text.get(hash(text))
        if twin is None or len(document.name) < len(twin[0].name):
            by_text[hash(text)] = (replace(document), groups)  # The copy has no tree to keep in memory.
    return {page[0].name: page for page in sorted(by_text.values(), key=lambda page: page[0].name)}


def _checked(pairs: list[Pair], documents: dict[str, Document], warn: Warn) -> Iterator[tuple[Pair, list[Match]]]:
    parsed = lru_cache(maxsize=8)(lambda name: replace(documents[name]))

    def items(group: Group) -> list[Item]:
        try:
            return [item for item in parse_wrapper(group.wrapper).items(parsed(group.page)) if item.key.strip()]
        except BadInputError as error:
            warn(f"{group.page}: left out a list: {error}")
            return []

    in_order = sorted(pairs, key=lambda pair: (pair.referenced.page, pair.referenced.wrapper))
    for referenced, sharing in groupby(in_order, key=lambda pair: pair.referenced):
        others = items(referenced)
        keys, reference = {item.key for item in others}, None
        for pair in sharing:
            distinct = {item.key: item for item in items(pair.dependent)}
            if keys.issuperset(distinct):  # Indexing a long list is the slowest step.
                yield pair, [Match(item, State.PRESENT) for item in distinct.values()]
            else:
                reference = reference or Reference(others)
                yield pair, match_items(list(distinct.values()), reference)
