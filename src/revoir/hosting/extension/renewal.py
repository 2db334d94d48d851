"""Keeping a host and its extension up to date. A host that is out of date ends, and the browser starts the next."""

import time
from contextlib import suppress
from pathlib import Path

from revoir.home.extension_hosts import HostFiles
from revoir.home.user import User
from revoir.hosting.extension.folder import BrowserFamily, files_for, revision_of, unpacked
from revoir.protocol.address import release_on_disk, running_release
from revoir.system.files import state_of

_RELEASE_SECONDS = 15  # Finding the release means a look at every file of the package.


class HostRenewal:
    def __init__(self, user: User) -> None:
        self._user, self._launcher = user, HostFiles(user).launcher
        self._launcher_state, self._release = state_of(self._launcher), running_release()
        self._user_existed, self._release_due = user.exists, time.monotonic() + _RELEASE_SECONDS
        self._archive: tuple[Path, int] | None = None

    def latest_revision(self, family: BrowserFamily) -> str | None:
        """Renews the unpacked folder. None if that cannot be written."""
        with suppress(OSError):
            unpacked(self._user.home, family)
            return revision_of(files_for(family))
        return None

    def watch_archive(self) -> None:
        """For a host that has it open, and would go on reading the old file after a restore."""
        self._archive = (path := self._user.archive_path), path.stat().st_ino

    def is_due(self) -> bool:
        """Also if the extension or the user has been removed."""
        try:
            if time.monotonic() > self._release_due:
                self._release_due = time.monotonic() + _RELEASE_SECONDS
                if release_on_disk() != self._release:
                    return True
            if self._archive and self._archive[0].stat().st_ino != self._archive[1]:
                return True
            return state_of(self._launcher) != self._launcher_state or (self._user_existed and not self._user.exists)
        except OSError:
            return True
