"""From checked rules to changed files."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from revoir.consistency.checking import Outcome, PageResult, Result, check_rule
from revoir.consistency.document import Document
from revoir.consistency.fixing.insertion import with_item
from revoir.consistency.fixing.lines import ENTRY_TAGS, Holders
from revoir.consistency.fixing.markup import Wanted
from revoir.consistency.fixing.places import Headings, year_in
from revoir.consistency.fixing.positions import CannotFixError
from revoir.consistency.fixing.source_file import patch_for, replace_file
from revoir.consistency.matching import Match, State, is_list, match_items
from revoir.consistency.rules import Rule
from revoir.consistency.sources import Pages
from revoir.consistency.wrappers import Item, Wrapper, parse_wrapper
from revoir.model import limits
from revoir.model.errors import BadInputError


@dataclass(slots=True)
class Change:
    path: Path
    original: bytes
    document: Document
    added: list[str] = field(default_factory=list)

    def patch(self) -> bytes:
        return b"".join(patch_for(self.path, self.original, self.document.data))


class Plan:
    """The changes that clear some results' missing items. `problems` says what is left undone, and why."""

    def __init__(self, results: list[Result]) -> None:
        self.problems: list[str] = []
        self._changes: dict[Path, Change] = {}
        for result in results:
            try:
                self._add(result)
            except (CannotFixError, BadInputError) as error:
                self.problems.append(f"cannot fix {result.rule.name}: {error}.")

    @property
    def changes(self) -> list[Change]:
        return [change for change in self._changes.values() if change.added]

    def apply(self) -> list[Change]:
        """Those that were written."""
        written = []
        for change in self.changes:
            try:
                replace_file(change.path, change.original, change.document.data)
            except (CannotFixError, OSError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                self.problems.append(f"cannot write {change.document.name}: {cause}.")
            else:
                written.append(change)
        return written

    def _add(self, result: Result) -> None:
        target = result.referenced
        if result.state is Outcome.HOLDS:
            return
        if result.state is Outcome.BROKEN:
            raise CannotFixError(f"the rule is broken: {'; '.join(result.problems).rstrip('.')}")
        if target is None:
            raise CannotFixError(f"{result.rule.referenced.page} names several pages, and any might be the place")
        if target.path is None:
            raise CannotFixError(f"{target.name} is not a local file")
        if target.is_xml:
            raise CannotFixError(f"{target.name} is XML, and only HTML files are fixed")
        if len(result.missing) > limits.FIXED_ITEMS:
            raise CannotFixError(f"{len(result.missing):,} items are missing, over the limit of {limits.FIXED_ITEMS}")
        change = self._changes.setdefault(target.path.resolve(), Change(target.path, target.data, target))
        wrapper = parse_wrapper(result.rule.referenced.wrapper)
        for page in result.pages:
            if page.missing and page.document:
                self._add_page(page, page.document, result, change, wrapper)

    def _add_page(self, page: PageResult, source: Document, result: Result, change: Change, wrapper: Wrapper) -> None:
        items = [match.item for match in page.matches]
        holders = Holders(items)
        headings = Headings(source, [node for item in items for node in [holders.of(item)] if node])
        placed: dict[str, str] = {}  # For each item that was added, its text on the referenced side.
        for match in _still_missing(page, result, change, wrapper):
            item = match.item
            wanted = Wanted(item, source, holders.of(item))
            heading = headings.above(wanted.holder or item.nodes[0]) if item.nodes else None
            try:
                _refuse_a_block(items, item, result.referenced_items)
                if match.state is State.DIFFERS:
                    raise CannotFixError(f"it is there as “{match.spelling}”, and only you know which is right")
                known = {other.text for other in wrapper.items(change.document)}
                neighbour = _neighbour(match, page, placed)
                change.document = with_item(change.document, wrapper, wanted, heading, neighbour)
            except CannotFixError as error:
                self.problems.append(f"cannot add “{item.text}” to {change.document.name}: {error}.")
            else:
                change.added.append(item.text)
                texts = (other.text for other in wrapper.items(change.document))
                placed[item.text] = next((text for text in texts if text not in known), "")


def _still_missing(page: PageResult, result: Result, change: Change, wrapper: Wrapper) -> Iterator[Match]:
    """Two members may list the same paper, each in their own style."""
    known = {item.text for item in result.referenced_items}
    added = [item for item in wrapper.items(change.document) if item.text not in known]
    again = match_items([match.item for match in page.missing], added)
    return (match for match, now in zip(page.missing, again, strict=True) if now.state is State.MISSING)


def _refuse_a_block(own: list[Item], item: Item, referenced: list[Item]) -> None:
    """A second address beside an old one would satisfy the rule, and mislead the reader."""
    is_alone = len(own) == 1 and (len(referenced) == 1 or year_in(item.text) is None)  # Else a sole citation.
    if is_list(item) or (is_alone and not any(_is_entry(one) for one in (item, *referenced))):
        raise CannotFixError("the rule compares whole blocks, which must be mended by hand. For a list, name its items")


def _is_entry(item: Item) -> bool:
    holder = Holders([item]).of(item)
    return holder is not None and holder.tag in ENTRY_TAGS


def _neighbour(match: Match, page: PageResult, placed: dict[str, str]) -> str | None:
    """The referenced side's text for the nearest item before it that is there, else the nearest after it."""
    index = next(index for index, one in enumerate(page.matches) if one.item is match.item)
    nearest = [*reversed(page.matches[:index]), *page.matches[index + 1 :]]
    return next(filter(None, (one.other.text if one.other else placed.get(one.item.text) for one in nearest)), None)


@dataclass(frozen=True, slots=True)
class Fixed:
    """`result` is from checking again, after any writing."""

    added: list[str]
    problems: list[str]
    result: Result


def fix_rule(rule: Rule, pages: Pages) -> Fixed:
    """Checks a rule, writes what is missing to its referenced file, and checks again."""
    result = check_rule(rule, pages)
    plan = Plan([result])
    added = [text for change in plan.apply() for text in change.added]
    return Fixed(added, plan.problems, check_rule(rule, pages) if added else result)
