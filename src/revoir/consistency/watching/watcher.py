"""Checking rules in the background: on a schedule, and when a page or a file changes."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from revoir.archive.removal.forget import forgetting_state, is_forgetting
from revoir.archive.rule_history import RuleHistory, RuleState
from revoir.consistency.checking import RuleResult, check_rule
from revoir.consistency.findings import Findings, findings_of
from revoir.consistency.fixing.plan import fix_rule
from revoir.consistency.pages.document import is_url
from revoir.consistency.pages.sources import PageLoader
from revoir.consistency.rules import Rule
from revoir.consistency.watching.faults import (
    checksum_of_sides,
    dated_by_versions,
    excused_items,
    faults_of,
    file_check,
    listed_items,
    missing_items,
)
from revoir.consistency.watching.succession import Succession
from revoir.consistency.watching.watched import Watched, refuse_files, watched_rules
from revoir.home.user import User
from revoir.home.watching import Handover, missing_login, read_watch_settings
from revoir.model.errors import RevoirError, fault_in
from revoir.model.moments import END, Moment, now
from revoir.model.rule_events import WHOLE_RULE, Change, Event, Fault, oldest_since
from revoir.model.units import parse_milliseconds
from revoir.protocol.calls import Job
from revoir.system.files import state_of

# The real error would write the page's address back into the archive.
_NAMELESS = Fault(WHOLE_RULE, "it cannot be checked since one of its pages was forgotten.", is_broken=True)


@dataclass
class _Finding:
    faults: list[Fault] = field(default_factory=list)
    fixed: list[Fault] = field(default_factory=list)
    pages: set[str] = field(default_factory=set)
    result: RuleResult | None = None
    note: str = ""


@dataclass
class _Signs:
    """Of change: what they were at the last check, and at the last look."""

    file: Path
    checked: int
    at_check: object
    at_look: object


class Watcher:
    """An open archive has one. It remembers what each rule's last check found, which quotes pages, in memory alone."""

    def __init__(self, job: Job) -> None:
        self._user, self._archive, self._history = job.user, job.archive, RuleHistory(job.archive)
        self._signs: dict[str, _Signs] = {}
        self._findings: dict[str, tuple[Rule, object, Findings]] = {}
        self._forgotten = forgetting_state(job.archive)
        self._known_visit = self._history.last_visit_id()

    def look(self, handover: Handover, is_stopped: Callable[[], bool] = lambda: False) -> None:
        """Checks what is due. A change counts once it has lasted for two looks, so a half-saved file is no alert."""
        settings = read_watch_settings(self._user)
        forgotten, self._forgotten = self._forgotten, forgetting_state(self._archive)
        if forgotten != self._forgotten:
            self._findings.clear()
        known_visit = self._history.last_visit_id()
        all_watched = list(watched_rules(self._user, settings, is_owner=handover.owner == self._user.name))
        self._drop_removed(all_watched)
        for watched in all_watched:
            if is_stopped():
                return
            if watched.is_live and missing_login(handover.environment):
                continue
            current, last_crawl = self._signs_of(watched)
            current = current, handover.time
            signs = self._signs.setdefault(watched.key, _Signs(watched.file.path, 0, None, current))
            if forgotten != self._forgotten:  # That is no new version, and no reason to fetch the page again.
                signs.at_check = current
            elif self._known_visit < last_crawl <= known_visit or self._has_no_history(watched):
                signs.at_check = None
            every = (watched.rule and watched.rule.every) or settings.every
            waited = now() - signs.checked  # Negative if the clock has stepped back.
            is_due = current != signs.at_check or not 0 <= waited < 1000 * parse_milliseconds(every)
            if is_due and current == signs.at_look and self.check(watched, handover.environment, is_stopped):
                signs.checked, signs.at_check = now(), current
            signs.at_look = current
        # What our own checks recorded starts none, or a page that differs at each fetch would be fetched for ever.
        self._known_visit = self._history.last_visit_id()

    def _drop_removed(self, all_watched: list[Watched]) -> None:
        """Drops the history of a rule that its file, though readable, has lacked for two looks."""
        readable = {each.file.path for each in all_watched if not each.problem}
        for key in self._signs.keys() - {each.key for each in all_watched}:
            if self._signs[key].file not in readable:
                continue
            if self._signs[key].at_look is None:
                self._history.remove(key)
                del self._signs[key]
            else:
                self._signs[key].at_look = None

    def _has_no_history(self, watched: Watched) -> bool:
        """As when it was removed and added again between two looks."""
        return watched.rule is not None and self._history.state(watched.key) is None

    def _signs_of(self, watched: Watched) -> tuple[object, int]:
        """With the last version that a crawl added, as a visit's id."""
        if not (rule := watched.rule):
            return watched.problem, 0
        sides, is_confined = (rule.dependent.page, rule.referenced.page), watched.is_confined
        latest = [row for url in rule.urls for row in self._history.latest_versions(url, with_crawls=is_confined)]
        pages = PageLoader(self._user, base=watched.file.base)
        files = [_file_signs(pages, page) for page in sides if not (is_confined or is_url(page))]
        return (rule, files, [row[:2] for row in latest if row[0]]), max((row[2] or 0 for row in latest), default=0)

    def findings(self, watched: Watched, environment: Mapping[str, str]) -> Findings | None:
        """Those of the last check. After an edit or a restart, the pages are read again."""
        key, forgotten = watched.key, forgetting_state(self._archive)
        if (held := self._findings.get(key)) and held[:2] == (watched.rule, forgotten):
            return held[2]
        if (found := read_findings(self._user, watched, environment)) and watched.rule:
            self._findings[key] = watched.rule, forgotten, found
        return found

    def check(
        self, watched: Watched, environment: Mapping[str, str], is_stopped: Callable[[], bool] = lambda: False
    ) -> bool:
        """Returns False if the finding had to be dropped: it could quote what has just been forgotten."""
        forgotten = forgetting_state(self._archive)
        if is_forgetting(self._archive):
            return False
        with watched_pages(self._user, watched, environment) as pages:
            pages.is_stopped = is_stopped
            finding = self._find(watched, watched.rule, pages) if watched.rule else _Finding()
        if is_stopped():
            return False
        if watched.problem:
            finding.faults = [Fault(WHOLE_RULE, watched.problem, is_broken=True)]
        earlier = self._history.state(watched.key)
        if not (watched.rule or finding.faults or earlier):
            return True
        standing, events = self._compared(watched, earlier or RuleState(0, [], []), finding)
        channels = read_watch_settings(self._user).channels
        read = sorted(finding.pages.union(earlier.pages if earlier else ()))
        state = RuleState(now(), read, standing)
        if earlier and earlier.is_forgotten and state.label == "broken":
            state = RuleState(0, [], [_NAMELESS])
            events = [] if earlier.faults else [Event("A rule", Change.BROKEN, now(), (_NAMELESS,), remaining=1)]
        with self._history.transaction():
            if (forgetting_state(self._archive), self._history.state(watched.key)) != (forgotten, earlier):
                return False  # Or another check has just reported the same.
            self._history.save(watched.key, state, events, channels)
        self._findings.pop(watched.key, None)
        if finding.result and not state.is_forgotten:
            self._findings[watched.key] = finding.result.rule, forgotten, findings_of(finding.result, state.checked)
        return True

    def _find(self, watched: Watched, rule: Rule, pages: PageLoader) -> _Finding:
        finding = _Finding(pages={rule.dependent.page, rule.referenced.page})
        try:
            if watched.is_confined:
                refuse_files(*finding.pages)
            result = check_rule(rule, pages)
            if rule.fix and not watched.is_confined and missing_items(result):
                result = _fixed(result, pages, finding)
        except (RevoirError, OSError) as error:
            finding.faults = [Fault(WHOLE_RULE, str(error), is_broken=True)]
            return finding
        except Exception as error:  # noqa: BLE001 - one page that trips a bug must not end the watch over the rest
            finding.faults = [Fault(WHOLE_RULE, fault_in(error), is_broken=True)]
            return finding
        documents = [*result.referenced_pages, *(page.document for page in result.pages)]
        finding.pages |= {page.name for page in result.pages} | {
            name for each in documents if each for name in (each.name, each.url)
        }
        finding.result = result
        finding.faults += faults_of(result)
        # An error can name a page that no document does.
        finding.pages.update(url.rstrip(".:") for url in re.findall(r"https?://\S+", " ".join(result.problems)))
        return finding

    def _compared(self, watched: Watched, earlier: RuleState, finding: _Finding) -> tuple[list[Fault], list[Event]]:
        """The faults that stand, with their dates, and what is news. All new faults make one event."""
        result = finding.result
        succession = Succession(earlier.faults, finding.faults, listed_items(result) if result else ())
        standing = self._dated(watched, result, succession, earlier)
        unrepaired = {*finding.fixed, *(excused_items(result) if result else ())}
        sides = checksum_of_sides(watched.rule) if watched.rule else None  # An edit to the rule repairs no page.
        repaired = [fault for fault in succession.gone if fault not in unrepaired and fault.sides in (None, sides)]
        if len(repaired) < len(succession.gone):  # A fix that has nothing left to fail at was not repaired either.
            repaired = [fault for fault in repaired if not (fault.is_broken and fault.page == watched.name)]
        new = [fault for fault in standing if succession.is_news(fault)]
        old = [fault for fault in standing if not succession.is_news(fault)]
        referenced = watched.rule.referenced.page if watched.rule else ""

        def event(change: Change, faults: list[Fault], left: list[Fault]) -> Event:
            since = oldest_since(faults if faults is new else left)
            note = finding.note if change is Change.FIXED else ""
            return Event(
                watched.name, change, now(), tuple(faults), referenced, len(standing), since, tuple(left), note
            )

        events = [
            event(Change.REPAIRED, repaired, standing),
            event(Change.BROKEN if any(fault.is_broken for fault in new) else Change.VIOLATED, new, old),
            event(Change.FIXED, finding.fixed, standing),
        ]
        return standing, [each for each in events if each.faults]

    def _dated(
        self, watched: Watched, result: RuleResult | None, succession: Succession, earlier: RuleState
    ) -> list[Fault]:
        """Versions and the log of checks know better than the rule's own last check."""
        standing = succession.dated(earlier.checked or None, now())
        if result is None:
            return standing
        if not result.rule.urls:
            better = file_check(watched.file, result).log(self._history, now())
        else:
            undated = {fault for fault in earlier.faults if not fault.since}  # Kept by an earlier release.
            wanted = [fault for fault in standing if succession.is_news(fault) or fault in undated]
            better = dated_by_versions(self._user, self._archive, result, wanted)
        dates = {fault: fault.since for fault in better}
        return [replace(fault, since=dates.get(fault, fault.since)) for fault in standing]


def watched_pages(user: User, watched: Watched, environment: Mapping[str, str]) -> PageLoader:
    return PageLoader(user, Moment(END) if watched.is_confined else None, watched.file.base, environment)


def read_findings(user: User, watched: Watched, environment: Mapping[str, str]) -> Findings | None:
    """It keeps no history and fixes nothing. None if the rule may not, or cannot yet, read its pages."""
    if not (rule := watched.rule) or (watched.is_confined and len(rule.urls) < 2):
        return None
    if watched.is_live and missing_login(environment):
        return None
    with watched_pages(user, watched, environment) as pages:
        return findings_of(check_rule(rule, pages), now())


def _fixed(before: RuleResult, pages: PageLoader, finding: _Finding) -> RuleResult:
    """An item that differs is no failure of the fix: it is reported as a violation."""
    fixed = fix_rule(before.rule, pages)
    left = set(missing_items(fixed.result))
    if fixed.added:
        finding.fixed = [fault for fault in missing_items(before) if fault not in left or fault.text in fixed.added]
        finding.note = " ".join(fixed.unpublished)
    if fixed.problems:
        finding.faults.append(Fault(before.rule.name, f"it cannot fix itself: {fixed.problems[0]}", is_broken=True))
    return fixed.result


def _file_signs(pages: PageLoader, pattern: str) -> object:
    try:
        paths = [pages.path_of(name) for name in pages.expand(pattern)]
        return [(path, state_of(path)) for path in paths]
    except (RevoirError, OSError) as error:
        return str(error)
