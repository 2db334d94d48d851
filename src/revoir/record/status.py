"""What Revoir is doing for a user now, whichever process does it."""

from dataclasses import dataclass
from enum import StrEnum

from revoir.archive.archive import Archive
from revoir.archive.statistics.totals import disk_bytes
from revoir.home.error_log import ErrorLog, LoggedError
from revoir.home.mode import THIS_COMPUTER, Modes
from revoir.home.user import User
from revoir.model.errors import RevoirError
from revoir.model.moments import Moment, rfc3339
from revoir.model.snapshot import named
from revoir.protocol.control import user_status


class Recording(StrEnum):
    ON = "recording"
    PAUSED = "paused"
    STOPPED = "stopped"
    NO_RECORDER = "no-recorder"


_LABELS = {
    Recording.ON: "Recording",
    Recording.PAUSED: "Paused",
    Recording.STOPPED: "Recording has stopped",
    Recording.NO_RECORDER: "No recorder running",
}


@dataclass(frozen=True, slots=True)
class Status:
    """`snapshots` has the moment of each address that is in the past. It is None if that cannot be told."""

    recording: Recording
    problem: str | None
    snapshots: dict[str, Moment] | None
    disk_bytes: int
    errors: list[LoggedError]

    @property
    def label(self) -> str:
        return _LABELS[self.recording]

    @property
    def is_live(self) -> bool:
        return self.snapshots is not None and THIS_COMPUTER not in self.snapshots

    @property
    def mode(self) -> str:
        """The proxy's, for this computer."""
        if self.snapshots is None:
            return "unknown"
        return "live" if self.is_live else named(self.snapshots[THIS_COMPUTER])

    @property
    def other_devices(self) -> dict[str, str]:
        return {where: named(moment) for where, moment in (self.snapshots or {}).items() if where != THIS_COMPUTER}

    def as_json(self) -> dict[str, object]:
        return {
            "state": self.recording,
            "problem": self.problem,
            "live": self.is_live,
            "snapshots": self.snapshots and {where: rfc3339(moment.until) for where, moment in self.snapshots.items()},
            "disk_bytes": self.disk_bytes,
            "errors": [
                {"message": each.message, "last": rfc3339(each.last), "times": each.times} for each in self.errors
            ],
        }


def current_status(user: User, archive: Archive) -> Status:
    """It reads no table, so every view can afford it. Damaged files become part of the answer."""
    return Status(*_recording(user), _snapshots(user), disk_bytes(archive), ErrorLog(user).recent())


def _recording(user: User) -> tuple[Recording, str | None]:
    try:
        is_paused = user.settings().paused
    except (RevoirError, OSError) as error:
        return Recording.STOPPED, str(error)
    found = user_status(user)
    recorders, problem = found.sources - found.imports, found.problem
    if is_paused:
        return Recording.PAUSED, problem
    if problem:
        return Recording.STOPPED, problem
    return Recording.ON if recorders else Recording.NO_RECORDER, None


def _snapshots(user: User) -> dict[str, Moment] | None:
    try:
        return {address: stay.snapshot.moment for address, stay in Modes(user).all().items()}
    except RevoirError:
        return None
