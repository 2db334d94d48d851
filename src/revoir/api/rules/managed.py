"""Watched rules as the manager shows and changes them, each named by its key.

Only the owner, at the server, may name files or have pages fetched. For anyone else, pages come from their archive.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from revoir.api.rules.editing import (
    SIDES,
    Fetches,
    PreviewPages,
    editable_values,
    edited,
    marked_pane,
    panes_of,
    rule_query,
    save_folder,
    shared_folder,
)
from revoir.api.rules.files import remove_history
from revoir.api.rules.watching import RuleWatching, send_test
from revoir.archive.rule_history import RuleHistory
from revoir.consistency.checking import check_rule
from revoir.consistency.discovery.proposal import ProposedRule
from revoir.consistency.findings import Findings
from revoir.consistency.pages.document import is_url
from revoir.consistency.pages.sources import PageLoader, Progress
from revoir.consistency.rules import Rule, RuleSide, Same, archive_file, default_file
from revoir.consistency.watching.alert_text import headline
from revoir.consistency.watching.watched import Watched, refuse_files, watched_rule, watched_rules
from revoir.consistency.watching.watcher import Watcher, read_findings, watched_pages
from revoir.consistency.wrappers import parse_wrapper
from revoir.home.user import User
from revoir.home.watching import WatchSettings, change_watch_settings, handover_for, missing_login, read_watch_settings
from revoir.model.errors import ArchiveError, BadInputError, NotStoredError, ServiceError
from revoir.model.moments import LATEST
from revoir.model.text import counted
from revoir.protocol.calls import Job, in_service
from revoir.system.environment import handed_over

LISTED = 200


@dataclass(frozen=True)
class Discovery:
    site: str
    is_stored: bool
    message: str
    candidates: list[ProposedRule]


@dataclass
class RuleMemory:
    """What the rule pages remember between requests. It quotes pages, so it is held in memory alone."""

    discovery: Discovery | None = None
    fetches: Fetches = field(default_factory=dict)


class RuleManaging(RuleWatching):
    def count_rule_news(self) -> int:
        """The events of watched rules that have not been marked as seen, or whose alerts are failing."""
        return RuleHistory(self._archive).count_news()

    def managed_rules(
        self, memory: RuleMemory, *, is_owner: bool, is_at_server: bool, is_unattended: bool
    ) -> "ManagedRules":
        """For one request to a manager. One that `is_unattended` is in the service, so it has no environment."""
        handover = handover_for(self.user)
        environment = handover.environment if handover and is_unattended else handed_over()
        # Whoever's rules are being watched unconfined must not pass for a confined user, who may set more from afar.
        is_owner = is_owner or bool(handover and handover.owner == self.user.name)
        return ManagedRules(self.user, RuleHistory(self._archive), memory, environment, is_owner, is_at_server)


@dataclass(frozen=True)
class ManagedRules:
    """The methods that return a dictionary give what one of the manager's pages shows."""

    user: User
    history: RuleHistory
    memory: RuleMemory
    environment: dict[str, str] = field(repr=False)
    is_owner: bool
    is_at_server: bool

    @property
    def may_set_alerts(self) -> bool:
        """The owner's alerts are not confined, so they are set at the server only."""
        return self.is_at_server or not self.is_owner

    def overview(self) -> dict[str, Any]:
        try:
            settings, problem = read_watch_settings(self.user), ""
        except BadInputError as error:
            settings, problem = WatchSettings(), str(error)
        watched, found = list(watched_rules(self.user, settings, is_owner=self.is_owner)), self.memory.discovery
        is_watching, waiting = handover_for(self.user) is not None, None
        if is_watching and any(each.is_live for each in watched):
            with suppress(ArchiveError, ServiceError):
                waiting = _waiting_for(self.user)
        return {
            "rules": [(each, self.history.state(each.key)) for each in watched if each.rule or each.problem],
            "news": self.history.unseen(LISTED),
            "failed": self.history.failed_alerts(),
            "discovery": found if found and (found.is_stored or self.is_at_server) else None,
            "accepted": {
                (each.rule.dependent, each.rule.referenced, each.is_confined): each.key for each in watched if each.rule
            },
            "problem": problem,
            # A webhook's address is a secret.
            "settings": settings if self.may_set_alerts else msgspec.structs.replace(settings, webhook=""),
            "is_watching": is_watching,
            "waiting": waiting,
            "headline": headline,
        }

    def mark_seen(self, up_to: int) -> None:
        _mark_seen(self.user, up_to)

    def set_alerts(self, **changes: Any) -> None:
        """Also has every failed alert tried again."""
        if changes and self.may_set_alerts:
            change_watch_settings(self.user, **changes)
        _retry_alerts(self.user)

    def send_test_alert(self) -> str:
        return send_test(self.user, self.environment, is_confined=not self.is_owner)

    def discover(self, site: str, is_stored: bool, progress: Progress) -> Discovery:
        """Its candidates stay in the overview until the next discovery."""
        from revoir.consistency.discovery.candidates import discover  # Its libraries are slow to import.

        read = 0

        def advance(done: int, known: int) -> None:
            nonlocal read
            progress(read := done, known)

        if not site:
            raise BadInputError("name a site or a folder.")
        with self._pages(is_stored) as pages:
            start = _located(RuleSide(site, ""), pages).page  # As an accepted rule will spell its pages.
            found = discover(pages.site(start, advance), warn=pages.warnings.append, source=pages)
        counts = f"{counted(len(found), 'candidate')} on {counted(read, 'page')}, best first."
        message = " ".join([counts, *pages.warnings[:3], *pages.warnings[3:][-1:]])
        discovery = self.memory.discovery = Discovery(site, pages.moment is not None, message, found)
        return discovery

    def one_rule(self, key: str) -> dict[str, Any]:
        watched, state = self._watched(key), self.history.state(key)
        rule, findings = watched.rule, self._findings(watched)
        label, checked, faults = (state.label, state.checked, state.faults) if state else ("unchecked", 0, [])
        problems = [fault.text for fault in faults if fault.is_broken]
        if findings and findings.checked != checked:
            label, checked, problems = findings.outcome, findings.checked, findings.problems
        return {
            "watched": watched,
            "label": label,
            "checked": checked,
            "problems": problems,
            "findings": findings,
            "since": {(fault.page, fault.text): fault.since for fault in faults},
            "folder": shared_folder(rule.dependent, rule.referenced) if rule else "",
            "events": self.history.events(key, LISTED),
            "values": editable_values(rule, watched.is_confined) if rule and self._may_change(watched) else {},
            "headline": headline,
        }

    def check(self, key: str) -> str:
        """As the schedule does, with history and alerts. Returns the key."""
        if self._watched(key).is_live and (problem := missing_login(self.environment)):
            raise BadInputError(problem)
        _check(self.user, key, self.is_owner, self.environment)
        return key

    def changeable(self, key: str) -> tuple[Watched, Rule]:
        watched = self._watched(key)
        if not (watched.rule and self._may_change(watched)):
            raise BadInputError("this rule can be changed only on the machine that runs Revoir.")
        return watched, watched.rule

    def accept_item(self, key: str, item: str, *, undo: bool) -> str:
        watched, rule = self.changeable(key)
        (watched.file.undo_accept if undo else watched.file.accept)(rule.name, item)
        return self.check(key)

    def nearest(self, key: str, page: str, text: str, limit: int) -> list[str]:
        """The referenced items that an item of this page may be the same as."""
        if not (findings := self._findings(self.changeable(key)[0])):
            raise NotStoredError("This rule has not been checked.")
        return findings.nearest(page, text, limit)

    def declare_same(self, key: str, item: str, other: str, *, undo: bool) -> str:
        watched, rule = self.changeable(key)
        if undo:
            watched.file.undo_same(rule.name, item, other)
        else:
            watched.file.declare_same(rule.name, Same(item, other))
        return self.check(key)

    def remove(self, key: str) -> None:
        watched, rule = self.changeable(key)
        watched.file.remove(rule.name)
        remove_history(self.user, key)

    def editable(self, key: str) -> dict[str, str]:
        watched, rule = self.changeable(key)
        return editable_values(rule, watched.is_confined)

    def edit(self, key: str, edits: dict[str, str], *, even_if_broken: bool) -> str:
        """`edits` are new texts for some of the `editable` fields. Returns the key that the rule now has."""
        watched, old = self.changeable(key)
        saved, new = editable_values(old, watched.is_confined), edited(old, edits)
        if new.name != old.name and any(other.name == new.name for other in watched.file.read()):
            raise BadInputError(f"another rule is named {new.name!r}.")
        if watched.is_confined:
            refuse_files(new.dependent.page, new.referenced.page)
        if (new.dependent, new.referenced) != (old.dependent, old.referenced) and not even_if_broken:
            with watched_pages(self.user, watched, self.environment) as pages:
                if problems := check_rule(new, pages).problems:
                    raise BadInputError(f"the rule would be broken: {problems[0]}")
        if edits.keys() & saved.keys() & {"site", "folder"}:
            save_folder(watched.file, saved, saved | edits)
        if new != old:
            watched.file.edit(old, new)
        if (new_key := replace(watched, rule=new).key) != key:
            _rename_history(self.user, key, new_key)
        return self.check(new_key)

    def preview(self, query: Mapping[str, str]) -> dict[str, Any]:
        """The query is one from `rule_query`. Its `rule` names a saved one, whose exceptions and folder then count."""
        with self._previewing(query, again="again" in query) as (rule, pages):
            panes, result = panes_of(rule, pages, query)
        folder = shared_folder(rule.dependent, rule.referenced)
        return {"panes": panes, "result": result, "folder": folder, "is_stored": pages.source.moment is not None}

    def marked_page(self, query: Mapping[str, str]) -> str:
        with self._previewing(query, again=True) as (rule, pages):
            return marked_pane(rule, pages, query)

    def accept(self, query: Mapping[str, str]) -> str | dict[str, str]:
        """Keeps a previewed rule, and returns its key. If it is broken and not wanted `anyway`, returns its query."""
        with self._previewing(query, again=True) as (tried, pages):
            is_stored = pages.source.moment is not None
            dependent, referenced = _located(tried.dependent, pages.source), _located(tried.referenced, pages.source)
            if "anyway" not in query and check_rule(tried, pages).problems:
                return rule_query(dependent, referenced, is_stored)
        for side in (sides := (dependent, referenced)):
            parse_wrapper(side.wrapper)
        file = archive_file(self.user) if is_stored else default_file(self.user)
        if not (rule := next((each for each in file.read() if (each.dependent, each.referenced) == sides), None)):
            rule = replace(tried, name=file.free_name(*sides), dependent=dependent, referenced=referenced, fix=False)
            remove_history(self.user, Watched(file, rule, is_stored).key)  # That of a removed namesake.
            file.add(rule)
        return self.check(Watched(file, rule, is_stored).key)

    def _watched(self, key: str) -> Watched:
        return watched_rule(self.user, key, is_owner=self.is_owner)

    def _may_change(self, watched: Watched) -> bool:
        return watched.is_confined or self.is_at_server

    def _pages(self, is_stored: bool, base: Path = Path()) -> PageLoader:
        return PageLoader(self.user, LATEST if is_stored or not self.is_at_server else None, base, self.environment)

    def _findings(self, watched: Watched) -> Findings | None:
        if (state := self.history.state(watched.key)) and state.is_forgotten:  # Reading it would record it again.
            return None
        try:
            return _last_findings(self.user, watched.key, self.is_owner, self.environment)
        except (ArchiveError, ServiceError):
            return read_findings(self.user, watched, self.environment)

    @contextmanager
    def _previewing(self, query: Mapping[str, str], *, again: bool) -> Iterator[tuple[Rule, PreviewPages]]:
        dependent, referenced = (
            RuleSide(query.get(name, "").strip(), query.get(f"{name}_wrapper", "").strip()) for name in SIDES
        )
        rule, base = Rule("", dependent, referenced), Path()
        if "rule" in query:
            watched, saved = self.changeable(query["rule"])
            rule, base = replace(saved, dependent=dependent, referenced=referenced), watched.file.base
        with self._pages("stored" in query, base) as pages:
            yield rule, PreviewPages(pages, self.memory.fetches, again=again)


def _located(side: RuleSide, pages: PageLoader) -> RuleSide:
    if not side.page:
        raise BadInputError("a rule needs two pages.")
    if pages.moment:
        refuse_files(side.page)
    return side if is_url(side.page) else RuleSide(str(pages.path_of(side.page)), side.wrapper)


@in_service
def _check(job: Job, key: str, is_owner: bool, environment: dict[str, str]) -> None:
    job.one(Watcher).check(watched_rule(job.user, key, is_owner=is_owner), environment)


@in_service
def _last_findings(job: Job, key: str, is_owner: bool, environment: dict[str, str]) -> Findings | None:
    return job.one(Watcher).findings(watched_rule(job.user, key, is_owner=is_owner), environment)


@in_service
def _waiting_for(job: Job) -> str | None:
    """Only the service knows which passwords it has."""
    return missing_login(handover.environment) if (handover := handover_for(job.user)) else None


@in_service
def _mark_seen(job: Job, up_to: int) -> None:
    RuleHistory(job.archive).mark_seen(up_to)


@in_service
def _retry_alerts(job: Job) -> None:
    RuleHistory(job.archive).retry_now()


@in_service
def _rename_history(job: Job, key: str, new_key: str) -> None:
    RuleHistory(job.archive).rename(key, new_key)
