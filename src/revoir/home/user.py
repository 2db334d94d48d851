"""One user's folder: the archive, the browser profile, the settings and the token."""

import hmac
import json
import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from revoir.home.settings import Edit, Settings, checked, read_settings, write_settings
from revoir.model.errors import BadInputError
from revoir.model.moments import DAY, END, now
from revoir.system.files import private_folder, state_of, write_private
from revoir.system.folders import default_home

Pause = tuple[int, int]

_PAUSES_REMEMBERED = 100
if TYPE_CHECKING:
    from filelock import BaseFileLock

DEFAULT_USER = "default"
COMMON = "common"  # The common archive has a folder like a user's.
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")
_SHORTEST_TOKEN = 16
_TOKEN_FILE_BYTES = 65_536
_DEFAULTS = Settings()
_unsaved_tokens: dict[Path, str] = {}  # For read-only folders that hold none. They last as long as this process.


class _PauseLog:
    """When recording was paused, for a source that was suspended or away meanwhile."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> list[Pause]:
        """One that goes on lasts until `END`."""
        try:
            return [(since, until) for since, until in json.loads(self._path.read_bytes())]
        except (FileNotFoundError, ValueError):
            return []

    def note(self, *, is_paused: bool) -> None:
        """A pause has begun or ended. One that was begun by editing the settings has no known start."""
        pauses, moment = self.read(), now()
        since = pauses.pop()[0] if pauses and pauses[-1][1] == END else 0
        pauses.append((moment, END) if is_paused else (since, moment))
        recent = [pause for pause in pauses[-_PAUSES_REMEMBERED:] if pause[1] > moment - DAY]
        with suppress(OSError):  # A full disk must not keep anyone from pausing.
            write_private(self._path, json.dumps(recent).encode())


def home_folder() -> Path:
    if chosen := os.environ.get("REVOIR_HOME"):
        return Path(chosen).expanduser().absolute()
    return default_home()


def read_only_token(token: str) -> str:
    """It changes with the token, and does not give it away."""
    return "read-only-" + hmac.digest(token.encode(), b"read-only token", "sha256")[:24].hex()


class User:
    def __init__(self, home: Path, name: str = DEFAULT_USER) -> None:
        if not NAME.fullmatch(name):
            raise BadInputError(f"{name!r} is not a user name. Use up to 32 lower-case letters, digits, - and _.")
        self.home = home
        self.name = name
        self._folder = home / "users" / name
        self.removal_mark = self._folder / "being-removed"
        self._settings_path = self._folder / "settings.toml"
        self._token_path = self._folder / "token"
        self._settings: tuple[object, Settings] = (None, _DEFAULTS)
        self._pause_log = _PauseLog(self._folder / "pauses")
        self._pauses: tuple[Settings | None, list[Pause]] = (None, [])
        self._token: tuple[object, str] = ((), "")

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(home_folder(), name)

    @property
    def exists(self) -> bool:
        return self._folder.is_dir() and not self.removal_mark.exists()

    @property
    def folder(self) -> Path:
        return private_folder(self._folder)

    @property
    def is_read_only(self) -> bool:
        return not os.access(self.folder, os.W_OK)

    @property
    def archive_path(self) -> Path:
        return private_folder(self.folder / "archive") / "archive.sqlite"

    @property
    def profile_path(self) -> Path:
        return private_folder(self.folder / "profile")

    def token(self) -> str:
        path = self.folder / "token"
        if not path.exists():
            if self.is_read_only:
                return _unsaved_tokens.setdefault(path, secrets.token_hex(24))
            with self._lock():
                if not path.exists():
                    self.replace_token()
        token = path.read_text("utf-8-sig").strip()
        if len(token) < _SHORTEST_TOKEN:
            raise BadInputError(f"{path} holds no usable token. Delete it to get a new one.")
        return token

    def replace_token(self) -> None:
        write_private(self.folder / "token", secrets.token_hex(24).encode())

    def current_token(self) -> str | None:
        """Makes nothing and raises nothing, so that a broken or vanishing folder troubles no other user."""
        try:
            if (state := state_of(self._token_path)) != self._token[0]:
                with self._token_path.open("rb") as file:
                    self._token = (state, file.read(_TOKEN_FILE_BYTES).decode("utf-8-sig").strip())
            is_removed = state_of(self.removal_mark)
        except (OSError, ValueError):
            return _unsaved_tokens.get(self._token_path)
        token = self._token[1]
        return token if len(token) >= _SHORTEST_TOKEN and not is_removed else None

    def accepts(self, token: str, *, read_only: bool = False) -> bool:
        if (current := self.current_token()) and read_only:
            current = read_only_token(current)
        return current is not None and token.isascii() and hmac.compare_digest(token.encode(), current.encode())

    def settings(self) -> Settings:
        """Always current, at the cost of one stat call, so that `revoir pause` acts at once in every process."""
        if (state := state_of(self._settings_path)) is None:
            return _DEFAULTS
        if state != self._settings[0]:
            self._settings = (state, read_settings(self._settings_path))
        return self._settings[1]

    def ended_pauses(self) -> list[Pause]:
        """The last one, and those of the day before it."""
        if (settings := self.settings()) is not self._pauses[0]:
            self._pauses = settings, [pause for pause in self._pause_log.read() if pause[1] != END]
        return self._pauses[1]

    def change_settings(self, **changes: object) -> None:
        self.edit_settings(lambda _: changes)

    def edit_settings(self, edit: Edit) -> None:
        """For changes that build on the present settings: nobody else can change those meanwhile."""
        with self._lock():
            write_settings(self._settings_path, partial(self._noting_pause, edit))

    def _noting_pause(self, edit: Edit, settings: Settings) -> Mapping[str, object]:
        """Ahead of the settings, so that whoever reads the new ones finds the pause."""
        changes = edit(settings)
        if checked(changes).get("paused", settings.paused) != settings.paused:
            self._pause_log.note(is_paused=not settings.paused)
        return changes

    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock  # Slow to import, and only needed to write.

        return FileLock(self.folder / "lock", mode=0o600)
