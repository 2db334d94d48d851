"""The manager's rules for a caller that has no pages to click through, such as a client of the JSON API."""

from dataclasses import dataclass

from msgspec import Struct

from revoir.api.rules.editing import rule_query
from revoir.api.rules.files import PageAndWrapper, TextPair, typed_rule
from revoir.api.rules.managed import ManagedRules
from revoir.api.rules.wrapping import WrappedItem, Wrapping
from revoir.consistency.matching import State
from revoir.consistency.watching.watched import refuse_files, watched_rules
from revoir.home.watching import read_watch_settings
from revoir.model.errors import BadInputError, NotStoredError


class RuleStatus(Struct, frozen=True):
    """`key` names the rule also where another has its name. `missing` includes the items that differ."""

    name: str
    key: str
    state: str
    problems: list[str]
    missing: list[str]
    differs: list[TextPair]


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
