"""`status`: what Revoir is doing for a user now."""

import os
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from revoir.api.base import Topic
from revoir.archive.statistics.space import disk_bytes
from revoir.home.error_log import ErrorLog
from revoir.home.extension_hosts import ConnectedBrowser, HostFiles
from revoir.home.mode import THIS_COMPUTER, Modes, canonical_address
from revoir.model.addresses.commands import Snapshot, named
from revoir.model.errors import PassphraseError, RevoirError
from revoir.model.moments import Moment, rfc3339, to_datetime
from revoir.model.moments.parsing import parse_moment
from revoir.protocol.control import user_status
from revoir.system.environment import PASSPHRASE, given_passphrase

_LOCKED = "the archive is locked, so nothing is being recorded. It needs its passphrase."
_INSTALL_AGAIN = "Run `revoir extension install` again."


class RecordingState(StrEnum):
    ON = "recording"
    PAUSED = "paused"
    STOPPED = "stopped"
    NO_RECORDER = "no-recorder"


_LABELS = {
    RecordingState.ON: "Recording",
    RecordingState.PAUSED: "Paused",
    RecordingState.STOPPED: "Recording has stopped",
    RecordingState.NO_RECORDER: "No recorder running",
}


class RecentError(Struct, frozen=True):
    message: str
    last: datetime
    times: int


class ExtensionStatus(Struct, frozen=True):
    """`problem` says why no browser can connect."""

    installed: bool
    browsers: list[ConnectedBrowser]
    problem: str | None

    @property
    def sentences(self) -> list[str]:
        found = [
            f"Connected in {each.name}" + (f", but not recording. {each.problem}" if each.problem else ".")
            for each in self.browsers
        ]
        absent = "Not connected." if self.installed else "Not installed. `revoir extension install` sets it up."
        return [*found, *filter(None, [self.problem])] or [absent]


class Status(Struct, frozen=True):
    """`snapshots` has the moment of each address for which the proxy is in the past, or is None if that is unknown."""

    state: RecordingState
    problem: str | None
    live: bool
    snapshots: dict[str, str] | None
    disk_bytes: int
    errors: list[RecentError]
    extension: ExtensionStatus

    @property
    def label(self) -> str:
        return _LABELS[self.state]


class ProxyModes(Struct, frozen=True):
    """Each is `live`, `unknown`, or a moment in words."""

    this_computer: str
    other_devices: dict[str, str]


class Monitoring(Topic):
    def status(self) -> Status:
        """Whether pages are being recorded, the proxy's mode, the space used and recent errors.

        It reads no table, so it is always quick. Damaged settings and a locked archive become part of the answer.
        """
        extension = self._extension()
        recording, moments = self._recording(extension), self._moments()
        is_live = moments is not None and THIS_COMPUTER not in moments
        snapshots = None if moments is None else {where: rfc3339(each.until) for where, each in moments.items()}
        errors = [RecentError(one.message, to_datetime(one.last), one.times) for one in ErrorLog(self.user).recent()]
        return Status(*recording, is_live, snapshots, disk_bytes(self.user.archive_path), errors, extension)

    def proxy_modes(self) -> ProxyModes:
        """Whether the proxy is live or in the past, for this computer and for each other one that is in the past."""
        if (moments := self._moments()) is None:
            return ProxyModes("unknown", {})
        names = {address: named(moment) for address, moment in moments.items()}
        return ProxyModes(names.pop(THIS_COMPUTER, "live"), names)

    def enter_past(self, moment: str, address: str = THIS_COMPUTER, *, clock: str | None = None) -> ProxyModes:
        """Has the proxy answer the device at this IP address from the archive, as of a moment or within a range.

        A `clock` is saved as the setting of that name.
        """
        address, snapshot = canonical_address(address), Snapshot(parse_moment(moment))
        if clock and clock != self.user.settings().clock:
            self.user.change_settings(clock=clock)
        Modes(self.user).enter(address, snapshot)
        return self.proxy_modes()

    def go_live(self, address: str = THIS_COMPUTER) -> ProxyModes:
        """Undoes `enter_past`."""
        Modes(self.user).go_live(address)
        return self.proxy_modes()

    def clear_errors(self) -> None:
        """Empties the list of recent errors."""
        ErrorLog(self.user).clear()

    def _recording(self, extension: ExtensionStatus) -> tuple[RecordingState, str | None]:
        found = user_status(self.user)
        if not (self._can_open() or found.sources or found.kept_open_for):
            return RecordingState.STOPPED, _LOCKED
        try:
            if self.user.settings().paused:
                return RecordingState.PAUSED, found.problem
        except (RevoirError, OSError) as error:
            return RecordingState.STOPPED, str(error)
        if found.problem:
            return RecordingState.STOPPED, found.problem
        if stopped := [each.problem for each in extension.browsers if each.problem]:
            return RecordingState.STOPPED, stopped[0]
        return RecordingState.ON if found.sources > found.imports else RecordingState.NO_RECORDER, None

    def _extension(self) -> ExtensionStatus:
        files, problem = HostFiles(self.user), None
        if registration := files.registration():
            if not os.path.exists(registration.python):
                problem = f"Browsers start Revoir with {registration.python}, which has gone. {_INSTALL_AGAIN}"
            elif not files.is_registered():
                problem = f"No browser leads to this archive any more. {_INSTALL_AGAIN}"
        return ExtensionStatus(registration is not None, list(files.connected()), problem)

    def _can_open(self) -> bool:
        try:
            return bool(self._archive)
        except PassphraseError:
            if given_passphrase(PASSPHRASE):  # A wrong one is an error.
                raise
            return False

    def _moments(self) -> dict[str, Moment] | None:
        try:
            return {address: stay.snapshot.moment for address, stay in Modes(self.user).all().items()}
        except RevoirError:
            return None
