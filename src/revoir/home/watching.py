"""How rules are watched: each user's `watching.toml`, and what the service was last handed to do it with.

A home has at most one owner: the user who last started the watching. Only their rules may read files and fetch pages.
The record of that is in their folder, with the proxies and authorities that they had, so that it does not matter who
starts the service. Passwords are in the service's memory alone.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import msgspec
from filelock import FileLock

from revoir.home.settings import change_toml, read_toml
from revoir.home.user import COMMON, User
from revoir.home.users import all_users
from revoir.model.errors import BadInputError
from revoir.model.moments import now
from revoir.model.units import parse_milliseconds
from revoir.system.environment import SMTP_PASSWORD
from revoir.system.files import write_private

EMAIL, WEBHOOK = "e-mail", "webhook"
_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", re.ASCII)
_RECORD = "watching.json"

_passwords: dict[Path, dict[str, str]] = {}  # By the owner's folder, and then by variable.


class WatchSettings(msgspec.Struct, frozen=True):
    """The rule files that are watched beside the user's own, how often, and where alerts go."""

    files: tuple[str, ...] = ()
    every: str = "1h"
    email: str = ""
    sender: str = ""
    smtp: str = ""
    login: str = ""
    webhook: str = ""

    def __post_init__(self) -> None:
        if self.seconds < 1:
            raise BadInputError("rules are checked at most once a second.")
        for address in (self.email, self.sender):
            if address and not _ADDRESS.fullmatch(address):
                raise BadInputError(f"{address!r} is not an e-mail address.")
        if self.email and not self.smtp:
            raise BadInputError("e-mail needs an SMTP server, such as smtps://mail.example.org.")
        if self.smtp:
            _check_server(self.smtp, "the SMTP server", ("smtps", "smtp"))
        if self.webhook:
            _check_server(self.webhook, "the webhook", ("https", "http"))

    @property
    def seconds(self) -> float:
        return parse_milliseconds(self.every) / 1000

    @property
    def channels(self) -> list[str]:
        return [channel for channel, address in ((EMAIL, self.email), (WEBHOOK, self.webhook)) if address]


def _check_server(url: str, name: str, schemes: tuple[str, str]) -> None:
    try:
        parts: SplitResult | None = urlsplit(url)
        is_good = parts and parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        is_good = False
    if not (is_good and re.fullmatch("[!-~]+", url)):
        raise BadInputError(f"{name} must be an ASCII address that starts with {schemes[0]}:// or {schemes[1]}://.")
    if "@" in urlsplit(url).netloc:
        raise BadInputError(f"the address of {name} cannot hold a login or a password.")


def read_watch_settings(user: User) -> WatchSettings:
    def convert(values: dict[str, Any]) -> WatchSettings:
        return WatchSettings(**{name.lower(): _typed(name.lower(), value) for name, value in values.items()})

    return read_toml(user.folder / "watching.toml", convert)


def _typed(name: str, value: object) -> Any:
    names = WatchSettings.__struct_fields__
    if name not in names:
        raise BadInputError(f"there is no setting {name!r}. The settings are {', '.join(names)}.")
    if name == "files" and isinstance(value, list):
        return tuple(map(str, value))
    if name == "files" or not isinstance(value, str):
        raise BadInputError(f"{name} must be {'a list' if name == 'files' else 'in quotes'}.")
    return value.strip()


def change_watch_settings(
    user: User, *, watch: Sequence[str] = (), unwatch: Sequence[str] = (), **changes: Any
) -> WatchSettings:
    """The files to `watch` and `unwatch` are applied to the list as it is now, so no other change is lost."""
    with FileLock(user.folder / "lock", mode=0o600):
        present = read_watch_settings(user)
        changes["files"] = tuple(file for file in dict.fromkeys([*present.files, *watch]) if file not in unwatch)
        settings = WatchSettings(**msgspec.structs.asdict(present) | changes)
        change_toml(user.folder / "watching.toml", changes)
    return settings


class Handover(msgspec.Struct, frozen=True):
    """In `environment`, a proxy whose login is not known is cut down to `@host:port`."""

    owner: str
    time: int
    environment: dict[str, str]


def hand_over(user: User, environment: Mapping[str, str]) -> None:
    """Makes the user the owner. An SMTP password that was given earlier stays, if this gives none."""
    _passwords.setdefault(user.folder, {}).update(environment)
    public = {name: _without_login(name, value) for name, value in environment.items() if name != SMTP_PASSWORD}
    with FileLock(user.home / "watching.lock", mode=0o600):
        for other in all_users(user.home):
            if other.name != user.name:
                take_back(other)
        write_private(user.folder / _RECORD, msgspec.json.encode(Handover(user.name, now(), public)))


def take_back(user: User) -> None:
    """If that is the owner, no rule of the home is watched any more."""
    (user.folder / _RECORD).unlink(missing_ok=True)


def handover_for(user: User) -> Handover | None:
    """None if the user's rules are not being watched. Only the owner's has passwords, and only in the service."""
    for path in user.home.glob(f"users/*/{_RECORD}") if user.name != COMMON else ():
        with suppress(FileNotFoundError, msgspec.DecodeError):  # Nothing is fetched if the proxy is not known.
            kept = msgspec.json.decode(path.read_bytes(), type=Handover)
            known = _passwords.get(path.parent, {}) if path.parent.name == user.name else {}
            environment = kept.environment | {
                name: value
                for name, value in known.items()
                if name == SMTP_PASSWORD or _without_login(name, value) == kept.environment.get(name)
            }
            return Handover(path.parent.name, kept.time, environment)
    return None


def missing_login(environment: Mapping[str, str]) -> str | None:
    """Why no page can be fetched, if none can."""
    for name in sorted(environment):
        if name.lower() in ("http_proxy", "https_proxy") and environment[name].startswith("@"):
            return (
                f"Rules on live pages are waiting for the password in {name}, which is never written down. "
                f"Run `revoir rules watch` where {name} is set."
            )
    return None


def _without_login(name: str, value: str) -> str:
    return "@" + value.rpartition("@")[2] if name.lower().endswith("_proxy") and "@" in value else value
