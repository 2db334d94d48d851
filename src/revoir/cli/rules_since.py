"""Since when rules have failed, for the commands that check them."""

from collections.abc import Sequence

from revoir.archive.archive import Archive
from revoir.cli.rules_history import or_warn
from revoir.consistency.checking import Result
from revoir.consistency.pages.sources import is_url
from revoir.consistency.rules import RuleFile
from revoir.consistency.watching.check_log import is_on_files, log_check
from revoir.consistency.watching.faults import missing_items
from revoir.consistency.watching.since import dated_by_versions
from revoir.home.user import User
from revoir.model.moments import now
from revoir.model.rule_events import Since, oldest_since
from revoir.web.guard.sign_in import DEFAULT_PORT, Run, running


def since_by_versions(user: User, results: Sequence[Result], until: int) -> dict[str, Since]:
    """For the rules on URLs, by name."""
    on_web = [each for each in results if is_url(each.rule.dependent.page) and is_url(each.rule.referenced.page)]
    if not any(map(missing_items, on_web)):
        return {}
    with Archive.open(user.archive_path) as archive:
        found = {each.rule.name: dated_by_versions(user, archive, each, missing_items(each), until) for each in on_web}
    return {name: since for name, faults in found.items() if (since := oldest_since(faults))}


def since_by_checks(user: User, file: RuleFile, results: Sequence[Result]) -> dict[str, Since]:
    """For the rules on files, by name. It notes this check. Their verdicts need no archive, as in a site's CI."""
    if not (on_files := [result for result in results if is_on_files(result.rule)]):
        return {}
    time, found = now(), {}
    with or_warn("This check is not dated or remembered"), Archive.open(user.archive_path) as archive:
        found = {each.rule.name: oldest_since(log_check(archive, file, each, time)) for each in on_files}
    return {name: since for name, since in found.items() if since and (since.held or since.time < time)}


def manager_origin(user: User) -> str:
    return (running(user) or Run(DEFAULT_PORT)).origin
