"""The files by which other programs know of a user's extension: whether it is installed, and where it is connected.

They lie in the user's folder, so removing the user leaves no browser anything to start.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from revoir.home.managers import DEFAULT_PORT, running_manager
from revoir.home.user import User
from revoir.system.files import write_private
from revoir.system.native_hosts import LAUNCHER_NAME


class HostRegistration(msgspec.Struct, frozen=True):
    """`manifests` has the path of each, under which stand the keys of Windows' registry that point to it."""

    python: str
    manifests: dict[str, list[str]]


class ConnectedBrowser(msgspec.Struct, frozen=True):
    """A browser that runs the extension now. `state` is `recording`, `paused` or `stopped`, for which see `problem`."""

    name: str
    state: str
    problem: str | None


class HostFiles:
    """Only writing makes the folder."""

    def __init__(self, user: User) -> None:
        self._user, self._user_folder = user, user.removal_mark.parent.resolve()
        self.folder = self._user_folder / "extension"
        self.launcher = self.folder / LAUNCHER_NAME
        self.registration_path = self.folder / "registration.json"
        self._manager_port = self.folder / "manager-port"
        self._record = self._user_folder / f"extension-{os.getpid()}.run"
        self._lock = _lock_of(self._record)

    def registration(self) -> HostRegistration | None:
        with suppress(OSError, msgspec.MsgspecError):
            return msgspec.json.decode(self.registration_path.read_bytes(), type=HostRegistration)
        return None

    def is_registered(self) -> bool:
        """Not if the home has been moved, or another has taken its browsers over."""
        found = self.registration()
        return found is not None and any(map(self.is_named_in, found.manifests))

    def is_named_in(self, manifest: str) -> bool:
        return launcher_in(Path(manifest)) == self.launcher

    def manager_port(self) -> int:
        """Where a host last served the manager, or 0. The browser's tabs and history outlive that host."""
        with suppress(OSError, ValueError):
            return port if 0 < (port := int(self._manager_port.read_bytes())) < 2**16 else 0
        return 0

    def manager_ports(self) -> set[int]:
        """Those on which the browser may have a page of the manager open."""
        manager = running_manager(self._user)
        return {DEFAULT_PORT, self.manager_port(), manager.port if manager else 0} - {0}

    def keep_manager_port(self, port: int) -> None:
        with suppress(OSError):
            write_private(self._manager_port, b"%d" % port)

    def connected(self) -> Iterator[ConnectedBrowser]:
        """A record's lock tells a live host from what a crash left."""
        for record in sorted(self._user_folder.glob("extension-*.run")):
            with suppress(OSError, msgspec.MsgspecError):
                try:
                    with _lock_of(record):
                        record.unlink()
                    record.with_suffix(".lock").unlink()
                except Timeout:
                    yield msgspec.json.decode(record.read_bytes(), type=ConnectedBrowser)

    def announce(self, browser: ConnectedBrowser | None) -> None:
        """For a host, which gives None as it ends. A full disk must not stop it."""
        with suppress(OSError):
            if browser:
                self._lock.acquire()
                write_private(self._record, msgspec.json.encode(browser))
            else:
                self._record.unlink(missing_ok=True)
            if self.folder.is_dir():
                self.tell_setup_page()
        if not browser and self._lock.is_locked:
            self._lock.release(force=True)
            with suppress(OSError):
                self._record.with_suffix(".lock").unlink()

    def tell_setup_page(self) -> None:
        """A page in a file can read no other file, but it can run one."""
        browsers = msgspec.json.encode(list(self.connected()))
        write_private(self.folder / "connected.js", b"globalThis.revoirConnected = " + browsers)


def launcher_in(manifest: Path) -> Path | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return Path(json.loads(manifest.read_bytes())["path"])
    return None


def restart_hosts(launcher: Path) -> None:
    """A host ends when its launcher changes, and its browser then starts the one that is registered."""
    with suppress(OSError):
        os.utime(launcher)


def _lock_of(record: Path) -> FileLock:
    return FileLock(record.with_suffix(".lock"), mode=0o600, blocking=False, thread_local=False)
