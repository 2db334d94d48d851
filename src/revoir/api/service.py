"""The service of the archive's home: asking about it, unlocking it and stopping it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext

from msgspec import Struct

from revoir.api.base import Topic
from revoir.archive.crypto.encryption import is_encrypted
from revoir.archive.crypto.passphrase import require_passphrase
from revoir.archive.db.presence import is_read_only
from revoir.archive.db.reserve import OPENING_BYTES, Reserve
from revoir.home.user import User
from revoir.home.users import all_users
from revoir.model.errors import BadInputError
from revoir.model.moments import rfc3339
from revoir.protocol import control


class ServedArchive(Struct, frozen=True):
    """`problem` says why its sources are not being recorded, and `kept_open` why it is open without a client."""

    sources: int
    problem: str | None
    kept_open: str | None


class ServiceReport(Struct, frozen=True):
    """`installed`: this is the service that `starts_at_login`, and not one that a command started.

    `archives` are open, by user. `locked` ones are encrypted and not open.
    """

    running: bool
    pid: int | None
    since: str | None
    installed: bool
    starts_at_login: bool
    archives: dict[str, ServedArchive]
    locked: list[str]


class ServiceControl(Topic):
    def service_status(self) -> ServiceReport:
        """Whether the service is running, and what for. This does not start it."""
        from revoir.system import autostart  # Slow to import.

        found = control.service_status(self.user.home)
        served = found.users if found else {}
        return ServiceReport(
            found is not None,
            found.pid if found else None,
            rfc3339(found.started) if found else None,
            bool(found and found.is_installed),
            autostart.is_installed(self.user.home),
            {name: ServedArchive(each.sources, each.problem, each.kept_open_for) for name, each in served.items()},
            [
                user.name
                for user in all_users(self.user.home)
                if user.name not in served and is_encrypted(user.archive_path)
            ],
        )

    @contextmanager
    def background_work(self) -> Iterator[None]:
        """Keeps the service indexing and compacting this archive for a `with` block. A damaged file is salvaged."""
        from revoir.protocol.outbox import Outbox  # Slow to import.
        from revoir.upkeep.salvaging import despite_damage

        despite_damage(self.user, self.ask_passphrase)
        with nullcontext() if is_read_only(self.user.archive_path) else closing(Outbox(self.user, records=False)):
            yield

    def stop_service(self) -> bool:
        """Returns once it has stored what was waiting and has ended. False if it was not running."""
        return control.stop_service(self.user.home)

    def ask_passphrase(self) -> None:
        """Opens the archive now, which is when an encrypted one's passphrase is found or asked for."""
        _ = self._archive

    def unlock(self, passphrase: str | None = None) -> None:
        """Gives this program and the service an encrypted archive's passphrase. The service holds it until it stops.

        Without one, it is taken from REVOIR_PASSPHRASE or the keyring, or asked for on a terminal.
        """
        if not is_encrypted(self.user.archive_path):
            raise BadInputError("the archive is not encrypted, so there is nothing to unlock.")
        if passphrase is not None:
            require_passphrase(self.user.archive_path, passphrase)
        control.keep_unlocked(self.user)


def spare_room(user: User) -> AbstractContextManager[object]:
    """While it lasts, there is room for settings and lock files even on a full disk."""
    return Reserve(user.archive_path).lending(OPENING_BYTES)
