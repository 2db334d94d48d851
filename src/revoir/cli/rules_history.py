"""What the archive remembers of rules and their alerts."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from revoir.archive.archive import Archive
from revoir.archive.rule_history import RuleHistory
from revoir.consistency.rules import RuleFile
from revoir.consistency.watching.watched import history_key
from revoir.home.user import User
from revoir.model.errors import RevoirError
from revoir.model.text import printable


def drop_history(user: User, file: RuleFile, *names: str) -> None:
    """So that another rule of the same name starts afresh, and alerts."""
    if user.exists and user.archive_path.exists() and not user.is_read_only:
        with or_warn("Any earlier history of the rule was kept"), Archive.open(user.archive_path) as archive:
            for key in {history_key(path, name) for path in (file.path, file.path.resolve()) for name in names}:
                RuleHistory(archive.database).remove(key)


def failed_deliveries(user: User) -> list[str]:
    alerts = []
    if user.archive_path.exists():
        with or_warn("Failed alerts cannot be listed"), Archive.open(user.archive_path) as archive:
            alerts = RuleHistory(archive.database).failed_alerts()
    fates = {True: "was given up on", False: "will be tried again"}
    return [f"An alert by {alert.channel} {fates[alert.is_given_up]}: {alert.error}" for alert in alerts]


@contextmanager
def or_warn(consequence: str) -> Iterator[None]:
    """Rule files and settings stay usable while the archive is locked, damaged or read-only."""
    try:
        yield
    except (RevoirError, OSError) as error:
        click.echo(printable(f"{consequence}: {error}"), err=True)
