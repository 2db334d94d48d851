"""The manager's rules for a caller that has no pages to click through, such as a client of the JSON API."""

from dataclasses import dataclass

from msgspec import Struct

from revoir.api.rules.checks import FixReport, RuleChecks
from revoir.api.rules.editing import rule_query
from revoir.api.rules.files import PageAndWrapper, TextPair, typed_rule
from revoir.api.rules.managed import ManagedRules
from revoir.api.rules.watching import RuleWatching, typed_changes
from revoir.api.rules.wrapping import WrappedItem, Wrapping
from revoir.consistency.discovery.proposal import ProposedRule
from revoir.consistency.matching import State
from revoir.consistency.watching.watched import refuse_files, watched_rules
from revoir.home.watching import WatchSettings, handover_for, read_watch_settings, take_back
from revoir.model.errors import BadInputError, NotStoredError


class RuleStatus(Struct, frozen=True):
    """`key` names the rule also where another has its name. `missing` includes the items that differ."""

    name: str
    key: str
    state: str
    problems: list[str]
    missing: list[str]
    differs: list[TextPair]


class DiscoveredRules(Struct, frozen=True):
    """`summary` says how many pages were read, and what was left out."""

    summary: str
    archive_only: bool
    rules: list[ProposedRule]


@dataclass(frozen=True)
class NamedRules:
    _rules: ManagedRules

    def check_rule(self, name: str) -> RuleStatus:
        """Checks a rule as the schedule does, with history and alerts."""
        return self._status(self._rules.check(self._key(name)))

    def add_rule(
        self, dependent: PageAndWrapper, referenced: PageAndWrapper, *, archive_only: bool = False, anyway: bool = False
    ) -> RuleStatus:
        """Keeps and checks a rule. Each side is a page and a wrapper. A broken rule is kept only with `anyway`."""
        typed = typed_rule(dependent, referenced)
        query = rule_query(typed.dependent, typed.referenced, archive_only) | ({"anyway": "1"} if anyway else {})
        if not isinstance(key := self._rules.accept(query), str):
            problems = self._rules.preview(query | {"again": "1"})["result"].problems
            raise BadInputError(f"the rule would be broken: {' '.join(problems)}")
        return self._status(key)

    def remove_rule(self, name: str) -> None:
        """Removes a rule with its history."""
        self._rules.remove(self._key(name))

    def accept_item(self, name: str, item: str, *, undo: bool = False) -> RuleStatus:
        """Lets a rule hold although this item is missing or differs."""
        return self._status(self._rules.accept_item(self._key(name), item, undo=undo))

    def declare_same(self, name: str, item: str, other: str, *, undo: bool = False) -> RuleStatus:
        """Says that a dependent item and an `other` of the referenced page are the same."""
        return self._status(self._rules.declare_same(self._key(name), item, other, undo=undo))

    def discover_rules(self, site: str, *, archive_only: bool = False) -> DiscoveredRules:
        """Proposes rules for a site or a folder, best first. Except at the server, it reads only the archive."""
        found = self._rules.discover(site, archive_only, lambda *_: None)
        return DiscoveredRules(found.message, found.is_stored, found.candidates)

    def fix_rule(self, name: str, *, apply: bool = False) -> FixReport:
        """The patches that add a rule's missing items to local files. With `apply` they are written, and checked."""
        watched, rule = self._rules.changeable(key := self._key(name))
        if watched.is_confined:
            raise BadInputError(f"{rule.name} reads only the archive, so it has no file to fix.")
        with RuleChecks(self._rules.user) as checks:
            checks.environment = self._rules.environment
            report = checks.fix_rules([rule.name], watched.file.path, apply=apply)
        if apply:
            self._rules.check(key)
        return report

    def watch_rules(
        self,
        *,
        stop: bool = False,
        every: str | None = None,
        webhook: str | None = None,
        email: str | None = None,
        sender: str | None = None,
        smtp: str | None = None,
        login: str | None = None,
    ) -> WatchSettings:
        """Changes the settings that are given, and returns all. At the server, it also starts or stops the watching."""
        rules = self._rules
        if not rules.may_set_alerts or (stop and not rules.is_at_server):
            raise BadInputError("that can be changed only by whoever started Revoir, on the machine that runs it.")
        rules.set_alerts(
            **typed_changes(every=every, webhook=webhook, email=email, sender=sender, smtp=smtp, login=login)
        )
        if stop:
            take_back(rules.user)
        elif rules.is_at_server and not handover_for(rules.user):  # Or it goes on with the proxies that it was given.
            with RuleWatching(rules.user) as watching:
                watching.start_watching()
        return read_watch_settings(rules.user)

    def _key(self, name: str) -> str:
        user = self._rules.user
        watched = watched_rules(user, read_watch_settings(user), is_owner=self._rules.is_owner)
        if not (keys := [each.key for each in watched if each.rule and name in (each.name, each.key)]):
            raise NotStoredError("There is no such rule.")
        if keys[1:]:
            raise BadInputError(f"several rules have that name. Give the key of one: {', '.join(keys)}.")
        return keys[0]

    def _status(self, key: str) -> RuleStatus:
        shown = self._rules.one_rule(key)
        faults = shown["findings"].having(State.MISSING, State.DIFFERS) if shown["findings"] else []
        differs = [TextPair(each.key, each.other) for each in faults if each.state is State.DIFFERS]
        missing = list(dict.fromkeys(each.text for each in faults))
        return RuleStatus(shown["watched"].name, key, shown["label"], shown["problems"], missing, differs)


def wrap_stored(library: Wrapping, url: str, wrapper: str, at: str = "now", clock: str = "seen") -> list[WrappedItem]:
    """The items that a wrapper finds on a stored page. It reads no file and fetches nothing."""
    refuse_files(url)
    return library.wrap(url, wrapper, at, clock)
