"""Watching, as the service's chores do it. The matcher is imported only once there is a rule to check."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from revoir.archive.rule_history import RuleHistory
from revoir.consistency.watching.watched import watched_rules
from revoir.home.error_log import ErrorLog
from revoir.home.managers import manager_origin
from revoir.home.user import User
from revoir.home.watching import Handover, missing_login, read_watch_settings
from revoir.model.errors import BadInputError
from revoir.protocol.calls import Job

_STOP_SECONDS = 5.0
_SAVING_SECONDS = 2.0
_POLL_SECONDS = 0.1


def has_rules(user: User, handover: Handover) -> bool:
    """A file that cannot be read counts, and so does an empty one that is new, since it may be only half saved."""
    try:
        found = watched_rules(user, read_watch_settings(user), is_owner=handover.owner == user.name)
    except BadInputError:
        return True
    return any(each.rule or each.problem or _is_being_saved(each.file.path) for each in found)


def _is_being_saved(path: Path) -> bool:
    return path.exists() and 0 <= time.time() - path.stat().st_mtime < _SAVING_SECONDS


class Background:
    """A site or a mail server may be slow, so the archive closes without waiting for long for one."""

    def __init__(self, job: Job) -> None:
        self._job, self._history = job, RuleHistory(job.archive)
        self._threads = ThreadPoolExecutor(2, "watching")
        self._running: set[Future[None]] = set()
        self._closing = threading.Event()
        self._had_rules = False
        self._said: str | None = None

    def run(self, step: Callable[[Handover], None], handover: Handover, rest: Callable[[float], bool]) -> None:
        """Waits for the step, unless `rest` says that the archive is closing."""
        self._running.add(running := self._threads.submit(step, handover))
        while not wait([running], _POLL_SECONDS).done:
            if rest(0):
                return self._closing.set()
        self._running.discard(running)
        try:
            running.result()
        except BadInputError as error:  # In the settings. Once they are mended, watching goes on at once.
            self._say(f"No rule is being watched: {error}")

    def check(self, handover: Handover) -> None:
        self._had_rules = self._had_rules or has_rules(self._job.user, handover)
        if self._had_rules:
            from revoir.consistency.watching.watcher import Watcher

            self._job.one(Watcher).look(handover, self._closing.is_set)
            self._say(missing_login(handover.environment) if handover.owner == self._job.user.name else None)

    def deliver(self, handover: Handover) -> None:
        user = self._job.user
        if self._history.next_alerts():
            from revoir.consistency.watching.alerts import Courier

            is_confined = handover.owner != user.name
            courier = Courier(user, read_watch_settings(user), manager_origin(user), is_confined, handover.environment)
            while not self._closing.is_set() and courier.deliver_due(self._history):
                pass

    def _say(self, problem: str | None) -> None:
        if self._said != problem and problem:
            ErrorLog(self._job.user).add([problem])
        self._said = problem

    def close(self) -> None:
        self._threads.shutdown(wait=False)
        wait(self._running, _STOP_SECONDS)
