"""What the archive adds to the commands on rules."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from revoir.archive.archive import Archive
from revoir.archive.rule_history import RuleHistory
from revoir.consistency.checking import Result
from revoir.consistency.pages.sources import is_url
from revoir.consistency.rules import RuleFile
from revoir.consistency.watching.check_log import is_on_files, log_check
from revoir.consistency.watching.faults import missing_items
from revoir.consistency.watching.since import dated_by_versions
from revoir.consistency.watching.watched import history_key
from revoir.home.user import User
from revoir.model.errors import RevoirError
from revoir.model.moments import now
from revoir.model.rule_events import Since, oldest_since
from revoir.model.text import printable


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
    with _or_warn("This check is not dated or remembered"), Archive.open(user.archive_path) as archive:
        found = {each.rule.name: oldest_since(log_check(archive, file, each, time)) for each in on_files}
    return {name: since for name, since in found.items() if since and (since.held or since.time < time)}


def drop_history(user: User, file: RuleFile, *names: str) -> None:
    """So that another rule of the same name starts afresh, and alerts."""
    if user.exists and user.archive_path.exists() and not user.is_read_only:
        with _or_warn("Any earlier history of the rule was kept"), Archive.open(user.archive_path) as archive:
            for key in {history_key(path, name) for path in (file.path, file.path.resolve()) for name in names}:
                RuleHistory(archive.database).remove(key)


def failed_deliveries(user: User) -> list[str]:
    alerts = []
    if user.archive_path.exists():
        with _or_warn("Failed alerts cannot be listed"), Archive.open(user.archive_path) as archive:
            alerts = RuleHistory(archive.database).failed_alerts()
    fates = {True: "was given up on", False: "will be tried again"}
    return [f"An alert by {alert.channel} {fates[alert.is_given_up]}: {alert.error}" for alert in alerts]


@contextmanager
def _or_warn(consequence: str) -> Iterator[None]:
    """Rule files and settings stay usable while the archive is locked, damaged or read-only."""
    try:
        yield
    except (RevoirError, OSError) as error:
        click.echo(printable(f"{consequence}: {error}"), err=True)


def manager_origin(user: User) -> str:
    from revoir.web.server import DEFAULT_PORT  # Slow to import.
    from revoir.web.sign_in import Run, running

    return (running(user) or Run(DEFAULT_PORT)).origin
