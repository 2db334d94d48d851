"""Having the service check rules on a schedule, and saying where alerts go."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from revoir.api.rules.files import RuleFiles
from revoir.archive.rule_history import RuleHistory
from revoir.consistency.rules import RuleFile
from revoir.consistency.watching.succession import FileCheck
from revoir.home.managers import manager_origin
from revoir.home.user import DEFAULT_USER, User
from revoir.home.users import all_users
from revoir.home.watching import (
    WatchSettings,
    change_watch_settings,
    hand_over,
    handover_for,
    read_watch_settings,
    take_back,
)
from revoir.model.errors import BadInputError, PassphraseError, RevoirError
from revoir.model.rule_events import Since, oldest_since
from revoir.protocol.calls import Job, in_service
from revoir.system.environment import SMTP_PASSWORD, handed_over

_LOCKED = (
    "The archive is locked. Background work, such as checking any rules, begins once you unlock it with "
    "`revoir service unlock` or in the manager."
)


class RuleWatching(RuleFiles):
    def watch_rules(
        self,
        files: Sequence[Path] = (),
        *,
        stop: bool = False,
        every: str | None = None,
        webhook: str | None = None,
        email: str | None = None,
        sender: str | None = None,
        smtp: str | None = None,
        login: str | None = None,
    ) -> WatchSettings:
        """Has these rule files watched beside the user's own, changes the settings that are given, and returns all.

        It starts the watching, with this program's proxies, authorities and SMTP password. `stop` takes the files off
        the list, and with no files ends the watching. An empty text turns a setting off.
        """
        paths, known = [str(Path(file).resolve()) for file in files], self.watch_settings().files
        for path in paths:
            if stop and path not in known:
                raise BadInputError(f"{path} is not among the watched files.")
            if not stop and not (Path(path).is_file() and RuleFile(Path(path)).read()):
                raise BadInputError(f"{path} holds no rules.")
        changes = typed_changes(every=every, webhook=webhook, email=email, sender=sender, smtp=smtp, login=login)
        if paths or changes:
            change_watch_settings(self.user, watch=paths, unwatch=paths if stop else (), **changes)
        self._remark_on_failed_alerts()
        if (owner := self._owner()) != self.user.name:
            self._remark(
                f"{owner} owns the watching, so the rules of {self.user.name} are checked only from the archive, "
                f"while `revoir serve` or the installed service runs. Whoever starts one of those becomes the owner."
            )
        elif not stop:
            self.start_watching()
        elif not paths:
            take_back(self.user)
            self._remark("No rule is being watched now. `revoir rules watch` starts that again.")
        return self.watch_settings()

    def watch_settings(self) -> WatchSettings:
        """What is watched, how often, and where alerts go."""
        return read_watch_settings(self.user)

    def start_watching(self) -> None:
        """Has every user's rules watched, with this one as the owner, whose rules alone read files and fetch pages.

        Checks and alerts use this program's proxies, authorities and SMTP password from now on.
        """
        earlier, environment = handover_for(self.user), handed_over()
        had = {name for name, value in earlier.environment.items() if value} if earlier else set()
        if dropped := sorted(name for name in had - {SMTP_PASSWORD} if not environment.get(name)):
            self._remark(f"Rules are no longer checked with {' or '.join(dropped)}, which is not set here.")
        with self._or_remark("Rules cannot be watched yet"):
            try:
                _hand_over(self.user)
            except RevoirError as error:
                hand_over(self.user, environment)  # For when the archive opens.
                if not isinstance(error, PassphraseError):
                    raise
                self._remark(_LOCKED)

    def keep_smtp_password(self, password: str) -> None:
        """Puts the password for the present server and login in the system's keyring."""
        import keyring.errors  # Slow to import.

        from revoir.consistency.watching.alerts import KEYRING_SERVICE, keyring_name

        if not ((settings := self.watch_settings()).smtp and settings.login):
            raise BadInputError("--password needs --smtp and --login.")
        try:
            keyring.set_password(KEYRING_SERVICE, keyring_name(self.user, settings), password)
        except keyring.errors.KeyringError as error:
            raise RevoirError(f"the keyring cannot be used, so set {SMTP_PASSWORD} instead: {error}") from error

    def send_test_alert(self) -> str:
        """Sends one by each channel that is set, and says so."""
        return send_test(self.user, handed_over(), is_confined=False)

    def _owner(self) -> str:
        """Looking after another user's settings must not give that user the files and the network of this machine."""
        if handover := handover_for(self.user):
            return handover.owner
        return DEFAULT_USER if all_users(self.user.home)[1:] else self.user.name

    def _remark_on_failed_alerts(self) -> None:
        with self._or_remark("Failed alerts cannot be listed"):
            for alert in RuleHistory(self._archive).failed_alerts() if self.user.archive_path.exists() else ():
                fate = "was given up on" if alert.is_given_up else "will be tried again"
                self._remark(f"An alert by {alert.channel} {fate}: {alert.error}")


def typed_changes(**given: str | None) -> dict[str, str]:
    return {name: value.strip() for name, value in given.items() if value is not None}


def send_test(user: User, environment: Mapping[str, str], *, is_confined: bool) -> str:
    from revoir.consistency.watching.alerts import Courier  # Slow to import.

    settings = read_watch_settings(user)
    Courier(user, settings, manager_origin(user), is_confined, environment).send_test()
    return f"A test alert was sent by {' and '.join(settings.channels)}."


@in_service
def _hand_over(job: Job) -> None:
    hand_over(job.user, job.environment)
    RuleHistory(job.archive).hasten()  # They may have been waiting for this.


@in_service
def log_checks(job: Job, checks: dict[str, FileCheck], time: int) -> dict[str, Since | None]:
    """Gives the date of each rule's oldest fault."""
    return {name: oldest_since(check.log(RuleHistory(job.archive), time)) for name, check in checks.items()}
