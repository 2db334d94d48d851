"""From checked rules to changed files."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from revoir.consistency.checking import PageResult, RuleOutcome, RuleResult, check_rule
from revoir.consistency.fixing.insertion import with_item
from revoir.consistency.fixing.lines import ENTRY_TAGS, Holders
from revoir.consistency.fixing.markup import Wanted
from revoir.consistency.fixing.places import Headings, year_in
from revoir.consistency.fixing.positions import CannotFixError
from revoir.consistency.fixing.source_file import file_for, patch_for, replace_file
from revoir.consistency.matching import ItemMatch, State, is_list, match_items
from revoir.consistency.pages.document import LoadedPage
from revoir.consistency.pages.local_files import read_file
from revoir.consistency.pages.sources import PageLoader
from revoir.consistency.rules import Rule, RuleSide
from revoir.consistency.wrappers import PageItem, Wrapper, parse_wrapper
from revoir.model import limits
from revoir.model.errors import BadInputError, RevoirError


@dataclass(slots=True)
class FileEdit:
    path: Path
    original: bytes
    document: LoadedPage
    added: list[str] = field(default_factory=list)

    def patch(self) -> bytes:
        return b"".join(patch_for(self.path, self.original, self.document.data))


class FixPlan:
    """The changes that clear some results' missing items.

    `conflicts` shows the items that differ, which only the user can settle. `problems` says what else is left undone.
    """

    def __init__(self, results: list[RuleResult], pages: PageLoader) -> None:
        self.problems: list[str] = []
        self.conflicts: list[str] = []
        self._pages = pages
        self._changes: dict[Path, FileEdit] = {}
        self._behind: dict[str, str] = {}  # For each live page that lacks what its file has, that file's name.
        self._live: dict[Path, dict[str, Wrapper]] = defaultdict(dict)  # Where a file is published, and its list.
        for result in results:
            try:
                self._add(result)
            except (CannotFixError, BadInputError) as error:
                self.problems.append(f"cannot fix {result.rule.name}: {str(error).rstrip('.')}.")

    @property
    def changes(self) -> list[FileEdit]:
        return [change for change in self._changes.values() if change.added]

    @property
    def unpublished(self) -> list[str]:
        return [f"{name} is fixed, but {url} does not show that yet. Publish it." for url, name in self._behind.items()]

    def apply(self) -> list[FileEdit]:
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
                for url, wrapper in self._live[change.path.resolve()].items():
                    self._look_again(url, wrapper, change)
        return written

    def _look_again(self, url: str, wrapper: Wrapper, change: FileEdit) -> None:
        """A server that reads the folder itself needs no publishing."""
        with suppress(RevoirError):  # The next check says why the page does not load.
            before = len(wrapper.items(self._pages.load(url)))
            self._pages.expire(url)
            if len(wrapper.items(self._pages.load(url))) <= before:
                self._behind[url] = change.document.name

    def _add(self, result: RuleResult) -> None:
        if result.state is RuleOutcome.HOLDS:
            return
        if result.state is RuleOutcome.BROKEN:
            raise CannotFixError(f"the rule is broken: {'; '.join(result.problems)}")
        try:
            path, file = self._file_of(result)
        except (CannotFixError, BadInputError):
            for page, match in result.missing:
                self._note_conflicts(match, page, result.rule.referenced.page)
            if all(match.state is State.DIFFERS for _, match in result.missing) and result.missing:
                return
            raise
        change = self._changes.setdefault(path.resolve(), FileEdit(path, file.data, file))
        for page in result.pages:
            if page.missing and page.document:
                self._add_page(page, page.document, result, change, file)

    def _file_of(self, result: RuleResult) -> tuple[Path, LoadedPage]:
        """The referenced page, or the file that it is published from."""
        target = result.referenced
        if target is None:
            raise CannotFixError(f"{result.rule.referenced.page} names several pages, and any might be the place")
        if target.is_xml:
            raise CannotFixError(f"{target.name} is XML, and only HTML files are fixed")
        if len(result.missing) > limits.FIXED_ITEMS:
            raise CannotFixError(f"{len(result.missing):,} items are missing, over the limit of {limits.FIXED_ITEMS}")
        if target.path:
            return target.path, target
        name = file_for(target.url, result.rule.folders, self._pages.base)
        path = self._pages.path_of(name)
        file = replace(target, name=name, path=path, data=read_file(name, path).data)
        wrapper = parse_wrapper(result.rule.referenced.wrapper)
        if all(match.state is State.MISSING for match in match_items(result.referenced_items, wrapper.items(file))):
            raise CannotFixError(f"{name} has none of the items of {target.url}. Is the list made by a program?")
        self._live[path.resolve()][target.url] = wrapper
        return path, file

    def _add_page(
        self, page: PageResult, source: LoadedPage, result: RuleResult, change: FileEdit, file: LoadedPage
    ) -> None:
        wrapper = parse_wrapper(result.rule.referenced.wrapper)
        items = [match.item for match in page.matches]
        holders = Holders(items)
        headings = Headings(source, [node for item in items for node in [holders.of(item)] if node])
        if result.referenced and not result.referenced.path:
            in_file = {match.item.key for match in _checked(result.rule, source, file).missing}
            if any(match.item.key not in in_file for match in page.missing):
                self._behind[file.url] = file.name
        # The file may be ahead of the live page, and two members may list the same paper, each in their own way.
        now, failing = _checked(result.rule, source, change.document), {match.item.key for match in page.missing}
        placed: dict[str, str] = {}  # For each item that was added, its text on the referenced side.
        for match in (match for match in now.missing if match.item.key in failing):
            item, there = match.item, wrapper.items(change.document)
            self._note_conflicts(match, page, file.name)
            if match.state is State.DIFFERS:
                continue
            try:
                _refuse_a_block(items, item, result.referenced_items)
                # Its counterpart may have been paired with another of this page's items.
                if not (twin := match_items([item], there)[0]).is_fault:
                    raise CannotFixError(f"it is there as “{twin.spelling or item.text}”, and {page.name} has it twice")
                wanted = Wanted(item, source, holders.of(item))
                heading = headings.above(wanted.holder or item.nodes[0]) if item.nodes else None
                change.document = with_item(change.document, wrapper, wanted, heading, _neighbour(match, now, placed))
            except CannotFixError as error:
                self.problems.append(f"cannot add “{item.text}” to {file.name}: {error}.")
            else:
                change.added.append(item.text)
                known = {other.text for other in there}
                texts = (other.text for other in wrapper.items(change.document))
                placed[item.text] = next((text for text in texts if text not in known), "")

    def _note_conflicts(self, match: ItemMatch, page: PageResult, target: str) -> None:
        for fault in match.faults:
            if fault.difference:
                own, other = fault.difference.lines()
                self.conflicts.append("conflict: this item differs, so it is not added. Only you know which is right.")
                self.conflicts += [f"  {page.name}: {own}", f"  {target}: {other}"]


class _Loaded:
    """A source of pages that are already at hand."""

    def __init__(self, documents: dict[str, LoadedPage]) -> None:
        self._documents = documents

    def load(self, page: str, /) -> LoadedPage:
        return self._documents[page]

    def expand(self, pattern: str, /) -> list[str]:
        return [pattern]


def _checked(rule: Rule, source: LoadedPage, target: LoadedPage) -> PageResult:
    """The rule's verdict on just these two documents."""
    narrowed = replace(
        rule, dependent=RuleSide(source.name, rule.dependent.wrapper), referenced=RuleSide("", rule.referenced.wrapper)
    )
    result = check_rule(narrowed, _Loaded({source.name: source, "": target}))
    if result.problems:
        raise CannotFixError(result.problems[0])
    return result.pages[0]


def _refuse_a_block(own: list[PageItem], item: PageItem, referenced: list[PageItem]) -> None:
    """A second address beside an old one would satisfy the rule, and mislead the reader."""
    is_alone = len(own) == 1 and (len(referenced) == 1 or year_in(item.text) is None)  # Else a sole citation.
    if is_list(item) or (is_alone and not any(_is_entry(one) for one in (item, *referenced))):
        raise CannotFixError("the rule compares whole blocks, which must be mended by hand. For a list, name its items")


def _is_entry(item: PageItem) -> bool:
    holder = Holders([item]).of(item)
    return holder is not None and holder.tag in ENTRY_TAGS


def _neighbour(match: ItemMatch, page: PageResult, placed: dict[str, str]) -> str | None:
    """The referenced side's text for the nearest item before it that is there, else the nearest after it."""
    index = next(index for index, one in enumerate(page.matches) if one.item is match.item)
    nearest = [*reversed(page.matches[:index]), *page.matches[index + 1 :]]
    return next(filter(None, (one.other.text if one.other else placed.get(one.item.text) for one in nearest)), None)


@dataclass(frozen=True, slots=True)
class Fixed:
    """`result` is from checking again, after any writing."""

    added: list[str]
    problems: list[str]
    conflicts: list[str]
    unpublished: list[str]
    result: RuleResult


def fix_rule(rule: Rule, pages: PageLoader) -> Fixed:
    """Checks a rule, writes what is missing to its referenced file, and checks again."""
    result = check_rule(rule, pages)
    plan = FixPlan([result], pages)
    added = [text for change in plan.apply() for text in change.added]
    return Fixed(added, plan.problems, plan.conflicts, plan.unpublished, check_rule(rule, pages) if added else result)
