"""Composing a rule in the manager: the fields of its form, and a preview of its pages side by side.

The preview is a real check, so the saved rule cannot disagree.
"""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar
from urllib.parse import urljoin

from revoir.consistency.checking import RuleOutcome, RuleResult, check_rule
from revoir.consistency.containment import parse_tolerance
from revoir.consistency.findings import Finding, PageFindings, page_findings
from revoir.consistency.fixing.source_file import folder_of
from revoir.consistency.marking import Mark, marked_html
from revoir.consistency.matching import State
from revoir.consistency.pages.document import LoadedPage, is_url
from revoir.consistency.pages.sources import PageLoader
from revoir.consistency.rules import Rule, RuleFile, RuleSide
from revoir.consistency.watching.watched import refuse_files
from revoir.consistency.wrappers import parse_wrapper
from revoir.model.errors import BadInputError, RevoirError
from revoir.model.moments import SECOND, now
from revoir.model.text import printable, well_formed
from revoir.model.units import parse_milliseconds

SIDES = ("dependent", "referenced")
_WORST_FIRST = (State.MISSING, State.DIFFERS, State.ACCEPTED, State.VARIANT, State.PRESENT)
_REUSED_FOR = 60 * SECOND
_Value = TypeVar("_Value")
Fetches = dict[tuple[str, str], tuple[int, Any]]  # By what was asked of which URL, with the time.


class PreviewPages:
    """The pages of one request. `again` reuses what was fetched in the last minute, so that typing spares the site."""

    def __init__(self, pages: PageLoader, fetches: Fetches, *, again: bool) -> None:
        self.source, self._fetches = pages, fetches
        self._loaded: dict[str, LoadedPage] = {}
        for key, (time, _) in fetches.copy().items():
            if pages.moment is None and time <= now() - _REUSED_FOR * again:
                fetches.pop(key, None)

    def load(self, page: str) -> LoadedPage:
        if page not in self._loaded:  # A copy, since marking changes its tree.
            self._loaded[page] = replace(self._reused(self.source.load, page))
        return self._loaded[page]

    def expand(self, pattern: str) -> list[str]:
        return self._reused(self.source.expand, pattern)

    def _reused(self, read: Callable[[str], _Value], name: str) -> _Value:
        if self.source.moment:
            refuse_files(name)
        if self.source.moment or not is_url(name):
            return read(name)
        held = self._fetches.get((read.__name__, name))
        value: _Value = held[1] if held else read(name)
        self._fetches.setdefault((read.__name__, name), (now(), value))
        return value


@dataclass
class PreviewPane:
    """One side of the preview. Of a pattern's `pages` it shows one."""

    name: str
    side: RuleSide
    pages: list[str] = field(default_factory=list)
    shown: str = ""
    document: LoadedPage | None = None
    marks: list[Mark] = field(default_factory=list)
    problem: str = ""
    checked: dict[str, PageFindings] = field(default_factory=dict)

    @property
    def findings(self) -> list[Finding]:
        items = self.checked[self.shown].items if self.shown in self.checked else []
        return sorted(items, key=lambda item: _WORST_FIRST.index(item.state))


def rule_query(dependent: RuleSide, referenced: RuleSide, is_stored: bool) -> dict[str, str]:
    query = {
        "dependent": dependent.page,
        "dependent_wrapper": dependent.wrapper,
        "referenced": referenced.page,
        "referenced_wrapper": referenced.wrapper,
    }
    return {name: well_formed(text) for name, text in query.items()} | ({"stored": "1"} if is_stored else {})


def shared_folder(dependent: RuleSide, referenced: RuleSide) -> str:
    """What the names of all of a rule's pages start with, up to a slash. Pages on two hosts share nothing."""
    one, other = re.split(r"[*?]", dependent.page)[0], referenced.page
    folders = (one[: slash.end()] for slash in re.finditer(r"(?<![:/])/", one))
    return max(filter(other.startswith, folders), default="")


def editable_values(rule: Rule, is_confined: bool) -> dict[str, str]:
    """Each field as the form shows it. A confined rule touches no file, so it has neither a folder nor `fix`."""
    values = {"name": rule.name} | rule_query(rule.dependent, rule.referenced, is_stored=False)
    values |= {"every": rule.every or "", "tolerance": "" if rule.tolerance is None else str(float(rule.tolerance))}
    if not is_confined:
        values["fix"] = "yes" if rule.fix else "no"
        if is_url(rule.referenced.page):
            values |= _site_and_folder(rule)
    return {name: " ".join(text.splitlines()).strip() for name, text in values.items()}


def edited(rule: Rule, edits: dict[str, str]) -> Rule:
    dependent, referenced = (
        RuleSide(edits.get(name, side.page), edits.get(f"{name}_wrapper", side.wrapper))
        for name, side in zip(SIDES, (rule.dependent, rule.referenced), strict=True)
    )
    if not ((name := edits.get("name", rule.name)) and dependent.page and referenced.page):
        raise BadInputError("a rule needs a name and two pages.")
    for wrapper in edits.keys() & {f"{side}_wrapper" for side in SIDES}:
        parse_wrapper(edits[wrapper])
    if every := edits.get("every", rule.every):
        parse_milliseconds(every)
    if "tolerance" in edits:
        rule = replace(rule, tolerance=parse_tolerance(edits["tolerance"]) if edits["tolerance"] else None)
    fix = edits["fix"] == "yes" if "fix" in edits else rule.fix
    return replace(rule, name=name, dependent=dependent, referenced=referenced, every=every or None, fix=fix)


def save_folder(file: RuleFile, saved: dict[str, str], typed: dict[str, str]) -> None:
    before = file.folders()
    if typed["folder"]:
        file.set_folder(typed["site"], str(file.base / os.path.expanduser(typed["folder"])))
    elif not saved["folder"]:
        raise BadInputError("give the folder that this site comes from.")
    if saved["folder"] and (not typed["folder"] or len(file.folders()) > len(before)):
        file.set_folder(saved["site"], None)


def panes_of(rule: Rule, pages: PreviewPages, query: Mapping[str, str]) -> tuple[list[PreviewPane], RuleResult | None]:
    dependent, referenced = panes = [PreviewPane(SIDES[0], rule.dependent), PreviewPane(SIDES[1], rule.referenced)]
    result = check_rule(rule, pages) if all(pane.side.page and pane.side.wrapper for pane in panes) else None
    if result and result.pages:
        dependent.checked = {page.name: page_findings(page) for page in result.pages}
    for pane in (pane for pane in panes if pane.side.page):
        try:
            _fill(pane, pages, query.get(f"{pane.name}_shown", ""))
        except (RevoirError, OSError) as error:
            pane.problem = "\n".join(map(printable, str(error).splitlines()))
    for page in (page for page in (result.pages if result else ()) if page.name == dependent.shown and page.matches):
        dependent.marks = [(match.item, match.state.value) for match in page.matches]
        entries = [entry for match in page.matches for entry in match.parts or [match]]
        labels = {entry.other.key: "matched" for entry in entries if entry.other}
        labels |= {entry.other.key: "differs" for entry in entries if entry.other and entry.is_fault}
        referenced.marks = [(item, labels.get(item.key, "other")) for item, _ in referenced.marks]
        referenced.marks.sort(key=lambda mark: ("differs", "matched", "other").index(mark[1]))
    return panes, result


def marked_pane(rule: Rule, pages: PreviewPages, query: Mapping[str, str]) -> str:
    """The page of the `side` that the query names, as HTML with its items highlighted."""
    with suppress(RevoirError, OSError):  # Its pane says what is wrong.
        for page in _named(query.get("dependent_shown", ""), pages.expand(rule.dependent.page))[:1]:
            rule = replace(rule, dependent=RuleSide(page, rule.dependent.wrapper))  # The other pages add no mark.
    pane = panes_of(rule, pages, query)[0][query.get("side") == "referenced"]
    if not pane.document:
        raise BadInputError(pane.problem or "name a page.")
    return marked_html(pane.document, pane.marks)


def _site_and_folder(rule: Rule) -> dict[str, str]:
    if folder := folder_of(rule.referenced.page, rule.folders):
        return {"site": folder.url, "folder": folder.path}
    return {"site": shared_folder(rule.dependent, rule.referenced) or urljoin(rule.referenced.page, "/"), "folder": ""}


def _named(chosen: str, pages: list[str]) -> list[str]:
    """A file's name may hold bytes that a link cannot."""
    return [page for page in pages if printable(page) == printable(chosen)]


def _fill(pane: PreviewPane, pages: PreviewPages, chosen: str) -> None:
    pane.pages = list(pane.checked) or pages.expand(pane.side.page)
    if not pane.pages:
        raise BadInputError(f"no page matches {pane.side.page}.")
    failing = [name for name, page in pane.checked.items() if page.outcome is not RuleOutcome.HOLDS]
    pane.shown = (_named(chosen, pane.pages) or failing or pane.pages)[0]
    pane.document = pages.load(pane.shown)
    if pane.side.wrapper:
        pane.marks = [(item, "item") for item in parse_wrapper(pane.side.wrapper).items(pane.document)]
