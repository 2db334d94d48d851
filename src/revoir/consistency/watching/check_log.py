"""Dating the faults of rules on files alone. Files have no versions, so every check leaves a note for the next.

The notes are apart from a watched rule's state, so that `revoir rules check` swallows no alert.
"""

from revoir.archive.archive import Archive
from revoir.archive.rule_history import RuleHistory, RuleState
from revoir.consistency.checking import Result
from revoir.consistency.pages.sources import is_url
from revoir.consistency.rules import Rule, RuleFile
from revoir.consistency.watching.faults import faults_of, listed_items
from revoir.consistency.watching.succession import Succession
from revoir.consistency.watching.watched import history_key
from revoir.model.rule_events import Fault


def is_on_files(rule: Rule) -> bool:
    return not (is_url(rule.dependent.page) or is_url(rule.referenced.page))


def log_check(archive: Archive, file: RuleFile, result: Result, time: int) -> list[Fault]:
    """Returns the faults, with their dates."""
    rule, history = result.rule, RuleHistory(archive.database)
    sides = [(side.page, side.wrapper) for side in (rule.dependent, rule.referenced)]
    key = "/".join(history_key(file.path.resolve(), part) for part in (rule.name, sides))  # It goes with the rule.
    found, listed = faults_of(result), listed_items(result)
    with archive.database.transaction():
        last = history.state(key) or RuleState(0, [], [])
        faults = Succession(last.faults, found, listed).dated(last.checked or None, time)
        history.save(key, RuleState(time, [], faults), (), ())
    return faults
