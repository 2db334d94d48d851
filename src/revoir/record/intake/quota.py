"""Whether there is room to record, on the disk and within the quota, and making room where the user asked for that."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from revoir.archive.archive import Archive
from revoir.archive.db.reserve import Reserve, spare_bytes
from revoir.archive.removal.purge import PurgePlan, plan_down_to, protected_bytes, purge_down_to, ranking
from revoir.archive.removal.thinning import surpluses, thin
from revoir.archive.statistics.space import used_bytes
from revoir.home.settings import Settings
from revoir.home.user import User
from revoir.model import limits
from revoir.model.errors import ArchiveError, BadInputError
from revoir.model.gaps import Cause, Gap
from revoir.model.http.body import CHUNK_BYTES
from revoir.model.moments import now
from revoir.model.retention.purge import Purge, parse_weights, quota_bytes
from revoir.model.retention.thinning import parse_thinning
from revoir.model.text import counted, human_size
from revoir.model.values import Exchange
from revoir.protocol.calls import Job

_SHARE_AFTER_PURGE = 0.9
_PURGE_RETRY_SECONDS = 5
_THINNING_SECONDS = 600
_DISK_FULL = "the disk is nearly full. Free some space, or run `revoir purge`; recording resumes by itself."


class NoRoomError(ArchiveError):
    """A write would eat into the disk's reserve."""


def quota_of(user: User, settings: Settings) -> int | None:
    return quota_bytes(settings.quota, shutil.disk_usage(user.archive_path).total)


def has_room_to_spare(user: User, archive: Archive) -> bool:
    """For what nobody asked to have stored, which must neither stop recording nor bring on a purge."""
    quota = quota_of(user, user.settings())
    return quota is None or used_bytes(archive) < quota * _SHARE_AFTER_PURGE


def plan_for_quota(user: User, archive: Archive) -> PurgePlan | None:
    """Once the quota is reached: enough that it is not reached again at once."""
    quota = quota_of(user, settings := user.settings())
    if quota is None or used_bytes(archive) < quota:
        return None
    candidates = ranking(archive, parse_weights(settings.purge_weights))
    return plan_down_to(archive, candidates, int(quota * _SHARE_AFTER_PURGE))


def automatic_purge_size(user: User, archive: Archive, settings: Settings) -> int | None:
    """What an automatic purge would shrink the archive to. None if it is within its quota, or no purge would help."""
    quota = quota_of(user, settings)
    if quota is None or used_bytes(archive) < quota or (protected := protected_bytes(archive)) >= quota:
        return None
    return protected + int((quota - protected) * _SHARE_AFTER_PURGE)


class Room:
    """One for each open archive. A disk that something else fills never causes a purge.

    `listeners` are told of each automatic purge.
    """

    def __init__(self, job: Job) -> None:
        self.listeners: set[Callable[[str], None]] = set()
        self._archive, self._user = job.archive, job.user
        self._path = job.user.archive_path
        self._purging = threading.Lock()
        self._failed_purge: tuple[Settings, float] | None = None
        self._thinned: tuple[tuple[str, ...], float] | None = None
        if self._is_purge_due(settings := self._settings()):
            can_help = automatic_purge_size(self._user, self._archive, settings) is not None
            self._failed_purge = None if can_help else (settings, 0)

    def require(self, size: int) -> None:
        # Twice: a write passes through the WAL.
        if spare_bytes(self._path) < 2 * size:
            raise NoRoomError(_DISK_FULL)

    def fitted(self, exchange: Exchange) -> Exchange:
        """A large body that cannot fit becomes a gap, so that it neither stops recording nor purges all the rest."""
        if exchange.body is None or (size := exchange.body.size) <= min(CHUNK_BYTES, limits.SMALLEST_QUOTA_BYTES):
            return exchange
        if self._archive.bodies.find(exchange.body.sha256):
            return exchange
        if size > CHUNK_BYTES and size + 2 * CHUNK_BYTES > spare_bytes(self._path):
            return replace(exchange, body=None, error=Gap(Cause.DISK_FULL))
        if size > limits.SMALLEST_QUOTA_BYTES and size > (quota_of(self._user, self._settings()) or size):
            return replace(exchange, body=None, error=Gap(Cause.OVER_QUOTA))
        return exchange

    def problem(self) -> str | None:
        if spare_bytes(self._path) < 0:
            return _DISK_FULL
        settings = self._settings()
        quota = quota_of(self._user, settings)
        if quota is None or used_bytes(self._archive) < quota:
            return None
        reached = f"the archive has reached its quota of {human_size(quota)}"
        if settings.purge is Purge.MANUAL:
            return f"{reached}. Pick what to delete with `revoir purge` or under Purge in the manager, or raise it."
        return f"{reached}, and what is left is pinned, tagged or noted. Raise it." if self._failed_purge else None

    def purge_if_due(self) -> None:
        """For any thread but the writer's, which goes on recording meanwhile. It waits for a purge under way."""
        with self._purging:
            settings, failed = self._settings(), self._failed_purge
            if failed and failed[0] == settings and time.monotonic() < failed[1]:
                return
            is_due, weights = self._is_purge_due(settings), parse_weights(settings.purge_weights)
            size = automatic_purge_size(self._user, self._archive, settings) if is_due else None
            purged = 0 if size is None else len(purge_down_to(self._archive, size, weights))
            has_failed = is_due and not purged and self._is_purge_due(settings)
            self._failed_purge = (settings, time.monotonic() + _PURGE_RETRY_SECONDS) if has_failed else None
            for tell in list(self.listeners) if purged else ():
                tell(f"Purged {counted(purged, 'URL')} to stay within the quota.")

    def _is_purge_due(self, settings: Settings) -> bool:
        quota = quota_of(self._user, settings)
        return settings.purge is Purge.AUTOMATIC and quota is not None and used_bytes(self._archive) >= quota

    def thinning_if_due(self) -> Iterator[int]:
        """Its steps may be left at any point."""
        policies, last = self._settings().thinning, self._thinned
        if not last or last[0] != policies or time.monotonic() > last[1] + _THINNING_SECONDS:
            Reserve(self._path).top_up()  # The archive may grow for weeks without being closed.
            found = surpluses(self._archive, list(map(parse_thinning, policies)), now(), in_any_zone=True)
            yield from thin(self._archive, found)
            self._thinned = (policies, time.monotonic())

    def _settings(self) -> Settings:
        try:
            return self._user.settings()
        except BadInputError:  # The recorder reports that, and takes nothing in. The defaults delete nothing.
            return Settings()
