"""Discovering, checking and fixing rules, in the caller's own process. Rules on files need no archive, as in CI."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from revoir.api.base import When, moment_of, past_or_live
from revoir.api.rules.files import KeptRule, PageAndWrapper, RuleFiles, TextPair, listed_fields, no_rules, typed_rule
from revoir.api.rules.watching import log_checks
from revoir.consistency import reports
from revoir.consistency.checking import PageResult, RuleOutcome, RuleResult, check_rule
from revoir.consistency.containment import N
from revoir.consistency.discovery.proposal import ProposedRule
from revoir.consistency.findings import mistyped_exceptions, mistyped_pair
from revoir.consistency.matching import State
from revoir.consistency.pages.crawl import CrawlLimits
from revoir.consistency.pages.sources import PageLoader, Progress
from revoir.consistency.reports import faults_on
from revoir.consistency.rules import Rule, RuleFile, Same, archive_file
from revoir.consistency.watching.alert_text import since_json, since_lines
from revoir.consistency.watching.faults import dated_by_versions, file_check, missing_items
from revoir.home.managers import manager_origin
from revoir.model import limits
from revoir.model.errors import BadInputError
from revoir.model.markup.html import html_codec
from revoir.model.moments import END, LATEST, Moment, now
from revoir.model.rule_events import Since, oldest_since
from revoir.model.text import counted, printable


class DifferingPair(TextPair, frozen=True):
    """`marked` has both texts, with the difference in [[ ]]."""

    marked: list[str]


@dataclass(frozen=True, kw_only=True)
class ItemVerdicts:
    """`missing` also has the items that differ. Those that are `accepted` are the rule's exceptions."""

    missing: list[str]
    differs: list[DifferingPair]
    variants: list[TextPair]
    accepted: list[str]
    present: int
    miss_ratio: float | None


@dataclass(frozen=True, kw_only=True)
class PageVerdict(ItemVerdicts):
    page: str
    holds: bool
    problem: str | None


@dataclass(frozen=True, kw_only=True)
class RuleVerdict(ItemVerdicts):
    """Its items are those of all its dependent `pages`. A rule with `problems` is broken."""

    holds: bool
    state: RuleOutcome
    problems: list[str]
    pages: list[PageVerdict]


class Disagreement(Struct, frozen=True):
    """When a rule's pages were first seen to disagree.

    `before` and `after` link to `page` around its change. For files, `held` is the last check without the fault.
    """

    time: datetime
    page: str
    before: str | None
    after: str | None
    held: datetime | None


@dataclass(frozen=True, kw_only=True)
class CheckedRule(RuleVerdict, KeptRule):
    """A rule as `rules` lists it, with its verdict."""

    since: Disagreement | None


class RuleTrial(Struct, frozen=True):
    """`text` says the verdict in words."""

    verdict: RuleVerdict
    text: str


class RuleReport(Struct, frozen=True):
    """Whether all `rules` hold, and the same in words and as JUnit XML."""

    holds: bool
    rules: list[CheckedRule]
    text: str
    junit: str


class FilePatch(Struct, frozen=True):
    """A unified diff, in the bytes of the file that it changes and as text."""

    data: bytes
    text: str


class FixReport(Struct, frozen=True):
    """`notes` say what was written, and what is left. It `is_complete` if the user has nothing to settle by hand."""

    patches: list[FilePatch]
    notes: list[str]
    is_complete: bool


class RuleChecks(RuleFiles):
    """URLs are fetched live, and recorded, unless `at` asks for the archive. Without `names`, all rules are meant."""

    environment: Mapping[str, str] | None = None  # With the proxies and authorities, if not this program's own.

    def discover_rules(
        self,
        site: str | Path,
        *,
        limit: int = 100,
        max_pages: int = limits.CRAWL_PAGES,
        at: When = None,
        clock: str = "seen",
        progress: Progress | None = None,
    ) -> list[ProposedRule]:
        """Proposes rules for a folder or a site, best first. `progress` is told the pages read, and those known."""
        from revoir.consistency.discovery.candidates import discover  # It loads numpy and scipy.

        usual = CrawlLimits()
        times = max(1, max_pages / usual.pages)  # Whoever asks for more pages needs more bytes and time too.
        bounds = replace(usual, pages=max_pages, size=int(usual.size * times), seconds=usual.seconds * times)
        with self._page_loader(past_or_live(at, clock)) as pages:
            return discover(pages.site(str(site), progress, bounds), limit, pages.warnings.append, source=pages)

    def try_rule(
        self,
        dependent: PageAndWrapper,
        referenced: PageAndWrapper,
        *,
        exceptions: Sequence[str] = (),
        tolerance: str | float | None = None,
        n: int = N,
        at: When = None,
        clock: str = "seen",
    ) -> RuleTrial:
        """Checks a rule without keeping it. The arguments are those of `add_rule`."""
        rule = typed_rule(dependent, referenced, exceptions, tolerance, n)
        with self._page_loader(past_or_live(at, clock)) as pages:
            result = check_rule(rule, pages)
        text = "\n".join(map(printable, [*reports.details(result), f"Result: {result.state}."]))
        return RuleTrial(RuleVerdict(**_verdict_fields(result)), text)

    def check_rules(
        self, names: Sequence[str] = (), file: Path | None = None, at: When = None, clock: str = "seen"
    ) -> RuleReport:
        """Checks rules and dates their faults. Those with `fix` first fix themselves, unless this looks at the past."""
        moment = moment_of(at, clock)
        kept, chosen, is_confined = self._chosen_rules(names, file)
        with self._page_loader(None if at is None and not is_confined else moment, kept.base) as pages:
            for rule in (rule for rule in chosen if rule.fix and pages.moment is None):
                from revoir.consistency.fixing.plan import fix_rule  # Slow to import, and few rules need it.

                fixed = fix_rule(rule, pages)
                added = [f"Added to {rule.referenced.page}: {text}" for text in fixed.added]
                for line in [*added, *fixed.unpublished, *fixed.problems, *fixed.conflicts]:
                    self._remark(line)
            results = [check_rule(rule, pages) for rule in chosen]
        since = self._dated_faults(kept, results, moment.until)
        origin = manager_origin(self.user) if since else ""
        dates = {name: msgspec.convert(since_json(each, origin), Disagreement) for name, each in since.items()}
        checked = [
            CheckedRule(**listed_fields(each.rule), **_verdict_fields(each), since=dates.get(each.rule.name))
            for each in results
        ]
        text = reports.as_text(results, {name: since_lines(each, origin) for name, each in since.items()})
        return RuleReport(all(rule.holds for rule in checked), checked, text, reports.as_junit(results))

    def fix_rules(self, names: Sequence[str] = (), file: Path | None = None, *, apply: bool = False) -> FixReport:
        """The patches that add missing items to local files. With `apply` they are written, and checked."""
        from revoir.consistency.fixing.plan import FixPlan  # Slow to import.

        kept, chosen, is_confined = self._chosen_rules(names, file)
        if is_confined:
            raise BadInputError(f"{chosen[0].name} reads only the archive, so it has no file to fix.")
        with self._page_loader(None, kept.base) as pages:
            plan = FixPlan([check_rule(rule, pages) for rule in chosen], pages)
            patches = []
            for change in plan.changes:
                data, codec = change.patch(), html_codec(change.original, change.document.content_type)
                patches.append(FilePatch(data, data.decode(codec, "replace")))
            written = plan.apply() if apply else []
            again = [check_rule(rule, pages) for rule in chosen] if apply else []
        notes = [f"Added {counted(len(each.added), 'item')} to {each.document.name}." for each in written]
        notes += [*plan.problems, *plan.conflicts, *plan.unpublished]
        if again:
            # A later fault is dated from this check.
            self._dated_faults(kept, [each for each in again if not each.rule.urls])
            notes += reports.as_text(again).split("\n")
        elif patches or not notes:
            notes.insert(0, "Nothing was written. Add --apply to write this." if patches else "Nothing is missing.")
        holds = all(result.state is RuleOutcome.HOLDS for result in again)
        return FixReport(patches, notes, holds and not (plan.problems or plan.conflicts))

    def accept_items(self, name: str, items: Sequence[str], file: Path | None = None, *, undo: bool = False) -> None:
        """Lets a rule hold although these items are missing or differ. A text that is no item is remarked on."""
        kept = self._rule_file(file, [name])
        (kept.undo_accept if undo else kept.accept)(name, *items)
        if not undo and (mistakes := self._mistakes(name, file, lambda result: mistyped_exceptions(result, items))):
            for line in (*mistakes, "Each exception is kept all the same. `--undo` takes one back."):
                self._remark(line)

    def declare_same(
        self, name: str, item: str, other: str | None = None, file: Path | None = None, *, undo: bool = False
    ) -> None:
        """Says that a dependent item and an `other` of the referenced page are the same. `undo` needs only the item."""
        kept = self._rule_file(file, [name])
        if undo:
            kept.undo_same(name, item, other)
            return
        if other is None:
            raise BadInputError("give both texts: the item, and what the referenced page has for it.")
        pair = Same(item, other)
        if mistakes := self._mistakes(name, file, lambda result: mistyped_pair(result, pair), pair):
            raise BadInputError(" ".join(mistakes))
        kept.declare_same(name, pair)

    @contextmanager
    def _page_loader(self, moment: Moment | None, base: Path = Path()) -> Iterator[PageLoader]:
        with PageLoader(self.user, moment, base, self.environment) as pages:
            yield pages
        for warning in dict.fromkeys(pages.warnings):
            self._remark(warning)

    def _chosen_rules(self, names: Sequence[str], file: Path | None) -> tuple[RuleFile, list[Rule], bool]:
        """With whether they read only the archive. A file that is named is checked like any other."""
        kept = self._rule_file(file, names)
        if not (chosen := kept.named(names)):
            raise BadInputError(no_rules(kept))
        return kept, chosen, file is None and kept.path == archive_file(self.user).path

    def _dated_faults(self, file: RuleFile, results: Sequence[RuleResult], until: int = END) -> dict[str, Since]:
        """By the rule's name. Rules on URLs are dated by versions, and those on files by their earlier checks."""
        dates, time = {}, now()
        for result in results:
            if len(result.rule.urls) == 2 and (missing := missing_items(result)):
                dated = dated_by_versions(self.user, self._archive, result, missing, until)
                dates[result.rule.name] = oldest_since(dated)
        if checks := {result.rule.name: file_check(file, result) for result in results if not result.rule.urls}:
            with self._or_remark("This check is not dated or remembered"):
                logged = log_checks(self.user, checks, time)
                dates |= {name: since for name, since in logged.items() if since and (since.held or since.time < time)}
        return {name: since for name, since in dates.items() if since}

    def _mistakes(
        self, name: str, file: Path | None, find: Callable[[RuleResult], list[str]], *same: Same
    ) -> list[str]:
        """By the pages as last stored, and failing that as they are now. An unreadable page may have any text."""
        kept, [rule], is_confined = self._chosen_rules([name], file)
        mistakes = []
        for moment in (LATEST, None) if rule.urls and not is_confined else (LATEST,):
            with self._page_loader(moment, kept.base) as pages:
                result = check_rule(replace(rule, same=same or rule.same), pages)
            if not (found := find(result)):
                return []
            if not result.problems:
                mistakes = found
        if not mistakes:
            self._remark(f"The text could not be compared with the pages: {result.problems[0]}")
        return mistakes


def _verdict_fields(result: RuleResult) -> dict[str, Any]:
    pages = [
        PageVerdict(page=page.name, holds=page.holds, problem=page.problem, **_item_fields([page]))
        for page in result.pages
    ]
    whole = {"holds": result.state is RuleOutcome.HOLDS, "state": result.state, "problems": result.problems}
    return whole | {"pages": pages} | _item_fields(result.pages)


def _item_fields(pages: Sequence[PageResult]) -> dict[str, Any]:
    return {
        "missing": list(dict.fromkeys(match.item.text for page in pages for match in page.missing)),
        "differs": [
            DifferingPair(fault.item.text, fault.spelling or "", list(fault.difference.lines()))
            for fault in faults_on(pages)
            if fault.difference
        ],
        "variants": [TextPair(match.item.key, match.spelling or "") for page in pages for match in page.variants],
        "accepted": [match.item.text for page in pages for match in page.distinct(State.ACCEPTED)],
        "present": sum(len(page.distinct(State.PRESENT)) for page in pages),
        "miss_ratio": max((page.miss_ratio for page in pages if page.miss_ratio is not None), default=None),
    }
