"""Running a command at login, one for each home: as a systemd user unit, a launchd agent or a Windows task."""

import getpass
import hashlib
import os
import re
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from importlib import resources
from pathlib import Path

import platformdirs

from revoir.model.errors import BadInputError, RevoirError
from revoir.system.files import write_private

_MANAGER_SECONDS = 60


@dataclass(frozen=True)
class Installation:
    path: Path
    not_started: str | None
    """A sentence that says why the command is not running yet."""


def install(home: Path, command: Sequence[str]) -> Installation:
    """Replaces the home's entry, and starts it if the system can be asked to. It is run again whenever it fails."""
    if any(re.search(r"[\x00-\x1f\ud800-\udfff]", word) for word in command):
        raise BadInputError("a path with a control character or a byte that is not text cannot be run at login.")
    entry = _entry(home)
    write_private(entry.path, entry.content(command))
    return Installation(entry.path, entry.activate())


def remove(home: Path) -> bool:
    """Also stops the command. False if there was no entry."""
    entry = _entry(home)
    if not entry.path.exists():
        return False
    entry.deactivate()
    entry.path.unlink()
    return True


def is_installed(home: Path) -> bool:
    return _entry(home).path.exists()


class _Entry(ABC):
    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self.name = f"revoir-{hashlib.sha256(os.fsencode(self.home)).hexdigest()[:12]}"

    @property
    @abstractmethod
    def path(self) -> Path: ...

    @abstractmethod
    def content(self, command: Sequence[str]) -> bytes: ...

    @abstractmethod
    def activate(self) -> str | None: ...

    @abstractmethod
    def deactivate(self) -> None: ...


class _SystemdUnit(_Entry):
    @property
    def path(self) -> Path:
        return platformdirs.user_config_path() / "systemd" / "user" / f"{self.name}.service"

    @property
    def _link(self) -> Path:
        """What `systemctl enable` would make. Made here, it needs no manager to be running."""
        return self.path.parent / "default.target.wants" / self.path.name

    def content(self, command: Sequence[str]) -> bytes:
        # systemd refuses quotes in a program's path, but not in an argument. The colon turns $VARIABLES off.
        quoted = ('"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") + '"' for word in command)
        return _filled("systemd.service", command=" ".join([':/bin/sh -c \'exec "$0" "$@"\'', *quoted])).encode()

    def activate(self) -> str | None:
        self._link.parent.mkdir(exist_ok=True)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(self.path)
        cause = _failure_of("systemctl", "--user", "daemon-reload")
        cause = cause or _failure_of("systemctl", "--user", "restart", self.path.name)
        return cause and f"It has not been started ({cause}). It starts at your next login, if systemd runs then."

    def deactivate(self) -> None:
        _failure_of("systemctl", "--user", "disable", "--now", self.path.name)
        self._link.unlink(missing_ok=True)


class _LaunchdAgent(_Entry):
    @property
    def path(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self.name}.plist"

    @property
    def _domain(self) -> str:
        return f"gui/{self.path.stat().st_uid}"

    def content(self, command: Sequence[str]) -> bytes:
        arguments = "".join(f"<string>{escape(word)}</string>" for word in command)
        return _filled("launchd.plist", name=self.name, arguments=arguments).encode()

    def activate(self) -> str | None:
        self.deactivate()
        cause = _failure_of("launchctl", "bootstrap", self._domain, str(self.path))
        return cause and f"It has not been started ({cause}). It starts at your next login."

    def deactivate(self) -> None:
        _failure_of("launchctl", "bootout", f"{self._domain}/{self.name}")


class _WindowsTask(_Entry):
    @property
    def path(self) -> Path:
        return self.home / f"{self.name}.xml"

    def content(self, command: Sequence[str]) -> bytes:
        # The scheduler expands %NAME%, and has no way to escape it.
        if found := [name for word in command for name in word.split("%")[1:-1] if name in os.environ]:
            raise BadInputError(f"Windows would take %{found[0]}% in the path for a variable. Rename that folder.")
        program = re.sub(r"(?i)\bpython\.exe$", "pythonw.exe", command[0])  # It opens no console window.
        account = "\\".join(filter(None, (os.environ.get("USERDOMAIN"), getpass.getuser())))
        values = {"account": account, "program": program, "arguments": subprocess.list2cmdline(command[1:])}
        return _filled("task.xml", **{name: escape(value) for name, value in values.items()}).encode("utf-16")

    def activate(self) -> str | None:
        if cause := _failure_of("schtasks", "/Create", "/F", "/TN", self.name, "/XML", str(self.path)):
            self.path.unlink()
            raise RevoirError(f"the task cannot be registered ({cause}).")
        cause = _failure_of("schtasks", "/Run", "/TN", self.name)
        return cause and f"It has not been started ({cause}). It starts at your next login."

    def deactivate(self) -> None:
        _failure_of("schtasks", "/End", "/TN", self.name)
        cause = _failure_of("schtasks", "/Delete", "/F", "/TN", self.name)
        if cause and not _failure_of("schtasks", "/Query", "/TN", self.name):
            raise RevoirError(f"the task cannot be removed ({cause}).")


def _entry(home: Path) -> _Entry:
    kinds: dict[str, type[_Entry]] = {"darwin": _LaunchdAgent, "win32": _WindowsTask}
    return kinds.get(sys.platform, _SystemdUnit)(home)


def _filled(template: str, **values: str) -> str:
    return resources.files("revoir.system").joinpath("templates", template).read_text("utf-8").format(**values)


def _failure_of(*command: str) -> str | None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_MANAGER_SECONDS)
    except FileNotFoundError:
        return f"there is no {command[0]}"
    except subprocess.TimeoutExpired:
        return f"{command[0]} does not answer"
    said = " ".join(done.stderr.split()).rstrip(".") or f"status {done.returncode}"
    return f"{command[0]}: {said}" if done.returncode else None
